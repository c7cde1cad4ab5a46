"""Replay counts what the milter counted, whatever the MTA then did with the mail."""

import re
import struct
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Sequence

import pytest

from harness.client import Client
from harness.config import hold_all, rule, table
from harness.maillog import NOON, Line, lines_of, written
from harness.message import compose
from harness.mta import Mta, Wiring
from harness.port import LOOPBACK, Port
from harness.postfix import Postfix
from harness.postfix_admin import PostfixAdmin
from harness.replay import Replayed, log_of_one_message, replay, settled_log
from harness.scanner import Scanner
from harness.sendmail import Sendmail
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

CAROL, HELD, ARCHIVE = "carol@example.net", "held@example.net", "archive@example.net"
ALICES_KEY = f"user:{ALICE}"
KINDS = ("user", "sender", "recipient", "client")
RULES = [table("addresses", login_domain="example.org"),
         *(rule(kind, per=kind, count=99, recipients=99) for kind in KINDS)]
HOLDS = ("header_checks = regexp:{ {/^Subject: hold/ HOLD}, {/^Subject: drop/ DISCARD}, {/^Subject: no/ REJECT} }\n"
         f"smtpd_recipient_restrictions = check_recipient_access inline:{{ {HELD}=HOLD }}\n")
RENAMES_ALICE = f"sender_canonical_maps = inline:{{ {ALICE}=a.smith@example.org }}\n"

Counts = dict[tuple[str, str], int]  # by key and metric


def postfix_with(main: str, master: str = "") -> Callable[[Wiring], Mta]:
    class Configured(Postfix):
        def _main_cf(self) -> str:
            return super()._main_cf() + "hash_queue_names = defer\n" + main  # Subfolders would pass for mail.

        def _master_cf(self) -> str:
            return super()._master_cf() + master

    return Configured


def by_milter(site: Site, kinds: Sequence[str] = KINDS) -> Counts:
    return {(row["key"], row["metric"]): row["used"] for kind in kinds
            for key in {top["key"] for top in site.mailweir.json("top", "--rule", kind)}
            for row in site.mailweir.json("usage", key) if row["rule"] == kind}


def by_replay(found: Replayed, kinds: Sequence[str] = KINDS) -> Counts:
    return {(key, metric): peak for kind in kinds for metric in ("count", "recipients")
            for key, peak in found.peaks(metric, kind).items()}


def left_out(found: Replayed) -> list[int]:
    return [found.logs[field] for field in ("without_origin", "without_outcome", "not_understood")]


def log_after(site: Site, pattern: str, count: int) -> list[Line]:
    wait_until(lambda: len(re.findall(pattern, site.mta.log())) >= count, f"{count} log lines with {pattern}")
    return lines_of(site.mta.log())


def whole_log(site: Site, deliveries: int) -> list[Line]:
    """Once Postfix has also logged the end of each client's connection."""
    settled_log(site, deliveries)
    return log_after(site, r"x/smtpd\S+ disconnect from", len(re.findall(r"x/smtpd\S+ connect from", site.mta.log())))


def delayed(log: list[Line], start: int, hours: int) -> list[Line]:
    return log[:start] + [replace(line, time=line.time + timedelta(hours=hours)) for line in log[start:]]


def text_report(site: Site, log: list[Line]) -> str:
    (site.folder / "mail.log").write_bytes(written(log))
    return site.mailweir.output("replay", str(site.folder / "mail.log"))


def hold_two_messages(site: Site) -> list[Line]:
    site.start(*RULES)
    site.send(to=[BOB, CAROL], content=compose("hold"), login="alice")
    site.send("bob@example.org", [HELD, BOB], login="bob")
    return log_after(site, "disconnect from", 2)


@pytest.mark.site(make_mta=postfix_with(HOLDS))
def test_mail_in_postfixs_hold_queue_counts_when_it_came_however_late_it_leaves(site: Site) -> None:
    held = hold_two_messages(site)
    still_held = replay(held, *RULES)
    assert by_replay(still_held, ["user", "sender"]) == by_milter(site, ["user", "sender"])
    assert (still_held.logs["messages"], still_held.logs["unnamed_recipients"]) == (2, 2)

    PostfixAdmin(site).run("postsuper", "-H", "ALL")
    PostfixAdmin(site).run("postqueue", "-f")
    log = whole_log(site, 2)
    for hours in (2, 24 * 9):
        found = replay(delayed(log, len(held), hours), *RULES)
        assert by_replay(found) == by_milter(site)
        assert (found.logs["to"], left_out(found)) == ("2024-03-05T12:00:00Z", [0, 0, 0])


@pytest.mark.site(make_mta=postfix_with(HOLDS))
def test_mail_that_is_deleted_from_the_hold_queue_counts_and_mail_that_a_table_stops_does_not(site: Site) -> None:
    hold_two_messages(site)
    site.send(content=compose("drop"), login="alice")
    site.send(content=compose("no"), login="alice")
    site.send(to=[HELD], content=compose("no"), login="alice")
    with site.connect(login="alice") as client:
        assert (client.mail(ALICE).code, client.rcpt(HELD).code) == (250, 250)
    PostfixAdmin(site).run("postsuper", "-d", "ALL", "hold")
    log_after(site, "disconnect from", 6)
    found = replay(log_after(site, "Deleted: 2", 1), *RULES)
    assert by_replay(found, ["user"]) == by_milter(site, ["user"])
    assert (found.logs["messages"], left_out(found)) == (2, [0, 0, 0])


def requeue_all(site: Site) -> None:
    PostfixAdmin(site).run("postsuper", "-r", "ALL")
    PostfixAdmin(site).run("postqueue", "-f")  # It wakes pickup too.


@pytest.mark.postfix_only("postsuper is Postfix's")
def test_deferred_mail_that_is_requeued_counts_once(site: Site) -> None:
    site.start(*RULES)
    site.sink.rcpt_replies[CAROL] = "450 4.2.0 Later"
    site.send(to=[BOB, CAROL], login="alice")
    queue = PostfixAdmin(site).queue
    for attempts in (1, 2):
        log_after(site, "status=deferred", attempts)
        wait_until(lambda: any(path.is_file() for path in queue.glob("deferred/**/*")), "the mail to be deferred")
        if attempts == 2:
            site.sink.rcpt_replies.clear()
        requeue_all(site)
    log = log_after(site, "status=sent", 2)
    found = replay(log, *RULES)
    assert by_replay(found) == by_milter(site)
    assert (found.logs["messages"], found.logs["repeated_messages"], left_out(found)) == (1, 2, [0, 0, 0])


@pytest.mark.site(make_mta=postfix_with(HOLDS))
def test_held_mail_that_is_requeued_counts_once_for_its_login(site: Site) -> None:
    site.start(*RULES)
    site.send(to=[HELD, BOB], login="alice")
    held = log_after(site, "disconnect from", 1)
    requeue_all(site)
    found = replay(delayed(whole_log(site, 1), len(held), 5), *RULES)
    assert by_replay(found) == by_milter(site)
    assert (found.logs["messages"], found.logs["unnamed_recipients"]) == (1, 0)


@pytest.mark.site(make_mta=postfix_with(HOLDS))
@pytest.mark.parametrize("place", [0, 1], ids=["before_qmgr", "after_qmgr"])
def test_mail_that_mailscanner_requeues_counts_once_for_its_login(site: Site, place: int) -> None:
    site.start(*RULES)
    site.send(to=[BOB, CAROL], content=compose("hold"), login="alice")
    held = log_after(site, "disconnect from", 1)
    [old] = re.findall(r"(\w+): client=", site.mta.log())
    # postsuper stands in for MailScanner, which also gives the file a new name.
    PostfixAdmin(site).run("postsuper", "-H", "ALL")
    PostfixAdmin(site).run("postqueue", "-f")
    rest = [replace(line, text=line.text.replace(old, "5AD9ABDEB5"))
            for line in whole_log(site, 1)[len(held):] if "postsuper" not in line.program]
    rest.insert(place, replace(rest[0], program="MailScanner", text=f"Requeue: {old}.A1F3C to 5AD9ABDEB5"))
    found = replay(held + rest, *RULES)
    assert (by_replay(found), left_out(found)) == (by_milter(site), [0, 0, 0])


@pytest.mark.parametrize("style", ["rfc3339", "rfc5424 by rsyslog"])
@pytest.mark.both_mtas
def test_mail_that_mailweir_releases_a_day_later_has_all_its_recipients(site: Site, style: str, tmp_path: Path) -> None:
    site.start(*RULES, hold_all())
    site.send(to=[BOB, CAROL], login="alice")
    [entry] = site.mailweir.wait_for_queue("manual")
    held = lines_of(site.mta.log())
    site.mailweir.output("queue", "release", entry["id"])
    (tmp_path / "log").write_bytes(written(delayed(settled_log(site, 1), len(held), 24), style))
    assert by_replay(replay([tmp_path / "log"], *RULES)) == {
        (key, metric): 2 if metric == "recipients" and not key.startswith("recipient") else 1
        for key in (ALICES_KEY, f"sender:{ALICE}", f"client:{LOOPBACK}", f"recipient:{BOB}", f"recipient:{CAROL}")
        for metric in ("count", "recipients")}


@pytest.mark.postfix_only("Sendmail's lines do not tell its own mail from mail whose beginning is missing")
def test_messages_that_the_logs_show_only_in_part_are_reported(site: Site) -> None:
    site.start(*RULES)
    first, second, third = (log_of_one_message(site) for _ in range(3))
    site.sink.rcpt_replies[CAROL] = "550 5.1.1 No such user"
    before = len(lines_of(site.mta.log()))
    site.send(to=[CAROL])
    bounced = settled_log(site, 4)[before:]
    retries = [line for line in first if "queue active" in line.text] * 3
    log = retries + second + bounced + [line for line in third if "smtpd" in line.program or "cleanup" in line.program]
    ids = re.findall(r"(\w+): client=", site.mta.log())
    found = replay(log, *RULES)
    assert (found.logs["messages"], left_out(found)) == (2, [1, 1, 0])
    assert (found.logs["first_without_origin"], found.logs["first_without_outcome"]) == (ids[0], ids[2])
    report = text_report(site, log)
    assert f"lack their beginning: 1, first at {ids[0]}\n" in report
    assert f"lack their outcome: 1, first at {ids[2]}\n" in report


@pytest.mark.site(make_mta=postfix_with(HOLDS))
def test_mail_that_is_held_for_longer_than_a_replay_can_wait_counts_once(site: Site) -> None:
    held = hold_two_messages(site)
    PostfixAdmin(site).run("postsuper", "-H", "ALL")
    PostfixAdmin(site).run("postqueue", "-f")
    flood = [Line(NOON, "other", "postfix/smtpd", "1", f"{number:X}: client=a[192.0.2.1]") for number in range(50_010)]
    found = replay(held + flood + whole_log(site, 2)[len(held):], *RULES)
    assert (by_replay(found, ["user"]), left_out(found)) == (by_milter(site, ["user"]), [0, 0, 0])


@pytest.mark.parametrize(("setting", "usual"), [
    (f"always_bcc = {ARCHIVE}", [ARCHIVE]),
    (f"sender_bcc_maps = inline:{{ {ALICE}={ARCHIVE} }}", [ARCHIVE]),
    (f"recipient_bcc_maps = inline:{{ {CAROL}={ARCHIVE} }}", []),
])
def test_copies_that_postfix_adds_are_pointed_out_and_can_be_left_out(setting: str, usual: list[str]) -> None:
    with closing(Site(postfix_with(setting + "\n"))) as site:
        site.start(*RULES)
        for to in ([BOB], [CAROL, "dave@example.net"], ["erin@example.net"]):
            site.send(to=to, login="alice")
        log = whole_log(site, 3)
        copies = sum(ARCHIVE in mail.recipients for mail in site.sink.deliveries)
        found = replay(log, *RULES)
        assert (found.logs["added_recipients"], found.logs["usual_recipients"]) == (copies, usual)
        report = text_report(site, log)
        assert f"the milter would not count: {copies}, first at {found.logs['first_added_recipient']}" in report
        assert (f"Most messages also go to {ARCHIVE}." in report) == bool(usual)

        mended = replay(log, *RULES, options=["--bcc", ARCHIVE.upper(), "--bcc", "@archive.example"])
        assert by_replay(mended) == by_milter(site)
        assert (mended.logs["added_recipients"], mended.logs["usual_recipients"]) == (0, [])


@pytest.mark.site(make_mta=postfix_with(RENAMES_ALICE + HOLDS))
def test_a_sender_that_postfix_rewrites_is_as_the_milter_saw_it_or_the_report_warns(site: Site) -> None:
    site.start(*RULES)
    site.mta.sendmail(ALICE, [BOB], compose())
    settled_log(site, 1)
    site.send(to=[HELD])  # The table's action has smtpd log the sender.
    log_after(site, "disconnect from", 1)
    PostfixAdmin(site).run("postsuper", "-H", "ALL")
    PostfixAdmin(site).run("postqueue", "-f")
    found = replay(whole_log(site, 2), *RULES)
    assert found.peaks(rule="sender") == {f"sender:{ALICE}": 1, "sender:a.smith@example.org": 1}
    assert (by_replay(found), found.rules["sender"]["caveat"]) == (by_milter(site), None)

    site.send()
    log = whole_log(site, 3)
    found = replay(log, *RULES, rule("exempting", per="user", count=9, exempt={"sender": [ALICE]}))
    assert [name for name, of_rule in found.rules.items() if of_rule["caveat"]] == ["sender", "exempting"]
    assert text_report(site, log).count("senders after canonical maps") == 1


@pytest.fixture
def way_back() -> Iterator[Port]:
    with closing(Port()) as port:
        yield port


@pytest.mark.parametrize("replies_first", [True, False], ids=["queueing_filter", "proxy"])
def test_mail_counts_once_behind_a_filter_that_words_its_own_reply(relay: Sink, way_back: Port,
                                                                   replies_first: bool) -> None:
    relay.data_reply = "250 OK scanned"
    relay.start()
    with closing(Site(postfix_with(f"content_filter = smtp:[{LOOPBACK}]:{relay.port.number}\n",
                                   f"{way_back.address} inet n - n - - smtpd -o content_filter= -o smtpd_milters=\n"
                                   ))) as site:
        site.start(*RULES)
        content = compose()
        # A client may well send one Message-ID again, to the same recipients or to others.
        for number, (login, to) in enumerate([("alice", [BOB, CAROL]), (None, [BOB]), (None, [BOB]), (None, [HELD])]):
            site.send(to=to, content=content, login=login)
            mail = relay.wait_for(number + 1)[-1]
            with Client(way_back.number) as client:
                assert client.send(mail.sender, mail.recipients, mail.content).code == 250
        log = whole_log(site, 4)
        if not replies_first:
            log.sort(key=lambda line: "OK scanned" in line.text or line.text.endswith("removed"))
        found = replay(log, *RULES)
        assert by_replay(found) == by_milter(site)
        assert (found.logs["messages"], found.logs["repeated_messages"]) == (4, 4)


RELAYED = ("smtp", "mx.example.net[192.0.2.25]:25")
FILTERED = ("smtp", f"{LOOPBACK}[{LOOPBACK}]:10024")


def passage(queue_id: str, to: Sequence[str], way: tuple[str, str] = RELAYED, *, sender: str = ALICE,
            message_id: str = "<1@example.org>", status: str = "sent (250 OK)") -> list[Line]:
    """Postfix's lines for a message from loopback. The way is a delivery agent and its relay."""
    texts = [("smtpd", f"client=localhost[{LOOPBACK}]"), ("cleanup", f"message-id={message_id}"),
             ("qmgr", f"from=<{sender}>, size=400, nrcpt={len(to)} (queue active)"),
             *((way[0], f"to=<{address}>, relay={way[1]}, delay=0, dsn=2.0.0, status={status}") for address in to)]
    return [Line(NOON, "mx", f"postfix/{daemon}", "100", f"{queue_id}: {text}") for daemon, text in texts]


def saying(lines: list[Line], text: str) -> Line:
    """One more line about the same message."""
    return replace(lines[1], text=f"{lines[1].text.split()[0]} {text}")


def action(name: str) -> str:
    return f"{name}: END-OF-MESSAGE from localhost[{LOOPBACK}]: why; from=<{ALICE}> to=<{BOB}> proto=ESMTP"


@pytest.mark.parametrize("way", [("local", "local"), ("virtual", "virtual"), ("lmtp", "mx[private/dovecot-lmtp]"),
                                 ("lmtp", f"{LOOPBACK}[{LOOPBACK}]:24")])
def test_a_mailbox_is_not_a_filter(way: tuple[str, str]) -> None:
    assert replay(passage("A1", [BOB], way) + passage("B2", [BOB])).logs["messages"] == 2


def test_a_namesake_is_a_filters_only_if_its_recipients_and_its_route_say_so() -> None:
    again = passage("B2", [BOB])
    for second, messages in [(again, 1), (again[:3], 2), ([*again[:2], saying(again, action("milter-discard"))], 2),
                             ([*again[:2], saying(again, action("milter-hold"))], 1),
                             (passage("B2", [BOB], FILTERED, status="deferred (450 Later)"), 2)]:
        assert replay(passage("A1", [BOB], FILTERED) + second).logs["messages"] == messages


def test_the_way_back_may_add_a_copy_and_rewrite_the_sender_but_a_lists_mail_is_its_own() -> None:
    back = passage("B2", [BOB, ARCHIVE], sender="srs0=x@example.org")
    assert replay(passage("A1", [BOB], FILTERED) + back).logs["messages"] == 1
    assert replay(passage("A1", ["list@example.org", BOB], FILTERED) + back).logs["messages"] == 2


@pytest.mark.parametrize("new_id", ["<>", "<B2@mx.example.org>"])
def test_mail_without_a_message_id_counts_once_behind_a_filter(new_id: str) -> None:
    log = [*passage("A1", [BOB], FILTERED, message_id="<>"), *passage("A2", [BOB], FILTERED, message_id="<>"),
           *passage("C3", [BOB], sender="cron@example.org", message_id="<C3@mx.example.org>"),
           *passage("B1", [BOB], message_id=new_id), *passage("B2", [BOB], message_id=new_id)]
    assert replay(log, *RULES).peaks(rule="sender") == {f"sender:{ALICE}": 2, "sender:cron@example.org": 1}


def test_no_part_of_an_accepted_message_is_dropped_in_silence() -> None:
    client, _, queued, sent = part = passage("B2", [CAROL], message_id="<2@example.org>")
    requeued = replace(saying(part, f"uid=0 from=<{ALICE}> orig_id=F9"), program="postfix/pickup")
    forwarded = replace(client, text=f"{client.text}, orig_queue_id=F9, orig_client=a[192.0.2.1]")
    for lines, field in [([saying(part, action("milter-discard"))], "without_origin"),
                         ([saying(part, action("milter-hold"))], "without_origin"),
                         ([sent, sent], "without_origin"), ([client, sent], "without_outcome"),
                         ([requeued, queued, sent], "without_origin"), ([forwarded, queued, sent], "without_origin")]:
        found = replay(passage("A1", [BOB]) + lines)
        assert (found.logs["messages"], found.logs["repeated_messages"]) == (1, 0)
        assert (sum(left_out(found)), found.logs[f"first_{field}"]) == (1, "B2")
    found = replay([*passage("F9", [BOB]), forwarded, queued, sent])
    assert (found.logs["messages"], found.logs["repeated_messages"], left_out(found)) == (1, 1, [0, 0, 0])


@pytest.mark.site(make_mta=postfix_with(HOLDS))
def test_refused_mail_of_the_sendmail_command_is_not_missed(site: Site) -> None:
    site.start(*RULES)
    site.mta.sendmail(ALICE, [BOB], compose("no"))
    site.send()
    found = replay(settled_log(site, 2))
    assert (found.logs["messages"], left_out(found)) == (1, [0, 0, 0])


@pytest.mark.both_mtas
def test_a_message_id_that_a_client_uses_again_counts_each_time(site: Site) -> None:
    site.start(*RULES)
    content = compose()
    for to in ([BOB], [BOB], [CAROL]):
        site.send(to=to, content=content)
    site.mta.sendmail(ALICE, [BOB], content)
    assert by_replay(replay(settled_log(site, 4), *RULES)) == by_milter(site)


@pytest.mark.site(make_mta=partial(Sendmail, access=f"From:{ALICE} QUARANTINE:why\nFrom:bob@example.org DISCARD\n"))
def test_mail_in_sendmails_quarantine_counts_once_and_mail_that_it_discards_does_not(site: Site) -> None:
    site.start(*RULES)
    site.send(to=[BOB, CAROL], login="alice")
    site.send("bob@example.org", login="bob")
    log_after(site, "stat=quarantined", 2)
    found = replay(log_after(site, ": discarded", 1), *RULES)
    assert (by_replay(found), found.logs["messages"], left_out(found)) == (by_milter(site), 1, [0, 0, 0])


@pytest.mark.site(make_mta=partial(Sendmail, mc="QUEUE_GROUP(`mqueue', `r=2')dnl",
                                   aliases=f"team: {BOB}, {CAROL}\nowner-team: dave@example.net\n"))
def test_mail_that_sendmail_splits_counts_once_with_all_its_recipients(site: Site) -> None:
    site.start(*RULES)
    site.send(to=[f"r{number}@example.net" for number in range(5)], login="alice")
    assert by_replay(replay(settled_log(site, 3), *RULES)) == by_milter(site)
    site.send(to=["team@mx.example.org"], login="alice")
    assert by_replay(replay(settled_log(site, 4), *RULES), ["user"]) == by_milter(site, ["user"])


def test_a_copy_that_an_earlier_milter_adds_on_sendmail_is_left_out(tmp_path: Path) -> None:
    with closing(Scanner(tmp_path / "archiver")) as archiver:
        class Archiving(archiver.RequestHandlerClass):  # type: ignore[name-defined,misc]
            """It adds a recipient where the scanner adds its header."""

            def _send(self, packet: bytes) -> None:
                swaps = {b"O": b"O" + struct.pack("!III", 6, 0x04, 0), b"h": f"+<{ARCHIVE}>\0".encode()}
                super()._send(swaps.get(packet[:1], packet))

        archiver.RequestHandlerClass = Archiving
        filters = f"INPUT_MAIL_FILTER(`archiver', `S=unix:{tmp_path}/archiver, F=T')dnl"
        with closing(Site(partial(Sendmail, mc=filters))) as site:
            site.start(*RULES)
            log = log_of_one_message(site)
            assert sorted(site.sink.deliveries[0].recipients) == [ARCHIVE, BOB]
            assert by_replay(replay(log, *RULES)) == by_milter(site)
