"""mailweir doctor finds each mistake, and its advice mends it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.config import hold_all, relay, rule, store
from harness.mailweir import Json
from harness.postfix_admin import ENVIRONMENT, PostfixAdmin
from harness.redis import Redis
from harness.sendmail import Sendmail
from harness.site import Site
from harness.wait import wait_until


@pytest.fixture
def admin(site: Site, monkeypatch: pytest.MonkeyPatch) -> PostfixAdmin:
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    site.start(hold_all())
    return PostfixAdmin(site)


def problems(site: Site, mta_config: Path) -> list[Json]:
    result = site.mailweir.command("doctor", "--mta-config", str(mta_config), "--json")
    found = [finding for finding in map(json.loads, result.stdout.splitlines()) if finding["status"] == "problem"]
    assert result.returncode == (os.EX_CONFIG if found else 0), result.stderr
    assert all(finding["mend"] for finding in found)
    return found


def failed_checks(site: Site, admin: PostfixAdmin) -> set[str]:
    return {finding["check"] for finding in problems(site, admin.folder)}


@pytest.mark.parametrize("check, edit", [
    ("order", ["-e", "smtpd_milters = OURS, inet:localhost:8891"]),
    ("order", ["-e", "smtpd_milters = OURS, OURS"]),
    ("bypass", ["-X", "non_smtpd_milters"]),
    ("bypass", ["-M", "other/unix=other unix n - n - - smtpd -o smtpd_milters=unix:dkim"]),
    ("listener", ["-P", "mailweir/unix/smtpd_milters=unix:dkim"]),
    ("listener", ["-PX", "mailweir/unix/smtpd_milters"]),
    ("content_filter", ["-P", "pickup/unix/content_filter=scan:[127.0.0.1]:10024"]),
    ("content_filter", ["-M", "back/unix=back unix n - n - - smtpd -o content_filter="]),
])
def test_a_mistake_in_postfix_is_found_and_the_printed_command_mends_it(
        site: Site, admin: PostfixAdmin, check: str, edit: list[str]) -> None:
    admin.postconf(*(word.replace("OURS", f"unix:{site.folder}/milter") for word in edit))
    found = problems(site, admin.folder)
    assert {finding["check"] for finding in found} == {check}
    if found[0]["mend"] == "mailweir setup postfix --apply":
        admin.setup("--apply")
    else:
        subprocess.run(["/bin/sh", "-ec", found[0]["mend"]], env=ENVIRONMENT, check=True)
    assert problems(site, admin.folder) == []


def test_only_an_old_postfix_needs_to_keep_original_recipients(site: Site, admin: PostfixAdmin) -> None:
    admin.postconf("-e", "enable_original_recipient = no")
    assert failed_checks(site, admin) == set()
    admin.postconf("-e", "mail_version = 3.2.0")
    assert failed_checks(site, admin) == {"original_recipient"}


def test_sockets_that_are_too_closed_or_too_open_are_found(site: Site, admin: PostfixAdmin) -> None:
    assert failed_checks(site, admin) == set()
    (site.folder / "milter").chmod(0o755)
    assert failed_checks(site, admin) == {"socket"}
    (site.folder / "milter").chmod(0o666)
    assert failed_checks(site, admin) == {"milter"}
    (site.folder / "milter").chmod(0o660)
    (admin.queue / "public").chmod(0o711)
    assert failed_checks(site, admin) == {"listener"}


def test_a_socket_outside_a_services_chroot_is_found(site: Site, admin: PostfixAdmin) -> None:
    admin.postconf("-F", "*/inet/chroot=y")
    [found] = problems(site, admin.folder)
    assert found["check"] == "socket" and "chroot" in found["detail"]


def test_processes_and_relays_that_are_down_are_found(site: Site, admin: PostfixAdmin) -> None:
    site.mailweir.configure(relay("other", f"unix:{site.folder}/nothing"))
    site.mailweir.stop("delayq")
    site.mailweir.stop("milter")
    assert failed_checks(site, admin) == {"milter", "sidecar", "relay"}


def test_a_tcp_listener_is_open_to_local_users(site: Site, admin: PostfixAdmin) -> None:
    site.mailweir.configure(relay("tcp", site.mta.port.address))
    assert any("any local user" in finding["detail"] for finding in problems(site, admin.folder))


def test_a_tempfail_rule_may_catch_the_sendmail_command(site: Site, admin: PostfixAdmin) -> None:
    site.mailweir.configure(rule(per="sender", count=1))
    assert problems(site, admin.folder) == []


@pytest.mark.site(make_mta=Sendmail)
@pytest.mark.parametrize("check, right, wrong", [
    ("order", "O InputMailFilters=mailweir", "O InputMailFilters=mailweir, scanner"),
    ("bypass", "Name=MTA,", "Name=MTA, InputMailFilters=scanner;dkim,"),
    ("listener", ", InputMailFilters=\n", "\n"),
    ("listener", "Name=mailweir, Addr=127.0.0.1,", "Name=mailweir,"),
    ("sendmail_command", "Name=mailweir-local", "Name=other"),
])
def test_a_mistake_in_sendmail_is_found(site: Site, check: str, right: str, wrong: str) -> None:
    site.start(hold_all(when={"local": True}))
    cf = site.folder / "wrong.cf"
    cf.write_text((site.folder / "mta/sendmail.cf").read_text().replace(right, wrong))
    assert {finding["check"] for finding in problems(site, cf)} == {check}


@pytest.mark.site(make_mta=Sendmail)
def test_setup_prints_the_lines_that_the_tested_sendmail_runs_with(site: Site) -> None:
    site.mailweir.configure()
    cf = (site.folder / "mta/sendmail.cf").read_text()
    lines = [line for line in site.mailweir.output("setup", "sendmail").splitlines() if not line.startswith("dnl")]
    [milter, listener] = (line.rsplit("`", 1)[1].removesuffix("')dnl") for line in lines)
    assert f"Xmailweir, {milter}\n" in cf
    assert f"O DaemonPortOptions={listener}\n" in cf


def test_a_full_redis_and_one_that_is_down_are_found(site: Site, admin: PostfixAdmin, redis: Redis) -> None:
    def details() -> str:
        return " ".join(finding["detail"] for finding in problems(site, admin.folder))

    site.mailweir.stop("milter")
    site.mailweir.configure(store(redis.url), hold_all())
    site.mailweir.start("milter")
    assert details() == ""
    redis.command("CONFIG", "SET", "maxmemory", 1)
    wait_until(lambda: details().startswith("Redis is full"), "doctor to find Redis full")
    redis.kill()
    wait_until(lambda: details().startswith("Redis is down"), "doctor to find Redis down")


def test_new_settings_for_redis_are_tried_before_the_restart(site: Site, admin: PostfixAdmin, redis: Redis) -> None:
    redis.command("ACL", "SETUSER", "mx", "on", ">right", "~{mailweir}:*", "+evalsha", "+eval", "+get")
    for password, prefix, causes in [("right", "mailweir", []), ("wrong", "mailweir", ["WRONGPASS"]),
                                     ("right", "other", ["NOPERM"])]:
        site.mailweir.configure(store(f"redis://mx:{password}@{redis.port.address}", prefix=prefix))
        assert [finding["detail"].split("says: ")[1].split()[0] for finding in problems(site, admin.folder)] == causes
    assert "does not count in Redis yet" in site.mailweir.command("doctor", "--mta-config", str(admin.folder)).stdout


def test_a_file_that_the_services_user_cannot_read_is_found(site: Site, admin: PostfixAdmin, redis: Redis) -> None:
    def trouble() -> list[Json]:
        return [finding for finding in problems(site, admin.folder) if finding["check"] == "files"]

    password, staff, key, certificate = (site.folder / name for name in ("password", "staff", "key", "certificate"))
    password.write_text("secret")
    staff.write_text("ann@example.org")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=mx", "-keyout", key,
                    "-out", certificate], check=True, capture_output=True)
    site.mailweir.configure(
        store(f"rediss://{redis.port.address}", password_file=str(password), cert_file=str(certificate),
              key_file=str(key)),
        rule(per="user", count=1, exempt={"user": f"file:{staff}"}))
    redis.kill()
    shutil.chown(site.mailweir.state_dir, "nobody")
    files = [site.mailweir.config_file, password, certificate, key, staff]
    for file in files:
        file.chmod(0o600)
    for file in files:
        [found] = trouble()
        assert "user nobody" in found["detail"] and str(file) in found["detail"]
        subprocess.run(["/bin/sh", "-ec", found["mend"].split(": ")[1].replace("FILE", str(file))], check=True)
    assert trouble() == []
