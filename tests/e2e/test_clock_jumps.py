"""The system's clock is set forward or back by a day under the running processes."""

import time
from datetime import datetime

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.message import compose
from harness.paths import FAKETIME, PROGRAM
from harness.redis import RedisFarm
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until

DAY = 86400
either_way = pytest.mark.parametrize("jump", [DAY, -DAY], ids=["forward", "back"])


@pytest.fixture(autouse=True)
def movable_clock(site: Site) -> None:
    if b"libasan" in PROGRAM.read_bytes():
        pytest.skip("libfaketime cannot be preloaded ahead of AddressSanitizer")
    site.mailweir.shift_clock(0)


@either_way
def test_a_full_key_stays_full_also_through_a_restart(site: Site, jump: int) -> None:
    site.start(rule(per="sender", count=2))
    site.send()
    site.mailweir.shift_clock(jump)
    assert site.burst(2) == [250, 451]
    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert site.send().code == 451
    assert {event.module for event in site.mailweir.wait_for_events("clock_set", 2)} == {"store", "delayq"}


@either_way
def test_paced_mail_keeps_its_pace_and_its_order(site: Site, jump: int) -> None:
    site.start(table("queue", lifetime="1h"), paced(per="sender", count=1, period="1s"))
    began = time.monotonic()
    site.burst(3)
    site.mailweir.shift_clock(jump)
    site.send(content=compose("3"))
    deliveries = site.delivered_in_order(4)
    assert [mail.subject for mail in deliveries] == ["0", "1", "2", "3"]
    assert deliveries[-1].arrived - began >= 3


@either_way
def test_a_fixed_hold_lasts_as_long_as_it_would_have(site: Site, jump: int) -> None:
    site.start(hold_all("1h", "long", when={"recipient": [ALICE]}), hold_all("3s", when={"recipient": [BOB]}))
    site.send(to=[ALICE])
    [before] = site.mailweir.queue()
    site.send(to=[BOB])
    site.mailweir.queue()
    site.mailweir.shift_clock(jump)
    site.mailweir.wait_for_events("release")
    [after] = site.mailweir.wait_for_queue("delayed")
    moved = datetime.fromisoformat(after["due"]) - datetime.fromisoformat(before["due"])
    assert moved.total_seconds() == pytest.approx(jump, abs=1)
    assert [mail.recipients for mail in site.delivered(1)] == [[BOB]]


@either_way
def test_retries_go_on_and_nothing_expires(site: Site, relay: Sink, jump: int) -> None:
    site.mailweir.default_relay = relay.port.address
    accept, relay.data_reply = relay.data_reply, "451 4.3.0 Try again"
    relay.start()
    site.start(table("queue", lifetime="1h", retry_min="2s"), hold_all(0))
    site.burst(3)
    site.mailweir.wait_for_events("relay_down")
    site.mailweir.shift_clock(jump)
    relay.data_reply = accept
    site.mailweir.wait_for_queue()
    assert len(relay.deliveries) == 3


def test_a_clock_that_is_set_back_while_the_milter_is_down_costs_at_most_one_period(site: Site) -> None:
    site.start(rule(per="sender", count=1, period="2s"))
    site.send()
    site.mailweir.stop("milter")
    site.mailweir.shift_clock(-DAY)
    site.mailweir.start("milter")
    wait_until(lambda: site.send().code == 250, "the key to have room")


def test_overrides_and_correspondents_move_with_the_clock(site: Site, each_store: str) -> None:
    """Redis's own clock stays, so with Redis it is only this node that must not be misled."""
    mailweir = site.mailweir
    site.start(each_store, rule(per="user", when={"known": False}, count=1))
    site.send(login="alice")
    mailweir.output("override", "set", "limit", "user:*", "count=7", "--for", "1h")
    for jumps, shift in enumerate([400 * DAY, 0], 1):
        mailweir.shift_clock(shift)
        mailweir.wait_for_events("clock_set", jumps * (1 if "redis:" in each_store else 2))
        assert stays_true(lambda: mailweir.json("override", "list"), seconds=1.5)  # they are looked at each second
        [told] = mailweir.json("explain", "--user", ALICE, "--recipient", BOB)
        assert told["recipients"][0]["known"]
        assert [entry["action"] for entry in mailweir.json("audit")] == ["override set"]


def test_correspondents_outlast_a_jump_of_the_clock_that_redis_shares(site: Site, farm: RedisFarm) -> None:
    mailweir = site.mailweir
    redis = farm.server(started=False)
    # Redis's allocator reads the clock while libfaketime starts, unless the C library's own comes first.
    redis.start(mailweir.environment | {"LD_PRELOAD": f"{FAKETIME} libc.so.6"})
    site.start(store(redis.url), rule(per="user", when={"known": False}, count=1, action="reject"),
               rule("total", per="user", count=2, period="1s"))
    assert site.send(login="alice").code == 250
    for jumps, shift in enumerate([200 * DAY, 0], 1):
        mailweir.shift_clock(shift)
        mailweir.wait_for_events("store_refilled", jumps)
        assert site.send(login="alice").code == 250
        [told] = mailweir.json("explain", "--user", ALICE, "--recipient", BOB)
        assert told["recipients"][0]["known"]
    wait_until(lambda: [row["used"] for row in mailweir.json("usage", ALICE) if row["rule"] == "total"] == [0],
               "the charge from the future to lapse")
