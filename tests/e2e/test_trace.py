"""What has become of mail, for each recipient; and the filters of the history and the audit."""

import csv
import io
import os
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from harness.config import hold_all, paced, relay as relay_section, rule, table
from harness.dns import BIGMAIL_HOST
from harness.mailweir import Json
from harness.message import compose
from harness.named_hop import feedback
from harness.postfix_admin import ENVIRONMENT
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import Web

CAROL, DAN, GONE = "carol@example.com", "dan@example.com", "gone@example.net"
UNKNOWN = "550 5.1.1 No such user"
PASSED = table("history", passed=True)


def wait_for_fates(site: Site, who: str, fates: dict[str | None, str]) -> dict[str, Json]:
    def found() -> dict[str, Json]:
        return {row["recipient"]: row for row in site.mailweir.json("trace", who)}

    try:
        wait_until(lambda: {to: row["fate"] for to, row in found().items()} == fates, f"the fates {fates}")
    except TimeoutError as error:
        error.add_note(f"they are {found()}")
        raise
    return found()


def events(site: Site, *options: str) -> list[tuple[str, str]]:
    return [(event["event"], event["subject"]) for event in site.mailweir.json("history", *options)]


def test_each_recipient_has_its_own_fate_and_a_return_has_the_refusal(site: Site, relay: Sink) -> None:
    relay.rcpt_replies = {GONE: UNKNOWN}
    relay.start()
    site.start(relay_section("out", relay.port.address), hold_all(relay="out"))
    site.send(to=[BOB, GONE, CAROL, DAN], login="alice")
    [mail] = site.mailweir.wait_for_queue("manual")
    site.mailweir.output("queue", "release", "--recipient", "@example.net", "--yes")
    site.mailweir.output("queue", "delete", "--recipient", CAROL, "--yes")
    for who in (mail["id"], mail["queue_id"], ALICE):
        fates = wait_for_fates(site, who, {BOB: "sent", GONE: "returned", CAROL: "deleted", DAN: "held"})
        assert UNKNOWN in fates[GONE]["text"] and "250" not in fates[GONE]["text"].replace(mail["id"], "")
        assert "root" in fates[CAROL]["text"]
    wait_for_fates(site, CAROL, {CAROL: "deleted"})
    assert [row["recipient"] for row in site.mailweir.json("trace", ALICE, "--sent")] == [BOB]


def test_mail_that_outlasts_its_lifetime_is_said_to_have_expired(site: Site) -> None:
    site.start(paced(per="sender", count=1), table("queue", lifetime="1s", return_to="all"))
    site.burst(2)
    assert "expired" in wait_for_fates(site, ALICE, {BOB: "returned"})[BOB]["text"]


@pytest.mark.both_mtas
@pytest.mark.named_hop
def test_passed_and_released_mail_is_followed_to_the_receiver(site: Site, each_store: str,
                                                              monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    site.sink.rcpt_replies = {GONE: UNKNOWN}
    site.mailweir.top_keys = table("addresses", login_domain="example.org")
    site.start(each_store, PASSED, feedback(site), paced(per="user", count=1))
    site.send(to=[BOB, f"<{GONE}> NOTIFY=NEVER"], content=compose("At once"), login="alice")
    site.send(to=[CAROL], content=compose("Held"), login="alice")
    site.send("stranger@example.com", [DAN])
    fates = wait_for_fates(site, f"user:{ALICE}", {BOB: "delivered", GONE: "bounced", CAROL: "held"})
    assert f"delivered to {BIGMAIL_HOST} at " in fates[BOB]["text"] and UNKNOWN in fates[GONE]["text"]
    assert fates[BOB]["subject"] == "At once"

    site.mailweir.output("queue", "release", "--all", "--yes")
    wait_for_fates(site, CAROL, {CAROL: "delivered"})
    assert site.mailweir.json("trace", DAN) == []


def test_without_passed_it_says_what_it_cannot_know(site: Site) -> None:
    site.start(rule(per="user", count=9))
    site.send(login="alice")
    assert site.mailweir.json("trace", ALICE) == []
    answer = site.mailweir.command("trace", ALICE)
    assert "[history] passed" in answer.stdout + answer.stderr
    assert not (site.mailweir.state_dir / "history-passed.sqlite").exists()
    site.mailweir.reload(PASSED, rule(per="user", count=9))
    site.send(login="alice")
    wait_for_fates(site, ALICE, {BOB: "sent"})


def test_passed_mail_has_its_own_age_and_pushes_no_held_mail_out(site: Site) -> None:
    mailweir = site.mailweir
    sections = (table("history", passed=True, passed_max_age="1h"), paced(per="user", count=1))
    mailweir.shift_clock(-7200)
    site.start(*sections)
    for subject in ("Passed", "Held"):
        site.send(content=compose(subject), login="alice")
    wait_until(lambda: events(site) == [("passed", "Passed"), ("held", "Held")], "both to be recorded")
    mailweir.close()
    mailweir.shift_clock(0)
    mailweir.start("milter")
    site.send(content=compose("Later"), login="bob")
    wait_until(lambda: events(site, "--event", "passed") == [("passed", "Later")], "the old event to go")
    assert events(site, "--event", "held") == [("held", "Held")]


def test_a_bulk_action_is_one_entry_of_the_audit_that_leads_to_its_mail(site: Site) -> None:
    with closing(Web(site.mailweir)) as web:
        web.start(hold_all())
        site.burst(25)
        site.mailweir.wait_for_queue(*["manual"] * 25)
        site.mailweir.output("queue", "delete", "--subject", "0", "--yes")
        desk = web.signed_in("desk", "operator")
        cursor: dict[str, str] = {}
        while (answer := desk.post("queue/delete", all=True, limit=4, **cursor))["next"]:
            cursor = {"after": answer["next"]}
        [entry] = site.mailweir.json("audit", "--actor", "desk", "--action", "delete")
        assert (entry["messages"], entry["audit_id"]) == (24, answer["audit_id"])
        wait_until(lambda: len(events(site, "--audit-id", entry["audit_id"])) == 24, "its events")
        assert len(site.mailweir.json("queue", "list", "--deleted", "--audit-id", entry["audit_id"])) == 24
        assert [row["actor"] for row in desk.get("audit", action="queue delete")["entries"]] == ["desk", "root"]
        assert desk.get("audit", actor="nobody")["entries"] == desk.get("audit", until="1h")["entries"] == []


def test_the_history_is_filtered_by_event_time_and_subject(site: Site) -> None:
    site.start(hold_all())
    for subject in ("5* hotel", "50 hotels", "Grüße"):
        site.send(content=compose(subject))
    site.mailweir.wait_for_queue(*["manual"] * 3)
    site.mailweir.output("queue", "delete", "--words", "5* HOTEL", "--yes")
    wait_until(lambda: len(events(site)) == 4, "all events")
    assert events(site, "--event", "deleted") == [("deleted", "5* hotel")]
    assert events(site, "--event", "held", "--words", "5* h") == [("held", "5* hotel")]
    assert len(events(site, "--event", "held", "--subject", "5* h")) == 2
    assert events(site, "--words", "GRÜ") == [("held", "Grüße")]
    tomorrow = f"{datetime.now(timezone.utc) + timedelta(days=2):%Y-%m-%d}"
    assert len(events(site, "--since", "1h", "--until", tomorrow)) == 4
    assert events(site, "--until", "1h") == events(site, "--since", tomorrow) == []
    for option in (["--event", "lost"], ["--since", "lately"]):
        refused = site.mailweir.command("history", *option)
        assert refused.returncode == os.EX_USAGE and option[1] in refused.stderr


def test_an_export_opens_right_in_a_spreadsheet(site: Site) -> None:
    site.start(PASSED, rule(per="user", count=9))
    for subject in ("請求書", "=1+1"):
        site.send(to=[BOB, CAROL], content=compose(subject), login="alice")
    wait_until(lambda: len(site.mailweir.json("trace", ALICE)) == 4, "all recipients")
    text = site.mailweir.output("trace", ALICE, "--csv", "-n", "1")
    assert text.startswith("\ufeff")
    assert sorted((row["subject"], row["recipient"]) for row in csv.DictReader(io.StringIO(text[1:]))) == [
        ("'=1+1", BOB), ("'=1+1", CAROL), ("請求書", BOB), ("請求書", CAROL)]


def test_the_activity_survives_a_restart(site: Site) -> None:
    with closing(Web(site.mailweir)) as web:
        web.start(paced(per="sender", count=2))
        site.burst(3)
        site.mailweir.stop("milter")
        site.mailweir.start("milter")
        site.burst(1)
        minutes = web.token().get("activity")["minutes"]
        assert [sum(minute[verdict] for minute in minutes) for verdict in ("accept", "hold")] == [2, 2]
