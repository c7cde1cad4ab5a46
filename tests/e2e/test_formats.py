"""Samples of each stored format, as the first release of each version wrote them. Never change one: add another."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from harness.config import hold_all, paced, rule, source, store, table
from harness.paths import CHECKOUT, PROGRAM
from harness.redis import Redis, RedisFarm
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import Caller, Web
from harness.webhook import Webhook

SAMPLES = CHECKOUT / "tests/formats"
VERSIONS = ["1", "2"]
WRITTEN = datetime.fromisoformat("2100-01-01T00:00:00Z")
RULES = (paced(per="sender", count=1), hold_all(when={"sender": "moderated@example.org"}))
STATES = ("manual", "paced", "frozen", "manual")


def check_held_mail(site: Site) -> None:
    """Each sample has an operator's hold, a partly deleted message, a freeze, an override and a pause."""
    mailweir = site.mailweir
    held, partly_deleted, *_ = mailweir.wait_for_queue(*STATES)
    assert (held["reason"], partly_deleted["recipients"]) == ("held by an operator", [BOB])
    assert [row["key"] for row in mailweir.json("frozen")] == ["sender:thief@example.org"]
    assert [row["limits"] for row in mailweir.json("override", "list")] == [{"count": 7}]
    assert mailweir.json("status")[0]["queue"]["paused"]
    wait_until(lambda: [row["held"] for row in mailweir.json("usage", ALICE)] == [2], "the index to have all mail")
    assert len(mailweir.json("queue", "list", "--key", ALICE)) == 2
    wait_until(lambda: sorted(entry["subject"] for entry in mailweir.queue()) == [
        "frozen", "held", "moderated", "paced"], "all entries to have their subjects")
    assert [entry["subject"] for entry in mailweir.json("queue", "list", "--subject", "MOD*")] == ["moderated"]
    mailweir.output("queue", "release", "--all", "--yes")
    mailweir.output("queue", "resume")
    assert sorted(mail.subject for mail in site.delivered(4)) == ["frozen", "held", "moderated", "paced"]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("with_schedule", [True, False])
def test_a_state_dir(site: Site, with_schedule: bool, version: str) -> None:
    left_out = shutil.ignore_patterns("webhook", *([] if with_schedule else ["schedule.*"]))
    shutil.copytree(SAMPLES / version / "state", site.mailweir.state_dir, ignore=left_out)
    site.start(*RULES)
    check_held_mail(site)
    assert len(site.mailweir.events("rebuild_schedule")) == (0 if with_schedule else 1)


def test_a_schedule_with_classes(site: Site) -> None:
    shutil.copytree(SAMPLES / "2/state", site.mailweir.state_dir)
    shutil.copy(SAMPLES / "6/schedule.sqlite", site.mailweir.state_dir)
    site.start(*RULES)
    check_held_mail(site)
    assert site.mailweir.events("rebuild_schedule") == []


def test_counters_and_notices_for_the_webhook(site: Site, webhook: Webhook) -> None:
    if b"libasan" in PROGRAM.read_bytes():
        pytest.skip("libfaketime cannot be preloaded ahead of AddressSanitizer")
    shutil.copytree(SAMPLES / "1/state", site.mailweir.state_dir)
    site.mailweir.shift_clock(int(WRITTEN.timestamp() - time.time()) + 600)
    site.start(table("notify", webhook=webhook.url), *RULES)
    assert [row["used"] for row in site.mailweir.json("usage", ALICE)] == [1]
    assert wait_until(lambda: webhook.taken, "the post")[0]["key"] == f"sender:{ALICE}"


def test_a_freeze_that_waits_for_its_program(site: Site) -> None:
    shutil.copytree(SAMPLES / "3/on_freeze", site.mailweir.state_dir / "on_freeze")
    site.start(paced("r", per="sender", count=1, freeze_after=1, on_freeze=["/bin/true"]))
    assert site.mailweir.wait_for_events("on_freeze")[0]["key"] == f"sender:{ALICE}"


def test_directives_with_appended_changes(site: Site) -> None:
    """It has a freeze, another that was thawed, and an override, each in a batch of its own."""
    site.mailweir.state_dir.mkdir()
    shutil.copy(SAMPLES / "4/directives", site.mailweir.state_dir)
    site.start(*RULES)
    assert [row["key"] for row in site.mailweir.json("frozen")] == ["sender:thief@example.org"]
    assert [row["limits"] for row in site.mailweir.json("override", "list")] == [{"count": 7}]


def test_the_copy_of_a_source(site: Site) -> None:
    shutil.copytree(SAMPLES / "3/sources", site.mailweir.state_dir / "sources")
    site.start(source(file="absent.csv"), paced(per="sender", count=1, override_from="plans"))
    assert [row["limit"] for row in site.mailweir.json("usage", f"sender:{ALICE}")] == [7]


@pytest.mark.parametrize("files, dump", [("1", "1"), ("1", None), ("2", "2"), ("2", None), ("2", "6")])
def test_a_shared_queue(site: Site, farm: RedisFarm, files: str, dump: str | None) -> None:
    shutil.copytree(SAMPLES / files / "shared", site.folder / "shared")
    url = f"file://{site.folder}/shared"
    redis = farm.server(started=False)
    if dump:
        shutil.copy(SAMPLES / dump / "dump.rdb", redis.socket.parent)
    redis.start()
    if dump:
        redis.command("HSET", "{mailweir}:v1:queue:state", "url", url)
    site.start(store(redis.url), table("queue", shared=url), *RULES)
    wait_until(lambda: site.mailweir.json("frozen"), "the milter to learn of the freeze")
    check_held_mail(site)
    assert len(site.mailweir.events("rebuild_schedule")) == (0 if dump else 1)


def test_the_nodes_and_the_credentials_in_redis(site: Site, farm: RedisFarm) -> None:
    redis = farm.server(started=False)
    shutil.copy(SAMPLES / "11/dump.rdb", redis.socket.parent)
    redis.start()
    site.start(store(redis.url))
    wait_until(lambda: [token["name"] for token in site.mailweir.json("token", "list")] == ["panel"], "the token")
    wait_until(lambda: "mx1.example.org" in site.mailweir.command("node", "list").stdout, "the sample's node")


def test_a_nodes_copy_of_the_correspondents_refills_an_emptied_redis(site: Site, farm: RedisFarm) -> None:
    shutil.copytree(SAMPLES / "11/state", site.mailweir.state_dir)
    site.start(store(farm.server().url), table("correspondents", memory="3650d"),
               paced(per="user", when={"known": False}, count=5))
    site.mailweir.wait_for_events("store_refilled")
    assert [row["correspondents"] for row in site.mailweir.json("usage", "user:alice@example.org")] == [1]


def file_of_shared_url(version: str) -> str:
    """At first it had no version: it was the URL alone."""
    return "file:///mnt/mail/held\n" if version == "1" else (SAMPLES / version / "state-shared").read_text()


@pytest.mark.parametrize("version", VERSIONS)
def test_the_url_of_a_queue_that_was_shared(site: Site, version: str) -> None:
    site.mailweir.state_dir.mkdir()
    (site.mailweir.state_dir / "shared").write_text(file_of_shared_url(version))
    site.start()
    assert site.mailweir.events("left_shared")[0]["url"] == "file:///mnt/mail/held"


@pytest.mark.parametrize("version", VERSIONS)
def test_that_url_still_guards_a_bare_mount_point_and_is_written_anew(site: Site, redis: Redis, version: str) -> None:
    def sample(of_version: str) -> str:
        return file_of_shared_url(of_version).replace("/mnt/mail", str(site.folder))

    file = site.mailweir.state_dir / "shared"
    for folder in (file.parent, site.folder / "held"):
        folder.mkdir()
    file.write_text(sample(version))
    site.start(store(redis.url), table("queue", shared=f"file://{site.folder}/held"))
    assert "is it mounted" in site.mailweir.wait_for_events("shared_down")[0]["reason"]
    shutil.copy(SAMPLES / version / "shared/format", site.folder / "held")
    wait_until(lambda: file.read_text() == sample(VERSIONS[-1]), "the file to be in the latest format")


def test_that_url_in_a_later_format_stops_the_sidecar(site: Site) -> None:
    site.mailweir.configure()
    site.mailweir.state_dir.mkdir()
    (site.mailweir.state_dir / "shared").write_text("mailweir shared 2\n")
    result = site.mailweir.command("delayq")
    assert result.returncode == os.EX_DATAERR and "shared is not in format 1" in result.stderr


def test_the_feedback_file(site: Site) -> None:
    """It has a place at the end of feedback.log, a provider's counts, and the login of the mail that is deferred."""
    log, file = site.folder / "mail.log", site.mailweir.state_dir / "feedback.sqlite"
    file.parent.mkdir()
    shutil.copy(SAMPLES / "3/feedback.sqlite", file)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE place SET log = ?", [bytes(log)])
    lines = (SAMPLES / "3/feedback.log").read_text()
    deferred = next(line for line in lines.splitlines(True) if "status=deferred" in line)
    bounced = deferred[15:].replace("status=deferred", "status=bounced").replace("said: ", "said: 550 No such user ")
    log.write_text(lines + time.strftime("%b %e %T") + bounced)
    site.start(table("feedback", log=str(log)), rule(per="user", failures=5))
    wait_until(lambda: int(site.mailweir.json("usage", f"user:{ALICE}")[0]["used"]) == 1, "the bounce to count")
    wait_until(lambda: [[row[name] for name in ("provider", "sent", "deferred", "bounced")]
                        for row in site.mailweir.json("providers")] == [["bigmail.example", 1, 1, 1]], "the counts")


def test_history_audit_and_credentials(tmp_path: Path) -> None:
    with Web.without_mta(tmp_path) as web:
        web.mailweir.state_dir.mkdir()
        for name in ("history.sqlite", "audit.sqlite", "credentials"):
            shutil.copy(SAMPLES / "3" / name, web.mailweir.state_dir)
        web.start_alone()
        assert [(row["event"], row["subject"], row["by"]) for row in web.mailweir.json("history", ALICE)] == [
            ("held", "Minutes", ""), ("deleted", "Minutes", "helpdesk")]
        assert [row["action"] for row in web.mailweir.json("audit")] == ["queue delete", "token add", "account add"]
        panel = Caller(web, {"Authorization": "Bearer mw_f4nssnr274rxq6ts9s8z72z7cmqxepxt5fj8qbgh"}).get("session")
        assert (panel["name"], panel["role"], panel["domains"]) == ("panel", "operator", ["example.org"])
        assert Caller(web).sign_in("helpdesk", "a sample password").json["role"] == "admin"
