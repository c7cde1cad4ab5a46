"""per = "provider": which key a domain has, and what happens when the DNS is slow."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.config import paced, rule
from harness.dns import BIGMAIL, CUSTOMERS, SILENT, Dnsmasq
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
              "mx-host=xn--bcher-kva.example,mx.books.example")
    site.start(dns.section(), f'[providers]\n"{BIGMAIL}" = ["Brand.example"]\n', rule(per="provider", count=9))
    expected = {"pref.example": "hoster.co.uk", "tie1.example": "a.example", "tie2.example": "a.example",
                "www.bare.example": "bare.example", "mail.null.example": "null.example",
                "no.such.example": "such.example", "old.example": "google.com", "joined.example": BIGMAIL,
                "bücher.example": "books.example", "[192.0.2.1]": "[192.0.2.1]"}
    assert dict(zip(expected, providers_of(site, *expected))) == expected
    assert site.mailweir.json("status")[0]["dns"] == {"state": "up", "reason": "", "lookups": 9, "failures": 0,
                                                      "cached": 9}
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
