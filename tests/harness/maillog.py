"""An MTA's real log, written again at other times and as other loggers would have it."""

import json
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Callable, Iterable

_LINE = re.compile(r"^\w{3} [ \d]\d \d\d:\d\d:\d\d (\S+) ([\w/-]+)\[(\d+)\]: (.*)$", re.MULTILINE)
_ZONE = timezone(timedelta(hours=-3, minutes=-30))

NOON = datetime(2024, 3, 5, 12, tzinfo=timezone.utc)


@dataclass(frozen=True)
class Line:
    time: datetime
    host: str
    program: str
    pid: str
    text: str

    def led_by(self, stamp: str) -> str:
        return f"{stamp} {self.host} {self.program}[{self.pid}]: {self.text}"


def lines_of(log: str, time: datetime = NOON) -> list[Line]:
    """All at one time."""
    return [Line(time, *fields) for fields in _LINE.findall(log)]


def repeated(lines: list[Line], seconds: Iterable[float], start: datetime = NOON) -> list[Line]:
    """The same traffic at each of these times, and so with its queue IDs used again."""
    return [replace(line, time=start + timedelta(seconds=offset)) for offset in seconds for line in lines]


def _journal_entry(line: Line) -> str:
    return json.dumps({"__REALTIME_TIMESTAMP": f"{line.time.timestamp() * 1e6:.0f}", "_HOSTNAME": line.host,
                       "SYSLOG_IDENTIFIER": line.program, "_PID": line.pid, "MESSAGE": line.text})


# Those without a zone are in UTC.
FORMATS: dict[str, Callable[[Line], str]] = {
    "classic": lambda line: line.led_by(f"{line.time:%b %e %T}"),
    "rfc3339": lambda line: line.led_by(line.time.astimezone(_ZONE).isoformat(timespec="microseconds")),
    "journalctl short-precise": lambda line: line.led_by(f"{line.time:%b %d %T.%f}"),
    "journalctl short-iso": lambda line: line.led_by(f"{line.time.astimezone(_ZONE):%FT%T%z}"),
    "journalctl short-full": lambda line: line.led_by(f"{line.time:%a %F %T} UTC"),
    "journalctl short-unix": lambda line: line.led_by(f"{line.time.timestamp():.6f}"),
    "journalctl json": _journal_entry,
}


def written(lines: list[Line], style: str = "rfc3339") -> bytes:
    return "".join(FORMATS[style](line) + "\n" for line in lines).encode()
