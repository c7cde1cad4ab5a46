"""`queue list`, `why` and `status` tell when held mail will leave, and whether it will expire first."""

import os
import shlex
import time
from contextlib import closing
from datetime import datetime

import pytest

from harness.config import hold_all, paced, store, table
from harness.fleet import Fleet
from harness.mailweir import Json
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import Web
from harness.webhook import Webhook

HOUR = 3600
TWO_AN_HOUR = paced(per="sender", count=2)


def seconds_until(text: str) -> float:
    return datetime.fromisoformat(text).timestamp() - time.time()


def hours_until(text: str | None) -> int | None:
    return round(seconds_until(text) / HOUR) if text else None


def outlooks(listing: list[Json]) -> list[tuple[int, int | None, bool]]:
    return [(mail["place"], hours_until(mail["expected"]), mail["will_expire"]) for mail in listing]


@pytest.mark.both_mtas
def test_each_message_has_its_place_and_its_time_until_the_lifetime_ends(site: Site, each_store: str) -> None:
    site.start(each_store, table("queue", lifetime="150m"), TWO_AN_HOUR)
    site.burst(8)
    assert outlooks(site.mailweir.wait_for_queue(*["paced"] * 6)) == [
        (1, 1, False), (2, 1, False), (3, 2, False), (4, 2, False), (5, None, True), (6, None, True)]
    assert "number 3 in line, expected " in site.mailweir.output("queue", "list")
    assert site.mailweir.json("usage", ALICE)[0]["used"] == 2


def test_mail_leaves_when_it_was_expected_to(site: Site) -> None:
    site.start(paced(per="sender", count=3, period="4s"))
    site.burst(9)
    listing = site.mailweir.wait_for_queue(*["paced"] * 6)
    expected = {mail["subject"]: time.monotonic() + seconds_until(mail["expected"]) for mail in listing}
    for mail in site.delivered(9):
        assert -1 <= mail.arrived - expected.get(mail.subject, mail.arrived) <= 3  # Times are shown in whole seconds.


def test_why_names_the_rule_that_binds_and_an_override_that_frees_the_mail(site: Site, each_store: str) -> None:
    site.start(each_store, paced("brief", per="sender", count=2, period="10m"), TWO_AN_HOUR)
    site.burst(5)
    site.mailweir.wait_for_queue(*["paced"] * 3)
    [delay] = site.mailweir.json("why", ALICE)
    assert (delay["rule"], delay["key"], delay["messages"], delay["place"]) == ("pace", f"sender:{ALICE}", 3, 1)
    assert (hours_until(delay["expected"]), hours_until(delay["last_expected"])) == (1, 2)
    assert "3 messages are waiting for the rule pace" in site.mailweir.output("why", ALICE)

    binding, other = delay["command"].split(" && ")
    site.mailweir.output(*shlex.split(binding)[1:])
    assert [delay["rule"] for delay in site.mailweir.json("why", ALICE)] == ["brief"]
    site.mailweir.output(*shlex.split(other)[1:])
    assert len(site.delivered(5)) == 5
    wait_until(lambda: "No mail is held" in site.mailweir.output("why", ALICE), "why to find no mail")


def test_why_takes_a_sender_a_recipient_a_key_and_both_kinds_of_id(site: Site) -> None:
    site.start(TWO_AN_HOUR)
    site.burst(4)
    _, second = site.mailweir.wait_for_queue("paced", "paced")
    for who in (ALICE.upper(), BOB, f"sender:{ALICE}", "@example.org"):
        assert [(row["messages"], row["place"]) for row in site.mailweir.json("why", who)] == [(2, 1)], who
    for who in (second["id"], second["id"].lower(), second["queue_id"]):
        assert [(row["id"], row["place"]) for row in site.mailweir.json("why", who)] == [(second["id"], 2)], who
    assert site.mailweir.json("why", "nobody@example.org") == []
    assert site.mailweir.command("why", "").returncode == os.EX_USAGE


def test_why_promises_no_time_to_mail_that_needs_an_operator(site: Site) -> None:
    site.start(TWO_AN_HOUR, hold_all(when={"sender": ["list@example.org"]}))
    site.burst(3)
    site.send("list@example.org")
    site.mailweir.wait_for_queue("paced", "manual")
    [moderated] = site.mailweir.json("why", "list@example.org")
    assert (moderated["state"], moderated["rule"], moderated["expected"]) == ("manual", "review", None)

    site.mailweir.output("queue", "pause")
    [paused] = site.mailweir.json("why", ALICE)
    assert (paused["expected"], paused["command"]) == (None, "mailweir queue resume")
    site.mailweir.output("freeze", f"sender:{ALICE}")
    site.mailweir.wait_for_queue("frozen", "manual")
    [frozen] = site.mailweir.json("why", ALICE)
    assert (frozen["expected"], frozen["command"]) == (None, f"mailweir thaw sender:{ALICE}")


def test_without_the_milter_a_list_says_that_it_has_no_forecast(site: Site) -> None:
    site.start(TWO_AN_HOUR)
    site.burst(3)
    site.mailweir.wait_for_queue("paced")
    site.mailweir.stop("milter")
    assert site.mailweir.queue()[0]["expected"] is None
    assert "no forecast" in site.mailweir.command("queue", "list").stderr


def test_status_and_a_notice_tell_of_mail_that_will_expire(site: Site, webhook: Webhook) -> None:
    site.start(table("queue", lifetime="90m"), table("notify", webhook=webhook.url),
               paced(per="sender", count=2, notify=[]))
    site.burst(4)
    site.mailweir.wait_for_queue("paced", "paced")
    assert site.mailweir.command("status").returncode == 0
    site.burst(3)
    wait_until(lambda: "degraded: 3 held messages will expire" in site.mailweir.command("status").stdout, "status")
    [notice] = webhook.wait_for(1)
    assert (notice["event"], notice["rule"], notice["key"]) == ("expiring", "pace", f"sender:{ALICE}")
    assert "3 messages will expire" in site.mailweir.output("why", ALICE)

    site.mailweir.output("override", "set", "pace", ALICE, "count=4")
    wait_until(lambda: site.mailweir.command("status").returncode == 0, "status to be ok again")


def test_the_api_answers_why_within_the_callers_scope(site: Site) -> None:
    with closing(Web(site.mailweir)) as web:
        web.start(paced(per="global", count=1))
        site.burst(2, "news@other.example")
        site.send()
        site.mailweir.wait_for_queue("paced", "paced")
        own, foreign = web.token("viewer", "example.org"), web.token("viewer", "third.example")
        assert outlooks(own.get("queue")["mail"]) == [(2, 2, False)]
        [delay] = own.get(f"why/{ALICE}")["delays"]
        assert (delay["place"], delay["override"], delay["command"]) == (2, [], None)
        assert web.token("viewer").get(f"why/{ALICE}")["delays"][0]["override"] == ["count=3"]
        for who in (ALICE, BOB, delay["id"], "global"):
            assert foreign.get(f"why/{who}")["delays"] == []


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_each_node_of_a_shared_queue_has_the_same_forecast(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), TWO_AN_HOUR)
    fleet.send(5)
    for node in fleet.nodes:
        assert outlooks(node.wait_for_queue(*["paced"] * 3)) == [(1, 1, False), (2, 1, False), (3, 2, False)]
