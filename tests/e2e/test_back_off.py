"""back_off, and what `providers`, the metrics and notices tell of receivers' answers."""

import pytest

from harness.config import paced, rule, store, table
from harness.dns import BIGMAIL, BIGMAIL_HOST, Dnsmasq
from harness.monitor import Monitor, promtool
from harness.named_hop import bigmail, feedback, send_to, wait_for_outcomes
from harness.redis import Redis
from harness.site import ALICE, Site
from harness.wait import wait_until
from harness.webhook import Webhook

pytestmark = pytest.mark.named_hop

KEY = f"provider:{BIGMAIL}"
READER = "reader@one.example"
THROTTLED = "421 4.7.0 Try again later"


def limit(site: Site, key: str = KEY) -> int:
    return int(site.mailweir.json("usage", key)[0]["limit"])


def throttle_until(site: Site, wanted: int, key: str = KEY) -> None:
    """A log's times are rough, so mail that comes just after a cut may pass for a part of the same burst."""
    def is_cut() -> bool:
        if limit(site, key) <= wanted:
            return True
        deferred = bigmail(site).get("deferred", 0)
        send_to(site, READER)
        wait_for_outcomes(site, deferred=deferred + 1)
        return False

    site.sink.rcpt_replies[READER] = "450 4.7.28 Slow down"
    wait_until(is_cut, f"a limit of {wanted}")
    del site.sink.rcpt_replies[READER]


def test_a_host_without_a_name_does_not_speak_for_the_recipients_provider(site: Site, dns: Dnsmasq) -> None:
    log = site.folder / "mail.log"
    log.touch()
    site.start(dns.section(), feedback(site, log=str(log)), paced(per="provider", recipients=8, back_off=True))
    site.sink.rcpt_replies[READER] = THROTTLED
    send_to(site, READER)
    wait_until(lambda: "status=deferred" in site.mta.log(), "the MTA's log")
    relays = ["127.0.0.1[127.0.0.1]", "smarthost[192.0.2.1]", "localhost.evil.example[192.0.2.1]"]
    log.write_text("".join(site.mta.log().replace(f"{BIGMAIL_HOST}[127.0.0.1]", relay) for relay in relays))
    wait_until(lambda: {row["provider"]: row["throttled"] for row in site.mailweir.json("providers")
                        if row["throttled"]} == {"127.0.0.1": 1, "192.0.2.1": 2},
               "the answers to count for their address")
    assert limit(site) == 8


@pytest.mark.both_mtas
def test_a_burst_of_421s_halves_the_limit_once_and_all_commands_show_it(
        site: Site, dns: Dnsmasq, monitor: Monitor, each_store: str) -> None:
    site.start(each_store, dns.section(), feedback(site), monitor.section,
               paced(per="provider", recipients=8, back_off=True))
    send_to(site, READER)
    wait_for_outcomes(site, sent=1)
    site.sink.data_reply = THROTTLED
    site.sink.takes_data.clear()
    for _ in range(3):
        send_to(site, "reader@two.example")
    site.sink.takes_data.set()
    report = wait_for_outcomes(site, sent=1, deferred=3, throttled=3)
    assert report["last_reply"] == THROTTLED
    assert [(row["limit"], row["backed_off_from"]) for row in report["pace"]] == [(4, 8)]

    site.sink.data_reply = "250 2.0.0 Ok"
    send_to(site, READER)
    site.mailweir.wait_for_queue("paced")
    assert bigmail(site)["held"] == 1
    for command in (["providers"], ["usage", KEY], ["explain", "--recipient", READER]):
        assert "backed off from 8" in site.mailweir.output(*command), command
    assert "1 sent, 3 deferred, 0 bounced and 3 throttled" in site.mailweir.output("providers")
    promtool("check", "metrics", stdin=monitor.request("/metrics")[1])
    metrics = monitor.scrape()
    assert metrics[f"provider_outcomes_total{{provider={BIGMAIL},outcome=throttled}}"] == 3
    assert metrics[f"provider_limit{{provider={BIGMAIL},rule=pace,metric=recipients}}"] == 4
    assert metrics["backed_off_keys"] == 1

    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert limit(site) == 4
    assert "ended 1 back-off" in site.mailweir.output("reset", KEY)
    assert limit(site) == 8
    site.sink.wait_for(2)


def test_the_limit_falls_to_its_floor_and_grows_back_while_mail_is_delivered(site: Site) -> None:
    key = "recipient_domain:one.example"
    site.start(feedback(site),
               paced(per="recipient_domain", recipients=10_000, back_off={"floor": "40%", "step": "1s"}))
    throttle_until(site, 4000, key)
    wait_until(lambda: send_to(site, READER) == 250 and limit(site, key) == 10_000, "the whole limit")
    assert [event["share"] for event in site.mailweir.events("back_off")] == [
        "50%", "40%", "48%", "57.6%", "69.1%", "82.9%", "99.4%", "100%"]


def test_only_throttling_cuts_the_limit_and_the_user_can_say_what_that_is(
        site: Site, dns: Dnsmasq, webhook: Webhook) -> None:
    replies = {"ordinary": ["*under maintenance*"], "throttling": ["*Easy there*"]}
    site.start(dns.section(), feedback(site, replies=replies), table("notify", webhook=webhook.url),
               paced(per="provider", recipients=100, back_off=True))
    site.sink.rcpt_replies = {"full@one.example": "452 4.2.2 Mailbox full", "grey@one.example": "450 4.7.1 Greylisted",
                              "shut@one.example": "450 4.7.0 Under maintenance",
                              "throttled@one.example": "450 4.2.0 <throttled@one.example>: Not now",
                              "listed@one.example": "554 5.7.1 Blocked using zen.spamhaus.org"}
    send_to(site, *site.sink.rcpt_replies)
    wait_for_outcomes(site, deferred=4, bounced=1, throttled=0)
    assert limit(site) == 100
    notice = webhook.wait_for(1)[0]
    assert (notice["event"], notice["key"]) == ("blocklisted", KEY) and "zen.spamhaus.org" in notice["text"]

    site.sink.rcpt_replies[READER] = "450 4.3.0 Easy there"
    send_to(site, READER)
    wait_for_outcomes(site, throttled=1)
    assert limit(site) == 50


def test_two_nodes_share_a_back_off_and_its_end(site: Site, other_site: Site, dns: Dnsmasq, redis: Redis) -> None:
    for node in (site, other_site):
        node.start(store(redis.url), dns.section(), feedback(node), paced(per="provider", recipients=2, back_off=True))
    throttle_until(site, 1)
    wait_until(lambda: limit(other_site) == 1, "the other node to back off")
    send_to(other_site, READER)
    other_site.mailweir.wait_for_queue("paced")
    site.mailweir.output("reset", KEY)
    wait_until(lambda: limit(other_site) == 2, "the back-off to end there")
    other_site.sink.wait_for(1)


@pytest.mark.both_mtas
def test_refusals_of_the_content_and_at_the_greeting_are_understood(site: Site, dns: Dnsmasq) -> None:
    site.start(dns.section(), feedback(site), paced(per="provider", recipients=100, back_off=True),
               rule(per="sender", failures=9))
    site.sink.data_reply = "554 5.7.1 Blocked using zen.spamhaus.org"
    send_to(site, READER)
    site.mailweir.wait_for_events("blocklisted")
    site.sink.data_reply = "554 5.7.1 This looks like spam"
    send_to(site, READER)
    site.mailweir.wait_for_events("bounce")
    site.sink.greeting = "421 4.7.0 Too many connections"
    send_to(site, READER)
    assert wait_for_outcomes(site, bounced=2, deferred=1, throttled=1)["last_reply"] == site.sink.greeting
    assert (limit(site), site.mailweir.json("usage", f"sender:{ALICE}")[0]["used"]) == (50, 1)
