"""A temporary folder with servers in it, and the means to load and to gauge them."""

import atexit
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Callable, Mapping, Sequence

from harness.config import store, table
from harness.mailweir import Mailweir
from harness.paths import PROGRAM, UNPACKED_POSTFIX
from harness.port import LOOPBACK, Port
from harness.process import Process
from harness.redis import RedisFarm

from .figures import MB

_TOOLS = PROGRAM.parent / "tests/bench"
POSTFIX_COMMANDS = UNPACKED_POSTFIX / "usr/sbin"
POSTFIX_ENVIRONMENT = {"LD_LIBRARY_PATH": str(UNPACKED_POSTFIX / "usr/lib/postfix")}
CLIENTS = 8
MESSAGE_SIZE = 4096
PATIENCE = 1800

Address = Path | Port

# Removed only at the end of the run: for a while after many removals, ext4 can be slow to create files.
_FOLDERS = tempfile.TemporaryDirectory(prefix="mailweir-bench-", dir="/tmp")
os.chmod(_FOLDERS.name, 0o711)
atexit.register(_FOLDERS.cleanup)


class Rig:
    def __init__(self, *, in_memory: bool = False) -> None:
        self.parts = ExitStack()
        self.folder = Path(self.parts.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")) if in_memory
                           else tempfile.mkdtemp(dir=_FOLDERS.name))
        self.folder.chmod(0o711)
        self.socket = self.folder / "socket"
        self.log = self.folder / "log"

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *exception: object) -> None:
        self.parts.close()

    def port(self) -> Port:
        return self.parts.enter_context(closing(Port()))

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self, command: Sequence[str | Path], address: Address, env: Mapping[str, str] | None = None) -> Process:
        process = Process(command, self.log, env)
        self.parts.callback(process.stop)
        process.wait_until_ready(lambda: is_listening(address))
        return process

    def redis(self) -> Port:
        return self.parts.enter_context(closing(RedisFarm())).server().port

    def shared_queue(self, redis: Port | None = None) -> tuple[str, str]:
        """Returns the config's sections for one in a directory, with that Redis or a new one."""
        (self.folder / "shared").mkdir()
        return (store(f"redis://{(redis or self.redis()).address}"),
                table("queue", shared=f"file://{self.folder}/shared", sweep_interval="1d"))

    def empty_milter(self, address: Address) -> Process:
        name = f"unix:{address}" if isinstance(address, Path) else f"inet:{address.number}@{LOOPBACK}"
        process = self.start([_TOOLS / "empty_milter", name], address)
        self.parts.callback(process.send_signal, signal.SIGKILL)  # libmilter takes 5 s to stop
        if isinstance(address, Path):
            address.chmod(0o666)
        return process

    def mailweir(self, *sections: str, address: Address | None = None, relay: Port | None = None) -> Mailweir:
        """Configured, and not yet started."""
        mailweir = Mailweir(self.folder, address or self.socket, "daemon", (relay or self.port()).address)
        mailweir.configure(*sections)
        return self.parts.enter_context(closing(mailweir))


def is_listening(address: Address) -> bool:
    if isinstance(address, Port):
        return address.is_listening()
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(address)) == 0


def workload(job: str, **settings: object) -> dict[str, float]:
    output = subprocess.run([_TOOLS / "workload", job, json.dumps(settings, default=str)], stdout=subprocess.PIPE,
                            check=True, timeout=PATIENCE).stdout
    return dict(json.loads(output))


def load(address: Address, messages: int, senders: int, **settings: object) -> dict[str, float]:
    """Returns the seconds that it took, and how often the verdict was "accept", "hold" and "refuse"."""
    settings.setdefault("clients", CLIENTS)
    settings.setdefault("size", MESSAGE_SIZE)
    return workload("load", address=address if isinstance(address, Path) else str(address.number), messages=messages,
                    senders=senders, **settings)


def require(condition: bool, complaint: str) -> None:
    """A figure counts only if the work was done."""
    if not condition:
        raise RuntimeError(complaint)


def seconds_until(condition: Callable[[], object], what: str, interval: float = 0.005) -> float:
    start = time.monotonic()
    while not condition():
        require(time.monotonic() < start + PATIENCE, f"waited in vain for {what}")
        time.sleep(interval)
    return time.monotonic() - start


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) gives on Linux


def megabytes(pid: int, field: str) -> float:
    """A field of /proc/PID/status, such as VmHWM for the most that was ever resident."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / MB


def settle_disk() -> None:
    """Or the kernel would write one measurement's files during the next."""
    os.sync()


def seconds_to_find(work: Callable[[], object], what: str = "the command") -> float:
    """The work must return something true, so that no empty answer passes for a quick one."""
    start = time.monotonic()
    require(bool(work()), f"{what} has found nothing")
    return time.monotonic() - start
