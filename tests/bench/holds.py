"""Mail on its way into the spool and out of it, beside Postfix's intake."""

import time
from functools import partial
from statistics import median
from typing import Callable, Iterator

from harness.config import hold_all, paced, table
from harness.mailweir import Mailweir

from .backlog import RULE, CountingSink, queued, wait_until_queued, write_backlog
from .figures import MB, Bounds, Figure, Sizes
from .intake import postfix_intake
from .rig import MESSAGE_SIZE, Rig, load, megabytes, require, seconds_until, settle_disk


def _holds_a_second(messages: int) -> float:
    with Rig() as rig:
        mailweir = rig.mailweir(hold_all())
        mailweir.start("milter")
        settle_disk()
        result = load(rig.socket, messages, 100)
        require(result["hold"] == len(mailweir.spool_files()) == messages, f"not all mail is held: {result}")
        return messages / result["seconds"]


def _paused_backlog(rig: Rig, sink: CountingSink, messages: int, senders: int, *sections: str) -> Mailweir:
    mailweir = rig.mailweir(*sections, paced(RULE, per="user", count=10**9), relay=sink.port)
    mailweir.start("delayq")
    seconds_until(lambda: mailweir.command("queue", "pause").returncode == 0, "the queue to be ready")
    write_backlog(mailweir, messages, senders, size=MESSAGE_SIZE)
    mailweir.start("milter")
    wait_until_queued(mailweir, messages)
    settle_disk()
    return mailweir


def _releases_a_second(messages: int, senders: int = 100, is_shared: bool = False) -> float:
    with Rig(in_memory=is_shared) as rig:
        sink = CountingSink(rig)
        mailweir = _paused_backlog(rig, sink, messages, senders, *(rig.shared_queue() if is_shared else ()))
        mailweir.output("queue", "resume")
        already = sink.count()
        return (messages - already) / seconds_until(lambda: sink.count() >= messages, "the backlog to leave")


def _beside_postfix(name: str, measure: Callable[[int], float], sizes: Sizes, bounds: Bounds) -> Iterator[Figure]:
    rounds = [(postfix_intake(sizes.smtp_messages), measure(sizes.messages)) for _ in range(sizes.rounds)]
    yield Figure("Postfix's intake into its hold queue", median(postfix for postfix, _ in rounds), "msg/s")
    yield Figure(name, median(ours for _, ours in rounds), "msg/s")
    yield Figure(f"{name} / Postfix's intake", median(ours / postfix for postfix, ours in rounds), "×", at_least=bounds)


def holds(sizes: Sizes) -> Iterator[Figure]:
    return _beside_postfix("durable holds", _holds_a_second, sizes, Bounds(3, 1.8))


def releases(sizes: Sizes) -> Iterator[Figure]:
    return _beside_postfix("releases to smtp-sink", _releases_a_second, sizes, Bounds(5, 2))


def shared_releases(sizes: Sizes) -> Iterator[Figure]:
    yield from _beside_postfix("releases from a shared queue", partial(_releases_a_second, is_shared=True), sizes,
                               Bounds(2.5, 0.8))
    yield from _beside_postfix("those of one sender", partial(_releases_a_second, senders=1, is_shared=True), sizes,
                               Bounds(1, 0.3))
    with Rig(in_memory=True) as rig:
        mailweir = _paused_backlog(rig, CountingSink(rig), 2 * sizes.messages, 100, *rig.shared_queue())
        start = time.monotonic()
        mailweir.output("queue", "delete", "--all", "--yes")
        yield Figure(f"deleting {2 * sizes.messages:,}", time.monotonic() - start, "s", at_most=Bounds(2, 10))
        require(queued(mailweir) == 0, "some mail is left")


def large_messages(sizes: Sizes) -> Iterator[Figure]:
    """All are captured, and the last ten are held."""
    messages, passing = 200, 190
    with Rig() as rig:
        mailweir = rig.mailweir(table("queue", max_size="100G"), paced(per="user", count=passing))
        mailweir.start("milter")
        result = load(rig.socket, messages, 1, clients=messages, size=sizes.large_message, all_at_once=True)
        require((result["accept"], result["hold"]) == (passing, messages - passing), f"wrong verdicts: {result}")
        yield Figure(f"milter's peak with {messages} messages of {sizes.large_message // MB} MB at once",
                     megabytes(mailweir.processes["milter"].pid, "VmHWM"), "MB", at_most=Bounds(150, 75))
