"""A cluster moves mailweir's slot to another node, and every message is counted once."""

import binascii
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.config import paced, rule, store
from harness.load import Load
from harness.paths import CHECKOUT
from harness.port import LOOPBACK
from harness.redis import RedisFarm
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

SLOT = binascii.crc_hqx(b"mailweir", 0) % 16384
RULES = [rule("three", per="sender", count=3, when={"sender": ALICE}),
         *(rule(per, per=per, count=100000) for per in ("sender", "recipient", "global"))]


class Migration:
    """The steps of `redis-cli --cluster reshard`, one at a time."""

    def __init__(self, farm: RedisFarm) -> None:
        self.bystander, self.target, self.source, _ = farm.cluster(SLOT)
        self.url = f"redis+cluster://{self.bystander.port.address}"

    def url_of_manuals_user(self, *more_rights: str) -> str:
        [acl] = re.findall(r"^user mailweir .*", (CHECKOUT / "docs/reference/redis.md").read_text(), re.MULTILINE)
        for node in (self.bystander, self.target, self.source):
            assert node.command("ACL", "SETUSER", *acl.split()[1:], *more_rights) == "OK"
        return self.url.replace("//", "//mailweir:PASSWORD@")

    def begin(self) -> None:
        for node, role, other in [(self.target, "IMPORTING", self.source), (self.source, "MIGRATING", self.target)]:
            assert node.command("CLUSTER", "SETSLOT", SLOT, role, other.command("CLUSTER", "MYID")) == "OK"

    def move_one_key(self) -> bool:
        """Returns whether there was one."""
        if key := self.source.command("CLUSTER", "GETKEYSINSLOT", SLOT, 1):
            assert self.source.command("MIGRATE", LOOPBACK, self.target.port.number, key, 0, 5000) in ("OK", "NOKEY")
        return bool(key)

    def finish(self) -> None:
        while self.move_one_key():
            pass
        owner = self.target.command("CLUSTER", "MYID")
        for node in (self.target, self.source, self.bystander):
            node.command("CLUSTER", "SETSLOT", SLOT, "NODE", owner)


@pytest.fixture
def migration(farm: RedisFarm) -> Migration:
    return Migration(farm)


def used(site: Site, key: str) -> set[int]:
    return {row["used"] for row in site.mailweir.json("usage", key)}


def test_two_nodes_under_load_count_exactly_and_never_give_up_on_redis(
        site: Site, other_site: Site, migration: Migration) -> None:
    url = migration.url_of_manuals_user("+migrate", "+restore-asking")
    for node in (site, other_site):
        node.start(store(url, on_failure="tempfail"), *RULES)
    assert site.burst(2) == [250, 250]
    migration.source.command("SET", "{mailweir}-only-the-operator-may-move-this", "")
    with Load(site) as load, Load(other_site) as other_load, ThreadPoolExecutor(4) as clients:
        migration.begin()
        # Each has a key that is new, beside those that are on either node.
        newcomers = clients.map(lambda number: site.send(f"new{number}@example.org").code, range(20))
        for _ in range(3):
            migration.move_one_key()
            load.wait_for_more()
        assert (list(newcomers), other_site.burst(2)) == ([250] * 20, [250, 451])
        migration.finish()
        load.wait_for_more()
    codes = load.codes + other_load.codes
    assert set(codes) == {250} and site.send().code == 451
    assert used(site, "global") == used(site, f"recipient:{BOB}") == {codes.total() + 23}
    assert site.mailweir.events("store_down") + other_site.mailweir.events("store_down") == []
    assert "errorstat_ASK" in migration.source.command("INFO", "errorstats")


def test_releases_and_freezes_go_on_and_top_waits_without_an_outage(
        site: Site, other_site: Site, migration: Migration) -> None:
    for node in (site, other_site):
        node.start(store(migration.url, on_failure="tempfail"), paced(per="sender", count=1))
    site.burst(4)
    migration.begin()
    other_site.mailweir.output("override", "set", "pace", ALICE, "count=3")
    site.mailweir.wait_for_queue("paced")
    site.mailweir.output("freeze", ALICE)
    wait_until(lambda: other_site.mailweir.json("frozen"), "the freeze to arrive")
    top = site.mailweir.command("top")
    assert top.returncode == os.EX_TEMPFAIL and "moves their slot" in top.stderr
    migration.finish()
    assert [row["used"] for row in site.mailweir.json("top")] == [3]
    assert site.mailweir.events("store_down") == []


def test_without_the_right_to_migrate_mail_is_counted_on_the_node_and_added_once(
        site: Site, other_site: Site, migration: Migration) -> None:
    url = migration.url_of_manuals_user()
    site.start(store(url, timeout="1s"), *RULES)
    site.send()
    migration.begin()
    assert site.burst(2, "new@example.org") + site.burst(3) == [250] * 4 + [451]
    migration.finish()
    wait_until(lambda: site.mailweir.command("status").returncode == 0, "Redis to be used again")
    other_site.start(store(url), *RULES)
    wait_until(lambda: used(other_site, "global") == {5}, "the mail to be added")
    assert other_site.send().code == 451
