"""The MTA is asked only for what the rules need, and an open connection cannot be asked for more."""

import smtplib

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.message import compose, of_size
from harness.redis import Redis
from harness.site import ALICE, BOB, Site

CAROL = "carol@example.org"
DOOR = rule(per="sender", count=2)


@pytest.mark.both_mtas
def test_a_freeze_under_tempfail_rules_ends_the_keys_open_connection_and_holds_its_next(site: Site) -> None:
    site.start(DOOR)
    with site.connect() as alice, site.connect() as carol:
        assert alice.send(ALICE, [BOB], compose("Before")).code == 250
        assert carol.mail(CAROL).code == alice.mail(ALICE).code == 250
        site.mailweir.output("freeze", ALICE)
        assert carol.rcpt(BOB).code == carol.data(compose("Other")).code == alice.rcpt(BOB).code == 250
        assert alice.data(compose("Refused")).code == 421
        with pytest.raises(smtplib.SMTPServerDisconnected):
            alice.mail(ALICE)

    assert site.send(content=compose("Frozen")).code == 250  # so the refused one has cost nothing
    site.mailweir.wait_for_queue("frozen")
    site.mailweir.output("thaw", ALICE)
    delivered = {mail.subject: mail.content for mail in site.delivered(3)}
    assert sorted(delivered) == ["Before", "Frozen", "Other"] and delivered["Frozen"].endswith(b"\r\n\r\nHello.\r\n")


@pytest.mark.parametrize("new_rule", [hold_all(), rule(per="sender", size=1000), rule(per="header:Subject", count=1)],
                         ids=["hold", "size", "header"])
@pytest.mark.both_mtas
def test_a_reload_that_needs_the_content_lets_no_mail_pass_without_it(site: Site, new_rule: str) -> None:
    site.start(DOOR)
    with site.connect() as client:
        assert client.send(ALICE, [BOB], compose()).code == 250
        site.mailweir.reload(new_rule)
        assert client.send(ALICE, [BOB], compose()).code == 421
    assert site.send().code == 250
    assert len(site.delivered(1)) + len(site.mailweir.events("hold")) == 2


@pytest.mark.both_mtas
def test_a_size_limit_that_is_set_at_run_time_is_exact(site: Site) -> None:
    site.start(rule(per="sender", count=9))
    site.mailweir.output("override", "set", "limit", ALICE, "size=2000")
    assert [site.send(content=of_size(size)).code for size in (1000, 1001, 1000)] == [250, 451, 250]


@pytest.mark.both_mtas
def test_a_new_rule_on_one_recipient_does_not_reject_the_others_on_an_open_connection(site: Site) -> None:
    limit = paced(per="sender", count=9)
    site.start(limit)
    with site.connect() as client:
        assert client.send(ALICE, [BOB], compose()).code == 250
        site.mailweir.reload(limit, rule(always=True, action="reject", when={"recipient": BOB}))
        assert client.send(ALICE, [BOB, "dave@example.net"], compose()).code == 421
    outcome = site.send(to=[BOB, "dave@example.net"])
    assert outcome.code == 250 and outcome.refused[BOB].code == 550


@pytest.mark.site(milter_on_reinjection=True)
@pytest.mark.both_mtas
def test_released_mail_is_known_under_rules_that_need_no_headers(site: Site) -> None:
    site.start(hold_all())
    site.send()
    [held] = site.mailweir.wait_for_queue("manual")
    site.mailweir.reload(rule(always=True, action="reject"))
    site.mailweir.output("queue", "release", held["id"])
    site.mailweir.wait_for_events("loop")
    site.mailweir.wait_for_queue("retrying")


def test_redis_is_asked_once_for_a_message_until_it_has_found_the_key_full(site: Site, other_site: Site,
                                                                           redis: Redis) -> None:
    for node in (site, other_site):
        node.start(store(redis.url), rule(per="sender", recipients=2))
    redis.command("CONFIG", "RESETSTAT")
    assert site.burst(2) == [250, 250]
    assert "cmdstat_get:calls=2," in redis.command("INFO", "commandstats")

    with other_site.connect() as client:
        assert (client.mail(ALICE).code, client.rcpt(BOB).code, client.data(compose()).code) == (250, 250, 451)
        assert client.mail(ALICE).code == 451
        site.mailweir.output("reset", ALICE)
        assert client.send(ALICE, [BOB], compose()).code == 250
    outcome = site.send(to=[BOB, "dave@example.net"])
    assert outcome.code == 250 and [reply.code for reply in outcome.refused.values()] == [452]


def test_the_log_tells_when_keys_are_evicted(site: Site) -> None:
    site.start(table("store", max_keys=10_000), *(rule(f"r{number}", per="recipient", count=1) for number in range(40)))
    assert site.send(to=[f"to{number}@example.net" for number in range(300)]).code == 250
    assert int(site.mailweir.wait_for_events("keys_evicted")[0]["keys"]) >= 2000
