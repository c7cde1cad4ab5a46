"""How long one message waits behind another login's backlog, under a limit that they share."""

import time
from contextlib import closing
from statistics import median
from typing import Iterator

from harness.config import paced, store, table
from harness.sink import Sink

from .backlog import RULE, wait_until_idle
from .figures import Bounds, Figure, Sizes
from .rig import Rig, load, require, seconds_until, workload

_LIGHT_LOGIN = "user0@example.org"  # which load() sends as


def _waits(messages: int, *, on_redis: bool) -> list[float]:
    with Rig(in_memory=True) as rig:
        sink = rig.parts.enter_context(closing(Sink()))
        sink.start()
        mailweir = rig.mailweir(store(f"redis://{rig.redis().address}" if on_redis else "memory"),
                                table("queue", max_held=2 * messages),
                                paced(RULE, per="global", period="1s", count=10), relay=sink.port)
        workload("backlog", spool=mailweir.state_dir / "spool", rule=RULE, messages=messages, senders=1, size=1024,
                 domains=0, first_sender=1, key="global")
        mailweir.start("milter", "delayq")
        sink.wait_for(1)
        wait_until_idle(mailweir.processes["delayq"].pid)
        waits = []
        for number in range(10):
            time.sleep(0.37)  # so that the messages come at all moments of the period
            require(load(rig.socket, 1, 1, clients=1)["hold"] == 1, "the message is not held")
            waits.append(seconds_until(lambda: sum(mail.sender == _LIGHT_LOGIN for mail in sink.deliveries) > number,
                                       "the other login's message"))
        return waits


def turns(sizes: Sizes) -> Iterator[Figure]:
    for name, on_redis in (("in memory", False), ("on Redis", True)):
        waits = _waits(sizes.campaign, on_redis=on_redis)
        yield Figure(f"another login's wait behind {sizes.campaign:,}, {name}: median", median(waits), "s")
        yield Figure("the longest of ten", max(waits), "s", at_most=Bounds(1, 1.5))
