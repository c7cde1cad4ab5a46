"""What a message costs Redis. These figures have no target: the manual works out a Redis's capacity from them."""

from contextlib import closing
from typing import Iterator

from harness.config import rule, store
from harness.redis import Redis, RedisFarm

from .decisions import five_rules
from .figures import Figure, Sizes
from .rig import Rig, load, require


def _info(server: Redis, *fields: str) -> float:
    """Their sum."""
    info = dict(line.split(":", 1) for line in server.command("INFO").splitlines() if ":" in line)
    return sum(float(info[field]) for field in fields)


def redis_cost(sizes: Sizes) -> Iterator[Figure]:
    for name, rules in [("1 rule", rule(per="user", count=100)), ("5 rules", five_rules())]:
        with closing(RedisFarm()) as farm, Rig() as rig:
            server = farm.server()
            rig.mailweir(store(server.url), rules).start("milter")
            cpu, memory = _info(server, "used_cpu_user", "used_cpu_sys"), _info(server, "used_memory")
            require(load(rig.socket, sizes.messages, sizes.messages)["accept"] == sizes.messages, "mail was stopped")
            cpu = _info(server, "used_cpu_user", "used_cpu_sys") - cpu
            memory = _info(server, "used_memory") - memory
            yield Figure(f"Redis's CPU for a message under {name}", cpu / sizes.messages * 1e6, "µs")
            yield Figure(f"its memory for a key with one slot, under {name}", memory / int(server.command("DBSIZE")),
                         "bytes")
