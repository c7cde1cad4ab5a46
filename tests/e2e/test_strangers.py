"""Rules on known correspondents, and the commands that teach and forget them."""

import os
import time
from datetime import datetime, timedelta, timezone

import pytest

from harness.config import hold_all, paced, rule, store, table
from harness.maillog import repeated, written
from harness.monitor import Monitor
from harness.redis import Redis
from harness.replay import settled_log
from harness.site import ALICE, Site
from harness.wait import wait_until

KEY = f"user:{ALICE}"
LOGINS = table("addresses", login_domain="example.org")


def strangers(recipients: int, **keys: object) -> str:
    return paced("strangers", per="user", when={"known": False}, recipients=recipients, **keys)


def people(letters: str) -> list[str]:
    return [f"{letter}@example.net" for letter in letters]


def write_to(site: Site, letters: str, login: str = "alice") -> int:
    return site.send(to=people(letters), login=login).code


def reached(site: Site, deliveries: int) -> str:
    return "".join(sorted(to[0] for mail in site.delivered(deliveries) for to in mail.recipients))


def known(site: Site, letters: str = "abcdef", login: str = "alice") -> str:
    [told] = site.mailweir.json("explain", "--user", login, "--recipient", *people(letters))
    return "".join(finding["recipient"][0] for finding in told["recipients"] if finding["known"])


def test_strangers_are_paced_and_only_mail_that_has_left_teaches(site: Site, each_store: str, monitor: Monitor) -> None:
    mailweir = site.mailweir
    site.start(each_store, LOGINS, monitor.section, strangers(2))
    assert write_to(site, "abcd") == 250
    mailweir.wait_for_recipients(*people("cd"))
    assert site.send(to=["A+news@Example.net"], login="alice").code == 250
    assert reached(site, 2).lower() == "aab" and known(site) == "ab" and known(site, login="bob") == ""

    mailweir.output("queue", "delete", "--recipient", "c@example.net", "--yes")
    mailweir.output("queue", "release", "--all", "--yes")
    wait_until(lambda: known(site) == "abd", "the release to teach")
    assert [(row["used"], row["correspondents"]) for row in mailweir.json("usage", ALICE)] == [(3, 3)]
    assert "<c@example.net> is a stranger, and would be held" in mailweir.output(
        "explain", "--user", "alice", "--recipient", "c@example.net")
    assert "strangers does not match: it is only for strangers" in mailweir.output(
        "explain", "--user", "alice", "--recipient", "a@example.net")
    assert [monitor.scrape()[f"recipients_total{{kind={kind}}}"] for kind in ("known", "stranger")] == [1, 4]
    assert "Applies when the recipient is a stranger." in mailweir.output("check")


def test_held_mail_goes_free_once_its_recipient_is_known(site: Site, each_store: str) -> None:
    site.start(each_store, LOGINS, strangers(1))
    for letters in "abbc":
        write_to(site, letters)
    site.mailweir.wait_for_queue(*["paced"] * 3)
    site.mailweir.output("override", "set", "strangers", ALICE, "recipients=2")
    site.mailweir.wait_for_recipients("c@example.net")
    assert reached(site, 3) == "abb"


@pytest.mark.both_mtas
def test_a_stranger_past_the_limit_is_refused_alone(site: Site, each_store: str) -> None:
    site.start(each_store, rule(per="sender", exempt={"known": True}, recipients=2))
    assert site.send(to=people("a")).code == 250
    outcome = site.send(to=people("bcad"))
    assert outcome.code == 250 and list(outcome.refused) == people("cd") and reached(site, 2) == "aab"


def test_mail_that_cannot_be_held_teaches_nothing(site: Site, each_store: str) -> None:
    site.start(each_store, LOGINS, table("queue", max_size=10), strangers(1))
    assert write_to(site, "ab") == 451 and known(site) == ""


def test_correspondents_outlast_a_crash_and_no_address_is_stored(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    file = mailweir.state_dir / ("redis-correspondents" if "redis:" in each_store else "correspondents")
    site.start(each_store, LOGINS, strangers(9))
    write_to(site, "ab")
    wait_until(lambda: file.exists() and KEY.encode() in file.read_bytes(), "them to be saved")
    mailweir.kill("milter")
    mailweir.start("milter")
    assert known(site) == "ab" and b"example.net" not in file.read_bytes()
    assert mailweir.output("forget", "alice") == "Forgot 2 correspondents of 1 key.\n"
    mailweir.stop("milter")
    mailweir.start("milter")
    assert known(site) == ""


def test_a_release_teaches_though_the_milter_is_down(site: Site) -> None:
    site.start(LOGINS, strangers(9), hold_all())
    write_to(site, "a")
    site.mailweir.stop("milter")
    site.mailweir.output("queue", "release", "--all", "--yes")
    site.delivered(1)
    site.mailweir.start("milter")
    wait_until(lambda: known(site) == "a", "the sidecar to tell of it")


def test_nodes_share_correspondents_in_one_round_trip(site: Site, other_site: Site, redis: Redis) -> None:
    for node in site, other_site:
        node.start(store(redis.url), LOGINS, strangers(2), paced(per="user", distinct={"network": 3, "recipient": 9}))
    write_to(site, "ab")
    redis.command("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 1000)
    write_to(other_site, "ba")
    log = redis.command("SLOWLOG", "GET", 1000)
    assert log.split().count("apply") == 1 and "learn" not in log and "example.net" not in log
    assert reached(other_site, 1) == "ab"
    assert "-1" not in [redis.command("PTTL", key) for key in redis.command("KEYS", "*:co*").split()]


def test_an_outage_refuses_nobody_under_accept_and_forgets_nothing(site: Site, redis: Redis) -> None:
    site.start(store(redis.url, on_failure="accept"), LOGINS, rule(per="user", distinct={"recipient": 1}),
               rule("no-strangers", always=True, action="reject", when={"known": False}))
    redis.kill()
    site.mailweir.wait_for_events("store_down")
    assert [site.send(to=people(letters), login="alice").refused for letters in ("ab", "c")] == [{}, {}]
    assert site.mailweir.command("forget", ALICE).returncode == os.EX_TEMPFAIL and known(site) == "abc"
    redis.start()
    site.mailweir.wait_for_events("store_up")
    assert known(site) == "abc"


def test_a_backlog_does_not_go_because_its_rule_now_asks_for_the_known(site: Site) -> None:
    site.start(LOGINS, strangers(1))
    write_to(site, "abc")
    assert "1 held message became manual" in site.mailweir.reload(
        LOGINS, paced("strangers", per="user", when={"known": True}, recipients=1))


def test_a_key_file_keeps_the_secret_out_of_the_store(site: Site) -> None:
    (site.folder / "secret").write_text("one\n")
    site.start(LOGINS, table("correspondents", key_file="secret"), strangers(9))
    write_to(site, "a")
    assert known(site) == "a"
    (site.folder / "secret").write_text("another\n")
    assert "all recipients are strangers" in site.mailweir.command("reload").stderr and known(site) == ""


@pytest.mark.both_mtas
def test_logs_teach_what_has_left_and_forget_takes_it_back(site: Site, each_store: str) -> None:
    mailweir = site.mailweir
    site.start(each_store, LOGINS, hold_all(when={"recipient": people("cd")}))
    for letters in "ab", "c", "d":
        write_to(site, letters)
    write_to(site, "e", "bob")
    site.send(to=people("f"))
    mailweir.output("queue", "release", "--recipient", "d@example.net", "--yes")
    lines = settled_log(site, 4)
    log = site.folder / "old.log"
    now = datetime.fromtimestamp(time.time(), timezone.utc)
    log.write_bytes(written(repeated(lines, [0], now - timedelta(days=20))))

    refused = mailweir.command("learn", str(log))
    assert refused.returncode == os.EX_CONFIG and "no rule" in refused.stderr
    mailweir.reload(each_store, LOGINS, table("correspondents", memory="10d"), strangers(1))
    assert "nothing is learnt" in mailweir.command("learn", str(log)).stderr and known(site) == ""
    mailweir.reload(each_store, LOGINS, strangers(1))
    for letters in "fa":
        write_to(site, letters)
    assert mailweir.json("learn", str(log)) == [{"messages": 4, "too_old": 0, "learnt_from": 3, "earning_keys": 0}]
    assert (known(site), known(site, login="bob")) == ("abdf", "e")
    mailweir.wait_for_recipients("c@example.net")

    assert mailweir.json("forget", KEY, "--since", "1d") == [{"keys": 1, "forgotten": 1}] and known(site) == "abd"
    assert mailweir.json("forget", "user:@example.org") == [{"keys": 2, "forgotten": 4}]
    assert "check the spelling" in mailweir.command("forget", "alcie").stderr
    assert mailweir.command("forget", "client:192.0.2.1").returncode == os.EX_USAGE
