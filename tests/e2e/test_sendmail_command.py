"""Mail from the sendmail command, which has no client to take a refusal."""

import signal

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.message import compose
from harness.redis import Redis
from harness.sendmail import Sendmail
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until


def run_cron(site: Site, count: int) -> list[str]:
    """Returns the subjects."""
    subjects = [f"job {number:02}" for number in range(count)]
    for subject in subjects:
        site.mta.sendmail(ALICE, [BOB], compose(subject))
    return subjects


def wait_for_empty_mta(site: Site) -> None:
    wait_until(site.mta.is_idle, "the MTA to be rid of the mail")


def rules_of_holds(site: Site) -> list[list[str]]:
    return [[hold["rule"] for hold in entry["holds"]] for entry in site.mailweir.queue()]


@pytest.mark.both_mtas
def test_local_mail_is_delivered_up_to_the_limit_and_then_held_unchanged(site: Site) -> None:
    site.start(paced(per="sender", count=1))
    site.mta.sendmail(ALICE, [BOB], compose())
    site.delivered(1)
    content = compose(body=b".\r\nQUIT\r\n")
    site.mta.sendmail(ALICE, [BOB], content)
    [held] = site.mailweir.wait_for_queue("paced")
    assert len(site.delivered()) == 1
    site.mailweir.output("queue", "release", held["id"])
    _, late = site.delivered(2)
    assert (late.sender, late.recipients) == (ALICE, [BOB])
    assert "X-Mailweir-Attempt" in late.headers_added_to(content)


@pytest.mark.both_mtas
def test_one_recipient_of_local_mail_is_held_alone(site: Site) -> None:
    site.start(hold_all(when={"recipient": ["@slow.example"]}))
    site.mta.sendmail(ALICE, ["Carol@slow.example", BOB], compose())
    [held] = site.mailweir.wait_for_queue("manual")
    assert [mail.recipients for mail in site.delivered(1)] == [[BOB]]
    site.mailweir.output("queue", "release", held["id"])
    assert [mail.recipients for mail in site.delivered(2)] == [[BOB], ["Carol@slow.example"]]


@pytest.mark.both_mtas
def test_a_rule_for_local_mail_leaves_smtp_from_loopback_alone(site: Site) -> None:
    site.start(hold_all(when={"local": True}))
    site.mta.sendmail("cron@example.org", [BOB], compose())
    site.send(ALICE)
    assert [held["sender"] for held in site.mailweir.wait_for_queue("manual")] == ["cron@example.org"]
    assert [mail.sender for mail in site.delivered(1)] == [ALICE]


@pytest.mark.both_mtas
def test_local_mail_over_a_limit_is_bounced_and_not_stranded_by_a_refusal_at_rcpt(site: Site) -> None:
    site.start(rule(per="recipient", count=1, action="reject"))
    site.send(to=[BOB])
    site.delivered(1)
    site.mta.sendmail(ALICE, ["carol@example.net", BOB], compose())
    _, bounce = site.delivered(2)
    assert (bounce.sender, bounce.recipients) == ("", [ALICE])
    assert "configuration error" not in site.mta.log()


@pytest.mark.both_mtas
def test_local_mail_past_max_held_is_held_all_the_same(site: Site) -> None:
    site.start(table("queue", max_held=2), paced(per="sender", count=1))
    subjects = run_cron(site, 8)
    site.mailweir.wait_for_queue(*["paced"] * 7)
    wait_for_empty_mta(site)
    assert site.mailweir.events("tempfail") == []
    assert site.mailweir.output("status").startswith("ok\n")
    assert site.send().code == 451  # A client can come back.
    site.mailweir.reload(paced(per="sender", count=8))
    assert sorted(mail.subject for mail in site.delivered(8)) == subjects


def test_local_mail_that_a_rule_tempfails_leaves_maildrop_and_goes_when_there_is_room(site: Site) -> None:
    mailweir = site.mailweir
    site.start(rule(per="sender", count=1))
    site.send()
    # The rule needs no content, so the first message has to be offered once more.
    site.mta.sendmail(ALICE, [BOB], compose("first"))
    mailweir.wait_for_events("tempfail")
    subjects = ["first", *run_cron(site, 5)]
    wait_for_empty_mta(site)
    wait_until(lambda: rules_of_holds(site) == [["(deferred)"]] * 6, "the mail to be listed")
    assert len(mailweir.events("tempfail")) <= 2  # One more may have been on its way.
    assert mailweir.events("hold")[0]["reply"].startswith("451 4.7.1 Rate limit limit")

    mailweir.reload(rule(per="sender", count=4))
    wait_until(lambda: len(mailweir.queue()) == 3, "three messages to leave")
    assert len(site.delivered(4)) == 4 == mailweir.json("usage", ALICE)[0]["used"]
    mailweir.reload()
    assert sorted(mail.subject for mail in site.delivered(7) if mail.subject != "Test") == subjects


def test_deferred_mail_meets_every_rule_and_is_charged_once(site: Site) -> None:
    mailweir = site.mailweir
    door = rule("door", per="sender", count=9)
    review = hold_all(when={"recipient": BOB})
    site.start(rule("closed", always=True), door, review)
    site.mta.sendmail(ALICE, [BOB, "carol@example.net"], compose())
    site.mta.sendmail("spam@example.org", [BOB], compose())
    wait_until(lambda: rules_of_holds(site) == [["(deferred)"]] * 2, "the mail to be listed")
    mailweir.reload(door, review, rule("ban", always=True, action="reject", when={"sender": "spam@example.org"}))
    mailweir.wait_for_queue("manual", "manual")
    assert [mail.recipients for mail in site.delivered(1)] == [["carol@example.net"]]
    assert "550 5.7.1 Rule ban" in mailweir.events("keep")[0]["reason"]
    assert mailweir.json("usage", ALICE)[0]["used"] == 1


def test_local_mail_is_deferred_while_the_counters_are_out_of_reach(site: Site, redis: Redis) -> None:
    site.start(store(redis.url, timeout="1s", on_failure="tempfail"), paced(per="sender", count=2))
    redis.send_signal(signal.SIGSTOP)
    run_cron(site, 3)
    wait_for_empty_mta(site)
    assert site.mailweir.events("tempfail") == [] and site.delivered() == []
    redis.send_signal(signal.SIGCONT)
    site.mailweir.wait_for_queue("paced")
    assert len(site.delivered(2)) == 2


@pytest.mark.site(make_mta=Sendmail)
def test_on_sendmail_a_new_submission_does_not_retry_tempfailed_mail(site: Site) -> None:
    site.start(rule(per="sender", count=1))
    run_cron(site, 5)
    assert len(site.mailweir.events("tempfail")) == 4
