"""Changing the config while mail flows."""

import os
import signal

import pytest

from harness import config
from harness.config import hold_all, paced, rule
from harness.sink import Sink
from harness.site import ALICE, Site


def test_raising_a_limit_from_ten_to_twelve_after_eight_messages_leaves_four(site: Site) -> None:
    site.start(rule(per="sender", count=10))
    site.burst(8)
    site.mailweir.reload(rule(per="sender", count=12))
    assert site.burst(5) == [250] * 4 + [451]


def test_sighup_applies_a_new_limit_and_keeps_the_counters(site: Site) -> None:
    site.start(rule(per="sender", count=2))
    site.burst(2)
    site.mailweir.configure(rule(per="sender", count=3))
    for process in site.mailweir.processes.values():
        process.send_signal(signal.SIGHUP)
    assert {event.module for event in site.mailweir.wait_for_events("reload", 2)} == {"milter", "delayq"}
    assert site.burst(2) == [250, 451]


def test_a_reload_reads_list_files_again(site: Site) -> None:
    bulk_senders = site.mailweir.config_file.with_name("bulk.txt")
    bulk_senders.write_text("news@example.org\n")
    site.start(rule(per="sender", count=1, exempt={"sender": ["file:bulk.txt"]}))
    assert site.burst(2) == [250, 451]
    bulk_senders.write_text(f"{ALICE}\n")
    site.mailweir.output("reload")
    assert site.burst(2) == [250, 250]


def test_a_misspelt_key_is_named_with_its_line_and_the_old_rules_stay(site: Site) -> None:
    site.start(rule(per="sender", count=1))
    site.mailweir.configure(rule(per="sender", count=5, recipeints=5))
    line = site.mailweir.config_file.read_text().splitlines().index("recipeints = 5") + 1
    for command in ("check", "reload"):
        result = site.mailweir.command(command)
        assert result.returncode == os.EX_CONFIG
        assert f"mailweir.toml:{line}" in result.stderr
        assert "recipeints" in result.stderr and "recipients" in result.stderr
    assert site.burst(2) == [250, 451]


def test_sighup_with_a_bad_file_is_logged_and_the_old_rules_stay(site: Site) -> None:
    site.start(rule(per="sender", count=1))
    site.mailweir.configure(rule(per="sender", count=0))
    site.mailweir.processes["milter"].send_signal(signal.SIGHUP)
    site.mailweir.wait_for_events("reload_failed")
    assert site.burst(2) == [250, 451]


def test_a_message_that_is_being_sent_during_a_reload_is_not_lost(site: Site) -> None:
    site.start(paced(per="sender", count=5))
    with site.connect() as client:
        client.mail(ALICE)
        client.rcpt(ALICE)
        site.mailweir.reload(hold_all(0))
        assert client.data(b"Subject: Midway\r\n\r\nHello.\r\n").code == 250
    assert [mail.subject for mail in site.delivered(1)] == ["Midway"]


def test_paced_mail_whose_rule_is_removed_waits_for_an_operator(site: Site) -> None:
    site.start(paced(per="sender", count=1))
    site.burst(3)
    site.mailweir.wait_for_queue("paced", "paced")
    report = site.mailweir.reload()
    assert "2" in report and "manual" in report
    site.mailweir.wait_for_queue("manual", "manual")
    assert len(site.delivered(1)) == 1


@pytest.mark.parametrize("keys", [
    {"count": 1, "when": {"sender": ["file:bulk.txt"]}},
    {"count": "unlimited", "override": {"file:bulk.txt": {"count": 1}}}], ids=["when", "override"])
def test_paced_mail_whose_list_is_emptied_waits_for_an_operator(
        site: Site, each_store: str, keys: dict[str, object]) -> None:
    bulk_senders = site.mailweir.config_file.with_name("bulk.txt")
    bulk_senders.write_text(f"{ALICE}\nnews@example.org\n")
    site.start(each_store, paced("pace", per="sender", **keys))
    site.burst(11)
    site.burst(2, "news@example.org")
    site.mailweir.wait_for_queue(*["paced"] * 11)
    bulk_senders.write_text("news@example.org\n")
    assert "10 held messages became manual" in site.mailweir.output("reload")
    bulk_senders.write_text("")
    assert site.mailweir.json("reload")[0]["became_manual"] == 1
    assert "no longer limits it" in site.mailweir.wait_for_queue(*["manual"] * 11)[0]["reason"]
    assert len(site.delivered(2)) == 2
    site.mailweir.output("queue", "release", "--state", "Manual", "--yes")
    assert len(site.delivered(13)) == 13


def test_paced_mail_whose_override_is_deleted_waits_though_another_rule_exempts_it(site: Site) -> None:
    others = paced("all", per="sender", count=9, override={ALICE: "unlimited"}), hold_all(when={"bounce": True})
    site.start(paced(per="sender", count="unlimited", override={ALICE: {"count": 1}}), *others)
    site.burst(3)
    site.burst(1, "")
    site.mailweir.wait_for_queue("paced", "paced", "manual")
    assert "2 held messages became manual" in site.mailweir.reload(paced(per="sender", count="unlimited"), *others)
    site.mailweir.output("queue", "release", "--stranded", "--yes")
    assert len(site.delivered(3)) == 3 and site.mailweir.wait_for_queue("manual")[0]["sender"] == ""


def test_mail_whose_relay_is_removed_waits_for_an_operator(site: Site, relay: Sink) -> None:
    site.start(config.relay("bulk", relay.port.address), paced(per="sender", count=1, relay="bulk"))
    site.burst(2)
    site.mailweir.wait_for_events("hold")
    assert "manual" in site.mailweir.reload(paced(per="sender", count=2))
    site.mailweir.wait_for_queue("manual")
    assert len(site.delivered(1)) == 1


def test_paced_mail_that_no_longer_fits_its_limit_waits_for_an_operator(site: Site) -> None:
    site.start(paced(per="sender", count=1, size="1M"))
    site.burst(2)
    site.mailweir.wait_for_queue("paced")
    assert "manual" in site.mailweir.reload(paced(per="sender", count=1, size=100))
    site.mailweir.wait_for_queue("manual")
