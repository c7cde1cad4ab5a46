"""Where held mail cannot do as new mail does: it has been accepted, and Postfix hides some actions from a milter."""

from dataclasses import replace

import pytest

from harness.client import HELO
from harness.config import paced
from harness.mta import OUTSIDER
from harness.site import ALICE
from sites.comparison import check_same, fate_without_mailweir
from sites.content_checks import ATTACHMENT, MULTIPART, spam
from sites.layout import Facts, Layout, Mail
from sites.parts import CAROL, DAVE, SCANNER, access, checks, inbound, local, main
from sites.trial import running

# Each table refuses the test's message.
REFUSALS = {
    "client": access("client", "client", f"{OUTSIDER} REJECT"),
    "helo": access("helo", "helo", f"{HELO} 554 5.7.1 Go away"),
    "sender": access("sender", "sender", f"{DAVE} REJECT"),
    "sender_deferred": access("sender", "sender", f"{DAVE} DEFER"),
    "recipient": access("recipient", "recipient", f"{CAROL} reject"),
    "end_of_data": access("end_of_data", "sender", f"{DAVE} REJECT"),
    "class": access("sender", "sender", f"{DAVE} closed") + main(smtpd_restriction_classes="closed", closed="reject"),
    "header": checks("header_checks", "/^Subject: Test/ REJECT"),
    "attachment": checks("mime_header_checks", r"/name=.*\.zip/ REJECT"),
    "body": checks("body_checks", "/^UEsK/ REJECT"),
    "milter_header": spam("REJECT"),
}


@pytest.mark.parametrize("layout", REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_that_is_added_while_mail_is_held_stops_only_new_mail(layout: Layout) -> None:
    mail = inbound(headers=MULTIPART, body=ATTACHMENT)
    with running(replace(layout, tables=dict.fromkeys(layout.tables, ""))) as trial:
        expected = fate_without_mailweir(trial, mail)
        trial.set_up()
        trial.hold(mail)
        trial.rewrite_tables(layout.tables)
        assert trial.send(mail) >= 400
        trial.release()
        check_same(expected, trial.fate(mail), "held mail")


_ONE_MAILBOX = main(enable_original_recipient="no", virtual_alias_maps=f"inline:{{{CAROL}={DAVE}, {ALICE}={DAVE}}}")
_X_SPAM = Facts(has=["X-Spam: yes"])

# On each site the fates differ, and doctor has to name this place.
DIFFERENCES = {
    "a_milters_header_in_header_checks": (
        SCANNER + checks("header_checks", "/^X-Spam: yes/ DISCARD"), inbound(facts=_X_SPAM), "header_checks line 1"),
    "a_milters_header_among_others": (
        SCANNER + checks("header_checks", "/^(X-Ad|X-Spam):/ HOLD"), inbound(facts=_X_SPAM), "header_checks line 1"),
    "a_clients_header_in_milter_header_checks": (
        SCANNER + checks("milter_header_checks", "/^X-Flag: yes/ HOLD"), inbound(headers="X-Flag: yes\n"),
        "milter_header_checks line 1"),
    "a_rule_for_one_uid": (
        checks("header_checks", r"/from userid 0\)/ HOLD"), local(facts=Facts(on_hold=True)), "header_checks line 1"),
    "aliases_of_one_mailbox": (
        _ONE_MAILBOX, inbound(to=[CAROL, ALICE], held=[ALICE], facts=Facts(recipients=[DAVE])),
        "enable_original_recipient"),
}


@pytest.mark.parametrize("layout, mail, place", DIFFERENCES.values(), ids=DIFFERENCES)
def test_doctor_names_the_setting_where_the_fates_differ(layout: Layout, mail: Mail, place: str) -> None:
    with running(layout) as trial:
        expected = fate_without_mailweir(trial, mail)
        trial.set_up()
        trial.hold(mail)
        trial.release()
        assert trial.fate(mail) != expected
        trial.site.mailweir.configure(paced(per="recipient", count=1))
        [finding] = trial.findings("warning", "problem")
        assert place in finding["detail"] and finding["mend"]


def test_doctor_objects_to_a_discard_in_milter_header_checks() -> None:
    with running(spam("DISCARD")) as trial:
        fate_without_mailweir(trial, inbound(facts=Facts(recipients=[])))
        trial.set_up()
        [problem] = trial.problems()
        assert str(trial.admin.folder / "milter_header_checks") in problem["detail"] and problem["mend"]
