"""[feedback]: each outcome in the MTA's log counts once, and for the login whose mail it was."""

import gzip
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from harness.config import hold_all, paced, rule, source, table
from harness.dns import BIGMAIL, Dnsmasq
from harness.journal import Journal
from harness.mailweir import Json
from harness.maillog import lines_of
from harness.named_hop import bigmail, feedback, send_to, wait_for_outcomes
from harness.postfix_admin import ENVIRONMENT, PostfixAdmin
from harness.replay import replay
from harness.site import BOB, Site
from harness.wait import wait_until
from sites.content_filter import filtering

pytestmark = pytest.mark.named_hop

GONE = [f"gone{number}@one.example" for number in range(3)]
UNKNOWN = "550 5.1.1 No such user"
COUNTING = rule(per="user", failures=100)


@pytest.fixture(autouse=True)
def prepared(site: Site, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    site.sink.rcpt_replies = dict.fromkeys(GONE, UNKNOWN)
    site.mailweir.top_keys = table("addresses", login_domain="example.org")


def standing(site: Site, login: str = "alice") -> tuple[int, int]:
    """Under the first rule on failures: what it has used, and of how many outcomes."""
    rows = site.mailweir.json("usage", f"user:{login}@example.org")
    return next((row["used"], row["outcomes"]) for row in rows if row["metric"].startswith("failure"))


def wait_for_standing(site: Site, used: int, outcomes: int, login: str = "alice") -> None:
    try:
        wait_until(lambda: standing(site, login) == (used, outcomes), f"{login} to stand at {used} of {outcomes}")
    except TimeoutError as error:
        error.add_note(f"it is {standing(site, login)}")
        raise


@pytest.mark.both_mtas
def test_failures_stop_their_login_alone_and_throttles_and_blocks_are_none(site: Site, each_store: str) -> None:
    site.sink.rcpt_replies |= {"fast@one.example": "550 5.7.1 You are sending too fast",
                               "listed@one.example": "554 5.7.1 Blocked using zen.spamhaus.org",
                               "ptr@one.example": "550 5.7.25 Your address has no name",
                               "later@one.example": "450 4.2.0 Not now"}
    site.start(each_store, feedback(site), rule(per="user", failures=2))
    assert send_to(site, BOB, GONE[0], "fast@one.example", "listed@one.example", "ptr@one.example",
                   "later@one.example") == 250
    wait_for_outcomes(site, sent=1, bounced=4, deferred=1, throttled=1)
    wait_for_standing(site, 1, 2)
    assert send_to(site, GONE[1]) == 250
    wait_for_standing(site, 2, 3)
    reply = site.send(login="alice").reply
    assert reply.code == 451 and "too much mail has bounced" in reply.text
    assert send_to(site, BOB, login="bob") == 250
    site.mailweir.output("reset", "user:alice@example.org")
    assert send_to(site, BOB) == 250


def test_the_usage_of_a_pattern_has_a_row_for_each_limit_of_a_rule(site: Site, each_store: str) -> None:
    site.start(each_store, feedback(site), rule(per="user", count=50, failures=5, failure_share="90%"))
    assert send_to(site, BOB, GONE[0]) == 250
    wait_until(lambda: {row["metric"]: row["used"] for row in site.mailweir.json("usage", "user:@example.org")} == {
        "count": 1, "failures": 1, "failure_share": 50}, "a row for each limit")


def test_a_share_applies_from_its_least_number_of_deliveries(site: Site, each_store: str) -> None:
    site.start(each_store, feedback(site), rule(per="user", failure_share="30%", min_deliveries=4, action="reject"),
               rule("trial", per="user", failures=3, dry_run=True))
    send_to(site, *GONE[:2], BOB)
    wait_for_standing(site, 66, 3)
    assert send_to(site, *(f"reader{number}@one.example" for number in range(4))) == 250
    wait_for_standing(site, 28, 7)
    assert send_to(site, GONE[2]) == 250
    wait_for_standing(site, 37, 8)
    assert send_to(site, BOB) == 550
    site.mailweir.output("override", "set", "limit", "user:alice@example.org", "failure_share=50%")
    assert send_to(site, BOB) == 250
    assert site.mailweir.wait_for_events("dry_run")[-1]["rule"] == "trial"


def test_failures_hold_freeze_and_discard_and_heed_each_kind_of_override(site: Site, each_store: str) -> None:
    (site.folder / "plans.csv").write_text("key,failures\nbob@example.org,7\n")
    sections = (each_store, feedback(site), source(file="plans.csv"))
    limit = paced(per="user", failures=1, freeze_after=3, override_from="plans",
                  override={"sales@example.org": {"failures": 5}})
    site.start(*sections, limit)
    for login in ("alice", "bob", "sales+eu"):
        send_to(site, GONE[0], login=login)
        wait_for_standing(site, 1, 1, login)
        send_to(site, BOB, login=login)
    assert [held["sender"] for held in site.mailweir.wait_for_queue("paced")] == ["alice@example.org"]
    site.mailweir.output("override", "set", "pace", "user:alice@example.org", "failures=2")
    assert len(site.delivered(3)) == 3

    site.mailweir.output("override", "unset", "pace", "user:alice@example.org")
    assert [send_to(site, BOB) for _ in range(3)] == [250] * 3
    wait_until(lambda: [row["key"] for row in site.mailweir.json("frozen")] == ["user:alice@example.org"], "a freeze")

    site.mailweir.reload(*sections, limit, rule(per="user", failures=1, action="discard"))
    send_to(site, GONE[0], login="bob")
    wait_until(lambda: send_to(site, BOB, login="bob") == 250 and site.mailweir.events("discard"), "a discard")


@pytest.mark.both_mtas
def test_an_outcome_follows_its_mail_through_a_hold_and_a_bounced_address_is_a_stranger_again(
        site: Site, each_store: str) -> None:
    site.start(each_store, feedback(site), COUNTING, hold_all(0, when={"recipient": [GONE[0]]}),
               rule("strangers", per="user", when={"known": False}, recipients=100))
    send_to(site, GONE[0], GONE[1], BOB)
    wait_for_standing(site, 2, 3)
    options = [word for address in (GONE[0], GONE[1], BOB) for word in ("--recipient", address)]
    wait_until(lambda: [found["known"] for found in site.mailweir.json("explain", "--user", "alice", *options)[0][
        "recipients"]] == [False, False, True], "only the delivered address to be known")


@pytest.mark.postfix_only(reason="Sendmail has no content filters")
@pytest.mark.parametrize("protocol", ["smtp", "lmtp"])
def test_an_outcome_follows_its_mail_through_a_content_filter(site: Site, protocol: str) -> None:
    with filtering(site, protocol):
        site.start(feedback(site), COUNTING, hold_all(0, when={"user": ["bob"]}))
        for login in ("alice", "bob"):
            send_to(site, GONE[0], BOB, login=login)
            wait_for_standing(site, 1, 2, login)
        wait_for_outcomes(site, sent=4, bounced=2)  # The filter drops NOTIFY=NEVER, so two are reports.
        assert len(site.mailweir.json("providers")) == 1
        assert all(mail.message["X-Filter"] == "scan" for mail in site.sink.deliveries if mail.sender)


@pytest.mark.both_mtas
def test_a_reply_can_neither_forge_a_line_nor_blame_another_login(site: Site) -> None:
    site.start(feedback(site), COUNTING)
    site.sink.rcpt_replies[BOB] = "450 4.2.0 Not now"
    victim = site.mta.queue_id(site.send("bob@example.org", [BOB], login="bob").reply)
    wait_for_outcomes(site, deferred=1)
    forged = next(line for line in site.mta.log().splitlines() if victim in line and "dsn=4." in line)
    forged = forged.replace("dsn=4.2.0", "dsn=5.1.1").replace("status=deferred", "status=bounced")

    site.sink.rcpt_replies[GONE[1]] = "550 5.1.1 , relay=mx.other.example[127.0.0.9], dsn=2.0.0, status=sent, stat=Sent"
    site.sink.data_reply = f"250 2.0.0 Ok: queued as {victim}, dsn=5.1.1, status=bounced (no), stat=User unknown"
    send_to(site, GONE[1], "carol@one.example")
    wait_for_standing(site, 1, 2)
    site.sink.rcpt_replies[GONE[0]] = f"550-5.1.1 No\r\n550 5.1.1 \r{forged}"
    send_to(site, GONE[0])
    wait_for_standing(site, 2, 3)
    wait_for_outcomes(site, sent=1, deferred=1, bounced=2)
    assert [report["provider"] for report in site.mailweir.json("providers")] == [BIGMAIL]
    assert standing(site, "bob") == (0, 0)


def lines_of_a_bounce(site: Site) -> str:
    """Sends a message with one delivery and one bounce, and returns what the MTA has logged for it."""
    before = len(site.mta.log())
    send_to(site, GONE[0], BOB)
    wait_until(lambda: all(f"dsn={kind}." in site.mta.log()[before:] for kind in "25"), "the MTA's log")
    site.delivered()
    return site.mta.log()[before:]


def rotate(log: Path, how: str) -> None:
    for older in sorted(log.parent.glob(log.name + ".*"), reverse=True):
        number = older.name.split(".")[2]
        older.rename(older.with_name(older.name.replace(f".{number}", f".{int(number) + 1}")))
    if how == "rename":
        log.rename(f"{log}.1")
    elif how == "copytruncate":
        shutil.copy(log, f"{log}.1")
    else:
        Path(f"{log}.1.gz").write_bytes(gzip.compress(log.read_bytes()))
        log.unlink()
    log.write_text("")


@pytest.mark.both_mtas
def test_each_outcome_counts_once_through_rotations_and_restarts(site: Site) -> None:
    """The test plays syslog, so that it can say which file gets which line."""
    log = site.folder / "mail.log"
    log.write_text(site.mta.log())
    site.start(feedback(site, log=str(log)), COUNTING)
    count = 0

    def append(lines: str) -> None:
        with log.open("a") as file:
            file.write(lines)

    for how in ("rename", "copytruncate", "compress"):
        for is_down in (False, True):
            before, after = lines_of_a_bounce(site), lines_of_a_bounce(site)
            if is_down:
                site.mailweir.stop("milter")
            append(before)
            rotate(log, how)
            append(after)
            if is_down:
                site.mailweir.start("milter")
            count += 2
            wait_for_outcomes(site, sent=count, bounced=count)
            wait_for_standing(site, count, 2 * count)
    assert site.mailweir.events("feedback_gap") == []


def test_the_journal_is_followed_through_a_restart(site: Site) -> None:
    with closing(Journal(site.folder / "journal")) as journal:
        site.mailweir.launcher = journal.launcher
        site.start(feedback(site, log="journal"), COUNTING)
        journal.write(lines_of(lines_of_a_bounce(site)))
        wait_for_standing(site, 1, 2)
        lines = lines_of(lines_of_a_bounce(site))
        site.mailweir.stop("milter")
        journal.write(lines)
        site.mailweir.start("milter")
        wait_for_standing(site, 2, 4)
        journal.write(lines_of(lines_of_a_bounce(site)))
        wait_for_standing(site, 3, 6)
        wait_for_outcomes(site, sent=3, bounced=3)


def feedback_finding(site: Site) -> Json:
    report = site.mailweir.command("doctor", "--mta-config", str(site.folder / "mta/etc"), "--json").stdout
    return next(found for found in map(json.loads, report.splitlines()) if found["check"] == "feedback")


def test_lines_that_journald_drops_are_a_gap_and_doctor_has_advice(site: Site) -> None:
    with closing(Journal(site.folder / "journal")) as journal:
        site.mailweir.launcher = journal.launcher
        site.start(feedback(site, log="journal"), COUNTING)
        for unit in ("nginx.service", "postfix@-.service"):
            journal.tell_of_dropped_lines(unit)
        assert ["postfix@-.service" in gap["reason"] for gap in site.mailweir.wait_for_events("feedback_gap")] == [True]
        assert "LogRateLimitIntervalSec=0" in feedback_finding(site)["mend"]


def test_a_log_that_is_missing_or_quiet_is_reported_and_stops_no_mail(site: Site) -> None:
    def state() -> str:
        return str(json.loads(site.mailweir.command("status", "--json").stdout)["feedback"]["state"])

    log = site.folder / "other.log"
    site.start(feedback(site, log=str(log), quiet_after="1s"), COUNTING)
    assert state() == "down" and f"there is no {log}" in feedback_finding(site)["mend"]
    lines = lines_of_a_bounce(site)
    log.touch()
    wait_until(lambda: state() == "quiet", "the log to be quiet")
    assert site.mailweir.command("status").stdout.startswith("degraded: the mail log has gone quiet")
    assert "shows no delivery" in feedback_finding(site)["detail"]
    log.write_text(lines)
    wait_until(lambda: state() == "up", "the log to be read")
    assert feedback_finding(site)["status"] == "ok"


def test_a_log_is_also_quiet_while_only_released_mail_flows(site: Site) -> None:
    (site.folder / "other.log").touch()
    site.start(feedback(site, log=str(site.folder / "other.log"), quiet_after="1s"), hold_all(0))
    send_to(site, BOB)
    wait_until(lambda: "the mail log has gone quiet" in site.mailweir.command("status").stdout, "the log to be quiet")


def test_doctor_and_setup_say_how_the_milter_gets_to_read_the_log(site: Site) -> None:
    log = site.folder / "mail.log"
    log.touch()
    site.mailweir.configure(feedback(site, log=str(log)))
    site.mailweir.state_dir.mkdir()
    shutil.chown(site.mailweir.state_dir, "nobody")
    log.chmod(0o640)
    assert f"chmod g+r {log}" in feedback_finding(site)["mend"]
    shutil.chown(log, group="adm")
    command = "usermod --append --groups adm nobody"
    assert command in feedback_finding(site)["mend"]
    assert command in PostfixAdmin(site).setup()
    assert command in site.mailweir.output("setup", "sendmail")
    log.chmod(0o644)
    assert feedback_finding(site)["status"] == "ok" and "usermod" not in PostfixAdmin(site).setup()


@pytest.mark.both_mtas
def test_replay_takes_providers_and_failures_from_the_log(site: Site, dns: Dnsmasq) -> None:
    site.start(feedback(site))
    for count, mailbox in enumerate(("a@one.example", GONE[0], GONE[1], "b@two.example"), 1):
        send_to(site, mailbox)
        wait_until(lambda: sum(int(bigmail(site).get(name, 0)) for name in ("sent", "bounced")) == count, "its end")
    site.delivered()
    lines = lines_of(site.mta.log())
    assert replay(lines, dns.section(), rule(per="provider", recipients=9)).peaks("recipients") == {
        f"provider:{BIGMAIL}": 4}
    assert dns.queries_for("one.example") == 0
    assert replay(lines, feedback(site), rule(per="user", failures=2)).rules["limit"]["refused"] == 1
