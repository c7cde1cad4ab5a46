"""What only Sendmail does to mail. The scenarios in the other files run against it too."""

import re
import shutil
from contextlib import ExitStack, closing
from functools import partial
from typing import Iterator

import pytest

from harness.client import Client
from harness.config import hold_all, paced, relay as relay_section, rule
from harness.message import compose, of_size
from harness.mta import OUTSIDER
from harness.scanner import REASON, STAMP, Scanner
from harness.sendmail import SHARED_FILES, Sendmail
from harness.sink import Sink
from harness.site import ALICE, BOB, Site

CAROL = "carol@example.net"
SALES, SUPPORT = "sales@virtual.example", "support@virtual.example"


def on_sendmail(**settings: str) -> pytest.MarkDecorator:
    return pytest.mark.site(make_mta=partial(Sendmail, **settings))


with_scanner = on_sendmail(mc="INPUT_MAIL_FILTER(`scanner', `S=unix:'MAIL_SETTINGS_DIR`scanner, F=T')dnl")
with_shared_mailbox = on_sendmail(virtusertable=f"{SALES} {CAROL}\n{SUPPORT} {CAROL}\n")


@pytest.fixture
def sendmail(site: Site) -> Sendmail:
    assert isinstance(site.mta, Sendmail)
    return site.mta


@pytest.fixture
def scanner(site: Site) -> Iterator[None]:
    with closing(Scanner(site.folder / "mta/scanner")):
        yield


def recipients(site: Site, deliveries: int) -> list[str]:
    return sorted(recipient for mail in site.delivered(deliveries) for recipient in mail.recipients)


@with_scanner
@pytest.mark.usefixtures("scanner")
def test_mail_that_an_earlier_filter_quarantines_stays_in_sendmails_quarantine(site: Site, sendmail: Sendmail) -> None:
    site.start(hold_all(0))
    with site.connect() as client:
        assert [client.send(ALICE, [BOB], compose(subject)).code for subject in ("virus", "clean")] == [250, 250]
    [mail] = site.delivered(1)
    assert (mail.subject, mail.message[STAMP]) == ("clean", "yes")
    assert len(site.mailweir.events("hold")) == 1
    assert [event["rule"] for event in site.mailweir.events("not_held")] == ["review"]
    assert REASON in sendmail.quarantined()


@on_sendmail(access=f"From:{ALICE} QUARANTINE:under suspicion\n")
def test_mail_that_a_ruleset_quarantines_keeps_all_its_recipients_there(site: Site, sendmail: Sendmail) -> None:
    site.start(hold_all(0, when={"recipient": [CAROL]}))
    assert site.send(to=[BOB, CAROL]).code == 250
    assert site.mailweir.events("hold") == []
    assert all(text in sendmail.quarantined() for text in ("under suspicion", BOB, CAROL))
    assert site.delivered() == []


@with_scanner
@pytest.mark.usefixtures("scanner")
def test_quarantined_mail_counts_at_the_door_but_takes_no_room_from_paced_mail(site: Site) -> None:
    # A key on a header is judged only at the end of the message, where the quarantine is known.
    site.start(paced(per="sender", count=1), rule("door", per="header:From", count=3))
    codes = [site.send(content=compose(subject)).code for subject in ("virus", "clean", "virus", "virus")]
    assert codes == [250, 250, 250, 451]
    assert [mail.subject for mail in site.delivered(1)] == ["clean"]
    assert site.mailweir.events("hold") == []


@with_shared_mailbox
@pytest.mark.parametrize("to", [[SALES, SUPPORT, BOB], [BOB, SUPPORT, SALES]], ids=["held first", "held last"])
def test_two_addresses_of_one_mailbox_wait_together_and_give_it_one_copy(site: Site, to: list[str]) -> None:
    site.start(hold_all(when={"recipient": [SALES]}))
    assert site.send(to=to).refused == {}
    [held] = site.mailweir.wait_for_queue("manual")
    assert sorted(held["recipients"]) == [SALES, SUPPORT]
    assert recipients(site, 1) == [BOB]
    site.mailweir.output("queue", "release", held["id"])
    assert recipients(site, 2) == [BOB, CAROL]


@with_shared_mailbox
def test_mail_diverted_for_one_address_of_a_mailbox_does_not_lose_the_other(site: Site, relay: Sink) -> None:
    relay.start()
    site.start(relay_section("other", relay.port.address), hold_all(0, when={"recipient": [SALES]}, relay="other"))
    assert site.send(to=[SALES, SUPPORT]).code == 250
    assert [mail.recipients for mail in relay.wait_for(1)] == [[SALES, SUPPORT]]
    assert site.delivered() == []


@with_shared_mailbox
def test_an_address_that_waits_with_another_is_charged_only_when_it_leaves(site: Site) -> None:
    site.start(hold_all(0, when={"recipient": [SALES]}), paced(per="recipient", count=1))
    site.send(to=[SALES, SUPPORT])
    assert recipients(site, 1) == [CAROL]
    site.mailweir.wait_for_queue()
    site.send(to=[SUPPORT])
    site.mailweir.wait_for_queue("paced")


@on_sendmail(aliases=f"team: {BOB}, {CAROL}\n")
def test_a_held_alias_is_expanded_on_release_and_its_member_still_gets_direct_mail(site: Site) -> None:
    site.start(hold_all(when={"recipient": ["team@mx.example.org"]}))
    assert site.send(to=["team@mx.example.org", BOB]).refused == {}
    [held] = site.mailweir.wait_for_queue("manual")
    assert recipients(site, 1) == [BOB]
    site.mailweir.output("queue", "release", held["id"])
    assert recipients(site, 2) == [BOB, BOB, CAROL]


@on_sendmail()
def test_held_mail_is_rewritten_just_as_mail_that_sendmail_relays_at_once(site: Site) -> None:
    headers = b"Cc: carol,dave@example.net (Dave) ,\r\n\tMr. Ed <ed>\r\nBcc: hidden@example.net\r\nReply-To:alice\r\n"
    content = compose(headers=headers, body=of_size(1 << 20))
    site.start(hold_all(0, when={"recipient": [CAROL]}))
    site.send(to=[BOB, CAROL], content=content)
    direct, held = sorted(site.delivered(2), key=lambda mail: mail.recipients)
    rewritten = direct.content[direct.content.index(b"From: Alice"):]
    assert b"carol@mx.example.org" in rewritten
    assert set(held.headers_added_to(rewritten).keys()) == {"Received", "X-Mailweir-Attempt"}


@on_sendmail()
def test_released_mail_names_its_original_client_below_sendmails_hop_from_loopback(site: Site) -> None:
    site.start(hold_all(0))
    site.send(login="alice", source=OUTSIDER)
    [mail] = site.delivered(1)
    second_hop, first_hop = map(str, mail.message.get_all("Received", []))
    assert "[127.0.0.1]" in second_hop
    assert all(text in first_hop for text in ("from client.example.org", f"[{OUTSIDER}]", "with ESMTPA"))


@on_sendmail()
def test_a_client_cannot_pass_its_mail_off_as_the_sendmail_commands(site: Site) -> None:
    site.start(rule(always=True, action="reject", exempt={"local": True}))
    site.mta.sendmail(ALICE, [BOB], compose())
    [local] = site.delivered(1)
    with site.connect() as client:
        client.command("EHLO mx.example.org")
        assert client.send(ALICE, [BOB], local.content).code == 550


@on_sendmail()
def test_tempfailed_local_mail_waits_in_the_client_queue_until_there_is_room(site: Site, sendmail: Sendmail) -> None:
    site.start(rule(per="sender", count=1))
    for subject in ("first", "second"):
        sendmail.sendmail(ALICE, [BOB], compose(subject))
    assert len(site.mailweir.events("tempfail")) == 1
    site.mailweir.reload(rule(per="sender", count=2))
    sendmail.run_client_queue()
    assert sorted(mail.subject for mail in site.delivered(2)) == ["first", "second"]


@on_sendmail(mc="define(`confLOG_LEVEL', `15')dnl")
def test_a_backlog_leaves_without_the_commands_that_make_sendmail_slow_down(site: Site) -> None:
    site.start(hold_all())
    site.burst(25)
    site.mailweir.wait_for_queue(*["manual"] * 25)
    before = site.mta.log()
    site.mailweir.output("queue", "release", "--all", "--yes")
    assert len(site.delivered(25)) == 25
    dialogue = site.mta.log().removeprefix(before)
    assert dialogue.count("<-- EHLO") == dialogue.count("--- 220 ") < 25
    assert "<-- NOOP" not in dialogue
    assert site.mailweir.events("retry") == []


@on_sendmail()
def test_mail_passes_through_a_milter_socket_that_root_does_not_own(site: Site) -> None:
    site.start(hold_all(0))
    shutil.chown(site.folder / "milter", "daemon", "daemon")
    assert site.send().code == 250
    assert "X-Mailweir-Attempt" in site.delivered(1)[0].message


@on_sendmail()
def test_doctor_finds_no_problem_with_the_manuals_lines(site: Site) -> None:
    site.start(hold_all())
    result = site.mailweir.command("doctor", "--mta-config", str(site.folder / "mta/sendmail.cf"))
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Every way into Sendmail asks mailweir" in result.stdout


@pytest.fixture
def debian_site(request: pytest.FixtureRequest) -> Iterator[Site]:
    """Has the defences and the access table of Debian's own config, less the entry that the parameter names."""
    stock = (SHARED_FILES / "cf/debian/sendmail.mc").read_text()
    defences = re.findall(r"^(?:define\(`conf(?:CONNECTION|BAD_RCPT|PRIVACY)\w+'|"
                          r"FEATURE\(`(?:greet_pause|delay_checks|conncontrol|ratecontrol)')[^)]*\)dnl", stock, re.M)
    assert len(defences) == 8
    access = (SHARED_FILES / "examples/db/access").read_text()
    if entry := getattr(request, "param", None):
        access = re.sub(rf"^{entry}\s.*\n", "", access, flags=re.M)
    with closing(Site(partial(Sendmail, mc="\n".join(defences), access=access))) as site:
        yield site
        print(site.mailweir.log(), site.mta.log(), sep="\n")


def crowd_the_listener(site: Site, connections: ExitStack) -> None:
    """As many as Debian allows a client, both at a time and in ten minutes."""
    for _ in range(10):
        connections.enter_context(Client(int(site.mta.reinjection_address.split(":")[1])))


def test_debians_limits_on_clients_do_not_touch_releases(debian_site: Site) -> None:
    debian_site.start(hold_all(0))
    with ExitStack() as connections:
        crowd_the_listener(debian_site, connections)
        assert debian_site.burst(12) == [250] * 12
        assert len(debian_site.delivered(12)) == 12
    assert debian_site.mailweir.events("retry") == debian_site.mailweir.events("relay_down") == []


@pytest.mark.parametrize("debian_site", ["ClientConn:127", "ClientRate:127"], indirect=True)
def test_mail_is_kept_when_sendmail_throttles_loopback(debian_site: Site) -> None:
    debian_site.start(hold_all())
    debian_site.send()
    [held] = debian_site.mailweir.wait_for_queue("manual")
    with ExitStack() as connections:
        with pytest.raises(OSError, match="421"):
            for _ in range(2):
                crowd_the_listener(debian_site, connections)
        debian_site.mailweir.output("queue", "release", held["id"])
        assert "421" in debian_site.mailweir.wait_for_events("relay_down")[0]["reason"]
        debian_site.mailweir.wait_for_queue("retrying")
