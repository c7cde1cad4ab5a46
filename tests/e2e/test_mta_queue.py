"""A freeze reaches the mail that has already passed into the MTA's own queue."""

import os
import re
import shutil
import subprocess
from contextlib import closing
from typing import Iterator

import pytest

from harness.config import rule, table
from harness.message import compose
from harness.mta_helper import MtaHelper
from harness.paths import CHECKOUT
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from sites.content_filter import filtering

KEY = f"user:{ALICE}"
LOGINS = table("addresses", login_domain="example.org")


@pytest.fixture
def helper(site: Site) -> Iterator[MtaHelper]:
    site.sink.rcpt_replies[BOB] = "450 4.7.1 Come back later"
    with closing(MtaHelper(site)) as helper:
        yield helper


def defer(site: Site, *subjects: str, login: str = "alice") -> list[str]:
    """Returns the queue IDs once the MTA has tried the mail. All of it has one sender, so only the login tells."""
    ids = [site.mta.queue_id(site.send(content=compose(subject), login=login).reply) for subject in subjects]
    wait_until(lambda: set(ids) <= site.mta.waiting(), "the MTA to defer the mail")
    return ids


def wait_for_holds(site: Site, *ids: str) -> None:
    wait_until(lambda: site.mta.on_hold() == set(ids), f"the MTA to hold just {ids}")


def let_out(site: Site, count: int) -> list[str]:
    site.sink.rcpt_replies.clear()
    site.mta.run_queue()
    return sorted(mail.subject for mail in site.sink.wait_for(count))


@pytest.mark.both_mtas
def test_a_freeze_holds_it_and_the_commands_deal_with_it(site: Site, helper: MtaHelper) -> None:
    site.start(LOGINS, rule("r", per="user", period="1h", count=100, action="quarantine"))
    spam, genuine, rest, operators = defer(site, "spam", "genuine", "rest", "the operator's")
    defer(site, "another login's", login="bob")
    site.mta.hold(operators)
    assert site.mailweir.command("freeze", KEY).stderr == ""
    wait_for_holds(site, spam, genuine, rest, operators)
    site.send(content=compose("spam"), login="alice")
    listed = site.mailweir.wait_for_queue(*["frozen"] * 4)
    assert [(mail["queue_id"], mail["subject"]) for mail in listed[1:]] == [
        (spam, "spam"), (genuine, "genuine"), (rest, "rest")]

    assert [delay["messages"] for delay in site.mailweir.json("why", ALICE)] == [1, 3]

    site.mailweir.output("queue", "release", listed[2]["id"])
    assert len(site.mailweir.json("queue", "delete", "--key", KEY, "--subject", "spam", "--yes")) == 2
    assert site.mta.on_hold() == {rest, operators}
    site.mailweir.kill("delayq")
    site.mailweir.start("delayq")
    assert [mail["queue_id"] for mail in site.mailweir.queue()] == [rest]
    site.mailweir.output("thaw", KEY, "--reset")
    wait_for_holds(site, operators)
    assert let_out(site, 3) == ["another login's", "genuine", "rest"] and not site.mta.waiting() & {spam}
    assert site.mailweir.queue() == [] and not (site.mailweir.state_dir / "mta-holds").exists()


@pytest.mark.both_mtas
def test_a_rules_freeze_holds_released_mail_too_even_after_a_restart(site: Site, helper: MtaHelper) -> None:
    site.start(LOGINS, rule("r", per="user", period="1h", count=1, action="quarantine", freeze_backlog=2),
               table("notify", to=["postmaster@example.net"]))
    defer(site, "passed")
    site.send(content=compose("released"), login="alice")
    site.mailweir.output("queue", "release", "--all", "--yes")
    wait_until(lambda: len(site.mta.waiting()) == 2, "the release")
    ids = site.mta.waiting()
    site.mailweir.stop("milter")
    site.mailweir.stop("delayq")
    site.mailweir.start("milter", "delayq")
    for _ in range(2):
        site.send(login="alice")
    wait_for_holds(site, *ids)
    wait_until(lambda: any("is put on hold there" in mail.message.get_content() for mail in site.sink.deliveries),
               "the notice")
    assert sorted(mail["subject"] for mail in site.mailweir.queue()[2:]) == ["passed", "released"]
    site.mailweir.output("approve", KEY, "--yes")
    wait_for_holds(site)


@pytest.mark.usefixtures("postfix_commands")
def test_a_freeze_holds_the_mail_that_a_content_filter_has_given_a_new_id(site: Site, helper: MtaHelper) -> None:
    with filtering(site):
        site.start(LOGINS, rule("r", per="user", period="1h", count=2, action="quarantine"))
        for subject, login in ("spam", "alice"), ("genuine", "alice"), ("released", "alice"), ("another's", "bob"):
            site.send(content=compose(subject), login=login)
        site.mailweir.output("queue", "release", "--all", "--yes")
        wait_until(lambda: site.mta.log().count("status=deferred") >= 4, "the MTA to defer the filtered mail")
        site.mailweir.output("freeze", KEY)
        listed = site.mailweir.wait_for_queue(*["frozen"] * 3)
        assert sorted(mail["subject"] for mail in listed) == ["genuine", "released", "spam"]
        assert site.mta.on_hold() == {mail["queue_id"] for mail in listed}
        site.mailweir.output("queue", "delete", "--key", KEY, "--subject", "spam", "--yes")
        site.mailweir.output("thaw", KEY)
        wait_for_holds(site)
        assert let_out(site, 3) == ["another's", "genuine", "released"]


def test_the_later_of_a_release_and_a_freeze_wins(site: Site, helper: MtaHelper) -> None:
    site.start(LOGINS, rule("r", per="user", period="1h", count=100, action="quarantine"))
    kept, released = defer(site, "kept", "released")
    site.mailweir.output("freeze", KEY)
    assert len(site.mailweir.queue()) == 2
    site.mailweir.output("queue", "hold", "--subject", "kept", "--yes")
    site.mailweir.output("queue", "release", "--subject", "released", "--yes")
    site.mailweir.output("freeze", "user:bob@example.org")
    assert [mail["state"] for mail in site.mailweir.queue()] == ["manual"] and site.mta.on_hold() == {kept}
    site.mailweir.output("freeze", KEY)
    wait_for_holds(site, kept, released)
    site.mailweir.output("thaw", KEY)
    wait_for_holds(site, kept)


def test_a_message_there_is_acted_on_only_as_a_whole(site: Site, helper: MtaHelper) -> None:
    site.start(LOGINS, rule("r", per="user", period="1h", count=100, action="quarantine"))
    site.send(to=[BOB, "carol@example.net"], login="alice")
    wait_until(site.mta.waiting, "the MTA to defer the mail")
    site.mailweir.output("freeze", KEY)
    [mail] = site.mailweir.queue()
    assert site.mailweir.json("queue", "delete", "--recipient", "carol@example.net", "--yes") == []
    assert "cannot be bounced" in site.mailweir.command("queue", "bounce", mail["id"]).stderr
    assert site.mailweir.command("queue", "delete", mail["id"] + "0").returncode == os.EX_NOINPUT
    assert site.mta.on_hold() == {mail["queue_id"]}


def test_a_helper_that_fails_is_reported_and_tried_again(site: Site, helper: MtaHelper) -> None:
    site.start(LOGINS, rule("r", per="user", period="1h", count=100, action="quarantine"))
    ids = defer(site, "spam")
    right, helper.mta_config = helper.mta_config, site.folder / "no-such-folder"
    site.mailweir.output("freeze", KEY)
    assert "freezes do not reach the MTA's queue: postqueue failed" in site.mailweir.command("queue", "list").stderr
    wait_until(lambda: "do not reach the MTA's queue" in site.mailweir.command("status").stdout, "status to tell")
    helper.mta_config = right
    wait_for_holds(site, *ids)


@pytest.mark.both_mtas
def test_without_the_helper_the_notice_and_the_commands_say_what_to_type(site: Site) -> None:
    site.start(LOGINS, rule("r", per="user", period="1h", count=1, action="quarantine", freeze_after=1),
               table("notify", to=["postmaster@example.net"]))
    site.sink.rcpt_replies[BOB] = "450 4.7.1 Come back later"
    ids = defer(site, "spam")
    site.send(login="alice")
    [notice] = site.sink.wait_for(1)
    config, environment = site.mta.queue_tools()
    found = re.search(r"(sendmail) (-Q\S+ \S+)\." if config.is_file() else r"run: (postqueue) (.*) \(with",
                      notice.message.get_content())
    assert found
    typed = f"{found[1]} {'-C' if config.is_file() else '-c'} {config} {found[2]}"
    subprocess.run(typed.replace("postsuper", f"postsuper -c {config}"), shell=True, env=environment, check=True)
    assert site.mta.on_hold() == set(ids)
    for command in (["freeze", KEY], ["queue", "delete", "--key", KEY, "--yes"]):
        assert f"-qS{ALICE}" in site.mailweir.command(*command).stderr
    assert not (site.mailweir.state_dir / "passed").exists()


def test_the_sample_of_the_first_format_opens(site: Site, helper: MtaHelper) -> None:
    helper.mta_config = site.folder / "no-such-folder"  # or the sample's mail would be found to be gone
    shutil.copytree(CHECKOUT / "tests/formats/7", site.mailweir.state_dir)
    site.start()
    assert [(mail["subject"], mail["user"], mail["state"]) for mail in site.mailweir.queue()] == [
        ("spam", ALICE, "frozen")]
