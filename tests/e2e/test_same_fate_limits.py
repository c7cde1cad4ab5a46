"""Where held mail cannot do as new mail does: it has been accepted, and Postfix hides some actions from a milter."""

from dataclasses import replace

import pytest

from harness.client import HELO
from harness.mta import OUTSIDER
from sites.comparison import check_same, fate_without_mailweir
from sites.content_checks import ATTACHMENT, MULTIPART, spam
from sites.layout import Facts, Layout
from sites.parts import CAROL, DAVE, access, checks, inbound, main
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


def test_doctor_objects_to_a_discard_in_milter_header_checks() -> None:
    with running(spam("DISCARD")) as trial:
        fate_without_mailweir(trial, inbound(facts=Facts(recipients=[])))
        trial.set_up()
        [problem] = trial.problems()
        assert str(trial.admin.folder / "milter_header_checks") in problem["detail"] and problem["mend"]
