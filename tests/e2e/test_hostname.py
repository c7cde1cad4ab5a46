"""The name that this host goes by in EHLO and in notices."""

import os

import pytest

from harness.config import hold_all, rule, store, table
from harness.postfix_admin import ENVIRONMENT
from harness.redis import Redis
from harness.sink import Sink
from harness.site import Site
from harness.wait import wait_until
from harness.webhook import Webhook

HOSTS = "127.0.0.1 localhost\n127.0.1.1 mx.example.org mx\n"


def test_ehlo_and_notices_have_the_full_name_and_after_a_reload_that_of_the_key(
        site: Site, relay: Sink, webhook: Webhook) -> None:
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.mailweir.name_host("mx", HOSTS)
    sections = table("notify", to=["pm@example.org"], webhook=webhook.url), rule(per="sender", count=1)
    site.start(*sections)
    for number, name in enumerate(["mx.example.org", "out.example.net"]):
        assert site.burst(2, f"user{number}@example.org") == [250, 451]
        notice = relay.wait_for(number + 1)[number].message
        assert notice["From"] == f"mailweir <mailweir@{name}>" and notice["Message-ID"].endswith(f"@{name}>")
        assert [command for command in relay.commands if command.startswith("EHLO")][-1] == f"EHLO {name}"
        assert webhook.wait_for(number + 1)[number]["host"] == name
        site.mailweir.top_keys = 'hostname = "out.example.net"'
        site.mailweir.reload(*sections)


def test_the_default_comes_from_the_kernel_and_etc_hosts(site: Site) -> None:
    site.mailweir.configure()
    for kernel_name, hosts, name in [
        ("mx.example.net", HOSTS, "mx.example.net"),
        ("MX", HOSTS, "mx.example.org"),
        ("mx", "127.0.0.1 localhost.localdomain mx\n192.0.2.1\tmx mail.example.org # old\n", "mail.example.org"),
        ("mx", "192.0.2.9 mx.other.example\n#192.0.2.1 mx.example.org mx\n", "mx"),
        ("(none)", "", "localhost"),
    ]:
        site.mailweir.name_host(kernel_name, hosts)
        assert f"This host is {name} in EHLO" in site.mailweir.output("check")


def test_a_bad_name_is_an_error_of_the_config(site: Site) -> None:
    for name in ("", "two words", "mx.example.org.", "192.0.2.1", "münchen.example", r"mx\r\nQUIT"):
        site.mailweir.top_keys = f'hostname = "{name}"'
        site.mailweir.configure()
        result = site.mailweir.command("check")
        assert result.returncode == os.EX_CONFIG
        assert "hostname: " in result.stderr and "not a host's name" in result.stderr


def test_doctor_warns_of_a_short_name_only_if_others_see_it(site: Site, monkeypatch: pytest.MonkeyPatch) -> None:
    for variable, value in ENVIRONMENT.items():
        monkeypatch.setenv(variable, value)
    notify = table("notify", to=["pm@example.org"])
    to_users = rule(per="user", count=1, notify=["user"])
    for hosts, section, warns in [("", "", False), ("", notify, True), (HOSTS, notify, False), ("", to_users, True),
                                  ("", rule(per="user", count=1), False)]:
        site.mailweir.name_host("mx", hosts)
        site.mailweir.configure(section)
        report = site.mailweir.command("doctor", "--mta-config", str(site.folder / "mta/etc")).stdout
        assert "relay" in report.lower() and ("mx, has no domain" in report) == warns


def test_a_node_keeps_its_identity_in_redis_whatever_its_full_name(site: Site, redis: Redis) -> None:
    site.mailweir.name_host("mx", HOSTS)
    site.mailweir.top_keys = 'hostname = "out.example.net"'
    (site.folder / "shared").mkdir()
    site.start(store(redis.url), table("queue", shared=f"file://{site.folder}/shared"), hold_all())
    nodes = wait_until(lambda: redis.command("ZRANGE", "{mailweir}:v1:queue:nodes", 0, -1), "a heartbeat")
    assert nodes == f"mx:{site.mailweir.state_dir}"
