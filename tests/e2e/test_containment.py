"""A backlog freezes its key; a program and a signed webhook are told, with the evidence; a thaw clears up."""

import hmac
import json
import os
import re
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.fleet import Fleet
from harness.geoip import write_database
from harness.maillog import repeated, written
from harness.message import compose
from harness.monitor import Monitor
from harness.redis import Redis
from harness.replay import log_of_one_message
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.webhook import Webhook

KEY = f"user:{ALICE}"
LOGINS = table("addresses", login_domain="example.org")


def frozen(site: Site) -> list[str]:
    return [row["key"] for row in site.mailweir.json("frozen")]


def program(site: Site, script: str) -> str:
    file = site.folder / "lock account"
    file.write_text(f"#!/bin/sh\ncd {site.folder}\n{script}\n")
    file.chmod(0o700)
    return str(file)


@pytest.mark.both_mtas
def test_a_thief_is_frozen_by_his_backlog_and_a_thaw_undoes_what_he_taught(
        site: Site, each_store: str, webhook: Webhook) -> None:
    mailweir = site.mailweir
    (site.folder / "secret").write_text("Open sesame\r\n")
    site.start(each_store, LOGINS, table("geoip", country=write_database(site.folder / "db", {"127.0.7.0/24": "BR"})),
               table("notify", webhook=webhook.url, webhook_secret_file="secret"),
               paced(per="user", when={"known": False}, recipients=3, freeze_backlog=3, notify=["postmaster"]))
    past = datetime.fromtimestamp(time.time(), timezone.utc) - timedelta(days=10)
    (site.folder / "log").write_bytes(written(repeated(log_of_one_message(site), [0], past)))
    mailweir.output("learn", str(site.folder / "log"))

    for number in range(5):
        assert frozen(site) == []
        site.send(to=[f"v{number}@example.com"], content=compose(f"Prize {number}"), login="alice", source="127.0.7.1")
    mailweir.wait_for_queue(*["frozen"] * 3)
    wait_until(lambda: any(notice["event"] == "freeze" for notice in webhook.taken), "the notice")
    [notice] = [notice for notice in webhook.taken if notice["event"] == "freeze"]
    assert (notice["networks"], notice["countries"], notice["subjects"]) == (
        ["127.0.7.0/24"], ["BR"], ["Prize 2", "Prize 3", "Prize 4"])
    assert [notice["strangers"][field] for field in ("let_out", "held", "known_before")] == [2, 3, 1]
    assert re.search(r"Strangers: 5 since \S+, of whom 2 got mail; usually 0.1 a day", notice["text"])
    assert "it has 3 messages waiting" in notice["text"] and len(mailweir.events("freeze")) == 1

    headers, body = webhook.posts[0]
    sent = headers["X-Mailweir-Timestamp"]
    assert abs(int(sent) - time.time()) < 600 and headers["X-Mailweir-Signature"] == "sha256=" + hmac.new(
        b"Open sesame", sent.encode() + b"." + body, "sha256").hexdigest()

    [by_rule] = mailweir.json("frozen")
    mailweir.output("freeze", KEY)
    [again] = mailweir.json("frozen")
    assert by_rule["evidence"] and (again["rule"], again["evidence"]) == (by_rule["rule"], by_rule["evidence"])

    mailweir.output("queue", "delete", "--key", KEY, "--yes")
    [thawed] = mailweir.json("thaw", KEY, "--reset")
    assert (thawed["was_in_force"], thawed["cleared"], thawed["forgotten"]) == (True, 1, 2)
    [told] = mailweir.json("explain", "--user", "alice", "--recipient", BOB, "v0@example.com")
    assert [(finding["known"], finding["verdict"]) for finding in told["recipients"]] == [
        (True, "accept"), (False, "accept")]


@pytest.mark.parametrize("max_held, is_out_of_reach", [(4, True), (5, False)])
def test_check_tells_of_a_freeze_after_that_a_full_share_keeps_out_of_reach(
        site: Site, max_held: int, is_out_of_reach: bool) -> None:
    site.start(LOGINS, table("queue", max_held=max_held), paced(per="user", count=2, freeze_after=5))
    assert ("pace can never reach its freeze_after" in site.mailweir.output("check")) == is_out_of_reach
    for _ in range(9):
        site.send(login="alice")
    assert frozen(site) == ([] if is_out_of_reach else [KEY])


def test_only_mail_under_the_rule_and_since_the_last_thaw_counts(site: Site) -> None:
    mailweir = site.mailweir
    site.start(paced(per="sender", count=1, freeze_backlog=2, when={"recipient": BOB}),
               hold_all(when={"recipient": "carol@example.net"}))
    site.send(to=["carol@example.net"])
    site.burst(2)
    mailweir.wait_for_queue("manual", "paced")
    site.burst(1)
    mailweir.wait_for_queue("manual", "frozen", "frozen")
    mailweir.output("thaw", ALICE)
    site.burst(1)
    mailweir.wait_for_queue("manual", *["paced"] * 3)
    assert frozen(site) == []
    mailweir.stop("delayq")
    site.burst(1)
    mailweir.start("delayq")
    mailweir.wait_for_queue("manual", *["frozen"] * 4)


def test_a_backlog_that_a_freeze_or_a_pause_has_caused_freezes_nobody(site: Site) -> None:
    mailweir = site.mailweir
    site.start(paced(per="sender", count=1, freeze_backlog=2))
    mailweir.output("freeze", "sender:@example.org")
    site.burst(4)
    mailweir.wait_for_queue(*["frozen"] * 4)
    mailweir.output("thaw", "sender:@example.org")
    site.burst(1)
    mailweir.wait_for_queue(*["paced"] * 4)

    mailweir.output("queue", "pause")
    mailweir.output("override", "set", "pace", ALICE, "count=50")
    site.burst(3)
    mailweir.wait_for_queue(*["paced"] * 7)
    mailweir.output("queue", "resume")
    assert len(site.delivered(8)) == 8 and frozen(site) == []


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_a_shared_queue_counts_the_backlog_of_all_nodes(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), paced(per="sender", count=1, freeze_backlog=3))
    fleet.send(4)
    fleet.nodes[0].wait_for_queue(*["frozen"] * 3)


def test_a_program_gets_each_freeze_as_json_and_nothing_else(site: Site, monitor: Monitor) -> None:
    mailweir = site.mailweir
    mailweir.environment["AWS_SECRET_ACCESS_KEY"] = "secret"
    script = program(site, 'echo "$1" $AWS_SECRET_ACCESS_KEY $(ls /proc/self/fd) >seen; cat >>events')
    site.start(monitor.section, table("notify", on_freeze=[script, "$(a) b"]),
               paced(per="sender", count=1, freeze_after=1))
    assert f"A freeze runs {script}." in mailweir.output("check")
    site.burst(2)
    mailweir.output("thaw", ALICE)
    site.burst(1)
    mailweir.wait_for_events("on_freeze", 2)
    events = map(json.loads, (site.folder / "events").read_text().splitlines())
    assert [(event["event"], event["key"]) for event in events] == [("freeze", f"sender:{ALICE}")] * 2
    assert (site.folder / "seen").read_text() == "$(a) b 0 1 2 3\n"
    assert monitor.scrape()["on_freeze_runs_total"] == 2


@pytest.mark.parametrize("script, why", [("echo no such user >&2; exit 3", "exited with 3: no such user"),
                                         ("sleep 600 & echo $! >child; wait", "had not ended in 1s")])
def test_a_program_that_fails_or_hangs_shows_in_the_status(site: Site, script: str, why: str) -> None:
    site.start(table("notify", on_freeze_timeout="1s"),
               paced(per="sender", count=1, freeze_after=1, on_freeze=[program(site, script)]))
    assert site.burst(3) == [250] * 3
    assert why in site.mailweir.wait_for_events("on_freeze_failed")[0]["reason"]
    status = site.mailweir.command("status")
    assert status.returncode == os.EX_TEMPFAIL and why in status.stdout
    for child in site.folder.glob("child"):
        wait_until(lambda: not Path("/proc", child.read_text().strip(), "cwd").exists(), "its child to be killed")


def test_a_program_that_a_stop_cuts_short_runs_again(site: Site) -> None:
    script = program(site, "test -e started || { touch started; sleep 600; }")
    site.start(paced(per="sender", count=1, freeze_after=1, on_freeze=[script]))
    site.burst(2)
    wait_until((site.folder / "started").exists, "the program to start")
    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert site.mailweir.wait_for_events("on_freeze")[0]["key"] == f"sender:{ALICE}"


@pytest.mark.parametrize("action", ["reject", "tempfail", "discard"])
def test_a_freeze_and_a_thaw_are_no_way_round_a_discard_or_another_keys_limit(
        site: Site, each_store: str, action: str) -> None:
    mailweir = site.mailweir
    site.start(each_store, LOGINS, rule("domain", per="user_domain", count=3, action=action),
               rule("trap", always=True, action="discard", when={"recipient": ["trap@example.net"]}))
    mailweir.output("freeze", KEY)
    for to in ["trap@example.net", *[BOB] * 5]:
        assert site.send(to=[to], login="alice").code == 250
    mailweir.wait_for_queue(*["frozen"] * 5)
    assert site.send(login="bob").code == 250  # frozen mail has used none of the domain's allowance

    mailweir.output("thaw", KEY)
    mailweir.wait_for_queue(*["paced"] * 3)
    assert [mail.recipients for mail in site.delivered(3)] == [[BOB]] * 3
    assert [row["used"] for row in mailweir.json("usage", "user_domain:example.org")] == [3]
    mailweir.output("override", "set", "domain", "example.org", "count=6")
    assert len(site.delivered(6)) == 6
