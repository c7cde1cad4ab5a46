"""Three nodes, one queue."""

import json
import binascii
import re
from contextlib import closing
from pathlib import Path

import pytest

from harness.config import hold_all, paced, store
from harness.fleet import Fleet
from harness.lossy_link import LossyLink
from harness.message import of_size
from harness.paths import CHECKOUT
from harness.redis import Redis, RedisFarm
from harness.s3 import ACCESS_KEY, SECRET_KEY
from harness.site import ALICE, BOB
from harness.wait import stays_true, wait_until

on_each_kind = pytest.mark.parametrize("fleet", ["s3", "file"], indirect=True)


@on_each_kind
def test_held_mail_outlives_the_node_that_held_it(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all())
    first, second, third = fleet.nodes
    content = of_size(5_000_000)
    fleet.sites[0].send(content=content)
    [mail] = second.wait_for_queue("manual")
    assert first.spool_files() == [] and len(fleet.stored()) == 1
    first.kill("milter")
    first.kill("delayq")

    assert third.output("queue", "show", mail["id"], "--raw").encode().endswith(content[-1000:])
    third.output("queue", "release", mail["id"])
    fleet.relay.wait_for(1)[0].headers_added_to(content)
    second.wait_for_queue()
    assert fleet.stored() == [] and SECRET_KEY not in second.log() + second.command("status").stdout


def test_pace_and_order_hold_across_nodes_whatever_their_clocks(fleet: Fleet, redis: Redis) -> None:
    for node, shift in zip(fleet.nodes, (600, -600)):  # S3 itself allows no more than 15 minutes
        node.shift_clock(shift)
    fleet.start(store(redis.url), paced(per="sender", count=4, period="1s"), hold_all(1))
    fleet.nodes[2].output("queue", "pause")
    fleet.send(12)
    fleet.nodes[0].wait_for_queue(*["delayed"] * 12)
    fleet.nodes[1].output("queue", "resume")
    assert fleet.repeats_when_drained(fleet.nodes[0]) == 0
    assert fleet.subjects() == fleet.sent
    # Room is taken a moment before the mail arrives, so only the whole backlog's time is sure.
    assert fleet.relay.deliveries[-1].arrived - fleet.relay.deliveries[0].arrived > 1.5


def test_any_node_acts_on_all_mail(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all("1h"))
    first, second, third = fleet.nodes
    fleet.send(4)
    ids = [mail["id"] for mail in first.wait_for_queue(*["delayed"] * 4)]
    second.output("queue", "hold", ids[0])
    third.output("queue", "delete", ids[1])
    first.output("queue", "pause")
    second.output("queue", "flush")
    assert stays_true(lambda: fleet.subjects() == [], seconds=1)
    third.kill("milter")  # so it releases nothing itself
    third.output("queue", "resume")
    first.wait_for_queue("manual")
    assert fleet.subjects() == ["2", "3"]
    third.start("milter")
    assert second.json("status")[0]["queue"]["states"]["manual"]["messages"] == 1


def test_the_queues_limits_count_the_shared_mail(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), paced(per="sender", count=1), max_held=3)
    fleet.send(4, nodes=1)
    fleet.nodes[1].wait_for_queue(*["paced"] * 3)
    wait_until(lambda: fleet.sites[1].send().code == 451, "the key's share to count as full")
    assert fleet.sites[1].burst(2, BOB) == [250, 250]


@on_each_kind
def test_turning_it_on_and_off_strands_nothing(fleet: Fleet, redis: Redis) -> None:
    sections = (store(redis.url), hold_all("1h"))
    first, second, _ = fleet.nodes
    for site in fleet.sites:
        site.start(*sections)
    fleet.send(6)
    first.output("queue", "hold", first.wait_for_queue(*["delayed"] * 6)[0]["id"])
    second.output("queue", "pause")
    states = ("manual", *["delayed"] * 5)

    restart(fleet, *sections)
    second.wait_for_queue(*states)
    assert [node.spool_files() for node in fleet.nodes] == [[]] * 3

    for node in fleet.nodes:
        node.close()
    fleet.sites[1].start(*sections)
    assert second.events("left_shared")[0]["url"] == fleet.keys["shared"]
    second.forget_silent_nodes(2)
    fleet.sites[0].start(fleet.queue_section(unshare=True), *sections)
    first.wait_for_events("unshared")
    assert first.json("status")[0]["shared"]["to_move"] == 0 and fleet.stored() == []

    first.close()
    fleet.sites[0].start(*sections)
    first.wait_for_queue(*states)
    assert first.json("status")[0]["queue"]["paused"] and first.events("left_shared") == []
    first.output("queue", "flush")
    first.output("queue", "resume")
    first.wait_for_queue("manual")
    assert fleet.subjects() == fleet.sent[1:]


@on_each_kind
def test_a_damaged_message_is_left_aside_and_the_rest_flows(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all(), sweep_interval=1)
    fleet.send(2)
    fleet.nodes[0].wait_for_queue("manual", "manual")
    damaged = min(fleet.stored())
    fleet.overwrite(f"mail/{damaged}", b"cut short")
    fleet.nodes[0].output("queue", "release", "--all", "--yes")
    fleet.nodes[0].wait_for_queue()
    assert stays_true(lambda: fleet.nodes[0].queue() == [], seconds=1.5)
    assert (fleet.subjects(), fleet.stored()) == (["1"], [damaged])
    assert [event["file"] for node in fleet.nodes for event in node.events("damaged")] == [f"mail/{damaged}"]
    statuses = [json.loads(node.command("status", "--json").stdout) for node in fleet.nodes]
    assert max((status["queue"]["damaged"], status["health"]) for status in statuses) == (1, "degraded")


def test_credentials_come_from_the_environment_and_wrong_ones_are_named(fleet: Fleet, redis: Redis) -> None:
    assert fleet.s3
    del fleet.keys["s3"]
    for node, secret in zip(fleet.nodes, (SECRET_KEY, "wrong", SECRET_KEY)):
        node.environment |= {
            "AWS_ENDPOINT_URL": fleet.s3.endpoint, "AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": secret}
    fleet.start(store(redis.url), hold_all())
    fleet.send(2)
    fleet.nodes[2].wait_for_queue("manual")
    wait_until(lambda: "1 message yet to move into" in fleet.nodes[1].command("status").stdout, "the count")
    status = fleet.nodes[1].command("status")
    assert status.returncode == 75 and re.search("shared messages DOWN.*\n.*403 SignatureDoesNotMatch", status.stdout)
    wait_until(lambda: "leaves out 1 message that" in fleet.nodes[0].command("queue", "list").stderr, "the warning")


def restart(fleet: Fleet, *sections: str, **queue_keys: object) -> None:
    for node in fleet.nodes:
        node.close()
    fleet.start(*sections, **queue_keys)


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
@pytest.mark.parametrize("elsewhere", [False, True])
def test_it_can_be_turned_on_again(fleet: Fleet, redis: Redis, tmp_path: Path, elsewhere: bool) -> None:
    sections = (store(redis.url), hold_all())
    fleet.start(*sections)
    fleet.send(3)
    fleet.nodes[0].output("queue", "pause")
    fleet.nodes[0].wait_for_queue(*["manual"] * 3)
    restart(fleet, *sections, unshare=True)
    for node in fleet.nodes:
        node.wait_for_events("unshared")
        assert node.json("status")[0]["queue"]["paused"]
    restart(fleet, *sections, shared=f"file://{tmp_path if elsewhere else fleet.folder}")
    fleet.nodes[0].wait_for_queue(*["manual"] * 3)


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_frozen_mail_stays_frozen_when_a_new_node_unshares_it(fleet: Fleet, redis: Redis) -> None:
    old, new, _ = fleet.sites
    old.start(fleet.queue_section(), store(redis.url))
    old.mailweir.output("freeze", f"sender:{ALICE}")
    old.send()
    wait_until(lambda: fleet.stored() and "directives" in fleet.stored(""), "both to be stored")
    old.mailweir.close()
    redis.command("FLUSHALL")
    new.start(fleet.queue_section(unshare=True), store(redis.url))
    new.mailweir.wait_for_events("unshared")
    new.mailweir.close()
    new.start()
    new.mailweir.wait_for_queue("frozen")


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_a_rule_that_is_added_node_by_node_strands_nothing(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url))
    first, *others = fleet.nodes
    with_rule = (fleet.queue_section(), store(redis.url), paced(per="sender", count=1))
    first.reload(*with_rule)
    fleet.send(2, nodes=1)
    wait_until(first.queue, "the mail to be shared")
    others[0].stop("delayq")
    others[0].start("delayq")  # which checks all held mail against its rules
    first.wait_for_queue("manual")
    for node in others:
        node.reload(*with_rule)
    first.wait_for_queue("paced")


def test_it_works_on_a_cluster(fleet: Fleet, farm: RedisFarm) -> None:
    first, *_ = farm.cluster(binascii.crc_hqx(b"mailweir", 0) % 16384)
    fleet.start(store(f"redis+cluster://{first.port.address}"), hold_all(0))
    fleet.send(6, senders=2)
    assert fleet.repeats_when_drained(fleet.nodes[0]) == 0


def test_the_manuals_acl_user_is_enough(fleet: Fleet, redis: Redis) -> None:
    manual = "".join((CHECKOUT / "docs/reference" / page).read_text() for page in ("redis.md", "shared-queue.md"))
    acl = " ".join(re.findall(r"^(?:user mailweir |\+exists ).*", manual, re.MULTILINE))
    assert redis.command("ACL", "SETUSER", *acl.split()[1:]) == "OK"
    fleet.start(store(f"redis://mailweir:PASSWORD@{redis.port.address}"), paced(per="sender", count=1), hold_all(0))
    fleet.send(3)
    fleet.nodes[0].wait_for_queue("paced", "paced")
    for command in (["top"], ["queue", "pause"], ["queue", "resume"], ["override", "set", "pace", ALICE, "count=3"]):
        fleet.nodes[0].output(*command)
    assert fleet.repeats_when_drained(fleet.nodes[0]) == 0 and redis.command("ACL", "LOG") == ""


def test_a_listing_of_more_than_a_page_rebuilds_it_all_with_no_plus_in_a_query(fleet: Fleet, redis: Redis) -> None:
    """Some versions of libcurl sign such a query wrongly. This server's token would be the last name of the page."""
    assert fleet.s3
    for number in range(1001):  # they sort before any message
        fleet.overwrite(f"mail/0-{number:04}{'%2B' if number > 990 else ''}", b"not ours")
    with closing(LossyLink(fleet.s3.port)) as link:
        fleet.start(store(redis.url), hold_all(), s3={
            "endpoint": f"http://{link.port.address}", "access_key_id": ACCESS_KEY,
            "secret_key_file": str(fleet.s3.secret_file)})
        fleet.sites[0].send(ALICE)
        fleet.nodes[0].wait_for_queue("manual")
        redis.command("FLUSHALL")
        fleet.nodes[0].wait_for_queue("manual")
        for node in fleet.nodes:
            node.close()
    queries = re.findall(rb"GET /mail\?(\S*)", b"".join(link.requests))
    assert any(query.endswith(b"0-0990") for query in queries) and not any(b"%2B" in query for query in queries)
