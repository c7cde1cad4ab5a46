"""Periods of the calendar, and hours of the week."""

import math
import time
from datetime import datetime

import pytest

from harness.config import paced, rule, table
from harness.paths import PROGRAM
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

BERLIN = "Europe/Berlin"
OFFICE = ["Mon-Fri 08:00-18:00"]


def set_clock(site: Site, moment: str) -> None:
    if b"libasan" in PROGRAM.read_bytes():
        pytest.skip("libfaketime cannot be preloaded ahead of AddressSanitizer")
    mailweir = site.mailweir
    followed = len(mailweir.events("clock_set")) + len(mailweir.processes)
    mailweir.shift_clock(math.ceil(datetime.fromisoformat(moment).timestamp() - time.time()))
    mailweir.wait_for_events("clock_set", followed)


def test_a_month_ends_at_midnight_in_its_zone_also_after_a_change_of_clocks(site: Site) -> None:
    set_clock(site, "2031-03-01T00:00:30+01:00")
    site.start(rule(per="sender", period="calendar month", timezone=BERLIN, count=2))
    assert site.burst(3) == [250, 250, 451]
    assert "per calendar month; there will be room at 2031-03-31T22:00:00Z" in site.send().reply.text
    set_clock(site, "2031-03-31T23:50:00+02:00")
    assert site.send().code == 451
    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    [row] = site.mailweir.json("usage", ALICE)
    assert (row["used"], row["next_free"], row["period_ends"]) == (2, "2031-03-31T22:00:00Z", "2031-03-31T22:00:00Z")
    set_clock(site, "2031-04-01T00:00:01+02:00")
    assert site.burst(3) == [250, 250, 451]


def test_a_day_is_counted_on_either_store_in_the_systems_zone(site: Site, each_store: str) -> None:
    # It is about noon there, so the day cannot end during the test.
    hour = time.gmtime().tm_hour
    site.mailweir.environment["TZ"] = f"Etc/GMT{hour - 12:+}"
    site.start(each_store, paced(per="sender", period="calendar day", count=2))
    site.burst(3)
    [held] = site.mailweir.wait_for_queue("paced")
    [row] = site.mailweir.json("usage", ALICE)
    assert row["used"] == 2 and row["period_ends"].endswith(f"T{(hour + 12) % 24:02}:00:00Z")
    assert abs(datetime.fromisoformat(held["due"]) - datetime.fromisoformat(row["period_ends"])).total_seconds() < 60


@pytest.mark.both_mtas
def test_held_mail_leaves_when_the_day_ends(site: Site) -> None:
    set_clock(site, "2031-01-06T12:00:00Z")
    site.start(paced(per="sender", period="calendar day", timezone="UTC", count=2))
    site.burst(5)
    site.mailweir.wait_for_queue(*["paced"] * 3)
    set_clock(site, "2031-01-06T23:59:58Z")
    assert len(site.delivered(4)) == 4
    site.mailweir.wait_for_queue("paced")


def test_the_night_has_its_own_limit(site: Site) -> None:
    set_clock(site, "2031-01-06T17:30:00+01:00")
    site.start(rule("day", per="sender", count=3, timezone=BERLIN, when={"hours": OFFICE}),
               rule("night", per="sender", count=1, timezone=BERLIN, exempt={"hours": OFFICE}))
    assert site.burst(4) == [250, 250, 250, 451]
    set_clock(site, "2031-01-06T18:00:01+01:00")
    assert site.burst(2) == [250, 451]
    assert "day does not match: its hours are not now" in site.mailweir.output(
        "explain", "--sender", ALICE, "--recipient", BOB)


@pytest.mark.parametrize("stopped", [True, False], ids=["restart", "clock set"])
def test_fridays_newsletter_starts_on_monday_at_its_pace_and_has_not_expired(site: Site, stopped: bool) -> None:
    mailweir = site.mailweir
    set_clock(site, "2031-01-10T19:00:00+01:00")
    site.start(table("queue", lifetime="1d"),
               rule("office", always=True, action="quarantine", release_hours=OFFICE, timezone=BERLIN),
               paced(per="sender", count=2))
    assert site.burst(3) == [250] * 3
    assert [entry["due"][:16] for entry in mailweir.wait_for_queue(*["delayed"] * 3)] == ["2031-01-13T07:00"] * 3
    if stopped:
        mailweir.close()
    set_clock(site, "2031-01-13T07:59:57+01:00")
    if stopped:
        mailweir.start("milter", "delayq")
    assert [mail.subject for mail in site.delivered_in_order(2)] == ["0", "1"]
    mailweir.wait_for_queue("paced")
    assert site.send("other@example.org").code == 250 and len(site.delivered(3)) == 3


def test_a_backlog_stops_when_the_hours_end_and_follows_a_change_of_them(site: Site) -> None:
    mailweir = site.mailweir
    set_clock(site, "2031-01-10T17:00:00Z")
    site.start(paced(per="sender", count=1, release_hours=OFFICE, timezone="UTC"))
    site.burst(3)
    mailweir.wait_for_queue("paced", "paced")
    set_clock(site, "2031-01-10T18:30:00Z")
    mailweir.output("override", "set", "pace", ALICE, "count=2")
    wait_until(lambda: str(mailweir.queue()[0]["state"]) == "delayed", "the mail to wait for Monday")
    assert len(site.delivered(1)) == 1
    mailweir.reload(paced(per="sender", count=1, release_hours=["Fri"], timezone="UTC"))
    assert [mail.subject for mail in site.delivered_in_order(2)] == ["0", "1"]


def test_new_mail_does_not_overtake_a_backlog_that_waits_for_its_hours(site: Site, each_store: str) -> None:
    closed = paced(per="sender", count=1, period="1s", release_hours=[time.strftime("%a", time.gmtime(
        time.time() + 3 * 86400))], timezone="UTC")
    site.start(each_store, closed)
    site.burst(5)
    wait_until(lambda: int(site.mailweir.json("usage", ALICE)[0]["used"]) == 0, "the key to have room")
    waiting = len(site.mailweir.queue())
    site.send()
    site.mailweir.wait_for_queue(*["delayed"] * (waiting + 1))


def test_mail_whose_hours_never_meet_waits_for_an_operator(site: Site) -> None:
    site.start(*(rule(day, always=True, action="quarantine", release_hours=[day]) for day in ("Mon", "Tue")))
    site.send()
    site.mailweir.wait_for_queue("manual")
