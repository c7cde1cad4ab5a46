"""Telling a few genuine messages from a thief's many, on the command line."""

import os
from datetime import datetime

import pytest

from harness.config import hold_all, paced, store, table
from harness.fleet import Fleet
from harness.message import compose
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

KEY = f"user:{ALICE}"
RULES = (table("addresses", login_domain="example.org"),
         paced("strangers", per="user", when={"known": False}, recipients=100))
SPAM = ["Invoice 7 for 1,200.50 EUR", "Invoice 8 for 99 EUR", "Invoice 1000 for 3.5 EUR"]
GENUINE = "Grüße aus Köln"


def subjects(site: Site, *selectors: str) -> list[str]:
    return [entry["subject"] for entry in site.mailweir.json("queue", "list", *selectors)]


def groups(site: Site, by: str, *selectors: str) -> dict[str, int]:
    return {row["value"]: row["messages"] for row in site.mailweir.json("queue", "list", "--group-by", by, *selectors)}


def steal_account(site: Site, *sections: str) -> None:
    """Alice knows Bob. She is frozen with three messages of a thief's and one of her own; Bob's login has one held."""
    site.start(*sections, *RULES, hold_all(when={"user": "bob@example.org"}))
    site.send(login="alice")
    site.delivered(1)
    site.sink.deliveries.clear()
    site.mailweir.output("freeze", KEY)
    for number, subject in enumerate(SPAM):
        site.send("bank@example.com", [f"victim{number}@example.com"], compose(subject), login="alice",
                  source="127.0.9.9")
    site.send(ALICE, [BOB, "new@example.com"], compose("=?iso-8859-1?q?Gr=FC=DFe_aus?=\r\n =?utf-8?b?IEvDtmxu?="),
              login="alice")
    site.send(ALICE, [BOB], compose("Minutes"), login="bob")
    site.mailweir.wait_for_queue(*["frozen"] * 4, "manual")


def test_each_selector_chooses_its_mail(site: Site) -> None:
    steal_account(site)
    assert subjects(site) == [*SPAM, GENUINE, "Minutes"]
    assert GENUINE in site.mailweir.output("queue", "list")
    for selectors, expected in {
        ("--subject", "invoice*eur"): SPAM,
        ("--subject", "invoice"): [],
        ("--subject", "*KÖLN"): [GENUINE],
        ("--user", "alice"): [*SPAM, GENUINE],
        ("--user", "@example.org"): [*SPAM, GENUINE, "Minutes"],
        ("--user", "Bob@Example.org"): ["Minutes"],
        ("--client", "127.0.9.9"): SPAM,
        ("--client", "127.0.9.0/24"): SPAM,
        ("--client", "127.0.0.1", "--state", "frozen"): [GENUINE],
        ("--newer-than", "1h", "--sender", ALICE): [GENUINE, "Minutes"],
        ("--older-than", "1h"): [],
        ("--queue-id", site.mailweir.queue()[1]["queue_id"]): SPAM[1:2],
    }.items():
        assert subjects(site, *selectors) == expected, selectors
    hints = site.mailweir.output("queue", "list", "--user", "example.org", "--subject", "invoice")
    assert "--user @example.org" in hints and "--subject '*invoice*'" in hints
    wait_until(lambda: not subjects(site, "--newer-than", "1s"), "all mail to be older than a second")


def test_groups_sum_the_mail_up_and_can_be_acted_on(site: Site) -> None:
    steal_account(site)
    assert groups(site, "subject", "--key", KEY) == {"Invoice # for # EUR": 3, GENUINE: 1}
    assert groups(site, "client") == {"127.0.9.9": 3, "127.0.0.1": 2}
    assert groups(site, "sender") == {"bank@example.com": 3, ALICE: 2}
    assert groups(site, "recipient_domain") == {"example.com": 4, "example.net": 2}
    hours = groups(site, "hour")
    assert sum(hours.values()) == 5 and {datetime.fromisoformat(hour).minute for hour in hours} == {0}

    largest = site.mailweir.json("queue", "list", "--group-by", "subject")[0]
    assert largest["example"] in SPAM
    assert largest["group"] in site.mailweir.output("queue", "list", "--group-by", "subject")
    site.mailweir.output("queue", "delete", "--group", largest["group"], "--yes")
    assert subjects(site) == [GENUINE, "Minutes"]
    assert site.mailweir.json("audit")[-1]["result"] == '3 messages, of subject "Invoice # for # EUR"'


def test_the_copies_for_correspondents_are_released_and_the_rest_deleted(site: Site, each_store: str) -> None:
    steal_account(site, each_store)
    assert subjects(site, "--key", KEY, "--unknown") == [*SPAM, GENUINE]
    site.mailweir.output("queue", "release", "--key", KEY, "--known", "--yes")
    site.delivered(1)
    site.mailweir.output("queue", "delete", "--key", KEY, "--unknown", "--yes")
    site.mailweir.output("thaw", KEY)
    site.mailweir.wait_for_queue("manual")
    assert [(mail.subject, mail.recipients) for mail in site.delivered(1)] == [(GENUINE, [BOB])]


def test_strangers_cannot_be_chosen_where_nobody_is_known(site: Site) -> None:
    """All mail would be for strangers, and `delete --unknown` would take the genuine mail too."""
    site.start(hold_all())
    site.send(login="alice")
    site.mailweir.wait_for_queue("manual")
    result = site.mailweir.command("queue", "delete", "--unknown", "--yes")
    assert result.returncode == os.EX_USAGE and "known" in result.stderr
    site.mailweir.wait_for_queue("manual")


def test_a_subject_stays_text_on_a_terminal(site: Site) -> None:
    site.start(hold_all())
    site.send(content=compose("=?utf-8?q?=1B[2J=0Aforged_line=E2=80=AE?="))
    site.mailweir.wait_for_queue("manual")
    for command in (["queue", "list"], ["queue", "list", "--group-by", "subject"], ["history", ALICE]):
        shown = site.mailweir.output(*command)
        assert "forged" in shown and not [text for text in ("\x1b", "\nforged", "\u202e") if text in shown], command


@pytest.mark.parametrize("selectors", [["--group-by", "colour"], ["--group", "subject"], ["--client", "nonsense"],
                                       ["--known", "--unknown"], ["--newer-than", "soon"]], ids=" ".join)
def test_a_wrong_selector_is_refused(site: Site, selectors: list[str]) -> None:
    site.start(hold_all())
    assert site.mailweir.command("queue", "list", *selectors).returncode == os.EX_USAGE


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_a_shared_queue_has_the_subjects_of_every_node(redis: Redis, fleet: Fleet) -> None:
    fleet.start(store(redis.url), hold_all())
    fleet.send(6)
    node = fleet.nodes[0]
    wait_until(lambda: len(node.queue()) == 6, "all mail to be shared")
    assert [row["messages"] for row in node.json("queue", "list", "--group-by", "subject")] == [6]
    subject = node.queue()[4]["subject"]
    assert [entry["subject"] for entry in node.json("queue", "list", "--subject", subject)] == [subject]
