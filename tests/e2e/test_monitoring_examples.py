"""The alert rules, the dashboard and the manual, against promtool and the real metrics."""

import json
import re
from pathlib import Path

import pytest

from harness.config import rule, source, store, table
from harness.dns import Dnsmasq
from harness.monitor import Monitor, promtool
from harness.named_hop import feedback, wait_for_outcomes
from harness.paths import CHECKOUT
from harness.redis import Redis
from harness.site import Site

ALERTS = CHECKOUT / "examples/prometheus-alerts.yml"
DASHBOARD = CHECKOUT / "examples/grafana-dashboard.json"
MANUAL = CHECKOUT / "docs/reference/monitoring.md"

# Series with one sample a minute, and those of them that must differ for each alert to fire.
HEALTHY = {
    'up{job="mailweir"}': "1x90",
    'mailweir_up{process="milter"}': "1x90",
    "mailweir_store_up": "1x90",
    'mailweir_source_up{source="plans"}': "1x90",
    "mailweir_feedback_up": "1x90",
    "mailweir_backed_off_keys": "0x90",
    'mailweir_relay_up{relay="postfix"}': "1x90",
    'mailweir_queue_bytes{state="paced"}': "10x90",
    'mailweir_queue_bytes{state="manual"}': "40x90",
    "mailweir_queue_max_bytes": "100x90",
    "mailweir_hold_failures_total": "3x90",
    'mailweir_queue_messages{state="failed"}': "0x90",
    'mailweir_queue_oldest_age_seconds{state="paced"}': "600x90",
    'mailweir_queue_oldest_age_seconds{state="manual"}': "900000x90",
    "mailweir_queue_paused": "0x90",
    'mailweir_decision_duration_seconds_bucket{le="0.5"}': "0+100x90",
    'mailweir_decision_duration_seconds_bucket{le="5"}': "0+100x90",
    'mailweir_decision_duration_seconds_bucket{le="+Inf"}': "0+100x90",
}
TROUBLES = {
    "MailweirUnreachable": {'up{job="mailweir"}': "0x90"},
    "MailweirProcessDown": {'mailweir_up{process="milter"}': "0x90"},
    "MailweirStoreDown": {"mailweir_store_up": "0x90"},
    "MailweirRelayDown": {'mailweir_relay_up{relay="postfix"}': "0x90"},
    "MailweirSourceDown": {'mailweir_source_up{source="plans"}': "0x90"},
    "MailweirQueueNearlyFull": {'mailweir_queue_bytes{state="paced"}': "55x90"},
    "MailweirCannotHold": {"mailweir_hold_failures_total": "0+1x90"},
    "MailweirFailedMail": {'mailweir_queue_messages{state="failed"}': "1x90"},
    "MailweirSharedQueueDown": {'mailweir_shared_up{part="messages"}': "0x90"},
    "MailweirFrozenMail": {'mailweir_queue_messages{state="frozen"}': "1x90"},
    "MailweirOldBacklog": {'mailweir_queue_oldest_age_seconds{state="paced"}': "90000x90"},
    "MailweirPaused": {"mailweir_queue_paused": "1x90"},
    "MailweirFeedbackDown": {"mailweir_feedback_up": "0x90"},
    "MailweirThrottled": {"mailweir_backed_off_keys": "1x90"},
    "MailweirSlowDecisions": {'mailweir_decision_duration_seconds_bucket{le="0.5"}': "0+50x90"},
}


def names_in(text: str) -> set[str]:
    return {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"\bmailweir_\w+", text)}


def test_each_alert_fires_for_its_trouble_and_for_no_other(tmp_path: Path) -> None:
    promtool("check", "rules", "--lint-fatal", ALERTS)
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(TROUBLES)
    tests = [{"interval": "1m",
              "input_series": [{"series": series, "values": values} for series, values in (HEALTHY | trouble).items()],
              "promql_expr_test": [{
                  "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "80m",
                  "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []}]}
             for alert, trouble in {"": HEALTHY, **TROUBLES}.items()]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    promtool("test", "rules", tmp_path / "tests.yml")


@pytest.mark.named_hop
def test_each_metric_that_is_named_exists_and_each_that_exists_is_in_the_manual(
        site: Site, other_site: Site, monitor: Monitor, redis: Redis, dns: Dnsmasq, tmp_path: Path) -> None:
    other_site.start(store(redis.url))
    (site.folder / "vip.csv").write_text("key\n")
    site.start(monitor.section, store(redis.url), table("queue", shared=f"file://{tmp_path}"), source(file="vip.csv"),
               dns.section(), feedback(site), rule(per="provider", count=1, exempt={"sender": ["@example.com"]}))
    site.send(to=["bob@one.example"])
    site.send("uncovered@example.com")
    wait_for_outcomes(site, sent=2)
    site.mailweir.output("status")  # so that the relay has been tried
    real = names_in(monitor.request("/metrics")[1])
    assert set() < names_in(ALERTS.read_text()) <= real
    assert set() < names_in(DASHBOARD.read_text()) <= real
    assert names_in(MANUAL.read_text()) == real
