"""Runs the replay command, and gathers real log lines for it."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from .mailweir import Json, run
from .maillog import Line, lines_of, written
from .openapi import described
from .site import BOB, Site
from .wait import wait_until


@dataclass(frozen=True)
class Replayed:
    logs: Json
    rules: dict[str, Json]
    keys: dict[tuple[str, str], Json]  # by rule and key

    def of_keys(self, field: str, rule: str = "limit") -> Json:
        return {key: found[field] for (name, key), found in self.keys.items() if name == rule}

    def peaks(self, metric: str = "count", rule: str = "limit") -> Json:
        return {key: peak[metric] for key, peak in self.of_keys("peak", rule).items()}


def replay(logs: Sequence[Line] | Sequence[Path], *sections: str, options: Sequence[str] = ()) -> Replayed:
    """Replays lines or files under a config of these sections."""
    with tempfile.TemporaryDirectory() as folder:
        config, log = Path(folder, "mailweir.toml"), Path(folder, "mail.log")
        config.write_text("\n".join(sections))
        log.write_bytes(written([line for line in logs if isinstance(line, Line)]))
        files = [path for path in logs if isinstance(path, Path)] or [log]
        result = run("--config", config, "replay", "--json", *options, *files)
    if result.returncode != 0 or result.stderr:
        raise RuntimeError(f"mailweir replay exited with {result.returncode}: {result.stderr}")
    summary, *objects = (described("Replayed" + found["type"].title(), found)
                         for found in map(json.loads, result.stdout.splitlines()))
    return Replayed(summary, {found["rule"]: found for found in objects if found["type"] == "rule"},
                    {(found["rule"], found["key"]): found for found in objects if found["type"] == "key"})


def settled_log(site: Site, deliveries: int) -> list[Line]:
    """The MTA's log once it tells of that many deliveries, and Postfix has removed all that it queued."""
    site.delivered(deliveries)

    def is_settled() -> bool:
        log = site.mta.log()
        removed = log.count(": removed\n")  # Postfix 3.10 also logs "removed (canceled)", of mail that it never queued.
        return log.count("(queue active)") == removed and removed + log.count("stat=Sent (2.0.0 Ok)") >= deliveries

    wait_until(is_settled, "the MTA to log its deliveries")
    return lines_of(site.mta.log())


def log_of_one_message(site: Site, to: Sequence[str] = (BOB,), login: str = "alice") -> list[Line]:
    """Sends one, and returns the lines that it caused."""
    deliveries = len(site.sink.deliveries)
    before = len(settled_log(site, deliveries))
    site.send(f"{login}@example.org", to, login=login)
    return settled_log(site, deliveries + 1)[before:]
