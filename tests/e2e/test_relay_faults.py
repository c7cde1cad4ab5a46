"""A relay that misbehaves, or lacks what a message needs."""

import socket
import time
from contextlib import ExitStack, closing

import pytest

from harness import config
from harness.config import hold_all, table
from harness.memory import capped_memory
from harness.message import compose, of_size
from harness.sink import Fault, Sink
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

QUICK_RETRY = table("queue", retry_min="1s")
STEPS = ["greeting", "EHLO", "XCLIENT", "MAIL", "RCPT", "DATA", "content", "dot"]


def hang(connection: socket.socket) -> None:
    while connection.recv(65536):
        pass


def drop(connection: socket.socket) -> None:
    connection.shutdown(socket.SHUT_RDWR)


def say(words: bytes) -> Fault:
    def fault(connection: socket.socket) -> None:
        connection.sendall(words)
        hang(connection)
    return fault


def repeat(words: bytes, pause: float = 0) -> Fault:
    def fault(connection: socket.socket) -> None:
        while True:
            connection.sendall(words)
            time.sleep(pause)
    return fault


FAULTS = {
    "hangs": (hang, "timed out"),
    "trickles": (repeat(b"250-\r\n", pause=0.2), "timed out"),
    "drops": (drop, "the relay"),
    "talks_nonsense": (say(b"\x1b[2J\x00\xffHTTP/1.1 400\r\n"), "not SMTP"),
    "says_goodbye": (say(b"221 2.0.0 Bye\r\n"), "221"),
    "contradicts_itself": (say(b"554-5.0.0 No\r\n250 2.0.0 Yes\r\n"), "contradicts"),
    "sends_endless_lines": (repeat(b"250-more\r\n" * 1000), "no end"),
    "sends_an_endless_line": (repeat(b"2" * 10000), "no end"),
}


@pytest.mark.parametrize("fault, cause", FAULTS.values(), ids=list(FAULTS))
def test_mail_gets_through_after_a_fault_at_any_step(site: Site, fault: Fault, cause: str) -> None:
    with ExitStack() as stack:
        relays = {step.lower(): stack.enter_context(closing(Sink())) for step in STEPS}
        sections = [QUICK_RETRY]
        for step, (name, relay) in zip(STEPS, relays.items()):
            relay.extensions.append("XCLIENT ADDR")
            relay.faults[step] = fault
            relay.start()
            sections += [config.relay(name, relay.port.address, timeout="2s"),
                         hold_all(0, name, relay=name, when={"sender": [f"{name}@example.org"]})]
        site.start(*sections)
        content = compose()
        with capped_memory(site.mailweir):
            for name in relays:
                site.send(f"{name}@example.org", content=content)
            site.mailweir.wait_for_queue()

        troubles = site.mailweir.events("retry") + site.mailweir.events("relay_down")
        for name, relay in relays.items():
            assert [mail.content.endswith(content) for mail in relay.deliveries] == [True], name
            reason = next(event["reason"] for event in troubles if event["relay"] == name)
            assert cause in reason or (name == "content" and "before it has the message" in reason), name
    assert "\x1b" not in site.mailweir.log()


def start_with(site: Site, relay: Sink, *sections: str) -> None:
    relay.start()
    site.start(config.relay("other", relay.port.address, timeout="2s"), hold_all(0, relay="other"), *sections)


def test_a_relay_that_stops_reading_is_given_up_on(site: Site, relay: Sink) -> None:
    relay.faults["content"] = lambda _: wait_until(lambda: relay.deliveries, "the second attempt")
    start_with(site, relay, QUICK_RETRY)
    content = of_size(12 << 20)  # more than the sockets' buffers take
    site.send(content=content)
    assert relay.wait_for(1)[0].content.endswith(content)
    assert "cannot send to the relay: timed out" in site.mailweir.events("retry")[0]["reason"]


def test_a_250_that_comes_before_the_message_is_not_believed(site: Site, relay: Sink) -> None:
    relay.go_ahead += "\r\n250 2.0.0 Ok"
    relay.data_reply = "451 4.3.0 Not after all"
    start_with(site, relay)
    site.send()
    site.mailweir.wait_for_queue("retrying")
    assert site.mailweir.events("release") == []


def test_a_reply_too_many_is_not_held_against_the_next_message(site: Site, relay: Sink) -> None:
    relay.data_reply += "\r\n550 5.0.0 And another thing"
    start_with(site, relay)
    site.burst(3)
    site.mailweir.wait_for_queue()
    assert [mail.subject for mail in relay.deliveries] == ["0", "1", "2"]


@pytest.mark.parametrize("extensions", [["PIPELINING"], []], ids=["pipelined", "in_turn"])
def test_recipients_past_the_relays_limit_follow_without_a_retry_wait(
        site: Site, relay: Sink, extensions: list[str]) -> None:
    relay.extensions, relay.max_recipients = extensions, 70
    start_with(site, relay, table("queue", retry_min="1h"))
    recipients = [f"user{number}@example.net" for number in range(250)]
    site.send(to=recipients)
    site.mailweir.wait_for_queue()
    assert [mail.recipients for mail in relay.deliveries] == [recipients[at:at + 70] for at in range(0, 250, 70)]


@pytest.mark.parametrize("extension, argument, recipient", [("8BITMIME", "BODY=8BITMIME", BOB),
                                                            ("SMTPUTF8", "SMTPUTF8", "jörg@example.net")])
def test_only_mail_that_needs_a_missing_extension_waits_for_it(
        site: Site, relay: Sink, extension: str, argument: str, recipient: str) -> None:
    relay.extensions.remove(extension)
    start_with(site, relay, QUICK_RETRY)
    site.send(f"<{ALICE}> {argument}", [recipient], compose("needs it", body="Grüße\r\n".encode()))
    site.send(f"<{ALICE}> {argument}", [BOB], compose("only asks for it"))
    assert [(mail.subject, mail.mail_arguments) for mail in relay.wait_for(1)] == [("only asks for it", [])]
    assert f"lacks {extension}" in site.mailweir.events("retry")[0]["reason"]
    relay.extensions.append(extension)
    site.mailweir.reload(config.relay("other", relay.port.address), hold_all(0, relay="other"))  # reconnects
    assert argument in relay.wait_for(2)[1].mail_arguments


def test_a_relay_without_dsn_gets_the_mail_without_its_arguments(site: Site, relay: Sink) -> None:
    relay.extensions.remove("DSN")
    start_with(site, relay)
    site.send(f"<{ALICE}> RET=HDRS ENVID=x", [f"<{BOB}> NOTIFY=SUCCESS ORCPT=rfc822;{BOB}"])
    assert [(mail.mail_arguments, mail.rcpt_arguments) for mail in relay.wait_for(1)] == [([], {BOB: []})]
