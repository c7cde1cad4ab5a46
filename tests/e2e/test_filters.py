"""Filters and tables of Postfix that could take mail round mailweir, or outsiders' mail to an [[identity]]."""

import os
import subprocess

import pytest

from harness.config import identity, rule
from harness.named_hop import feedback
from harness.postfix_admin import ENVIRONMENT
from harness.replay import replay, settled_log
from harness.site import ALICE, Site
from harness.wait import wait_until
from sites.comparison import compare_fates
from sites.content_filter import filtering
from sites.layout import Layout
from sites.parts import SMTP, checks, submitted, way_back
from sites.products import MODOBOA
from sites.trial import Trial, running

PROXIED_INBOUND = Layout(services={SMTP: {"smtpd_proxy_filter": "127.0.0.1:@proxy@"}, way_back(): {}},
                         filters={"proxy": "back"})


def set_up(trial: Trial) -> subprocess.CompletedProcess[str]:
    return trial.site.mailweir.command("setup", "postfix", "--mta-config", str(trial.admin.folder), "--apply")


def test_setup_refuses_a_proxy_filter_on_submission_and_its_mend_keeps_the_filter_and_limits_logins() -> None:
    with running(MODOBOA) as trial:
        settings, mail = trial.admin.settings(), submitted()
        refusal = set_up(trial)
        assert refusal.returncode == os.EX_CONFIG and "nothing was changed" in refusal.stderr
        assert "Done" not in refusal.stdout and trial.admin.settings() == settings

        mend = [line for line in refusal.stdout.splitlines() if line.strip().startswith("postconf")]
        subprocess.run(["/bin/sh", "-ec", "\n".join(mend)], env=ENVIRONMENT, check=True)
        trial.restart_postfix()
        compare_fates(trial, MODOBOA)
        trial.set_up()
        trial.site.mailweir.reload(rule(per="user", count=2))
        assert [trial.send(mail) for _ in range(3)] == [250, 250, 451]


def test_a_proxy_filter_without_logins_is_named_and_setup_does_not_say_done() -> None:
    with running(PROXIED_INBOUND) as trial:
        result = set_up(trial)
        assert result.returncode == 0 and "does not see all mail" in result.stdout and "Done" not in result.stdout
        assert any("smtpd_proxy_filter" in found["detail"] for found in trial.findings("warning"))


def test_doctor_names_a_redirect_in_header_checks() -> None:
    with running(checks("header_checks", "/^Subject: away/ REDIRECT away@example.net")) as trial:
        trial.set_up()
        assert ["says REDIRECT" in found["detail"] for found in trial.findings("warning")
                if found["check"] == "bypass"] == [True]


@pytest.mark.parametrize("layout, port, cause", [
    (Layout(main={"inet_interfaces": "all"}, services={"@open@ inet n - n - - smtpd": {}}), "open", "is open to them"),
    (PROXIED_INBOUND, "back", "may come back there from the smtpd_proxy_filter")], ids=["open_port", "proxy"])
def test_doctor_finds_an_identity_that_outsiders_mail_reaches(layout: Layout, port: str, cause: str) -> None:
    with running(layout) as trial:
        set_up(trial)
        trial.site.mailweir.reload(identity(when={"listener": [str(trial.port(port))]}))
        assert [cause in found["detail"] for found in trial.problems()] == [True]
        trial.site.mailweir.reload(identity(when={"local": True}))
        assert trial.problems() == []


@pytest.mark.named_hop
@pytest.mark.usefixtures("postfix_commands")
def test_mail_is_followed_through_an_lmtp_filter_that_replies_with_its_own_ids(site: Site) -> None:
    gone = [f"gone{number}@one.example" for number in range(6)]
    site.sink.rcpt_replies = dict.fromkeys(gone, "550 5.1.1 No such user")
    with filtering(site, "lmtp", xforward=True, own_ids=True):
        site.start(feedback(site), rule(per="user", count=100, failures=100))
        for address in gone:
            site.send(to=[address], login="alice")
        wait_until(lambda: [row["used"] for row in site.mailweir.json("usage", f"user:{ALICE}")] == [6, 6],
                   "six messages and six failures")
        replayed = replay(settled_log(site, 6), feedback(site), rule(per="user", failures=5))
        assert (replayed.logs["messages"], replayed.rules["limit"]["refused"]) == (6, 1)
