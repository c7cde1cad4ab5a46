"""What is held, and that it comes out as it went in."""

import base64
import os
import time
from pathlib import Path

import dkim
import nacl.signing
import pytest

from harness.config import hold_all, paced, rule
from harness.message import compose, of_size
from harness.mta import OUTSIDER
from harness.site import ALICE, BOB, Site

AWKWARD = compose(
    headers=b"X-Folded: one\r\n\ttwo\r\n   three\r\nX-Tight:no space\r\nX-Wide:   spaces  \r\nX-Empty:\r\n"
            b"MIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n",
    body="\r\nGrüße aus Köln\r\n.\r\nQUIT\r\n..\r\n.dot\r\nFrom here\r\ntrailing space \r\n\r\n\r\n".encode())


@pytest.mark.both_mtas
def test_a_manual_hold_lasts_until_an_operator_releases_it(site: Site) -> None:
    site.start(hold_all())
    assert site.send().code == 250
    [held] = site.mailweir.wait_for_queue("manual")
    assert site.delivered() == []
    site.mailweir.output("queue", "release", held["id"])
    site.mailweir.wait_for_queue()
    assert [(mail.sender, mail.recipients) for mail in site.delivered(1)] == [(ALICE, [BOB])]
    assert site.mailweir.spool_files() == []


@pytest.mark.both_mtas
def test_a_fixed_hold_delays_mail_by_its_duration(site: Site) -> None:
    site.start(hold_all("2s"))
    began = time.monotonic()
    site.send()
    [mail] = site.delivered(1)
    assert mail.arrived - began >= 2


@pytest.mark.both_mtas
def test_a_fixed_hold_on_a_limit_delays_only_the_excess(site: Site) -> None:
    site.start(rule(per="sender", count=2, action="quarantine", hold="1h"))
    assert site.burst(3) == [250] * 3
    site.mailweir.wait_for_queue("delayed")
    assert {mail.subject for mail in site.delivered(2)} == {"0", "1"}


@pytest.mark.both_mtas
def test_held_mail_arrives_byte_for_byte_under_trace_headers(site: Site) -> None:
    site.start(hold_all(0))
    site.send(f"<{ALICE}> BODY=8BITMIME", content=AWKWARD)
    [mail] = site.delivered(1)
    assert set(mail.headers_added_to(AWKWARD).keys()) == {"Received", "X-Mailweir-Attempt"}
    assert "BODY=8BITMIME" in mail.mail_arguments


@pytest.mark.both_mtas
def test_a_dkim_signature_still_verifies_after_a_hold(site: Site) -> None:
    key = nacl.signing.SigningKey.generate()
    record = b"v=DKIM1; k=ed25519; p=" + base64.b64encode(bytes(key.verify_key))
    signature = dkim.sign(AWKWARD, b"test", b"example.org", base64.b64encode(bytes(key)),
                          signature_algorithm=b"ed25519-sha256", canonicalize=(b"simple", b"simple"),
                          include_headers=[b"from", b"subject", b"x-folded", b"x-tight", b"x-wide"])
    site.start(hold_all(0))
    site.send(f"<{ALICE}> BODY=8BITMIME", content=signature + AWKWARD)
    [mail] = site.delivered(1)
    assert "X-Mailweir-Attempt" in mail.message
    assert dkim.verify(mail.content, dnsfunc=lambda name, timeout: record)


@pytest.mark.both_mtas
def test_held_mail_keeps_its_dsn_arguments(site: Site) -> None:
    site.start(hold_all(0))
    site.send(f"<{ALICE}> RET=HDRS ENVID=Id+2B1",
              [f"<{BOB}> NOTIFY=SUCCESS,FAILURE ORCPT=rfc822;Bob+2Bx@example.net", "<carol@example.net> NOTIFY=NEVER"])
    [mail] = site.delivered(1)
    assert {"RET=HDRS", "ENVID=Id+2B1"} <= set(mail.mail_arguments)
    assert set(mail.rcpt_arguments[BOB]) == {"NOTIFY=SUCCESS,FAILURE", "ORCPT=rfc822;Bob+2Bx@example.net"}
    assert "NOTIFY=NEVER" in mail.rcpt_arguments["carol@example.net"]


@pytest.mark.postfix_only(reason="Sendmail has no SMTPUTF8")
def test_held_mail_keeps_its_international_addresses(site: Site) -> None:
    site.start(hold_all(0))
    content = compose("Grüße")
    assert site.send("<jürgen@bücher.example> SMTPUTF8", ["用户@例子.example"], content).code == 250
    [mail] = site.delivered(1)
    assert (mail.sender, mail.recipients) == ("jürgen@bücher.example", ["用户@例子.example"])
    assert "SMTPUTF8" in mail.mail_arguments
    assert "X-Mailweir-Attempt" in mail.headers_added_to(content)


@pytest.mark.both_mtas
def test_a_held_bounce_keeps_its_null_sender(site: Site) -> None:
    site.start(hold_all(0))
    site.send("", [ALICE])
    assert [(mail.sender, mail.recipients) for mail in site.delivered(1)] == [("", [ALICE])]


@pytest.mark.both_mtas
def test_a_hold_gives_each_recipient_one_copy_and_does_not_reveal_a_bcc(site: Site) -> None:
    site.start(hold_all(0))
    site.send(to=["hidden@example.net", BOB, "unseen@example.net"])
    [mail] = site.delivered(1)
    assert sorted(mail.recipients) == [BOB, "hidden@example.net", "unseen@example.net"]
    assert b"hidden" not in mail.content and b"unseen" not in mail.content


@pytest.mark.postfix_only(reason="Sendmail has no XCLIENT")
def test_the_mta_sees_released_mail_as_coming_from_its_original_client_and_login(site: Site) -> None:
    site.start(hold_all(0))
    # In turn, so that a pooled connection that keeps an identity shows.
    site.send(login="alice", source=OUTSIDER)
    site.delivered(1)
    site.send()
    first, second = (str(mail.message["Received"]) for mail in site.delivered(2))
    assert "from client.example.org" in first and f"[{OUTSIDER}]" in first
    assert "Authenticated sender: alice" in first
    assert "[127.0.0.1]" in second and "Authenticated" not in second


@pytest.mark.both_mtas
def test_copying_the_headers_of_released_mail_does_not_get_a_sender_past_the_rules(site: Site) -> None:
    site.start(hold_all())
    site.send()
    [held] = site.mailweir.wait_for_queue("manual")
    site.mailweir.output("queue", "release", held["id"])
    [released] = site.delivered(1)
    site.mailweir.wait_for_queue()
    assert site.send(content=released.content).code == 250
    site.mailweir.wait_for_queue("manual")
    assert len(site.delivered()) == 1


@pytest.mark.parametrize("spelling, address", [
    ("<carol@slow.example>", "carol@slow.example"),
    ("<CAROL@Slow.Example>", "CAROL@Slow.Example"),
    ("carol@slow.example", "carol@slow.example"),
    ("<@one.example,@two.example:carol@slow.example>", "carol@slow.example"),
    ('<"carol smith"@slow.example>', '"carol smith"@slow.example'),
    ('<"carol"@slow.example>', "carol@slow.example"),
])
@pytest.mark.both_mtas
def test_a_recipient_is_held_alone_however_it_is_spelt(site: Site, spelling: str, address: str) -> None:
    site.start(hold_all(when={"recipient": ["@slow.example"]}))
    content = compose()
    with site.connect() as client:
        replies = [client.mail(ALICE), client.command(f"RCPT TO:{spelling}"), client.rcpt(BOB), client.data(content)]
    assert [reply.code for reply in replies] == [250] * 4
    [held] = site.mailweir.wait_for_queue("manual")
    assert [mail.recipients for mail in site.delivered(1)] == [[BOB]]
    site.mailweir.output("queue", "release", held["id"])
    _, late = site.delivered(2)
    assert late.recipients in ([address], [spelling.strip("<>")])  # Sendmail keeps needless quotes.
    assert "X-Mailweir-Attempt" in late.headers_added_to(content)


@pytest.mark.postfix_only(reason="Sendmail can only remove such addresses together")
def test_one_of_two_addresses_that_resolve_alike_is_held_alone(site: Site) -> None:
    site.start(hold_all(when={"recipient": [BOB]}))
    assert site.send(to=[BOB, "bob%example.net@[127.0.0.1]"]).refused == {}
    # The free address is spooled too, and is listed until the sidecar has sent it on.
    site.mailweir.wait_for_recipients(BOB)
    site.mailweir.wait_for_queue("manual")
    assert [mail.recipients for mail in site.delivered(1)] == [[BOB]]


def test_small_accepted_mail_never_touches_the_spool(site: Site) -> None:
    site.start(paced(per="sender", count=10))
    folders = list(site.mailweir.state_dir.glob("spool/*/"))
    for folder in folders:
        os.utime(folder, (0, 0))  # A file made and removed again would still move this.
    assert site.send(content=of_size(20_000)).code == 250
    assert {folder.stat().st_mtime for folder in folders} == {0}


def test_large_accepted_mail_leaves_no_file_behind(site: Site) -> None:
    site.start(paced(per="sender", count=10))
    assert site.send(content=of_size(8 << 20)).code == 250
    assert len(site.delivered(1)) == 1
    assert site.mailweir.spool_files() == []


def test_large_mail_is_held_and_released_whole_in_bounded_memory(site: Site) -> None:
    site.start(hold_all(0))
    processes = [Path(f"/proc/{process.pid}") for process in site.mailweir.processes.values()]
    before = [peak_memory(process) for process in processes]
    content = of_size(40 << 20)
    site.send(content=content)
    [mail] = site.delivered(1)
    assert "X-Mailweir-Attempt" in mail.headers_added_to(content)
    if "asan" in (processes[0] / "maps").read_text():
        pytest.skip("AddressSanitizer keeps freed memory")
    assert max(peak_memory(process) - start for process, start in zip(processes, before)) < len(content) / 2


def peak_memory(process: Path) -> int:
    return int((process / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024
