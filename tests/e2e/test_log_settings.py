"""Levels for each module, and syslog."""

import re
import signal
import socket
import subprocess
import syslog
from contextlib import contextmanager, suppress
from typing import Iterator

import pytest

from harness.config import hold_all, rule, table
from harness.paths import PROGRAM
from harness.process import Process
from harness.site import ALICE, BOB, Site
from harness.wait import TIMEOUT


def test_a_reload_changes_the_level_of_each_module_alone(site: Site) -> None:
    limit = rule(per="sender", count=2)
    site.start(limit, table("log", milter="debug"))
    first = site.mta.queue_id(site.send(login="alice").reply)
    site.mailweir.reload(limit, table("log", level="error", store="debug"))
    second = site.mta.queue_id(site.send().reply)
    assert site.send().code == 451

    [accept], [charge] = site.mailweir.events("accept"), site.mailweir.events("charge")
    assert (accept.module, accept.queue_id, accept["to"]) == ("milter", first, f"<{BOB}>")
    assert accept["user"].startswith("alice")
    assert (charge.module, charge.queue_id, charge["key"], charge["count"]) == ("store", second, f"sender:{ALICE}", "1")
    assert site.mailweir.events("tempfail") == []


def test_the_sidecars_debug_log_has_the_smtp_dialogue_without_the_content(site: Site) -> None:
    site.start(hold_all(0), table("log", delayq="debug"))
    queue_id = site.mta.queue_id(site.send(content=b"Subject: private\r\n\r\nprivate\r\n").reply)
    site.mailweir.wait_for_events("release")
    dialogue = [event.fields for event in site.mailweir.events("smtp") if event.queue_id == queue_id]
    assert {"action": "smtp", "relay": "mta", "sent": f"MAIL FROM:<{ALICE}>"} in dialogue
    assert "queued as" in dialogue[-1]["received"]
    assert "private" not in site.mailweir.log()


@contextmanager
def milter_with_own_syslog(site: Site, *sections: str) -> Iterator[socket.socket]:
    """Starts the milter, and gives the socket at which its syslog lines arrive."""
    if subprocess.run(["unshare", "--mount", "true"], timeout=TIMEOUT).returncode != 0:
        pytest.skip("without a mount namespace, it would write to this machine's syslog")
    devices = site.folder / "dev"
    devices.mkdir()
    site.mailweir.configure(*sections, table("log", to="syslog"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as daemon:
        daemon.bind(str(devices / "log"))
        daemon.settimeout(TIMEOUT)
        site.mailweir.processes["milter"] = Process(
            ["unshare", "--mount", "sh", "-c", 'mount --no-mtab --bind "$0" /dev && exec "$@"', devices,
             PROGRAM, "--config", site.mailweir.config_file, "milter"], site.folder / "mailweir.log")
        yield daemon


def test_a_stop_logs_no_error_not_even_by_libmilter(site: Site) -> None:
    with milter_with_own_syslog(site, rule(per="sender", count=1)) as daemon:
        assert b"action=ready" in daemon.recv(4096)
        assert site.send().code == 250
        site.mailweir.stop("milter")
        daemon.setblocking(False)
        lines = []
        with suppress(BlockingIOError):
            while True:
                lines.append(daemon.recv(4096).decode())
    assert any("action=stop" in line for line in lines)
    assert [line for line in lines if int(line[1:].partition(">")[0]) % 8 <= syslog.LOG_WARNING] == []


def test_the_log_can_go_to_syslogs_mail_facility(site: Site) -> None:
    with milter_with_own_syslog(site, rule(always=True)) as daemon:
        milter = site.mailweir.processes["milter"]
        assert re.match(rf"<{syslog.LOG_MAIL | syslog.LOG_INFO}>.* mailweir\[{milter.pid}\]: info milter: action=ready",
                        daemon.recv(4096).decode())
        site.send("100%s%n@example.org")
        assert "from=<100%s%n@example.org>" in daemon.recv(4096).decode()

        site.mailweir.config_file.write_text(site.mailweir.config_file.read_text() + 'milter = "loud"\n')
        milter.send_signal(signal.SIGHUP)
        failure = daemon.recv(4096).decode()
        assert failure.startswith(f"<{syslog.LOG_MAIL | syslog.LOG_ERR}>")
        assert "is none of debug, info, warning, error" in failure
        assert site.mailweir.log() == ""

        site.mailweir.reload(table("log", to="stderr"))
        assert len(site.mailweir.events("reload")) == 1
