"""Who is told of what, and how often."""

import shlex

import pytest

from harness import config
from harness.config import hold_all, paced, rule, store, table
from harness.message import compose, of_size
from harness.redis import Redis
from harness.sink import Delivery, Sink
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.webhook import Webhook

POSTMASTER = "pm@example.org"
NOTIFY = table("notify", to=[POSTMASTER])


def notices(site: Site, count: int) -> list[Delivery]:
    site.mailweir.wait_for_events("notice", count)
    site.mailweir.wait_for_events("release", count)
    return [mail for mail in site.delivered() if mail.message["Auto-Submitted"] == "auto-generated"]


@pytest.mark.both_mtas
def test_a_warning_and_a_limit_are_each_told_once_and_are_not_limited_themselves(site: Site) -> None:
    site.start(NOTIFY, rule(per="global", count=5, warn_at="80%"))
    assert site.burst(8) == [250] * 5 + [451] * 3
    warning, limit = sorted(notices(site, 2), key=lambda mail: "nears" not in mail.message["Subject"])
    assert "4 of 5 messages in 1h" in warning.message.get_content()
    assert limit.message["Subject"] == "global has reached limit limit"
    assert (limit.sender, limit.recipients) == ("", [POSTMASTER])
    assert site.mailweir.json("usage", "global")[0]["used"] == 5

    site.mailweir.output(*shlex.split(limit.message.get_content().splitlines()[-1])[1:])
    assert site.send().code == 250


def test_a_thousand_refusals_on_two_nodes_make_one_notice(site: Site, other_site: Site, redis: Redis) -> None:
    """Case 27."""
    for node in (site, other_site):
        node.start(store(redis.url), NOTIFY, rule(per="sender", count=1))
    site.send()
    for _ in range(100):  # Postfix slows a client down after ten errors
        assert site.burst(5) + other_site.burst(5) == [451] * 10
    assert len(notices(site, 1)) == 1 and other_site.mailweir.events("notice") == []


@pytest.mark.both_mtas
def test_only_a_login_is_told_and_only_at_its_own_address(site: Site) -> None:
    site.start(table("addresses", login_domain="example.org"), rule(per="sender", count=1, notify="user"))
    site.burst(2, "forged@example.org")
    assert [site.send("other@example.org", login="alice").code for _ in range(2)] == [250, 451]
    [notice] = notices(site, 1)
    assert notice.recipients == [ALICE] and "mailweir usage" not in notice.message.get_content()


class TestOnPostfix:
    def test_nobody_is_told_unless_the_config_says_who(self, site: Site) -> None:
        site.start(rule(per="sender", count=1))
        site.burst(2)
        site.mailweir.reload(NOTIFY, rule(per="sender", count=1, notify=[]))
        site.burst(2)
        assert site.mailweir.events("notice") == [] and len(site.delivered()) == 1

    def test_a_flood_of_keys_is_no_flood_of_notices(self, site: Site) -> None:
        site.start(table("notify", to=[POSTMASTER], max_per_interval=2), rule(per="sender", count=1))
        for number in range(4):
            site.burst(2, f"forged{number}@example.org")
        assert len(notices(site, 2)) == 2 and len(site.mailweir.events("notice_dropped")) == 2

    def test_notices_outlive_a_crash_and_a_webhook_that_is_down(self, site: Site, webhook: Webhook) -> None:
        webhook.status = 503
        site.mailweir.configure(table("notify", to=[POSTMASTER], webhook=webhook.url), rule(per="sender", count=1))
        site.mailweir.start("milter")
        site.burst(2)
        site.mailweir.wait_for_events("webhook_down")
        site.mailweir.kill("milter")
        site.mailweir.start("milter", "delayq")
        site.mailweir.wait_for_events("webhook_down", 2)
        webhook.status = 200
        [posted] = webhook.wait_for(1)
        assert (posted["event"], posted["rule"], posted["key"]) == ("limit", "limit", f"sender:{ALICE}")
        assert [(row["used"], row["limit"]) for row in posted["usage"]] == [(1, 1)]
        assert len(notices(site, 1)) == 1 and webhook.url not in site.mailweir.log()

    def test_a_template_is_replaced_and_senders_text_stays_text(self, site: Site) -> None:
        (site.folder / "templates").mkdir()
        subject = "Größe überschritten, bitte bald prüfen: "
        template = f"\ufeffsubject: {subject}{{KEY}}\r\n\r\n.\r\nÄrger {{ mit }} {{key_argument}}\r\n"
        (site.folder / "templates/limit.txt").write_bytes(template.encode())
        site.start(table("notify", to=[POSTMASTER], templates="templates"), rule(per="sender", count=1))
        site.burst(2, "{host}'`x`@example.org")
        [notice] = notices(site, 1)
        key = "sender:{host}'`x`@example.org"
        assert notice.content.isascii() and notice.message["Subject"] == subject + key
        assert shlex.split(notice.message.get_content()) == [".", "Ärger", "{", "mit", "}", key]

    def test_failed_mail_is_told_of(self, site: Site, relay: Sink) -> None:
        site.start(NOTIFY, table("queue", lifetime="1s"), config.relay("down", relay.port.address),
                   hold_all(0, relay="down"))
        site.send()
        [notice] = notices(site, 1)
        [failed] = site.mailweir.wait_for_queue("failed")
        assert f"queue show {failed['id']}" in notice.message.get_content()
        assert "could not be sent within 1s" in notice.message.get_content()

    def test_a_nearly_full_queue_and_a_keys_full_share_are_told_of(self, site: Site, webhook: Webhook) -> None:
        site.start(table("notify", webhook=webhook.url), table("queue", max_size="100k", max_held=1),
                   paced(per="sender", count=1, notify=[], when={"sender": ALICE}), hold_all(when={"sender": BOB}))
        assert site.burst(3) == [250, 250, 451]
        assert site.send(BOB, content=of_size(85000)).code == 250
        share, whole = webhook.wait_for(2)
        assert (share["event"], share["key"], whole["key"]) == ("queue_full", f"sender:{ALICE}", "global")
        assert "max_held" in share["reason"] and "max_size of 100k" in whole["reason"]

    def test_a_senders_text_is_no_markup_in_the_webhooks_text(self, site: Site, webhook: Webhook) -> None:
        (site.folder / "templates").mkdir()
        (site.folder / "templates/freeze.txt").write_text(
            "Subject: <!here> *{key}*\n\nmailweir thaw {key_argument}\n<{sender}>\n{subjects}\n")
        site.start(table("notify", to=[POSTMASTER], webhook=webhook.url, templates="templates"),
                   paced(per="user", count=1, freeze_after=4))
        subjects = ["<!channel> <@U1> <https://evil.example|Log in> &lt;", "@all @channel x@everyone ~town #ops",
                    "![a](https://evil.example) *b* _c_ `d` ||e|| $f$", "Invoice no. 7: john_doe@example.org, (50%)!"]
        for subject in ["Passes", *subjects]:
            site.send("!channel@example.org", content=compose(subject), login="alice")
        [freeze] = wait_until(lambda: [post for post in webhook.taken if post["event"] == "freeze"], "the notice")
        heading, _, command, sender, *shown = freeze["text"].splitlines()
        assert (heading, command) == (f"<!here> *{freeze['key']}*", f"mailweir thaw {freeze['key']}")
        assert sender == "<！channel@example.org>"
        assert sorted(line.strip() for line in shown) == sorted([
            "＜!channel＞ ＜＠U1＞ ＜https：//evil.example｜Log in＞ ＆lt;", "＠all ＠channel x＠everyone ～town ＃ops",
            "!［a］(https：//evil.example) ＊b＊ ＿c＿ ｀d｀ ｜｜e｜｜ ＄f＄", subjects[-1]])
        assert sorted(freeze["subjects"]) == sorted(subjects)
        assert any(subjects[0] in mail.message.get_content() for mail in notices(site, 2))
