"""Finding and freezing mail in a long queue."""

from typing import Iterator

from harness.config import paced

from .backlog import RULE, CountingSink, frozen_messages, wait_until_idle, wait_until_queued, write_backlog
from .figures import Bounds, Figure, Sizes
from .rig import Rig, seconds_to_find, seconds_until, settle_disk

_SENDERS = 2_500


def search(sizes: Sizes) -> Iterator[Figure]:
    held = sizes.backlog // 5
    with Rig() as rig:
        mailweir = rig.mailweir(paced(RULE, per="user", count=1), relay=CountingSink(rig).port)
        write_backlog(mailweir, held + _SENDERS, _SENDERS, size=1024)
        mailweir.start("milter", "delayq")
        wait_until_queued(mailweir, held)
        wait_until_idle(mailweir.processes["delayq"].pid)
        wait_until_idle(mailweir.processes["milter"].pid)
        settle_disk()
        for option, value in (("--recipient", f"to{held}@example.net"), ("--queue-id", str(held))):
            yield Figure(f"queue list --by-key {option}, with {held:,} held",
                         seconds_to_find(lambda: mailweir.json("queue", "list", "--by-key", option, value)), "s",
                         at_most=Bounds(0.05, 0.2))
        yield Figure("queue list --queue-id, with its forecast",
                     seconds_to_find(lambda: mailweir.json("queue", "list", "--queue-id", str(held))), "s")

        def freeze_all() -> bool:
            mailweir.output("freeze", "user:@example.org")
            seconds_until(lambda: frozen_messages(mailweir) == held, "all mail to be frozen", interval=0.2)
            return True

        yield Figure("freezing their domain, until all are frozen", seconds_to_find(freeze_all), "s",
                     at_most=Bounds(0.5, 35))
