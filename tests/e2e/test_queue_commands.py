"""The operator's view of held mail, and what can be done to it."""

import os
import pty
from datetime import datetime, timedelta, timezone

import pytest

from harness.config import hold_all, paced
from harness.mailweir import Json
from harness.message import compose
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until

ACTIONS = ["release", "delete", "bounce", "hold"]
CAROL = "carol@example.org"


@pytest.fixture
def held(site: Site) -> list[Json]:
    """Alice's message to Bob, delayed for an hour; then Carol's to Dave, paced."""
    site.start(hold_all("1h", "delay", when={"sender": [ALICE]}), paced(per="sender", count=1))
    site.send(CAROL)
    site.delivered(1)
    site.sink.deliveries.clear()
    site.send(ALICE, [BOB], compose("From Alice"), login="alice")
    site.send(CAROL, ["dave@example.com"], compose("From Carol"), login="bob")
    return site.mailweir.wait_for_queue("delayed", "paced")


def ids(entries: list[Json]) -> list[str]:
    return [entry["id"] for entry in entries]


def test_the_json_listing_describes_a_held_message(site: Site) -> None:
    site.start(hold_all("1h", "delay"))
    content = compose()
    reply = site.send(ALICE, [BOB, CAROL], content).reply
    [entry] = site.mailweir.wait_for_queue("delayed")
    assert (entry["sender"], entry["recipients"], entry["size"]) == (ALICE, [BOB, CAROL], len(content))
    assert entry["queue_id"] == site.mta.queue_id(reply)
    assert [hold["rule"] for hold in entry["holds"]] == ["delay"]
    arrived, due = (datetime.fromisoformat(entry[field]) for field in ("arrived", "due"))
    assert arrived.utcoffset() == timedelta(0)
    assert abs(datetime.now(timezone.utc) - arrived) < timedelta(minutes=5)
    assert due - arrived == timedelta(hours=1)


def test_the_plain_listing_has_a_line_for_each_message(site: Site, held: list[Json]) -> None:
    lines = site.mailweir.output("queue", "list").splitlines()
    for entry in held:
        [line] = [line for line in lines if entry["id"] in line]
        assert entry["sender"] in line and entry["state"] in line


def test_show_gives_the_envelope_the_reason_and_the_headers_but_not_the_body(site: Site, held: list[Json]) -> None:
    shown = site.mailweir.output("queue", "show", held[1]["id"])
    for expected in ("dave@example.com", f"sender:{CAROL}", "Subject: From Carol"):
        assert expected in shown
    assert "Hello." not in shown
    [entry] = site.mailweir.json("queue", "show", held[1]["id"])
    assert held[1].items() <= entry.items()


def test_show_raw_prints_the_message_as_it_came(site: Site) -> None:
    site.start(hold_all())
    content = compose(body=b".\r\n\xff\xfe\r\n")
    site.send(content=content)
    [entry] = site.mailweir.wait_for_queue("manual")
    assert site.mailweir.output("queue", "show", "--raw", entry["id"]).encode(errors="surrogateescape") == content


def test_release_ignores_delays_and_limits(site: Site, held: list[Json]) -> None:
    results = site.mailweir.json("queue", "release", *ids(held))
    assert [(result["id"], result["action"]) for result in results] == [(id, "release") for id in ids(held)]
    assert {mail.subject for mail in site.delivered(2)} == {"From Alice", "From Carol"}


def test_delete_drops_a_message_without_a_trace_in_the_spool(site: Site, held: list[Json]) -> None:
    results = site.mailweir.json("queue", "delete", "--all", "--yes")
    assert [(result["id"], result["action"]) for result in results] == [(id, "delete") for id in ids(held)]
    assert [event.queue_id for event in site.mailweir.events("delete")] == [entry["queue_id"] for entry in held]
    assert (site.mailweir.queue(), site.mailweir.spool_files(), site.delivered()) == ([], [], [])


def test_bounce_returns_a_message_to_its_sender(site: Site, held: list[Json]) -> None:
    [result] = site.mailweir.json("queue", "bounce", held[0]["id"])
    assert (result["id"], result["action"]) == (held[0]["id"], "bounce")
    assert ids(site.mailweir.wait_for_queue("paced")) == ids(held)[1:]
    [report] = site.delivered(1)
    assert (report.sender, report.recipients) == ("", [ALICE])
    assert report.message.get_content_type() == "multipart/report"


def test_hold_keeps_a_message_although_its_limit_has_room(site: Site, held: list[Json]) -> None:
    [result] = site.mailweir.json("queue", "hold", held[1]["id"])
    assert (result["id"], result["action"]) == (held[1]["id"], "hold")
    site.mailweir.reload(paced(per="sender", count=10))
    site.mailweir.output("queue", "flush")
    assert ids(site.mailweir.wait_for_queue("manual")) == ids(held)[1:]
    assert [mail.subject for mail in site.delivered(1)] == ["From Alice"]


def test_flush_ends_delays_but_not_limits(site: Site, held: list[Json]) -> None:
    site.mailweir.output("queue", "flush")
    site.mailweir.wait_for_queue("paced")
    assert [mail.subject for mail in site.delivered(1)] == ["From Alice"]


def test_pause_stops_releases_until_resume(site: Site, held: list[Json]) -> None:
    assert site.mailweir.json("queue", "pause") == [{"paused": True, "changed": True}]
    site.mailweir.json("queue", "flush")
    assert stays_true(lambda: len(site.mailweir.queue()) == 2, seconds=1)
    assert site.mailweir.json("queue", "resume") == [{"paused": False, "changed": True}]
    assert [mail.subject for mail in site.delivered(1)] == ["From Alice"]


def test_selectors_pick_the_messages_that_match_them_all(site: Site, held: list[Json]) -> None:
    def select(*selectors: str) -> list[str]:
        return ids(site.mailweir.json("queue", "delete", "--dry-run", *selectors))

    alices, carols = ids(held)
    assert select("--all") == [alices, carols]
    assert select("--sender", "Alice@example.org") == [alices]
    assert select("--recipient", "dave@example.com") == [carols]
    assert select("--rule", "delay") == [alices]
    assert select("--key", f"sender:{CAROL}") == [carols]
    assert select("--key", CAROL) == [carols]
    assert select("--rule", "delay", "--sender", CAROL) == []
    assert select("--older-than", "1h") == []
    wait_until(lambda: select("--older-than", "1s") == [alices, carols], "both messages to be a second old")


def test_a_dry_run_names_the_messages_and_changes_nothing(site: Site, held: list[Json]) -> None:
    for action in ACTIONS:
        assert ids(site.mailweir.json("queue", action, "--all", "--dry-run")) == ids(held)
    assert site.mailweir.queue() == held


def test_a_bulk_action_with_nobody_to_ask_needs_yes(site: Site, held: list[Json]) -> None:
    for action in ACTIONS:
        result = site.mailweir.command("queue", action, "--all")
        assert result.returncode == os.EX_USAGE and "--yes" in result.stderr
    assert site.mailweir.queue() == held


@pytest.mark.parametrize("answer, left", [(b"y\n", 0), (b"n\n", 2), (b"\n", 2)])
def test_a_bulk_action_on_a_terminal_asks_first(site: Site, held: list[Json], answer: bytes, left: int) -> None:
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb"):
        keys.write(answer)
        result = site.mailweir.command("queue", "delete", "--all", stdin=terminal)
    assert "2 messages" in result.stderr
    assert len(site.mailweir.queue()) == left


def test_an_action_on_nothing_in_particular_is_a_usage_error(site: Site, held: list[Json]) -> None:
    for action in ACTIONS:
        assert site.mailweir.command("queue", action, "--yes").returncode == os.EX_USAGE
    assert site.mailweir.queue() == held


def test_an_unknown_id_is_named(site: Site) -> None:
    site.start()
    for action in ["show", *ACTIONS]:
        result = site.mailweir.command("queue", action, "NOSUCHID")
        assert result.returncode == os.EX_NOINPUT and "NOSUCHID" in result.stderr


def test_queue_commands_say_when_the_sidecar_is_down(site: Site) -> None:
    site.mailweir.configure()
    for command in ("list", "flush", "pause", "resume"):
        result = site.mailweir.command("queue", command)
        assert result.returncode == os.EX_UNAVAILABLE and "delayq" in result.stderr
