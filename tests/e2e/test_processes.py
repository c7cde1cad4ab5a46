"""Starting, stopping and killing the milter and the sidecar."""

import os
import stat

import pytest

from harness.config import hold_all, paced, rule
from harness.mailweir import Role
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until


@pytest.mark.site(milter_over_tcp=True)
@pytest.mark.both_mtas
def test_mail_is_accepted_held_and_refused_over_a_tcp_milter_socket(site: Site) -> None:
    site.start(hold_all(when={"recipient": [ALICE]}), rule(per="sender", count=2))
    assert [site.send(to=to).code for to in ([ALICE], [ALICE, BOB], [BOB])] == [250, 250, 451]
    site.mailweir.wait_for_queue("manual", "manual")
    assert [mail.recipients for mail in site.delivered(1)] == [[BOB]]


def test_other_users_can_reach_neither_the_milter_socket_nor_held_mail(site: Site) -> None:
    site.start(hold_all())
    socket = site.folder / "milter"
    assert (stat.filemode(socket.stat().st_mode), socket.group()) == ("srw-rw----", site.mta.group)
    assert site.mailweir.state_dir.stat().st_mode & stat.S_IRWXO == 0


def test_one_process_can_be_both_milter_and_sidecar(site: Site) -> None:
    site.mailweir.configure(paced(per="sender", count=1))
    site.mailweir.start("run")
    site.burst(2)
    site.mailweir.wait_for_queue("paced")
    site.mailweir.reload(paced(per="sender", count=2))
    assert {mail.subject for mail in site.delivered(2)} == {"0", "1"}


@pytest.mark.parametrize("role", ["milter", "delayq", "run"])
def test_a_second_process_on_the_same_state_is_refused_and_mail_flows_on(site: Site, role: Role) -> None:
    site.start(hold_all(0))
    second = site.mailweir.command(role)
    assert second.returncode == os.EX_TEMPFAIL
    assert str(site.mailweir.state_dir) in second.stderr
    assert site.send().code == 250
    assert len(site.delivered(1)) == 1
    site.mailweir.wait_for_queue()


@pytest.mark.both_mtas
def test_sigterm_does_not_wait_for_an_idle_client_whose_mail_is_then_tempfailed(site: Site) -> None:
    site.start(hold_all())
    with site.connect() as client:
        client.mail(ALICE)
        client.rcpt(BOB)
        site.mailweir.stop("milter")
        # Where RCPT needs no reply, Postfix does not notice before the end of the message.
        assert client.rcpt(ALICE).code == 451 or client.data(b"Subject: Late\r\n\r\n").code == 451
    assert site.mailweir.spool_files() == []


def test_counters_survive_a_restart(site: Site) -> None:
    site.start(rule(per="sender", count=3))
    site.burst(2)
    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert site.burst(2) == [250, 451]


def test_saved_counters_survive_kill_9(site: Site) -> None:
    site.start(rule(per="sender", count=2))
    site.send()
    counters = site.mailweir.state_dir / "counters"
    wait_until(lambda: counters.exists() and ALICE.encode() in counters.read_bytes(), "the counters to be saved")
    site.mailweir.kill("milter")
    site.mailweir.start("milter")
    assert site.burst(2) == [250, 451]


def test_mail_is_held_while_the_sidecar_is_down(site: Site) -> None:
    site.mailweir.configure(hold_all(0))
    site.mailweir.start("milter")
    assert site.burst(3) == [250] * 3
    assert site.delivered() == []
    site.mailweir.start("delayq")
    assert sorted(mail.subject for mail in site.delivered(3)) == ["0", "1", "2"]


@pytest.mark.both_mtas
def test_held_mail_survives_kill_9_of_both_processes_right_after_its_250(site: Site) -> None:
    site.start(hold_all("1h"))
    assert site.burst(5) == [250] * 5
    site.mailweir.kill("milter")
    site.mailweir.kill("delayq")
    site.mailweir.start("milter", "delayq")
    site.mailweir.wait_for_queue(*["delayed"] * 5)
    site.mailweir.output("queue", "flush")
    assert sorted(mail.subject for mail in site.delivered(5)) == ["0", "1", "2", "3", "4"]


def test_a_deleted_schedule_is_rebuilt_with_an_operators_hold_and_pause_in_force(site: Site) -> None:
    site.start(hold_all(0))
    site.mailweir.output("queue", "pause")
    site.burst(2)
    wait_until(lambda: len(site.mailweir.queue()) == 2, "both messages to be listed")
    site.mailweir.output("queue", "hold", site.mailweir.queue()[0]["id"])
    before = [(held["id"], held["state"]) for held in site.mailweir.queue()]

    site.mailweir.kill("delayq")
    schedule = list(site.mailweir.state_dir.glob("schedule.sqlite*"))
    assert schedule
    for path in schedule:
        path.unlink()
    site.mailweir.start("delayq")

    assert stays_true(lambda: [(held["id"], held["state"]) for held in site.mailweir.queue()] == before, seconds=1)
    site.mailweir.output("queue", "resume")
    site.mailweir.wait_for_queue("manual")
    assert [mail.subject for mail in site.delivered(1)] == ["1"]
