"""Samples of stored formats whose content expires, so the clock is set back to their day.

They stand apart from test_formats.py, which also runs under AddressSanitizer, where no clock can be preloaded.
"""

import shutil
import time
from datetime import datetime, timezone

from harness.config import rule, table
from harness.paths import CHECKOUT
from harness.reports import complaint
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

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
