"""A cap on the memory of mailweir's processes."""

import resource
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .mailweir import Mailweir
from .scale import note_figure

CAP = 256 << 20  # on the heap and all threads' stacks


@contextmanager
def capped_memory(mailweir: Mailweir) -> Iterator[None]:
    """Notes each process's peak. AddressSanitizer reserves terabytes, so its builds run without the cap."""
    for process in mailweir.processes.values():
        if "asan" not in Path(f"/proc/{process.pid}/maps").read_text():
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (CAP, CAP))
    yield
    assert "bad_alloc" not in mailweir.log()
    for role, process in mailweir.processes.items():
        peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        note_figure(f"{role} peaked at {peak >> 10} MB resident")
