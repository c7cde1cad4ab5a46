"""Several rules, a thief's backlog, genuine mail behind it, and an operator who types commands."""

import signal

import pytest

from harness import config
from harness.config import hold_all, paced, rule, table
from harness.message import compose
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until

THIEF = "thief@example.org"


def send_many(site: Site, count: int, login: str, sender: str) -> list[int]:
    with site.connect(login=login) as client:
        return [client.send(sender, [BOB], compose(f"{login} {number}")).code for number in range(count)]


def test_a_frozen_backlog_leaves_a_domains_share_to_others(site: Site, each_store: str) -> None:
    site.start(each_store, table("queue", max_held=5), paced("login", per="user", count=100),
               paced("domain", per="recipient_domain", count=2))
    assert send_many(site, 9, "bob", THIEF) == [250] * 7 + [451] * 2
    site.mailweir.output("freeze", f"sender:{THIEF}")
    assert send_many(site, 2, "alice", ALICE) == [250, 250]
    site.mailweir.wait_for_queue(*["frozen"] * 5, "paced", "paced")
    site.mailweir.output("override", "set", "domain", "example.net", "count=10")
    # Postfix delivers in parallel.
    assert sorted(mail.subject for mail in site.delivered(4)) == ["alice 0", "alice 1", "bob 0", "bob 1"]


def test_usage_shows_a_senders_mail_that_another_rule_holds(site: Site, each_store: str) -> None:
    site.start(each_store, paced("sender", per="sender", count=100), paced("domain", per="recipient_domain", count=2))
    site.burst(5)
    site.burst(1, THIEF)
    assert [(row["used"], row["held"]) for row in site.mailweir.json("usage", ALICE)] == [(2, 3)]
    assert "4 messages in the queue" in site.mailweir.output("usage", "recipient_domain:example.net")
    site.mailweir.stop("delayq")
    assert [row["held"] for row in site.mailweir.json("usage", ALICE)] == [None]


@pytest.mark.both_mtas
def test_a_freeze_stops_mail_that_was_released_and_has_not_left(site: Site, relay: Sink) -> None:
    relay.start()
    relay.takes_data.clear()
    site.start(config.relay("slow", relay.port.address), hold_all(relay="slow"))
    site.burst(3)
    site.mailweir.output("queue", "release", "--all", "--yes")
    wait_until(lambda: relay.offered, "the first delivery to begin")
    site.mailweir.output("freeze", f"sender:{ALICE}")
    relay.takes_data.set()
    site.mailweir.wait_for_queue("frozen", "frozen", "frozen")
    assert stays_true(lambda: not relay.deliveries, seconds=0.5)
    site.mailweir.output("queue", "release", "--all", "--yes")
    assert [mail.subject for mail in relay.wait_for(3)] == ["0", "1", "2"]


@pytest.mark.parametrize("keys, at_once", [({}, 3), ({"connections_per_key": 2}, 2), ({"keep_order": False}, 4)])
def test_how_much_of_one_keys_mail_goes_at_once(site: Site, relay: Sink, keys: dict[str, object], at_once: int) -> None:
    relay.start()
    relay.takes_data.clear()
    sections = config.relay("slow", relay.port.address, **keys), paced(per="global", count=1, relay="slow")
    site.start(*sections)
    senders = [f"user{number}@example.org" for number in range(3)]
    for sender in senders:
        site.burst(10, sender)
    site.mailweir.output("override", "set", "pace", "global", "count=100")
    wait_until(lambda: len(relay.offered) == at_once, "the deliveries to begin")
    assert stays_true(lambda: len(relay.offered) == at_once, seconds=0.5)
    relay.takes_data.set()
    delivered = relay.wait_for(29)
    for sender in senders if keys.get("keep_order", True) else []:
        numbers = [int(mail.subject) for mail in delivered if mail.sender == sender]
        assert numbers == sorted(numbers)


def test_deliveries_that_a_stop_withdraws_are_refunded(site: Site, relay: Sink) -> None:
    relay.start()
    relay.takes_data.clear()
    site.start(config.relay("slow", relay.port.address), hold_all(0, relay="slow"), paced(per="global", count=100))
    for number in range(4):
        site.burst(1, f"user{number}@example.org")
    wait_until(lambda: len(relay.offered) == 4, "the deliveries to begin")
    site.mailweir.output("queue", "pause")  # so that they are withdrawn even if the signal is slow
    site.mailweir.processes["delayq"].send_signal(signal.SIGTERM)
    relay.takes_data.set()
    site.mailweir.wait_for_events("stop")
    assert [row["used"] for row in site.mailweir.json("usage", "global")] == [0] and not relay.deliveries


def test_a_refusal_does_not_wait_for_the_sidecar(site: Site) -> None:
    """A callback that asked the stopped sidecar would leave a connection waiting on its socket."""
    site.start(hold_all(when={"sender": [THIEF]}), rule(per="sender", count=1, action="reject"))
    site.burst(1, THIEF)
    site.mailweir.wait_for_queue("manual")
    sidecar = site.mailweir.processes["delayq"]
    control = site.mailweir.state_dir / "delayq.ctl"
    sidecar.send_signal(signal.SIGSTOP)
    try:
        assert [code // 100 for code in site.burst(2)] == [2, 5]
        with open("/proc/net/unix") as sockets:
            assert sum(line.rstrip().endswith(str(control)) for line in sockets) == 1
    finally:
        sidecar.send_signal(signal.SIGCONT)


def test_a_relay_that_hangs_up_between_messages_is_not_made_to_again(site: Site, relay: Sink) -> None:
    relay.messages_per_connection = 2
    site.start(config.relay("strict", relay.port.address, connections=1), hold_all(relay="strict"))
    site.burst(9)
    relay.start()
    site.mailweir.output("queue", "release", "--all", "--yes")
    assert [mail.subject for mail in relay.wait_for(9)] == list("012345678")
    assert relay.hang_ups == 1


def test_a_relay_may_answer_xclient_with_250(site: Site, relay: Sink) -> None:
    relay.extensions.append("XCLIENT ADDR")
    relay.xclient_reply = "250 2.0.0 Ok"
    relay.start()
    site.start(config.relay("other", relay.port.address), hold_all(0, relay="other"))
    site.burst(2)
    relay.wait_for(2)
    assert site.mailweir.events("retry") == []
