"""Sendmail sites on which held mail must have the fate of direct mail, and the parts that they are made of."""

from typing import Callable

from harness.client import HELO
from harness.message import compose, of_size
from harness.mta import OUTSIDER
from harness.port import LOOPBACK
from harness.site import ALICE, BOB, Site

from .trial import Case, Fate

CAROL = "carol@example.org"
FAR = "dave@far.example"
SALES = "sales@virtual.example"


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


def of_sendmails_size(size: int) -> bytes:
    """Or a few bytes less. Sendmail counts one byte for the end of a line."""
    return of_size(size + of_size(size).count(b"\r\n"))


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
