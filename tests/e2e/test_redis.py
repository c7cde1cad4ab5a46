"""One set of limits for several nodes, and the ways to reach Redis."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.certificates import make_certificate
from harness.config import paced, rule, store
from harness.message import compose
from harness.paths import CHECKOUT
from harness.redis import Redis, RedisFarm
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

LIMIT = rule(per="sender", count=2)


def test_two_milters_under_32_clients_admit_exactly_the_limit_between_them(
        site: Site, other_site: Site, redis: Redis) -> None:
    for node in (site, other_site):
        node.start(store(redis.url), rule(per="sender", count=75), rule("all", per="global", recipients=1000))
    with ThreadPoolExecutor(32) as clients:
        codes = [code for burst in clients.map(Site.burst, [site, other_site] * 16, [5] * 32) for code in burst]
    assert (codes.count(250), codes.count(451)) == (75, 85)
    assert len(site.delivered()) + len(other_site.delivered()) == 75


def test_backlogs_on_two_nodes_leave_at_one_pace_and_oldest_first(site: Site, other_site: Site, redis: Redis) -> None:
    nodes = [site, other_site]
    for node in nodes:
        node.start(store(redis.url), paced(per="sender", count=1, period="1s"))
    for number, which in enumerate([0, 0, 0, 1, 0, 1]):
        nodes[which].send(content=compose(str(number)))
    arrivals = sorted(site.delivered(4) + other_site.delivered(2), key=lambda mail: mail.arrived)
    assert [mail.subject for mail in arrivals] == list("012345")


def test_every_counter_has_a_ttl_while_windows_slide_and_idle_ones_vanish(site: Site, redis: Redis) -> None:
    site.start(store(redis.url, prefix="mx"), rule(per="sender", count=1000, period="1s"),
               paced(per="global", count=5, period="1s"))
    for _ in range(3):
        site.burst(4)
        keys = redis.command("KEYS", "*").split()
        assert {key for key in keys if redis.command("PTTL", key) == "-1"} <= {"{mx}:v1:nodes", "{mx}:v1:heartbeats"}
        assert all(key.startswith("{mx}:v1:") for key in keys) and any(key.endswith(":pace:global") for key in keys)
    site.delivered(12)
    wait_until(lambda: not redis.counters(), "idle counters to vanish")


def test_a_message_costs_one_look_and_one_charge_however_many_recipients_it_has(site: Site, redis: Redis) -> None:
    site.start(store(redis.url), rule(per="sender", recipients=50), paced(per="recipient", count=5))
    redis.command("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 1000)
    assert site.send(to=[f"r{number}@example.net" for number in range(10)]).code == 250
    assert redis.command("SLOWLOG", "GET", 1000).split().count("apply") == 2


def test_the_manuals_acl_user_can_limit_in_another_database_with_its_password_in_a_file(
        site: Site, redis: Redis) -> None:
    [acl] = re.findall(r"^user mailweir .*", (CHECKOUT / "docs/reference/redis.md").read_text(), re.MULTILINE)
    assert redis.command("ACL", "SETUSER", *acl.replace("PASSWORD", "p@ss/word").split()[1:]) == "OK"
    (site.folder / "secret").write_text("p@ss/word\n")
    site.start(store(f"redis://mailweir:@{redis.port.address}/3", password_file="secret"),
               paced(per="sender", count=1, period="1s"))
    site.burst(2)
    site.delivered(2)
    assert "db3:" in redis.command("INFO", "keyspace")
    assert (site.mailweir.events("store_down"), redis.command("ACL", "LOG")) == ([], "")


def test_a_unix_socket_will_do(site: Site, redis: Redis) -> None:
    site.start(store(f"redis+unix://{redis.socket}"), LIMIT)
    assert site.burst(3) == [250, 250, 451]
    assert redis.counters() == [f"{{mailweir}}:v1:counter:limit:sender:{ALICE}"]


def test_a_wrong_password_is_reported_once_and_never_shown(site: Site, farm: RedisFarm) -> None:
    redis = farm.server("requirepass right")
    site.start(store(f"redis://:hunter2@{redis.port.address}"), LIMIT)
    assert site.burst(3) == [250, 250, 451]
    [down] = site.mailweir.events("store_down")
    assert "WRONGPASS" in down["reason"]
    assert "hunter2" not in site.mailweir.log() + site.mailweir.output("check")


@pytest.mark.parametrize("name, trusted, complaint", [
    ("IP:127.0.0.1", "server", None),
    ("IP:127.0.0.1", "stranger", "self-signed certificate"),
    ("DNS:other.example", "server", "mismatch"),
])
def test_tls_is_used_only_with_a_trusted_certificate_for_that_server(
        site: Site, farm: RedisFarm, tmp_path: Path, name: str, trusted: str, complaint: str | None) -> None:
    pem = make_certificate(tmp_path / "server.pem", name)
    make_certificate(tmp_path / "stranger.pem")
    redis = farm.server(f"port 0\ntls-port {{port}}\ntls-cert-file {pem}\ntls-key-file {pem}\ntls-auth-clients no")
    site.start(store(f"rediss://{redis.port.address}", ca_file=f"{tmp_path}/{trusted}.pem", on_failure="tempfail"),
               LIMIT)
    if complaint:
        assert complaint in site.mailweir.events("store_down")[0]["reason"]
        assert (site.send(to=[BOB]).code, redis.counters()) == (451, [])
    else:
        assert site.burst(3) == [250, 250, 451]
