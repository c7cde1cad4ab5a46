"""Paced mail leaves as its limit has room, oldest first.

Most tests make room by raising the limit of a long window, so that a slow machine cannot change the result.
"""

import time

import pytest

from harness.config import hold_all, paced, rule
from harness.message import compose
from harness.site import BOB, Site
from harness.wait import stays_true


def numbers(site: Site, count: int) -> list[int]:
    return [int(mail.subject) for mail in site.delivered_in_order(count)]


@pytest.mark.both_mtas
def test_eighteen_messages_at_six_a_period_leave_six_at_a_time_oldest_first(site: Site) -> None:
    site.start(paced(per="sender", count=6, period="3s"))
    began = time.monotonic()
    assert site.burst(18) == [250] * 18
    deliveries = site.delivered(18)
    assert sorted(int(mail.subject) for mail in deliveries) == list(range(18))
    for mail in deliveries:
        assert mail.arrived - began >= int(mail.subject) // 6 * 3


@pytest.mark.both_mtas
def test_each_paced_message_is_charged_once(site: Site) -> None:
    site.start(paced(per="sender", count=6))
    site.burst(18)
    for limit in (6, 12, 18):
        site.mailweir.reload(paced(per="sender", count=limit))
        site.mailweir.wait_for_queue(*["paced"] * (18 - limit))
        assert sorted(numbers(site, limit)) == list(range(limit))


def test_new_mail_does_not_overtake_mail_that_waits_for_the_same_key(site: Site) -> None:
    site.start(paced(per="sender", count=1))
    site.burst(2)
    site.mailweir.wait_for_queue("paced")
    site.mailweir.output("queue", "pause")
    site.mailweir.reload(paced(per="sender", count=2))
    site.send(content=compose("2"))
    site.mailweir.wait_for_queue("paced", "paced")
    site.mailweir.output("queue", "resume")
    site.mailweir.wait_for_queue("paced")
    assert numbers(site, 2) == [0, 1]


def test_one_senders_backlog_does_not_delay_another_sender(site: Site) -> None:
    site.start(paced(per="sender", count=1, override={"carol@example.org": {"count": 2}}))
    site.burst(5)
    site.burst(3, "carol@example.org")
    site.mailweir.reload(paced(per="sender", count=1, override={"carol@example.org": {"count": 3}}))
    site.mailweir.wait_for_queue(*["paced"] * 4)
    assert [mail.sender for mail in site.delivered(4)].count("carol@example.org") == 3


@pytest.mark.both_mtas
def test_a_message_with_more_recipients_than_there_is_room_for_leaves_in_parts(site: Site) -> None:
    people = [f"user{n}@example.net" for n in range(11)]
    site.start(paced(per="sender", recipients=10, count=1))
    assert site.send(to=people).refused == {}
    assert [len(mail.recipients) for mail in site.delivered(1)] == [10]
    # The count stays at 1: the second part is the same message.
    site.mailweir.reload(paced(per="sender", recipients=11, count=1))
    site.mailweir.wait_for_queue()
    assert sorted(person for mail in site.delivered(2) for person in mail.recipients) == sorted(people)


@pytest.mark.both_mtas
def test_only_the_recipients_at_a_busy_provider_are_paced(site: Site) -> None:
    site.start(paced(per="recipient_domain", count=1))
    site.send(to=["one@busy.example"])
    site.send(to=["two@busy.example", BOB])
    [held] = site.mailweir.wait_for_queue("paced")
    assert held["recipients"] == ["two@busy.example"]
    assert held["holds"] == [{"rule": "pace", "key": "recipient_domain:busy.example"}]
    assert sorted(mail.recipients for mail in site.delivered(2)) == [[BOB], ["one@busy.example"]]


def test_a_tempfail_rule_counts_mail_that_is_held(site: Site) -> None:
    site.start(paced(per="sender", count=1), rule(per="sender", count=3))
    assert site.burst(4) == [250, 250, 250, 451]
    site.mailweir.wait_for_queue("paced", "paced")


def test_mail_whose_fixed_hold_has_ended_still_waits_for_room(site: Site) -> None:
    site.start(hold_all("1s"), paced(per="sender", count=1))
    site.burst(2)
    site.mailweir.wait_for_queue("paced")
    assert numbers(site, 1) == [0]


def test_a_dry_run_holds_nothing(site: Site) -> None:
    site.start(paced(per="sender", count=1, dry_run=True))
    site.burst(3)
    assert sorted(numbers(site, 3)) == [0, 1, 2]
    assert len(site.mailweir.events("dry_run")) == 1
    assert site.mailweir.events("hold") == []


def test_paced_mail_waits_while_the_milter_is_down(site: Site) -> None:
    site.start(paced(per="sender", count=1))
    site.burst(2)
    site.mailweir.wait_for_queue("paced")
    site.mailweir.output("queue", "pause")
    site.mailweir.reload(paced(per="sender", count=2))
    site.mailweir.stop("milter")
    site.mailweir.output("queue", "resume")
    assert stays_true(lambda: len(site.mailweir.queue()) == 1, seconds=1.5)
    site.mailweir.start("milter")
    assert numbers(site, 2) == [0, 1]
