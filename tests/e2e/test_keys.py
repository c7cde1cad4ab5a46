"""Whose allowance a message is charged to, and which mail a rule leaves alone."""

import pytest

from harness.config import rule, table
from harness.message import compose
from harness.mta import OUTSIDER
from harness.site import ALICE, BOB, Site


@pytest.mark.both_mtas
def test_tags_and_letter_case_do_not_give_a_sender_a_new_allowance(site: Site) -> None:
    site.start(rule(per="sender", count=2))
    senders = ["a+1@example.org", "a+2@example.org", "A@example.org", "b@example.org"]
    assert [site.send(sender).code for sender in senders] == [250, 250, 451, 250]
    assert {mail.sender for mail in site.delivered(3)} == {"a+1@example.org", "a+2@example.org", "b@example.org"}


def test_a_tagged_recipient_costs_one_recipient(site: Site) -> None:
    site.start(rule(per="sender", recipients=2))
    assert site.send(to=["b+x@example.net"]).code == 250
    assert site.send(to=["c@example.net"]).code == 250
    assert site.send(to=["d@example.net"]).code in (451, 452)


@pytest.mark.both_mtas
def test_a_login_has_one_allowance_whatever_sender_it_claims(site: Site) -> None:
    site.start(table("addresses", login_domain="example.org"), rule(per="user", count=2))
    assert site.send("one@example.org", login="alice", source=OUTSIDER).code == 250
    assert site.send("two@example.org", login="alice@example.org", source=OUTSIDER).code == 250
    assert site.send("three@example.org", login="alice", source=OUTSIDER).code == 451
    assert site.send("three@example.org", login="bob", source=OUTSIDER).code == 250
    assert [event["key"] for event in site.mailweir.events("tempfail")] == ["user:alice@example.org"]


@pytest.mark.both_mtas
def test_a_login_with_a_plus_sign_is_known_as_it_was_typed(site: Site) -> None:
    site.start(table("addresses", login_domain="example.org", tag_separators="-"),
               rule(always=True, when={"user": ["sales+eu@example.org"]}))
    assert [site.send(login=login).code for login in ("sales+eu", "alice")] == [451, 250]


@pytest.mark.both_mtas
def test_mail_without_a_login_is_outside_a_rule_for_each_user(site: Site) -> None:
    site.start(rule(per="user", count=1))
    assert site.burst(3) == [250, 250, 250]


@pytest.mark.both_mtas
def test_each_client_address_has_its_own_allowance(site: Site) -> None:
    site.start(rule(per="client", count=1))
    assert [site.send(to=[ALICE], source=OUTSIDER).code for _ in range(2)] == [250, 451]
    assert site.send(to=[ALICE]).code == 250


@pytest.mark.both_mtas
def test_each_value_of_a_header_has_its_own_allowance(site: Site) -> None:
    site.start(rule(per="header:X-PHP-Originating-Script", count=1))
    form, shop = (compose(headers=b"X-PHP-Originating-Script: 33:%s\r\n" % name) for name in (b"form", b"shop"))
    contents = [form, form, shop, compose(), compose()]
    assert [site.send(content=content).code for content in contents] == [250, 451, 250, 250, 250]


def test_bounces_to_different_users_share_no_allowance(site: Site) -> None:
    site.start(rule(per="sender", count=1))
    assert [site.send("", [f"user{n}@example.org"]).code for n in range(5)] == [250] * 5


@pytest.mark.both_mtas
def test_a_rule_for_bounces_limits_bounces_only(site: Site) -> None:
    site.start(rule(per="recipient", count=2, when={"bounce": True}))
    assert [site.send("", [ALICE]).code for _ in range(3)] == [250, 250, 451]
    assert site.send(BOB, [ALICE]).code == 250


def test_exempt_recipients_cost_nothing_and_exempt_only_themselves(site: Site) -> None:
    site.start(rule(per="sender", recipients=3, exempt={"recipient": ["@example.org"]}))
    local = [f"user{n}@example.org" for n in range(5)]
    first = site.send(to=[*local, "a@example.net", "b@example.net"])
    second = site.send(to=[*local, "c@example.net", "d@example.net"])
    assert (first.code, first.refused) == (250, {})
    assert (second.code, list(second.refused)) == (250, ["d@example.net"])


def test_mailbox_domain_and_override_limits_all_hold(site: Site) -> None:
    site.start(rule("mailbox", per="sender", count=10, override={"news@example.org": {"count": 20}}),
               rule("domain", per="sender_domain", count=25))
    assert site.burst(21, "news@example.org") == [250] * 20 + [451]
    assert site.burst(6, "alice@example.org") == [250] * 5 + [451]
    assert site.burst(11, "carol@example.com") == [250] * 10 + [451]
    assert [event["rule"] for event in site.mailweir.events("tempfail")] == ["mailbox", "domain", "mailbox"]
