"""What a dry run tells of the mail that it would have stopped."""

from contextlib import closing

import pytest

from harness.config import paced, rule, table
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import Web

TRIAL = paced("trial", per="sender", count=2, freeze_backlog=4, dry_run=True)
KEY = f"sender:{ALICE}"


@pytest.mark.both_mtas
def test_commands_mark_it_and_the_log_has_one_line_for_a_key(site: Site, each_store: str) -> None:
    site.start(each_store, TRIAL)
    site.burst(7)
    assert len(site.delivered(7)) == 7
    assert [event["would"] for event in site.mailweir.events("dry_run")] == ["quarantine", "freeze"]
    for command in (["usage", ALICE], ["top"]):
        assert "(a dry run: 5 messages for 5 recipients went past the limit)" in site.mailweir.output(*command)
    assert site.mailweir.json("status")[0]["dry_runs"] == ["trial"]


def test_the_report_sums_up_each_rule(site: Site, each_store: str) -> None:
    with closing(Web(site.mailweir)) as web:
        web.start(each_store, TRIAL, paced("pace", per="sender", count=6), rule("quiet", per="global", count=99))
        site.burst(7)  # the last is held, and so has yet to meet the dry run
        site.burst(3, BOB)
        [report] = site.mailweir.json("report", "--since", "1h")
        assert [(row["rule"], row["dry_run"], row["messages"], row["keys"], row["frozen_keys"])
                for row in report["rules"]] == [("trial", True, 5, 2, 1), ("pace", False, 1, 1, 0),
                                                ("quiet", False, 0, 0, 0)]
        assert [(row["key"], row["messages"]) for row in report["rules"][0]["top"]] == [(KEY, 4), (f"sender:{BOB}", 1)]
        assert web.token("viewer").get("report", since="1h")["rules"] == report["rules"]
        assert f"{KEY} (frozen): 4 messages" in site.mailweir.output("report")


def test_the_report_comes_by_mail(site: Site) -> None:
    site.start(TRIAL, table("notify", to=["postmaster@example.net"], report="3s"))

    def is_reported() -> bool:
        site.burst(1)
        return any(KEY in mail.message.get_content() for mail in site.sink.deliveries if not mail.sender)

    wait_until(is_reported, "a report that names the key")


def test_it_foresees_the_freeze_of_a_backlog_that_would_expire(site: Site) -> None:
    site.start(paced(per="sender", period="30d", count=2, freeze_backlog=50, dry_run=True))
    site.burst(4)
    assert [event["would"] for event in site.mailweir.events("dry_run")] == ["quarantine", "freeze"]


def test_frozen_mail_counts_for_the_rule_that_froze_its_key(site: Site) -> None:
    site.start(paced("other", per="sender", count=99), paced(per="sender", count=1, freeze_after=1))
    site.burst(4)
    assert [row["messages"] for row in site.mailweir.json("report")[0]["rules"]] == [0, 3]
