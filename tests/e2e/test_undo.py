"""Deleted mail is kept for a while, outside the queue, and can be restored or destroyed."""

import os
from pathlib import Path
from typing import Iterator

import pytest

from harness.config import hold_all, paced, store, table
from harness.fleet import Fleet
from harness.mailweir import Json, Mailweir
from harness.message import compose, of_size
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

CAROL = "carol@example.com"


@pytest.fixture(params=["local", "shared"])
def each_queue(request: pytest.FixtureRequest, site: Site) -> Iterator[list[str]]:
    """The config's sections for that kind of queue."""
    if request.param == "local":
        yield []
        return
    (site.folder / "shared").mkdir()
    yield [store(request.getfixturevalue("redis").url), table("queue", shared=f"file://{site.folder}/shared")]


def deleted(mailweir: Mailweir, *selectors: str) -> list[Json]:
    return mailweir.json("queue", "list", "--deleted", *selectors)


def subjects(rows: list[Json]) -> list[str]:
    return [row["subject"] for row in rows]


def copies(mailweir: Mailweir) -> list[Path]:
    return list(mailweir.state_dir.glob("spool/deleted/*"))


@pytest.mark.both_mtas
def test_deleted_mail_is_out_of_all_counts_and_comes_back_unchanged(site: Site, each_queue: list[str]) -> None:
    mailweir = site.mailweir
    site.start(*each_queue, paced(per="sender", count=1))
    content = compose("Minutes", body=b".dot\r\n8-bit \xe4\r\n")
    for message in (compose("First"), content, compose("Spam")):
        site.send(content=message)
    minutes, _ = mailweir.wait_for_queue("paced", "paced")
    mailweir.output("queue", "delete", "--all", "--yes")
    assert mailweir.queue() == [] and mailweir.json("why", ALICE) == []
    assert [row["held"] for row in mailweir.json("usage", ALICE)] == [0]
    queue = mailweir.json("status")[0]["queue"]
    assert (queue["messages"], queue["size"], queue["deleted"]["messages"]) == (0, 0, 2)
    assert len(mailweir.json("history", "--event", "deleted")) == 2

    mailweir.kill("delayq")
    mailweir.start("delayq")
    assert [(row["subject"], row["state"], row["deleted"]["by"]) for row in deleted(mailweir)] == [
        ("Minutes", "deleted", "root"), ("Spam", "deleted", "root")]
    mailweir.output("queue", "restore", "--subject", "min*", "--yes")
    [back] = mailweir.wait_for_queue("manual")
    assert (back["id"], back["recipients"], subjects(deleted(mailweir))) == (minutes["id"], [BOB], ["Spam"])
    mailweir.output("queue", "release", back["id"])
    assert [mail.content.endswith(content) for mail in site.delivered_in_order(2)] == [False, True]
    wait_until(lambda: [event["event"] for event in mailweir.json("history", back["id"])] == [
        "held", "deleted", "restored", "let_go", "released"], "each step to be in the history")


def test_one_recipient_is_deleted_and_restored_and_nobody_gets_it_twice(site: Site, each_queue: list[str]) -> None:
    mailweir = site.mailweir
    site.start(*each_queue, hold_all())
    site.send(to=[BOB, CAROL, "dan@example.com"])
    mailweir.wait_for_queue("manual")
    mailweir.output("queue", "delete", "--recipient", "@example.com", "--yes")
    assert [row["recipients"] for row in deleted(mailweir)] == [[CAROL, "dan@example.com"]]
    mailweir.output("queue", "restore", "--recipient", CAROL, "--yes")
    assert [row["recipients"] for row in deleted(mailweir)] == [["dan@example.com"]]
    assert sorted(row["recipients"] for row in mailweir.wait_for_queue("manual", "manual")) == [[BOB], [CAROL]]
    mailweir.output("queue", "release", "--all", "--yes")
    assert sorted(to for mail in site.delivered(2) for to in mail.recipients) == [BOB, CAROL]
    mailweir.output("queue", "restore", "--all", "--yes")
    mailweir.wait_for_recipients("dan@example.com")
    assert deleted(mailweir) == []
    wait_until(lambda: copies(mailweir) == [], "the copy to go")


def test_mail_is_deleted_and_restored_again_and_again(site: Site, each_queue: list[str]) -> None:
    site.start(*each_queue, hold_all())
    site.send()
    for _ in range(3):
        [mail] = site.mailweir.wait_for_queue("manual")
        site.mailweir.output("queue", "delete", mail["id"])
        site.mailweir.output("queue", "restore", mail["id"])
    [mail] = site.mailweir.wait_for_queue("manual")
    assert site.mailweir.command("queue", "restore", mail["id"]).returncode == os.EX_NOINPUT
    site.mailweir.output("queue", "release", mail["id"])
    assert len(site.delivered(1)) == 1


def test_a_purge_leaves_nothing_on_the_disk(site: Site, each_queue: list[str]) -> None:
    mailweir = site.mailweir
    site.start(*each_queue, hold_all())
    for subject in ("At once", "Later", "Kept"):
        site.send(content=compose(subject, body=f"Secret {subject}\r\n".encode()))
    mailweir.wait_for_queue(*["manual"] * 3)
    mailweir.output("queue", "delete", "--subject", "At once", "--purge", "--yes")
    mailweir.output("queue", "delete", "--all", "--yes")
    assert subjects(deleted(mailweir)) == ["Later", "Kept"]
    assert "--purge" in mailweir.command("queue", "delete", "--deleted", "--all", "--yes").stderr
    assert mailweir.command("queue", "release", "--deleted", "--all", "--yes").returncode == os.EX_USAGE
    mailweir.output("queue", "delete", "--deleted", "--subject", "Later", "--purge", "--yes")
    assert subjects(deleted(mailweir)) == ["Kept"]

    def secrets() -> list[bytes]:
        files = [*mailweir.state_dir.glob("spool/*/*"), *site.folder.glob("shared/mail/*")]
        return [word for word in (b"Secret At once", b"Secret Later", b"Secret Kept")
                for file in files if file.exists() and word in file.read_bytes()]

    wait_until(lambda: secrets() == [b"Secret Kept"], "the others to go")


def test_keep_deleted_bounds_the_time_and_zero_keeps_nothing(site: Site) -> None:
    mailweir = site.mailweir
    site.start(hold_all(), table("queue", keep_deleted="2s"))
    site.burst(2)
    first, second = mailweir.wait_for_queue("manual", "manual")
    mailweir.output("queue", "delete", first["id"])
    assert len(copies(mailweir)) == 1
    wait_until(lambda: deleted(mailweir) == copies(mailweir) == [], "its time to be over")
    mailweir.reload(hold_all(), table("queue", keep_deleted=0))
    mailweir.output("queue", "delete", second["id"])
    assert deleted(mailweir) == copies(mailweir) == []


def test_deleted_mail_takes_no_room_from_new_mail_and_the_oldest_goes_first(site: Site) -> None:
    mailweir = site.mailweir
    site.start(hold_all(), table("queue", max_size=1_000_000))

    def hold(count: int) -> None:
        assert {site.send(f"user{n}@example.org", content=of_size(90_000)).code for n in range(count)} == {250}

    hold(4)
    held = mailweir.wait_for_queue(*["manual"] * 4)
    for mail in reversed(held):
        mailweir.output("queue", "delete", mail["id"])
    hold(9)
    wait_until(lambda: [row["id"] for row in deleted(mailweir)] == [held[0]["id"], held[1]["id"]], "two to go")


def test_restored_mail_of_a_frozen_key_does_not_leave_by_a_thaw(site: Site) -> None:
    mailweir = site.mailweir
    site.start(paced(per="sender", count=100))
    mailweir.output("freeze", f"sender:{ALICE}")
    site.burst(2)
    mailweir.wait_for_queue("frozen", "frozen")
    mailweir.output("queue", "delete", "--subject", "0", "--yes")
    mailweir.output("queue", "restore", "--all", "--yes")
    mailweir.output("thaw", f"sender:{ALICE}")
    assert subjects(mailweir.wait_for_queue("manual")) == ["0"]
    assert [mail.subject for mail in site.delivered(1)] == ["1"]


def test_nothing_is_restored_or_lost_while_the_milter_is_down(site: Site) -> None:
    mailweir = site.mailweir
    site.start(hold_all())
    site.send()
    mailweir.wait_for_queue("manual")
    mailweir.stop("milter")
    mailweir.output("queue", "delete", "--all", "--yes")
    refused = mailweir.command("queue", "restore", "--all", "--yes")
    assert refused.returncode != 0 and "milter" in refused.stderr and len(deleted(mailweir)) == 1
    mailweir.start("milter")
    mailweir.output("queue", "restore", "--all", "--yes")
    mailweir.wait_for_queue("manual")


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_any_node_restores_what_another_has_deleted_from_a_shared_queue(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all())
    fleet.send(3)
    first, second, third = fleet.nodes
    first.wait_for_queue(*["manual"] * 3)
    first.output("queue", "delete", "--all", "--yes")
    wait_until(lambda: len(deleted(second)) == 3, "the nodes to know each other")
    second.output("queue", "restore", "--all", "--yes")
    third.wait_for_queue(*["manual"] * 3)
    third.output("queue", "release", "--all", "--yes")
    assert fleet.repeats_when_drained(first) == 0
