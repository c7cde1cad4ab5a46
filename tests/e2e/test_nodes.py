"""Three nodes on one Redis, each with a queue of its own, answer as one site."""

import os
import signal
from contextlib import closing
from typing import Iterator

import pytest

from harness.config import hold_all, paced, store, table
from harness.fleet import Fleet
from harness.mailweir import Mailweir
from harness.redis import Redis
from harness.site import ALICE
from harness.wait import wait_until
from harness.web import Caller, Web

KEY = f"sender:{ALICE}"
NAMES = ["mx1.example.org", "mx2.example.org", "mx3.example.org"]


@pytest.fixture
def trio(redis: Redis) -> Iterator[Fleet]:
    with closing(Fleet(None)) as fleet:
        yield fleet
        print(*(node.log() for node in fleet.nodes), sep="\n")


def states(node: Mailweir) -> dict[str, str]:
    return {row["name"]: row["state"] for row in node.json("node", "list")}


def test_any_node_lists_and_acts_on_the_mail_of_all(trio: Fleet, redis: Redis) -> None:
    trio.start_apart(store(redis.url), hold_all())
    first, second, third = trio.nodes
    trio.send(9)
    held = second.wait_for_queue(*["manual"] * 9)
    assert [(mail["subject"], mail["node"]) for mail in held] == [(str(n), NAMES[n % 3]) for n in range(9)]
    assert "Subject: 2" in first.output("queue", "show", held[2]["id"])
    assert [row["messages"] for row in first.json("queue", "list", "--group-by", "sender")] == [9]
    assert [row["messages"] for row in third.json("why", ALICE)] == [9]
    assert first.json("status")[0]["queue"]["messages"] == 9
    assert len(first.json("queue", "list", "--node", NAMES[2])) == 3

    first.output("queue", "release", held[1]["id"], held[2]["id"])
    wait_until(lambda: sorted(trio.subjects()) == ["1", "2"], "both to arrive")
    second.output("queue", "delete", "--all", "--yes")
    assert third.queue() == []
    [entry] = third.json("audit", "--action", "delete")
    assert (entry["node"], entry["messages"]) == (NAMES[1], 7)
    wait_until(lambda: len(first.json("history", "--audit-id", entry["audit_id"])) == 7, "the events of all nodes")
    third.output("queue", "restore", "--audit-id", entry["audit_id"], "--yes")
    first.wait_for_queue(*["manual"] * 7)


def test_pages_of_the_api_cross_the_nodes_without_a_gap_or_a_repeat(trio: Fleet, redis: Redis) -> None:
    with closing(Web(trio.nodes[0])) as web:
        trio.start_apart(store(redis.url), web.section(), hold_all())
        web.mailweir.start("web")
        trio.send(20)
        api = web.token()
        wait_until(lambda: len(api.get("history")["events"]) == 20, "all events")

        def walk(path: str, field: str, cursor: str) -> list[str]:
            pages = [api.get(path, limit=3)]
            while pages[-1]["next"]:
                pages.append(api.get(path, limit=3, **{cursor: pages[-1]["next"]}))
            return [row["subject"] for page in pages for row in page[field]]

        assert walk("queue", "mail", "after") == trio.sent
        assert sorted(walk("history", "events", "before")) == sorted(trio.sent)
        assert sum(minute["hold"] for minute in api.get("activity")["minutes"]) == 20
        assert api.get(f"queue/{api.get('queue')['mail'][1]['id']}/text")["text"] == "Hello.\r\n"

        count = api.post("queue/delete", all=True, dry_run=True)
        trio.send(3)
        web.mailweir.wait_for_queue(*["manual"] * 23)
        assert api.post("queue/delete", all=True, up_to=count["up_to"])["messages"] == 20
        assert api.subjects() == ["20", "21", "22"]


def test_an_incident_is_ended_on_one_node_and_no_spam_leaves_the_others(trio: Fleet, redis: Redis) -> None:
    trio.start_apart(store(redis.url), paced(per="sender", count=1, freeze_after=6))
    first, second, third = trio.nodes
    for number, site in enumerate(trio.sites * 4):
        site.send(login="alice", source=f"127.0.0.{2 + number % 3}")
    first.wait_for_queue(*["frozen"] * 11)
    assert [freeze["held"] for freeze in second.json("frozen")] == [11]
    wait_until(lambda: sorted(second.json("frozen")[0]["evidence"]["clients"]) == [
        "127.0.0.2", "127.0.0.3", "127.0.0.4"], "the evidence of all nodes")

    third.processes["milter"].send_signal(signal.SIGSTOP)
    deleting = first.command("queue", "delete", "--key", KEY, "--yes")
    assert deleting.returncode == os.EX_TEMPFAIL and NAMES[2] in deleting.stderr
    thawing = first.command("thaw", KEY, "--reset")
    assert thawing.returncode != 0 and NAMES[2] in thawing.stderr and len(first.json("frozen")) == 1

    third.processes["milter"].send_signal(signal.SIGCONT)
    first.wait_for_queue(*["frozen"] * 4)
    first.output("queue", "delete", "--key", KEY, "--yes")
    first.output("thaw", KEY, "--reset")
    wait_until(lambda: third.json("frozen") == [], "the thaw to spread")
    assert len(trio.sites[0].delivered(1)) == 1 and trio.subjects() == [] and third.queue() == []


def test_a_dead_node_degrades_the_site_until_it_is_forgotten(trio: Fleet, redis: Redis) -> None:
    trio.start_apart(store(redis.url), hold_all())
    first, second, third = trio.nodes
    assert first.json("status")[0]["health"] == "ok"
    assert "is running" in first.command("node", "forget", NAMES[2]).stderr
    third.close()
    wait_until(lambda: states(first)[NAMES[2]] == "down", "it to be missed")
    redis.command("FLUSHALL")
    first.stop("milter")
    first.start("milter")
    wait_until(lambda: list(states(first).values()) == ["up", "up", "down"], "the others to be back")
    status = first.command("status")
    assert status.returncode != 0 and NAMES[2] in status.stdout and "node forget" in status.stdout
    assert NAMES[2] in first.command("history").stderr and NAMES[2] in first.command("queue", "list").stderr

    assert first.command("node", "forget", "mx9").returncode == os.EX_USAGE
    first.output("node", "forget", NAMES[2])
    wait_until(lambda: list(states(second)) == NAMES[:2], "the other node to forget it too")
    assert second.json("status")[0]["health"] == "ok"
    third.start("milter", "delayq")
    wait_until(lambda: states(first).get(NAMES[2]) == "up", "it to join again")


def test_a_pause_holds_on_all_nodes(trio: Fleet, redis: Redis) -> None:
    trio.start_apart(store(redis.url), hold_all())
    trio.send(3)
    trio.nodes[0].wait_for_queue(*["manual"] * 3)
    trio.nodes[0].output("queue", "pause")
    trio.nodes[1].output("queue", "release", "--all", "--yes")
    assert len(trio.nodes[2].queue()) == 3 and trio.subjects() == []
    trio.nodes[2].output("queue", "resume")
    assert trio.repeats_when_drained(trio.nodes[0]) == 0


def test_an_account_is_the_sites_and_its_removal_reaches_a_node_that_was_down(trio: Fleet, redis: Redis) -> None:
    first, second, third = trio.nodes
    with closing(Web(third)) as web:
        trio.start_apart(store(redis.url), web.section(), table("history", enabled=False))
        third.start("web")
        password = first.json("account", "add", "ann", "--role", "admin")[0]["password"]
        ann = Caller(web)
        assert ann.sign_in("ann", password).json["role"] == "admin"
        second.output("account", "set", "ann", "--role", "viewer")
        assert ann.get("session")["role"] == "viewer"

        third.stop("milter")
        removal = first.command("account", "remove", "ann")
        assert NAMES[2] in removal.stderr
        redis.command("FLUSHALL")
        third.start("milter")
        wait_until(lambda: ann.ask("GET", "session").status == 401, "the removal to arrive")
        assert [node.json("account", "list") for node in trio.nodes] == [[]] * 3
