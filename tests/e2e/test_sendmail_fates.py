"""On Sendmail, a held message has the fate of a direct one. Where it cannot, doctor says so.

Each site gets just the lines that `mailweir setup sendmail` prints for it.
"""

import json
import re
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Callable, Iterator, NamedTuple

import pytest

from harness.client import Client
from harness.config import hold_all
from harness.mailweir import Json
from harness.message import compose, of_size
from harness.mta import OUTSIDER
from harness.paths import CHECKOUT
from harness.port import LOOPBACK, Port
from harness.scanner import Scanner
from harness.sendmail import Sendmail
from harness.sink import Delivery, Sink
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

CAROL = "carol@example.org"
FAR = "dave@far.example"
SALES = "sales@virtual.example"
HELO = "client.example.org"


class Copy(NamedTuple):
    """What one recipient got."""

    recipient: str
    next_hop: str
    sender: str
    headers: tuple[str, ...]  # but for those that trace its way
    body: bytes
    shows: frozenset[str]  # of the client's address, name and login


@dataclass(frozen=True)
class Fate:
    code: int
    copies: list[Copy]
    quarantined: list[str]  # the reasons

    def recipients(self) -> list[str]:
        return [copy.recipient for copy in self.copies]


@dataclass(frozen=True)
class Case:
    site: dict[str, str]  # Sendmail's arguments
    fact: Callable[[Fate], bool]  # proves on the direct message that the site's feature is at work
    sender: str = ALICE
    to: tuple[str, ...] = (BOB,)
    content: bytes = field(default_factory=compose)
    login: str | None = "alice"
    by_command: bool = False
    hold_only: str = ""  # a recipient
    is_held: bool = True  # not if Sendmail discards or quarantines it first
    access_meanwhile: str = ""  # the access table from the hold on
    refuses: Callable[[Site], int] | None = None  # sends what the site must still refuse, and returns the code
    mended_by: str = ""  # the check of doctor's that fails with only the filter and the listener


class Trial:
    def __init__(self, case: Case, site: Site, other_hop: Sink) -> None:
        assert isinstance(site.mta, Sendmail)
        self.case = case
        self.site = site
        self.sendmail = site.mta
        self.cf = site.folder / "mta/sendmail.cf"
        self._hops = {"smart host": site.sink, "other hop": other_hop}
        self._quarantined_before = 0

    def printed_lines(self) -> str:
        return self.site.mailweir.output("setup", "sendmail", "--mta-config", str(self.cf))

    def set_up(self) -> None:
        self.sendmail.write_cf("")
        self.sendmail.write_cf(self.printed_lines())
        self.sendmail.restart()

    def findings(self, status: str) -> list[Json]:
        result = self.site.mailweir.command("doctor", "--mta-config", str(self.cf), "--json")
        findings = [json.loads(line) for line in result.stdout.splitlines()]
        assert findings, result.stderr
        return [finding for finding in findings if finding["status"] == status]

    def direct(self) -> Fate:
        return self._fate(self._send())

    def held(self) -> Fate:
        mailweir = self.site.mailweir
        mailweir.reload(hold_all(when={"recipient": [self.case.hold_only]}) if self.case.hold_only else hold_all())
        code = self._send()
        if self.case.is_held:
            [entry] = mailweir.wait_for_queue("manual")
            if self.case.access_meanwhile:
                self.sendmail.write_table("access", self.case.access_meanwhile)
            mailweir.output("queue", "release", entry["id"])
            wait_until(lambda: {left["state"] for left in mailweir.queue()} <= {"failed", "retrying"}, "the release")
        assert len(mailweir.events("hold")) == self.case.is_held
        return self._fate(code)

    def _send(self) -> int:
        case = self.case
        if case.by_command:
            self.sendmail.sendmail(case.sender, case.to, case.content)
            return 250
        return self.site.send(case.sender, case.to, case.content, login=case.login, source=OUTSIDER).code

    def _fate(self, code: int) -> Fate:
        wait_until(self._has_emptied_queue, "Sendmail's queue to empty")
        copies = [_copy(mail, recipient, name)
                  for name, sink in self._hops.items() for mail in sink.deliveries for recipient in mail.recipients]
        for sink in self._hops.values():
            sink.deliveries.clear()
        reasons = re.findall(r"QUARANTINE: (.*)", self.sendmail.quarantined())
        new, self._quarantined_before = reasons[self._quarantined_before:], len(reasons)
        return Fate(code, sorted(copies), new)

    def _has_emptied_queue(self) -> bool:
        if "Too many hops" in self.sendmail.log():  # Such mail is returned only by the next queue run.
            self.sendmail.run_queue()
        return self.sendmail.is_idle()


def _copy(mail: Delivery, recipient: str, next_hop: str) -> Copy:
    head, _, body = mail.content.partition(b"\r\n\r\n")
    headers = re.split(r"\r\n(?![ \t])", head.decode())
    shows = frozenset(secret for secret in (OUTSIDER, HELO, "user=alice") if secret in head.decode())
    kept = tuple(header for header in headers if not header.startswith(("Received:", "X-Mailweir-Attempt:")))
    return Copy(recipient, next_hop, mail.sender, kept, body, shows)


@contextmanager
def trial_of(case: Case) -> Iterator[Trial]:
    """It begins with only the filter and the listener, like a site that was set up by an older mailweir."""
    with ExitStack() as parts:
        other_hop = parts.enter_context(closing(Sink()))
        other_hop.start()
        mc = f"define(`ESMTP_MAILER_ARGS', `TCP $h {other_hop.port.number}')dnl\n" + case.site.get("mc", "")
        site = parts.enter_context(closing(Site(partial(Sendmail, **case.site | {"mc": mc}))))
        parts.callback(lambda: print(site.mailweir.log(), site.mta.log(), sep="\n"))  # shown if the test failed
        site.start()
        yield Trial(case, site, other_hop)


def reaches(*recipients: str) -> Callable[[Fate], bool]:
    return lambda fate: fate.recipients() == sorted(recipients)


def vanishes(fate: Fate) -> bool:
    return fate == Fate(250, [], [])


def is_quarantined(fate: Fate) -> bool:
    return fate == Fate(250, [], ["suspect"])


def hides_client(fate: Fate) -> bool:
    return [copy.shows for copy in fate.copies] == [set()]


def has_header(header: str) -> Callable[[Fate], bool]:
    return lambda fate: header in fate.copies[0].headers


def without_login(site: Site) -> int:
    return site.send(to=[CAROL], source=OUTSIDER).code


def for_logins_only(ruleset: str, verdict: str = '$#error $@ 5.7.1 $: "550 Log in first"') -> str:
    return f"S{ruleset}\nR$*\t$: <$&{{auth_authen}}>\nR<>\t{verdict}\n"


def received(text: str) -> dict[str, str]:
    return {"mc": f"define(`confRECEIVED_HEADER', `{text}')dnl"}


DELAY_CHECKS = "FEATURE(`delay_checks', `friend', `n')dnl\n"
UNRELATED = "From:spammer@example.com REJECT\n"
MAILERTABLE = {"mailertable": f"far.example esmtp:[{LOOPBACK}]\n"}
MASQUERADE = "MASQUERADE_AS(`public.example')FEATURE(`masquerade_envelope')MASQUERADE_DOMAIN(`example.org')dnl\n"

SITES = {
    "plain": Case({}, lambda fate: [copy.shows for copy in fate.copies] == [{OUTSIDER, HELO}]),

    "a login waives REJECT": Case(
        {"mc": DELAY_CHECKS, "access": f"From:{ALICE} REJECT\n"}, reaches(BOB),
        refuses=without_login, mended_by="rulesets"),
    "a login waives DISCARD": Case(
        {"mc": DELAY_CHECKS, "access": f"From:{ALICE} DISCARD\n"}, reaches(BOB), mended_by="rulesets"),
    "a login waives QUARANTINE": Case(
        {"mc": DELAY_CHECKS, "access": f"From:{ALICE} QUARANTINE:suspect\n"}, reaches(BOB), mended_by="rulesets"),
    "loopback is refused": Case(
        {"access": f"Connect:{LOOPBACK} REJECT\nConnect:{OUTSIDER} RELAY\n"}, reaches(BOB), login=None,
        refuses=lambda site: site.send().code, mended_by="rulesets"),
    "the client's address waives TLS": Case(
        {"mc": DELAY_CHECKS, "access": f"TLS_Clt: ENCR:128\nTLS_Clt:{OUTSIDER} ENCR:0\n"}, reaches(BOB),
        refuses=lambda site: site.send().code, mended_by="rulesets"),
    "DISCARD": Case({"access": f"From:{ALICE} DISCARD\n"}, vanishes, is_held=False),
    "delayed DISCARD": Case(
        {"mc": DELAY_CHECKS, "access": f"From:{ALICE} DISCARD\n"}, vanishes, to=(CAROL,), login=None, is_held=False),
    "QUARANTINE": Case({"access": f"From:{ALICE} QUARANTINE:suspect\n"}, is_quarantined, is_held=False),
    "delayed QUARANTINE": Case(
        {"mc": DELAY_CHECKS, "access": f"From:{ALICE} QUARANTINE:suspect\n"}, is_quarantined, to=(CAROL,), login=None,
        is_held=False),
    "a refused recipient": Case(
        {"mc": "FEATURE(`blocklist_recipients')dnl", "access": f"To:{CAROL} REJECT\n"}, reaches(BOB), to=(BOB, CAROL)),
    "a discarded recipient": Case(
        {"mc": "FEATURE(`blocklist_recipients')dnl", "access": f"To:{CAROL} DISCARD\n"}, vanishes, to=(BOB, CAROL),
        is_held=False),
    "the sender is refused meanwhile": Case(
        {"access": UNRELATED}, reaches(BOB), access_meanwhile=f"From:{ALICE} REJECT\n", mended_by="rulesets"),
    "the recipient is discarded meanwhile": Case(
        {"mc": DELAY_CHECKS + "FEATURE(`blocklist_recipients')dnl", "access": UNRELATED}, reaches(BOB),
        access_meanwhile=f"To:{BOB} DISCARD\n", mended_by="rulesets"),

    "own check above mailweir's lines": Case(
        {"mc": "LOCAL_RULESETS\n" + for_logins_only("Local_check_mail")}, reaches(BOB),
        refuses=without_login, mended_by="rulesets"),
    "own check below mailweir's lines": Case(
        {"mc_end": "LOCAL_RULESETS\n" + for_logins_only("Local_check_rcpt")}, reaches(BOB),
        refuses=without_login, mended_by="rulesets"),
    "own check at the end of the message": Case(
        {"mc_end": "LOCAL_RULESETS\n" + for_logins_only("check_eom")}, reaches(BOB),
        refuses=without_login, mended_by="rulesets"),
    "a header ruleset that a login waives": Case(
        {"mc_end": "HSubject: $>+Subject\nLOCAL_RULESETS\n" + for_logins_only("Subject")}, reaches(BOB),
        refuses=without_login, mended_by="rulesets"),
    "a header ruleset that refuses unknown headers": Case(
        {"mc_end": "H*: $>+Others\nLOCAL_RULESETS\nSOthers\nR$*\t$: $&{hdr_name}\n"
                   'RX-Mailweir-Attempt\t$#error $: "550 No"\n'}, reaches(BOB),
        refuses=lambda site: site.send(content=compose(headers=b"X-Mailweir-Attempt: 1\r\n")).code,
        mended_by="rulesets"),
    "a header ruleset that quarantines": Case(
        {"mc_end": "HSubject: $>Subject\nLOCAL_RULESETS\nSSubject\nRTest\t$#error $@ quarantine $: suspect\n"},
        is_quarantined, is_held=False),

    "mailertable": Case(
        MAILERTABLE, lambda fate: [copy.next_hop for copy in fate.copies] == ["smart host", "other hop"],
        to=(BOB, FAR)),
    "own routes around mailweir's lines": Case(
        {"access": UNRELATED,
         "mc": f"LOCAL_RULE_0\nRbob <@ $+>\t$#esmtp $@ [{LOOPBACK}] $: bob <@ $1>\nLOCAL_CONFIG",
         "mc_end": f"LOCAL_RULE_0\nRdave <@ $+>\t$#esmtp $@ [{LOOPBACK}] $: dave <@ $1>\n"},
        lambda fate: [copy.next_hop for copy in fate.copies] == ["other hop"] * 2, to=(BOB, FAR)),
    "virtusertable": Case({"virtusertable": f"{SALES} {BOB}\n"}, reaches(BOB), to=(SALES,), login=None),
    "aliases": Case({"aliases": f"team: {BOB}, {FAR}\n"}, reaches(BOB, FAR), to=("team@mx.example.org", BOB)),
    "masquerading": Case(
        {"mc": MASQUERADE},
        lambda fate: (fate.copies[0].sender == "alice@public.example"
                      and has_header("From: Alice <alice@public.example>")(fate))),
    "genericstable": Case(
        {"mc": "GENERICS_DOMAIN(`example.org')\nFEATURE(`masquerade_envelope')dnl",
         "genericstable": f"{ALICE} a.smith@example.org\na.smith@example.org twice@example.org\n"},
        lambda fate: fate.copies[0].sender == "a.smith@example.org"),

    "the sendmail command": Case(
        {"mc": DELAY_CHECKS, "access": UNRELATED}, lambda fate: fate.copies[0].sender == "alice@mx.example.org",
        sender="alice", by_command=True),
    "the submission agent masquerades": Case(
        {"submit_mc": MASQUERADE}, lambda fate: fate.copies[0].sender == "alice@public.example", by_command=True),

    "Received hides the client": Case(
        received("by $j ($v/$Z)$?r with $r$. id $i$?u\n\tfor $u$.;\n\t$b"), hides_client, mended_by="privacy"),
    "Received hides only logins": Case(
        received("$?{auth_type}$|from $s ($_)\n\t$.by $j id $i; $b"), hides_client, mended_by="privacy"),
    "Received shows others": Case(
        received("$?{auth_type}$|from $s ($_)\n\t$.by $j id $i; $b"),
        lambda fate: fate.copies[0].shows == {OUTSIDER, HELO}, to=(CAROL,), login=None),
    "Received is empty": Case(received(""), hides_client, mended_by="privacy"),

    "well within the limits": Case(
        {"mc": "define(`confMAX_MESSAGE_SIZE', `20000')define(`confMAX_HOP', `5')dnl"}, reaches(BOB),
        content=of_size(18000), refuses=lambda site: site.send(content=of_size(21000)).code),

    "a partial hold": Case(
        MAILERTABLE | {"mc": DELAY_CHECKS + MASQUERADE, "access": f"From:{ALICE} REJECT\n"}, reaches(BOB, CAROL, FAR),
        to=(BOB, FAR, CAROL), hold_only=FAR, mended_by="rulesets"),
    "a partial hold of a virtual address": Case(
        {"virtusertable": f"{SALES} {BOB}\n"}, reaches(BOB, FAR), to=(BOB, SALES, FAR), hold_only=SALES),
    "a partial hold of the sendmail command's mail": Case(
        {}, reaches(BOB, FAR), to=(BOB, f"Dave <{FAR}>"), by_command=True, hold_only=FAR),
}


@pytest.mark.parametrize("case", SITES.values(), ids=SITES)
def test_a_held_message_has_the_fate_of_a_direct_one(case: Case) -> None:
    with trial_of(case) as trial:
        if case.mended_by:
            assert [problem["check"] for problem in trial.findings("problem")] == [case.mended_by]
        lines = trial.printed_lines()
        trial.set_up()
        assert trial.printed_lines() == lines
        assert trial.findings("problem") == []
        if case.refuses:
            assert case.refuses(trial.site) >= 400
        direct = trial.direct()
        assert case.fact(direct), direct
        assert trial.held() == direct


@pytest.mark.parametrize("name", [name for name, case in SITES.items() if case.mended_by])
def test_the_fates_differ_where_doctor_asks_for_more_lines(name: str) -> None:
    with trial_of(SITES[name]) as trial:
        assert trial.direct() != trial.held()


def test_a_listener_that_is_opened_by_mistake_still_checks_other_clients() -> None:
    with trial_of(SITES["a login waives REJECT"]) as trial:
        trial.set_up()
        with Client(int(trial.sendmail.reinjection_address.split(":")[1]), source=OUTSIDER) as client:
            assert "Relaying denied" in client.send(CAROL, [BOB], compose()).reply.text


def test_a_private_received_header_names_no_hidden_recipient() -> None:
    with trial_of(SITES["Received hides the client"]) as trial:
        trial.set_up()
        trial.site.mailweir.reload(hold_all(0))
        trial.site.send(to=[BOB, CAROL, FAR], login="alice", source=OUTSIDER)
        [mail] = trial.site.delivered(1)
        assert b"(held by mailweir)" in mail.content
        assert CAROL.encode() not in mail.content and FAR.encode() not in mail.content


def of_sendmails_size(size: int) -> bytes:
    """Or a few bytes less. Sendmail counts one byte for the end of a line."""
    return of_size(size + of_size(size).count(b"\r\n"))


def hops(count: int) -> bytes:
    return compose(headers=b"Received: by relay.example.org; Thu, 1 Jan 2026 00:00:00 +0000\r\n" * count)


# Each has the check of doctor's that warns, and a part of the line that it must point to.
LEFT_OVER = {
    "MaxMessageSize": ("limits", "MaxMessageSize", Case(
        {"mc": "define(`confMAX_MESSAGE_SIZE', `20000')dnl"}, reaches(BOB), content=of_sendmails_size(20000))),
    "MaxHopCount": ("limits", "MaxHopCount", Case(
        {"mc": "define(`confMAX_HOP', `5')dnl", "aliases": f"postmaster: {CAROL}\n"}, reaches(BOB), content=hops(4))),
    "MaxHeadersLength": ("limits", "MaxHeadersLength", Case(
        {"mc": "define(`confMAX_HEADERS_LENGTH', `16384')dnl"}, reaches(BOB),
        content=compose(headers=(b"X-Filler: " + b"x" * 88 + b"\r\n") * 163))),
    "a route by login": ("session", "auth_authen", Case(
        {"mc_end": "LOCAL_RULE_0\nR$*\t$: $&{auth_authen} $| $1\n"
                   f"Ralice $| bob <@ $+>\t$#esmtp $@ [{LOOPBACK}] $: bob <@ $1>\nR$* $| $*\t$: $2\n"},
        lambda fate: fate.copies[0].next_hop == "other hop")),
    "a header with the client": ("session", "X-Client", Case(
        {"mc_end": "HX-Client: ${client_addr}"}, has_header(f"X-Client: {OUTSIDER}"))),
    "a header that a check sets": ("session", "X-Checked", Case(
        {"mc_end": "Kmacro macro\nH?${checked}?X-Checked: yes\nLOCAL_RULESETS\nSLocal_check_mail\n"
                   "R$*\t$: $(macro {checked} $@ yes $) $1\n"}, has_header("X-Checked: yes"))),
    "an alias across a partial hold": ("aliases", "AliasFile", Case(
        {"aliases": f"team: {BOB}, {FAR}\n"}, reaches(BOB, FAR), to=("team@mx.example.org", BOB), hold_only=BOB)),
}


def lines_named_by(trial: Trial, finding: Json) -> list[str]:
    lines = trial.cf.read_text().split("\n")
    return [lines[int(number) - 1] for number in re.findall(r"sendmail\.cf:(\d+)", finding["detail"])]


@pytest.mark.parametrize("check, text, case", LEFT_OVER.values(), ids=LEFT_OVER)
def test_doctor_warns_of_what_a_hold_cannot_keep(check: str, text: str, case: Case) -> None:
    with trial_of(case) as trial:
        trial.set_up()
        direct = trial.direct()
        assert case.fact(direct), direct
        assert trial.held() != direct
        [warning] = trial.findings("warning")
        assert warning["check"] == check and warning["mend"]
        assert [text in line for line in lines_named_by(trial, warning)] == [True]


@pytest.mark.parametrize("right, wrong, check", [
    ("Name=MTA,", "Name=MTA, DeliveryMode=q,", "daemon"),
    ("Name=MTA,", "Name=MTA, M=b,", "daemon"),
    ("#O DeliverByMin=0", "O DeliverByMin=120", "limits"),
])
def test_doctor_warns_of_a_setting_that_released_mail_does_not_get(right: str, wrong: str, check: str) -> None:
    with trial_of(SITES["plain"]) as trial:
        assert trial.findings("warning") == []
        trial.cf.write_text(trial.cf.read_text().replace(right, wrong))
        [warning] = trial.findings("warning")
        assert warning["check"] == check
        assert [wrong in line for line in lines_named_by(trial, warning)] == [True]


@pytest.mark.parametrize("name, right, wrong", [
    ("a login waives REJECT", "\t$@ OK", " $@ OK"),
    ("a login waives REJECT", "Name=mailweir,", "Name=other,"),
    ("Received hides the client", "}confRECEIVED_HEADER", "}from $s ($_) by $j; $b"),
], ids=["a lost tab", "a renamed listener", "another header"])
def test_doctor_finds_lines_that_no_longer_work(name: str, right: str, wrong: str) -> None:
    with trial_of(SITES[name]) as trial:
        trial.sendmail.write_cf(trial.printed_lines().replace(right, wrong))
        assert [problem["check"] for problem in trial.findings("problem")] == [SITES[name].mended_by]


def test_the_manuals_size_limit_lets_the_largest_message_back_in() -> None:
    manual = (CHECKOUT / "docs/sendmail.md").read_text()
    [lines] = re.findall(r"^```\n(define\(`confMAX_MESSAGE_SIZE.*?)^```", manual, re.DOTALL | re.MULTILINE)
    case = replace(SITES["plain"], site={"mc": lines}, content=of_sendmails_size(10_000_000))
    with trial_of(case) as trial:
        trial.set_up()
        assert trial.findings("warning") == []
        assert trial.site.send(content=of_sendmails_size(10_000_100)).code == 552
        direct = trial.direct()
        assert direct.recipients() == [BOB]
        assert trial.held() == direct


def test_doctor_asks_an_earlier_filter_whether_it_changes_the_envelope() -> None:
    mc = "INPUT_MAIL_FILTER(`scanner', `S=local:'MAIL_SETTINGS_DIR`scanner, F=T')dnl"
    with trial_of(Case({"mc": mc}, reaches(BOB))) as trial:
        [warning] = trial.findings("warning")
        assert warning["check"] == "envelope" and "scanner" in warning["detail"]
        with closing(Scanner(trial.site.folder / "mta/scanner")):
            assert trial.findings("warning") == []


def test_doctors_test_mail_comes_in_by_a_daemon_that_needs_no_login() -> None:
    with closing(Port()) as port:
        mc = f"DAEMON_OPTIONS(`Name=MSA, Addr={LOOPBACK}, Port={port.number}, M=a')dnl"
        with trial_of(Case({"mc": mc}, reaches(BOB))) as trial:
            # Only doctor reads the file again, and finds this daemon first.
            text = trial.cf.read_text()
            [line] = re.findall(r"^O DaemonPortOptions=Name=MSA.*\n", text, re.MULTILINE)
            trial.cf.write_text(line + text.replace(line, ""))
            trial.site.mailweir.output("doctor", "--mta-config", str(trial.cf), "--test-mail", BOB)
            [mail] = trial.site.delivered(1)
            assert mail.recipients == [BOB] and "X-Mailweir-Attempt" in mail.message
