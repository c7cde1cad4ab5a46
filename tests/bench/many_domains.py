"""One held message whose recipients wait for thousands of keys."""

from typing import Iterator

from harness.config import paced

from .backlog import RULE, CountingSink, wait_until_idle, wait_until_queued, write_backlog
from .figures import Bounds, Figure, Sizes
from .rig import Rig, cpu_seconds, megabytes, seconds_until


def _cost(domains: int) -> tuple[float, float]:
    """The sidecar's CPU seconds and peak megabytes for two such messages. A reload lets the second go."""
    with Rig() as rig:
        sink = CountingSink(rig)
        mailweir = rig.mailweir(paced(RULE, per="recipient_domain", count=1), relay=sink.port)
        write_backlog(mailweir, 2, senders=1, size=1024, domains=domains)
        mailweir.start("milter", "delayq")
        sidecar = mailweir.processes["delayq"].pid
        seconds_until(lambda: sink.count() == 1, "the first message")
        wait_until_idle(sidecar)
        mailweir.reload(paced(RULE, per="recipient_domain", count=2, size="1G"))
        wait_until_queued(mailweir, 0)
        return cpu_seconds(sidecar), megabytes(sidecar, "VmHWM")


def many_domains(sizes: Sizes) -> Iterator[Figure]:
    few, _ = _cost(sizes.domains // 3)
    many, peak = _cost(sizes.domains)
    yield Figure(f"sidecar's CPU for two messages to {sizes.domains:,} domains", many, "s")
    yield Figure("the same / that for a third as many; 9 is quadratic", many / few, "×", at_most=Bounds(4, 5.5))
    yield Figure("sidecar's peak", peak, "MB", at_most=Bounds(100, 70))
