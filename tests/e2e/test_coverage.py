"""Mail that leaves the site under no rule is reported, with what would cover it."""

import json
import shutil
from textwrap import dedent

import pytest

from harness.config import paced, rule, table
from harness.mailweir import Json
from harness.message import compose
from harness.monitor import Monitor, promtool
from harness.mta import OUTSIDER
from harness.paths import CHECKOUT
from harness.port import LOOPBACK
from harness.postfix_admin import PostfixAdmin
from harness.replay import replay, settled_log
from harness.site import ALICE, BOB, Site

CAROL = "carol@example.org"
LOGINS = paced(per="user", count=100)
STRANGERS = [f"r{number}@example.net" for number in range(20)]


def coverage(site: Site) -> Json:
    return dict(json.loads(site.mailweir.command("status", "--json").stdout)["coverage"])


def figures(found: Json) -> tuple[int, int]:
    return found["uncovered"], found["outbound"]


def warnings(site: Site) -> list[Json]:
    printed = site.mailweir.command("doctor", "--mta-config", str(PostfixAdmin(site).folder), "--json").stdout
    findings = [json.loads(line) for line in printed.splitlines()]
    return [found for found in findings if found["check"] == "coverage" and found["status"] == "warning"]


@pytest.mark.both_mtas
def test_only_outbound_mail_under_no_rule_counts_and_every_view_agrees(site: Site, monitor: Monitor) -> None:
    site.start(monitor.section, table("addresses", own_domains=["example.org"]), LOGINS)
    site.send(login="alice")
    site.send(BOB, [CAROL], source=OUTSIDER)
    site.send(to=[CAROL])
    site.send(to=STRANGERS[:3])
    site.send("news@lists.example.org", STRANGERS[:1])

    found = coverage(site)
    assert figures(found) == (4, 5) and not found["is_large"]
    assert found["sources"] == [{
        "client": LOOPBACK, "listener": str(site.mta.port.number), "local": False, "has_login": False, "recipients": 4,
        "sender_domains": [{"domain": "example.org", "recipients": 3},
                           {"domain": "lists.example.org", "recipients": 1}]}]
    for command in ("status", "report"):
        assert "4 of 5 outbound recipients (80%) were under no rule" in site.mailweir.output(command)
    scraped = monitor.scrape()
    assert (scraped["uncovered_recipients"], scraped["outbound_recipients"]) == (4, 5)
    promtool("check", "metrics", stdin=monitor.request("/metrics")[1])
    replayed = replay(settled_log(site, 5), table("addresses", own_domains=["example.org"]), LOGINS)
    assert figures(replayed.logs["coverage"]) == (4, 5)


def test_inbound_mail_is_not_outbound_though_the_config_names_no_own_domain(site: Site) -> None:
    site.start(LOGINS)
    site.send(BOB, [CAROL], source=OUTSIDER)
    site.send()
    assert figures(coverage(site)) == (1, 1)


def test_a_dry_run_covers_mail_but_a_cap_on_one_message_and_an_exemption_do_not(site: Site) -> None:
    site.start(rule("cap", period="message", recipients=50),
               rule(per="sender", count=9, dry_run=True, exempt={"recipient": [BOB]}))
    site.send(to=[BOB, *STRANGERS[:2]])
    assert figures(coverage(site)) == (1, 3)


@pytest.mark.usefixtures("postfix_commands")
@pytest.mark.parametrize("heading", ["[[identity]]", "[[rule]]"])
@pytest.mark.parametrize("by_command", [False, True], ids=["smtp", "sendmail_command"])
def test_what_doctor_prints_covers_the_mail(site: Site, heading: str, by_command: bool) -> None:
    def send() -> None:
        deliveries = len(site.sink.deliveries)
        if by_command:
            site.mta.sendmail(ALICE, STRANGERS, compose())
        else:
            site.send(to=STRANGERS)
        site.delivered(deliveries + 1)

    site.start(LOGINS)
    assert warnings(site) == []
    send()
    [warning] = warnings(site)
    assert "20 of 20 outbound recipients (100%) were under no rule" in site.mailweir.command("status").stdout
    mend = warning["mend"]
    site.mailweir.reload(LOGINS, dedent(mend[mend.index("    " + heading):].partition("For scripts")[0]))
    send()
    assert figures(coverage(site)) == (20, 40)


def test_many_senders_are_bounded_and_do_not_hide_the_largest(site: Site) -> None:
    site.start()
    with site.connect() as client:
        for number in range(150):
            client.send(f"a@d{number}.example" if number % 3 else ALICE, [BOB], compose())
    [source] = coverage(site)["sources"]
    assert source["recipients"] == 150 and len(source["sender_domains"]) == 3
    assert source["sender_domains"][0]["domain"] == "example.org"


def test_the_figures_outlast_a_restart_and_those_of_status_last_a_day(site: Site) -> None:
    site.mailweir.shift_clock(0)
    site.start()
    site.send()
    site.mailweir.stop("milter")
    site.mailweir.start("milter")
    assert figures(coverage(site)) == (1, 1)
    site.mailweir.shift_clock(26 * 3600)
    assert figures(coverage(site)) == (0, 0)
    assert "1 of 1 outbound recipient (100%) was under no rule" in site.mailweir.output("report", "--since", "7d")


def test_a_damaged_file_is_reported_and_stops_no_mail(site: Site) -> None:
    site.mailweir.state_dir.mkdir()
    file = shutil.copy(CHECKOUT / "tests/formats/8/coverage", site.mailweir.state_dir)
    with open(file, "r+b") as sample:
        sample.truncate(30)
    site.start()
    assert site.send().code == 250 and len(site.mailweir.events("coverage_lost")) == 1
