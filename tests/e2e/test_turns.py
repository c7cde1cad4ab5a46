"""Owners who wait for one key take turns, priorities go first or last, and a reserve keeps room for urgent mail.

The tests make room by raising the limit of a long window, so that a slow machine cannot change the result.
"""

import os
import signal

import pytest

from harness.config import paced, priority, store, table
from harness.fleet import Fleet
from harness.message import compose
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until

NEWS = "news@example.org"
CODES = priority("codes", "high", header={"Subject": ["Your code*"]})


def shared_limit(count: int, **keys: object) -> str:
    return paced("pace", per="global", count=count, **keys)


def send(site: Site, sender: str, *subjects: str) -> None:
    for subject in subjects:
        assert site.send(sender, content=compose(subject)).code == 250


def release_one_by_one(site: Site, count: int, *sections: str) -> list[str]:
    """Returns the subjects of all mail that has left. The limit must be 1, and used up."""
    for limit in range(2, count + 2):
        site.mailweir.reload(shared_limit(limit), *sections)
        site.sink.wait_for(limit)
    return [mail.subject for mail in site.delivered(count + 1)]


@pytest.mark.both_mtas
def test_one_message_waits_for_one_round_and_each_owner_keeps_its_order(site: Site, each_store: str) -> None:
    site.start(each_store, shared_limit(1))
    send(site, NEWS, "n0", "n1", "n2", "n3", "n4")
    send(site, ALICE, "a1", "a2")
    send(site, "carol@example.org", "c1")
    site.mailweir.wait_for_queue(*["paced"] * 7)
    assert release_one_by_one(site, 7, each_store) == ["n0", "n1", "a1", "c1", "n2", "a2", "n3", "n4"]


def test_owners_get_equal_parts_of_what_the_limit_counts(site: Site) -> None:
    site.start(paced(per="global", recipients=1))
    site.send()
    for _ in range(4):
        site.send(NEWS, [f"reader{number}@example.net" for number in range(5)])
    site.burst(20)
    site.mailweir.wait_for_queue(*["paced"] * 24)
    site.mailweir.reload(paced(per="global", recipients=21))
    wait_until(lambda: sum(len(mail.recipients) for mail in site.sink.deliveries) == 21, "the room to be used")
    assert sum(len(mail.recipients) for mail in site.delivered() if mail.sender == NEWS) == 10


@pytest.mark.both_mtas
def test_high_mail_goes_before_its_owners_other_mail_and_low_mail_last(site: Site, each_store: str) -> None:
    sections = each_store, CODES, priority("bulk", "low", sender=[NEWS])
    site.start(shared_limit(1), *sections)
    send(site, NEWS, "passes", "low")
    send(site, ALICE, "normal", "Your code is 1")
    listed = site.mailweir.wait_for_queue(*["paced"] * 3)
    assert [(mail["priority"], mail["place"]) for mail in listed] == [("bulk", 3), (None, 2), ("codes", 1)]
    assert release_one_by_one(site, 3, *sections) == ["passes", "Your code is 1", "normal", "low"]


def test_a_reload_gives_held_mail_its_priority(site: Site) -> None:
    site.start(shared_limit(1))
    send(site, ALICE, "passes", "normal", "Your code is 1")
    site.mailweir.wait_for_queue("paced", "paced")
    site.mailweir.reload(shared_limit(1), CODES)
    assert release_one_by_one(site, 2, CODES) == ["passes", "Your code is 1", "normal"]


def test_a_priority_lifts_no_freeze(site: Site) -> None:
    site.start(shared_limit(100, reserve="10%"), CODES)
    site.mailweir.output("freeze", f"sender:{ALICE}")
    send(site, ALICE, "Your code is 1")
    site.mailweir.wait_for_queue("frozen")
    assert site.delivered() == []


def test_a_priority_has_a_lifetime_of_its_own(site: Site) -> None:
    site.start(table("queue", return_to="all"), shared_limit(1), CODES + 'lifetime = "1s"\n')
    send(site, ALICE, "passes", "normal", "Your code is 1")
    _, report = site.delivered(2)
    assert report.recipients == [ALICE] and b"Your code is 1" in report.content
    assert site.mailweir.wait_for_queue("paced")[0]["subject"] == "normal"


@pytest.mark.both_mtas
def test_a_reserve_is_for_high_mail_and_light_users_and_the_limit_stays_exact(site: Site, each_store: str) -> None:
    site.start(each_store, shared_limit(10, reserve="40%"), CODES)
    site.burst(10, NEWS)
    site.mailweir.wait_for_queue(*["paced"] * 3)  # 6 outside the reserve, and 1 as any owner gets
    send(site, ALICE, "light", "second")
    send(site, NEWS, "Your code is 1", "Your code is 2", "Your code is 3")
    assert [mail["subject"] for mail in site.mailweir.wait_for_queue(*["paced"] * 5)] == [
        "7", "8", "9", "second", "Your code is 3"]
    assert len(site.delivered(10)) == 10
    [usage] = site.mailweir.json("usage", "global")
    assert (usage["used"], usage["limit"]) == (10, 10)


def test_check_explain_and_usage_tell_of_priorities_and_reserves(site: Site) -> None:
    site.start(shared_limit(4, reserve="50%"), CODES)
    site.burst(4, NEWS)
    checked = " ".join(site.mailweir.output("check").split())
    assert "The last 50% of each limit is kept" in checked and "Priority codes: " in checked
    assert "the last 50% is for high mail and light users" in site.mailweir.output("usage", "global")
    message = "explain", "--sender", NEWS, "--recipient", BOB
    assert "only its reserve is left" in site.mailweir.output(*message)
    [urgent] = site.mailweir.json(*message, "--header", "Subject: Your code is 1")
    assert (urgent["priority"], urgent["recipients"][0]["verdict"]) == ("codes", "accept")


@pytest.mark.parametrize("section, complaint", [
    (priority("codes", "urgent", sender=[ALICE]), "urgent"),
    (priority("codes", "high"), "it is empty"),
    (priority("codes", "high", known=True), "cannot ask who is known"),
    (CODES + CODES, "also named codes"),
    (shared_limit(5, reserve="100%"), "less than 100%"),
    (shared_limit(5, reserve="10%", hold="1h"), "only for a paced rule"),
])
def test_a_priority_or_a_reserve_that_could_not_work_is_refused(site: Site, section: str, complaint: str) -> None:
    site.mailweir.configure(section)
    result = site.mailweir.command("check")
    assert result.returncode == os.EX_CONFIG and complaint in result.stderr


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
@pytest.mark.parametrize("trouble", [None, signal.SIGKILL, signal.SIGSTOP])
def test_the_nodes_of_a_shared_queue_give_the_same_turns_whichever_is_lost(
        fleet: Fleet, redis: Redis, trouble: signal.Signals | None) -> None:
    for one in fleet.nodes:
        one.relay_keys = {"connections_per_key": 1}  # Two nodes' turns of the same moment may swap.
    fleet.start(store(redis.url), shared_limit(1), CODES)
    send(fleet.sites[0], NEWS, "passes", "n1", "n2", "n3")
    send(fleet.sites[1], ALICE, "a1", "a2")
    send(fleet.sites[2], NEWS, "Your code is 1")
    lost, node, _ = fleet.nodes
    node.wait_for_queue(*["paced"] * 6)
    wait_until(lambda: lost.spool_files() == [], "the node's mail to be shared")
    try:
        for released in range(1, 7):
            if released == 3 and trouble == signal.SIGKILL:
                lost.kill("delayq")
            if released == 3 and trouble == signal.SIGSTOP:
                lost.processes["delayq"].send_signal(trouble)
            node.output("override", "set", "pace", "global", f"count={released + 1}")
            fleet.relay.wait_for(released)
            wait_until(lambda: len(fleet.stored()) + len(fleet.subjects()) == 6, "the message to go")
    finally:
        if trouble == signal.SIGSTOP:
            lost.processes["delayq"].send_signal(signal.SIGCONT)
    assert stays_true(lambda: fleet.subjects() == ["Your code is 1", "n1", "a1", "n2", "a2", "n3"], seconds=1)
