"""A login whose genuine mail is late or frozen: what she is told, whom she can ask, and the one step that frees her."""

import os
import re
import shlex
from contextlib import closing

import pytest

from harness.config import paced, rule, table
from harness.message import compose
from harness.site import ALICE, BOB, Site
from harness.web import Web

KEY = f"user:{ALICE}"
HELP = "help@example.net"
SITE = table("addresses", login_domain="example.org") + table("notify", to=[HELP], interval="1s")


def invite(site: Site, *subjects: str) -> None:
    for subject in subjects:
        assert site.send(content=compose(subject), login="alice").code == 250


def subjects_for(site: Site, address: str, at_least: int) -> list[str]:
    return sorted(mail.subject for mail in site.delivered(at_least) if address in mail.recipients)


@pytest.mark.both_mtas
def test_she_is_told_can_ask_and_is_approved_in_one_step(site: Site, each_store: str) -> None:
    site.start(each_store, SITE, paced(per="user", count=1, freeze_backlog=3, notify=["user"]))
    invite(site, "0", "1", "2")
    [late] = [mail.message.get_content() for mail in site.delivered(2) if mail.recipients == [ALICE]]
    assert f"To: {BOB}" in late and "Leaves: from about" in late and f"write to {HELP}" in late

    invite(site, "3")
    site.mailweir.wait_for_queue(*["frozen"] * 3)
    site.send(to=[HELP, BOB], content=compose("why?"), login="alice")
    assert subjects_for(site, HELP, 4) == ["why?"]
    assert subjects_for(site, ALICE, 4) == ["You have reached your sending limit", "Your outgoing mail is on hold"]

    assert site.mailweir.command("approve", ALICE).returncode == os.EX_USAGE  # it asks, and there is no terminal
    assert "approved and thawed" in site.mailweir.output("approve", ALICE, "--yes")
    assert subjects_for(site, BOB, 8) == ["0", "1", "2", "3", "why?"]
    invite(site, "next", "past the limit again")
    assert "next" in subjects_for(site, BOB, 9)
    assert [mail["subject"] for mail in site.mailweir.queue() if mail["user"]] == ["past the limit again"]
    assert "approve" in [entry["action"] for entry in site.mailweir.json("audit")]


def test_a_providers_limit_still_paces_approved_mail(site: Site, each_store: str) -> None:
    site.start(each_store, paced("own", per="user", count=1), paced("shared", per="recipient_domain", count=3))
    invite(site, *"01234")
    site.mailweir.output("approve", ALICE, "--yes")
    assert subjects_for(site, BOB, 3) == ["0", "1", "2"]
    site.mailweir.wait_for_queue("paced", "paced")
    assert [row["used"] for row in site.mailweir.json("usage", KEY)] == [0]


def test_an_approval_leaves_a_plans_count_as_it_is(site: Site, each_store: str) -> None:
    site.start(each_store, paced("own", per="user", count=1), rule("plan", per="user", count=3, action="reject"))
    invite(site, "passes", "waits")
    assert f"mailweir reset {KEY} --rule plan" in site.mailweir.command("approve", KEY, "--yes").stderr
    assert len(site.delivered(2)) == 2
    assert {row["rule"]: row["used"] for row in site.mailweir.json("usage", KEY)} == {"own": 0, "plan": 2}


def test_the_notice_of_a_limit_suggests_only_what_can_help(site: Site) -> None:
    site.start(SITE, paced("own", per="user", count=1), paced("site", per="global", count=1))
    invite(site, "passes", "waits")
    notices = {mail.subject: mail.message.get_content() for mail in site.delivered(3) if mail.recipients == [HELP]}
    assert f"mailweir approve {KEY}" in notices[f"{KEY} has reached limit own"]
    assert "approve" not in notices["global has reached limit site"]
    for line in re.findall(r"^    mailweir (.*)", "".join(notices.values()), re.MULTILINE):
        assert site.mailweir.command(*shlex.split(line), *["--yes"] * line.startswith("approve")).returncode == 0


def test_the_notice_of_a_refusal_at_mail_names_no_waiting_mail(site: Site) -> None:
    site.start(SITE, rule("plan", per="user", count=1, action="reject"))
    assert [site.send(login="alice").code for _ in range(2)] == [250, 550]
    [notice] = [mail.message.get_content() for mail in site.delivered(2) if mail.recipients == [HELP]]
    assert "for recipients that it had not named yet" in notice and "approve" not in notice


def test_an_approval_names_the_other_key_that_still_stops_her_mail(site: Site) -> None:
    site.start(paced("own", per="user", count=1), paced("place", per="client", count=1))
    invite(site, "passes", "waits")
    warning = site.mailweir.command("approve", KEY, "--yes").stderr
    assert "also holds 1 message" in warning and "mailweir approve client:127.0.0.1" in warning
    assert site.mailweir.command("approve", "client:127.0.0.1", "--yes").stderr == ""
    assert len(site.delivered(2)) == 2


@pytest.mark.both_mtas
def test_a_login_without_a_domain_reaches_the_postmaster_of_this_host(site: Site) -> None:
    site.mailweir.top_keys = 'hostname = "mx.example.net"\n'
    site.start(table("notify", to=["postmaster"]), paced(per="user", count=1, notify=[]))
    for to in (BOB, "postmaster@example.net", "postmaster@example.com"):
        site.send(to=[to], login="alice")
    site.mailweir.wait_for_recipients("postmaster@example.com")


def test_an_approval_is_for_the_mail_that_was_counted(site: Site) -> None:
    with closing(Web(site.mailweir)) as web:
        web.start(paced(per="user", count=1))
        api = web.token()
        invite(site, "passes", "counted")
        counted = api.post("queue/release", key=KEY, dry_run=True)
        site.mailweir.output("freeze", KEY)
        invite(site, "a thief's")
        assert api.ask("POST", "approvals", key=KEY, up_to=counted["up_to"], as_of=counted["as_of"]).status == 409
        site.mailweir.wait_for_queue("frozen", "frozen")
        assert api.ask("POST", "approvals", key="user:@example.org").status == 400
        assert api.post("approvals", key=KEY)["changes"][0]["was_in_force"]
        assert len(site.delivered(3)) == 3


@pytest.mark.both_mtas
def test_a_wide_backlog_freezes_its_key_and_colleagues_do_not_count(site: Site, each_store: str) -> None:
    site.start(each_store, SITE, table("queue", lifetime="150m"),
               paced(per="user", recipients=4, when={"internal": False}, freeze_backlog={"count": 50}, notify=[]))
    site.send(to=[f"colleague{number}@example.org" for number in range(20)], login="alice")
    site.send(to=[f"r{number}@example.net" for number in range(12)], login="alice")
    site.mailweir.wait_for_queue("paced")
    invite(site, "one more than can leave in time")
    site.mailweir.wait_for_queue("frozen", "frozen")
    assert "more than can leave within the lifetime" in site.mailweir.events("freeze")[0]["reason"]
