"""On Sendmail, a held message has the fate of a direct one.

Each site gets just the lines that `mailweir setup sendmail` prints for it.
"""

import re
from dataclasses import replace

import pytest

from harness.client import Client
from harness.config import hold_all
from harness.message import compose
from harness.mta import OUTSIDER
from harness.paths import CHECKOUT
from harness.site import BOB
from sites.sendmail.cases import CAROL, FAR, SITES, of_sendmails_size
from sites.sendmail.trial import Case, trial_of


@pytest.mark.parametrize("case", SITES.values(), ids=SITES)
def test_a_held_message_has_the_fate_of_a_direct_one(case: Case) -> None:
    with trial_of(case) as trial:
        if case.mended_by:
            assert [problem["check"] for problem in trial.findings("problem")] == [case.mended_by]
        lines = trial.printed_lines()
        trial.set_up()
        assert trial.printed_lines() == lines
        assert trial.findings("problem") == []
        if case.refuses:
            assert case.refuses(trial.site) >= 400
        direct = trial.direct()
        assert case.fact(direct), direct
        assert trial.held() == direct


def test_a_listener_that_is_opened_by_mistake_still_checks_other_clients() -> None:
    with trial_of(SITES["a login waives REJECT"]) as trial:
        trial.set_up()
        with Client(int(trial.sendmail.reinjection_address.split(":")[1]), source=OUTSIDER) as client:
            assert "Relaying denied" in client.send(CAROL, [BOB], compose()).reply.text


def test_a_private_received_header_names_no_hidden_recipient() -> None:
    with trial_of(SITES["Received hides the client"]) as trial:
        trial.set_up()
        trial.site.mailweir.reload(hold_all(0))
        trial.site.send(to=[BOB, CAROL, FAR], login="alice", source=OUTSIDER)
        [mail] = trial.site.delivered(1)
        assert b"(held by mailweir)" in mail.content
        assert CAROL.encode() not in mail.content and FAR.encode() not in mail.content


def test_the_manuals_size_limit_lets_the_largest_message_back_in() -> None:
    manual = (CHECKOUT / "docs/reference/sendmail.md").read_text()
    [lines] = re.findall(r"^```\n(define\(`confMAX_MESSAGE_SIZE.*?)^```", manual, re.DOTALL | re.MULTILINE)
    case = replace(SITES["plain"], site={"mc": lines}, content=of_sendmails_size(10_000_000))
    with trial_of(case) as trial:
        trial.set_up()
        assert trial.findings("warning") == []
        assert trial.site.send(content=of_sendmails_size(10_000_100)).code == 552
        direct = trial.direct()
        assert direct.recipients() == [BOB]
        assert trial.held() == direct
