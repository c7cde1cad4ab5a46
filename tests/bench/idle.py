"""The memory of both processes with nothing to do."""

import os
from pathlib import Path
from typing import Iterator

from harness.config import paced

from .backlog import CountingSink
from .figures import MB, Bounds, Figure, Sizes
from .rig import Rig, load, megabytes, require, seconds_until


def idle(_: Sizes) -> Iterator[Figure]:
    """After a little work, so that the code of a hold and a release is paged in."""
    with Rig() as rig:
        sink = CountingSink(rig)
        mailweir = rig.mailweir(paced(per="user", count=5, hold=0), relay=sink.port)
        mailweir.start("milter", "delayq")
        require(load(rig.socket, 10, 1)["hold"] == 5, "the rule has not held half of the mail")
        seconds_until(lambda: sink.count() == 5, "the releases")
        pids = [process.pid for process in mailweir.processes.values()]
        yield Figure("the two resident sizes, added", sum(megabytes(pid, "VmRSS") for pid in pids), "MB")
        yield Figure("both processes, a page that they share counted once", _distinct_megabytes(pids), "MB",
                     at_most=Bounds(30, 28))


def _distinct_megabytes(pids: list[int]) -> float:
    """Unlike PSS, it gives no discount for libraries that other programs use too."""
    page_size = os.sysconf("SC_PAGE_SIZE")
    present, frame_number = 1 << 63, (1 << 55) - 1
    frames: set[int] = set()
    for pid in pids:
        with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
            for mapping in Path(f"/proc/{pid}/maps").read_text().splitlines():
                start, end = (int(address, 16) // page_size for address in mapping.split()[0].split("-"))
                entries = memoryview(os.pread(pagemap.fileno(), (end - start) * 8, start * 8)).cast("Q")
                frames.update(entry & frame_number for entry in entries if entry & present)
    require(len(frames) > 1, "the kernel hides which pages a process has")
    return len(frames) * page_size / MB
