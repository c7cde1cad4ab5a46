"""Bounces and complaints that come as mail, deferrals, and the condition `bounced`."""

from contextlib import closing

import pytest

from harness.config import hold_all, rule, table
from harness.monitor import Monitor
from harness.mta import OUTSIDER
from harness.named_hop import feedback, send_to, wait_for_outcomes
from harness.port import Port
from harness.postfix import Postfix
from harness.postfix_admin import PostfixAdmin
from harness.replay import replay
from harness.reports import complaint, delivery_report
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

pytestmark = pytest.mark.named_hop

KEY = f"user:{ALICE}"
NEWS = "<news-1@example.org>"
READERS = [f"reader{number}@one.example" for number in range(4)]
COUNTING = rule(per="user", failures=9, complaints=9, complaint_share="90%", deferrals=90)
DEAD_LIST = rule("dead-list", always=True, action="reject", when={"bounced": True})


@pytest.fixture(autouse=True)
def with_login_domain(site: Site) -> None:
    site.mailweir.top_keys = table("addresses", login_domain="example.org")


def send_news(site: Site) -> None:
    site.send(to=READERS, content=f"Message-ID: {NEWS}\r\nSubject: News\r\n\r\nHello.\r\n".encode(), login="alice")


def receive(site: Site, report: bytes) -> None:
    assert site.send("", ["bounces@example.org"], report, source=OUTSIDER).code == 250


def wait_for_usage(site: Site, login: str = "alice", **wanted: float) -> None:
    def usage() -> dict[str, float]:
        rows = site.mailweir.json("usage", f"user:{login}@example.org")
        found = {row["metric"]: row["used"] for row in rows} | {"outcomes": rows[-1]["outcomes"]}
        return {name: found[name] for name in wanted}

    try:
        wait_until(lambda: usage() == wanted, f"the usage {wanted}")
    except TimeoutError as error:
        error.add_note(f"it is {usage()}")
        raise


@pytest.mark.both_mtas
@pytest.mark.parametrize("hold", ["", hold_all(0, when={"authenticated": True})], ids=["direct", "held"])
def test_a_report_counts_once_and_only_for_mail_that_was_sent(site: Site, each_store: str, hold: str) -> None:
    site.start(each_store, feedback(site, reports=True), COUNTING, hold)
    send_news(site)
    bounce = delivery_report(NEWS, READERS[0], "never-written-to@one.example")
    for report in (bounce, bounce, delivery_report("<made-up@example.org>", READERS[1]),
                   delivery_report(NEWS, READERS[1], action="delayed"),
                   delivery_report(NEWS, READERS[1], reply="554 5.7.1 Blocked using a list"),
                   complaint(NEWS, READERS[1], "not-spam"), complaint(NEWS, READERS[2]), complaint(NEWS, READERS[2])):
        receive(site, report)
    wait_for_usage(site, failures=1, complaints=1, complaint_share=25, outcomes=4)
    assert sum(mail.content.endswith(bounce) for mail in site.delivered(9)) == 2


def test_without_the_setting_no_report_counts_and_a_limit_on_complaints_is_an_error(site: Site) -> None:
    site.start(feedback(site), rule(per="user", failures=9))
    send_news(site)
    receive(site, delivery_report(NEWS, READERS[0]))
    wait_for_outcomes(site, sent=5)
    wait_for_usage(site, failures=0, outcomes=4)
    site.mailweir.configure(feedback(site), COUNTING)
    assert "set [feedback] reports = true" in site.mailweir.command("check").stderr


def test_a_share_of_complaints_below_one_percent_stops_the_login(site: Site, each_store: str, monitor: Monitor) -> None:
    site.start(each_store, monitor.section, feedback(site, reports=True), rule(per="user", complaint_share="0.3%"))
    send_news(site)
    send_to(site, *(f"more{number}@one.example" for number in range(396)))
    receive(site, complaint(NEWS, READERS[0]))
    wait_for_usage(site, complaint_share=0.25, outcomes=400)
    assert "0.25% complaints of 400 in 1h, with a limit of 0.3%" in site.mailweir.output("usage", KEY)
    receive(site, complaint(NEWS, READERS[1]))
    wait_for_usage(site, complaint_share=0.5)
    assert "too much mail has drawn complaints" in site.send(login="alice").reply.text
    assert monitor.scrape()["complaints_total"] == 2
    [raised] = site.mailweir.json("override", "set", "limit", KEY, "complaint_share=0.75%")
    assert raised["limits"] == {"complaint_share": 0.75} and send_to(site, BOB) == 250


@pytest.mark.both_mtas
def test_a_rule_refuses_those_who_have_bounced_or_complained_until_forget(site: Site, each_store: str) -> None:
    site.sink.rcpt_replies = {READERS[0]: "550 5.1.1 No such user", READERS[1]: "552 5.2.2 Mailbox full"}
    site.start(each_store, feedback(site, reports=True), COUNTING, DEAD_LIST)
    send_news(site)
    receive(site, complaint(NEWS, READERS[2]))
    wait_for_usage(site, failures=2, complaints=1)
    site.sink.rcpt_replies = {}
    refused = {READERS[0], READERS[2]}
    wait_until(lambda: set(site.send(to=READERS, login="alice").refused) == refused, "both to be refused")
    assert site.send("bob@example.org", READERS, login="bob").refused == {}
    [told] = site.mailweir.json("explain", "--user", "alice", "--recipient", *READERS)
    assert [found["bounced"] for found in told["recipients"]] == [True, False, True, False]

    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert set(site.send(to=READERS, login="alice").refused) == refused
    site.mailweir.output("forget", "user:@example.org" if "redis" in each_store else KEY)
    assert site.send(to=READERS, login="alice").refused == {}


def test_a_rule_drops_only_the_dead_part_of_a_list(site: Site) -> None:
    site.start(feedback(site, reports=True), COUNTING,
               rule("drop", always=True, action="discard", when={"bounced": True}))
    send_news(site)
    receive(site, delivery_report(NEWS, *READERS[:3]))
    wait_for_usage(site, failures=3)
    asked = ("explain", "--user", "alice", "--recipient", READERS[2])
    wait_until(lambda: bool(site.mailweir.json(*asked)[0]["recipients"][0]["bounced"]), "the last address's mark")
    send_news(site)
    assert site.delivered(3)[-1].recipients == READERS[3:]


def test_a_complaint_that_hides_its_recipient_counts_once_and_marks_nobody(site: Site) -> None:
    site.start(feedback(site, reports=True), COUNTING, DEAD_LIST)
    send_news(site)
    for hidden in ("a1b2@one.example", "c3d4@one.example"):
        receive(site, complaint(NEWS, hidden))
    receive(site, delivery_report(NEWS, READERS[3]))
    wait_for_usage(site, complaints=1, failures=1)
    assert site.send(to=READERS[:3], login="alice").refused == {}


@pytest.mark.both_mtas
def test_soft_refusals_of_dead_addresses_stop_a_login_until_they_are_delivered(site: Site, each_store: str) -> None:
    site.sink.rcpt_replies = dict.fromkeys(READERS[:2], "450 4.1.1 No such user") | {
        READERS[2]: "450 4.7.1 Greylisted", READERS[3]: "452 4.2.2 Mailbox full"}
    limit = rule(per="user", deferrals=2)
    site.start(each_store, feedback(site), limit)
    send_to(site, *READERS)
    wait_for_usage(site, deferrals=2)
    assert "too much mail has been deferred" in site.send(login="alice").reply.text
    assert replay([site.folder / "mta/maillog"], feedback(site), limit).peaks("deferrals").popitem()[1] == 2
    site.sink.rcpt_replies = {}
    site.mta.run_queue()
    wait_for_usage(site, deferrals=0)
    assert send_to(site, BOB) == 250


@pytest.mark.usefixtures("postfix_commands")
def test_a_dead_host_counts_against_the_login_but_one_that_has_taken_mail_does_not(site: Site) -> None:
    with closing(Port()) as dead:
        PostfixAdmin(site).postconf("-e", f"transport_maps = inline:{{dead.example=smtp:[127.0.0.1]:{dead.number}}}")
        assert isinstance(site.mta, Postfix)
        site.mta.restart()
        site.start(feedback(site, reports=True), COUNTING)
        send_to(site, BOB)
        wait_for_outcomes(site, sent=1)
        site.sink.close()
        send_to(site, *READERS, login="bob")
        for number in range(40):
            send_to(site, f"r{number}@dead.example")
        wait_for_usage(site, deferrals=40)
        wait_for_usage(site, "bob", deferrals=0)


def test_the_same_refusal_to_several_logins_blames_none_of_them(site: Site, each_store: str) -> None:
    site.start(each_store, feedback(site, reports=True), COUNTING)
    for number, login in enumerate(("alice", "bob", "sales+eu")):
        site.sink.data_reply = f"554 5.7.1 This looks like spam; session {number}x"
        send_to(site, BOB, login=login)
        wait_for_outcomes(site, bounced=number + 1)
        wait_for_usage(site, failures=int(number < 2))
    wait_for_usage(site, "bob", failures=0)
    wait_for_usage(site, "sales+eu", failures=0)
