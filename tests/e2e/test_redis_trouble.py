"""Redis stops, hangs, fills up and fails over, and mail goes on."""

import binascii
import signal
from contextlib import closing

import pytest

from harness.config import hold_all, paced, rule, store
from harness.load import Load
from harness.lossy_link import LossyLink
from harness.port import LOOPBACK
from harness.redis import Redis, RedisFarm
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until

LIMIT = rule(per="sender", count=3, when={"sender": ALICE})
# Mail is counted under three kinds of key, which a cluster would keep apart.
THREE_KEYS = [rule(per, per=per, count=100000) for per in ("sender", "recipient", "global")]
SLOT = binascii.crc_hqx(b"mailweir", 0) % 16384


def wait_for_store(site: Site, redis: Redis) -> None:
    """Until new mail is counted in this server."""
    def counts() -> bool:
        site.send("probe@example.org")
        return any(key.endswith("probe@example.org") for key in redis.counters())
    wait_until(counts, "mail to be counted in Redis again")


def test_it_starts_while_redis_is_down_and_hands_over_what_it_counted_meanwhile(
        site: Site, other_site: Site, farm: RedisFarm) -> None:
    redis = farm.server(started=False)
    site.start(store(redis.url), LIMIT)
    assert site.burst(2) == [250, 250]
    redis.start()
    site.mailweir.wait_for_events("store_up")
    other_site.start(store(redis.url), LIMIT)
    assert other_site.burst(2) == [250, 451]
    assert [len(site.mailweir.events(action)) for action in ("store_down", "store_up")] == [1, 1]


def test_an_outage_gives_no_fresh_allowance_even_if_the_milter_restarts(site: Site, redis: Redis) -> None:
    site.start(store(redis.url), LIMIT)
    site.burst(2)
    redis.kill()
    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert site.burst(2) == [250, 451]


def test_a_hung_redis_is_given_up_on_and_charges_nothing_when_it_wakes(site: Site, redis: Redis) -> None:
    site.start(store(redis.url, timeout="1s", on_failure="tempfail"), paced(per="sender", count=1))
    with site.connect() as client:
        client.mail(ALICE)
        client.rcpt(BOB)
        redis.send_signal(signal.SIGSTOP)
        assert str(client.data(b"Subject: one\r\n\r\n")).startswith("451 4.3.0")
    assert site.burst(3) == [451] * 3
    assert stays_true(lambda: len(site.mailweir.events("store_down")) == 1, seconds=1)
    redis.send_signal(signal.SIGCONT)
    site.mailweir.wait_for_events("store_up")
    assert redis.counters() == []
    assert site.send().code == 250 and len(site.delivered(1)) == 1


@pytest.mark.parametrize("on_failure, code, counted", [("local", 250, 2), ("accept", 250, 2), ("tempfail", 451, 1)])
def test_a_charge_that_redis_makes_and_does_not_answer_counts_only_if_the_mail_passes(
        site: Site, redis: Redis, on_failure: str, code: int, counted: int) -> None:
    with closing(LossyLink(redis.port)) as link:
        site.start(store(f"redis://{link.port.address}", timeout="1s", on_failure=on_failure), LIMIT)
        site.send()
        link.lose_answer_to(b"apply")
        assert site.send().code == code
        site.mailweir.wait_for_events("store_up")
        assert [row["used"] for row in site.mailweir.json("usage", ALICE)] == [counted]


def test_with_accept_new_mail_passes_while_the_backlog_waits_for_redis(site: Site, redis: Redis) -> None:
    rules = [hold_all(when={"sender": "moderated@example.org"}), paced(per="sender", count=1)]
    site.start(store(redis.url, on_failure="accept"), *rules)
    site.burst(2)
    site.mailweir.wait_for_queue("paced")
    redis.kill()
    assert site.burst(2) + site.burst(1, "moderated@example.org") == [250] * 3
    site.mailweir.reload(store(redis.url, on_failure="accept"), rules[0], paced(per="sender", count=10))
    assert stays_true(lambda: len(site.mailweir.queue()) == 2, seconds=1) and len(site.delivered(3)) == 3
    redis.start()
    site.mailweir.wait_for_queue("manual")


def test_with_tempfail_mail_that_no_limit_could_stop_still_passes(site: Site, farm: RedisFarm) -> None:
    site.start(store(farm.server(started=False).url, on_failure="tempfail"), LIMIT,
               rule("dry", per="global", count=1, dry_run=True))
    assert [site.send(sender).code for sender in (ALICE, BOB, BOB)] == [451, 250, 250]


def test_a_flushed_script_and_a_dropped_connection_are_no_outage(site: Site, redis: Redis) -> None:
    site.start(store(redis.url), LIMIT)
    site.send()
    redis.command("SCRIPT", "FLUSH")
    site.send()
    redis.command("CLIENT", "KILL", "TYPE", "normal")
    assert site.burst(2) == [250, 451]
    assert site.mailweir.events("store_down") == []


@pytest.mark.parametrize("complaint, harm, cure", [
    ("OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
    ("READONLY", f"REPLICAOF {LOOPBACK} 1", "REPLICAOF NO ONE"),
])
def test_limits_hold_while_redis_takes_no_writes_and_resume_unaided(
        site: Site, redis: Redis, complaint: str, harm: str, cure: str) -> None:
    site.start(store(redis.url), LIMIT)
    site.send()
    redis.command(*harm.split())
    assert site.burst(3) == [250, 250, 451]
    redis.command(*cure.split())
    site.mailweir.wait_for_events("store_up")
    assert site.send().code == 451
    [down] = site.mailweir.events("store_down")
    assert complaint in down["reason"]


@pytest.mark.parametrize("on_failure", ["local", "accept", "tempfail"])
def test_a_backlog_drains_at_its_pace_from_a_full_redis(site: Site, redis: Redis, on_failure: str) -> None:
    mailweir = site.mailweir
    site.start(store(redis.url, on_failure=on_failure), paced(per="sender", count=1))
    site.burst(5)
    mailweir.wait_for_queue(*["paced"] * 4)
    redis.command("CONFIG", "SET", "maxmemory", 1)
    mailweir.wait_for_events("store_down")
    for count, left in [(3, 2), (6, 0)]:
        mailweir.output("override", "set", "pace", ALICE, f"count={count}")
        mailweir.wait_for_queue(*["paced"] * left)
    assert len(site.delivered(5)) == 5
    wait_until(lambda: [(row["used"], row["waiting"]) for row in mailweir.json("usage", ALICE)] == [(5, False)],
               "the backlog flag to be cleared")
    assert (len(mailweir.events("store_down")), mailweir.events("store_up")) == (1, [])


def test_a_ramp_stays_in_force_while_redis_is_full(site: Site, redis: Redis) -> None:
    site.start(store(redis.url), rule(per="sender", count=20, ramp="30d"))
    assert site.send().code == 250
    redis.command("CONFIG", "SET", "maxmemory", 1)
    site.mailweir.wait_for_events("store_down")
    assert [site.send().code for _ in range(2)] == [250, 451]


def test_the_commands_that_an_acl_user_lacks_are_named(site: Site, redis: Redis) -> None:
    redis.command("ACL", "SETUSER", "mx", "on", ">right", "~{mailweir}:*", "+@all", "-mget", "-zcount")
    site.start(store(f"redis://mx:right@{redis.port.address}"), LIMIT)
    wait_until(lambda: site.mailweir.events("store_down"), "Redis to be found unfit")
    assert "its ACL user needs +mget +zcount" in site.mailweir.events("store_down")[0]["reason"]


def test_freezes_and_thaws_cross_a_full_redis(site: Site, other_site: Site, redis: Redis) -> None:
    redis.command("CONFIG", "SET", "maxmemory", 1)
    for node in (site, other_site):
        node.start(store(redis.url), paced(per="sender", count=1))
    site.mailweir.output("freeze", ALICE)
    wait_until(lambda: other_site.mailweir.json("frozen"), "the freeze to arrive")
    other_site.mailweir.output("thaw", ALICE)
    wait_until(lambda: not site.mailweir.json("frozen"), "the thaw to arrive")


def test_limiting_resumes_when_a_restarted_redis_has_loaded_its_data(site: Site, farm: RedisFarm) -> None:
    redis = farm.server("enable-debug-command yes\nkey-load-delay 2000\nloading-process-events-interval-bytes 1024")
    site.start(store(redis.url), LIMIT)
    site.burst(2)
    redis.command("DEBUG", "POPULATE", 1000, "filler", 100)
    redis.command("SAVE")
    redis.kill()
    redis.start()
    assert "LOADING" in redis.command("PING")
    assert site.send().code == 250
    site.mailweir.wait_for_events("store_up")
    assert site.send().code == 451


@pytest.mark.parametrize("primary_dies", [True, False], ids=["crash", "planned"])
def test_mail_flows_through_a_sentinel_failover_and_keeps_its_counters(
        site: Site, farm: RedisFarm, primary_dies: bool) -> None:
    primary, replica, sentinels = farm.under_sentinels()
    dead = farm.server(started=False)
    addresses = ",".join(server.port.address for server in [dead, *sentinels])
    site.start(store(f"redis+sentinel://{addresses}/main"), LIMIT, *THREE_KEYS)
    site.burst(2)
    with Load(site) as load:
        if primary_dies:
            primary.kill()
        else:
            assert sentinels[0].command("SENTINEL", "FAILOVER", "main") == "OK"
        wait_until(lambda: replica.command("ROLE").startswith("master"), "the failover")
        wait_for_store(site, replica)
        load.wait_for_more()
    assert set(load.codes) == {250}
    assert site.burst(2) == [250, 451]


def test_mail_flows_through_a_cluster_failover_although_the_only_known_node_dies(site: Site, farm: RedisFarm) -> None:
    *_, primary, replica = farm.cluster(SLOT)
    site.start(store(f"redis+cluster://{primary.port.address}"), LIMIT, *THREE_KEYS)
    site.burst(2)
    with Load(site) as load:
        primary.kill()
        wait_for_store(site, replica)
        load.wait_for_more()
    assert set(load.codes) == {250}
    assert site.burst(2) == [250, 451]
