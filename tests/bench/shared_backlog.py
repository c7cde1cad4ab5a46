"""A shared queue, in Redis and a directory, with a great many held messages."""

import time
from contextlib import closing
from dataclasses import dataclass
from typing import Iterator

from harness.config import paced
from harness.redis import RedisFarm

from .backlog import RULE, CountingSink, wait_until_idle, wait_until_queued, write_backlog
from .figures import Bounds, Figure, Sizes
from .rig import Rig, cpu_seconds, megabytes, seconds_until


@dataclass(frozen=True)
class _Costs:
    intake_seconds: float
    release_seconds: float  # of CPU, in the sidecar and Redis together
    sidecar_megabytes: float
    redis_megabytes: float
    restart_seconds: float  # to the first release


def _measure(messages: int, senders: int) -> _Costs:
    # On a disk, the syncs of a million moves would take an hour.
    with Rig(in_memory=True) as rig:
        sink = CountingSink(rig)
        redis = rig.parts.enter_context(closing(RedisFarm())).server()
        redis_pid = int(redis.command("INFO", "server").split("process_id:")[1].split()[0])
        sections = rig.shared_queue(redis.port)
        mailweir = rig.mailweir(*sections, paced(RULE, per="user", count=1), relay=sink.port)
        write_backlog(mailweir, messages, senders, size=1024)
        start = time.monotonic()
        mailweir.start("milter", "delayq")
        wait_until_queued(mailweir, messages - senders)
        intake = time.monotonic() - start
        sidecar = mailweir.processes["delayq"].pid
        wait_until_idle(sidecar)
        before = cpu_seconds(sidecar) + cpu_seconds(redis_pid)
        mailweir.reload(*sections, paced(RULE, per="user", count=2))
        seconds_until(lambda: sink.count() >= 2 * senders, "a further message of each sender")
        cost = (cpu_seconds(sidecar) + cpu_seconds(redis_pid) - before) / senders
        peak = megabytes(sidecar, "VmHWM")
        mailweir.kill("delayq")
        mailweir.output("override", "set", RULE, "user:@example.org", "count=3")
        released, start = sink.count(), time.monotonic()
        mailweir.start("delayq")
        seconds_until(lambda: sink.count() > released, "a release after the restart")
        return _Costs(intake, cost, peak, megabytes(redis_pid, "VmRSS"), time.monotonic() - start)


def shared_backlog(sizes: Sizes) -> Iterator[Figure]:
    senders = sizes.small_backlog // 4
    small = _measure(sizes.small_backlog, senders)
    yield Figure(f"sidecar's and Redis's CPU for a release, of {sizes.small_backlog:,} held",
                 small.release_seconds * 1e6, "µs")
    large = _measure(sizes.backlog, senders)
    yield Figure(f"moving {sizes.backlog:,} new files into the shared queue", large.intake_seconds, "s")
    yield Figure(f"CPU for a release, of {sizes.backlog:,} / of {sizes.small_backlog:,}",
                 large.release_seconds / small.release_seconds, "×", at_most=Bounds(2, 2.4))
    yield Figure("sidecar's peak", large.sidecar_megabytes, "MB", at_most=Bounds(150, 400))
    yield Figure("Redis's memory", large.redis_megabytes, "MB", at_most=Bounds(500, 600))
    yield Figure("first release of the only node, after kill -9", large.restart_seconds, "s", at_most=Bounds(40, 60))
