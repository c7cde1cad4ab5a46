"""Releasing to a relay that is elsewhere, down, unwilling or wrongly set up."""

import time

import pytest

from harness import config
from harness.config import hold_all, paced
from harness.message import compose
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until


@pytest.mark.both_mtas
def test_a_hold_of_zero_diverts_mail_to_a_second_relay(site: Site, relay: Sink) -> None:
    relay.start()
    site.start(config.relay("bulk", relay.port.address),
               config.rule(per="sender", count=1, action="quarantine", hold=0, relay="bulk"))
    site.burst(2)
    assert [mail.subject for mail in relay.wait_for(1)] == ["1"]
    assert [mail.subject for mail in site.delivered(1)] == ["0"]


def test_diverted_mail_does_not_use_up_the_allowance(site: Site, relay: Sink, each_store: str) -> None:
    relay.start()
    site.start(each_store, config.relay("bulk", relay.port.address),
               config.rule(per="sender", count=3, action="quarantine", hold=0, relay="bulk"))
    site.burst(8)
    relay.wait_for(5)
    assert site.mailweir.json("usage", "alice@example.org")[0]["used"] == 3
    assert "does not use up the allowance" in site.mailweir.output("check")


@pytest.mark.both_mtas
def test_a_relay_without_xclient_gets_the_envelope_and_bytes_as_they_came(site: Site, relay: Sink) -> None:
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.start(hold_all(0))
    content = compose(body=b".\r\n..\r\n")
    site.send("<Alice+Tag@Example.ORG> ENVID=a+3Db", ["<Bob+Tag@Example.NET> NOTIFY=DELAY"], content)
    [mail] = relay.wait_for(1)
    assert (mail.sender, mail.rcpt_arguments) == ("Alice+Tag@Example.ORG", {"Bob+Tag@Example.NET": ["NOTIFY=DELAY"]})
    assert "ENVID=a+3Db" in mail.mail_arguments
    assert sorted(mail.headers_added_to(content).keys()) == ["Received", "X-Mailweir-Attempt"]


def test_mail_is_kept_while_the_relay_is_down(site: Site, relay: Sink) -> None:
    site.mailweir.default_relay = relay.port.address
    site.start(hold_all(0))
    site.send()
    site.mailweir.wait_for_queue("retrying")
    relay.start()
    site.mailweir.wait_for_queue()
    assert [mail.recipients for mail in relay.deliveries] == [[BOB]]


@pytest.mark.parametrize("greeting", ["554 5.3.2 No service", "421 4.3.2 Shutting down"])
def test_mail_is_kept_while_the_relay_greets_with_a_refusal(site: Site, relay: Sink, greeting: str) -> None:
    welcome, relay.greeting = relay.greeting, greeting
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.start(hold_all(0))
    site.send(login="alice")
    site.mailweir.wait_for_queue("retrying")
    relay.greeting = welcome
    site.mailweir.wait_for_queue()
    assert [mail.recipients for mail in relay.deliveries] == [[BOB]]


def test_an_outage_of_the_relay_does_not_end_in_a_burst(site: Site, relay: Sink) -> None:
    site.mailweir.default_relay = relay.port.address
    site.start(hold_all(0), paced(per="sender", count=1, period="1s"))
    site.burst(3)
    assert stays_true(lambda: len(site.mailweir.spool_files()) >= 3, seconds=2.5)  # time for all three to have room
    outage_ends = time.monotonic()
    relay.start()
    deliveries = relay.wait_for(3)
    assert [mail.subject for mail in deliveries] == ["0", "1", "2"]
    assert deliveries[2].arrived - outage_ends >= 2


def test_each_recipient_has_its_own_result_at_the_relay(site: Site, relay: Sink) -> None:
    relay.rcpt_replies = {"later@example.net": "450 4.2.0 Busy", "never@example.net": "550 5.1.1 Unknown"}
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.start(config.table("queue", retry_min="1s"), hold_all(0))
    site.send(to=["later@example.net", BOB, "never@example.net"])
    site.mailweir.wait_for_events("retry")
    relay.rcpt_replies = {}
    wait_until(lambda: [(held["state"], held["recipients"]) for held in site.mailweir.queue()]
               == [("failed", ["never@example.net"])], "only the refused recipient to remain")
    assert [mail.recipients for mail in relay.deliveries] == [[BOB], ["later@example.net"]]


def test_a_message_that_is_retried_is_charged_once(site: Site, relay: Sink) -> None:
    accept, relay.data_reply = relay.data_reply, "451 4.3.0 Try again"
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.start(config.table("queue", retry_min="1s"), hold_all(0), paced(per="sender", count=1))
    site.send()
    assert "451 4.3.0 Try again" in site.mailweir.wait_for_events("retry")[0].fields.values()
    relay.data_reply = accept
    site.mailweir.wait_for_queue()
    assert len(relay.deliveries) == 1


@pytest.mark.site(milter_on_reinjection=True)
@pytest.mark.both_mtas
def test_a_reinjection_listener_that_runs_the_milter_neither_loses_nor_multiplies_mail(site: Site) -> None:
    site.start(hold_all(0))
    site.send()
    [hold] = site.mailweir.events("hold")
    site.mailweir.wait_for_events("loop")
    [kept] = site.mailweir.wait_for_queue("retrying")
    assert (kept["id"], kept["sender"]) == (hold["id"], ALICE)
    assert site.mailweir.events("hold") == [hold]
    assert site.delivered() == []
    assert "smtpd_milters" in site.mailweir.log() and "InputMailFilters" in site.mailweir.log()


@pytest.mark.both_mtas
def test_a_sender_whose_mail_is_being_released_loses_no_recipient_to_a_reject_rule(site: Site, relay: Sink) -> None:
    barred, carol = "barred@example.net", "carol@example.net"
    relay.takes_data.clear()
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.start(hold_all(0, when={"recipient": [BOB]}),
               config.rule("barred", always=True, action="reject", when={"recipient": [barred]}))
    site.send()
    wait_until(lambda: relay.offered, "the release to begin")
    assert (site.send(to=[barred]).code, site.send(to=[carol, barred]).code) == (550, 451)
    relay.takes_data.set()
    site.mailweir.wait_for_queue()
    again = site.send(to=[carol, barred])
    assert (again.code, list(again.refused)) == (250, [barred])
