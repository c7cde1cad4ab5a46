"""What `mailweir replay` takes for a large Postfix log."""

import json
import os
import random
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Iterator

from harness.config import rule
from harness.paths import PROGRAM

from .figures import MB, Figure, Sizes
from .rig import megabytes, require

_LOGINS = 5_000
_CLIENTS = 65_000


def replay(sizes: Sizes) -> Iterator[Figure]:
    by_login = rule("login", per="user", period="1h", count=100)
    more = rule("client", per="client", period="1h", count=100) + rule("to", per="recipient", period="1h", count=100)
    with tempfile.TemporaryDirectory(prefix="mailweir-replay-") as folder:
        log, config = Path(folder, "mail.log"), Path(folder, "mailweir.toml")
        with log.open("w") as file:
            file.writelines(_log_lines(sizes.backlog))
        yield Figure("the log", log.stat().st_size / MB, "MB")
        for name, rules in ("a rule for each login", by_login), ("and for each client and recipient", by_login + more):
            config.write_text(rules)
            seconds, peak = _run(config, log, sizes.backlog)
            yield Figure(f"{name}: CPU time", seconds, "s")
            yield Figure(f"{name}: peak", peak, "MB")


def _log_lines(messages: int) -> Iterator[str]:
    """A message comes every two seconds, for one or two new recipients."""
    dice, start = random.Random(1), datetime(2026, 1, 1, tzinfo=timezone.utc)
    for number in range(messages):
        head = f"{(start + timedelta(seconds=2 * number)).isoformat(timespec='microseconds')} mx postfix"
        queue_id, login, client = f"4{number:010X}", f"user{dice.randrange(_LOGINS)}@example.org", number % _CLIENTS
        recipients = dice.randint(1, 2)
        yield (f"{head}/smtpd[1]: {queue_id}: client=unknown[10.0.{client >> 8}.{client & 255}], sasl_method=PLAIN, "
               f"sasl_username={login}\n{head}/cleanup[2]: {queue_id}: message-id=<{number}@example.org>\n"
               f"{head}/qmgr[3]: {queue_id}: from=<{login}>, size=4096, nrcpt={recipients} (queue active)\n")
        for place in range(recipients):
            yield (f"{head}/smtp[4]: {queue_id}: to=<r{number}.{place}@example.net>, relay=mx.example.net[192.0.2.1]"
                   ":25, delay=0.5, delays=0.1/0/0.2/0.2, dsn=2.0.0, status=sent (250 2.0.0 Ok)\n")
        yield f"{head}/qmgr[3]: {queue_id}: removed\n"


def _run(config: Path, log: Path, messages: int) -> tuple[float, float]:
    """Returns the seconds of CPU time, and the peak in megabytes."""
    report, peak, before = log.with_suffix(".json"), 0.0, os.times()
    with report.open("w") as output:
        process = subprocess.Popen([PROGRAM, "--config", config, "replay", "--json", log], stdout=output)
    # The peak that the kernel reports at a process's end would include this parent's.
    while process.poll() is None:
        with suppress(OSError, LookupError, StopIteration):
            peak = max(peak, megabytes(process.pid, "VmHWM"))
        time.sleep(0.05)
    after = os.times()
    require(json.loads(report.read_text().partition("\n")[0])["messages"] == messages, "replay has missed messages")
    return after.children_user + after.children_system - before.children_user - before.children_system, peak
