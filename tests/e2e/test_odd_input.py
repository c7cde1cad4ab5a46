"""Mail that is huge, empty or malformed, and clients and operators that overdo it."""

import base64
import json
import os
import re
import resource
import signal
import socket
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Iterator

import pytest

from harness import config
from harness.config import hold_all, paced, rule, table
from harness.memory import capped_memory
from harness.message import compose, of_size
from harness.paths import PROGRAM
from harness.port import LOOPBACK
from harness.roomy_postfix import RoomyPostfix
from harness.scale import note_figure, sized
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.traffic import Traffic, copies_in
from harness.wait import TIMEOUT, wait_until

roomy = pytest.mark.site(make_mta=RoomyPostfix)


def start_capped(site: Site, stack: ExitStack, *sections: str) -> None:
    site.start(*sections)
    stack.enter_context(capped_memory(site.mailweir))


@pytest.fixture
def stack(site: Site) -> Iterator[ExitStack]:
    """It ends before the site does."""
    with ExitStack() as stack:
        yield stack


def converse(site: Site, *commands: bytes) -> list[bytes]:
    """Sends bytes that smtplib would mend or refuse. Returns the last line of each reply."""
    with socket.create_connection((LOOPBACK, site.mta.port.number), TIMEOUT) as client, client.makefile("rb") as lines:
        replies = [lines.readline()]
        for command in commands:
            client.sendall(command + b"\r\n")
            replies.append(next(line for line in lines if line[3:4] != b"-"))
        return replies[1:]


def submit(site: Site, data: bytes, recipient: str = BOB) -> bytes:
    return converse(site, b"EHLO client.example.org", f"MAIL FROM:<{ALICE}>".encode(),
                    f"RCPT TO:<{recipient}>".encode(), b"DATA", data + b".")[-1]


def users(count: int) -> list[str]:
    return [f"user{number}@example.net" for number in range(count)]


@roomy
@pytest.mark.parametrize("held", ["*@example.net", "*[1-9]@example.net"], ids=["all", "most"])
def test_each_of_thousands_of_recipients_gets_one_copy(site: Site, stack: ExitStack, held: str) -> None:
    recipients = users(sized(2500, 10_000))
    start_capped(site, stack, rule(per="recipient", count=1), hold_all(0, when={"recipient": [held]}),
                 table("queue", retry_min="1h"))
    outcome = site.send(to=recipients)
    assert (outcome.code, outcome.refused) == (250, {})
    site.mailweir.wait_for_events("release")
    site.mailweir.wait_for_queue()
    assert sorted(to for mail in site.delivered(1) for to in mail.recipients) == sorted(recipients)


@roomy
def test_the_recipient_after_the_ten_thousandth_is_told_to_come_again(site: Site, stack: ExitStack) -> None:
    start_capped(site, stack, hold_all(), rule(per="global", recipients=10**6))
    *taken, last = users(10_001)
    outcome = site.send(to=[*taken, last])
    assert (outcome.code, list(outcome.refused)) == (250, [last])
    assert str(outcome.refused[last]).startswith("452 4.5.3")
    assert site.mailweir.queue()[0]["recipients"] == taken


@roomy
def test_where_rcpt_gets_no_reply_a_message_with_too_many_recipients_is_refused_whole(site: Site) -> None:
    site.start(hold_all())
    assert str(site.send(to=users(10_001)).reply).startswith("452 4.5.3")
    assert site.mailweir.spool_files() == [] and site.delivered() == []


@roomy
def test_a_message_may_be_as_large_as_a_keys_share_of_the_queue(site: Site, stack: ExitStack) -> None:
    size, for_envelope = sized(4 << 20, 1 << 30), 2000
    start_capped(site, stack, table("queue", max_size=10 * (size + for_envelope)), paced(per="sender", count=1))
    site.send()
    assert str(site.send(content=of_size(size + for_envelope)).reply).startswith("451 4.3.1")
    assert site.mailweir.spool_files() == []
    content = of_size(size)
    assert site.send(content=content).code == 250
    site.mailweir.output("queue", "release", "--all", "--yes")
    is_whole = site.delivered_in_order(2)[1].content.endswith(content)  # not in the assertion, which would print it
    assert is_whole


HEAD = compose(body=b"")
SMUGGLED = b"MAIL FROM:<x@example.org>\r\nRCPT TO:<victim@example.net>\r\nDATA\r\nThe end.\r\n"
ODD_CONTENT = {
    "nothing": b"",
    "no body": HEAD,
    "no blank line": HEAD.removesuffix(b"\r\n"),
    "no headers": b"\r\nThe end.\r\n",
    "no headers and no blank line": b"The end.\r\n",
    "NUL": HEAD + b"a\0b\r\n\0\r\n\0.\r\nThe end.\r\n",
    "NUL in a header": compose(headers=b"X-Odd: a\0b\r\n", body=b"The end.\r\n"),
    "CR in a header": compose(headers=b"X-Odd: a\r.\rb\r\n", body=b"The end.\r\n"),
    "CR dot CR": HEAD + b"a\r.\r" + SMUGGLED,
    "CR dot CRLF": HEAD + b"a\r.\r\n" + SMUGGLED,
    "LF dot dot LF": HEAD + b"a\n..\n" + SMUGGLED,
    "LF dot dot CRLF": HEAD + b"a\n..\r\n" + SMUGGLED,
    "dot NUL": HEAD + b"..\0\r\n" + SMUGGLED,
    "dots across pieces": HEAD + b"..\r\n" * 70_000 + SMUGGLED,
    "a line of a megabyte": HEAD + b"x" * (1 << 20) + b"\r\nThe end.\r\n",
}


@pytest.mark.parametrize("diverted", [False, True], ids=["reinjected", "diverted"])
@pytest.mark.both_mtas
def test_odd_content_arrives_as_one_whole_message(site: Site, stack: ExitStack, relay: Sink, diverted: bool) -> None:
    relay.start()
    if diverted:
        site.mailweir.default_relay = relay.port.address
    start_capped(site, stack, hold_all(0))
    cases = {}
    for number, (name, content) in enumerate(ODD_CONTENT.items()):
        reply = submit(site, content, f"case{number}@example.net")
        if not re.match(rb"421 .* Bare .* not allowed", reply):  # Sendmail's own
            assert reply.startswith(b"250"), name
            cases[f"case{number}@example.net"] = name
    site.mailweir.wait_for_queue()
    deliveries = relay.deliveries if diverted else site.delivered(len(cases))
    assert sorted(mail.recipients for mail in deliveries) == sorted([recipient] for recipient in cases)
    for mail in deliveries:
        name = cases[mail.recipients[0]]
        assert mail.content.endswith(b"The end.\r\n") == ODD_CONTENT[name].endswith(b"The end.\r\n"), name
        # What would end the data at a receiver that takes a bare CR or LF for a line end.
        assert not re.search(rb"(?<!\r)\n|\r\.[\r\n]", mail.content), name


HOSTILE = [b"\xff\xc0\xaf", b"%s%n%", b"\x1b]0;x\x07\x1b[2J", b"\xc2\x9b2J", b"\xe2\x80\xae", b"{0}{{x}}",
           b"\r\nX-Forged: action=release"]


def is_harmless(text: str) -> bool:
    return all(line.isprintable() and not line.startswith("X-Forged") for line in text.split("\n"))


@roomy
def test_hostile_text_is_delivered_and_forges_nothing(site: Site, stack: ExitStack) -> None:
    start_capped(site, stack, table("notify", to=["pm@example.org"]), table("log", level="debug"), hold_all(),
                 rule(per=["user", "sender", "recipient", "header:Subject"], count=1))
    for text in HOSTILE:
        odd_login = b"".join(b"+%02X" % byte for byte in text)
        in_line = text.replace(b"\r\n", b"\r")
        subject = b"Subject: " + in_line + b" =?utf-8?b?" + base64.b64encode(text) + b"?=\r\n"
        odd = b'"a' + in_line + b'"'
        # A report goes to the login, so the message that is to be returned needs a login with an address.
        for login, sender, recipient in (odd_login, odd, b"bob"), (b"alice", b"alice", odd), \
                (odd_login, b"alice", b"bob"):
            mail = [b"MAIL FROM:<" + sender + b"@example.org>", b"RCPT TO:<" + recipient + b"@example.net>", b"DATA",
                    subject + b"\r\nHello.\r\n."]
            replies = converse(site, b"XCLIENT LOGIN=" + login, b"EHLO client.example.org", *mail, *mail)
            assert [replies[5][:3], replies[9][:3]] == [b"250", b"451"], (text, replies)
            assert is_harmless(replies[9].decode("ascii").removesuffix("\r\n"))

    mailweir = site.mailweir
    held = [mail for mail in mailweir.queue() if mail["state"] == "manual"]
    assert len(held) == 3 * len(HOSTILE)
    for command in [("queue", "list"), ("top",), ("status",), *(("queue", "show", mail["id"]) for mail in held)]:
        assert is_harmless(mailweir.output(*command).replace("\t", " ")), command
        assert all(map(json.loads, mailweir.output(*command, "--json").encode().splitlines())), command

    mailweir.output("queue", "release", "--all", "--yes")
    # An address with a control character cannot be sent, and an odd login has no address for the report.
    kept = [mail for mail in held if re.search(r"[\0-\x1f]", mail["sender"])]
    returned = [mail for mail in held if re.search(r"[\0-\x1f]", mail["recipients"][0])]
    mailweir.wait_for_queue(*["failed"] * len(kept))
    deliveries = site.delivered(1)
    assert sum(mail.content.endswith(b"\r\nHello.\r\n") for mail in deliveries) == len(held) - len(kept + returned)
    assert len(mailweir.events("return")) == len(returned) > 0
    ours = [mail.message for mail in deliveries if "Auto-Submitted" in mail.message]
    assert len(ours) > len(returned)
    for message in ours:
        words = next(part for part in message.walk() if part.get_content_type() == "text/plain").get_content()
        assert is_harmless(f"{message['Subject']}\n{words}".replace("\r\n", "\n"))
    assert not any("X-Forged" in mail.message for mail in deliveries)
    assert is_harmless((site.folder / "mailweir.log").read_bytes().decode())


@roomy
def test_idle_connections_keep_no_mail_waiting(site: Site, stack: ExitStack) -> None:
    count = sized(100, 2000)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    start_capped(site, stack, rule(per="sender", count=9), hold_all(0))
    idle = [stack.enter_context(site.connect()) for _ in range(count)]
    for number, client in enumerate(idle):
        assert (client.mail(f"idle{number}@example.org").code, client.rcpt(BOB).code) == (250, 250)
    assert len(descriptors_of_milter(site)) > count
    assert site.send().code == idle[0].data(compose()).code == 250
    site.sink.wait_for(2)


def descriptors_of_milter(site: Site) -> list[Path]:
    return list(Path(f"/proc/{site.mailweir.processes['milter'].pid}/fd").iterdir())


def test_a_milter_that_runs_out_of_descriptors_tempfails_and_recovers(site: Site) -> None:
    site.start(hold_all(0))
    if b"libasan" in PROGRAM.read_bytes():
        pytest.skip("the sanitizers need descriptors of their own")
    limit = len(descriptors_of_milter(site)) + 20
    resource.prlimit(site.mailweir.processes["milter"].pid, resource.RLIMIT_NOFILE, (limit, limit))
    with site.connect() as client, ExitStack() as crowd:
        assert client.mail(ALICE).code == client.rcpt(BOB).code == 250
        for _ in range(40):
            crowd.enter_context(socket.create_connection((LOOPBACK, site.mta.port.number)))
        wait_until(lambda: len(descriptors_of_milter(site)) == limit, "the descriptors to run out")
        assert client.data(compose()).code == 451
    wait_until(lambda: site.send().code == 250, "the milter to recover")
    assert len(site.delivered(1)) == 1


def test_a_storm_of_reloads_loses_no_mail_and_no_count(site: Site, stack: ExitStack) -> None:
    mailweir = site.mailweir
    configs = []
    for number in range(2):
        mailweir.configure(rule(per="global", count=1_000_000 + number), hold_all(0, when={"recipient": [BOB]}),
                           config.relay("spare", site.mta.reinjection_address, connections=1 + number),
                           hold_all(0, "divert", relay="spare", when={"recipient": [ALICE]}))
        configs.append(mailweir.config_file.read_text())
    mailweir.start("milter", "delayq")
    stack.enter_context(capped_memory(mailweir))
    reloads = sized(15, 600)
    with Traffic(site, [BOB], [ALICE, "carol@example.net"]) as traffic:
        for number in range(reloads):
            draft = site.folder / "draft"
            draft.write_text([*configs, "[[rule]\n"][number % 3])
            draft.replace(mailweir.config_file)
            for process in [*mailweir.processes.values()] * 10:
                process.send_signal(signal.SIGHUP)
            assert mailweir.command("reload").returncode == (os.EX_CONFIG if number % 3 == 2 else 0)
            traffic.wait_for_more(1)
    mailweir.config_file.write_text(configs[0])
    mailweir.wait_for_queue()
    assert set(traffic.codes) == {250}
    assert copies_in(site.delivered()) == Counter(traffic.promised)
    assert [usage["used"] for usage in mailweir.json("usage", "global")] == [len(traffic.codes)]
    note_figure(f"{reloads} reloads, each with 10 SIGHUPs to each process, under {len(traffic.codes)} messages")
