"""A confirmed action touches the messages and recipients that were counted, and says what it leaves."""

import os
import pty
import select
import subprocess
from contextlib import closing
from typing import Callable, Iterator, Sequence

import pytest

from harness.config import hold_all, paced, store, table
from harness.mailweir import Json, Mailweir
from harness.message import compose
from harness.paths import PROGRAM
from harness.redis import RedisFarm
from harness.site import ALICE, BOB, Site
from harness.wait import TIMEOUT, wait_until
from harness.web import Caller, Web

THIEF = "thief@example.org"
STRANGER = "stranger@example.com"


@pytest.fixture
def web(site: Site) -> Iterator[Web]:
    with closing(Web(site.mailweir)) as web:
        yield web


@pytest.fixture(params=["local", "shared"])
def each_queue(request: pytest.FixtureRequest, site: Site, farm: RedisFarm) -> str:
    """The config's sections for it."""
    if request.param == "local":
        return ""
    (site.folder / "shared").mkdir()
    return store(farm.server().url) + table("queue", shared=f"file://{site.folder}/shared")


def hold(site: Site, sender: str, *subjects: str, to: Sequence[str] = (BOB,)) -> None:
    before = len(site.mailweir.queue())
    for subject in subjects:
        assert site.send(sender, to, compose(subject)).code == 250
    wait_until(lambda: len(site.mailweir.queue()) == before + len(subjects), f"{subjects} to be held")


def subjects_in(mailweir: Mailweir) -> list[str]:
    return [mail["subject"] for mail in mailweir.queue()]


def confirm_on_terminal(mailweir: Mailweir, *arguments: str,
                        meanwhile: Callable[[], object] = lambda: None) -> tuple[str, str]:
    """Says yes to the command's question. Returns the question and the result."""
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb"), subprocess.Popen(
            [PROGRAM, "--config", mailweir.config_file, *arguments], stdin=terminal, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE) as command:
        assert command.stderr
        question = b""
        try:
            while b"[y/N]" not in question:
                assert select.select([command.stderr], [], [], TIMEOUT)[0]
                assert (piece := os.read(command.stderr.fileno(), 4096)), question
                question += piece
            meanwhile()
        finally:
            keys.write(b"y\n")
        result, _ = command.communicate(timeout=TIMEOUT)
    assert command.returncode == 0
    return question.decode(), result.decode()


def slices(api: Caller, path: str, **body: object) -> list[Json]:
    pages = [api.post(path, **body)]
    while pages[-1]["next"]:
        pages.append(api.post(path, after=pages[-1]["next"], **body))
    return pages


def bounds_of(pages: list[Json]) -> Json:
    return {"as_of": pages[0]["as_of"], "up_to": pages[-1]["up_to"], "limit": sum(page["messages"] for page in pages)}


def freeze_a_thief_behind_genuine_mail(site: Site) -> None:
    hold(site, ALICE, "genuine 1", "genuine 2", "genuine 3")
    hold(site, THIEF, "spam 1", "spam 2", "spam 3")
    site.mailweir.output("freeze", f"sender:{THIEF}")


def test_the_command_spares_older_mail_that_is_frozen_while_it_asks(site: Site, each_queue: str) -> None:
    site.start(each_queue, hold_all("1h"))
    freeze_a_thief_behind_genuine_mail(site)
    question, result = confirm_on_terminal(site.mailweir, "queue", "delete", "--state", "frozen",
                                           meanwhile=lambda: site.mailweir.output("freeze", f"sender:{ALICE}"))
    assert subjects_in(site.mailweir) == ["genuine 1", "genuine 2", "genuine 3"]
    assert question == "Really delete 3 messages? [y/N] "
    assert result == ("Deleted 3 messages.\n"
                      "More mail has come to match since the count, and is left alone: 3 messages.\n")


@pytest.mark.parametrize("action, per_slice", [("delete", 5000), ("release", 1)])
def test_the_api_spares_older_mail_that_is_frozen_after_the_count(site: Site, web: Web, each_queue: str, action: str,
                                                                  per_slice: int) -> None:
    web.start(each_queue, hold_all("1h"))
    api = web.token("operator")
    freeze_a_thief_behind_genuine_mail(site)
    bounds = bounds_of(slices(api, f"queue/{action}", state="frozen", dry_run=True, limit=per_slice))
    site.mailweir.output("freeze", f"sender:{ALICE}")
    hold(site, THIEF, "later")
    done = slices(api, f"queue/{action}", state="frozen", **bounds | {"limit": min(per_slice, bounds["limit"])})
    assert [mail["subject"] for page in done for mail in page["mail"]] == ["spam 1", "spam 2", "spam 3"]
    assert sum(page["uncounted"] for page in done) == 4
    site.mailweir.wait_for_queue(*["frozen"] * 4)
    assert subjects_in(site.mailweir) == ["genuine 1", "genuine 2", "genuine 3", "later"]


def test_a_recipient_that_comes_to_match_after_the_count_is_spared(site: Site, web: Web, each_queue: str) -> None:
    web.start(each_queue, hold_all("1h"))
    api = web.token("operator")
    hold(site, ALICE, "both", to=[BOB, STRANGER])
    api.post("queue/hold", recipient=STRANGER)
    bounds = bounds_of(slices(api, "queue/delete", state="manual", dry_run=True))
    api.post("queue/hold", recipient=BOB)
    done = api.post("queue/delete", state="manual", **bounds)
    assert (done["messages"], done["recipients"], done["partial"], done["other_recipients"]) == (1, 1, 1, 1)
    site.mailweir.wait_for_recipients(BOB)


def test_a_correspondent_that_is_forgotten_after_the_count_is_spared(site: Site, web: Web) -> None:
    web.start(paced(per="sender", when={"known": False}, count=1))
    api = web.token("operator")
    site.send()
    site.mailweir.output("freeze", f"sender:{ALICE}")
    hold(site, ALICE, "genuine")
    hold(site, ALICE, "spam", to=[STRANGER])
    bounds = bounds_of(slices(api, "queue/delete", known=False, dry_run=True))
    site.mailweir.output("forget", f"sender:{ALICE}")
    assert api.post("queue/delete", known=False, **bounds)["uncounted"] == 1
    assert subjects_in(site.mailweir) == ["genuine"]


def test_older_mail_that_another_node_hands_in_after_the_count_is_spared(site: Site, other_site: Site, web: Web,
                                                                         farm: RedisFarm) -> None:
    (site.folder / "shared").mkdir()
    sections = (store(farm.server().url), table("queue", shared=f"file://{site.folder}/shared"), hold_all())
    web.start(*sections)
    other_site.mailweir.configure(*sections)
    other_site.mailweir.start("milter")
    other_site.send(content=compose("older"))
    hold(site, ALICE, "counted")
    api = web.token("operator")
    bounds = bounds_of(slices(api, "queue/delete", all=True, dry_run=True))
    other_site.mailweir.start("delayq")
    site.mailweir.wait_for_queue("manual", "manual")
    api.post("queue/delete", all=True, **bounds)
    assert subjects_in(site.mailweir) == ["older"]


def test_a_slice_that_is_counted_twice_leaves_the_first_count_as_it_was(site: Site, web: Web) -> None:
    web.start(hold_all())
    api = web.token("operator")
    hold(site, ALICE, "1", "2")
    start = api.post("queue/delete", all=True, dry_run=True, limit=1)
    first = api.post("queue/delete", all=True, dry_run=True, after=start["next"])
    hold(site, ALICE, "3")
    again = api.post("queue/delete", all=True, dry_run=True, after=start["next"])
    assert [api.post("queue/delete", all=True, dry_run=True, up_to=count["up_to"])["messages"]
            for count in (start, first, again)] == [1, 2, 3]


def test_a_count_outlives_the_sidecar_and_is_refused_once_it_is_lost(site: Site, web: Web) -> None:
    web.start(hold_all())
    api = web.token("operator")
    hold(site, ALICE, "1", "2")
    part = api.post("queue/delete", all=True, dry_run=True, limit=1)
    site.mailweir.stop("delayq")
    site.mailweir.start("delayq")
    assert api.post("queue/hold", all=True, up_to=part["up_to"])["messages"] == 1

    site.mailweir.stop("web")
    site.mailweir.start("web")
    for bound in (part["up_to"], site.mailweir.queue()[-1]["id"], "0"):
        refused = api.ask("POST", "queue/delete", all=True, up_to=bound)
        assert refused.status == 409 and "count again" in refused.json["error"]
    assert api.ask("POST", "queue/delete", all=True, dry_run=True, after=part["next"]).status == 409
    assert subjects_in(site.mailweir) == ["1", "2"]


def test_a_caller_that_counts_without_end_loses_only_its_own_counts(site: Site, web: Web) -> None:
    web.start(hold_all())
    operator, viewer = web.token("operator"), web.token("viewer")
    own = operator.post("queue/delete", all=True, dry_run=True)["up_to"]
    oldest = viewer.get("queue", remember=True)["up_to"]
    for _ in range(1024):
        web.fetch("GET", "/api/v1/queue?remember=true", viewer.headers)
    assert [operator.ask("POST", "queue/delete", all=True, up_to=one).status for one in (own, oldest)] == [200, 409]


def test_questions_and_results_tell_of_the_other_part_of_a_message(site: Site) -> None:
    site.start(paced(per="sender", when={"known": False}, count=1))
    site.send()
    site.mailweir.output("freeze", f"sender:{ALICE}")
    hold(site, ALICE, "Minutes", to=[BOB, STRANGER])
    [listed] = site.mailweir.json("queue", "release", "--known", "--dry-run")
    assert (listed["recipients"], listed["other_recipients"], listed["is_remainder"]) == ([BOB], 1, False)

    for text in confirm_on_terminal(site.mailweir, "queue", "release", "--known"):
        assert "This is only a part of 1 message: the mail for 1 other recipient stays as it is." in text
    site.mailweir.wait_for_recipients(STRANGER)
    assert "the rest of 1 message" in site.mailweir.command("queue", "delete", "--all", "-n", "--json").stderr
    for text in confirm_on_terminal(site.mailweir, "queue", "delete", "--state", "frozen"):
        assert "This includes the rest of 1 message already released" in text and "only a part" not in text


def test_a_thaw_that_is_bound_to_a_count_is_refused_if_more_mail_is_frozen(site: Site, web: Web,
                                                                           each_queue: str) -> None:
    web.start(each_queue, paced(per="sender", count=10))
    api, key = web.token("operator"), f"sender:{THIEF}"
    site.send(THIEF)
    api.post("freezes", key=key)
    none = api.post("queue/release", key=key, state="frozen", dry_run=True)
    hold(site, THIEF, "spam")
    refused = api.ask("DELETE", f"freezes/{key}", reset=True, up_to=none["up_to"])
    assert refused.status == 409 and "1 other message" in refused.json["error"]
    assert [(row["frozen"], row["used"]) for row in api.get(f"usage/{key}")["usage"]] == [(True, 1)]

    site.mailweir.output("queue", "pause")
    one = api.post("queue/release", key=key, state="frozen", dry_run=True)
    [thawed] = api.delete(f"freezes/{key}", up_to=one["up_to"])["changes"]
    assert (thawed["was_in_force"], thawed["held"]) == (True, 1)


def test_a_second_freeze_keeps_the_evidence_and_says_what_it_has_stopped(site: Site, web: Web, each_queue: str) -> None:
    mailweir, key = site.mailweir, f"sender:{ALICE}"
    mailweir.shift_clock(0)
    web.start(each_queue, paced(per="sender", count=1, freeze_after=3))
    api = web.token("operator")
    site.burst(4)
    first, second, third = (mail["id"] for mail in mailweir.wait_for_queue(*["frozen"] * 3))
    [freeze] = mailweir.json("frozen")
    assert freeze["evidence"] and freeze["rule"] == "pace"
    mailweir.output("queue", "pause")
    mailweir.output("queue", "release", first, second)
    mailweir.shift_clock(2)

    assert mailweir.output("freeze", key) == (
        f"{key} was already frozen. This has stopped 2 messages that had been released and had not left.\n")
    assert mailweir.output("freeze", key) == f"{key} was already frozen.\n"
    mailweir.output("queue", "release", third)
    [change] = api.post("freezes", key=key)["changes"]
    assert change | {"held": freeze["held"]} == freeze | {"was_in_force": True, "stopped": 1}
    assert mailweir.json("frozen") == [freeze]
    mailweir.wait_for_queue(*["frozen"] * 3)
    assert mailweir.output("thaw", key).endswith("It has 3 messages in the queue.\n")
