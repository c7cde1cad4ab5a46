"""Commands on a domain, a network or a glob take effect, and say so if they can have none."""

import os
import shlex

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.webhook import Webhook

CAROL = "carol@example.org"
DAN = "dan@example.com"


@pytest.mark.parametrize("typed, pattern, one_key, inside, outside", [
    ("user:@example.org", "user:@example.org", "user:alice", "127.0.0.1", {}),
    ("127.0.0.4/30", "client:127.0.0.4/30", "client:127.0.0.5", "127.0.0.5", {"login": "bob", "source": "127.0.0.8"})])
def test_a_domain_or_a_network_is_frozen_with_its_held_and_new_mail(
        site: Site, each_store: str, typed: str, pattern: str, one_key: str, inside: str,
        outside: dict[str, str]) -> None:
    mailweir = site.mailweir
    site.start(each_store, table("addresses", login_domain="example.org"), hold_all("1h"))
    site.send(login="alice", source=inside)
    site.send(CAROL, [BOB], None, **outside)
    assert mailweir.output("freeze", typed) == f"{pattern} is now frozen.\n"
    mailweir.kill("milter")
    mailweir.start("milter")
    site.send(login="bob", source=inside)
    mailweir.output("queue", "flush")
    mailweir.wait_for_queue("frozen", "frozen")
    assert [mail.sender for mail in site.delivered(1)] == [CAROL]
    assert [len(mailweir.json("queue", "list", "--key", key))
            for key in (pattern, pattern.partition(":")[0] + ":*", "user:@example.net")] == [2, 2, 0]

    refused = mailweir.command("thaw", one_key)
    assert refused.returncode == os.EX_USAGE and f"frozen as part of {pattern}" in refused.stderr
    mailweir.output("thaw", typed)
    mailweir.output("queue", "flush")
    assert len(site.delivered(3)) == 3 and mailweir.json("frozen") == []


def test_overrides_and_resets_of_patterns_speed_up_a_backlog_on_every_node(
        site: Site, other_site: Site, redis: Redis) -> None:
    for node in (site, other_site):
        node.start(store(redis.url), paced(per="sender", count=1))
    for sender in (ALICE, CAROL, DAN):
        site.burst(4, sender)
    operator = other_site.mailweir

    def waiting() -> list[int]:
        return [len(site.mailweir.json("queue", "list", "--sender", sender)) for sender in (ALICE, CAROL, DAN)]

    operator.output("override", "set", "pace", "sender:@example.org", "count=2")
    wait_until(lambda: waiting() == [2, 2, 3], "the override")
    assert operator.output("reset", "sender:[ad]*") == "Cleared 2 counters of sender:[ad]*.\n"
    wait_until(lambda: waiting() == [0, 2, 2], "the reset")
    operator.output("reset", "--rule", "pace")
    wait_until(lambda: waiting() == [0, 0, 1], "the reset of the rule")
    operator.output("reset", "--all")
    wait_until(lambda: waiting() == [0, 0, 0], "the reset of all")


def test_usage_lists_the_keys_of_a_pattern(site: Site, each_store: str) -> None:
    site.start(each_store, paced(per="sender", count=2), rule(per=["client", "recipient"], count=9))
    site.burst(3)
    site.burst(1, CAROL)
    site.burst(1, DAN)
    assert [(row["key"], row["used"], row["held"]) for row in site.mailweir.json("usage", "sender:@example.org")] == [
        (f"sender:{ALICE}", 2, 1), (f"sender:{CAROL}", 1, 0)]
    assert [row["key"] for row in site.mailweir.json("usage", "client:127.0.0.0/8")] == [
        f"client:127.0.0.1,recipient:{BOB}"]


def test_a_key_that_was_never_seen_draws_a_warning(site: Site, each_store: str) -> None:
    site.start(each_store, rule(per="sender", count=9, exempt={"sender": [DAN]}))
    site.send()

    def warning(*arguments: str) -> str:
        result = site.mailweir.command(*arguments)
        assert result.returncode == 0
        return "".join(line for line in result.stderr.splitlines() if "MTA helper" not in line)

    for command in "usage {}", "override set limit {} count=5", "freeze {}", "reset {}":
        for mistyped in "alcie@example.org", "@exmaple.org":
            assert "check the spelling" in warning(*command.format(mistyped).split()), command
        for key in ALICE, "@example.org":
            site.send()
            assert warning(*command.format(key).split()) == "", command
    assert "rule limit does not apply" in warning("override", "set", "limit", DAN, "count=5")
    assert "no rule counts such keys" in warning("freeze", "client:192.0.2.0/28")


def test_commands_refuse_what_can_never_match(site: Site) -> None:
    site.start(paced(per="user", count=9))
    for command in "freeze {}", "usage {}", "reset {}", "override set pace {} count=5", "queue list --key {}", \
            "queue list --sender {}", "queue list --recipient {}":
        for pattern, advice in ("mysql:/etc/x.cf", "file:PATH"), ("/^ann.*$/", "use a glob"):
            result = site.mailweir.command(*command.format(pattern).split())
            assert result.returncode == os.EX_USAGE and advice in result.stderr, command
    assert site.mailweir.command("reset").returncode == os.EX_USAGE


@pytest.mark.postfix_only(reason="Sendmail refuses so long an address")
def test_a_domain_selects_the_mail_of_an_address_that_is_too_long_for_a_key(site: Site) -> None:
    site.start(paced(per="sender", count=1))
    site.burst(2, "a" * 300 + "@example.org")
    assert len(site.mailweir.json("queue", "list", "--key", "sender:@example.org")) == 1


def test_top_and_patterns_show_a_share_of_the_queue_that_is_full(site: Site) -> None:
    site.start(table("queue", max_held=1), paced(per="sender", count=1))
    assert site.burst(3) == [250, 250, 451]
    for command in ["top"], ["usage", "@example.org"]:
        assert "max_held" in site.mailweir.json(*command)[0]["queue_full"]


@pytest.mark.both_mtas
def test_a_sender_that_looks_like_a_pattern_stands_only_for_itself(site: Site, webhook: Webhook) -> None:
    mailweir = site.mailweir
    site.start(table("notify", webhook=webhook.url),
               paced(per="sender", count=1, freeze_after=1))
    site.burst(2, "*@example.org")
    assert site.burst(1) == [250]
    [frozen] = mailweir.json("frozen")
    assert frozen["key"] == "sender:\\*@example.org"
    [delete] = [line for line in webhook.wait_for(1)[0]["text"].splitlines() if "queue delete" in line]
    mailweir.reload(paced(per="sender", count=1))
    site.burst(1)
    assert [entry["holds"][0]["key"] for entry in mailweir.wait_for_queue("frozen", "paced")] == [
        frozen["key"], f"sender:{ALICE}"]
    mailweir.output(*shlex.split(delete)[1:], "--yes")
    assert mailweir.wait_for_queue("paced")[0]["sender"] == ALICE


def test_an_override_for_a_file_applies_to_its_items(site: Site) -> None:
    (site.folder / "vip").write_text(f"# Saved with CR\rAlice <{ALICE}>\r.example.com\r{ALICE}\r{CAROL}\r", newline="")
    site.start(rule(per="sender", count=1, override={"file:vip": {"count": 2}, CAROL: {"count": 3}}))
    assert [site.burst(3, sender).count(250) for sender in (ALICE, "dan@mail.example.com", DAN, CAROL)] == [
        2, 2, 1, 3]
    assert f"each key in {site.folder}/vip (4 items) is allowed 2 messages" in site.mailweir.output("check")


def test_an_item_that_can_never_match_is_refused_at_a_start_as_by_check(site: Site) -> None:
    site.mailweir.configure(rule(per="sender", count=1, exempt={"user": ["mysql:/etc/x.cf"], "sender": [CAROL]}))
    for command in "check", "reload", "doctor", "milter", "delayq", "run", "web":
        result = site.mailweir.command(command)
        assert result.returncode == os.EX_CONFIG and "is a Postfix table" in result.stderr
