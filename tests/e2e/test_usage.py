"""Why is my mail late? usage, explain, top, override and reset."""

import os
import pty
import subprocess
from datetime import datetime, timedelta, timezone

from harness.config import paced, rule, store, table
from harness.paths import PROGRAM
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

CAROL = "carol@example.org"


def test_why_is_my_mail_late(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    site.start(each_store, paced(per="sender", count=2, recipients=10), rule("logins", per="user", count=9))
    site.burst(6)
    site.burst(1, CAROL)

    count, recipients = mailweir.json("usage", "Alice+tag@Example.ORG")
    assert (count["rule"], count["key"], count["metric"]) == ("pace", f"sender:{ALICE}", "count")
    assert [(row["used"], row["limit"]) for row in (count, recipients)] == [(2, 2), (2, 10)]
    waits = [datetime.fromisoformat(row["next_free"]) - datetime.now(timezone.utc) for row in (count, recipients)]
    assert timedelta(minutes=58) < waits[0] < timedelta(minutes=61) and waits[1] <= timedelta(0)

    told = mailweir.output("explain", "--sender", ALICE, "--recipient", BOB)
    assert "pace matches" in told and "logins does not match: the mail has no user" in told
    assert f"<{BOB}> would be held: by pace, for at least " in told
    assert [(row["key"], row["used"]) for row in mailweir.json("top")] == [
        (f"sender:{ALICE}", 2), (f"sender:{CAROL}", 1)]

    mailweir.output("override", "set", "pace", ALICE, "count=4", "--for", "1d")
    mailweir.wait_for_queue("paced", "paced")
    assert [(row["used"], row["limit"]) for row in mailweir.json("usage", ALICE)] == [(4, 4), (4, 10)]
    [override] = mailweir.json("override", "list")
    assert override["limits"] == {"count": 4}
    assert datetime.fromisoformat(override["until"]) - datetime.fromisoformat(override["since"]) == timedelta(days=1)

    mailweir.output("reset", ALICE)
    mailweir.wait_for_queue()
    assert len(site.delivered(7)) == 7 and mailweir.json("usage", ALICE)[0]["used"] == 2


def test_usage_has_the_rules_that_can_stop_a_logins_mail_and_no_others(site: Site, each_store: str) -> None:
    site.start(each_store, table("addresses", login_domain="example.org"),
               paced("basic", per="user", count=9, exempt={"user": ["alice"]}),
               paced("premium", per="user", count=99, when={"user": ["alice"]}),
               paced("anonymous", per="user", count=1, when={"authenticated": False}),
               paced("domain", per="user_domain", count=2), rule("all", per="global", count=3))

    def rows(key: str) -> list[tuple[str, str, int]]:
        return [(row["rule"], row["key"], row["used"]) for row in site.mailweir.json("usage", key)]

    site.send(login="alice")
    site.send(login="bob")
    assert rows("alice") == [("premium", "user:alice@example.org", 1), ("domain", "user_domain:example.org", 2)]
    site.send(login="bob")
    assert [name for name, _, _ in rows("user:bob")] == ["basic", "domain", "all"]
    site.mailweir.reload(paced("domain", per="user_domain", count=2))
    assert rows("bob@example.org") == [("domain", "user_domain:example.org", 2)]


def test_an_override_and_a_reset_speed_up_the_backlog_of_another_node(
        site: Site, other_site: Site, redis: Redis) -> None:
    for node in (site, other_site):
        node.start(store(redis.url), paced(per="sender", count=1))
    site.burst(3)
    other_site.mailweir.output("override", "set", "pace", ALICE, "count=2")
    site.mailweir.wait_for_queue("paced")
    other_site.mailweir.output("reset", ALICE)
    site.mailweir.wait_for_queue()


def test_an_override_outlasts_a_reload_and_a_crash_and_ends_when_told_or_in_time(site: Site) -> None:
    mailweir = site.mailweir
    limit = rule(per="sender", count=1, override={"@example.org": {"count": 2}})
    site.start(limit)
    mailweir.output("override", "set", "limit", ALICE, "unlimited")
    mailweir.output("override", "set", "limit", CAROL, "count=9", "--for", "1s")
    mailweir.reload(limit)
    mailweir.kill("milter")
    mailweir.start("milter")
    assert site.burst(3) == [250] * 3 and mailweir.json("usage", ALICE)[0]["limit"] is None
    wait_until(lambda: len(mailweir.json("override", "list")) == 1, "the override to end")
    assert mailweir.json("usage", CAROL)[0]["limit"] == 2
    mailweir.output("override", "unset", "limit", ALICE)
    assert site.send().code == 451 and mailweir.json("override", "list") == []


def test_explain_tells_each_recipients_fate_and_charges_nothing(site: Site, each_store: str) -> None:
    site.start(each_store, rule("inbox", per="recipient", count=1, exempt={"recipient": CAROL}),
               rule("script", per="header:X-Script", size="10k", action="reject"))
    site.send()
    asked = ("explain", "--sender", ALICE, "--recipient", BOB, "--recipient", CAROL, "--recipient", "dan@example.net")
    for _ in range(2):
        [told] = site.mailweir.json(*asked)
        assert [row["verdict"] for row in told["recipients"]] == ["tempfail", "accept", "accept"]
    [told] = site.mailweir.json(*asked, "--header", "X-Script: form.php", "--size", "1M")
    assert [row["reply"][:3] for row in told["recipients"]] == ["451", "550", "550"]
    assert "exempt when the recipient is" in site.mailweir.output("explain", "--recipient", CAROL)


def test_top_draws_bars_on_a_terminal_only(site: Site) -> None:
    site.start(rule(per="sender", count=4))
    site.burst(2)
    assert site.mailweir.output("top") == f" 50%  sender:{ALICE}  limit: 2 of 4 messages in 1h\n"
    screen, terminal = pty.openpty()
    subprocess.run([PROGRAM, "--config", site.mailweir.config_file, "top"], stdout=terminal, check=True)
    assert os.read(screen, 1000).startswith(b"[##########..........]  50%")
    os.close(screen)
    os.close(terminal)


def test_wrong_orders_are_refused_with_their_cause(site: Site) -> None:
    site.start(rule(per="sender", count=5), rule("inbox", per="recipient", count=5))
    site.send(ALICE, [ALICE])
    for arguments, cause in [
        (("reset", ALICE), f"could mean recipient:{ALICE} or sender:{ALICE}"),
        (("usage", "client:192.0.2.1"), "is not a key of any rule"),
        (("top", "--rule", "nope"), 'no rule named "nope"'),
        (("override", "set", "limit", ALICE, "count=0"), "is not a limit"),
        (("override", "set", "limit", ALICE, "cuont=1"), "is not NAME=LIMIT"),
        (("override", "set", "limit", "example.org", "count=1"), 'write "@example.org"'),
        (("override", "set", "limit", f"user:{ALICE}", "count=1"), "is not a key of rule limit"),
        (("override", "set", "limit", ALICE, "count=1", "--for", "1M"), "minutes or months"),
    ]:
        result = site.mailweir.command(*arguments)
        assert result.returncode == 64 and cause in result.stderr


def test_while_redis_is_down_a_freeze_works_and_a_reset_says_why_not(site: Site, redis: Redis) -> None:
    site.start(store(redis.url), rule(per="sender", count=5))
    site.send()
    redis.kill()
    assert "the store is down" in site.mailweir.command("freeze", ALICE).stderr
    assert site.mailweir.json("usage", ALICE)[0]["frozen"]
    assert site.mailweir.command("reset", ALICE).returncode == 75


def test_a_pattern_with_several_pages_of_keys_lists_each_row_once_and_in_order(site: Site, each_store: str) -> None:
    site.start(each_store, rule("short", per="recipient", count=5), rule("long", per="recipient", count=9))
    recipients = [f"reader{number:04}@example.net" for number in range(1100)]
    for first in range(0, len(recipients), 100):
        assert site.send(ALICE, recipients[first:first + 100]).code == 250
    rows = site.mailweir.json("usage", "recipient:@example.net")
    assert [(row["key"], row["rule"], row["held"]) for row in rows] == [
        (f"recipient:{recipient}", name, 0) for recipient in recipients for name in ("long", "short")]
