"""Limits that a key earns, from logs and from its own mail."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

from harness.config import paced, store
from harness.maillog import repeated, written
from harness.redis import Redis
from harness.replay import log_of_one_message, replay
from harness.site import ALICE, Site

DAY = 86400
RULE = paced("limit", per="user", period="1d", count=2, earn={"times": 2, "up_to": 10}, freeze_backlog=100)
START = datetime.now(timezone.utc) - timedelta(days=40)


def limit_of(site: Site, login: str = ALICE) -> tuple[int, str]:
    [row] = site.mailweir.json("usage", f"user:{login}")
    return row["limit"], row["limit_from"]


def test_a_new_rule_has_the_cap_until_learn_has_covered_its_first_weeks(site: Site, each_store: str,
                                                                        tmp_path: Path) -> None:
    site.start()
    seconds = [0, *range(20 * DAY, 20 * DAY + 4), *range(38 * DAY, 38 * DAY + 9)]
    (tmp_path / "mail.log").write_bytes(written(repeated(log_of_one_message(site), seconds, START)))
    site.mailweir.stop("milter")
    site.mailweir.configure(each_store, RULE)
    site.mailweir.start("milter")
    assert limit_of(site) == (20, "earned")
    assert "limit is new, and stops little or nothing until" in site.mailweir.output("status")
    assert "stops little or nothing until" in site.mailweir.output("report")

    assert site.mailweir.json("learn", str(tmp_path / "mail.log"))[0]["earning_keys"] == 1
    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert site.mailweir.json("status")[0]["first_weeks"] == {}
    assert (limit_of(site), limit_of(site, "bob@example.org")) == ((8, "earned"), (2, "rule"))
    assert "0 of 8 messages in 1d, which it has earned" in site.mailweir.output(
        "explain", "--user", ALICE, "--recipient", "x@example.net")
    for _ in range(9):
        site.send(login="alice")
    site.mailweir.wait_for_queue("paced")

    site.mailweir.output("reset", ALICE)
    assert limit_of(site) == (8, "earned")
    site.mailweir.output("thaw", ALICE, "--reset", "--since", "30d")
    assert limit_of(site) == (2, "rule")


def test_an_emptied_redis_gets_back_what_was_earned(site: Site, redis: Redis, tmp_path: Path) -> None:
    site.start()
    (tmp_path / "mail.log").write_bytes(written(repeated(log_of_one_message(site), [0, 1, 2, 35 * DAY], START)))
    site.mailweir.stop("milter")
    site.mailweir.configure(store(redis.url), RULE)
    site.mailweir.start("milter")
    site.mailweir.output("learn", str(tmp_path / "mail.log"))
    redis.command("FLUSHALL")
    site.mailweir.wait_for_events("store_refilled")
    assert (limit_of(site), limit_of(site, "bob@example.org")) == ((6, "earned"), (2, "rule"))


def test_a_replay_lets_keys_earn(site: Site) -> None:
    site.start()
    seconds = [*range(3), *range(30 * DAY, 30 * DAY + 7)]
    found = replay(repeated(log_of_one_message(site), seconds, START), RULE)
    assert found.rules["limit"]["held"] == 1 and "stops little or nothing until" in found.rules["limit"]["caveat"]
