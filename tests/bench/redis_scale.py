"""What grows with a site on Redis: a key's correspondents and values, the rules with facts, and the number of keys."""

import subprocess
import time
from contextlib import closing, contextmanager
from statistics import median
from typing import Callable, Iterator

from harness.config import paced, store, table
from harness.mailweir import Mailweir
from harness.paths import PROGRAM
from harness.redis import Redis, RedisFarm
from harness.web import Web

from .figures import Bounds, Figure, Sizes
from .redis_cost import redis_info
from .rig import Rig, load, megabytes, require

_MANY = 1_000_000
_FACTS: dict[str, object] = {"ramp": {"over": "1d", "from": "50%"}, "failures": 50}


@contextmanager
def _site(rules: Callable[[Rig], str]) -> Iterator[tuple[Rig, Redis, Mailweir]]:
    with closing(RedisFarm()) as farm, Rig() as rig:
        server = farm.server()
        mailweir = rig.mailweir(store(server.url), rules(rig))
        mailweir.start("milter")
        yield rig, server, mailweir


def _send(rig: Rig, messages: int, logins: int, first: int = 0) -> None:
    """Each message is for a new address."""
    require(load(rig.socket, messages, logins, first=first)["accept"] == messages, "mail was stopped")


def _cpu_for_a_message(rules: str, logins: int, each_before: int) -> float:
    messages = 900
    with _site(lambda _: rules) as (rig, server, _):
        _send(rig, logins * each_before, logins)
        before = redis_info(server, "used_cpu_user", "used_cpu_sys")
        _send(rig, messages, logins, first=logins * each_before)
        return (redis_info(server, "used_cpu_user", "used_cpu_sys") - before) / messages


def _growth(name: str, rules: str, small: tuple[int, int], large: tuple[int, int], rounds: int) -> Iterator[Figure]:
    """`small` and `large` are the number of logins, and how many addresses each has written to before."""
    times = [(_cpu_for_a_message(rules, *small), _cpu_for_a_message(rules, *large)) for _ in range(rounds)]
    yield Figure(f"Redis's CPU for a message with {large[1]:,} {name}", median(one for _, one in times) * 1e6, "µs")
    yield Figure(f"against {small[1]:,}", median(many / few for few, many in times), "×", at_most=Bounds(1.5, 2))


def _with_facts(rig: Rig, rules: int) -> str:
    return table("feedback", log=str(rig.write("mail.log", ""))) + "".join(
        paced(f"rule{number}", per="user", count=_MANY, **_FACTS) for number in range(rules))


def _scripts_for_a_message(messages: int) -> Figure:
    def scripts(server: Redis) -> int:
        return int(server.command("INFO", "commandstats").partition("cmdstat_evalsha:calls=")[2].split(",")[0] or 0)

    with _site(lambda rig: _with_facts(rig, 10)) as (rig, server, _):
        before = scripts(server)
        _send(rig, messages, messages // 2)
        # The node's probes add a few.
        return Figure("scripts for a message under ten rules with facts",
                      round((scripts(server) - before) / messages, 1), "", at_most=Bounds(2, 2))


def _seconds_for_top(mailweir: Mailweir) -> float:
    start = time.monotonic()
    require(len(mailweir.json("top")) == 20, "top has too few keys")
    return time.monotonic() - start


def _peaks_of_usage(rig: Rig, server: Redis, mailweir: Mailweir, rules: str, logins: int) -> Iterator[Figure]:
    with (rig.folder / "usage").open("w+") as output:
        command = subprocess.Popen([PROGRAM, "--config", mailweir.config_file, "usage", "user:*", "--json"],
                                   stdout=output)
        peak = 0.0
        while command.poll() is None:
            try:
                peak = megabytes(command.pid, "VmHWM")
            except (IndexError, OSError):  # it has just ended
                break
            time.sleep(0.01)
        command.wait()
        output.seek(0)
        require(sum(1 for _ in output) >= logins, "usage has too few keys")
    yield Figure(f"the peak of `usage` for {logins:,} logins", peak, "MB", at_most=Bounds(50, 50))
    with closing(Web(mailweir)) as web:
        mailweir.configure(store(server.url), web.section(), rules)
        mailweir.start("web")
        require(bool(web.token().get("usage/user:*")["usage"]), "the API has no usage")
        yield Figure("and of the web", megabytes(mailweir.processes["web"].pid, "VmHWM"), "MB", at_most=Bounds(50, 50))


def redis_scale(sizes: Sizes) -> Iterator[Figure]:
    yield from _growth("correspondents", paced(per="user", when={"known": False}, count=_MANY), (900, 10), (1, 10_000),
                       sizes.rounds)
    yield from _growth("different values", paced(per="user", distinct={"recipient": 10_000}), (10, 900), (1, 9_000),
                       sizes.rounds)
    yield _scripts_for_a_message(sizes.messages)

    plain = paced(per="user", count=_MANY)
    contenders: dict[str, Callable[[Rig], str]] = {"": lambda _: plain, " with facts": lambda rig: _with_facts(rig, 1)}
    for name, rules in contenders.items():
        with _site(rules) as (rig, server, mailweir):
            _send(rig, sizes.logins, sizes.logins)
            yield Figure(f"`top` of {sizes.logins:,} logins{name}",
                         median(_seconds_for_top(mailweir) for _ in range(sizes.rounds)), "s", at_most=Bounds(0.3, 2))
            if not name:
                yield from _peaks_of_usage(rig, server, mailweir, plain, sizes.logins)
