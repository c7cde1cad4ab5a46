"""Is it healthy? What Prometheus is told."""

import signal
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness import config
from harness.config import hold_all, paced, rule
from harness.mailweir import Role, run
from harness.monitor import Monitor, promtool
from harness.port import LOOPBACK
from harness.sink import Sink
from harness.site import Site
from harness.wait import TIMEOUT, wait_until


def family(metrics: dict[str, float], name: str) -> dict[str, float]:
    return {series.removeprefix(name): value for series, value in metrics.items() if series.startswith(name + "{")}


def test_one_scrape_has_the_verdicts_of_the_milter_and_the_queue_of_the_sidecar(site: Site, monitor: Monitor) -> None:
    site.start(monitor.section, paced(per="sender", count=1), rule("door", per="sender", count=4),
               rule("trial", per="sender", count=2, dry_run=True), rule("idle", per="user", count=1, action="reject"))
    assert site.burst(5) == [250, 250, 250, 250, 451]
    site.mailweir.output("queue", "release", site.mailweir.queue()[0]["id"])
    site.mailweir.wait_for_queue("paced", "paced")

    metrics = monitor.scrape()
    assert family(metrics, "verdicts_total") == {
        "{verdict=accept}": 1, "{verdict=hold}": 3, "{verdict=tempfail}": 1, "{verdict=reject}": 0}
    assert family(metrics, "rule_verdicts_total") == {
        "{rule=pace,verdict=hold}": 3, "{rule=door,verdict=tempfail}": 1, "{rule=trial,verdict=dry_run}": 2,
        "{rule=idle,verdict=reject}": 0}
    assert metrics["decision_duration_seconds_count"] == metrics["decision_duration_seconds_bucket{le=+Inf}"] == 4
    assert metrics["decision_duration_seconds_sum"] > 0
    assert metrics["queue_messages{state=paced}"] == 2
    assert metrics["queue_bytes{state=paced}"] == site.mailweir.spool_size()
    assert metrics["queue_oldest_age_seconds{state=paced}"] > metrics["queue_oldest_age_seconds{state=manual}"] == 0
    assert metrics["deliveries_total{relay=mta,result=released}"] == 1
    text = monitor.request("/metrics")[1]
    promtool("check", "metrics", stdin=text)
    assert "alice" not in text
    assert monitor.request("/healthz") == (200, "ok\n")


def test_mail_that_is_refused_returned_or_expired_is_counted(site: Site, monitor: Monitor, relay: Sink) -> None:
    relay.rcpt_replies = {"later@example.net": "450 4.2.0 Busy", "never@example.net": "550 5.1.1 Unknown"}
    relay.start()
    site.start(monitor.section, config.relay("bulk", relay.port.address), hold_all(0, relay="bulk"),
               config.table("queue", lifetime="2s", retry_min="1h"))
    site.send(to=["never@example.net"], login="alice")
    site.send(to=["later@example.net"])
    site.mailweir.wait_for_queue("failed")
    metrics = monitor.scrape()
    assert {labels: count for labels, count in family(metrics, "deliveries_total").items() if count} == {
        "{relay=bulk,result=refused}": 1, "{relay=bulk,result=deferred}": 1, "{relay=mta,result=returned}": 1}
    assert metrics["queue_expired_total"] == metrics["queue_messages{state=failed}"] == 1


def test_scrapes_alone_find_a_relay_that_is_down(site: Site, monitor: Monitor, relay: Sink) -> None:
    site.start(monitor.section, config.relay("bulk", relay.port.address))
    wait_until(lambda: family(monitor.scrape(), "relay_up") == {"{relay=mta}": 1, "{relay=bulk}": 0}, "both relays")
    assert monitor.request("/healthz") == (503, "degraded: relay bulk is down\n")


@pytest.mark.parametrize("dead, alive", [("milter", "delayq"), ("delayq", "milter")])
def test_either_process_tells_that_the_other_is_down(site: Site, monitor: Monitor, dead: Role, alive: Role) -> None:
    site.start(monitor.section)
    site.mailweir.kill(dead)
    assert family(monitor.scrape(), "up") == {f"{{process={dead}}}": 0, f"{{process={alive}}}": 1}
    assert monitor.request("/healthz") == (503, f"down: {dead} is down\n")
    promtool("check", "metrics", stdin=monitor.request("/metrics")[1])
    site.mailweir.start(dead)
    assert monitor.request("/healthz") == (200, "ok\n")


def test_a_sidecar_that_hangs_is_down(site: Site, monitor: Monitor) -> None:
    site.start(monitor.section)
    site.mailweir.processes["delayq"].send_signal(signal.SIGSTOP)
    assert family(monitor.scrape(), "up") == {"{process=milter}": 1, "{process=delayq}": 0}
    site.mailweir.kill("delayq")


def test_a_reload_opens_moves_and_closes_the_port(site: Site, monitor: Monitor) -> None:
    site.mailweir.configure()
    site.mailweir.start("run")
    site.mailweir.reload(monitor.section)
    assert monitor.request("/healthz") == (200, "ok\n")
    with closing(Monitor()) as other:
        site.mailweir.reload(other.section)
        assert other.request("/healthz") == (200, "ok\n")
        assert not monitor.port.is_listening()
        site.mailweir.reload()
        wait_until(lambda: not other.port.is_listening(), "the port to close")


def test_a_port_that_is_taken_stops_no_mail_and_is_used_once_it_is_free(site: Site, monitor: Monitor) -> None:
    with socket.create_server((LOOPBACK, monitor.port.number)):
        site.start(monitor.section)
        assert "Address already in use" in site.mailweir.wait_for_events("metrics_down")[0]["reason"]
        assert site.send().code == 250
    assert monitor.request("/healthz")[0] == 200


def test_clients_that_are_silent_or_wrong_do_not_keep_a_scrape_out(site: Site, monitor: Monitor) -> None:
    site.start(monitor.section)
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection((LOOPBACK, monitor.port.number), TIMEOUT))
                   for _ in range(40)]
        clients[-1].sendall(b"EHLO example.org\r\n")
        assert (clients[0].recv(1), clients[-1].recv(12)) == (b"", b"HTTP/1.1 400")
        assert monitor.request("/healthz?from=test") == (200, "ok\n")
    assert monitor.request("/healthz", "HEAD") == (200, "")
    assert (monitor.request("/")[0], monitor.request("/metrics", "DELETE")[0]) == (404, 405)


@pytest.mark.parametrize("listen", [9725, ":9725", "localhost:9725", "unix:metrics"])
def test_a_wrong_address_is_refused_with_an_example(tmp_path: Path, listen: str | int) -> None:
    (tmp_path / "mailweir.toml").write_text(config.table("metrics", listen=listen))
    result = run("--config", tmp_path / "mailweir.toml", "check")
    assert result.returncode == 78 and 'is not an IP address and a port, such as "127.0.0.1:9725"' in result.stderr
