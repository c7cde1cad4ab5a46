"""The sidecar with a great many held messages. It is driven only through the program and the spool."""

import json
import os
import pty
import re
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Iterator

from harness.config import hold_all, paced, table
from harness.mailweir import Mailweir
from harness.paths import PROGRAM
from harness.process import Process

from .figures import Bounds, Figure, Sizes
from .rig import (PATIENCE, POSTFIX_COMMANDS, POSTFIX_ENVIRONMENT, Rig, cpu_seconds, load, megabytes, require,
                  seconds_until, settle_disk, workload)

RULE = "pace"
_LOAD_CLIENT = "192.0.2.1"  # The backlog is from another.
_TIMED_OUT = 124


class CountingSink:
    def __init__(self, rig: Rig) -> None:
        self.port = rig.port()
        self._log = rig.log
        # -C, or it would offer XCLIENT and then give the wrong reply to it.
        rig.start([POSTFIX_COMMANDS / "smtp-sink", "-c", "-C", "-u", "nobody", "-h", "sink.example.net",
                   self.port.address, "100"], self.port, POSTFIX_ENVIRONMENT)

    def count(self) -> int:
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - 200))
            return int([0, *re.findall(rb"mesg=(\d+)\r", log.read())][-1])


def write_backlog(mailweir: Mailweir, messages: int, senders: int, size: int, domains: int = 0) -> None:
    """While the milter does not run."""
    workload("backlog", spool=mailweir.state_dir / "spool", rule=RULE, messages=messages, senders=senders, size=size,
             domains=domains)


def queued(mailweir: Mailweir) -> int:
    """-1 while the sidecar does not answer."""
    queue = json.loads(mailweir.command("status", "--json").stdout)["queue"]
    return int(queue["messages"]) if queue else -1


def frozen_messages(mailweir: Mailweir) -> int:
    states = json.loads(mailweir.command("status", "--json").stdout)["queue"]["states"]
    return int(states.get("frozen", {}).get("messages", 0))


def wait_until_queued(mailweir: Mailweir, messages: int) -> None:
    seconds_until(lambda: queued(mailweir) == messages, f"{messages} messages to be in the queue", interval=0.5)


def _share_of_core(pid: int, seconds: int) -> float:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def wait_until_idle(pid: int) -> None:
    seconds_until(lambda: _share_of_core(pid, 1) < 0.05, "the sidecar to have done its work")


class Backlog:
    """Paced mail, spread evenly over its senders. Each start of the sidecar finds room for one more of each."""

    def __init__(self, rig: Rig, messages: int, senders: int) -> None:
        self._rig = rig
        self._senders = senders
        self._limit = 1
        self._sink = CountingSink(rig)
        self._mailweir = rig.mailweir(self._rule(), relay=self._sink.port)
        write_backlog(self._mailweir, messages, senders, size=1024)
        settle_disk()
        self._mailweir.start("milter")
        start = time.monotonic()
        self.first_release = self._start_sidecar()
        wait_until_queued(self._mailweir, messages - senders)
        self.intake = time.monotonic() - start
        wait_until_idle(self._pid())
        self.intake_and_moves = time.monotonic() - start
        self._peak = 0.0

    def restart(self) -> tuple[float, float]:
        """Returns the seconds to the first release, and the sidecar's CPU seconds for each later one."""
        self._peak = self.peak_megabytes()
        self._mailweir.stop("delayq")
        self._limit += 1
        self._mailweir.configure(self._rule())
        self._mailweir.stop("milter")
        self._mailweir.start("milter")
        settle_disk()
        delay = self._start_sidecar()
        before, released = cpu_seconds(self._pid()), self._sink.count()
        due = self._limit * self._senders
        seconds_until(lambda: self._sink.count() >= due, "a message of each sender")
        return delay, (cpu_seconds(self._pid()) - before) / (due - released)

    def idle_share(self, seconds: int) -> float:
        """Of one core, once the work of a start is over."""
        wait_until_idle(self._pid())
        return _share_of_core(self._pid(), seconds)

    def listing(self, lines: int) -> tuple[float, float]:
        """Returns the seconds to the first line of `queue list`, and its peak megabytes after that many."""
        start = time.monotonic()
        with subprocess.Popen(self._command("queue", "list", "--json"), stdout=subprocess.PIPE) as command:
            assert command.stdout
            command.stdout.readline()
            delay = time.monotonic() - start
            require(all(command.stdout.readline() for _ in range(lines)), "queue list has ended early")
            peak = megabytes(command.pid, "VmHWM")
            command.terminate()
        return delay, peak

    def why(self) -> float:
        """Returns its seconds, for a sender with a share of the backlog. No earlier forecast is at hand."""
        wait_until_idle(self._mailweir.processes["milter"].pid)
        start = time.monotonic()
        [delay] = self._mailweir.json("why", "user7@example.org")
        require(delay["place"] == 1 and delay["expected"], f"why has no forecast: {delay}")
        return time.monotonic() - start

    def slowest_first_page(self) -> float:
        """Returns its seconds, of the API's lists. A search for what no message has must stop and say how far it is."""
        port = self._rig.port()
        self._mailweir.configure(self._rule(), table("web", listen=port.address))
        self._mailweir.start("web")
        seconds = []
        scopes: dict[str, list[str]] = {"site": [], "busy": ["--domain=example.org"], "idle": ["--domain=a.example"]}
        for name, scope in scopes.items():
            token = self._mailweir.output("token", "add", name, "--role", "viewer", *scope).strip()
            for path in ("queue", "queue?subject=none", "queue?recipient=@none.example", "queue?state=failed",
                         "queue/groups?by=subject", "status", "top", "freezes", "history?who=nobody", "audit"):
                request = urllib.request.Request(f"http://{port.address}/api/v1/{path}",
                                                 headers={"Authorization": f"Bearer {token}"})
                start = time.monotonic()
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                    response.read()
                seconds.append(time.monotonic() - start)
        return max(seconds)

    def freeze_and_thaw(self, messages: int) -> float:
        """Returns the longer of the two, from the command's start until the sidecar has all the key's mail right."""
        require(load(self._rig.socket, messages, 1, clients=1)["hold"] == messages, "the key's mail is not held")
        seconds = []
        for command, expected in (("freeze", messages), ("thaw", 0)):
            start = time.monotonic()
            self._mailweir.output(command, f"client:{_LOAD_CLIENT}")
            seconds_until(lambda: frozen_messages(self._mailweir) == expected, f"the {command}")
            seconds.append(time.monotonic() - start)
        return max(seconds)

    def let_other_mail_pass(self) -> tuple[float, float]:
        """Returns the seconds of a reload that adds a rule, and of one that changes the rule of all the held mail."""
        others = hold_all(0, when={"client": [_LOAD_CLIENT]})
        changed = paced(RULE, per="user", count=self._limit, exempt={"client": [_LOAD_CLIENT]})
        return self._time_reload(self._rule(), others), self._time_reload(changed, others)

    def _time_reload(self, *sections: str) -> float:
        self._mailweir.configure(*sections)
        start = time.monotonic()
        subprocess.run(self._command("reload"), stdout=subprocess.DEVNULL, check=True, timeout=PATIENCE)
        return time.monotonic() - start

    def deletion(self, seconds: int) -> tuple[float, float, float]:
        """Deletes it, for no longer than that, while other mail passes through the queue. Returns the messages deleted
        in a second, the command's longest silence on a terminal, and the longest that the other mail took."""
        before = queued(self._mailweir)
        passages = [0.0]
        with ThreadPoolExecutor() as pool:
            deleting = pool.submit(self._times_of_output, seconds, "queue", "delete", "--rule", RULE, "--yes")
            while not wait([deleting], timeout=0.1).done:
                passages.append(self._time_one_passage())
        times = deleting.result()
        deleted = before - queued(self._mailweir)
        require(deleted > 0, "nothing was deleted")
        silence = max(later - earlier for earlier, later in zip(times, times[1:]))
        return deleted / (times[-1] - times[0]), silence, max(passages)

    def peak_megabytes(self) -> float:
        return max(self._peak, megabytes(self._pid(), "VmHWM"))

    def _time_one_passage(self) -> float:
        before = self._sink.count()
        require(load(self._rig.socket, 1, 1, clients=1)["hold"] == 1, "the passing message is not held")
        return seconds_until(lambda: self._sink.count() > before, "a release during the deletion")

    def _times_of_output(self, seconds: int, *arguments: str) -> list[float]:
        """Between those of the command's start and its end, which comes after that many seconds at the latest."""
        terminal, its_end = pty.openpty()
        times = [time.monotonic()]
        with subprocess.Popen(["timeout", str(seconds), *self._command(*arguments)], stdin=subprocess.DEVNULL,
                              stdout=its_end, stderr=its_end) as command:
            os.close(its_end)
            with suppress(OSError):  # which is how a terminal ends
                while os.read(terminal, 65536):
                    times.append(time.monotonic())
        os.close(terminal)
        require(command.returncode in (0, _TIMED_OUT), f"mailweir {' '.join(arguments)} has failed")
        return [*times, time.monotonic()]

    def _start_sidecar(self) -> float:
        """Returns the seconds to its first release."""
        before = self._sink.count()
        # Not Mailweir.start(), whose polling would blur the time.
        self._mailweir.processes["delayq"] = Process(self._command("delayq"), self._rig.folder / "delayq.log")
        return seconds_until(lambda: self._sink.count() > before, "the first release")

    def _rule(self) -> str:
        return paced(RULE, per="user", count=self._limit)

    def _command(self, *arguments: str) -> list[str]:
        return [str(PROGRAM), "--config", str(self._mailweir.config_file), *arguments]

    def _pid(self) -> int:
        return self._mailweir.processes["delayq"].pid


def _peak_with_own_keys(messages: int) -> float:
    """Returns the sidecar's megabytes after a restart, when no two messages share a class, a lane or a gate."""
    with Rig() as rig:
        mailweir = rig.mailweir(paced(RULE, per="user", count=1), relay=CountingSink(rig).port)
        mailweir.start("delayq")
        mailweir.output("queue", "pause")
        write_backlog(mailweir, messages, senders=messages, size=1024)
        wait_until_queued(mailweir, messages)
        mailweir.stop("delayq")
        mailweir.start("delayq")
        return megabytes(mailweir.processes["delayq"].pid, "VmHWM")


def backlog(sizes: Sizes) -> Iterator[Figure]:
    senders = sizes.small_backlog // 4
    with Rig() as rig:
        _, small_cost = Backlog(rig, sizes.small_backlog, senders).restart()
    yield Figure(f"sidecar's CPU for a release, of {sizes.small_backlog:,} held", small_cost * 1e6, "µs")
    with Rig() as rig:
        held = Backlog(rig, sizes.backlog, senders)
        yield Figure(f"taking {sizes.backlog:,} new files into the schedule", held.intake, "s", at_most=Bounds(50, 165))
        yield Figure("the same, and moving them to spool/queue afterwards", held.intake_and_moves, "s")
        yield Figure("first release after a start with all of them new", held.first_release, "s", at_most=Bounds(5, 4))
        delay, cost = held.restart()
        yield Figure("first release after a restart", delay, "s", at_most=Bounds(5, 4))
        yield Figure(f"CPU for a release, of {sizes.backlog:,} / of {sizes.small_backlog:,}", cost / small_cost, "×",
                     at_most=Bounds(2, 2))
        yield Figure("sidecar's idle CPU", held.idle_share(sizes.idle_seconds) * 100, "%", at_most=Bounds(1, 0.5))
        yield Figure("sidecar's peak so far", held.peak_megabytes(), "MB", at_most=Bounds(150, 240))
        yield Figure("why", held.why(), "s", at_most=Bounds(1, 1.5))
        delay, peak = held.listing(sizes.backlog // 10)
        yield Figure("queue list: first line", delay, "s", at_most=Bounds(1, 2))
        yield Figure("queue list: peak after a tenth of the lines", peak, "MB", at_most=Bounds(30, 30))
        yield Figure("API: slowest first page of a list", held.slowest_first_page(), "s", at_most=Bounds(1, 1))
        yield Figure("freeze or thaw of a key with 20 messages", held.freeze_and_thaw(20), "s",
                     at_most=Bounds(0.1, 0.1))
        added, changed = held.let_other_mail_pass()
        yield Figure("reload that adds a rule", added, "s", at_most=Bounds(1, 0.3))
        yield Figure("reload that changes what the held mail's rule exempts", changed, "s", at_most=Bounds(2, 4))
        pace, silence, passage = held.deletion(sizes.deletion_seconds)
        yield Figure("queue delete", pace, "msg/s")
        yield Figure("queue delete: longest time without progress shown", silence, "s", at_most=Bounds(2, 1.5))
        yield Figure("queue delete: longest wait of a release meanwhile", passage, "s", at_most=Bounds(1, 1))
        yield Figure("sidecar's peak through all this", held.peak_megabytes(), "MB", at_most=Bounds(150, 320))
    yield Figure(f"sidecar's peak with {sizes.backlog // 10:,} held, each for a key of its own",
                 _peak_with_own_keys(sizes.backlog // 10), "MB")
