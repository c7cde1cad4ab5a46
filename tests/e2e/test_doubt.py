"""While a fact is in doubt, mail may be delayed. It is not rejected or discarded, and no key is frozen."""

import os
import signal
import time
from contextlib import closing
from typing import Any, Callable

import pytest

from harness.config import paced, rule, source, store, table
from harness.lossy_link import LossyLink
from harness.message import compose
from harness.redis import Redis
from harness.site import ALICE, Site
from harness.wait import stays_true, wait_until

LOGINS = table("addresses", login_domain="example.org")
STRANGERS: dict[str, Any] = {"when": {"known": False}, "per": "user"}
FRIENDS = [f"friend{number}@example.net" for number in range(12)]
REFILLING = "Redis has lost its data, and is being refilled"


def write_to_each(site: Site, recipients: list[str]) -> list[int]:
    with site.connect(login="alice") as client:
        return [client.send(ALICE, [to], compose()).code for to in recipients]


def known(site: Site, recipients: list[str] = FRIENDS) -> list[str]:
    [told] = site.mailweir.json("explain", "--user", "alice", "--recipient", *recipients)
    return [finding["recipient"] for finding in told["recipients"] if finding["known"]]


def teach(site: Site, sections: list[str], recipients: list[str] = FRIENDS) -> None:
    """Has the node learn the recipients without a charge, and then gives it these sections."""
    site.start(sections[0], LOGINS, rule("teacher", always=True, dry_run=True, when={"known": False}))
    assert site.send(to=recipients, login="alice").code == 250
    learnt = int(time.time())
    site.mailweir.reload(*sections)
    wait_until(lambda: time.time() > learnt + 1, "the next second, since correspondents are dated to the second")


def wait_until_ok(site: Site) -> None:
    wait_until(lambda: site.mailweir.command("status").returncode == 0, "the status to be ok")


def fill(redis: Redis) -> Callable[[], object]:
    redis.command("CONFIG", "SET", "maxmemory", 1)
    return lambda: redis.command("CONFIG", "SET", "maxmemory", 0)


def hang(redis: Redis) -> Callable[[], object]:
    redis.send_signal(signal.SIGSTOP)
    return lambda: redis.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("fault", [hang, fill])
@pytest.mark.parametrize("freezing", [{"freeze_backlog": 3}, {"freeze_after": 2}], ids=["backlog", "after"])
def test_an_outage_only_delays_mail_to_those_whom_another_node_has_learnt(
        site: Site, other_site: Site, redis: Redis, fault: Callable[[Redis], Callable[[], object]],
        freezing: dict[str, Any]) -> None:
    sections = [store(redis.url, timeout="2s"), LOGINS, table("notify", on_freeze=["/bin/true"]),
                paced(count=5, **STRANGERS, **freezing)]
    teach(site, sections)
    mend = fault(redis)
    other_site.start(*sections)  # so that it has no copy of them
    other_site.mailweir.wait_for_events("store_down")
    assert write_to_each(other_site, ["new@example.net", *FRIENDS]) == [250] * 13
    other_site.mailweir.wait_for_events("hold")
    other_site.mailweir.queue()  # so that the sidecar has seen the backlog

    mend()
    other_site.mailweir.wait_for_events("store_up")
    assert len(other_site.delivered(13)) == 13
    assert [row["used"] for row in site.mailweir.json("usage", ALICE)] == [1]
    assert other_site.mailweir.events("freeze") + other_site.mailweir.events("on_freeze") == []


def test_a_thief_is_frozen_once_the_doubt_is_over(site: Site, redis: Redis) -> None:
    site.start(store(redis.url), LOGINS, paced(count=1, freeze_backlog=2, **STRANGERS))
    site.mailweir.stop("delayq")
    write_to_each(site, FRIENDS[:3])
    mend = fill(redis)
    site.mailweir.wait_for_events("store_down")
    site.mailweir.start("delayq")
    assert stays_true(lambda: site.mailweir.json("frozen") == [], seconds=1.5)
    mend()
    site.mailweir.wait_for_queue("frozen", "frozen")


@pytest.mark.parametrize("action", ["reject", "discard"])
@pytest.mark.parametrize("limit", [{"always": True, "when": {"known": False}}, {"per": "user", "count": 1}],
                         ids=["strangers", "count"])
def test_an_outage_turns_what_cannot_be_undone_into_a_tempfail(
        site: Site, redis: Redis, action: str, limit: dict[str, object]) -> None:
    site.start(store(redis.url), LOGINS, rule("limit", action=action, **limit),
               rule("closed", always=True, action="reject", when={"recipient": ["closed@example.net"]}))
    write_to_each(site, FRIENDS[:1])
    told = len(site.mailweir.events(action))
    mend = fill(redis)
    site.mailweir.wait_for_events("store_down")
    assert write_to_each(site, FRIENDS[1:2]) == [451] and len(site.mailweir.events(action)) == told
    assert site.send(to=["closed@example.net"]).code == 550
    mend()
    site.mailweir.wait_for_events("store_up")
    write_to_each(site, FRIENDS[1:2])
    assert site.mailweir.events(action)[-1]["rule"] == "limit"


@pytest.mark.parametrize("count", [None, '"1,000"', "1,000"], ids=["no copy", "bad cell", "extra cell"])
def test_a_limit_that_a_source_may_raise_neither_rejects_nor_freezes(site: Site, count: str | None) -> None:
    file = site.folder / "plans.csv"
    if count:
        file.write_text(f"key,count\n{ALICE},{count}\nbob@example.org,9\n")
        os.utime(file, (0, 0))
    site.start(LOGINS)
    mailweir = site.mailweir
    mailweir.reload(LOGINS, source(file="plans.csv"),
                    paced(per="user", count=1, freeze_after=1, freeze_backlog=2, override_from="plans"),
                    rule(per="user", count=5, action="reject", override_from="plans"))
    assert write_to_each(site, FRIENDS[:6]) == [250] * 5 + [451]
    mailweir.wait_for_queue(*["paced"] * 4)
    file.write_text(f"key,count\n{ALICE},1000\n")
    os.utime(file, (0, 0))
    mailweir.output("source", "refresh", "plans")
    assert len(site.delivered(5)) == 5 and mailweir.events("freeze") == []


def test_an_emptied_redis_is_refilled_and_the_status_says_so(site: Site, other_site: Site, redis: Redis) -> None:
    sections = [store(redis.url), LOGINS, rule(count=2, action="reject", **STRANGERS)]
    teach(site, sections, FRIENDS[:6])
    teach(other_site, sections, FRIENDS[6:])
    redis.kill()
    redis.start()
    assert 550 not in write_to_each(site, FRIENDS)
    wait_until(lambda: f"degraded: {REFILLING}" in site.mailweir.command("status").stdout, "the status to tell of it")

    wait_until_ok(site)
    assert known(site) == known(other_site) == FRIENDS
    assert [(row["used"], row["correspondents"]) for row in site.mailweir.json("usage", ALICE)] == [(0, 12)]
    assert write_to_each(site, [f"new{number}@example.net" for number in range(3)]) == [250, 250, 550]


def test_one_node_refills_what_all_have_learnt_and_not_what_was_forgotten(
        site: Site, other_site: Site, redis: Redis) -> None:
    sections = [store(redis.url), LOGINS, paced(count=2, **STRANGERS)]
    copy = other_site.mailweir.state_dir / "redis-correspondents"
    other_site.start(*sections)
    teach(site, sections)
    assert site.send(to=FRIENDS[:1], login="bob").code == 250
    wait_until(lambda: copy.exists() and b"user:bob" in copy.read_bytes(), "the other node to have a copy")
    saved = copy.stat().st_size
    site.mailweir.output("forget", "bob")
    wait_until(lambda: copy.stat().st_size > saved, "the other node to forget too")

    for node in site, other_site:
        node.mailweir.stop("milter")
    redis.command("FLUSHALL")
    other_site.mailweir.start("milter")
    other_site.mailweir.wait_for_events("store_refilled")
    assert known(other_site) == FRIENDS and redis.command("KEYS", "*user:bob*") == ""


def test_a_redis_that_goes_back_to_a_snapshot_is_refilled(site: Site, redis: Redis) -> None:
    teach(site, [store(redis.url), LOGINS, paced(count=20, **STRANGERS)], FRIENDS[:6])
    redis.command("SAVE")
    generation = redis.command("--no-raw", "GET", "{mailweir}:v1:generation")
    write_to_each(site, FRIENDS[6:])
    wait_until(lambda: redis.command("--no-raw", "GET", "{mailweir}:v1:generation") != generation, "a later probe")
    redis.kill()
    redis.start()
    site.mailweir.wait_for_events("store_refilled")
    assert known(site) == FRIENDS


def test_a_ramp_does_not_start_again_in_an_emptied_redis(site: Site, redis: Redis) -> None:
    site.start(store(redis.url), rule(per="sender", count=1000, ramp={"over": "1d"}))
    site.send()
    [before] = site.mailweir.json("usage", ALICE)
    redis.command("FLUSHALL")
    site.mailweir.wait_for_events("store_refilled")
    assert [row["ramp_ends"] for row in site.mailweir.json("usage", ALICE)] == [before["ramp_ends"]]


def test_a_lost_answer_causes_one_outage(site: Site, redis: Redis) -> None:
    with closing(LossyLink(redis.port)) as link:
        site.start(store(f"redis://{link.port.address}", timeout="1s"), LOGINS, paced(count=5, **STRANGERS))
        link.lose_answer_to(b"apply")
        assert write_to_each(site, FRIENDS[:1]) == [250]
        site.mailweir.wait_for_events("store_up")
        # The node undoes the call again and again, for as long as that might still reach Redis.
        assert stays_true(lambda: "script" not in site.mailweir.log(), seconds=1.5)
        assert [row["used"] for row in site.mailweir.json("usage", ALICE)] == [1]
