"""What becomes of held mail that cannot be delivered."""

from email.message import Message

import pytest

from harness.config import hold_all, paced, table
from harness.message import compose
from harness.sink import Delivery, Sink
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until


@pytest.fixture
def refusing_relay(site: Site, relay: Sink) -> Sink:
    relay.rcpt_replies[BOB] = "550 5.1.1 No such user"
    relay.start()
    site.mailweir.default_relay = relay.port.address
    return relay


def status_blocks(report: Delivery) -> list[Message]:
    """The fields about the message, then those about each recipient (RFC 3464, section 2.1)."""
    assert (report.sender, report.recipients) == ("", [ALICE])
    assert report.message.get_content_type() == "multipart/report"
    assert report.message.get_param("report-type") == "delivery-status"
    status = report.message.get_payload(1)
    assert status.get_content_type() == "message/delivery-status"
    return list(status.get_payload())


def typed(field: str) -> list[str]:
    return [part.strip() for part in field.split(";", 1)]


@pytest.mark.both_mtas
def test_refused_mail_goes_back_to_its_sender_as_a_report_with_headers_only(site: Site, refusing_relay: Sink) -> None:
    site.start(hold_all(0))
    site.send(f"<{ALICE}> ENVID=order+2B7 RET=FULL", [f"<{BOB}> ORCPT=rfc822;robert@example.net"],
              compose("Invoice", body=b"Confidential.\r\n"), login="alice")
    [report] = refusing_relay.wait_for(1)
    message, recipient = status_blocks(report)
    assert typed(message["Reporting-MTA"])[0] == "dns"
    assert message["Original-Envelope-Id"] == "order+7"
    assert typed(recipient["Original-Recipient"]) == ["rfc822", "robert@example.net"]
    assert typed(recipient["Final-Recipient"]) == ["rfc822", BOB]
    assert (recipient["Action"], recipient["Status"]) == ("failed", "5.1.1")
    assert typed(recipient["Diagnostic-Code"]) == ["smtp", "550 5.1.1 No such user"]
    returned = report.message.get_payload(2)
    assert returned.get_content_type() == "text/rfc822-headers"
    assert "Subject: Invoice" in returned.get_payload()
    assert b"Confidential" not in report.content
    site.mailweir.wait_for_queue()


@pytest.mark.both_mtas
def test_no_report_is_sent_for_a_recipient_with_notify_never(site: Site, refusing_relay: Sink) -> None:
    site.start(hold_all(0))
    site.send(to=[f"<{BOB}> NOTIFY=NEVER"], login="alice")
    site.mailweir.wait_for_events("fail")
    assert stays_true(lambda: not refusing_relay.deliveries, seconds=1)


@pytest.mark.parametrize("return_to, sender, login", [
    ("authenticated", ALICE, None), ("none", ALICE, "alice"), ("all", "", None)])
def test_refused_mail_that_may_not_go_back_stays_as_failed(
        site: Site, refusing_relay: Sink, return_to: str, sender: str, login: str | None) -> None:
    site.start(table("queue", return_to=return_to), hold_all(0))
    site.send(sender, login=login)
    [failed] = site.mailweir.wait_for_queue("failed")
    assert "550 5.1.1 No such user" in site.mailweir.output("queue", "show", failed["id"])
    assert refusing_relay.deliveries == []


@pytest.mark.both_mtas
def test_mail_paced_for_longer_than_its_lifetime_goes_back_through_the_mta(site: Site) -> None:
    site.start(table("queue", lifetime="2s", return_to="all"), paced(per="sender", count=1))
    site.burst(2)
    _, report = site.delivered_in_order(2)
    _, recipient = status_blocks(report)
    assert typed(recipient["Final-Recipient"]) == ["rfc822", BOB]
    assert recipient["Action"] == "failed"
    site.mailweir.wait_for_queue()
    assert len(site.mailweir.events("return")) == 1


def test_mail_held_for_an_operator_does_not_expire(site: Site) -> None:
    site.start(table("queue", lifetime="1s", return_to="all"), hold_all())
    site.send()
    listing = site.mailweir.wait_for_queue("manual")
    assert stays_true(lambda: site.mailweir.queue() == listing, seconds=2)
    site.mailweir.output("queue", "release", listing[0]["id"])
    assert [mail.recipients for mail in site.delivered(1)] == [[BOB]]


@pytest.mark.parametrize("return_to", ["authenticated", "all"])
@pytest.mark.both_mtas
def test_a_report_goes_to_the_login_and_not_to_a_sender_that_it_may_have_forged(site: Site, return_to: str) -> None:
    site.start(table("addresses", login_domain="example.org"), table("queue", lifetime="1s", return_to=return_to),
               paced(per="user", count=1))
    for sender in ALICE, "victim@example.com", "Alice+news@example.org":
        site.send(sender, login="alice")
    reports = [mail for mail in site.delivered(3) if mail.sender == ""]
    assert sorted(mail.recipients for mail in reports) == [["Alice+news@example.org"], [ALICE]]
    assert all(mail.message["To"] == mail.recipients[0] for mail in reports)


def test_a_stop_refunds_a_delivery_that_the_relay_has_not_answered(site: Site, relay: Sink, each_store: str) -> None:
    mailweir = site.mailweir
    mailweir.default_relay = relay.port.address
    relay.takes_data.clear()
    relay.start()
    site.start(each_store, hold_all(0), paced(per="sender", recipients=2))
    site.send(to=[BOB, "carol@example.net"])
    wait_until(lambda: relay.offered, "the delivery to reach DATA")
    assert [row["used"] for row in mailweir.json("usage", ALICE)] == [2]
    mailweir.stop("delayq")
    assert [row["used"] for row in mailweir.json("usage", ALICE)] == [0]
    relay.takes_data.set()
    mailweir.start("delayq")
    assert len(relay.wait_for(1)[0].recipients) == 2
