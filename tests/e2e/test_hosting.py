"""Caps on one message, conditions on headers, PHP tenants, discards, ramps, replies and included files."""

import os

import pytest

from harness.config import hold_all, paced, rule, table
from harness.maillog import repeated
from harness.message import compose, of_size
from harness.monitor import Monitor
from harness.replay import log_of_one_message, replay
from harness.site import ALICE, BOB, Site

CAROL = "carol@example.net"


def people(count: int) -> list[str]:
    return [f"r{number}@example.net" for number in range(count)]


def reached(site: Site, deliveries: int) -> list[str]:
    return sorted(to for mail in site.delivered(deliveries) for to in mail.recipients)


@pytest.mark.both_mtas
def test_a_cap_refuses_the_51st_recipient_and_the_next_message_starts_afresh(site: Site, each_store: str) -> None:
    site.start(each_store, table("addresses", login_domain="example.org"),
               rule(per="user", period="message", recipients=50, override={"bob": {"recipients": 500}}))
    with site.connect(login="alice") as client:
        for _ in range(2):
            outcome = client.send(ALICE, people(51), compose())
            assert outcome.code == 250 and list(outcome.refused) == ["r50@example.net"]
            assert outcome.refused["r50@example.net"].code == 452
    assert site.send(to=people(60), login="bob").refused == {}
    assert "at most 500 recipients in one message, by a config override" in site.mailweir.output("usage", "user:bob")
    assert site.mailweir.json("top") == []


@pytest.mark.both_mtas
def test_a_cap_on_size_refuses_for_good_or_holds(site: Site) -> None:
    site.start(rule("large", period="message", size=5000),
               paced("wide", period="message", total_size=6000, hold="manual"))
    assert [site.send(content=of_size(size)).code for size in (5001, 4000)] == [552, 250]
    assert site.send(to=[BOB, CAROL], content=of_size(4000)).code == 250
    site.mailweir.wait_for_recipients(BOB, CAROL)
    assert reached(site, 1) == [BOB]


@pytest.mark.both_mtas
def test_a_flood_is_dropped_without_bounces(site: Site, each_store: str, monitor: Monitor) -> None:
    site.start(each_store, monitor.section, rule(per="sender", count=1, action="discard"))
    assert site.burst(2) == [250, 250]
    [line] = site.mailweir.events("discard")
    assert (line["rule"], line["key"], line["to"]) == ("limit", f"sender:{ALICE}", f"<{BOB}>")
    assert [mail.subject for mail in site.delivered(1)] == ["0"] and site.mailweir.spool_files() == []
    assert site.mailweir.json("explain", "--sender", ALICE, "--recipient", BOB)[0]["recipients"][0][
        "verdict"] == "discard"
    assert monitor.scrape()["verdicts_total{verdict=discard}"] == 1


@pytest.mark.both_mtas
def test_one_recipient_is_dropped_one_held_and_one_delivered(site: Site) -> None:
    site.start(rule(always=True, action="discard", when={"recipient": [BOB]}), hold_all(when={"recipient": [CAROL]}))
    assert site.send(to=[BOB, CAROL, ALICE]).code == 250
    site.mailweir.wait_for_recipients(CAROL)
    assert site.send(to=[ALICE, BOB]).code == 250 and reached(site, 2) == [ALICE, ALICE]
    site.mailweir.output("queue", "release", "--all", "--yes")
    assert reached(site, 3) == [ALICE, ALICE, CAROL]


def test_frozen_mail_is_not_dropped_and_refused_mail_uses_nothing_up(site: Site, each_store: str) -> None:
    site.start(each_store, rule(per="sender", count=1, action="discard"), rule("large", period="message", size=2000))
    assert site.send(content=of_size(3000)).code == 552 and site.send().code == 250
    site.mailweir.output("freeze", f"sender:{ALICE}")
    site.send()
    site.mailweir.wait_for_queue("frozen")
    assert reached(site, 1) == [BOB] and site.mailweir.events("discard") == []


@pytest.mark.both_mtas
def test_each_php_tenant_has_one_allowance(site: Site, each_store: str) -> None:
    site.start(each_store, rule(per="php_user", count=1))
    scripts = ["33:a.php", "33:b.php", "34:a.php", "a.php", "a.php"]
    assert [site.send(content=compose(headers=f"X-PHP-Originating-Script: {script}\r\n".encode())).code
            for script in scripts] == [250, 451, 250, 250, 250]
    assert [row["used"] for row in site.mailweir.json("usage", "php_user:33")] == [1]


@pytest.mark.both_mtas
def test_a_cap_that_is_known_only_at_the_end_is_not_met_by_sending_again(site: Site) -> None:
    site.start(rule(per="php_user", period="message", recipients=1))
    assert site.send(to=people(2), content=compose(headers=b"X-PHP-Originating-Script: 33:a.php\r\n")).code == 552


@pytest.mark.both_mtas
def test_a_header_is_matched_as_a_reader_sees_it(site: Site) -> None:
    site.start(rule(always=True, action="reject", when={"header": {"Subject": ["*prize*", "gr\u00fc\u00dfe aus *"]}},
                    exempt={"header": {"List-Id": ["*"]}}))
    subjects = ["Your PRIZE", "=?utf-8?b?WW91ciBwcml6ZQ==?=", "=?utf-8?q?pri?=\r\n =?utf-8?q?ze?=",
                "=?iso-8859-1?q?GR=DC=DFE_aus_Bonn?=", "Gr\u00fc\u00dfe\r\n aus Bonn", "Your price"]
    assert [site.send(content=compose(subject)).code for subject in subjects] == [550] * 5 + [250]
    assert site.send(content=compose("prize", headers=b"list-id: <a.example.org>\r\n")).code == 250
    [told] = site.mailweir.json("explain", "--sender", ALICE, "--recipient", BOB, "--header", "Subject: a prize")
    assert told["recipients"][0]["verdict"] == "reject"


def test_held_mail_keeps_the_header_that_it_is_paced_for(site: Site) -> None:
    site.start(paced(per="sender", count=1, when={"header": {"Subject": ["news*"]}}))
    for subject in "news 1", "news 2", "news 3", "other":
        site.send(content=compose(subject))
    site.mailweir.output("override", "set", "pace", ALICE, "count=2")
    assert sorted(mail.subject for mail in site.delivered(3)) == ["news 1", "news 2", "other"]
    site.mailweir.wait_for_queue("paced")


@pytest.mark.both_mtas
def test_a_new_key_begins_low_and_its_backlog_leaves_as_the_limit_grows(site: Site, each_store: str) -> None:
    site.start(each_store, paced(per="sender", count=20, ramp="30d"))
    site.burst(4)
    site.mailweir.wait_for_queue("paced", "paced")
    [row] = site.mailweir.json("usage", ALICE)
    assert (row["used"], row["limit"]) == (2, 2) and row["ramp_ends"]
    site.mailweir.reload(each_store, paced(per="sender", count=20, ramp={"over": "1m", "from": "5%"}))
    assert len(site.delivered(3)) >= 3


@pytest.mark.both_mtas
def test_a_reply_tells_the_figures_and_keeps_other_braces(site: Site) -> None:
    site.start(rule(per="sender", count=1, reply="{rule}: {used} of {limit} a {period}, 100% {x} {} {retry_at}"))
    site.send()
    [row] = site.mailweir.json("usage", ALICE)
    assert f"limit: 1 of 1 a 1h, 100% {{x}} {{}} {row['next_free']}" in site.send().reply.text


def test_included_files_are_one_config_and_errors_name_theirs(site: Site) -> None:
    mailweir = site.mailweir
    folder = site.folder / "conf.d"
    folder.mkdir()
    (folder / "list").write_text(ALICE)
    (folder / "20.toml").write_text(rule("second", per="sender", count=1, when={"sender": ["file:list"]}))
    (folder / "10.toml").write_text(table("queue", lifetime="2d") + rule("first", per="sender", count=9))
    (folder / "10.toml~").write_text("not read")
    mailweir.top_keys = 'include = ["conf.d/*.toml", "absent/*.toml"]\n'
    site.start(table("queue", max_held=5), rule("main", per="sender", count=9))
    assert site.burst(2) == [250, 451]
    assert [row["rule"] for row in mailweir.json("usage", ALICE)] == ["main", "first", "second"]

    for text, complaint in [("\n" + rule(per="sender", cuont=1), '30.toml:6: unknown key "cuont"'),
                            ("[queue]\nmax_held = 6", "30.toml:2: max_held: it is set in"),
                            ("[[rule]", "30.toml:1"), (rule("main", per="sender", count=1), "30.toml:1"),
                            ('state_dir = "x"', "only the main config file")]:
        (folder / "30.toml").write_text(text)
        result = mailweir.command("reload")
        assert result.returncode == os.EX_CONFIG and complaint in result.stderr
    assert site.send().code == 451


def test_replay_models_caps_discards_and_ramps(site: Site) -> None:
    site.start()
    logs = repeated(log_of_one_message(site, [BOB, CAROL]), [0, 1, 2, 3])
    assert replay(logs, rule(period="message", recipients=1)).rules["limit"]["refused"] == 4
    assert replay(logs, rule(per="user", count=1, action="discard")).rules["limit"]["discarded"] == 3
    assert replay(logs, rule(per="user", count=30, ramp="7d")).rules["limit"]["refused"] == 1
