"""Rules that guard the door: what mail costs, and what the client is told."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.config import hold_all, rule
from harness.message import compose, of_size
from harness.site import ALICE, BOB, Site
from harness.wait import stays_true, wait_until


def people(count: int) -> list[str]:
    return [f"user{n}@example.net" for n in range(count)]


@pytest.mark.both_mtas
def test_the_nth_message_is_delivered_and_the_next_is_told_which_limit_it_met(site: Site) -> None:
    site.start(rule("hourly", per="sender", count=13))
    assert site.burst(13) == [250] * 13
    reply = site.send().reply
    assert str(reply).startswith("451 4.7.1 ")
    assert "hourly" in reply.text and "13" in reply.text
    assert len(site.delivered(13)) == 13


@pytest.mark.both_mtas
def test_a_reject_rule_refuses_for_good(site: Site) -> None:
    site.start(rule(per="sender", count=1, action="reject"))
    assert site.send().code == 250
    assert str(site.send().reply).startswith("550 5.7.1 ")
    assert [event["key"] for event in site.mailweir.events("reject")] == [f"sender:{ALICE}"]


def test_the_strictest_of_several_rules_wins(site: Site) -> None:
    site.start(hold_all(), rule("soft", per="sender", count=1), rule("hard", per="global", count=2, action="reject"))
    assert site.burst(2) == [250, 451]
    assert site.send("carol@example.org").code == 250
    assert site.send().code == 550
    site.mailweir.wait_for_queue("manual", "manual")


@pytest.mark.both_mtas
def test_percent_signs_in_a_reply_reach_the_client(site: Site) -> None:
    site.start(rule(per="sender", count=1, reply="100% used, %s %n %% and 0%"))
    assert site.send().code == 250
    assert "451 4.7.1 100% used, %s %n %% and 0%" in str(site.send().reply)


@pytest.mark.parametrize("text", ["x" * 399 + "!", "%" * 400], ids=["letters", "percent signs"])
@pytest.mark.both_mtas
def test_the_longest_reply_reaches_the_client_whole_at_mail_and_at_rcpt(site: Site, text: str) -> None:
    site.start(rule("mail", always=True, when={"sender": ["carol@example.org"]}, reply=text),
               rule("rcpt", always=True, when={"recipient": [BOB]}, reply=text))
    assert str(site.send("carol@example.org").reply) == str(site.send().reply) == f"451 4.7.1 {text}"


@pytest.mark.both_mtas
def test_a_reply_too_long_for_the_mta_is_cut_short_and_still_tempfails(site: Site) -> None:
    site.start(rule(per="recipient", size="10k", reply="%" * 400))
    recipient = '"' + "%" * 90 + '"@example.net'
    assert site.send(to=[recipient], content=of_size(6000)).code == 250
    assert str(site.send(to=[recipient], content=of_size(6000)).reply).startswith('451 4.7.1 <"%%%')


def test_a_dry_run_delivers_everything_and_logs_what_it_would_have_done(site: Site) -> None:
    site.start(rule(per="sender", count=2, action="reject", dry_run=True))
    assert site.burst(4) == [250] * 4
    assert len(site.delivered(4)) == 4
    assert [event["would"] for event in site.mailweir.events("dry_run")] == ["reject"]
    assert [event["would"] for event in site.mailweir.json("history")] == ["reject", "reject"]


@pytest.mark.both_mtas
def test_each_sender_on_one_connection_pays_for_its_own_completed_mail_only(site: Site) -> None:
    site.start(rule(per="sender", count=1))
    with site.connect() as client:
        assert [client.mail(ALICE).code, client.rcpt(BOB).code, client.command("RSET").code] == [250] * 3
        senders = ["carol@example.org", ALICE, "carol@example.org", ALICE]
        assert [client.send(sender, [BOB], compose()).code for sender in senders] == [250, 250, 451, 451]


@pytest.mark.both_mtas
def test_a_message_to_sixteen_people_costs_one_message_and_sixteen_recipients(site: Site) -> None:
    site.start(rule("messages", per="sender", count=2), rule("recipients", per="sender", recipients=20))
    assert site.send(to=people(16)).refused == {}
    second = site.send(to=people(5))
    assert (second.code, list(second.refused)) == (250, people(5)[4:])


@pytest.mark.both_mtas
def test_a_client_that_meets_refusals_and_gives_up_has_used_nothing(site: Site) -> None:
    site.start(rule(per="sender", recipients=100))
    with site.connect() as client:
        client.mail(ALICE)
        assert [client.rcpt(person).code for person in people(200)] == [250] * 100 + [452] * 100
    outcome = site.send(to=people(100))
    assert (outcome.code, outcome.refused) == (250, {})


@pytest.mark.both_mtas
def test_ten_of_eleven_recipients_get_a_message_from_a_fresh_key(site: Site) -> None:
    site.start(rule(per="sender", recipients=10))
    outcome = site.send(to=people(11))
    assert str(outcome.refused["user10@example.net"]).startswith("452 4.5.3 ")
    assert [sorted(mail.recipients) for mail in site.delivered(1)] == [people(10)]


@pytest.mark.both_mtas
def test_a_recipient_that_the_mta_refuses_costs_nothing(site: Site) -> None:
    site.start(rule(per="sender", recipients=2))
    outcome = site.send(to=["no@such@..", *people(2)])
    assert (outcome.code, list(outcome.refused)) == (250, ["no@such@.."])


@pytest.mark.both_mtas
def test_one_full_mailbox_does_not_stop_the_other_recipients(site: Site) -> None:
    site.start(rule(per="recipient", count=1))
    site.send(to=[BOB])
    site.delivered(1)
    assert list(site.send(to=[BOB, "carol@example.net"]).refused) == [BOB]
    assert site.delivered(2)[1].recipients == ["carol@example.net"]


@pytest.mark.both_mtas
def test_a_recipient_found_over_its_limit_at_the_end_of_data_stops_the_message_at_no_cost(site: Site) -> None:
    site.start(rule(per="recipient", size="10k"))
    assert site.send(to=[BOB], content=of_size(6000)).code == 250
    outcome = site.send(to=["carol@example.net", BOB], content=of_size(6000))
    assert (outcome.code, outcome.refused) == (451, {})
    assert BOB in outcome.reply.text
    assert site.send(to=["carol@example.net"], content=of_size(6000)).code == 250


def test_a_limit_for_the_minute_stops_mail_that_the_hour_has_room_for(site: Site) -> None:
    site.start(rule("short", per="sender", count=30, period="1m"), rule("long", per="sender", count=200))
    assert site.burst(31) == [250] * 30 + [451]
    assert [event["rule"] for event in site.mailweir.events("tempfail")] == ["short"]


def test_a_limit_for_the_hour_stops_mail_after_a_short_window_has_emptied(site: Site) -> None:
    site.start(rule("short", per="sender", count=1, period="1s"), rule("long", per="sender", count=3))
    began = time.monotonic()
    for _ in range(3):
        wait_until(lambda: site.send().code == 250, "room in the short window")
    assert time.monotonic() - began >= 2
    assert stays_true(lambda: site.send().code == 451, seconds=1.5)


def test_count_and_size_limits_are_charged_together_or_not_at_all(site: Site) -> None:
    site.start(rule(per="sender", count=2, size="100K"))
    assert [site.send(content=of_size(k * 1024)).code for k in (50, 51, 1, 1)] == [250, 451, 250, 451]


@pytest.mark.both_mtas
def test_size_is_what_was_received_and_not_what_the_client_declared(site: Site) -> None:
    site.start(rule(per="sender", size=5000))
    assert site.send(f"<{ALICE}> SIZE=10", content=of_size(5001)).code == 552
    assert site.send(f"<{ALICE}> SIZE=9000", content=of_size(5000)).code == 250


def test_size_times_recipients_does_not_overflow_at_four_gigabytes(site: Site) -> None:
    site.start(rule(per="sender", total_size="1G"))
    outcome = site.send(to=people(450), content=of_size(10 << 20))
    assert outcome.code in (451, 452)
    assert site.send(to=people(100), content=of_size(10 << 20)).code == 250


@pytest.mark.parametrize("action", ["tempfail", "quarantine"])
@pytest.mark.both_mtas
def test_a_message_that_can_never_fit_is_refused_for_good(site: Site, action: str) -> None:
    site.start(rule("small", per="sender", size="10k", action=action))
    reply = site.send(content=of_size(20_000)).reply
    assert reply.code == 552 and "small" in reply.text
    assert site.mailweir.spool_files() == []


@pytest.mark.both_mtas
def test_concurrent_clients_get_exactly_the_limit_between_them(site: Site) -> None:
    site.start(rule(per="sender", count=25))
    with ThreadPoolExecutor(8) as pool:
        codes = [code for burst in pool.map(site.burst, [6] * 8) for code in burst]
    assert sorted(codes) == [250] * 25 + [451] * 23
