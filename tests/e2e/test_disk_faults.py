"""A disk that is full, read-only or failing, and files on it that are damaged."""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Callable, Iterator

import pytest

from harness.config import hold_all, paced, rule, table
from harness.message import compose, of_size
from harness.scale import SEED, sized
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.small_disk import SmallDisk
from harness.strace import Strace
from harness.wait import wait_until

CAROL = "carol@example.net"
NO_RESERVE = table("queue", min_free=0, retry_min="1s")  # so that writes themselves fail
DOOR = rule("door", per="sender", count=1)
HOLD_BOB = hold_all(0, when={"recipient": [BOB]})

Break = Callable[[SmallDisk], None]


@pytest.fixture
def state_disk(site: Site) -> Iterator[SmallDisk]:
    with closing(SmallDisk(site.mailweir.state_dir)) as disk:
        yield disk


@pytest.fixture
def spool_disk(site: Site) -> Iterator[SmallDisk]:
    """Unlike the state's, it can be made read-only, since no file on it stays open for writing."""
    with closing(SmallDisk(site.mailweir.state_dir / "spool")) as disk:
        yield disk


def assert_holds_are_tempfailed(site: Site, cause: str) -> None:
    for to, content in ([BOB], compose()), ([BOB, CAROL], compose()), ([BOB], of_size(300_000)):
        assert str(site.send(to=to, content=content).reply).startswith("451 4.3.1")
        assert cause in site.mailweir.events("tempfail")[-1]["reason"]
    assert site.mailweir.spool_files() == []


def assert_it_cost_nothing(site: Site) -> None:
    assert site.burst(2) == [250, 451]
    assert [mail.subject for mail in site.delivered(1) if mail.sender == ALICE] == ["0"]


@pytest.mark.parametrize("fault, cause", [(SmallDisk.use_up_space, "No space left"),
                                          (SmallDisk.use_up_inodes, "No space left"),
                                          (SmallDisk.make_read_only, "Read-only")])
def test_mail_that_cannot_be_written_is_tempfailed_at_no_cost(
        site: Site, spool_disk: SmallDisk, fault: Break, cause: str) -> None:
    site.start(NO_RESERVE, DOOR, HOLD_BOB, paced(per="header:X-Script", count=9))
    fault(spool_disk)
    assert_holds_are_tempfailed(site, cause)
    # The paced rule has this captured, but not held.
    assert site.send("dave@example.org", [CAROL], of_size(300_000)).code == 250
    spool_disk.mend()
    assert site.send().code == 250
    assert site.send().code == 451
    assert sorted(mail.sender for mail in site.delivered(2)) == [ALICE, "dave@example.org"]


def test_the_last_inodes_are_left_to_the_mta(site: Site, spool_disk: SmallDisk) -> None:
    site.start(table("queue", min_free="1M"), DOOR, HOLD_BOB)
    spool_disk.use_up_inodes(but=99)
    assert_holds_are_tempfailed(site, "inodes")
    spool_disk.mend()
    assert_it_cost_nothing(site)


@pytest.mark.parametrize("of", ["file", "directory"])
def test_a_failing_fsync_is_a_tempfail_at_no_cost(site: Site, of: str) -> None:
    site.mailweir.configure(DOOR, HOLD_BOB)
    site.mailweir.start("milter")
    only = ["-P", str(site.mailweir.state_dir / "spool/incoming")] if of == "directory" else []
    with Strace(site.mailweir.processes["milter"], site.folder, "--inject=fsync,fdatasync:error=EIO", *only):
        assert_holds_are_tempfailed(site, "Input/output error")
    site.mailweir.start("delayq")
    assert_it_cost_nothing(site)


def test_a_file_that_the_sidecar_has_taken_is_withdrawn_if_its_sync_fails(site: Site) -> None:
    site.start(hold_all("1h"))
    slow_failure = ["--inject=fsync:error=EIO:delay_enter=500ms", "-P", str(site.mailweir.state_dir / "spool/incoming")]
    with Strace(site.mailweir.processes["milter"], site.folder, *slow_failure):
        assert site.send().code == 451
    site.mailweir.output("queue", "flush")
    site.mailweir.wait_for_queue()
    assert site.delivered() == []


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
@pytest.mark.parametrize("fault", [SmallDisk.use_up_space, SmallDisk.use_up_inodes])
def test_mail_leaves_a_disk_that_stays_full(
        site: Site, state_disk: SmallDisk, relay: Sink, fault: Break, restart: bool) -> None:
    mailweir = site.mailweir
    relay.rcpt_replies = {CAROL: "550 5.1.1 Unknown"}  # which is a decision to record
    relay.start()
    mailweir.default_relay = relay.port.address
    site.start(NO_RESERVE, hold_all("1h"))
    for number in range(6):
        site.send(to=[BOB, CAROL], content=compose(str(number)))
    mailweir.wait_for_queue(*["delayed"] * 6)
    if restart:
        mailweir.close()
    fault(state_disk)
    if restart:
        mailweir.start("milter", "delayq")

    relay.takes_data.clear()
    mailweir.output("queue", "flush")
    wait_until(lambda: relay.offered, "the first release")
    fault(state_disk)  # takes what the sidecar has freed
    relay.takes_data.set()
    mailweir.wait_for_queue(*["failed"] * 6)
    mailweir.output("queue", "delete", mailweir.queue()[0]["id"])

    state_disk.mend()
    if mailweir.events("schedule_in_memory"):
        mailweir.wait_for_events("schedule_on_disk")
    mailweir.kill("delayq")
    mailweir.start("delayq")
    mailweir.wait_for_queue(*["failed"] * 5)
    assert [mail.subject for mail in relay.deliveries] == list("012345")


def test_a_read_only_spool_stops_releases_and_repeats_none(site: Site, spool_disk: SmallDisk) -> None:
    site.start(NO_RESERVE, hold_all("1h"))
    site.burst(3)
    site.mailweir.wait_for_queue(*["delayed"] * 3)
    spool_disk.make_read_only()
    site.mailweir.output("queue", "flush")
    assert "Read-only" in site.mailweir.wait_for_events("error", 3)[0]["reason"]
    spool_disk.mend()
    site.mailweir.wait_for_queue()
    assert sorted(mail.subject for mail in site.delivered(3)) == ["0", "1", "2"]


def damaged(whole: bytes, dice: random.Random) -> bytes:
    at = dice.randrange(len(whole))
    return dice.choice([b"", whole[:at], whole + b"\0", bytes(len(whole)),
                        *[whole[:at] + bytes([whole[at] ^ 1 << dice.randrange(8)]) + whole[at + 1:]] * 4])


def test_damaged_spool_files_are_set_aside_and_reported_and_the_rest_flows(site: Site) -> None:
    count = sized(30, 1000)
    site.mailweir.configure(hold_all(0))
    site.mailweir.start("milter")
    for number in range(count):
        site.send(content=compose(str(number), body=b"A line.\r\n" * (20_000 if number % 3 == 0 else 1)))
    victims = sorted(site.mailweir.spool_files())[::2]
    dice = random.Random(SEED)
    for file in victims:
        file.write_bytes(damaged(file.read_bytes(), dice))
    site.mailweir.start("delayq")

    reported = {Path(event["file"]) for event in site.mailweir.wait_for_events("damaged", len(victims))}
    site.mailweir.wait_for_queue()
    assert reported == {site.mailweir.state_dir / "spool/damaged" / file.name for file in victims}
    assert reported == set(site.mailweir.spool_files())
    assert sorted(int(mail.subject) for mail in site.delivered(count // 2)) == list(range(1, count, 2))


def test_the_history_tells_of_mail_that_was_damaged_while_it_waited(site: Site) -> None:
    site.start(hold_all("1h"))
    site.send()
    site.mailweir.wait_for_queue("delayed")
    [file] = wait_until(lambda: list((site.mailweir.state_dir / "spool/queue").iterdir()), "the file to be moved")
    file.write_bytes(file.read_bytes()[:-1])
    site.mailweir.output("queue", "flush")
    [event] = wait_until(lambda: [event for event in site.mailweir.json("history", ALICE)
                                  if event["event"] == "failed"], "the event")
    assert "its file is damaged" in event.values()


def wreck_the_entries_page(file: Path) -> None:
    with closing(sqlite3.connect(file)) as database:
        [(page, size)] = database.execute("SELECT rootpage, page_size FROM sqlite_master, pragma_page_size "
                                          "WHERE name = 'entry'")
    with file.open("r+b") as pages:
        pages.seek((page - 1) * size)
        pages.write(b"\xAA" * size)


def garble_the_records(file: Path) -> None:
    file.write_bytes(file.read_bytes().replace(b"\xA5route", b"\xC1route"))  # 0xC1 is not MessagePack


@pytest.mark.parametrize("wreck", [wreck_the_entries_page, garble_the_records])
def test_a_schedule_whose_damage_shows_only_in_use_is_rebuilt(site: Site, wreck: Callable[[Path], None]) -> None:
    site.start(hold_all(0))
    site.mailweir.output("queue", "pause")
    site.burst(3)
    site.mailweir.output("queue", "hold", site.mailweir.queue()[1]["id"])
    site.mailweir.stop("delayq")
    wreck(site.mailweir.state_dir / "schedule.sqlite")
    site.mailweir.start("delayq")
    site.mailweir.output("queue", "resume")
    site.mailweir.wait_for_queue("manual")
    assert sorted(mail.subject for mail in site.delivered(2)) == ["0", "2"]
    assert len(site.mailweir.events("schedule_damaged")) == 1


def test_a_schedule_may_be_deleted_under_the_sidecar(site: Site) -> None:
    site.start(hold_all("1h"))
    site.send()
    site.mailweir.wait_for_queue("delayed")
    (site.mailweir.state_dir / "schedule.sqlite").unlink()
    site.send()
    site.mailweir.wait_for_queue("delayed", "delayed")
    site.mailweir.kill("delayq")
    site.mailweir.start("delayq")
    site.mailweir.output("queue", "flush")
    assert len(site.delivered(2)) == 2


def test_damaged_decisions_release_nothing(site: Site) -> None:
    site.start(hold_all(0))
    site.mailweir.output("queue", "pause")
    site.send()
    site.mailweir.stop("delayq")
    for file in site.mailweir.state_dir.glob("decisions.sqlite*"):
        file.write_bytes(b"\xAA" * file.stat().st_size)
    start = site.mailweir.command("delayq")
    assert start.returncode != 0 and "decisions.sqlite" in start.stderr
    assert site.delivered() == [] and len(site.mailweir.spool_files()) == 1


def test_damaged_counters_do_not_stop_the_start(site: Site) -> None:
    site.mailweir.configure(DOOR)
    site.mailweir.start("milter")
    site.send()
    site.mailweir.stop("milter")
    file = site.mailweir.state_dir / "counters"
    whole = file.read_bytes()
    dice = random.Random(SEED)
    for number in range(sized(5, 100)):
        file.write_bytes(damaged(whole, dice))
        site.mailweir.start("milter")
        assert site.burst(2, f"user{number}@example.org") == [250, 451]
        site.mailweir.stop("milter")
    assert site.mailweir.events("counters_damaged")


def test_the_status_is_degraded_while_the_counters_are_not_saved(site: Site, state_disk: SmallDisk) -> None:
    mailweir = site.mailweir
    site.start(DOOR)
    state_disk.use_up_space()
    with site.connect() as client:  # enough to outgrow the journal's last block
        for number in range(80):
            client.send(f"user{number}@example.org", [BOB], compose())
    mailweir.wait_for_events("counters_not_saved")
    status = mailweir.command("status")
    assert status.returncode == os.EX_TEMPFAIL and "not saved" in status.stdout and "No space left" in status.stdout
    state_disk.mend()
    mailweir.wait_for_events("counters_saved")
    wait_until(lambda: mailweir.command("status").returncode == 0, "the status to be ok")
