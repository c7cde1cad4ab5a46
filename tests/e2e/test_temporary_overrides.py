"""A temporary override lies over a permanent one, which returns when it ends."""

from pathlib import Path

from harness.config import rule, store
from harness.mailweir import Mailweir
from harness.redis import Redis
from harness.wait import wait_until
from harness.web import Web

KEY = "sender:alice@example.org"
RULE = rule(per="sender", count=10, recipients=20)


def limits_on(node: Mailweir) -> list[int]:
    return [row["limit"] for row in node.json("usage", KEY)]


def test_the_permanent_override_returns_on_each_node_also_after_a_restart(tmp_path: Path, redis: Redis) -> None:
    for name in "ab":
        (tmp_path / name).mkdir()
    with Web.without_mta(tmp_path / "a") as one, Web.without_mta(tmp_path / "b") as other:
        first, second = nodes = one.mailweir, other.mailweir
        for node in nodes:
            node.configure(store(redis.url), RULE)
            node.start("milter")
        first.output("override", "set", "limit", KEY, "count=100", "recipients=200")
        [permanent] = first.json("override", "list")
        wait_until(lambda: limits_on(second) == [100, 200], "the other node to follow")
        said = second.output("override", "set", "limit", KEY, "count=500", "--for", "1h")
        assert "and then 100 messages and 200 recipients again." in said and "replaces" not in said
        wait_until(lambda: limits_on(first) == [500, 200], "the raise to reach the first node")

        first.output("override", "set", "limit", KEY, "count=600", "--for", "1s")
        first.stop("milter")
        first.start("milter")
        wait_until(lambda: all(node.json("override", "list") == [permanent] for node in nodes), "the raise to end")
        assert limits_on(first) == limits_on(second) == [100, 200]


def test_ending_a_temporary_override_early_brings_the_permanent_one_back(tmp_path: Path) -> None:
    with Web.without_mta(tmp_path) as web:
        mailweir = web.mailweir
        mailweir.configure(web.section(), RULE)
        mailweir.start("milter", "web")
        api = web.token("operator")
        api.post("overrides", rule="limit", key=KEY, limits={"count": 100})
        api.post("overrides", rule="limit", key=KEY, limits={"count": 500}, **{"for": "1h"})
        [raised] = api.get("overrides")["overrides"]
        assert (raised["limits"], raised["permanent_limits"]) == ({"count": 500}, {"count": 100})

        assert "permanent override" in api.delete(f"overrides/limit/{KEY}")["warnings"][0]
        assert limits_on(mailweir) == [100, 20]
        mailweir.output("override", "unset", "limit", KEY)
        assert limits_on(mailweir) == [10, 20] and mailweir.json("override", "list") == []
