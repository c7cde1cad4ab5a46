"""Which replies slow which mail, and the command that tells how a reply is classed."""

import os
import time
from pathlib import Path

import pytest

from harness.config import paced, table
from harness.dns import BIGMAIL, BIGMAIL_HOST, Dnsmasq
from harness.mailweir import run
from harness.named_hop import bigmail, feedback, send_to, wait_for_outcomes
from harness.postfix import Postfix
from harness.postfix_admin import PostfixAdmin
from harness.site import Site
from harness.wait import wait_until
from harness.web import Web

BY_PROVIDER = paced(per="provider", recipients=1000, back_off=True)
BY_DOMAIN = paced("domain", per="recipient_domain", recipients=1000, back_off=True)
TOO_FAST = "454 4.3.0 Maximum sending rate exceeded"


def cuts(site: Site) -> set[str]:
    return {event["key"] for event in site.mailweir.events("back_off")}


def wait_for_cuts(site: Site, *keys: str) -> None:
    wait_until(lambda: cuts(site) == set(keys), f"the cuts {keys}")


def defer(site: Site, reply: str, recipients: list[str]) -> None:
    site.sink.rcpt_replies |= dict.fromkeys(recipients, reply)
    deferred = bigmail(site).get("deferred", 0)
    for recipient in recipients:
        send_to(site, recipient)
    wait_for_outcomes(site, deferred=deferred + len(recipients))


@pytest.mark.named_hop
@pytest.mark.both_mtas
def test_one_mailbox_or_one_tenant_slows_nobody_else_but_a_real_share_does(site: Site, dns: Dnsmasq) -> None:
    site.start(dns.section(), feedback(site), BY_PROVIDER, BY_DOMAIN)
    defer(site, "450 4.7.3 Organization queue quota exceeded", [f"full{number}@two.example" for number in range(12)])
    defer(site, "450 4.7.1 Hmm", ["one@two.example"] * 12)
    assert cuts(site) == set()
    defer(site, "451 4.3.0 Hmm", [f"r{number}@one.example" for number in range(12)])
    wait_for_cuts(site, "recipient_domain:one.example")
    defer(site, "451 4.3.0 Hmm", [f"r{number}@two.example" for number in range(2)])
    wait_for_cuts(site, "recipient_domain:one.example", "recipient_domain:two.example", f"provider:{BIGMAIL}")


@pytest.mark.named_hop
@pytest.mark.both_mtas
def test_a_reply_that_names_a_sender_s_domain_cuts_only_that_sender(site: Site, dns: Dnsmasq, each_store: str) -> None:
    key = f"sender_domain:shop.example,provider:{BIGMAIL}"
    site.start(each_store, dns.section(), feedback(site), BY_PROVIDER,
               paced("customer", per=["sender_domain", "provider"], recipients=100, back_off=True))
    site.send("news@club.example", ["a@one.example"])
    site.sink.rcpt_replies["b@one.example"] = "450 4.7.28 Too much mail of [shop.example 12] for now"
    site.send("news@shop.example", ["b@one.example"])
    wait_for_cuts(site, key)
    assert [(row["key"], row["limit"]) for row in bigmail(site)["pace"]] == [(f"provider:{BIGMAIL}", 1000), (key, 50)]


@pytest.mark.both_mtas
@pytest.mark.parametrize("keys", [{}, {"when": {"authenticated": True}}], ids=["all_mail", "some_mail"])
def test_behind_a_smarthost_global_backs_off_and_providers_shows_what_is_in_force(
        site: Site, dns: Dnsmasq, each_store: str, keys: dict[str, object]) -> None:
    site.start(each_store, dns.section(), feedback(site), BY_PROVIDER,
               paced("all", per="global", recipients=2, back_off=True, **keys))
    site.sink.rcpt_replies["a@one.example"] = TOO_FAST
    send_to(site, "a@one.example")
    wait_for_cuts(site, "global")
    send_to(site, "b@one.example")
    site.mailweir.wait_for_queue("paced")
    smarthost, provider = site.mailweir.json("providers")
    assert (smarthost["provider"], smarthost["throttled"], smarthost["held"]) == ("127.0.0.1", 1, 1)
    assert [(row["key"], row["limit"], row["backed_off_from"]) for row in smarthost["pace"]] == [("global", 1, 2)]
    assert [(row["key"], row["backed_off_from"]) for row in provider["pace"]] == [(f"provider:{BIGMAIL}", None)]


@pytest.mark.named_hop
@pytest.mark.usefixtures("postfix_commands")
def test_a_refusal_at_the_greeting_cuts_down_to_the_floor_while_postfix_suspends_delivery(
        site: Site, dns: Dnsmasq) -> None:
    PostfixAdmin(site).postconf("-e", "initial_destination_concurrency = 1")  # so that one refusal suspends it
    assert isinstance(site.mta, Postfix)
    site.mta.restart()
    site.start(dns.section(), feedback(site), paced(per="provider", recipients=100_000, back_off=True))
    site.sink.greeting = "421 Not now"
    wait_until(lambda: send_to(site, "a@one.example") == 250 and "temporarily suspended" in site.mta.log(), "Postfix")
    site.mailweir.output("reset", f"provider:{BIGMAIL}")
    wait_until(lambda: send_to(site, "a@one.example") == 250 and bigmail(site)["pace"][0]["limit"] == 5000, "the floor")


def test_a_thousand_small_hosts_do_not_lock_out_a_large_provider(site: Site) -> None:
    def line(number: int, host: str, domain: str) -> str:
        return (f"{time.strftime('%b %e %T')} mx postfix/smtp[1]: A{number:05}: to=<a@{domain}>, "
                f"relay={host}[192.0.2.1]:25, delay=0, dsn=4.3.0, status=deferred (host {host}[192.0.2.1] said: "
                f"{TOO_FAST} (in reply to RCPT TO command))\n")

    (log := site.folder / "mail.log").touch()
    site.start(feedback(site, log=str(log)), BY_DOMAIN)
    log.write_text("".join(line(number, f"mx.s{number}.example", f"s{number}.example") for number in range(1000))
                   + line(1000, BIGMAIL_HOST, "one.example"))
    wait_until(lambda: "recipient_domain:one.example" in cuts(site), "the large provider's cut")
    assert site.mailweir.log().count("too many keys are backed off") == 1


def test_explain_tells_how_a_reply_is_classed_and_why(tmp_path: Path) -> None:
    with Web.without_mta(tmp_path) as web:
        section = table("feedback", log=str(tmp_path / "log"), replies={"throttling": ["*easy there*"]})
        web.mailweir.configure(section)
        text = web.mailweir.output("explain", "--reply", "550-5.7.1 No PTR 550 5.7.1 record \x1bfor 192.0.2.1")
        assert text.startswith("block: ") and "550 5.7.1 no ptr record for ip" in text and "No sender is blamed" in text
        [own] = web.mailweir.json("explain", "--reply", "450 Easy there")
        assert (own["kind"], own["glob"], own["heading"]) == ("throttling", "*easy there*", "[feedback.replies]")
        [logged] = web.mailweir.json("explain", "--reply", "(host a.example[192.0.2.1] refused to talk to me: 421 No)")
        assert logged["cuts_pace"]
        for wrong in ["--reply", "250 Ok"], ["--reply", "450 No", "--recipient", "a@example.net"], ["--json"]:
            assert run("--config", web.mailweir.config_file, "explain", *wrong).returncode == os.EX_USAGE
        web.start(section)
        assert web.token("viewer").get("explain/reply", reply="450 Easy there") == own
