"""A server process in the foreground, with its output in a file."""

import os
import signal
import subprocess
from pathlib import Path
from typing import Callable, Mapping, Sequence

from .wait import TIMEOUT, wait_until


class Process:
    def __init__(self, arguments: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None) -> None:
        self._name = Path(arguments[0]).name
        self._log = log
        with log.open("ab") as output:
            # In a session of its own, Ctrl-C reaches only the harness, which stops things in order.
            self._child = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                           env=env, start_new_session=True)
        self.pid = self._child.pid

    def wait_until_ready(self, is_ready: Callable[[], bool]) -> None:
        def alive_and_ready() -> bool:
            if (status := self._child.poll()) is not None:
                raise RuntimeError(f"{self._name} exited with {status}:\n{self._log.read_text(errors='replace')}")
            return is_ready()

        wait_until(alive_and_ready, f"{self._name} to start")

    def send_signal(self, number: signal.Signals) -> None:
        """After SIGSTOP it waits for all threads to stop, which on a busy machine could still answer a request."""
        self._child.send_signal(number)
        if number == signal.SIGSTOP:
            os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def stop(self, number: signal.Signals = signal.SIGTERM) -> int:
        """Returns the exit status."""
        self._child.send_signal(number)
        try:
            return self._child.wait(TIMEOUT)
        finally:
            self._child.kill()
