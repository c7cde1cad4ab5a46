"""A real systemd-journald, with a /run of its own. It shares nothing with the host's."""

import socket
from pathlib import Path
from typing import Iterable

from .maillog import Line
from .process import Process

_MAIL_INFO = 22
# An empty Audit= leaves the kernel's setting alone.
_SETTINGS = "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\nForwardToWall=no\nRateLimitBurst=0\nRuntimeMaxUse=16M\n"


class Journal:
    def __init__(self, folder: Path) -> None:
        (folder / "run/systemd/journald.conf.d").mkdir(parents=True)
        (folder / "run/systemd/journald.conf.d/test.conf").write_text(_SETTINGS)
        (folder / "machine-id").write_text("0123456789abcdef" * 2 + "\n")
        script = ('mount --bind "$0/run" /run; mount -t tmpfs none /var/log; '
                  'mount --bind "$0/machine-id" /etc/machine-id; exec "$@"')
        self.launcher: list[str | Path] = ["unshare", "--mount", "sh", "-ec", script, folder]  # for its readers
        self._socket = folder / "run/systemd/journal/dev-log"
        self._process = Process(["unshare", "--net", *self.launcher, "/lib/systemd/systemd-journald"], folder / "log",
                                {"PATH": "/usr/bin:/bin", "SYSTEMD_LOG_TARGET": "console"})
        self._process.wait_until_ready(
            lambda: any(b"Journal started" in file.read_bytes() for file in folder.glob("run/log/journal/*/*")))

    def write(self, lines: Iterable[Line]) -> None:
        """As syslog(3) would send them."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
            for line in lines:
                log.sendto(f"<{_MAIL_INFO}>{line.program}[{line.pid}]: {line.text}".encode(), str(self._socket))

    def tell_of_dropped_lines(self, unit: str) -> None:
        """As journald does past its rate limit, which it has only for the units of a running systemd."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:
            entry = f"MESSAGE_ID=a596d6fe7bfa4994828e72309e95d61e\nMESSAGE=Suppressed 9 messages from {unit}\n"
            log.sendto(entry.encode(), str(self._socket.with_name("socket")))

    def close(self) -> None:
        self._process.kill()
