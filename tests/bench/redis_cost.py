"""What a message costs Redis. These figures have no target: the manual works out a Redis's capacity from them."""

from contextlib import closing
from typing import Callable, Iterator

from harness.config import rule, store
from harness.redis import Redis, RedisFarm

from .decisions import five_rules
from .figures import Figure, Sizes
from .limiters import behaviour_rules
from .rig import Rig, load, require


def redis_info(server: Redis, *fields: str) -> float:
    """Their sum."""
    info = dict(line.split(":", 1) for line in server.command("INFO").splitlines() if ":" in line)
    return sum(float(info[field]) for field in fields)


def redis_cost(sizes: Sizes) -> Iterator[Figure]:
    contenders: dict[str, Callable[[Rig], str]] = {
        "1 rule": lambda _: rule(per="user", count=100), "5 rules": lambda _: five_rules(),
        "rules on behaviour": behaviour_rules}
    for name, rules in contenders.items():
        with closing(RedisFarm()) as farm, Rig() as rig:
            server = farm.server()
            rig.mailweir(store(server.url), rules(rig)).start("milter")
            cpu, memory = redis_info(server, "used_cpu_user", "used_cpu_sys"), redis_info(server, "used_memory")
            require(load(rig.socket, sizes.messages, sizes.messages)["accept"] == sizes.messages, "mail was stopped")
            cpu = redis_info(server, "used_cpu_user", "used_cpu_sys") - cpu
            memory = redis_info(server, "used_memory") - memory
            yield Figure(f"Redis's CPU for a message under {name}", cpu / sizes.messages * 1e6, "µs")
            yield Figure(f"its memory for a key with one slot, under {name}", memory / int(server.command("DBSIZE")),
                         "bytes")
