"""Samples of stored formats whose content expires, so the clock is set back to their day.

They stand apart from test_formats.py, which also runs under AddressSanitizer, where no clock can be preloaded.
"""

import shutil
import time
from contextlib import closing
from datetime import datetime, timezone

from harness.config import rule, store, table
from harness.paths import CHECKOUT
from harness.redis import Redis
from harness.reports import complaint
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import Caller, Web, totp

SAMPLES = CHECKOUT / "tests/formats"


def test_the_feedback_file_with_delivered_mail(site: Site) -> None:
    site.mailweir.state_dir.mkdir()
    shutil.copy(SAMPLES / "9/feedback.sqlite", site.mailweir.state_dir)
    site.mailweir.shift_clock(int(datetime(2027, 1, 4, 14, tzinfo=timezone.utc).timestamp() - time.time()))
    site.start(table("feedback", log=str(site.folder / "mta/maillog"), reports=True), rule(per="user", complaints=5))
    site.send("", [ALICE], complaint("<1@example.org>", BOB))
    wait_until(lambda: int(site.mailweir.json("usage", f"user:{ALICE}")[0]["used"]) == 1, "the complaint to count")


def test_the_coverage_file(site: Site) -> None:
    site.mailweir.state_dir.mkdir()
    shutil.copy(SAMPLES / "8/coverage", site.mailweir.state_dir)
    site.mailweir.shift_clock(int(datetime(2027, 1, 4, 12, tzinfo=timezone.utc).timestamp() - time.time()))
    site.start()
    printed = site.mailweir.output("status")
    assert "2 of 3 outbound recipients" in printed and "without a login; senders in example.org (2)" in printed


def test_deleted_and_passed_mail_the_activity_the_nodes_and_a_second_factor(site: Site, redis: Redis) -> None:
    mailweir = site.mailweir
    shutil.copytree(SAMPLES / "10", mailweir.state_dir)
    shift = int(datetime(2027, 1, 4, 14, 39, tzinfo=timezone.utc).timestamp() - time.time())
    mailweir.shift_clock(shift)
    mailweir.top_keys = 'hostname = "mx1.example.org"\n'
    with closing(Web(mailweir)) as web:
        web.start(store(redis.url), table("history", passed=True))
        assert [(node["name"], node["state"]) for node in mailweir.json("node", "list")] == [
            ("mx1.example.org", "up"), ("mx2.example.org", "down")]
        mailweir.forget_silent_nodes()
        assert [account["name"] for account in mailweir.json("account", "list")] == ["ann"]
        ann = Caller(web)
        assert ann.sign_in("ann", "a long enough password").status == 401
        ann.sign_in("ann", "a long enough password", code=totp("DFJLCKLLBLEWFE5VHWPQVTUS3GPS7544", shift))
        assert [event["subject"] for event in ann.get("history")["events"]] == ["passed"]
        assert sum(minute["accept"] + minute["hold"] for minute in ann.get("activity")["minutes"]) == 2
        ann.post("queue/restore", all=True)
        ann.post("queue/release", id=mailweir.wait_for_queue("manual")[0]["id"])
        assert [mail.subject for mail in site.delivered(1)] == ["deleted"]
