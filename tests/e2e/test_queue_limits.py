"""Mail that needs holding is tempfailed when the queue has no room, and then costs nothing."""

import json
import os

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.fleet import Fleet
from harness.mailweir import Mailweir
from harness.message import of_size
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

CROWD = [f"someone-with-a-long-address-{number}@example.net" for number in range(100)]


def size_in_status(mailweir: Mailweir) -> int:
    return int(json.loads(mailweir.command("status", "--json").stdout)["queue"]["size"])


@pytest.mark.both_mtas
def test_a_key_with_a_full_backlog_is_tempfailed_at_no_cost_while_other_keys_are_held(site: Site) -> None:
    site.start(table("queue", max_held=2), paced(per="sender", count=1), rule("door", per="sender", count=4))
    assert site.burst(6) == [250] * 3 + [451] * 3
    assert site.burst(2, "carol@example.org") == [250, 250]
    site.mailweir.wait_for_queue("paced", "paced", "paced")
    site.mailweir.output("queue", "delete", "--all", "--yes")
    # The door has counted three messages, not six.
    assert site.burst(2) == [250, 451]
    assert site.mailweir.events("tempfail")[-1]["rule"] == "door"


def test_one_key_gets_at_most_a_tenth_of_the_queue(site: Site) -> None:
    site.start(table("queue", max_size="1M"), paced(per="sender", count=1))
    assert [site.send(content=of_size(40_000)).code for _ in range(4)] == [250, 250, 250, 451]


def test_a_full_queue_tempfails_every_key(site: Site) -> None:
    site.start(table("queue", max_size="1M"), paced(per="sender", count=1))
    senders = [f"user{n}@example.org" for n in range(12)]
    assert [site.send(sender).code for sender in senders] == [250] * 12
    assert [site.send(sender, content=of_size(90_000)).code for sender in senders] == [250] * 11 + [451]


def test_envelopes_count_towards_max_size_and_the_shares(site: Site) -> None:
    mailweir = site.mailweir
    site.start(table("queue", max_size=200_000), paced(per="sender", count=1, when={"sender": ALICE}),
               hold_all(when={"sender": BOB}))
    site.send()
    assert [site.send(to=CROWD).code for _ in range(3)] == [250, 250, 451]
    assert "tenth of max_size" in mailweir.events("tempfail")[-1]["reason"]
    codes = [site.send(BOB, CROWD).code for _ in range(30)]
    assert codes[-1] == 451
    wait_until(lambda: len(mailweir.queue()) == 2 + codes.count(250), "the mail to be listed")
    assert 150_000 < mailweir.spool_size() <= 200_000
    assert size_in_status(mailweir) == mailweir.spool_size()

    mailweir.close()
    (mailweir.state_dir / "schedule.sqlite").unlink()
    mailweir.start("milter", "delayq")
    assert site.send(BOB, CROWD).code == 451
    assert size_in_status(mailweir) == mailweir.spool_size()


@pytest.mark.parametrize("fleet", ["file"], indirect=True)
def test_envelopes_count_in_a_shared_queue(fleet: Fleet, redis: Redis) -> None:
    fleet.start(store(redis.url), hold_all(), max_size=20_000)
    assert fleet.sites[0].send(to=CROWD).code == 250
    fleet.nodes[1].wait_for_queue("manual")
    [stored] = fleet.stored()
    size = (fleet.folder / "mail" / stored).stat().st_size
    assert size_in_status(fleet.nodes[1]) == size > 5000
    fleet.nodes[1].output("queue", "delete", "--all", "--yes")
    assert size_in_status(fleet.nodes[2]) == 0


def test_a_nearly_full_disk_stops_only_mail_that_needs_holding(site: Site) -> None:
    site.start(table("queue", min_free="1000000G"), hold_all(when={"sender": ["carol@example.org"]}))
    assert site.send("carol@example.org").code == 451
    assert site.send("dave@example.org").code == 250
    assert site.mailweir.spool_files() == []


def test_explain_usage_and_status_tell_of_a_full_share(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    sections = each_store, table("queue", max_held=2), paced(per="sender", count=1)
    site.start(*sections)
    site.burst(2)
    [told] = mailweir.json("explain", "--sender", ALICE, "--recipient", BOB)
    assert told["recipients"][0]["verdict"] == "quarantine"
    assert mailweir.output("status").startswith("ok\n")
    site.burst(1)
    reason = f"sender:{ALICE} has reached its max_held of 2"
    for _ in "before a restart", "after it":
        [told] = mailweir.json("explain", "--sender", ALICE, "--recipient", BOB)
        assert told["queue_full"] == mailweir.json("usage", ALICE)[0]["queue_full"] == reason
        status = mailweir.command("status")
        assert status.returncode == os.EX_TEMPFAIL and reason in status.stdout
        nagios = mailweir.command("status", "--nagios")
        assert nagios.returncode == 1
        assert f"WARNING: the queue is full for 1 key; full: sender:{ALICE} |" in nagios.stdout
        mailweir.stop("milter")
        mailweir.start("milter")
    refusal = site.send().reply
    assert told["recipients"][0]["reply"] == f"{refusal.code} {refusal.text}"

    mailweir.reload(*sections, table("status", full_keys="never"))
    assert mailweir.json("status")[0]["full_keys"] == [{"key": f"sender:{ALICE}", "reason": reason}]
    mailweir.output("queue", "delete", mailweir.queue()[0]["id"])
    assert mailweir.json("status")[0]["full_keys"] == []


def test_explain_and_status_tell_of_a_nearly_full_disk(site: Site) -> None:
    site.start(table("queue", min_free="1000000G"), hold_all())
    assert "min_free" in site.mailweir.output("explain", "--recipient", BOB)
    assert site.mailweir.command("status").stdout.startswith("degraded: the queue takes no more mail")
