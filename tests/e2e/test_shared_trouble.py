"""Nodes, Redis and the object store fail under a shared queue, and nothing is lost."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Iterator

import pytest

from harness.config import hold_all, paced, store
from harness.fleet import Fleet
from harness.lossy_link import LossyLink
from harness.mailweir import Mailweir
from harness.process import Process
from harness.redis import Redis, RedisFarm
from harness.site import ALICE, BOB
from harness.wait import stays_true, wait_until

# Six keys, each with one delivery at a time.
SENDERS = 6
LOAD = (hold_all(0), paced(per="sender", count=4, period="1s"))


@contextmanager
def stopped(process: Process | Redis) -> Iterator[None]:
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def under_way(fleet: Fleet, store_section: str) -> None:
    """Leaves a backlog that is being released."""
    fleet.start(store_section, *LOAD)
    fleet.send(90, senders=SENDERS)
    fleet.relay.wait_for(10)


def node_in_mid_delivery(fleet: Fleet, redis: Redis) -> Mailweir:
    """The relay keeps it waiting before the content. The other nodes have only just started."""
    fleet.start(store(redis.url), hold_all(0))
    first, *others = fleet.nodes
    for node in others:
        node.stop("delayq")
    fleet.relay.takes_data.clear()
    fleet.send(2, nodes=1)
    wait_until(lambda: fleet.relay.offered, "the delivery to begin")
    for node in others:
        node.start("delayq")
    return first


def test_a_slow_delivery_keeps_its_lease(fleet: Fleet, redis: Redis) -> None:
    node = node_in_mid_delivery(fleet, redis)
    assert stays_true(lambda: len(fleet.relay.offered) == 1, seconds=3)
    fleet.relay.takes_data.set()
    assert fleet.repeats_when_drained(node) == 0 and fleet.subjects() == ["0", "1"]


def test_a_node_that_is_stopped_past_its_lease_gives_up_before_the_final_dot(fleet: Fleet, redis: Redis) -> None:
    node = node_in_mid_delivery(fleet, redis)
    with stopped(node.processes["delayq"]):
        wait_until(lambda: len(fleet.relay.offered) == 2, "another node to take the message over")
    fleet.relay.takes_data.set()
    assert fleet.repeats_when_drained(node) == 0 and fleet.subjects() == ["0", "1"]


def test_a_node_that_is_cut_off_from_redis_gives_up_before_the_final_dot(fleet: Fleet, redis: Redis) -> None:
    node = node_in_mid_delivery(fleet, redis)
    redis.command("SAVE")
    redis.kill()
    fleet.relay.takes_data.set()
    node.wait_for_events("shared_down")
    assert stays_true(lambda: fleet.subjects() == [], seconds=1)
    assert "degraded: " in fleet.nodes[1].command("status").stdout
    assert "Reloaded delayq and milter" in node.output("reload")
    redis.start()
    assert fleet.repeats_when_drained(node) == 0


@pytest.mark.parametrize("fleet", ["s3", "file"], indirect=True)
def test_a_node_is_killed_under_load(fleet: Fleet, redis: Redis) -> None:
    under_way(fleet, store(redis.url))
    wait_until(lambda: fleet.nodes[2].spool_files() == [], "the node's mail to be shared")
    fleet.nodes[2].kill("delayq")
    fleet.nodes[2].kill("milter")
    fleet.send(30, senders=SENDERS, nodes=2)
    assert fleet.repeats_when_drained(fleet.nodes[0]) <= 4  # its connections


def test_a_node_is_stopped_and_resumed_under_load(fleet: Fleet, redis: Redis) -> None:
    under_way(fleet, store(redis.url))
    with stopped(fleet.nodes[2].processes["delayq"]):
        fleet.send(30, senders=SENDERS)
        wait_until(lambda: redis.command("ZCARD", "{mailweir}:v1:queue:nodes") == "2", "its lease to lapse")
    assert fleet.repeats_when_drained(fleet.nodes[2]) <= 4


def test_redis_fails_over_under_load(fleet: Fleet, farm: RedisFarm) -> None:
    primary, _, sentinels = farm.under_sentinels()
    under_way(fleet, store(f"redis+sentinel://{','.join(server.port.address for server in sentinels)}/main"))
    primary.kill()
    fleet.send(30, senders=SENDERS)
    assert fleet.repeats_when_drained(fleet.nodes[0]) <= SENDERS


def test_a_full_redis_drains_while_new_holds_wait_on_their_node(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all(0, "all"), paced(per="sender", count=1),
                hold_all(when={"sender": ["late@example.org"]}))
    node = fleet.nodes[0]
    fleet.send(7)
    *_, last = node.wait_for_queue(*["paced"] * 6)
    redis.command("CONFIG", "SET", "maxmemory-policy", "noeviction", "maxmemory", 1)
    assert fleet.sites[0].send("late@example.org").code == 250
    node.wait_for_events("shared_full")
    assert "new held mail waits on this node" in node.command("status").stdout
    node.output("queue", "delete", last["id"])
    node.output("override", "set", "pace", ALICE, "count=100")
    node.wait_for_queue()
    assert fleet.subjects() == list("012345") and len(node.spool_files()) == 1
    redis.command("CONFIG", "SET", "maxmemory", 0)
    node.wait_for_queue("manual")


def test_redis_is_emptied_under_load(fleet: Fleet, redis: Redis) -> None:
    under_way(fleet, store(redis.url))
    redis.command("FLUSHALL")
    fleet.send(30, senders=SENDERS)
    assert fleet.repeats_when_drained(fleet.nodes[0]) <= SENDERS


def test_the_object_store_stops_under_load_and_mail_waits_locally(fleet: Fleet, redis: Redis) -> None:
    assert fleet.s3
    under_way(fleet, store(redis.url))
    with stopped(fleet.s3.process):
        fleet.send(30, senders=SENDERS)
        for node in fleet.nodes:
            assert node.wait_for_events("shared_down")[0]["part"] == "messages" and len(node.spool_files()) >= 10
        assert "the shared messages are out of reach" in fleet.nodes[0].command("status").stdout
    assert fleet.repeats_when_drained(fleet.nodes[0]) <= SENDERS


@contextmanager
def link_to_s3(fleet: Fleet) -> Iterator[LossyLink]:
    assert fleet.s3 and isinstance(fleet.keys["s3"], dict)
    with closing(LossyLink(fleet.s3.port)) as link:
        fleet.keys["s3"]["endpoint"] = f"http://{link.port.address}"
        yield link


def test_a_message_that_s3_cannot_give_just_now_is_not_overtaken(fleet: Fleet, redis: Redis) -> None:
    with link_to_s3(fleet) as link:
        fleet.start(store(redis.url), hold_all("1h"))
        node = fleet.nodes[0]
        for other in fleet.nodes[1:]:
            other.close()
        fleet.send(3, nodes=1)
        first, *_ = node.wait_for_queue(*["delayed"] * 3)
        link.refusals[f"/mail/{first['id']}".encode()] = b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\n\r\n"
        node.output("queue", "flush")
        assert "503" in node.wait_for_events("retry")[0]["reason"]
        link.refusals.clear()
        assert fleet.repeats_when_drained(node) == 0 and fleet.subjects() == ["0", "1", "2"]


def test_releases_and_status_go_on_while_a_command_waits_for_s3(fleet: Fleet, redis: Redis) -> None:
    with link_to_s3(fleet) as link, ThreadPoolExecutor() as operator:
        fleet.start(store(redis.url), hold_all(0, "all"), hold_all(when={"sender": ["slow@example.org"]}))
        node = fleet.nodes[0]
        for other in fleet.nodes[1:]:
            other.close()
        node.forget_silent_nodes(2)
        fleet.sites[0].send("slow@example.org")
        [held] = node.wait_for_queue("manual")
        link.lose_answer_to(f"/decisions/{held['id']}".encode())
        holding = operator.submit(node.command, "queue", "hold", held["id"])
        wait_until(lambda: fleet.stored("decisions"), "the command to reach S3")
        fleet.send(2, nodes=1)
        fleet.relay.wait_for(2)
        assert node.json("status")[0]["health"] == "ok" and not holding.done()
        node.kill("delayq")


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_an_unmounted_directory_takes_no_mail_and_loses_none(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all("1h"))
    fleet.send(1)
    fleet.nodes[0].wait_for_queue("delayed")
    away = fleet.folder.rename(fleet.folder.with_name("away"))
    fleet.folder.mkdir()
    fleet.nodes[0].output("queue", "flush")
    fleet.send(1)
    fleet.nodes[1].wait_for_events("shared_down")
    assert list(fleet.folder.iterdir()) == []
    away.replace(fleet.folder)
    fleet.relay.wait_for(1)
    fleet.nodes[0].wait_for_queue("delayed")


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_a_node_does_not_begin_anew_in_a_bare_mount_point_although_redis_is_empty(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all())
    node = fleet.nodes[0]
    for other in fleet.nodes:
        other.close()
    away = fleet.folder.rename(fleet.folder.with_name("away"))
    fleet.folder.mkdir()
    redis.command("FLUSHALL")
    node.start("milter", "delayq")
    fleet.sites[0].send()
    assert "is it mounted" in node.wait_for_events("shared_down")[0]["reason"]
    away.replace(fleet.folder)
    node.wait_for_queue("manual")


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
@pytest.mark.parametrize("blocked, problem", [("tmp", "out of reach"), ("mail", "cannot be moved")])
def test_a_store_that_takes_no_mail_is_not_healthy(fleet: Fleet, redis: Redis, blocked: str, problem: str) -> None:
    fleet.start(store(redis.url), hold_all())
    shutil.rmtree(fleet.folder / blocked, ignore_errors=True)
    (fleet.folder / blocked).touch()
    fleet.send(1)
    wait_until(lambda: problem in fleet.nodes[0].command("status", "--nagios").stdout, "status to tell")
    assert len(fleet.nodes[0].spool_files()) == 1


def test_operators_decisions_outlive_redis_and_every_nodes_own_state(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all("1h"))
    node = fleet.nodes[0]
    fleet.send(2)
    fleet.sites[0].send(to=[BOB, "carol@example.net"])
    fleet.sites[0].send("thief@example.org")
    held, deleted, *_ = node.wait_for_queue(*["delayed"] * 4)
    node.output("freeze", "sender:thief@example.org")
    node.output("queue", "hold", held["id"])
    node.output("queue", "delete", deleted["id"])
    node.output("queue", "delete", "--recipient", "carol@example.net", "--yes")
    node.output("queue", "pause")
    wait_until(lambda: "directives" in fleet.stored(""), "the freeze to be stored")

    for other in fleet.nodes:
        other.close()
        (other.state_dir / "directives").unlink(missing_ok=True)
    redis.command("FLUSHALL")
    node.start("milter", "delayq")
    assert node.wait_for_queue("manual", "delayed", "frozen")[1]["recipients"] == [BOB]
    node.forget_silent_nodes(2)
    assert node.json("status")[0]["queue"]["paused"]
    node.output("queue", "flush")
    node.output("queue", "resume")
    node.wait_for_queue("manual", "frozen")
    assert [(mail.sender, mail.recipients) for mail in fleet.relay.deliveries] == [(ALICE, [BOB])]


def test_a_redis_that_has_slipped_back_releases_nothing_that_was_held_deleted_or_paused(
        fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all("1h"))
    node = fleet.nodes[0]
    fleet.send(2)
    held, deleted = node.wait_for_queue("delayed", "delayed")
    redis.command("SAVE")
    node.output("queue", "hold", held["id"])
    node.output("queue", "delete", deleted["id"])
    fleet.send(1)
    node.wait_for_queue("manual", "delayed")
    redis.kill()
    node.wait_for_events("shared_down")
    redis.start()
    wait_until(lambda: '"id"' in (listed := node.command("queue", "list", "--json").stdout)
               and listed.count("\n") == 2 and deleted["id"] not in listed, "the sweep")
    node.output("queue", "flush")
    node.wait_for_queue("manual")
    assert fleet.subjects() == ["2"]


@pytest.mark.parametrize("lost", ["entries", "changes", "state"])
def test_a_sweep_mends_keys_that_redis_has_lost(fleet: Fleet, redis: Redis, lost: str) -> None:
    fleet.start(store(redis.url), hold_all(0), sweep_interval=1)
    node = fleet.nodes[0]
    node.output("queue", "pause")
    fleet.send(4, senders=2)
    wait_until(lambda: redis.command("HLEN", "{mailweir}:v1:queue:entries") == "4", "all to be entered")
    script = "local keys = redis.call('KEYS', ARGV[1]); return redis.call('DEL', unpack(keys))"
    assert int(redis.command("EVAL", script, 0, "{mailweir}:v1:queue:" + lost)) > 0
    node.output("queue", "resume")
    assert fleet.repeats_when_drained(node) == 0
