"""Messages a second on the limiter's own socket, beside the floor and the peers."""

from statistics import median
from typing import Callable, Iterator, NamedTuple

from . import limiters
from .figures import Bounds, Figure, Sizes
from .limiters import LIMIT, Limiter
from .rig import Rig, cpu_seconds, load, require

FLOOR = "empty milter (the floor)"
TEMPFAIL = "mailweir, tempfail rule"
QUARANTINE = "mailweir, quarantine rule"
IDENTITY = "mailweir, the same by an identity"
PASSED = "mailweir, the same with [history] passed"
BEHAVIOUR = "mailweir, rules on behaviour"
PACKAGED = "mailweir, packaged rules"
PROVIDER = "mailweir, provider rule"
ON_REDIS = "mailweir on Redis"
CONTENDERS: dict[str, Callable[[Rig], Limiter]] = {
    FLOOR: limiters.floor,
    TEMPFAIL: limiters.mailweir,
    QUARANTINE: limiters.mailweir_with_quarantine,
    IDENTITY: limiters.mailweir_with_identity,
    PASSED: limiters.mailweir_with_passed_mail,
    BEHAVIOUR: limiters.mailweir_on_behaviour,
    PACKAGED: limiters.mailweir_as_packaged,
    PROVIDER: limiters.mailweir_by_provider,
    ON_REDIS: limiters.mailweir_on_redis,
    "postfwd": limiters.postfwd,
    "rspamd": limiters.rspamd,
    "policyd-rate-limit": limiters.policyd_rate_limit,
}
_RATIOS = {
    (TEMPFAIL, FLOOR): Bounds(0.9, 0.7),
    (TEMPFAIL, "postfwd"): Bounds(2.2, 1.6),
    (QUARANTINE, FLOOR): Bounds(0.85, 0.7),
    (IDENTITY, QUARANTINE): Bounds(0.97, 0.8),
    (PASSED, FLOOR): Bounds(0.9, 0.7),
    (BEHAVIOUR, FLOOR): Bounds(1, 0.7),
    (PACKAGED, FLOOR): Bounds(0.95, 0.55),
    (PROVIDER, FLOOR): Bounds(0.9, 0.65),
    (ON_REDIS, "rspamd"): Bounds(3, 1.6),
}


class Pace(NamedTuple):
    per_second: float
    cpu_seconds: float  # for a message; 0 if it is not known


def pace_of(name: str, messages: int) -> Pace:
    with Rig() as rig:
        limiter = CONTENDERS[name](rig)
        kind_of_load = {"policy": limiter.speaks_policy, "logins": limiter.has_logins}
        # The peers are not exact when messages come together.
        admitted = load(limiter.address, 4 * LIMIT, 1, **kind_of_load)["accept"]
        require(name == FLOOR or 0.8 * LIMIT <= admitted <= 2 * LIMIT, f"{name} admits {admitted} of {LIMIT}")

        if name == "policyd-rate-limit":
            messages //= 10  # It would take longer than all the others together.
        before = cpu_seconds(limiter.pid) if limiter.pid else 0
        senders = messages // 2
        result = load(limiter.address, messages, senders, **kind_of_load)
        require(result["accept"] >= messages - 2, f"{name} has stopped mail that is under its limit: {result}")
        spent = cpu_seconds(limiter.pid) - before if limiter.pid else 0
        return Pace(messages / result["seconds"], spent / messages)


def throughput(sizes: Sizes) -> Iterator[Figure]:
    rounds = [{name: pace_of(name, sizes.messages) for name in CONTENDERS} for _ in range(sizes.rounds)]
    for name in CONTENDERS:
        yield Figure(name, median(paces[name].per_second for paces in rounds), "msg/s")
    for name in (FLOOR, TEMPFAIL, QUARANTINE, IDENTITY, PASSED, BEHAVIOUR, PACKAGED, PROVIDER):
        yield Figure(f"{name}: CPU for a message", median(paces[name].cpu_seconds for paces in rounds) * 1e6, "µs")
    for (ours, other), bounds in _RATIOS.items():
        ratio = median(paces[ours].per_second / paces[other].per_second for paces in rounds)
        yield Figure(f"{ours} / {other}", ratio, "×", at_least=bounds)
