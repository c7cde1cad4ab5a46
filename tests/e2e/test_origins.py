"""Where a login comes from, and limits on how many different values a key has."""

import os

import pytest

from harness.config import paced, rule, table
from harness.geoip import write_database
from harness.monitor import Monitor
from harness.replay import replay, settled_log
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

HOME, NEXT_DOOR, ABROAD, FAR = "127.0.1.1", "127.0.1.2", "127.0.2.1", "127.0.3.1"
COUNTRIES = {"127.0.1.0/24": "DE", "127.0.2.0/24": "FR", "127.0.3.0/24": "BR"}


def geoip(site: Site) -> str:
    return table("geoip", country=write_database(site.folder / "country.mmdb", COUNTRIES),
                 asn=write_database(site.folder / "asn.mmdb", {"127.0.0.0/22": 64500, "2001:db8::/32": 64501}))


def codes_from(site: Site, *clients: str) -> list[int]:
    return [site.send(login="alice", source=client).code for client in clients]


def test_a_login_from_one_network_too_many_waits_and_the_others_pass(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    site.start(each_store, geoip(site), paced(per="sender", distinct={"network": 2, "country": 5}))
    assert codes_from(site, HOME, ABROAD, FAR, NEXT_DOOR) == [250] * 4
    assert len(site.delivered(3)) == 3
    assert mailweir.wait_for_queue("paced")[0]["holds"] == [{"rule": "pace", "key": f"sender:{ALICE}"}]
    assert mailweir.events("hold")[0]["distinct"] == "network"
    assert [(row["metric"], row["used"], row["limit"], row["waiting"]) for row in mailweir.json("usage", ALICE)] == [
        ("distinct.country", 2, 5, False), ("distinct.network", 2, 2, True)]
    assert "2 of 2 different networks in 1h" in mailweir.output("top")
    assert "allowed 5 different countries and 2 different networks" in mailweir.output("check")

    assert mailweir.command("override", "set", "pace", ALICE, "distinct.asn=3").returncode == os.EX_USAGE
    assert "3 different networks" in mailweir.output("override", "set", "pace", ALICE, "distinct.network=3")
    assert len(site.delivered(4)) == 4
    codes_from(site, "127.0.4.1")
    mailweir.wait_for_queue("paced")
    mailweir.output("reset", ALICE)
    assert len(site.delivered(5)) == 5


def test_held_values_leave_as_others_lapse(site: Site, each_store: str) -> None:
    site.start(each_store, paced(per="sender", period="1s", distinct={"recipient_domain": 1}))
    site.send(to=[BOB, "carol@example.com", "dan@example.net", "eve@example.org"])
    assert [mail.recipients for mail in site.delivered_in_order(3)] == [
        [BOB, "dan@example.net"], ["carol@example.com"], ["eve@example.org"]]


@pytest.mark.both_mtas
def test_countries_and_networks_are_keys_and_conditions(site: Site) -> None:
    mailweir = site.mailweir
    sections = (geoip(site), rule("abroad", always=True, action="reject", when={"country": ["br"], "asn": [64500]}),
                rule("net", per="network", count=2), rule("as", per=["asn", "country"], count=9))
    site.start(*sections)
    assert codes_from(site, HOME, NEXT_DOOR, HOME, ABROAD, FAR, "127.0.9.1") == [250, 250, 451, 250, 550, 250]
    assert {row["key"] for row in mailweir.json("top")} == {
        "network:127.0.1.0/24", "network:127.0.2.0/24", "network:127.0.9.0/24", "asn:64500,country:DE",
        "asn:64500,country:FR"}
    [told] = mailweir.json("explain", "--client", "2001:db8::1", "--recipient", BOB)
    assert (told["country"], told["asn"]) == (None, 64501)

    found = replay(settled_log(site, 4), *sections, rule(per="sender", distinct={"country": 1}))
    assert found.peaks("distinct.country") == {f"sender:{ALICE}": 2} and found.rules["limit"]["refused"] == 1

    for key, client in ("country:fr", ABROAD), ("network:127.0.9.5", "127.0.9.1"):
        mailweir.output("freeze", key)
        assert codes_from(site, client) == [250]
        assert [mail["state"] for mail in mailweir.json("queue", "list", "--key", key)] == ["frozen"]
        mailweir.output("thaw", key)
        mailweir.wait_for_queue()


def test_a_database_is_read_again_and_a_broken_one_leaves_the_last(site: Site, monitor: Monitor) -> None:
    mailweir = site.mailweir
    file = site.folder / "country.mmdb"
    site.start(geoip(site), monitor.section, rule(always=True, exempt={"country": ["DE"]}))
    assert codes_from(site, HOME, ABROAD) == [250, 451]
    file.write_bytes(file.read_bytes()[:100])
    wait_until(lambda: mailweir.command("status").returncode == os.EX_TEMPFAIL, "the health to be degraded")
    assert "is cut short" in mailweir.command("status").stdout and monitor.scrape()["geoip_unusable_files"] == 1
    assert codes_from(site, HOME, ABROAD) == [250, 451]
    write_database(file, {"127.0.2.0/24": "DE"})
    mailweir.wait_for_events("geoip_read")
    assert codes_from(site, HOME, ABROAD) == [451, 250] and mailweir.output("status").startswith("ok")


def test_a_rule_that_needs_a_missing_or_a_wrong_database_is_an_error(site: Site) -> None:
    mailweir = site.mailweir
    geoip(site)
    for file, why in ("absent.mmdb", "No such file"), ("asn.mmdb", "does not give the country"), (".", "cannot read"):
        mailweir.configure(table("geoip", country=file), rule(per="country", count=1))
        result = mailweir.command("check")
        assert result.returncode == os.EX_CONFIG and why in result.stderr
    site.start(table("geoip", country="absent.mmdb"))
    assert "No rule needs this file" in mailweir.output("check")
    assert "can never match" in mailweir.command("freeze", "country:BR").stderr
