"""per = "provider": which key a domain has, and what happens when the DNS is slow."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from harness.config import paced, rule
from harness.dns import BIGMAIL, CUSTOMERS, SILENT, Dnsmasq
from harness.message import compose
from harness.named_hop import with_private_etc
from harness.postfix_admin import ENVIRONMENT
from harness.site import ALICE, Site
from harness.wait import wait_until


def providers_of(site: Site, *domains: str) -> list[str]:
    options = [word for domain in domains for word in ("--recipient", f"bob@{domain}")]
    return [found["provider"] for found in site.mailweir.json("explain", "--sender", ALICE, *options)[0]["recipients"]]


def used(site: Site) -> dict[str, int]:
    return {row["key"]: row["used"] for row in site.mailweir.json("top")}


@pytest.mark.both_mtas
def test_domains_of_one_provider_share_a_limit_and_held_mail_keeps_its_key(
        site: Site, dns: Dnsmasq, each_store: str) -> None:
    dns.serve(ttl=1)
    sections = (each_store, dns.section(min_ttl="1s"), paced(per="provider", recipients=1))
    site.start(*sections)
    assert site.send(to=["a@one.example"]).code == 250
    assert site.send(to=["b@TWO.example", "c@other.example"]).code == 250
    site.mailweir.wait_for_recipients("b@TWO.example")
    assert site.mailweir.queue()[0]["holds"] == [{"rule": "pace", "key": f"provider:{BIGMAIL}"}]

    dns.serve("mx-host=two.example,mx.moved.example")
    wait_until(lambda: providers_of(site, "two.example") == ["moved.example"], "the new MX")
    site.mailweir.reload(*sections)
    report = site.mailweir.json("providers")[0]
    assert (report["provider"], report["held"], report["sent"]) == (BIGMAIL, 1, None)
    site.mailweir.output("override", "set", "pace", f"provider:{BIGMAIL}", "recipients=2")
    assert site.delivered_in_order(3)[-1].recipients == ["b@TWO.example"]
    assert used(site) == {f"provider:{BIGMAIL}": 2, "provider:other.example": 1}


def test_the_provider_of_each_kind_of_domain(site: Site, dns: Dnsmasq) -> None:
    dns.serve("mx-host=pref.example,mx.backup.example,20", "mx-host=pref.example,a.b.Hoster.co.uk,10",
              "mx-host=pref.example,mx.another.example,30",
              *(f"mx-host=tie1.example,mx.{name}.example,5" for name in "ab"),
              *(f"mx-host=tie2.example,mx.{name}.example,5" for name in "ba"),
              "host-record=www.bare.example,127.0.0.1", "dns-rr=mail.null.example,15,000000",
              "mx-host=old.example,aspmx2.googlemail.com", "mx-host=joined.example,mx.brand.example",
              "mx-host=xn--bcher-kva.example,mx.books.example", "mx-host=hosted.example,w01.kasserver.com")
    site.start(dns.section(), f'[providers]\n"{BIGMAIL}" = ["Brand.example"]\n', rule(per="provider", count=9))
    expected = {"pref.example": "hoster.co.uk", "tie1.example": "a.example", "tie2.example": "a.example",
                "www.bare.example": "bare.example", "mail.null.example": "null.example",
                "no.such.example": "such.example", "old.example": "google.com", "joined.example": BIGMAIL,
                "bücher.example": "books.example", "hosted.example": "kasserver.com", "[192.0.2.1]": "[192.0.2.1]"}
    assert dict(zip(expected, providers_of(site, *expected))) == expected
    assert site.mailweir.json("status")[0]["dns"] == {"state": "up", "reason": "", "lookups": 10, "failures": 0,
                                                      "cached": 10}
    assert "(at hoster.co.uk)" in site.mailweir.output("explain", "--recipient", "bob@pref.example")
    assert f"brand.example counts as the provider {BIGMAIL}" in site.mailweir.output("check")


def test_a_provider_as_a_condition_an_override_and_a_part_of_a_key(site: Site, dns: Dnsmasq) -> None:
    dns.serve(*CUSTOMERS, "mx-host=three.example,mx.roomy.example")
    site.start(dns.section(),
               rule("pair", per=["sender", "provider"], recipients=1, when={"provider": [BIGMAIL]}),
               rule("rest", per="provider", recipients=1, exempt={"provider": [BIGMAIL]}, action="reject",
                    override={"roomy.example": {"recipients": 2}}))
    assert site.send(to=["a@one.example", "a@three.example", "a@other.example"]).refused == {}
    refused = site.send(to=["b@two.example", "b@three.example", "b@other.example"]).refused
    assert {to: reply.code for to, reply in refused.items()} == {"b@two.example": 451, "b@other.example": 550}
    assert site.send("carol@example.org", ["b@two.example"]).code == 250
    assert used(site)[f"sender:{ALICE},provider:{BIGMAIL}"] == 1


@pytest.mark.both_mtas
def test_a_look_up_that_hangs_holds_up_no_other_connection(site: Site, dns: Dnsmasq) -> None:
    site.start(dns.section(timeout="20s"), rule(per="provider", recipients=9))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(site.send, to=[f"bob@{SILENT}"])
        wait_until(lambda: dns.queries_for(SILENT), "the query")
        assert site.send(to=["bob@one.example"]).code == 250
        assert not waiting.done()
        dns.serve(f"mx-host={SILENT},mx.late.example")  # for the second try
        assert waiting.result().code == 250
    assert used(site) == {f"provider:{BIGMAIL}": 1, "provider:late.example": 1}


def test_after_a_timeout_mail_counts_under_its_domain_and_a_message_waits_only_once(site: Site, dns: Dnsmasq) -> None:
    site.start(dns.section(timeout="1s"), rule(per="provider", recipients=100))
    outcome = site.send(to=[f"bob@{number}.{SILENT}" for number in range(25)])
    assert (outcome.code, outcome.refused) == (250, {})
    # With a wait for each domain in turn, nearly all the look-ups would have been given up by now.
    assert len(site.mailweir.events("dns_failed")) < 15
    assert used(site) == {f"provider:{SILENT}": 25}
    wait_until(lambda: site.mailweir.command("status").stdout.startswith("degraded: the DNS"), "five failures")
    assert "the DNS has failed" in site.mailweir.command("explain", "--recipient", f"bob@0.{SILENT}").stderr


def test_a_stale_entry_answers_while_the_dns_is_down_and_doctor_tells(
        site: Site, dns: Dnsmasq, monkeypatch: pytest.MonkeyPatch) -> None:
    def doctor() -> list[str]:
        report = site.mailweir.command("doctor", "--mta-config", str(site.folder / "mta/etc"), "--json").stdout
        return [found["status"] for found in map(json.loads, report.splitlines()) if found["check"] == "dns"]

    def is_refreshed_in_vain() -> bool:
        assert providers_of(site, "one.example") == [BIGMAIL]
        return bool(site.mailweir.events("dns_failed"))

    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    site.start(dns.section(timeout="3s", max_ttl="1s"), rule(per="provider", count=9))
    assert (providers_of(site, "one.example"), doctor()) == ([BIGMAIL], ["ok"])
    dns.stop()
    wait_until(is_refreshed_in_vain, "a look-up to fail")
    assert (providers_of(site, "one.example"), doctor()) == ([BIGMAIL], ["problem"])


def test_the_cache_keeps_the_domains_that_were_used_last(site: Site, dns: Dnsmasq) -> None:
    site.start(dns.section(cache_size=2), rule(per="provider", count=9))
    for domain in ("one", "two", "one", "three", "one", "two"):
        providers_of(site, f"{domain}.example")
    assert (dns.queries_for("one.example"), dns.queries_for("two.example")) == (1, 2)
    assert site.mailweir.json("status")[0]["dns"]["cached"] == 2


def test_a_domain_whose_provider_cannot_be_found_is_not_rejected_for_it(site: Site, dns: Dnsmasq) -> None:
    site.start(dns.section(timeout="1s"), rule(always=True, action="reject", exempt={"provider": [BIGMAIL]}))
    assert site.send(to=["bob@one.example"]).code == 250
    assert site.send(to=["bob@nowhere.example"]).code == 550
    dns.stop()
    assert site.send(to=["bob@two.example"]).code == 451


def test_a_name_below_a_provider_s_takes_only_the_hosts_under_it(site: Site, dns: Dnsmasq) -> None:
    consumers = "olc.protection.outlook.com"
    dns.serve(f"mx-host=home.example,home.{consumers}", "mx-host=firm.example,firm.mail.protection.outlook.com",
              "mx-host=eu.example,a.eu.mail.protection.outlook.com")
    site.start(dns.section(), '[providers]\n"europe.example" = ["eu.mail.protection.outlook.com"]\n',
               rule(per="provider", count=9, override={consumers: {"count": 1}}))
    assert providers_of(site, "home.example", "firm.example", "eu.example") == [
        consumers, "outlook.com", "europe.example"]
    assert [site.send(to=[f"a@{name}.example"]).code for name in ("home", "home", "firm", "firm")] == [
        250, 451, 250, 250]
    site.mailweir.output("override", "set", "limit", f"provider:{consumers}", "count=2")
    assert [site.mailweir.json("usage", f"provider:{name}")[0]["limit"] for name in (consumers, "outlook.com")] == [
        2, 9]
    refusal = site.mailweir.command("override", "set", "limit", "provider:mail.protection.outlook.com", "count=2")
    assert refusal.returncode == os.EX_USAGE and "only a part of the provider outlook.com" in refusal.stderr


@pytest.mark.both_mtas
def test_under_a_pace_a_recipient_waits_for_its_provider_and_the_others_do_not(
        site: Site, dns: Dnsmasq, each_store: str) -> None:
    site.start(each_store, dns.section(timeout="1s", min_ttl="1s"), paced(per="provider", recipients=2))
    assert providers_of(site, "one.example") == [BIGMAIL]
    late = [f"{name}@{SILENT}" for name in "ab"]
    assert site.send(to=["a@one.example", *late]).code == 250
    site.mailweir.wait_for_recipients(*late)
    assert [hold["rule"] for hold in site.mailweir.queue()[0]["holds"]] == ["(provider)"]
    assert [mail.recipients for mail in site.delivered(1)] == [["a@one.example"]]
    dns.serve(*CUSTOMERS, f"mx-host={SILENT},mx.{BIGMAIL}")
    site.mailweir.wait_for_recipients(late[1])
    assert len(site.delivered(2)) == 2 and used(site) == {f"provider:{BIGMAIL}": 2}


def test_a_provider_rule_that_a_reload_adds_applies_to_held_mail(site: Site, dns: Dnsmasq) -> None:
    site.start(paced("all", per="global", count=1))
    for number in range(8):
        site.send(to=[f"r{number}@{('one', 'two')[number % 2]}.example"])
    site.mailweir.wait_for_queue(*["paced"] * 7)
    site.mailweir.reload(dns.section(), paced("all", per="global", count=100), paced(per="provider", count=2))
    assert [mail.recipients[0][:2] for mail in site.delivered_in_order(3)] == ["r0", "r1", "r2"]
    wait_until(lambda: int(site.mailweir.json("usage", f"provider:{BIGMAIL}")[0]["held"]) == 5, "five to wait")
    assert len(site.delivered()) == 3


@pytest.mark.parametrize("action", ["tempfail", "quarantine"])
def test_dead_domains_let_no_other_recipient_escape_its_limit(site: Site, dns: Dnsmasq, action: str) -> None:
    dns.serve(*(f"mx-host=c{number}.example,mx.{BIGMAIL}" for number in range(50)))
    site.start(dns.section(timeout="1s"),
               rule(per="provider", recipients=5, action=action, when={"provider": [BIGMAIL]}))
    dead = [f"a@{number}.{SILENT}" for number in range(120)]
    site.send(to=[*dead, *(f"a@c{number}.example" for number in range(50))])
    wait_until(lambda: used(site) == {f"provider:{BIGMAIL}": 5}, "five to count")
    wait_until(lambda: sum(to not in dead for mail in site.delivered() for to in mail.recipients) == 5, "five to leave")


def test_look_ups_that_hang_together_keep_no_worker_from_a_cached_domain(site: Site, dns: Dnsmasq) -> None:
    site.start(dns.section(timeout="20s"), rule(per="provider", recipients=999))
    site.send(to=["bob@one.example"])
    for attempt in range(3):
        with ExitStack() as parts, ThreadPoolExecutor(9) as pool:
            clients = [parts.enter_context(site.connect()) for _ in range(9)]
            domains = [f"{attempt}-{number}.{SILENT}" for number in range(8)]
            domains.insert(4 * attempt, "one.example")
            sends = [pool.submit(client.send, ALICE, [f"bob@{domain}"], compose())
                     for client, domain in zip(clients, domains)]
            assert sends.pop(4 * attempt).result().code == 250 and not any(send.done() for send in sends)
            dns.serve(*CUSTOMERS, *(f"mx-host={domain},mx.late.example" for domain in domains if SILENT in domain))
            site.mailweir.output("reload")  # which asks again at once


def test_a_resolv_conf_that_is_written_after_the_start_is_read(site: Site) -> None:
    address = socket.inet_ntoa((0x7F800000 + os.getpid()).to_bytes(4, "big"))  # The file cannot name a port.
    with closing(Dnsmasq((address, 53))) as dns:
        site.mailweir.launcher = with_private_etc(site.folder / "etc", {"resolv.conf": "nameserver 127.64.0.1\n"})
        dns.serve()
        site.start(paced(per="provider", count=9))
        site.send(to=["bob@one.example"])
        site.mailweir.wait_for_recipients("bob@one.example")
        (site.folder / "etc/resolv.conf").write_text(f"nameserver {address}\n")
        site.delivered(1)
        assert used(site) == {f"provider:{BIGMAIL}": 1}
