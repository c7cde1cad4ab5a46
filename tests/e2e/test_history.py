"""What has become of mail, and who has done what."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness.client import Reply
from harness.config import hold_all, paced, rule, table
from harness.mailweir import Json
from harness.message import compose
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

CAROL = "carol@example.org"


def events(site: Site, *who: str) -> list[str]:
    return [row["event"] for row in site.mailweir.json("history", *who)]


def wait_for_history(site: Site, who: str, *expected: str) -> list[Json]:
    wait_until(lambda: len(events(site, who)) >= len(expected), f"{len(expected)} events")
    assert events(site, who) == list(expected)
    return site.mailweir.json("history", who)


def size_in_use(file: Path) -> int:
    with closing(sqlite3.connect(file)) as database:
        pages, free, size = (database.execute(f"PRAGMA {name}").fetchone()[0]
                             for name in ("page_count", "freelist_count", "page_size"))
    return int((pages - free) * size)


@pytest.mark.both_mtas
def test_a_message_is_followed_from_its_hold_to_the_relays_reply(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    site.start(each_store, paced(per="sender", count=1))
    site.send(content=compose("Passes"))
    queue_id = site.mta.queue_id(site.send(content=compose("Report", body=b"Confidential.\r\n"), login="alice").reply)
    [entry] = mailweir.wait_for_queue("paced")
    mailweir.output("queue", "release", entry["id"])
    site.delivered(2)

    held, let_go, released = wait_for_history(site, entry["id"], "held", "let_go", "released")
    assert (held["rule"], held["key"], held["subject"]) == ("pace", f"sender:{ALICE}", "Report")
    assert (held["sender"], held["recipients"], held["queue_id"]) == (ALICE, [BOB], queue_id)
    assert "room" in held["reason"] and let_go["by"] == "root" and released["reply"].startswith("250 ")
    for who in (queue_id, entry["id"].lower(), ALICE.upper(), BOB, "@example.net", "example.net", "alice@*",
                "127.0.0.0/8", f"sender:{ALICE}"):
        assert len(events(site, who)) == 3, who
    assert events(site, site.mta.queue_id(Reply(250, released["reply"][4:]))) == ["released"]
    assert events(site, CAROL) == events(site, f"recipient:{ALICE}") == []

    mailweir.close()
    assert released["reply"] in mailweir.output("history", ALICE)
    assert not [file for file in mailweir.state_dir.glob("history*") if b"Confidential" in file.read_bytes()]


@pytest.mark.parametrize("action, event, code", [("tempfail", "refused", "4"), ("reject", "refused", "5"),
                                                 ("discard", "discarded", "")])
@pytest.mark.both_mtas
def test_mail_that_is_not_taken_is_recorded(site: Site, action: str, event: str, code: str) -> None:
    site.start(rule(per="sender", count=1, action=action))
    site.burst(2)
    [row] = wait_for_history(site, ALICE, event)
    assert (row["rule"], row["reply"][:1]) == ("limit", code)


def test_a_deferral_and_a_return_have_the_relays_words(site: Site, relay: Sink) -> None:
    relay.rcpt_replies[BOB] = "450 4.2.0 Mailbox busy"
    relay.start()
    site.mailweir.default_relay = relay.port.address
    site.start(hold_all(0))
    site.send(login="alice")
    site.mailweir.wait_for_queue("retrying")
    relay.rcpt_replies[BOB] = "550 5.1.1 No such user"
    site.mailweir.output("queue", "flush")
    _, deferred, failed, _ = wait_for_history(site, BOB, "held", "deferred", "failed", "returned")
    assert "Mailbox busy" in deferred["reply"] and "No such user" in failed["reply"]


def test_each_change_is_audited_with_who_made_it_and_no_look_is(site: Site) -> None:
    mailweir = site.mailweir
    site.start(paced(per="sender", count=1))
    site.burst(3)
    first, _ = mailweir.wait_for_queue("paced", "paced")
    key = f"sender:{ALICE}"
    for look in (["queue", "list"], ["usage", key], ["history"], ["queue", "delete", "--all", "--dry-run"]):
        mailweir.output(*look)
    assert mailweir.json("audit") == []

    mailweir.launcher = ["env", "SUDO_USER=dana"]
    commands = {"queue pause": [], "queue show": [first["id"], "--raw"], "queue delete": [first["id"]],
                "queue hold": ["--all", "--yes"], "freeze": [key], "thaw": [key], "reset": [key],
                "override set": ["pace", key, "count=5"], "override unset": ["pace", key], "reload": [],
                "queue resume": [], "token add": ["panel", "--role", "viewer"], "token remove": ["panel"]}
    for command, arguments in commands.items():
        mailweir.output(*command.split(), *arguments)
    assert mailweir.command("override", "set", "absent", key, "count=5").returncode != 0

    *done, refused = mailweir.json("audit")
    assert [entry["action"] for entry in done] == [command.replace("show", "show --raw") for command in commands]
    assert {(entry["actor"], entry["via"]) for entry in done} == {("dana", "cli")}
    assert first["id"] in done[2]["target"] and "1 message" in done[2]["result"]
    assert refused["result"].startswith("failed: ")
    assert [(row["event"], row["by"]) for row in mailweir.json("history", first["id"])][1:] == [("deleted", "dana")]
    assert len(mailweir.output("audit", "--lines", "2").splitlines()) == 2


def test_history_and_audit_keep_to_their_ages(site: Site) -> None:
    def let_days_pass(days: int) -> None:
        """A running milter would take the shift for a clock that is set, which ages nothing."""
        mailweir.stop("milter")
        mailweir.shift_clock(days * 86400)
        mailweir.start("milter")

    mailweir = site.mailweir
    mailweir.shift_clock(0)
    site.start(table("history", max_age="1d"), table("audit", max_age="3d"), hold_all())
    site.send(ALICE)
    mailweir.output("queue", "pause")
    wait_for_history(site, ALICE, "held")
    let_days_pass(2)
    site.send(CAROL)
    assert [row["sender"] for row in mailweir.json("history")] == [CAROL]
    assert len(mailweir.json("audit")) == 1
    let_days_pass(4)
    assert mailweir.json("audit") == []


def test_history_keeps_to_its_size_and_drops_the_oldest(site: Site) -> None:
    site.start(table("history", max_size="1M"), rule(always=True, action="discard"))
    recipients = [f"{number:060}@example.net" for number in range(25)]
    with site.connect() as client:
        for number in range(300):
            client.send(ALICE, recipients, compose(str(number)))
    kept = [int(row["subject"]) for row in site.mailweir.json("history", "--lines", "1000")]
    assert kept[0] > 0 and kept == list(range(kept[0], 300))
    assert size_in_use(site.mailweir.state_dir / "history.sqlite") <= 1 << 20


def test_history_that_is_off_says_so(site: Site) -> None:
    site.start(table("history", enabled=False), hold_all())
    site.send()
    site.mailweir.wait_for_queue("manual")
    assert "not enabled" in site.mailweir.command("history", ALICE).stderr
    assert list(site.mailweir.state_dir.glob("history*")) == []


def test_damaged_files_stop_neither_mail_nor_commands_and_do_not_pass_unseen(site: Site) -> None:
    mailweir = site.mailweir
    mailweir.state_dir.mkdir()
    for name in ("history", "audit"):
        (mailweir.state_dir / f"{name}.sqlite").write_bytes(b"damaged" * 1000)
    site.start(hold_all())
    site.send()
    mailweir.wait_for_queue("manual")
    released = mailweir.command("queue", "release", "--all", "--yes")
    assert released.returncode == 0 and "not_audited" in released.stderr
    site.delivered(1)
    assert "history.sqlite" in mailweir.wait_for_events("history_lost")[0]["reason"]
    status = mailweir.command("status")
    assert status.returncode == os.EX_TEMPFAIL and "history" in status.stdout
    assert [mailweir.command(name).returncode for name in ("history", "audit")] == [os.EX_DATAERR] * 2

    for _ in ("damaged", "in use"):
        for file in [*mailweir.state_dir.glob("history.*"), *mailweir.state_dir.glob("audit.*")]:
            file.unlink()
        site.send(CAROL)
        [entry] = mailweir.wait_for_queue("manual")
        mailweir.output("queue", "delete", entry["id"])
        wait_for_history(site, CAROL, "held", "deleted")
        assert mailweir.command("status").returncode == 0
