"""On Sendmail, doctor finds the lines that are missing, and warns of each setting whose effect a hold cannot keep."""

import re
from contextlib import closing

import pytest

from harness.mailweir import Json
from harness.message import compose
from harness.mta import OUTSIDER
from harness.port import LOOPBACK, Port
from harness.scanner import Scanner
from harness.site import BOB
from sites.sendmail.cases import CAROL, FAR, SITES, has_header, of_sendmails_size, reaches
from sites.sendmail.trial import Case, Trial, trial_of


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


@pytest.mark.parametrize("name", [name for name, case in SITES.items() if case.mended_by])
def test_the_fates_differ_where_doctor_asks_for_more_lines(name: str) -> None:
    with trial_of(SITES[name]) as trial:
        assert trial.direct() != trial.held()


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
