"""The limiter alone, in one process: the time of a decision, and the memory of a key."""

from statistics import median
from typing import Iterator

from harness.config import paced, rule

from .figures import Bounds, Figure, Sizes
from .rig import Rig, require, workload
from .throughput import FLOOR, pace_of

PLENTY = 10**9


def five_rules(**of_first: object) -> str:
    """They make ten keys of three senders."""
    return "\n".join([rule("user-hourly", per="user", count=PLENTY, recipients=PLENTY, **of_first),
                      paced("user-daily", per="user", period="1d", count=PLENTY, total_size="900G"),
                      rule("client", per="client", count=PLENTY),
                      paced("customer", per="sender_domain", recipients=PLENTY),
                      paced("provider", per="recipient_domain", recipients=PLENTY)])


def time_decision(rig: Rig, rules: str, senders: int, sizes: Sizes) -> dict[str, float]:
    return workload("decisions", config=rig.write("mailweir.toml", rules), senders=senders, decisions=sizes.decisions)


def _seconds_at(keys: int, sizes: Sizes) -> float:
    with Rig() as rig:
        result = time_decision(rig, five_rules(), keys * 3 // 10, sizes)
    require(result["keys"] == keys, f"there are {result['keys']} keys, not {keys}")
    return result["seconds"]


def _seconds_with_lists(entries: int, sizes: Sizes) -> float:
    """The senders are the same for any number of entries. None is exempt, so that each list is searched in vain."""
    with Rig() as rig:
        rig.write("senders", "".join(f"bulk{number}@example.org\n" for number in range(entries)))
        rig.write("networks", "".join(f"10.{128 + (number >> 12)}.{number >> 4 & 255}.{number % 16 * 16}/28\n"
                                      for number in range(entries)))
        rules = five_rules(exempt={"sender": ["file:senders"], "client": ["file:networks"]},
                           override={f"user{number}@example.org": {"count": PLENTY + 1} for number in range(entries)})
        return time_decision(rig, rules, sizes.list_entries, sizes)["seconds"]


def decision(sizes: Sizes) -> Iterator[Figure]:
    rounds = [(pace_of(FLOOR, sizes.messages).cpu_seconds, _seconds_at(1000, sizes), _seconds_at(sizes.keys, sizes))
              for _ in range(sizes.rounds)]
    floor, few, many = (median(found[column] for found in rounds) for column in range(3))
    yield Figure("the floor's CPU for a message", floor * 1e6, "µs")
    yield Figure("a decision under 5 rules, at 1,000 keys", few * 1e6, "µs")
    yield Figure("that / the floor's CPU for a message", few / floor * 100, "%", at_most=Bounds(2, 8))
    yield Figure(f"a decision at {sizes.keys:,} keys / at 1,000", many / few, "×", at_most=Bounds(3, 2.2))


def lists(sizes: Sizes) -> Iterator[Figure]:
    ratio = median(_seconds_with_lists(sizes.list_entries, sizes) / _seconds_with_lists(10, sizes)
                   for _ in range(sizes.rounds))
    yield Figure(f"a decision with {sizes.list_entries:,} overrides and list entries / 10", ratio, "×",
                 at_most=Bounds(2, 1.9))


def keys(sizes: Sizes) -> Iterator[Figure]:
    with Rig() as rig:
        config = rig.write("mailweir.toml", rule("user-hourly", per="user", count=100, size="1G"))
        result = workload("keys", config=config, journal=rig.folder / "counters", keys=sizes.keys, messages_each=3)
    require(result["keys"] == sizes.keys, f"only {result['keys']} keys are kept")
    yield Figure(f"memory for each of {sizes.keys:,} keys with 3 messages", result["bytes"] / sizes.keys, "bytes",
                 at_most=Bounds(200, 165))
