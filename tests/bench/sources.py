"""What a large source costs a decision, and what its refresh costs the mail."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Iterator

from harness.config import source

from .decisions import PLENTY, five_rules, time_decision
from .figures import Bounds, Figure, Sizes
from .rig import Rig, load, megabytes, require

_CONFIG = source(file="plans.csv") + five_rules(override_from="plans")
_BATCH = 100


def _write_plans(rig: Rig, rows: int, edition: int = 0) -> None:
    lines = (f"user{number}@example.org,{PLENTY + edition + number % 7}\n" for number in range(rows))
    os.utime(rig.write("plans.csv", "key,count\n" + "".join(lines)), (0, 0))


def _seconds_with(rows: int, sizes: Sizes) -> float:
    """The senders are the same for any number of rows."""
    with Rig() as rig:
        _write_plans(rig, rows)
        return time_decision(rig, _CONFIG, sizes.source_rows, sizes)["seconds"]


def sources(sizes: Sizes) -> Iterator[Figure]:
    rows = sizes.source_rows
    ratio = median(_seconds_with(rows, sizes) / _seconds_with(10, sizes) for _ in range(sizes.rounds))
    yield Figure(f"a decision with {rows:,} rows / 10", ratio, "×", at_most=Bounds(2, 1.6))

    with Rig() as rig, ThreadPoolExecutor(1) as operator:
        _write_plans(rig, rows)
        mailweir = rig.mailweir(_CONFIG)
        mailweir.start("milter")
        quiet = [load(rig.socket, _BATCH, _BATCH, clients=1)["seconds"] for _ in range(100)]
        batches, refreshes = [], []
        for edition in range(1, sizes.rounds + 1):
            _write_plans(rig, rows, edition)
            start = time.monotonic()
            refresh = operator.submit(mailweir.json, "source", "refresh", "plans")
            while not refresh.done():
                batches.append(load(rig.socket, _BATCH, _BATCH, clients=1)["seconds"])
            refreshes.append(time.monotonic() - start)
            require(refresh.result()[0]["rows"] == rows, "not all rows were read")
        yield Figure("a refresh in which every row changes", median(refreshes), "s")
        yield Figure(f"the slowest {_BATCH} messages in a row meanwhile", max(batches), "s", at_most=Bounds(0.1, 0.1))
        yield Figure("the same without a refresh", max(quiet), "s")
        yield Figure("the milter's peak", megabytes(mailweir.processes["milter"].pid, "VmHWM"), "MB")
