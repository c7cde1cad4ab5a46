"""kill -9 at any moment, and the order of system calls that a power loss would put to the test."""

import random
import re
import signal
import time
from collections import Counter
from pathlib import Path
from typing import Iterable

import pytest

from harness.config import hold_all, paced
from harness.mailweir import Role
from harness.paths import PROGRAM
from harness.process import Process
from harness.scale import SEED, note_figure, sized
from harness.site import BOB, Site
from harness.strace import Call, Strace
from harness.traffic import Traffic, copies_in
from harness.wait import wait_until

HELD = ["held1@example.net", "held2@example.net"]
PACED = "paced@example.net"
CONNECTIONS = 4  # a relay's default


def kill_at_random(site: Site, roles: list[Role], kills: int) -> tuple[Traffic, list[Role]]:
    """Returns when all mail has left. Some kills strike a process that is still starting."""
    mailweir = site.mailweir
    site.start(hold_all(0, when={"recipient": HELD}),
               paced(per="sender", count=3, period="1s", when={"recipient": [PACED]}))
    dice = random.Random(SEED)
    victims = dice.choices(roles, k=kills)
    with Traffic(site, HELD, [HELD[0], BOB], [*HELD, BOB], [HELD[1]], [PACED, HELD[0], BOB]) as traffic:
        for role in victims:
            if dice.random() < 0.8:
                traffic.wait_for_more(dice.randint(1, 20))
            time.sleep(dice.uniform(0, 0.05))
            assert mailweir.processes.pop(role).stop(signal.SIGKILL) == -signal.SIGKILL
            mailweir.processes[role] = Process([PROGRAM, "--config", mailweir.config_file, role],
                                               site.folder / "mailweir.log", mailweir.environment)
        traffic.wait_for_more(20)
    wait_until(lambda: not mailweir.spool_files(), "the spool to empty")
    mailweir.wait_for_queue()
    assert set(traffic.codes) <= {250, 451}
    assert mailweir.events("damaged") == mailweir.events("schedule_damaged") == mailweir.events("vanished") == []
    return traffic, victims


@pytest.mark.parametrize("has_crashed", [True, False])
def test_an_entry_without_its_file_is_a_loss_unless_a_crash_came_between_their_removals(
        site: Site, has_crashed: bool) -> None:
    mailweir = site.mailweir
    site.start(hold_all())
    for _ in range(2):
        site.send()
    mailweir.wait_for_queue("manual", "manual")
    (mailweir.kill if has_crashed else mailweir.stop)("delayq")
    mailweir.spool_files()[0].unlink()
    mailweir.start("delayq")
    mailweir.output("queue", "release", "--all", "--yes")
    mailweir.wait_for_queue()
    assert len(site.delivered(1)) == 1
    assert len(mailweir.events("left_before_crash" if has_crashed else "vanished")) == 1
    assert (mailweir.command("status").returncode == 0) == has_crashed


def test_random_kills_lose_nothing_and_repeat_only_what_was_in_flight(site: Site) -> None:
    traffic, victims = kill_at_random(site, ["milter", "delayq"], sized(30, 1000))
    copies = copies_in(site.delivered())
    assert set(traffic.promised) - set(copies) == set()
    repeats: Counter[str] = Counter()
    for (subject, recipient), count in copies.items():
        repeats[subject] = max(repeats[subject], count - 1)
        assert count == 1 or recipient != BOB
    assert repeats.total() <= CONNECTIONS * victims.count("delayq")
    unpromised = {subject for subject, _ in set(copies) - set(traffic.promised)}
    assert len(unpromised) <= Traffic.CLIENTS * victims.count("milter")
    note_figure(f"{victims.count('milter')} kills of the milter and {victims.count('delayq')} of the sidecar; "
                f"{traffic.codes.count(250)} messages accepted, for {len(traffic.promised)} recipients; none lost; "
                f"{repeats.total()} deliveries repeated; {len(unpromised)} delivered despite a tempfail")


def test_kills_of_the_milter_alone_repeat_nothing(site: Site) -> None:
    traffic, _ = kill_at_random(site, ["milter"], sized(8, 100))
    copies = copies_in(site.delivered())
    assert set(traffic.promised) <= set(copies)
    assert set(copies.values()) == {1}


WRITES = ("write", "writev", "pwrite64", "sendto", "sendmsg")
READS = ("read", "readv", "recvfrom", "recvmsg")
SYNCS = ("fsync", "fdatasync")
RENAMES = ("rename", "renameat", "renameat2")
UNLINKS = ("unlink", "unlinkat")
TRACED = "--trace=" + ",".join("?" + name for name in WRITES + READS + SYNCS + RENAMES + UNLINKS)
DISCARD_OR_REMOVAL = re.compile(r'"\\0\\0\\0(\\\d+|\\?.)[d-]')  # a milter packet's length and command


def first(calls: Iterable[Call], names: tuple[str, ...], text: str = "", *, on: str | None = None,
          after: Call | None = None) -> Call:
    for call in calls:
        if call.name in names and text in call.text and on in (None, call.descriptor):
            # A read may begin before what it reads is written.
            if after is None or after.ended < (call.ended if names == READS else call.began):
                return call
    raise AssertionError(f"there is no {names[0]} of {text!r} on {on} after {after}")


def test_a_file_is_durable_before_the_verdict_and_stays_until_the_relays_250(site: Site) -> None:
    site.start(hold_all(0, when={"recipient": HELD}))
    processes = site.mailweir.processes
    with Strace(processes["milter"], site.folder, TRACED) as milter, \
            Strace(processes["delayq"], site.folder, TRACED) as sidecar:
        with Traffic(site, HELD, [HELD[0], BOB]) as traffic:
            traffic.wait_for_more(sized(40, 1000))
        site.mailweir.wait_for_queue()
    holding, releasing = milter.calls(), sidecar.calls()
    spool = site.mailweir.state_dir / "spool"
    on_spool = [call for call in holding if str(spool) in call.text]
    # Any thread's will do, and one may cover several files.
    directory_syncs = [call for call in on_spool
                       if call.name in SYNCS and call.descriptor == str(spool / "incoming") and " = 0" in call.text]
    verdicts = [call for call in holding if DISCARD_OR_REMOVAL.search(call.text)]
    subjects = {subject for subject, _ in traffic.promised}

    for subject in subjects:
        file = first(on_spool, WRITES, subject).descriptor
        name = Path(file).name
        written = [call for call in on_spool if call.name in WRITES and call.descriptor == file][-1]
        synced = first(on_spool, SYNCS, " = 0", on=file, after=written)
        placed = first(on_spool, RENAMES, f"incoming/{name}", after=synced)
        received = first(holding, READS, subject)
        verdict = first(verdicts, WRITES, on=received.descriptor, after=received)
        assert any(placed.ended < sync.began and sync.ended < verdict.began for sync in directory_syncs), name

        sent = first(releasing, WRITES, f"Subject: {subject}")
        taken = first(releasing, READS, "queued as", on=sent.descriptor, after=sent)
        assert taken.ended < first(releasing, UNLINKS, name).began
    note_figure(f"{len(subjects)} messages traced")
