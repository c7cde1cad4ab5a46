"""[[identity]]: the mail of a webmail or of Sieve is the login's, and for mailweir alone."""

import os
from pathlib import Path

import pytest

from harness.config import hold_all, identity, paced, rule, table
from harness.dovecot import Sieve
from harness.mailweir import run
from harness.message import compose
from harness.mta import OUTSIDER
from harness.port import LOOPBACK
from harness.replay import replay, settled_log
from harness.site import ALICE, BOB, Site
from harness.web import Web

KEY = f"user:{ALICE}"
CAROL = "carol@example.org"
DOMAIN = table("addresses", login_domain="example.org")
BY_SENDER = identity(client_from="header:X-Originating-IP")
BY_HEADER = identity(login_from="header:X-User", client_from="header:X-Originating-IP")
COUNTING = rule(per="user", count=100)
BROWSER = "192.0.2.77"


def used(site: Site) -> dict[str, int]:
    return {row["key"]: row["used"] for row in site.mailweir.json("top")}


def with_headers(*lines: str) -> bytes:
    return compose(headers="".join(line + "\r\n" for line in lines).encode())


@pytest.mark.both_mtas
def test_a_webmail_shares_the_limit_the_correspondents_and_the_freeze_of_the_login(site: Site, each_store: str) -> None:
    site.start(each_store, DOMAIN, BY_SENDER,
               paced(per="user", count=2, when={"authenticated": True, "known": False}))
    site.send(to=["one@example.net"], login="alice")
    for to in ("one@example.net", "two@example.net", "three@example.net"):
        site.send(to=[to])
    [held] = site.mailweir.wait_for_queue("paced")
    assert (held["user"], held["recipients"], held["holds"][0]["key"]) == (ALICE, ["three@example.net"], KEY)

    site.mailweir.output("freeze", KEY)
    site.send(to=["one@example.net"])
    site.send("bob@example.org")
    site.mailweir.wait_for_queue("frozen", "frozen")
    assert len(site.delivered(4)) == 4


@pytest.mark.both_mtas
def test_a_login_wins_and_an_outsider_names_none(site: Site) -> None:
    site.start(DOMAIN, BY_HEADER, COUNTING)
    named = with_headers(f"X-User: Alice <{ALICE}>")
    site.send(content=named, login="bob")
    site.send(to=[CAROL], content=named, source=OUTSIDER)
    site.send()
    assert used(site) == {"user:bob@example.org": 1}
    site.send("other@example.net", content=named)
    assert used(site) == {"user:bob@example.org": 1, KEY: 1}


@pytest.mark.both_mtas
def test_no_rule_refuses_early_what_an_identity_may_yet_name(site: Site) -> None:
    site.start(BY_HEADER, rule("anonymous", always=True, action="reject", when={"authenticated": False}),
               rule(per="user", count=1))
    named = with_headers(f"X-User: {ALICE}")
    assert [site.send(content=content).code for content in (named, named, compose())] == [250, 451, 550]


@pytest.mark.both_mtas
def test_released_mail_shows_neither_the_login_nor_the_client_that_were_named(site: Site) -> None:
    site.start(BY_HEADER, hold_all())
    content = with_headers("X-User: secret-name", f"X-Originating-IP: [{BROWSER}]")
    site.send(content=content)
    [held] = site.mailweir.wait_for_queue("manual")
    assert (held["user"], held["client"]) == ("secret-name", BROWSER)
    assert "secret-name, by an [[identity]]" in site.mailweir.output("queue", "show", held["id"])
    site.mailweir.output("queue", "release", held["id"])
    told = str(site.delivered(1)[0].headers_added_to(content)) + site.mta.log()
    assert LOOPBACK in told and not any(text in told for text in ("secret-name", BROWSER, "ESMTPA"))


def test_only_a_named_client_gives_the_mail_a_network(site: Site) -> None:
    site.start(BY_SENDER, rule(per="network", count=9))
    for value in (f"203.0.113.9, {BROWSER}", f"[{BROWSER}]", "192.0.2.0/24", "unknown"):
        site.send(content=with_headers(f"X-Originating-IP: {value}"))
    site.send()
    assert used(site) == {"network:192.0.2.0/24": 2}


@pytest.mark.both_mtas
@pytest.mark.parametrize("by_smtp", [False, True], ids=["sendmail_command", "smtp"])
@pytest.mark.parametrize("trust", [BY_SENDER, BY_HEADER], ids=["by_sender", "by_header"])
def test_a_redirect_of_real_dovecot_is_the_mailbox_s_whatever_the_outsider_has_written(
        site: Site, trust: str, by_smtp: bool) -> None:
    site.start(trust, COUNTING, rule("places", per="network", count=9))
    sieve = Sieve(site.folder / "dovecot", site.mta, ALICE, f'redirect "{BOB}";', by_smtp=by_smtp)
    forged = (f"X-User: {CAROL}", f"X-Sieve-Redirected-From: {CAROL}", f"X-Originating-IP: {BROWSER}")
    sieve.deliver(CAROL, b"Received: from mx.example.net\r\n" + with_headers(*forged))
    assert site.delivered(1)[0].sender == CAROL and used(site) == {KEY: 1}
    site.mailweir.output("freeze", KEY)
    sieve.deliver(CAROL, compose())
    site.mailweir.wait_for_queue("frozen")


def test_the_header_of_a_redirect_is_not_believed_below_another_hop(site: Site) -> None:
    site.start(BY_SENDER, COUNTING)
    site.send(content=b"Received: from laptop\r\n" + with_headers(f"X-Sieve-Redirected-From: {CAROL}"))
    assert used(site) == {KEY: 1}


def test_check_explain_and_replay_go_by_the_identity(site: Site) -> None:
    site.start(BY_HEADER, BY_SENDER, COUNTING)
    assert "mail without a login is that of its header x-user" in site.mailweir.output("check")
    asked = ("explain", "--client", LOOPBACK, "--recipient", BOB, "--sender", CAROL)
    assert f"makes it the mail of {CAROL}." in site.mailweir.output(*asked)
    [found] = site.mailweir.json(*asked, "--header", f"X-User: {ALICE}", "--header", f"X-Originating-IP: {BROWSER}")
    assert found["identity"] == {"user": ALICE, "client": BROWSER} and found["rules"][0]["usage"][0]["key"] == KEY

    site.burst(3)
    replayed = replay(settled_log(site, 3), BY_HEADER, BY_SENDER, COUNTING)
    assert replayed.peaks() == {KEY: 3} and replayed.logs["identities_not_judged"] == 1


def test_a_scope_cannot_have_another_domain_s_login_explained(tmp_path: Path) -> None:
    with Web.without_mta(tmp_path) as web:
        web.start(BY_HEADER, COUNTING)
        caller = web.token("viewer", "example.org")
        asked = {"sender": ALICE, "recipient": [BOB], "client": LOOPBACK}
        assert caller.ask("GET", "explain", **asked, header=[f"X-User: {CAROL}"]).status == 200
        assert caller.ask("GET", "explain", **asked, header=[f"X-User: {BOB}"]).status == 403


@pytest.mark.parametrize("when, cause", [
    ({}, "say who is trusted"), ({"sender": ["@example.org"]}, "say who is trusted"),
    ({"local": False}, "say who is trusted"), ({"header": {"X-Secret": ["x"]}}, "say who is trusted"),
    ({"client": ["127.0.0.1", "0.0.0.0/0"]}, "the client 0.0.0.0/0"), ({"client": ["*"]}, "the client *"),
    ({"client": ["128.0.0.0/1"]}, "the client 128.0.0.0/1"), ({"client": ["2000::/3"]}, "the client 2000::/3"),
    ({"listener": ["10026", "25"]}, "the listener 25"), ({"listener": ["mx.example.org"]}, "the listener mx.example"),
    ({"listener": ["MTA-v4"]}, "the listener mta-v4")])
def test_a_table_that_would_trust_outsiders_is_refused(tmp_path: Path, when: dict[str, object], cause: str) -> None:
    (config := tmp_path / "mailweir.toml").write_text(identity(when=when))
    result = run("--config", config, "check")
    assert result.returncode == os.EX_CONFIG and cause in result.stderr and "name any login" in result.stderr


@pytest.mark.parametrize("when", [{"local": True}, {"listener": ["10026"]}, {"client": ["10.0.0.0/8", "192.0.2.0/24"]},
                                  {"client": ["::1"], "listener": ["25"]}])
def test_a_table_that_trusts_the_site_s_own_hosts_is_taken(tmp_path: Path, when: dict[str, object]) -> None:
    (config := tmp_path / "mailweir.toml").write_text(identity(when=when))
    assert run("--config", config, "check").returncode == 0
