"""The example configs for webmail, lists, scripts and floods, as they stand, each through a real MTA."""

from contextlib import closing

import pytest

from harness.client import Client
from harness.dovecot import Sieve
from harness.message import compose
from harness.mta import OUTSIDER
from harness.paths import CHECKOUT
from harness.port import Port
from harness.postfix import Postfix
from harness.postfix_admin import PostfixAdmin
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from sites.parts import SCANNER, submission, submitted
from sites.trial import running

KEY = f"user:{ALICE}"


def example(name: str) -> str:
    return (CHECKOUT / f"examples/{name}.toml").read_text()


def with_header(line: str) -> bytes:
    return compose(headers=line.encode() + b"\r\n")


def people(count: int) -> list[str]:
    return [f"r{number}@example.net" for number in range(count)]


def held_by_rule(site: Site) -> dict[str, int]:
    wait_until(site.mta.is_idle, "the MTA to take all mail in")
    rules = [entry["holds"][0]["rule"] for entry in site.mailweir.queue() if entry["holds"]]
    rules = [name for name in rules if name != "(notice)"]
    return {name: rules.count(name) for name in rules}


def change_postfix(site: Site, *edit: str) -> None:
    assert isinstance(site.mta, Postfix)
    PostfixAdmin(site).postconf(*edit)
    site.mta.restart()


@pytest.mark.both_mtas
def test_at_a_university_one_freeze_stops_the_webmail_and_sieve(site: Site) -> None:
    site.start(example("university"))
    site.mailweir.output("freeze", KEY)
    site.send("any@example.org", content=with_header("X-Webmail-User: alice"))
    Sieve(site.folder / "dovecot", site.mta, ALICE, f'redirect "{BOB}";').deliver("friend@example.net", compose())
    site.send(content=with_header("X-Webmail-User: carol"))
    site.mailweir.wait_for_queue("frozen", "frozen")
    assert [mail.sender for mail in site.delivered(1) if mail.sender] == [ALICE]


@pytest.mark.usefixtures("postfix_commands")
def test_at_a_university_a_list_with_verp_is_paced_whole_and_names_no_login(site: Site) -> None:
    with closing(Port()) as port:
        change_postfix(site, "-M", f"{port.address}/inet={port.address} inet n - n - - smtpd")
        site.start(example("university").replace("10026", str(port.number)))
        post = with_header("List-Id: Staff <staff.example.org>\r\nX-Webmail-User: alice")
        with Client(port.number) as client:
            for number, reader in enumerate(people(320)):
                assert client.send(f"staff-bounces+r{number}=example.net@example.org", [reader], post).code == 250
    assert held_by_rule(site) == {"each-list": 20} and site.mailweir.json("frozen") == []
    assert {row["rule"] for row in site.mailweir.json("top")} == {"each-list", "this-host"}
    assert "0 of 320 outbound recipients" in site.mailweir.output("status")


@pytest.mark.both_mtas
def test_a_hacked_form_and_a_runaway_cron_job_each_wait_alone(site: Site) -> None:
    site.start(example("web-host"))
    for _ in range(3):
        site.mta.sendmail("www@example.org", people(50), with_header("X-PHP-Originating-Script: 33:contact.php"))
        site.mta.sendmail("cron@example.org", people(100), compose())
    site.mailweir.wait_for_queue("paced", "paced")
    site.mta.sendmail("www@example.org", [BOB], with_header("X-PHP-Originating-Script: 34:shop.php"))
    wait_until(lambda: any(mail.recipients == [BOB] for mail in site.sink.deliveries), "the shop's mail")
    assert held_by_rule(site) == {"script-hourly": 1, "other-hourly": 1}
    assert "33:contact.php" in site.mailweir.output("top", "--rule", "host-hourly")


@pytest.mark.both_mtas
def test_a_loop_of_auto_replies_is_ended_and_no_bounce_is_dropped(site: Site) -> None:
    site.start(example("auto-replies"))
    for _ in range(12):
        site.send("", content=with_header("Auto-Submitted: auto-replied"))
    site.send("", content=b"Auto-Submitted: auto-replied\r\nContent-Type: multipart/report; boundary=x\r\n\r\nText\r\n")
    site.send()
    assert len(site.delivered(12)) == 12 and len(site.mailweir.events("discard")) == 2


@pytest.mark.usefixtures("postfix_commands")
def test_a_storm_of_the_mta_s_own_bounces_is_paced_and_none_is_lost(site: Site) -> None:
    change_postfix(site, "-e", "internal_mail_filter_classes = bounce")
    site.sink.rcpt_replies["gone@example.org"] = "550 5.1.1 No such user"
    site.start(example("auto-replies"))
    for victim in people(33):
        site.send(victim, ["gone@example.org"], source=OUTSIDER)
    site.mailweir.wait_for_queue("paced", "paced", "paced")
    assert len(site.delivered(30)) == 30
    site.mailweir.output("queue", "release", "--all", "--yes")
    assert sorted(mail.recipients[0] for mail in site.delivered(33) if not mail.sender) == sorted(people(33))


@pytest.mark.both_mtas
def test_an_answer_gets_through_a_flood_and_inbound_mail_makes_nobody_known(site: Site, each_store: str) -> None:
    site.start(each_store, example("flooded-inbox"))
    site.send(to=[BOB], login="alice")
    site.send(ALICE, ["r0@example.net"])  # Anybody can give that sender.
    for stranger in people(40):
        site.send(stranger, [ALICE], source=OUTSIDER)
    assert held_by_rule(site) == {"mailbox-flood": 10}
    for sender in (BOB, "r0@example.net", "r1@example.net"):
        site.send(sender, [ALICE], source=OUTSIDER)
    assert held_by_rule(site) == {"mailbox-flood": 12}
    assert [mail.recipients for mail in site.delivered(33) if mail.sender == BOB] == [[ALICE]]
    for asked, is_known in [(("--sender", BOB, "--recipient", ALICE), True),
                            (("--sender", BOB, "--recipient", "carol@example.org"), False),
                            (("--user", "alice", "--recipient", "r1@example.net"), False)]:
        assert site.mailweir.json("explain", *asked)[0]["recipients"][0]["known"] == is_known


def test_a_login_is_frozen_for_mail_that_the_spam_filter_has_tagged() -> None:
    with running(SCANNER + submission()) as trial:
        trial.set_up()
        trial.site.mailweir.reload(example("spam-tags"))
        assert [trial.send(submitted()) for _ in range(7)] == [250] * 7
        wait_until(lambda: len(trial.site.mailweir.json("frozen")) == 1, "a freeze")
        assert len([mail for mail in trial.site.delivered(3) if mail.sender]) == 3
