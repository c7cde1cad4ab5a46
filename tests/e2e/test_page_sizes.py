"""However much a sender puts into an envelope, a page of the API is bounded in bytes, and the pages add up."""

import csv
import io
import json
from contextlib import closing
from typing import Iterator
from urllib.parse import urlencode

import pytest

from harness.config import hold_all, rule
from harness.mailweir import Json
from harness.message import compose
from harness.site import Site
from harness.wait import wait_until
from harness.web import Answer, Caller, Web

MESSAGES = 30
RECIPIENTS = 900
MOST_BYTES = 5 << 20  # The budget of 4 MB, and the item that spends it.

Held = tuple[Web, Caller]


@pytest.fixture
def held() -> Iterator[Held]:
    """Each recipient has a long address in a domain of its own. Together they take 6 MB."""
    with closing(Site()) as site, closing(Web(site.mailweir)) as web:
        web.start(hold_all(), rule(per="recipient", count=10))
        with site.connect() as client:
            for number in range(MESSAGES):
                to = [f"{'x' * 60}@{'y' * 60}.{'z' * 60}.{'w' * 20}.m{number}r{one}.example.net"
                      for one in range(RECIPIENTS)]
                assert client.send("news@example.org", to, compose("S" * 400)).code == 250
        wait_until(lambda: int(site.mailweir.json("status")[0]["queue"]["messages"]) == MESSAGES, "all to be held")
        yield web, web.token()


def ask(held: Held, method: str, path: str, given: Json) -> Answer:
    """It skips the check against the API's description, which would take longer than all the rest."""
    web, api = held
    if method == "GET":
        answer = web.fetch(method, f"/api/v1/{path}?{urlencode(given, doseq=True)}", api.headers)
    else:
        answer = web.fetch(method, f"/api/v1/{path}", api.headers | {"Content-Type": "application/json"},
                           json.dumps(given))
    assert answer.status == 200 and len(answer.text) < MOST_BYTES, (answer.status, len(answer.text))
    return answer


def all_items(held: Held, method: str, path: str, field: str, cursor: str = "after", **given: object) -> list[Json]:
    pages = [ask(held, method, path, given).json]
    while pages[-1]["next"]:
        pages.append(ask(held, method, path, given | {cursor: pages[-1]["next"]}).json)
    return [item for page in pages for item in page[field]]


def assert_whole(items: list[Json]) -> None:
    assert len({item["id"] for item in items}) == MESSAGES
    assert sum(len(item["recipients"]) for item in items) == MESSAGES * RECIPIENTS


def check_the_queue(held: Held) -> None:
    mail = all_items(held, "GET", "queue", "mail", limit=10_000)
    assert_whole(mail)
    ids = [one["id"] for one in mail]
    assert_whole(all_items(held, "GET", "queue", "mail", id=ids))
    assert held[1].ask("POST", "queue/delete", id=[*ids, "ZZZ"]).status == 404
    assert_whole(all_items(held, "POST", "queue/hold", "mail", id=ids, dry_run=True))


def check_the_csv(held: Held) -> None:
    pages = [ask(held, "GET", "queue", {"format": "csv"})]
    while after := pages[-1].headers["Mailweir-Next"]:
        pages.append(ask(held, "GET", "queue", {"format": "csv", "after": after}))
    csv.field_size_limit(MOST_BYTES)
    rows = csv.DictReader(io.StringIO("".join(page.text for page in pages).removeprefix("\ufeff")))
    assert_whole([row | {"recipients": row["recipients"].split()} for row in rows])


def test_each_kind_of_page_is_bounded(held: Held) -> None:
    """It is one test, since the mail takes longer to send than to list."""
    check_the_queue(held)
    check_the_csv(held)
    assert_whole(all_items(held, "GET", "history", "events", "before", limit=1000))
    groups = all_items(held, "GET", "queue/groups", "groups", by="recipient_domain")
    assert len({group["group"] for group in groups}) == len(groups) == MESSAGES * RECIPIENTS
    usage = ask(held, "GET", "usage/recipient:*", {}).json
    assert usage["usage"] and any("narrow the pattern" in warning for warning in usage["warnings"])
