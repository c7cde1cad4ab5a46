"""Limits and lists from a file or SQLite. test_source_servers.py has the other kinds."""

import os
import sqlite3
from contextlib import closing

import pytest

from harness.config import paced, rule, source, table
from harness.maillog import repeated
from harness.monitor import Monitor
from harness.replay import log_of_one_message, replay
from harness.postfix_admin import ENVIRONMENT
from harness.site import ALICE, Site
from harness.wait import wait_until
from harness.webhook import Webhook

PLANS = source(file="plans.csv")
DAILY = rule(per="sender", count=1, recipients=50, override_from="plans")
CAROL = "carol@example.org"


def save(site: Site, text: str, name: str = "plans.csv") -> None:
    (site.folder / name).write_bytes(text.encode())
    os.utime(site.folder / name, (0, 0))  # or mailweir would wait to see that it is whole


def limits(site: Site, address: str = ALICE) -> list[tuple[int | None, str]]:
    return [(row["limit"], row["limit_from"]) for row in site.mailweir.json("usage", f"sender:{address}")]


def test_plans_change_while_running_and_usage_is_kept(site: Site, each_store: str) -> None:
    save(site, f"key,count\n{ALICE},2\n")
    site.start(each_store, source(file="plans.csv", refresh="1s"), DAILY)
    assert site.burst(3) == [250, 250, 451] and site.burst(2, CAROL) == [250, 451]
    save(site, f"key,count\n{ALICE},3\n")
    wait_until(lambda: limits(site) == [(3, "source:plans"), (50, "rule")], "the new plan")
    assert site.burst(2) == [250, 451]
    for command in ("usage", ALICE), ("explain", "--sender", ALICE, "--recipient", CAROL):
        assert "3 of 3 messages in 1h, by source:plans" in site.mailweir.output(*command)


@pytest.mark.both_mtas
def test_a_size_that_only_a_source_limits_is_measured(site: Site) -> None:
    save(site, f"key,size\n{ALICE},\n")
    site.start(PLANS, rule(per="sender", period="message", override_from="plans"))
    assert site.send().code == 250
    save(site, f"key,size\n{ALICE},100\n")
    site.mailweir.output("source", "refresh", "plans")
    assert site.send().code == 552 and site.send(CAROL).code == 250


def test_run_time_overrides_outrank_the_configs_and_those_a_sources(site: Site) -> None:
    save(site, f"key,count,recipients\n{ALICE},2,unlimited\n@example.org,4,\n{CAROL},5,6\n")
    site.start(PLANS, rule(per="sender", count=1, recipients=50, override_from="plans", override={CAROL: {"count": 7}}))
    assert limits(site) == [(2, "source:plans"), (None, "source:plans")]
    assert limits(site, "dan@example.org") == [(4, "source:plans"), (50, "rule")]
    assert limits(site, CAROL)[0] == (7, "config")
    for key in ALICE, CAROL:
        site.mailweir.output("override", "set", "limit", f"sender:{key}", "count=8")
    assert limits(site) == [(8, "run-time"), (None, "source:plans")] and limits(site, CAROL)[0] == (8, "run-time")


def test_a_list_and_a_backlog_follow_their_sources(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    save(site, f"key\n{CAROL}\n", "vip.csv")
    save(site, f"key,count\n{ALICE},1\n")
    site.start(each_store, PLANS, source("vip", file="vip.csv"),
               paced(per="sender", override_from="plans", exempt={"sender": ["source:vip"]}, override={
                   CAROL: {"count": 1}}))
    assert site.burst(2, CAROL) + site.burst(3) == [250] * 5
    mailweir.wait_for_queue("paced", "paced")
    save(site, f"key,count\n{ALICE},2\n")
    mailweir.output("source", "refresh", "plans")
    assert len(site.delivered(4)) == 4
    # Its only limit goes, and that must not let the backlog out.
    save(site, f"key,count\n{CAROL},2\n")
    mailweir.output("source", "refresh", "plans")
    mailweir.wait_for_queue("manual")


@pytest.mark.parametrize("text, reason", [
    (None, "No such file"),
    ("", "no row of headings"),
    ("key,count\n", "suddenly empty"),
    (f"key,count\n{ALICE},many\n", "no row is usable"),
    (f"key,count\n{ALICE},\n", "or all its limits are"),
    ("a@b.example,1\n" * 6 + f"key,count\n{ALICE},5\n", "has it been sorted"),
    (f'key,count\n{ALICE},5\n"carol@exa', "cut short"),
    (f"key,count,size\n{ALICE},5,\ncarol@exa", "cut short"),
    (f"key,daily\n{ALICE},5\n", "column"),
])
def test_a_bad_read_replaces_nothing_and_is_told(site: Site, monitor: Monitor, webhook: Webhook, text: str | None,
                                                 reason: str) -> None:
    mailweir = site.mailweir
    save(site, f"key,count\n{ALICE},2\n")
    site.start(monitor.section, table("notify", webhook=webhook.url), PLANS, DAILY)
    assert monitor.scrape()["source_up{source=plans}"] == 1
    (site.folder / "plans.csv").unlink() if text is None else save(site, text)
    result = mailweir.command("source", "refresh", "plans")
    assert result.returncode == os.EX_TEMPFAIL and reason in result.stdout
    [notice] = webhook.wait_for(1)
    assert (notice["event"], notice["source"]) == ("source_failed", "plans") and reason in notice["text"]

    mailweir.stop("milter")
    mailweir.start("milter")
    assert limits(site)[0] == (2, "source:plans") and mailweir.command("status").returncode == os.EX_TEMPFAIL
    scrape = monitor.scrape()
    assert (scrape["source_up{source=plans}"], scrape["source_rows{source=plans}"]) == (0, 1)


def test_a_source_may_be_emptied_on_purpose(site: Site) -> None:
    save(site, f"key,count\n{ALICE},2\n")
    site.start(PLANS, DAILY)
    save(site, "key,count\n")
    site.mailweir.output("source", "refresh", "plans", "--allow-empty")
    assert limits(site)[0] == (1, "rule")
    site.mailweir.output("source", "refresh", "plans")


def test_a_sheet_reads_as_the_clean_one_however_it_was_saved(site: Site) -> None:
    sheets = [f"key,count\n{ALICE},2\n{CAROL},\n",
              f'\ufeffKey;Count\r\n"{ALICE}";"2"\r\n;\r\n"{CAROL}";\r\n',
              f"sep=;\r\nNote;COUNT;KEY\r\n\"a;\nb \"\"c\"\"\";2,00; Alice@Example.ORG\u00a0\r\n;;{CAROL}",
              f"\r\rkey\tcount\t\r{ALICE}\t2.0\t\r\t\t\r{CAROL}\t\t\r"]
    save(site, sheets[0])
    site.start(PLANS, DAILY)
    for sheet in sheets:
        save(site, sheet)
        [status] = site.mailweir.json("source", "refresh", "plans")
        assert (status["rows"], status["bad_rows"], limits(site)[0][0], limits(site, CAROL)[0][0]) == (2, 0, 2, 1)


def test_bad_rows_are_told_by_their_number_and_the_others_apply(site: Site) -> None:
    save(site, f'key,count\n\na@example.org,"1,000"\nexample.org,5\n{ALICE},2\nb@example.org,0\n,7\n'
               f"c@example.org,1,2\nALICE@example.org,3\nd@example.org,\x1b[2J\n")
    site.start(PLANS, DAILY)
    [status] = site.mailweir.json("source", "list")
    assert [row["row"] for row in status["first_bad_rows"]] == [3, 4, 6, 7, 8, 9, 10] and limits(site)[0][0] == 2
    for command in ("check",), ("source", "list"), ("source", "show", "plans"):
        told = site.mailweir.output(*command)
        assert 'its count is "1,000"' in told and "\x1b" not in told
    assert "source plans has 7 bad rows" in site.mailweir.output("status")


def test_sqlite_is_read_and_never_written(site: Site) -> None:
    with closing(sqlite3.connect(site.folder / "panel.db")) as panel:
        panel.executescript("CREATE TABLE plans (login, n);"
                            f"INSERT INTO plans VALUES ('{ALICE}', 2), ('{CAROL}', NULL)")
    site.start(source(sql=f"sqlite://{site.folder}/panel.db", query="SELECT login AS key, n AS count FROM plans;"),
               source("bad", sql="sqlite://panel.db", query="DELETE FROM plans RETURNING login"), DAILY)
    assert "readonly" in site.mailweir.json("source", "list")[1]["reason"]
    assert site.mailweir.json("source", "refresh", "plans")[0]["rows"] == 2 and limits(site)[0][0] == 2


def test_a_damaged_copy_is_not_used(site: Site) -> None:
    save(site, f"key,count\n{ALICE},2\n")
    site.start(PLANS, DAILY)
    site.mailweir.stop("milter")
    (site.folder / "plans.csv").unlink()
    copy = site.mailweir.state_dir / "sources/plans"
    copy.write_bytes(copy.read_bytes().replace(b"alice", b"carol"))
    site.mailweir.start("milter")
    assert limits(site, CAROL)[0] == (1, "rule") and "it has no rows" in site.mailweir.command("status").stdout


def test_a_source_that_was_never_read_has_no_mail_dropped_or_stranded(
        site: Site, monkeypatch: pytest.MonkeyPatch) -> None:
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    mailweir = site.mailweir
    site.start(paced(per="sender", count=1))
    site.burst(2)
    mailweir.reload(source("vip", file="vip.csv"), paced(per="sender", count=1, when={"sender": ["source:vip"]}),
                    rule(always=True, action="discard", exempt={"sender": ["source:vip"]}))
    assert site.send().code == 451 and [entry["state"] for entry in mailweir.queue()] == ["paced"]
    assert "The source vip fails" in mailweir.command("doctor", "--mta-config", str(site.folder / "mta/etc")).stdout
    save(site, f"key\n{ALICE}\n", "vip.csv")
    mailweir.output("source", "refresh", "vip")
    mailweir.output("override", "set", "pace", ALICE, "count=2")
    assert len(site.delivered(2)) == 2


def test_a_backlog_leaves_when_a_source_exempts_its_sender(site: Site) -> None:
    save(site, f"key\n{CAROL}\n", "vip.csv")
    site.start(source("vip", file="vip.csv"), paced(per="sender", count=1, exempt={"sender": ["source:vip"]}))
    site.burst(3)
    site.mailweir.wait_for_queue("paced", "paced")
    save(site, f"key\n{ALICE}\n", "vip.csv")
    site.mailweir.output("source", "refresh", "vip")
    assert len(site.delivered(3)) == 3


def test_a_backlog_is_stranded_when_the_config_exempts_its_sender_beside_a_source(site: Site) -> None:
    save(site, f"key\n{CAROL}\n", "vip.csv")
    vip = source("vip", file="vip.csv")
    site.start(vip, paced(per="sender", count=1, exempt={"sender": ["source:vip"]}))
    site.burst(3)
    site.mailweir.wait_for_queue("paced", "paced")
    assert "2 held messages became manual" in site.mailweir.reload(
        vip, paced(per="sender", count=1, exempt={"sender": ["source:vip", ALICE]}))


def test_replay_reads_the_sources(site: Site) -> None:
    site.start()
    save(site, f"key,count\n{ALICE},3\n")
    logs = repeated(log_of_one_message(site), [0, 1, 2, 3, 4])
    assert replay(logs, source(file=str(site.folder / "plans.csv")), DAILY).rules["limit"]["refused"] == 2


def test_mail_that_a_bad_row_has_stranded_is_told_of_and_resumes_with_the_row(site: Site, webhook: Webhook) -> None:
    mailweir = site.mailweir

    def set_plan(count: str) -> None:
        save(site, f"key,count\n{ALICE},{count}\n{CAROL},5\n")
        mailweir.output("source", "refresh", "plans")

    save(site, f"key,count\n{ALICE},1\n")
    site.start(table("notify", webhook=webhook.url), PLANS, paced(per="sender", override_from="plans"))
    site.burst(4)
    mailweir.wait_for_queue(*["paced"] * 3)
    set_plan('"1,000"')
    mailweir.wait_for_queue(*["manual"] * 3)
    notice = wait_until(lambda: next((one for one in webhook.taken if one["event"] == "stranded"), None), "the notice")
    assert notice["key"] == f"sender:{ALICE}" and "queue release --stranded" in notice["text"]
    set_plan("2")
    mailweir.wait_for_queue("paced", "paced")
    assert len(site.delivered(2)) == 2
