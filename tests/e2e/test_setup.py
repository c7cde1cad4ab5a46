"""mailweir setup postfix, on a running Postfix that knows nothing of mailweir."""

import os
import subprocess

import pytest

from harness.config import hold_all, rule
from harness.postfix_admin import ENVIRONMENT, PostfixAdmin
from harness.site import Site
from harness.wait import wait_until

DKIM = "{ inet:localhost:1, default_action=accept }"


@pytest.fixture
def admin(site: Site, monkeypatch: pytest.MonkeyPatch) -> PostfixAdmin:
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    admin = PostfixAdmin(site)
    admin.postconf("-X", "smtpd_milters", "non_smtpd_milters", "milter_default_action")
    admin.postconf("-MX", "mailweir/unix")
    site.start(hold_all())
    return admin


def ours(site: Site, action: str = "tempfail") -> str:
    return f"{{unix:{site.folder}/milter,default_action={action}}}"


def add_service(admin: PostfixAdmin, name: str, options: str) -> None:
    admin.postconf("-M", f"{name}/unix={name} unix n - n - - {options}")


def test_after_apply_mail_is_held_and_released_and_undo_waits_for_the_queue(site: Site, admin: PostfixAdmin) -> None:
    before = admin.settings()
    admin.setup("--apply")
    wait_until(lambda: "reload" in site.mta.log() and (admin.queue / "public/mailweir").exists(), "the reload")
    assert site.send().code == 250
    site.mailweir.wait_for_queue("manual")

    assert "mail is still held" in admin.setup("--undo")
    site.mailweir.output("queue", "release", "--all", "--yes")
    assert "X-Mailweir-Attempt" in site.delivered(1)[0].message
    site.mailweir.wait_for_queue()
    admin.setup("--undo")
    assert admin.settings() == before


@pytest.mark.parametrize("mistake", [
    rule("old", per="sender", count=1, exempt={"user": ["hash:/etc/postfix/vip"]}), "[nonsense]\n"],
    ids=["an item", "a table"])
def test_a_config_that_check_refuses_does_not_stop_the_undo(site: Site, admin: PostfixAdmin, mistake: str) -> None:
    before = admin.settings()
    admin.setup("--apply")
    with site.mailweir.config_file.open("a") as config:
        config.write(mistake)
    assert site.mailweir.command("check").returncode == os.EX_CONFIG
    admin.setup("--undo", "--all")
    assert admin.settings() == before


def test_without_apply_it_changes_nothing_and_prints_commands_that_a_shell_can_run(admin: PostfixAdmin) -> None:
    before = admin.settings()
    script = admin.setup()
    assert admin.settings() == before
    subprocess.run(["/bin/sh", "-ec", script], env=ENVIRONMENT, check=True)
    assert "nothing to change" in admin.setup()


@pytest.mark.parametrize("ending", ["", "\n# the end"], ids=["a setting", "a comment"])
def test_files_whose_last_line_has_no_end_are_set_up_like_others(admin: PostfixAdmin, ending: str) -> None:
    before = admin.settings()
    admin.setup("--apply")
    expected = admin.settings()
    admin.setup("--undo")
    for file in (admin.folder / "main.cf", admin.folder / "master.cf"):
        file.write_text(file.read_text().rstrip() + ending)
    admin.setup("--apply")
    assert admin.settings() == expected
    admin.setup("--undo")
    assert admin.settings() == before


def test_an_option_that_postconf_would_damage_stops_setup_and_doctor(site: Site, admin: PostfixAdmin) -> None:
    master = admin.folder / "master.cf"
    text = "own unix n - n - - smtpd\n  -ocontent_filter=scan:\n" + master.read_text()
    master.write_text(text)
    for command in (["setup", "postfix", "--apply"], ["doctor"]):
        result = site.mailweir.command(*command, "--mta-config", str(admin.folder))
        assert result.returncode == os.EX_CONFIG
        assert "-ocontent_filter=scan: in master.cf line 2" in result.stdout + result.stderr
    assert master.read_text() == text


def test_other_milters_stay_first_in_every_list_and_undo_leaves_them_as_they_were(
        site: Site, admin: PostfixAdmin) -> None:
    add_service(admin, "own", "smtpd -o smtpd_milters=unix:one,{unix:two,default_action=accept}")
    add_service(admin, "none", "smtpd -o smtpd_milters=")
    add_service(admin, "same", "smtpd -o smtpd_milters=$non_smtpd_milters")
    add_service(admin, "local", "cleanup -o non_smtpd_milters=unix:one")
    add_service(admin, "filtered", "smtpd -o content_filter= -o smtpd_milters=")
    admin.postconf("-e", f"smtpd_milters = {DKIM}", "non_smtpd_milters = " + DKIM)
    before = admin.settings()
    add_service(admin, "own", "smtpd -o { smtpd_milters = unix:one { unix:two, default_action = accept } }")

    admin.setup("--apply")
    assert admin.postconf("-h", "smtpd_milters") == admin.postconf("-h", "non_smtpd_milters") == f"{DKIM}, {ours(site)}"
    lists = admin.postconf("-P", "*/*/smtpd_milters", "local/*/*").splitlines()
    assert [line.strip() for line in lists if not line.startswith("mailweir-")] == [
        f"own/unix/smtpd_milters = unix:one,{{unix:two,default_action=accept}},{ours(site)}",
        f"none/unix/smtpd_milters = {ours(site)}",
        "same/unix/smtpd_milters = $non_smtpd_milters",
        f"local/unix/non_smtpd_milters = unix:one,{ours(site)}",
        "filtered/unix/smtpd_milters =",
        "mailweir/unix/smtpd_milters ="]
    assert "nothing to change" in admin.setup("--apply")

    admin.setup("--undo")
    assert admin.settings() == before


@pytest.mark.parametrize("smtpd, non_smtpd, expected", [
    ("OLD, unix:scan", "$smtpd_milters", ["unix:scan, OURS", "$smtpd_milters"]),
    ("${non_smtpd_milters}", "unix:dkim", ["${non_smtpd_milters}", "unix:dkim, OURS"]),
    ("unix:dkim", "$smtpd_milters unix:scan", ["unix:dkim, OURS", "unix:dkim,unix:scan, OURS"]),
    ("OLD unix:dkim OLD", "", ["unix:dkim, OURS", "OURS"]),
])
def test_mailweir_ends_up_once_and_last_however_the_lists_are_written(
        site: Site, admin: PostfixAdmin, smtpd: str, non_smtpd: str, expected: list[str]) -> None:
    admin.postconf("-e", "smtpd_milters = " + smtpd.replace("OLD", f"unix:{site.folder}/milter"),
                   "non_smtpd_milters = " + non_smtpd)
    admin.setup("--apply")
    lists = admin.postconf("-h", "smtpd_milters", "non_smtpd_milters")
    assert lists.replace(ours(site), "OURS").splitlines() == expected


def test_the_chosen_failure_action_lets_mail_pass_and_outlasts_a_second_run(site: Site, admin: PostfixAdmin) -> None:
    admin.setup("--apply", "--on-failure", "accept")
    assert "nothing to change" in admin.setup()
    assert admin.postconf("-h", "smtpd_milters") == ours(site, "accept")
    site.mailweir.stop("milter")
    assert site.send().code == 250


def test_a_running_postfix_is_not_pointed_at_a_milter_that_is_down(site: Site, admin: PostfixAdmin) -> None:
    before = admin.settings()
    site.mailweir.stop("milter")
    result = site.mailweir.command("setup", "postfix", "--mta-config", str(admin.folder), "--apply")
    assert (result.returncode, admin.settings()) == (os.EX_UNAVAILABLE, before)
    assert "start it first" in result.stderr
