"""Watches a running process's system calls, or makes them fail."""

import re
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from .process import Process

_LINE = re.compile(r"(\d+) +(?:(\w+)\(|<\.\.\. \w+ resumed>)(.*?)( <unfinished \.\.\.>)?")


@dataclass
class Call:
    name: str
    text: str  # the arguments and the result
    began: int  # Both are places in one order of all threads' calls.
    ended: int

    @property
    def descriptor(self) -> str:
        """The path or socket of the first argument."""
        return self.text.partition("<")[2].partition(">")[0]


class Strace:
    """It lets go before the process ends, since LeakSanitizer cannot run under it."""

    def __init__(self, target: Process, folder: Path, *options: str | Path) -> None:
        self._trace = folder / f"trace-{target.pid}"
        log = folder / f"strace-{target.pid}.log"
        self._process = Process(["strace", "--follow-forks", "--decode-fds=path", "--string-limit=4096",
                                 "-o", self._trace, "-p", str(target.pid), *options], log)
        try:
            self._process.wait_until_ready(lambda: "attached" in log.read_text())
        except RuntimeError as error:
            if "Operation not permitted" in str(error):
                pytest.skip("strace may not attach to a process here")
            raise

    def __enter__(self) -> "Strace":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.stop(signal.SIGINT)

    def calls(self) -> list[Call]:
        lines = self._trace.read_text().splitlines()
        calls: list[Call] = []
        latest: dict[str, Call] = {}
        for place, match in enumerate(filter(None, map(_LINE.fullmatch, lines))):
            thread, name, text, is_unfinished = match.groups()
            if name:
                latest[thread] = Call(name, "", place, len(lines))
                calls.append(latest[thread])
            if call := latest.get(thread):
                call.text += text
                if not is_unfinished:
                    call.ended = place
        return calls
