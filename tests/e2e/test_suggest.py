"""What the packaged config does to thieves in a replay, and the config that replay suggests."""

import json
import tomllib
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Iterable

import pytest

from harness.maillog import Line, written
from harness.mailweir import run
from harness.openapi import described
from harness.paths import CHECKOUT
from harness.replay import log_of_one_message, replay
from harness.site import BOB, Site

PACKAGED = CHECKOUT / "dist/mailweir.toml"
DAY = 86400
START = datetime.now(timezone.utc) - timedelta(days=30)

Mail = tuple[float, str, str]  # the second, the login and the recipient


def log_of(site: Site, mail: Iterable[Mail]) -> list[Line]:
    site.start()
    lines = log_of_one_message(site)
    return [replace(line, time=START + timedelta(seconds=second),
                    text=line.text.replace("alice", login).replace(BOB, to))
            for second, login, to in sorted(mail) for line in lines]


def theft(per_day: int, days: int, start: int = 0) -> list[Mail]:
    return [(start + number * DAY / per_day, "stolen", f"v{number}@example.com") for number in range(per_day * days)]


@pytest.mark.parametrize("per_day, days, let_out, rule", [(2000, 1, 70, "user-strangers"),
                                                          (15, 20, 170, "user-strangers-monthly")])
def test_the_packaged_config_freezes_a_thief(site: Site, per_day: int, days: int, let_out: int, rule: str) -> None:
    before = [(-60 * DAY, "honest", BOB)]  # so that the rules' first weeks are over
    found = replay(log_of(site, before + theft(per_day, days)), PACKAGED.read_text())
    assert found.logs["recipients_let_out"] == let_out + 1
    assert found.of_keys("frozen_at", rule)["user:stolen@example.org"]


def test_the_packaged_config_is_a_short_dry_run() -> None:
    assert len(PACKAGED.read_text().splitlines()) <= 65
    assert {rule["dry_run"] for rule in tomllib.loads(PACKAGED.read_text())["rule"]} == {True}


def test_a_suggestion_lets_bulk_senders_earn_and_names_a_thief(site: Site, tmp_path: Path) -> None:
    users = [(day * DAY + user, f"u{user}", f"friend{day % 5}@example.net") for day in range(23) for user in range(12)]
    news = [(week * 7 * DAY + reader, "news", f"r{reader}@example.net") for week in range(4) for reader in range(750)]
    log = tmp_path / "mail.log"
    log.write_bytes(written(log_of(site, users + news + theft(200, 2, 15 * DAY))))
    with log.open() as stream:
        result = run("--config", PACKAGED, "replay", "--suggest", "--json", "-", stdin=stream.fileno())
    suggestion = described("Suggestion", json.loads(result.stdout))
    config = suggestion["config"]
    assert config == run("--config", PACKAGED, "replay", "--suggest", log).stdout

    daily, strangers, monthly, networks = tomllib.loads(config)["rule"]
    assert (daily["count"], strangers["count"], monthly["count"], networks["distinct"]) == (100, 35, 170, {"user": 15})
    assert all(rule["earn"] and rule["dry_run"] for rule in (daily, strangers, monthly, networks))
    assert "override" not in daily and list(strangers["override"]) == ["user:news@example.org"]  # for the cap
    assert "will earn their limits:\n#   user:news@example.org: 750 messages" in config
    assert "--since DURATION:\n#   user:stolen@example.org: " in config
    assert (suggestion["stopped"], suggestion["frozen_keys"]) == (365, 1)
    assert [(thief["let_out"], thief["frozen"]) for thief in suggestion["thieves"]] == [(35, True), (70, True)]


def test_a_suggestion_is_for_senders_where_nobody_logs_in(site: Site, tmp_path: Path) -> None:
    lines = [replace(line, text=line.text.split(", sasl_method")[0]) for line in log_of(site, theft(5, 1))]
    (tmp_path / "mail.log").write_bytes(written(lines))
    rules = tomllib.loads(run("--config", PACKAGED, "replay", "--suggest", tmp_path / "mail.log").stdout)["rule"]
    assert [(rule["per"], rule["notify"]) for rule in rules] == [("sender", ["postmaster"])] * 3


@pytest.mark.parametrize("let_out", [200, 60])
def test_learn_tells_of_a_thief_in_the_logs(site: Site, tmp_path: Path, let_out: int) -> None:
    stopped = START + timedelta(seconds=let_out * DAY / 200)
    lines = [line if line.time < stopped else replace(line, text=line.text.replace("status=sent", "status=bounced"))
             for line in log_of(site, theft(200, 1))]
    (tmp_path / "mail.log").write_bytes(written(lines))
    site.mailweir.reload(PACKAGED.read_text())
    assert "would have frozen user:stolen@" in site.mailweir.command("learn", str(tmp_path / "mail.log")).stderr
