"""An account is stolen, and stays contained until an operator says otherwise."""

import re
import shlex

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.message import compose
from harness.redis import Redis
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until

KEY = f"sender:{ALICE}"


def frozen(site: Site) -> list[str]:
    return [row["key"] for row in site.mailweir.json("frozen")]


def test_an_account_is_stolen_at_three_in_the_morning(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    site.start(each_store, table("addresses", login_domain="example.org"), table("notify", to=["pm@example.org"]),
               paced(per="user", count=2, freeze_after=3))
    subjects = ["one", "two", "Cheap pills", "=?iso-8859-1?q?Gr=FC=DFe?= =?utf-8?b?8J+SsA==?=", "\x1b[2J", "more"]
    clients = [1, 1, 3, 3, 5, 3]
    for number, subject in enumerate(subjects):
        assert site.send(content=compose(subject), login="alice", source=f"127.0.0.{clients[number]}").code == 250
    mailweir.wait_for_queue(*["frozen"] * 4)

    [notice] = [mail.message for mail in site.delivered(4) if b"is frozen" in mail.content]
    text = notice.get_content()
    assert notice["Subject"] == f"user:{ALICE} is frozen"
    for fact in ("rule pace", "2 of 2 messages in 1h", "127.0.0.3, 127.0.0.5", "Cheap pills", "Grüße💰",
                 "\\x1B[2J"):
        assert fact in text

    look, show, approve, delete, thaw = map(shlex.split, re.findall(r"^    mailweir (.*?)\r?$", text, re.M))
    assert [group["messages"] for group in mailweir.json(*look)] == [3, 1]
    assert "Login      alice" in mailweir.output(*show) and approve == ["approve", f"user:{ALICE}"]
    assert mailweir.output(*delete, "--yes") == "Deleted 3 messages.\n"
    assert "is thawed" in mailweir.output(*thaw)

    wait_until(lambda: any(mail.subject == "\x1b[2J" for mail in site.sink.deliveries), "the other client's mail")
    assert frozen(site) == [] and len(mailweir.events("freeze")) == 1


def test_a_key_is_frozen_although_another_rule_holds_its_mail_first(site: Site, each_store: str) -> None:
    site.start(each_store, paced("login", per="user", count=10, freeze_after=20),
               paced("domain", per="recipient_domain", count=3, period="2s"))
    assert [site.send(login="alice").code for _ in range(29)] == [250] * 29 and frozen(site) == []
    assert [site.send(login="alice").code for _ in range(11)] == [250] * 11 and frozen(site) == [f"user:{ALICE}"]
    wait_until(lambda: [mail["state"] for mail in site.mailweir.queue()] == ["frozen"] * (40 - len(site.delivered())),
               "all that has not left to be frozen")
    assert len(site.delivered()) <= 10
    assert [event["rule"] for event in site.mailweir.events("freeze")] == ["login"]


def test_frozen_mail_stays_through_crashes_a_lost_schedule_and_its_lifetime(site: Site) -> None:
    mailweir = site.mailweir
    site.start(table("queue", lifetime="1s"), hold_all("1h", when={"recipient": BOB}))
    site.send()
    mailweir.output("freeze", KEY)
    site.send(to=["carol@example.net"])
    mailweir.kill("milter")
    mailweir.kill("delayq")
    (mailweir.state_dir / "schedule.sqlite").unlink()

    mailweir.start("delayq")
    mailweir.output("queue", "flush")
    assert stays_true(lambda: [mail["state"] for mail in mailweir.queue()] == ["frozen"] * 2, seconds=2)
    mailweir.start("milter")
    site.send(to=["carol@example.net"])
    mailweir.wait_for_queue(*["frozen"] * 3)
    assert site.delivered() == []

    mailweir.reload(hold_all("1h", when={"recipient": BOB}))
    mailweir.output("thaw", ALICE)
    mailweir.wait_for_queue("delayed")
    assert len(site.delivered(2)) == 2


def test_a_thawed_backlog_leaves_in_order_and_at_its_pace(site: Site, each_store: str) -> None:
    site.start(each_store, paced(per="sender", count=1, freeze_after=2))
    site.burst(6)
    site.mailweir.output("override", "set", "pace", ALICE, "count=5")
    assert stays_true(lambda: len(site.mailweir.queue()) == 5, seconds=0.5)
    ids = [mail["id"] for mail in site.mailweir.queue()]
    site.mailweir.output("thaw", ALICE)
    site.mailweir.wait_for_queue("paced")
    assert [event["id"] for event in site.mailweir.events("release")] == ids[:4]


def test_frozen_mail_is_charged_to_no_other_key_but_its_own_door_still_refuses(site: Site) -> None:
    site.start(rule("all", per="global", count=2), rule("cap", per="sender", count=3))
    site.mailweir.output("freeze", KEY)
    assert site.burst(4) == [250, 250, 250, 451]
    assert site.burst(3, "carol@example.org") == [250, 250, 451]


def test_an_operator_may_release_one_frozen_message(site: Site) -> None:
    site.start()
    site.mailweir.output("freeze", KEY)
    site.burst(2)
    first, _ = site.mailweir.wait_for_queue("frozen", "frozen")
    assert first["holds"] == [{"rule": "(freeze)", "key": KEY}]
    site.mailweir.output("queue", "release", first["id"])
    site.mailweir.wait_for_queue("frozen")
    assert len(site.delivered(1)) == 1


def test_thawed_mail_that_fails_does_not_stop_the_rest(site: Site, relay: Sink) -> None:
    relay.rcpt_replies = {"gone@example.net": "550 5.1.1 Unknown"}
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.start()
    site.mailweir.output("freeze", KEY)
    site.send(to=["gone@example.net"])
    site.send()
    site.mailweir.wait_for_queue("frozen", "frozen")
    site.mailweir.output("thaw", KEY)
    site.mailweir.wait_for_queue("failed")
    assert len(relay.deliveries) == 1


def test_a_freeze_reaches_every_node_and_outlives_an_emptied_redis(site: Site, other_site: Site, redis: Redis) -> None:
    config = (store(redis.url), paced(per="sender", count=1, freeze_after=2))
    site.start(*config)
    other_site.start(*config)
    site.burst(2)
    other_site.send()
    site.mailweir.wait_for_queue("frozen", "frozen")

    other_site.mailweir.kill("milter")
    (other_site.mailweir.state_dir / "directives").unlink()
    redis.command("FLUSHALL")
    other_site.mailweir.start("milter")
    wait_until(lambda: frozen(other_site) == [KEY], "the freeze to come back")
    assert stays_true(lambda: len(site.mailweir.spool_files() + other_site.mailweir.spool_files()) == 2, seconds=1)


def test_a_node_that_was_away_learns_of_a_thaw(site: Site, other_site: Site, redis: Redis) -> None:
    for node in (site, other_site):
        node.start(store(redis.url))
    site.mailweir.output("freeze", KEY)
    wait_until(lambda: frozen(other_site), "the freeze to spread")
    other_site.mailweir.stop("milter")
    site.mailweir.forget_silent_nodes()
    site.mailweir.output("thaw", KEY)
    other_site.mailweir.start("milter")
    wait_until(lambda: frozen(other_site) == [], "the thaw to spread")
    assert frozen(site) == []


def test_damaged_directives_stop_the_start_rather_than_thaw(site: Site) -> None:
    site.start()
    site.mailweir.output("freeze", KEY)
    site.mailweir.close()
    file = site.mailweir.state_dir / "directives"
    file.write_bytes(file.read_bytes()[:-1])
    for role in ("milter", "delayq"):
        result = site.mailweir.command(role)
        assert result.returncode == 65 and "directives is damaged" in result.stderr


def test_a_dry_run_freezes_nothing(site: Site) -> None:
    site.start(table("notify", to=[BOB]), paced(per="sender", count=1, freeze_after=2, dry_run=True, warn_at="50%"))
    site.burst(5)
    assert [event["would"] for event in site.mailweir.events("dry_run")].count("freeze") == 1
    assert frozen(site) == [] and len(site.delivered(5)) == 5


@pytest.mark.parametrize("key", ["global", f"recipient:{BOB}", ""])
def test_only_a_key_of_the_sending_side_can_be_frozen(site: Site, key: str) -> None:
    site.start(rule(per="recipient", count=1))
    assert site.mailweir.command("freeze", key).returncode == 64
