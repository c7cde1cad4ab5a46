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


@pytest.mark.parametrize("per_day, days, let_out", [(2000, 2, 60), (100, 10, 120)])
def test_the_packaged_config_freezes_a_thief(site: Site, per_day: int, days: int, let_out: int) -> None:
    found = replay(log_of(site, theft(per_day, days)), PACKAGED.read_text())
    assert found.logs["recipients_let_out"] == let_out
    assert found.of_keys("frozen_at", "user-strangers")["user:stolen@example.org"]


def test_a_suggestion_has_overrides_for_bulk_senders_but_none_for_a_thief(site: Site, tmp_path: Path) -> None:
    users = [(day * DAY + user, f"u{user}", f"friend{day % 5}@example.net") for day in range(21) for user in range(30)]
    news = [(week * 7 * DAY + reader, "news", f"r{reader}@example.net") for week in range(3) for reader in range(300)]
    log = tmp_path / "mail.log"
    log.write_bytes(written(log_of(site, users + news + theft(100, 12, 2 * DAY))))
    with log.open() as stream:
        result = run("--config", PACKAGED, "replay", "--suggest", "--json", "-", stdin=stream.fileno())
    suggestion = json.loads(result.stdout)
    config = suggestion["config"]
    assert config == run("--config", PACKAGED, "replay", "--suggest", log).stdout

    hourly, strangers = tomllib.loads(config)["rule"]
    assert (hourly["count"], strangers["count"]) == (50, 30)
    assert hourly["override"] == strangers["override"] == {
        "user:news@example.org": {"count": 450, "recipients": 450}}
    assert '#"user:stolen@example.org" = {' in config

    found = replay([log], config)
    assert found.logs["stopped"] == suggestion["stopped"] == 1170 and suggestion["frozen_keys"] == 1
    assert "1170 of them (43%) would have waited" in config
    assert [(thief["let_out"], thief["frozen"]) for thief in suggestion["thieves"]] == [(30, True), (60, True)]


@pytest.mark.parametrize("let_out", [200, 60])
def test_learn_tells_of_a_thief_in_the_logs(site: Site, tmp_path: Path, let_out: int) -> None:
    stopped = START + timedelta(seconds=let_out * DAY / 200)
    lines = [line if line.time < stopped else replace(line, text=line.text.replace("status=sent", "status=bounced"))
             for line in log_of(site, theft(200, 1))]
    (tmp_path / "mail.log").write_bytes(written(lines))
    site.mailweir.reload(PACKAGED.read_text())
    assert "would have frozen user:stolen@" in site.mailweir.command("learn", str(tmp_path / "mail.log")).stderr
