"""Is it healthy? What `mailweir status` answers."""

import json
from pathlib import Path

import pytest

from harness import config
from harness.config import hold_all, paced, rule, store
from harness.mailweir import Json, Role, run
from harness.message import compose
from harness.monitor import Monitor
from harness.redis import Redis
from harness.sink import Sink
from harness.site import Site
from harness.wait import wait_until


def status(site: Site) -> Json:
    report: Json = json.loads(site.mailweir.command("status", "--json").stdout)
    return report


def is_healthy(site: Site) -> bool:
    return site.mailweir.command("status").returncode == 0


def exit_codes(site: Site) -> tuple[int, ...]:
    formats: list[list[str]] = [[], ["--json"], ["--nagios"]]
    return tuple(site.mailweir.command("status", *flags).returncode for flags in formats)


@pytest.mark.both_mtas
def test_a_healthy_site_shows_its_verdicts_and_its_backlog(site: Site) -> None:
    site.start(paced(per="sender", count=1), rule("door", per="sender", count=3))
    assert site.burst(4) == [250, 250, 250, 451]
    oldest, newest = site.mailweir.wait_for_queue("paced", "paced")
    site.mailweir.output("queue", "hold", newest["id"])
    site.mailweir.output("queue", "pause")

    report = status(site)
    assert (report["health"], report["problems"], exit_codes(site)) == ("ok", [], (0, 0, 0))
    assert [part["state"] for part in (report["milter"], report["delayq"], report["store"], *report["relays"])] \
        == ["up"] * 4
    assert report["verdicts"] == {"accept": 1, "hold": 2, "tempfail": 1, "reject": 0}
    queue = report["queue"]
    assert (queue["messages"], queue["size"], queue["paused"]) == (2, site.mailweir.spool_size(), True)
    assert queue["oldest"] == {"id": oldest["id"], "arrived": oldest["arrived"]}
    assert queue["states"]["manual"]["oldest"]["id"] == newest["id"]
    assert queue["states"]["failed"] == {"messages": 0, "size": 0, "oldest": None}
    text = site.mailweir.output("status")
    assert text.startswith("ok\n") and f"the oldest is {oldest['id']}" in text and "PAUSED" in text
    assert site.mailweir.output("status", "--nagios") == f"MAILWEIR OK | messages=2 size={queue['size']}B\n"


@pytest.mark.parametrize("role, unknown", [("milter", "store"), ("delayq", "queue")])
def test_a_process_that_is_down_is_named(site: Site, role: Role, unknown: str) -> None:
    site.start()
    site.mailweir.kill(role)
    report = status(site)
    assert (report["health"], report["problems"], exit_codes(site)) == ("down", [f"{role} is down"], (69, 69, 2))
    assert "is not running" in report[role]["reason"] and report[unknown] is None


def test_a_relay_is_found_down_and_up_again_with_no_mail_for_it(site: Site, relay: Sink) -> None:
    site.start(config.relay("bulk", relay.port.address, connections=2))
    report = status(site)
    assert (report["problems"], exit_codes(site)) == (["relay bulk is down"], (75, 75, 1))
    down = report["relays"][1]
    assert "Connection refused" in down["reason"] and down["last_drop"]["time"] == down["since"]

    relay.start()
    wait_until(lambda: is_healthy(site), "the relay to be found")
    site.mailweir.reload(config.relay("bulk", relay.port.address, connections=3))
    up = status(site)["relays"][1]
    assert up["last_drop"]["time"] == down["since"] and up["last_drop"]["seconds"] >= 1
    assert up["connections"] == {"busy": 0, "idle": 1, "max": 3}
    assert f"last dropped at {down['since']}, for " in site.mailweir.output("status")


def test_a_relay_that_greets_but_fails_all_mail_is_down_while_that_mail_waits(site: Site, relay: Sink) -> None:
    relay.data_reply = "451 4.3.0 Disk full"
    relay.start()
    site.start(config.relay("bulk", relay.port.address), hold_all(0, relay="bulk"),
               config.table("queue", retry_min="1h"))
    site.burst(3)
    site.mailweir.wait_for_events("relay_down")
    site.mailweir.wait_for_queue("retrying", "retrying", "retrying")
    wait_until(lambda: bool(status(site)["relays"][1]["connections"]["idle"]), "a connection")
    bulk = status(site)["relays"][1]
    assert (bulk["state"], bulk["reason"], bulk["deliveries"]["deferred"]) == ("down", relay.data_reply, 3)
    site.mailweir.output("queue", "delete", "--all", "--yes")
    wait_until(lambda: is_healthy(site), "the relay to be given another chance")


@pytest.mark.parametrize("on_failure, health", [("local", "degraded"), ("tempfail", "down")])
def test_an_outage_of_redis_is_shown_and_remembered(
        site: Site, redis: Redis, monitor: Monitor, on_failure: str, health: str) -> None:
    site.start(store(redis.url, on_failure=on_failure), monitor.section)
    assert status(site)["store"]["last_drop"] is None
    redis.kill()
    site.mailweir.wait_for_events("store_down")
    report = status(site)
    assert (report["health"], report["store"]["kind"], report["store"]["state"]) == (health, "redis", "down")
    assert monitor.scrape()["store_up"] == 0
    assert monitor.request("/healthz") == (503, f"{health}: the store is down\n")
    redis.start()
    site.mailweir.wait_for_events("store_up")
    after = status(site)
    assert (after["health"], after["store"]["last_drop"]["time"]) == ("ok", report["store"]["since"])


@pytest.mark.parametrize("on_failure, health", [("local", "degraded"), ("tempfail", "down")])
def test_a_full_redis_is_told_from_an_outage(site: Site, redis: Redis, on_failure: str, health: str) -> None:
    site.start(store(redis.url, on_failure=on_failure))
    redis.command("CONFIG", "SET", "maxmemory", 1)
    site.mailweir.wait_for_events("store_down")
    text = site.mailweir.command("status").stdout
    assert text.startswith(f"{health}: Redis is full\n") and "FULL for" in text and "maxmemory" in text
    redis.kill()
    wait_until(lambda: "the store is down" in status(site)["problems"], "the outage to be seen")


def test_a_nearly_full_queue_is_a_problem(site: Site, monitor: Monitor) -> None:
    site.start(hold_all(), config.table("queue", max_size="10k"), monitor.section)
    content = compose(body=(b"x" * 78 + b"\r\n") * 108)
    assert [site.send(content=content).code for _ in range(2)] == [250, 451]
    site.mailweir.wait_for_queue("manual")
    assert status(site)["problems"] == ["the queue is nearly full"]
    assert monitor.scrape()["hold_failures_total"] == 1


def test_frozen_keys_and_long_waits_are_shown_and_fail_a_check_only_past_a_threshold(
        site: Site, monitor: Monitor) -> None:
    mailweir = site.mailweir
    mailweir.shift_clock(-3 * 86400)
    site.start(hold_all(), monitor.section)
    site.send()
    mailweir.wait_for_queue("manual")
    mailweir.output("freeze", "sender:a|b@example.org")
    mailweir.close()
    mailweir.shift_clock(0)
    mailweir.start("milter", "delayq")
    notes = ["mail is frozen for 1 key", "manual mail has waited for more than 3d"]
    assert mailweir.output("status", "--nagios").startswith(
        f"MAILWEIR OK: {', '.join(notes)}; frozen: sender:a?b@example.org | messages=1 ")
    assert (status(site)["notes"], status(site)["frozen_keys"]) == (notes, ["sender:a|b@example.org"])
    assert monitor.request("/healthz") == (200, "ok\n") and monitor.scrape()["frozen_keys"] == 1

    mailweir.reload(hold_all(), monitor.section, config.table("status", frozen_keys=2, operator_wait="4d"))
    assert status(site)["health"] == "ok"
    mailweir.reload(hold_all(), monitor.section, config.table("status", frozen_keys=1, operator_wait="2d"))
    assert monitor.request("/healthz") == (
        503, "degraded: mail is frozen for 1 key, manual mail has waited for more than 2d\n")


def test_a_config_that_cannot_be_read_is_not_taken_for_an_outage(tmp_path: Path) -> None:
    assert run("--config", tmp_path / "missing", "status").returncode == 78
    result = run("--config", tmp_path / "missing", "status", "--nagios")
    assert result.returncode == 3 and result.stdout.startswith("MAILWEIR UNKNOWN: cannot read")
