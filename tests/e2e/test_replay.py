"""What replay makes of the mail in the real MTAs' logs."""

import re
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Callable

import pytest

from harness.config import hold_all, paced, rule, table
from harness.maillog import lines_of, repeated, written
from harness.message import compose, of_size
from harness.mta import OUTSIDER, Mta, Wiring
from harness.paths import CHECKOUT
from harness.postfix import Postfix
from harness.replay import log_of_one_message, replay, settled_log
from harness.sendmail import Sendmail
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until

CAROL, DAVE = "carol@example.net", "dave@example.org"
ALICES_KEY, BOBS_KEY = "user:alice@example.org", "user:bob@example.org"
ONE_DOMAIN = table("addresses", login_domain="example.org")  # Postfix logs a realm, and Sendmail none.


@pytest.mark.both_mtas
def test_a_postmaster_reads_a_safe_limit_off_the_log_and_the_milter_bears_it_out(site: Site) -> None:
    def send_a_days_mail() -> list[int]:
        return [site.send(login=login).code for login in ["alice"] * 5 + ["bob"] * 2]

    site.start(ONE_DOMAIN, rule(per="user", count=3, dry_run=True))
    assert send_a_days_mail() == [250] * 7
    log = site.folder / "mail.log"
    settled_log(site, 7)
    log.write_text(site.mta.log())

    report = site.mailweir.output("replay", str(log))
    assert "limit (a dry run, as if enforced)\n  It applies to 7 messages of 2 keys.\n" in report
    assert "For 1 key: 2 messages refused." in report
    assert re.search(rf"^ +5 +5 +2 +\S+Z +{ALICES_KEY}\n +2 +2 +0 +- +{BOBS_KEY}$", report, re.MULTILINE)
    [(median, most)] = re.findall(r"^ +(\d+) +\d+ +\d+ +(\d+) +3 +count$", report, re.MULTILINE)
    assert (median, most) == ("2", "5")

    site.mailweir.reload(ONE_DOMAIN, rule("chosen", per="user", count=int(most)))
    assert "would have stopped none" in site.mailweir.output("replay", str(log))
    assert send_a_days_mail() == [250] * 7  # so the replay used none of the milter's room
    assert site.send(login="alice").code == 451


def test_the_packaged_config_is_replayed_as_if_enforced(site: Site) -> None:
    site.start()
    found = replay(repeated(log_of_one_message(site), [-30 * 86400] + [0] * 203),
                   (CHECKOUT / "dist/mailweir.toml").read_text())
    assert (found.rules["user-daily"]["held"], found.rules["user-daily"]["longest_wait"]) == (3, 86400)


@pytest.mark.both_mtas
def test_keys_are_those_that_the_milter_used(site: Site) -> None:
    kinds = ("user", "sender", "recipient", "client")
    rules = [rule(kind, per=kind, size=1, dry_run=True) for kind in kinds]
    site.start(*rules)
    site.send("Alice+news@Example.ORG", [BOB, '"a>, size=1, b"@example.net'], login="sales+eu", source=OUTSIDER)
    site.send("", [DAVE], source=OUTSIDER)
    site.mta.sendmail("cron@example.org", [CAROL], compose())
    log = settled_log(site, 3)
    found = replay(log, *(rule(kind, per=kind, count=9) for kind in kinds),
                   rule("local", per="sender", count=9, when={"local": True}))
    live = {(event["rule"], event["key"].replace("\\\\", "\\")) for event in site.mailweir.events("dry_run")}
    assert set(found.keys) == live | {("local", "sender:cron@example.org")}
    assert (found.logs["messages"], found.logs["recipients"], found.logs["not_understood"]) == (3, 4, 0)


@pytest.mark.both_mtas
def test_mail_that_was_refused_or_given_up_and_the_mtas_own_bounces_do_not_count(site: Site) -> None:
    site.start(rule(per="sender", size=3000))
    site.sink.rcpt_replies[CAROL] = "550 5.1.1 No such user"
    assert site.send(content=of_size(4000)).code == 552
    assert site.send(source=OUTSIDER).code != 250
    with site.connect() as client:
        assert (client.mail(ALICE).code, client.rcpt(BOB).code, client.command("RSET").code) == (250, 250, 250)
    site.send(to=[CAROL])
    assert replay(settled_log(site, 1), rule(per="global", count=9)).peaks() == {"global": 1}


@pytest.mark.both_mtas
def test_mail_that_mailweir_held_and_released_counts_once_with_all_its_recipients(site: Site) -> None:
    site.start(hold_all(0, when={"recipient": ["@example.net"]}))
    site.send(to=[BOB, CAROL], content=of_size(5000), login="alice")
    site.send(to=[BOB, DAVE], content=of_size(5000), login="alice")
    found = replay(settled_log(site, 3), ONE_DOMAIN, rule(per="user", count=9), rule("to", per="recipient", count=9))
    assert (found.logs["messages"], found.logs["repeated_messages"]) == (2, 2)
    assert found.peaks(rule="to") == {f"recipient:{BOB}": 2, f"recipient:{CAROL}": 1, f"recipient:{DAVE}": 1}
    assert found.peaks("size")[ALICES_KEY] == pytest.approx(10000, rel=0.1)


@pytest.mark.parametrize("make_first", [Postfix, partial(Sendmail, mc="define(`confDOMAIN_NAME', `first.example')dnl")],
                         ids=["after_postfix", "after_sendmail"])
@pytest.mark.both_mtas
def test_mail_that_passes_a_second_instance_counts_once(site: Site, make_first: Callable[[Wiring], Mta]) -> None:
    with closing(Site(lambda wiring: make_first(replace(wiring, next_hop=site.mta.port)))) as first:
        site.start()
        first.start()
        first.send(login="alice")
        first.send(login="alice")
        site.send(login="bob")
        second_log = [replace(line, host="second") for line in settled_log(site, 3)]
        wait_until(lambda: len(re.findall("status=sent|stat=Sent", first.mta.log())) == 2, "the first hop's log")
        first_log = lines_of(first.mta.log())
    for log in (first_log + second_log, second_log + first_log):
        found = replay(log, ONE_DOMAIN, rule(per="user", count=9))
        assert (found.logs["messages"], found.peaks()) == (3, {ALICES_KEY: 2, BOBS_KEY: 1})


class FilteringPostfix(Postfix):
    """Pipes mail from SMTP clients to a command, as to SpamAssassin. The test submits it again."""

    def _master_cf(self) -> str:
        filtered = super()._master_cf().replace("smtpd\n", "smtpd -o content_filter=filter:\n", 1)
        return filtered + "filter unix - n n - - pipe user=nobody argv=/bin/cat\n"


@pytest.mark.site(make_mta=FilteringPostfix)
def test_mail_that_a_content_filter_submits_again_counts_once(site: Site) -> None:
    site.start()
    content = compose()
    site.send(content=content)
    site.delivered()
    site.mta.sendmail(ALICE, [BOB], content)
    site.mta.sendmail(ALICE, [BOB], compose())
    found = replay(settled_log(site, 2), rule(per="sender", count=9))
    assert (found.logs["messages"], found.logs["repeated_messages"]) == (2, 1)


class AliasingPostfix(Postfix):
    def _main_cf(self) -> str:
        return super()._main_cf() + f"virtual_alias_maps = inline:{{ {{team@mx.example.org = {BOB}, {CAROL}}} }}\n"


@pytest.mark.parametrize("make_mta", [AliasingPostfix, partial(Sendmail, aliases=f"team: {BOB}, {CAROL}\n")])
def test_an_alias_is_one_recipient_as_it_is_to_the_milter(make_mta: Callable[[Wiring], Mta]) -> None:
    with closing(Site(make_mta)) as site:
        site.start()
        log = log_of_one_message(site, ["team@mx.example.org"])
        assert sorted(site.sink.deliveries[0].recipients) == [BOB, CAROL]
    assert replay(log).logs["recipients"] == 1


def test_a_sendmail_process_id_that_is_used_again_does_not_inherit_a_login() -> None:
    with closing(Site(Sendmail)) as site:
        site.start()
        site.send(login="alice")
        site.send()
        log = [replace(line, pid="7") for line in settled_log(site, 2)]
    assert replay(log, rule(per="user", count=9)).peaks() == {"user:alice": 1}


def test_recipients_whose_lines_are_missing_still_count_for_their_sender(site: Site) -> None:
    site.start()
    log = [line for line in log_of_one_message(site, [BOB, CAROL]) if CAROL not in line.text]
    found = replay(log, rule(per="user", recipients=9), rule("to", per="recipient", count=9))
    assert (found.logs["unnamed_recipients"], found.peaks("recipients")) == (1, {ALICES_KEY: 2})
    assert found.peaks(rule="to") == {f"recipient:{BOB}": 1}


def test_two_instances_may_use_one_queue_id_at_once(site: Site) -> None:
    site.start()
    alices = log_of_one_message(site)
    bobs = [replace(line, program=line.program.replace("postfix", "postfix-out"),
                    text=line.text.replace("alice", "bob")) for line in alices]
    log = [line for pair in zip(alices, bobs) for line in pair]
    assert replay(log, rule(per=["user", "sender"], count=9)).peaks() == {
        f"{ALICES_KEY},sender:{ALICE}": 1, f"{BOBS_KEY},sender:bob@example.org": 1}


def test_windows_slide_on_the_logs_clock_and_peaks_are_not_capped_by_the_limit(site: Site) -> None:
    site.start()
    log = repeated(log_of_one_message(site), [0, 600, 1200, 1800, 3700, 90000])
    key = replay(log, rule(per="user", count=2)).keys["limit", ALICES_KEY]
    assert (key["refused"], key["first_hit"], key["peak"]["count"]) == (2, "2024-03-05T12:20:00Z", 4)


def test_a_recipient_past_its_limit_does_not_stop_the_others(site: Site) -> None:
    site.start()
    log = log_of_one_message(site) + log_of_one_message(site, [BOB, CAROL]) + log_of_one_message(site, [CAROL])
    found = replay(log, rule(per="recipient", count=1))
    assert found.of_keys("refused") == {f"recipient:{BOB}": 1, f"recipient:{CAROL}": 1}


def test_held_mail_leaves_oldest_first_at_its_rules_pace(site: Site) -> None:
    site.start()
    alices, bobs = log_of_one_message(site), log_of_one_message(site, [BOB, CAROL, DAVE], "bob")

    # Alice's leave at 0, 1h, 2h and 3h. If the last overtook, the third would wait 3h.
    found = replay(repeated(alices, [0, 0, 0, 7000, 20000]), paced("limit", per="user", count=1))
    assert (found.of_keys("held"), found.of_keys("longest_wait")) == ({ALICES_KEY: 3}, {ALICES_KEY: 7200})

    in_parts = replay(bobs, paced("limit", per="user", count=1, recipients=1)).rules["limit"]
    assert (in_parts["held"], in_parts["longest_wait"]) == (1, 7200)

    daily = paced("daily", per="global", count=3, period="1d")
    both = replay(repeated(alices, [0] * 4), paced(per="user", count=1), daily)
    assert [both.rules[name]["longest_wait"] for name in ("pace", "daily")] == [86400, 86400]
    assert [both.rules[name]["held"] for name in ("pace", "daily")] == [3, 1]


def test_fixed_and_manual_holds_and_the_queues_limits_are_reported(site: Site) -> None:
    site.start()
    log = repeated(log_of_one_message(site), [0] * 8)
    delayed = replay(log, hold_all("10m"), paced(per="user", count=7)).rules
    assert (delayed["review"]["held"], delayed["pace"]["held"], delayed["pace"]["longest_wait"]) == (8, 1, 4200)
    manual = replay(log, paced(per="user", count=3, hold="manual")).rules["pace"]
    assert (manual["held"], manual["longest_wait"]) == (5, None)
    cramped = replay(log, table("queue", max_held=5, lifetime="150m"), paced(per="user", count=1)).rules["pace"]
    assert [cramped[field] for field in ("held", "expired", "queue_full", "longest_wait")] == [5, 3, 2, 7200]


def test_a_key_is_frozen_with_its_backlog_and_stays_so(site: Site) -> None:
    site.start()
    alices, bobs = log_of_one_message(site), log_of_one_message(site, login="bob")
    log = repeated(bobs, [0] * 4) + repeated(alices, [0, 60, 120, 180, 240, 300, 30 * 86400])
    found = replay(log, paced("limit", per="user", count=2, freeze_after=3, dry_run=True))
    assert found.of_keys("frozen_at") == {ALICES_KEY: "2024-03-05T12:04:00Z", BOBS_KEY: None}
    assert found.of_keys("held") == {ALICES_KEY: 3, BOBS_KEY: 2}
    assert found.of_keys("frozen") == {ALICES_KEY: 5, BOBS_KEY: 0}
    assert found.of_keys("longest_wait") == {ALICES_KEY: None, BOBS_KEY: 3600}
    assert found.peaks()[ALICES_KEY] == 6


def test_a_key_is_frozen_although_another_rule_holds_its_mail_first(site: Site) -> None:
    site.start()
    found = replay(repeated(log_of_one_message(site), [0] * 100), paced("limit", per="user", count=10, freeze_after=20),
                   paced("domain", per="recipient_domain", count=3, period="2s"))
    assert found.of_keys("frozen_at") == {ALICES_KEY: "2024-03-05T12:00:00Z"}
    assert found.of_keys("frozen") == {ALICES_KEY: 97}


def test_the_spread_leaves_out_keys_with_limits_of_their_own(site: Site) -> None:
    site.start()
    message = log_of_one_message(site)
    log = [replace(line, text=line.text.replace("alice", f"u{count}"))
           for count in range(1, 22) for line in message * count]
    found = replay(log, rule(per="user", count=5, override={"u21@example.org": "unlimited"}))
    assert found.rules["limit"]["peaks"]["count"] == {"limit": 5, "p50": 10, "p90": 18, "p99": 20, "max": 20}
    assert (found.rules["limit"]["keys"], found.rules["limit"]["keys_hit"], len(found.keys)) == (21, 15, 15)


def test_rules_that_logs_cannot_judge_are_named_and_stop_nothing(site: Site) -> None:
    site.start()
    found = replay(log_of_one_message(site) * 2, rule(per="user", count=1),
                   rule("script", always=True, action="reject", when={"missing": ["header:X-Script"]}),
                   rule("port", always=True, action="reject", exempt={"listener": ["587"]}))
    assert "header" in found.rules["script"]["not_judged"] and "listener" in found.rules["port"]["not_judged"]
    assert found.of_keys("refused") == {ALICES_KEY: 1}


def test_a_senders_text_cannot_steer_the_terminal(site: Site) -> None:
    site.start(rule(per="sender", count=9))
    log = site.folder / "mail.log"
    log.write_bytes(written(log_of_one_message(site)).replace(b"from=<alice", b"from=<\x1b[2j\xff"))
    report = site.mailweir.output("replay", str(log))
    assert r"sender:\\x1B[2j" in report and report.replace("\n", "").isprintable()
