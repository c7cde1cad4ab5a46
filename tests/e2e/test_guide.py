"""The guide's month on a real Postfix: each of its commands is run, and prints what the guide shows."""

import os
import re
import shlex
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from harness.maillog import written
from harness.manual import PACKAGED, blocks_of, lines_not_printed, steps_of
from harness.message import compose
from harness.paths import CHECKOUT
from harness.postfix_admin import PostfixAdmin
from harness.replay import log_of_one_message
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

GUIDE = CHECKOUT / "docs/guide.md"
CONFIG = PACKAGED + "".join(blocks_of(GUIDE, "toml"))
THIEF = "127.0.0.9"


class Guide:
    def __init__(self, site: Site, log: Path) -> None:
        self._site = site
        self._log = log
        self.left = steps_of(GUIDE)

    def follow(self, *beginnings: str) -> None:
        """Runs the guide's next commands, which must begin with these words."""
        for beginning in beginnings:
            command, *shown = self.left.pop(0)
            assert command.startswith(beginning), command
            command = command.replace("/var/log/mail.log*", str(self._log)).replace("203.0.113.9", THIEF)
            words = shlex.split(command.partition(">")[0], comments=True)
            if words[0] in ("setup", "doctor"):
                words += ["--mta-config", str(PostfixAdmin(self._site).folder)]
            if words[0] == "approve" or words[:2] in (["queue", "delete"], ["queue", "release"]):
                words.append("--yes")
            result = self._site.mailweir.command(*words)
            printed = result.stdout + result.stderr
            assert (result.returncode, lines_not_printed(shown, printed)) == (os.EX_OK, []), f"{command}\n{printed}"


def write_month_of_logs(site: Site, file: Path) -> None:
    lines, now = log_of_one_message(site), datetime.now(timezone.utc)
    file.write_bytes(written([
        replace(line, time=now - timedelta(days=days, minutes=minutes), text=line.text.replace("alice", login))
        for days in range(35, 0, -1) for minutes, login in ((2, "alice"), (1, "bob")) for line in lines]))


def send_to_strangers(site: Site, count: int, subject: str, login: str, source: str = "127.0.0.1") -> None:
    with site.connect(login=login, source=source) as client:
        for number in range(count):
            to = f"{subject.split()[0].lower()}{number}@example.net"
            assert client.send(f"{login}@example.org", [to], compose(subject.replace("#", str(number)))).code == 250


def wait_for_held(site: Site, login: str, state: str, count: int) -> None:
    selectors = ("--user", f"{login}@example.org", "--state", state)
    wait_until(lambda: len(site.mailweir.json("queue", "list", *selectors)) == count, f"{count} to be {state}")


@pytest.mark.usefixtures("postfix_commands")
def test_the_guide_from_its_first_command_to_its_last(site: Site, tmp_path: Path) -> None:
    mailweir, guide = site.mailweir, Guide(site, tmp_path / "mail.log")
    site.start()
    write_month_of_logs(site, tmp_path / "mail.log")
    mailweir.reload(CONFIG)
    guide.follow("setup postfix --apply", "status", "learn", "replay")

    send_to_strangers(site, 90, "Invitation", "bob")
    guide.follow("report")
    site.send("webmail@example.org", [f"guest{number}@example.net" for number in range(30)])
    guide.follow("status")
    mailweir.configure(CONFIG.replace("dry_run = true\n", ""))
    guide.follow("check", "reload")

    send_to_strangers(site, 12, "Reminder", "bob")
    wait_for_held(site, "bob", "paced", 12)
    guide.follow("why", "usage", "trace", "approve", *["override set"] * 3)
    wait_for_held(site, "bob", "paced", 0)
    send_to_strangers(site, 3, "Programme", "bob")
    assert {row["used"] for row in mailweir.json("usage", "user:bob@example.org")} == {3}

    send_to_strangers(site, 150, "You have won # dollars", "alice", THIEF)
    wait_for_held(site, "alice", "frozen", 80)
    site.send(ALICE, [BOB], compose("Minutes"), login="alice")
    wait_for_held(site, "alice", "frozen", 81)
    guide.follow("frozen", "queue list", "queue delete", "thaw", "trace", "doctor")
    assert guide.left == []
    mailweir.wait_for_queue()
    subjects = [mail.subject for mail in site.delivered()]
    assert (subjects.count("Minutes"), subjects.count("Reminder")) == (1, 12)
    assert sum(subject.startswith("You have won") for subject in subjects) == 70


def test_on_a_server_without_logs_the_guides_caps_give_each_login_twice_the_limits(site: Site) -> None:
    capped = re.sub(r"earn = (true|\{ (times = \d).*?\})",
                    lambda earn: f"earn = {{ {earn[2] + ', ' if earn[2] else ''}up_to = 2 }}", CONFIG)
    assert all(f"`{line}`" in GUIDE.read_text() for line in re.findall(r"earn = \{ (?:times = 2|up_to).*?\}", capped))
    site.start(capped.replace("dry_run = true\n", ""))
    limits = {(row["rule"], row["metric"]): row["limit"] for row in site.mailweir.json("usage", f"user:{ALICE}")}
    assert (limits["user-daily", "count"], limits["user-strangers", "count"],
            limits["user-strangers-monthly", "count"]) == (400, 140, 340)
