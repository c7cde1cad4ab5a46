"""Who has used a key that many share, and held mail by its login or a header."""

import os
from pathlib import Path

import pytest

from harness.config import hold_all, paced, table
from harness.message import compose
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import Web
from harness.webhook import Webhook

WWW = "www@example.org"


def of_script(name: str) -> bytes:
    return compose(headers=f"X-PHP-Originating-Script: {name}\r\n".encode())


@pytest.mark.both_mtas
def test_a_notice_and_top_name_the_script_that_has_used_up_a_shared_key(
        site: Site, each_store: str, webhook: Webhook) -> None:
    site.start(each_store, table("notify", to=["pm@example.org"], webhook=webhook.url),
               paced(per="global", count=4, when={"local": True}))
    site.mta.sendmail("cron@example.org", [BOB], compose())
    site.delivered(1)
    for _ in range(4):
        site.mta.sendmail(WWW, [BOB], of_script("33:form\x1b.php"))
    notice = wait_until(lambda: next((mail for mail in site.sink.deliveries if not mail.sender), None), "a notice")

    [row] = site.mailweir.json("top")
    assert [(user["owner"], user["recipients"]) for user in row["used_by"]] == [
        (f"sender:{WWW}", 4), ("sender:cron@example.org", 1)]
    for text in (notice.message.get_content(), site.mailweir.output("top"), site.mailweir.output("usage", "global")):
        assert f"sender:{WWW} (PHP script 33:form" in text and "\x1b" not in text
    assert webhook.wait_for(1)[0]["used_by"][0]["owner"] == f"sender:{WWW}"


def test_a_login_s_own_key_names_no_users(site: Site) -> None:
    site.start(paced(per="user", count=4))
    site.send(login="alice")
    assert [row["used_by"] for row in site.mailweir.json("top")] == [[]]


def test_held_mail_is_grouped_by_login_and_by_a_header(site: Site) -> None:
    def groups(by: str) -> dict[str, int]:
        return {group["value"]: group["messages"] for group in site.mailweir.json("queue", "list", "--group-by", by)}

    site.start(hold_all())
    for login, script in [("alice", "a.php"), ("alice", "=?utf-8?q?b?=.php"), ("bob", "a.php")]:
        site.send(content=of_script(script), login=login)
    site.send()
    site.mailweir.wait_for_queue(*["manual"] * 4)
    assert groups("user") == {ALICE: 2, "bob@example.org": 1, "": 1}
    assert groups("header:x-php-originating-SCRIPT") == {"a.php": 2, "b.php": 1, "": 1}
    for wrong in ("header:", "header:a b", "login"):
        assert site.mailweir.command("queue", "list", "--group-by", wrong).returncode == os.EX_USAGE


def test_only_an_admin_may_group_by_a_header(tmp_path: Path) -> None:
    with Web.without_mta(tmp_path) as web:
        web.start(hold_all())
        statuses = [web.token(role).ask("GET", "queue/groups", by=by).status
                    for role, by in [("operator", "user"), ("operator", "header:To"), ("admin", "header:To")]]
        assert statuses == [200, 403, 200]
