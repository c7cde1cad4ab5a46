"""What a postmaster finds with grep."""

import re

import pytest

from harness.client import Reply
from harness.config import paced, rule
from harness.site import ALICE, BOB, Site


@pytest.mark.both_mtas
def test_one_grep_for_the_queue_id_follows_a_message_through_its_hold_and_back(site: Site) -> None:
    site.start(paced(per="sender", count=1))
    site.send()
    queue_id = site.mta.queue_id(site.send().reply)
    site.mailweir.reload(paced(per="sender", count=2))
    [release] = site.mailweir.wait_for_events("release")
    [hold] = site.mailweir.events("hold")
    site.delivered(2)

    assert f"{queue_id}: " in site.mta.log()
    assert (hold.queue_id, release.queue_id, release["id"]) == (queue_id, queue_id, hold["id"])
    assert (hold["rule"], hold["key"]) == ("pace", f"sender:{ALICE}")
    assert (hold["from"], hold["to"]) == (f"<{ALICE}>", f"<{BOB}>")
    new_queue_id = site.mta.queue_id(Reply(250, release["reply"].removeprefix("250 ")))
    assert re.search(rf"{new_queue_id}: to=<{BOB}>.* (status=sent|stat=Sent)", site.mta.log())


@pytest.mark.both_mtas
def test_a_refusal_is_one_line_and_accepted_mail_is_none(site: Site) -> None:
    site.start(rule(per="sender", count=2))
    at_start = site.mailweir.log()
    site.burst(3)
    [line] = site.mailweir.log().removeprefix(at_start).splitlines()
    # At MAIL, Sendmail has a queue ID and Postfix has none.
    assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z info milter: (NOQUEUE|\w{14}): action=tempfail ", line)
    assert f"rule=limit key=sender:{ALICE} from=<{ALICE}>" in line
