"""doctor --test-mail sends one message through a hold, and says where it went."""

import json
import os
from pathlib import Path

import pytest

from harness.config import hold_all, rule
from harness.mailweir import Json
from harness.sendmail import Sendmail
from harness.site import BOB, Site
from sites.parts import checks, filters, inbound, main, scan
from sites.trial import running


def send_test_mail(site: Site, mta_config: Path) -> list[Json]:
    result = site.mailweir.command("doctor", "--mta-config", str(mta_config), "--test-mail", BOB, "--json")
    findings = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == (os.EX_CONFIG if any(row["status"] == "problem" for row in findings) else 0)
    return [finding for finding in findings if finding["check"] == "test_mail"]


def test_it_is_held_though_no_rule_holds_mail_and_is_followed_to_the_filter() -> None:
    with running(filters("virus") + main(content_filter=scan("virus"))) as trial:
        trial.set_up()
        released, passed_on = send_test_mail(trial.site, trial.admin.folder)
        assert released["status"] == passed_on["status"] == "ok"
        assert "the twin mailweir-pickup" in released["detail"]
        assert f":{trial.port('virus')}," in passed_on["detail"] and "status=sent" in passed_on["detail"]
        [mail] = trial.site.delivered(1)
        assert mail.recipients == [BOB] and "X-Mailweir-Attempt" in mail.message
        assert trial.counted() == 0

        # Its token is of no use to anyone else.
        trial.site.mailweir.reload(rule(per="global", size=1, action="reject"), hold_all())
        assert trial.send(inbound(headers=f"X-Mailweir-Test: {mail.message['X-Mailweir-Test']}\n")) >= 500


def test_a_hold_by_postfix_is_told() -> None:
    with running(checks("header_checks", "/^Subject: Test of/ HOLD")) as trial:
        trial.set_up()
        _, fate = send_test_mail(trial.site, trial.admin.folder)
        assert fate["status"] == "warning" and "hold queue" in fate["detail"]


def test_a_failure_is_a_problem_and_leaves_nothing_behind() -> None:
    with running(main()) as trial:
        trial.set_up()
        trial.site.mailweir.output("queue", "pause")
        [paused] = send_test_mail(trial.site, trial.admin.folder)
        assert paused["status"] == "problem" and "paused" in paused["detail"]

        trial.site.mailweir.output("queue", "resume")
        trial.admin.postconf("-P", "mailweir-pickup/unix/smtpd_sender_restrictions=defer")
        trial.rewrite_tables({})
        [deferred] = send_test_mail(trial.site, trial.admin.folder)
        assert deferred["status"] == "problem" and "Try again later" in deferred["detail"]
        assert trial.site.mailweir.queue() == []


@pytest.mark.site(make_mta=Sendmail)
def test_on_sendmail(site: Site, each_store: str) -> None:
    site.start(each_store)
    [released] = send_test_mail(site, site.folder / "mta/sendmail.cf")
    assert released["status"] == "ok" and "relay mta: 250" in released["detail"]
    [mail] = site.delivered(1)
    assert mail.recipients == [BOB] and "X-Mailweir-Attempt" in mail.message


@pytest.mark.parametrize("address", ["bob", "-bob@example.net", "a@b, c@d", "a@b>\r\nX: y"])
def test_only_one_plain_address_is_taken(site: Site, address: str) -> None:
    result = site.mailweir.command("doctor", f"--test-mail={address}")
    assert result.returncode == os.EX_USAGE and "one plain address" in result.stderr
