"""One mailweir installation: its config file, its processes and its command line."""

import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Literal, Sequence

from . import config
from .events import Event, parse
from .paths import FAKETIME, PROGRAM
from .port import LOOPBACK, Port
from .preload import preload
from .process import Process
from .wait import TIMEOUT, wait_until

Role = Literal["milter", "delayq", "run", "web"]
Json = dict[str, Any]


class Mailweir:
    def __init__(self, folder: Path, socket: Path | Port, socket_group: str, default_relay: str) -> None:
        self.config_file = folder / "mailweir.toml"
        self.state_dir = folder / "state"
        self.mta_helper = folder / "mta-helper"
        self.default_relay = default_relay  # takes effect with configure()
        self.relay_keys: dict[str, object] = {}  # likewise
        self.top_keys = ""  # likewise; they go before the first table
        # Nothing of the tester's own, such as a proxy or credentials, may lead mailweir off this host.
        self.environment = {name: value for name, value in os.environ.items() if name.endswith(("PATH", "SAN_OPTIONS"))}
        self.launcher: list[str | Path] = []  # a command that runs the program in its place
        self.processes: dict[Role, Process] = {}
        self._log = folder / "mailweir.log"
        self._log.touch()
        address = f"unix:{socket}" if isinstance(socket, Path) else f"inet:{socket.number}@{LOOPBACK}"
        self._milter_section = config.table("milter", socket=address, socket_group=socket_group)

    def name_host(self, kernel_name: str, hosts: str) -> None:
        """Processes and commands that start from now on have this host name, and this text as /etc/hosts."""
        file = self.config_file.with_name("hosts")
        file.write_text(hosts)
        script = 'echo "$1" >/proc/sys/kernel/hostname; mount --bind "$2" /etc/hosts; shift 2; exec "$@"'
        self.launcher = ["unshare", "--uts", "--mount", "sh", "-ec", script, "sh", kernel_name, file]

    def configure(self, *sections: str) -> None:
        """Writes the config file: the wiring, then these sections."""
        wiring = [f'state_dir = "{self.state_dir}"\nmta_helper = "{self.mta_helper}"\n', self.top_keys,
                  self._milter_section, config.relay("mta", self.default_relay, **self.relay_keys)]
        self.config_file.write_text("\n".join([*wiring, *sections]))

    def reload(self, *sections: str) -> str:
        """Returns what the reload command printed."""
        self.configure(*sections)
        return self.output("reload")

    def start(self, *roles: Role) -> None:
        for role in roles:
            ready = len(self.events("ready")) + (2 if role == "run" else 1)
            self.processes[role] = Process([*self.launcher, PROGRAM, "--config", self.config_file, role], self._log,
                                           self.environment)
            self.processes[role].wait_until_ready(lambda: len(self.events("ready")) >= ready)

    def stop(self, role: Role) -> None:
        """Fails on an unclean exit, so that no crash or sanitizer report passes unseen."""
        if (status := self.processes.pop(role).stop()) != 0:
            raise RuntimeError(f"mailweir {role} exited with {status}:\n{self.log()}")

    def shift_clock(self, seconds: int) -> None:
        """Of the processes that are started from now on, and of those that were started after an earlier call."""
        file = self.config_file.with_name("clock")
        file.with_suffix(".new").write_text(f"{seconds:+}\n")
        file.with_suffix(".new").replace(file)
        self.environment |= {"LD_PRELOAD": f"{preload('timerfd')} {FAKETIME}", "FAKETIME_TIMESTAMP_FILE": str(file),
                             "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}

    def kill(self, role: Role) -> None:
        self.processes.pop(role).stop(signal.SIGKILL)

    def close(self) -> None:
        if self.processes:
            try:
                self.stop(next(iter(self.processes)))
            finally:
                self.close()

    def command(self, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.CompletedProcess[str]:
        return run("--config", self.config_file, *arguments, stdin=stdin, launcher=self.launcher)

    def output(self, *arguments: str) -> str:
        """Runs a command that has to succeed."""
        result = self.command(*arguments)
        if result.returncode != 0:
            raise RuntimeError(f"mailweir {' '.join(arguments)} exited with {result.returncode}: {result.stderr}")
        return result.stdout

    def json(self, *arguments: str) -> list[Json]:
        return [json.loads(line) for line in self.output(*arguments, "--json").splitlines()]

    def queue(self) -> list[Json]:
        return self.json("queue", "list")

    def wait_for_recipients(self, *recipients: str) -> None:
        """Waits until the queue lists one message, with just these recipients left."""
        wait_until(lambda: [entry["recipients"] for entry in self.queue()] == [list(recipients)],
                   f"only {', '.join(recipients)} to be held")

    def wait_for_queue(self, *states: str) -> list[Json]:
        """Waits until the queue lists just one message in each of these states, in this order."""
        listing: list[Json] = []

        def matches() -> bool:
            result = self.command("queue", "list", "--json")
            listing[:] = map(json.loads, result.stdout.splitlines())
            return result.returncode == 0 and tuple(entry["state"] for entry in listing) == states

        try:
            wait_until(matches, f"the queue to be {list(states)}")
        except TimeoutError as error:
            error.add_note(f"it is {listing}")
            raise
        return listing

    def forget_silent_nodes(self, count: int = 1) -> None:
        def silent() -> list[str]:
            return [node["name"] for node in self.json("node", "list") if node["state"] == "down"]

        wait_until(lambda: len(silent()) == count, f"{count} nodes to be missed")
        for _ in range(count):
            self.output("node", "forget", silent()[0])

    def spool_files(self) -> list[Path]:
        return [file for file in self.state_dir.glob("spool/*/*") if file.parent.name != "deleted"]

    def spool_size(self) -> int:
        """Waits until the sidecar has moved all files to their last folder."""
        wait_until(lambda: not os.listdir(self.state_dir / "spool/incoming"), "the spool to come to rest")
        return sum(file.stat().st_size for file in self.spool_files())

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def events(self, action: str) -> list[Event]:
        return [event for event in parse(self.log()) if event["action"] == action]

    def wait_for_events(self, action: str, count: int = 1) -> list[Event]:
        wait_until(lambda: len(self.events(action)) >= count, f"{count} log lines with action={action}")
        return self.events(action)


def run(*arguments: str | Path, stdin: int = subprocess.DEVNULL,
        launcher: Sequence[str | Path] = ()) -> subprocess.CompletedProcess[str]:
    """Runs the program to its end. Line ends and invalid UTF-8 in its output are kept."""
    result = subprocess.run([*launcher, PROGRAM, *arguments], stdin=stdin, capture_output=True, timeout=TIMEOUT)
    stdout, stderr = (output.decode(errors="surrogateescape") for output in (result.stdout, result.stderr))
    return subprocess.CompletedProcess(result.args, result.returncode, stdout, stderr)
