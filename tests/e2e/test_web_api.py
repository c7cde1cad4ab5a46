"""Each route of the API does its job, and has the fields of --json."""

import base64
import csv
import io
import re
from contextlib import closing
from typing import Iterator

import pytest

from harness.config import hold_all, paced, rule, source, store, table
from harness.mailweir import Json, run
from harness.message import compose
from harness.paths import CHECKOUT
from harness.redis import Redis
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until
from harness.web import OPERATIONS, Caller, Web, parameters_of

KEY = f"sender:{ALICE}"
LOGINS = table("addresses", login_domain="example.org")
SUBJECTS = ["Invoice 17", "Invoice 18", "Invoice 19", "Grüße", "=1+1", 'a,"b";@SUM(A1)', "one\\x0D\\x0A-two"]


@pytest.fixture
def web(site: Site) -> Iterator[Web]:
    with closing(Web(site.mailweir)) as web:
        yield web


@pytest.fixture(scope="module")
def held() -> Iterator[tuple[Web, Caller]]:
    """A site that holds SUBJECTS, for tests that change nothing."""
    with closing(Site()) as site, closing(Web(site.mailweir)) as web:
        web.start(LOGINS, hold_all(), rule("hourly", per="sender", count=100))
        for subject in SUBJECTS[:3]:
            site.send(content=compose(subject), login="alice", source="127.0.0.3")
        site.send("carol@example.org", [BOB, "dan@example.com"], compose("=?iso-8859-1?q?Gr=FC=DFe?="))
        for subject in (*SUBJECTS[4:6], "=?utf-8?q?one=0D=0A-two?="):
            site.send("+1@example.org", content=compose(subject))
        site.mailweir.wait_for_queue(*["manual"] * len(SUBJECTS))
        yield web, web.token()


def without(rows: list[Json], field: str) -> list[Json]:
    return [row | {field: None} for row in rows]


def test_the_manuals_description_is_the_programs() -> None:
    assert (CHECKOUT / "docs/openapi.json").read_text() == run("web", "--openapi").stdout, (
        "run: mailweir web --openapi >docs/openapi.json")


def test_each_route_takes_the_described_parameters_and_no_other(held: tuple[Web, Caller]) -> None:
    _, api = held
    for (method, template), operation in OPERATIONS.items():
        if template != "session":
            # Names are checked in their order, so only the last may be refused.
            given = dict.fromkeys([*parameters_of(operation), "zzz"], "1")
            answer = api.ask(method, re.sub(r"\{\w+\}", "x", template), **given)
            assert (answer.status, answer.json["error"]) == (400, 'there is no parameter "zzz" here'), template


def test_the_fields_are_those_of_the_command_line(held: tuple[Web, Caller]) -> None:
    web, api = held
    printed = web.mailweir.json
    mail = api.get("queue")["mail"]
    assert mail == printed("queue", "list") and len(mail) == len(SUBJECTS)
    assert [api.get(f"queue/{mail[3]['id']}")] == printed("queue", "show", mail[3]["id"])
    assert api.get("queue/groups", by="subject")["groups"] == printed("queue", "list", "--group-by", "subject")
    assert api.get("rules")["rules"] == printed("check")
    assert without(api.get(f"usage/{KEY}")["usage"], "next_free") == without(printed("usage", KEY), "next_free")
    assert without(api.get("top")["usage"], "next_free") == without(printed("top"), "next_free")
    assert api.get("status")["queue"] == printed("status")[0]["queue"]
    for route, field in (("history", "events"), ("audit", "entries")):
        records = api.get(route)[field]
        assert records and sorted(records, key=str) == sorted(printed(route), key=str)
    explained = api.get("explain", sender=ALICE, recipient=BOB)
    assert explained["recipients"] == printed("explain", "--sender", ALICE, "--recipient", BOB)[0]["recipients"]
    assert sum(minute["hold"] for minute in api.get("activity")["minutes"]) == len(SUBJECTS)


def test_each_selector_narrows_the_queue(held: tuple[Web, Caller]) -> None:
    _, api = held
    ids = [mail["id"] for mail in api.get("queue")["mail"]]
    invoices = api.get("queue/groups", by="subject")["groups"][0]
    assert (invoices["value"], invoices["messages"]) == ("Invoice #", 3)
    for selector in ({"subject": "INVOICE *"}, {"user": ALICE}, {"sender": ALICE}, {"client": "127.0.0.2/31"},
                     {"group": invoices["group"]}, {"id": [one.lower() for one in ids[:3]]}):
        assert api.subjects(**selector) == SUBJECTS[:3], selector
    assert len(api.subjects(rule="review", state="manual", newer_than="1h")) == len(SUBJECTS)
    assert api.subjects(state="frozen") == api.subjects(older_than="1h") == api.subjects(stranded=True) == []
    [copy] = api.get("queue", recipient="@example.com")["mail"]
    assert (copy["subject"], copy["recipients"]) == ("Grüße", ["dan@example.com"])


@pytest.mark.parametrize("route, field, cursor", [("queue", "mail", "after"), ("history", "events", "before")])
def test_pages_add_up_to_the_whole(held: tuple[Web, Caller], route: str, field: str, cursor: str) -> None:
    _, api = held
    pages = [api.get(route, limit=3)]
    while pages[-1]["next"]:
        pages.append(api.get(route, limit=3, **{cursor: pages[-1]["next"]}))
    assert len(pages) >= 3 and max(len(page[field]) for page in pages) == 3
    assert [row for page in pages for row in page[field]] == api.get(route)[field]


def test_no_cell_of_the_csv_is_a_formula_or_begins_a_row(held: tuple[Web, Caller]) -> None:
    _, api = held
    first = api.ask("GET", "queue", format="csv", limit=4)
    rest = api.ask("GET", "queue", format="csv", after=first.headers["Mailweir-Next"])
    assert "attachment" in first.headers["Content-Disposition"] and "Mailweir-Next" not in rest.headers
    text = first.text + rest.text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(text.splitlines()) == 1 + len(rows) == 1 + len(SUBJECTS)
    assert [row["subject"] for row in rows[3:6]] == ["Grüße", "'=1+1", 'a,"b";\'@SUM(A1)']
    assert rows[4]["sender"] == "'+1@example.org" and rows[3]["recipients"] == f"{BOB} dan@example.com"


def test_a_wrong_request_is_refused_and_never_means_all(held: tuple[Web, Caller]) -> None:
    web, api = held
    wrong: list[Json] = [
        {}, {"all": False}, {"stranded": False}, {"stranded": False, "all": True}, {"sendr": ALICE, "all": True},
        {"sender": "", "all": True}, {"sender": None, "all": True}, {"id": [], "all": True}, {"sender": [ALICE, BOB]},
        {"id": [["x"]]}, {"state": "asleep"}, {"older_than": "soon"}, {"client": "nowhere"}, {"group": "subject:1"},
        {"known": True}, {"all": True, "dry_run": "yes"}, {"all": True, "limit": 0}, {"all": True, "as_of": "today"}]
    for body in wrong:
        assert api.ask("POST", "queue/delete", **body).status == 400, body
    for kind, text in (("text/plain", '{"all": true}'), ("application/json", '{"all": true'),
                       ("application/json", "[" * 30_000)):
        assert web.fetch("POST", "/api/v1/queue/delete", api.headers | {"Content-Type": kind}, text).status == 400
    assert web.fetch("PUT", "/api/v1/queue", api.headers).status == 405
    assert web.fetch("GET", "/api/v1/nothing", api.headers).status == 404
    assert api.ask("GET", "queue/NOSUCHID").status == api.ask("GET", "queue/..%2Fcredentials/text").status == 404
    assert len(web.mailweir.queue()) == len(SUBJECTS)


def test_mail_is_held_released_returned_and_deleted(site: Site, web: Web) -> None:
    web.start(hold_all("1h"))
    api = web.token("operator")
    for number in range(4):
        site.send(content=compose(str(number)), login="alice")
    site.mailweir.wait_for_queue(*["delayed"] * 4)
    for number, action in enumerate(("hold", "release", "bounce", "delete")):
        done = api.post(f"queue/{action}", subject=str(number))
        assert (done["messages"], done["mail"][0]["subject"], done["mail"][0]["action"]) == (1, str(number), action)
    site.mailweir.wait_for_queue("manual")
    assert sorted(one for mail in site.delivered(2) for one in mail.recipients) == [ALICE, BOB]
    assert [(entry["actor"], entry["via"], entry["address"], entry["action"], entry["target"], entry["result"])
            for entry in api.get("audit", limit=1)["entries"]] == [
        ("token1", "token", "127.0.0.1", "queue delete", "subject=3", "1 message")]
    assert {(event["subject"], event["by"]) for event in api.get("history", who=ALICE)["events"]
            if event["event"] == "deleted"} == {("3", "token1")}


def test_an_action_tells_what_it_could_not_do(site: Site, web: Web) -> None:
    web.start(paced(per="sender", count=1), paced("inbox", per="recipient", count=1))
    api = web.token("operator")
    for sender, recipient in [(ALICE, BOB), (ALICE, "dan@example.com"), ("erin@example.com", ALICE), ("", ALICE)]:
        site.send(sender, [recipient])
    first, second = (mail["id"] for mail in site.mailweir.wait_for_queue("paced", "paced"))
    ambiguous = api.ask("POST", "queue/delete", key=ALICE, dry_run=True)
    assert ambiguous.status == 400 and f"could mean recipient:{ALICE} or sender:{ALICE}" in ambiguous.text

    returned = api.post("queue/bounce", id=[second], brief=True)
    assert (returned["messages"], len(returned["warnings"])) == (0, 1) and "it has no sender" in returned["warnings"][0]
    assert api.ask("POST", "queue/delete", id=[first, "GONE"]).status == 404
    assert api.post("queue/delete", id=[first, "GONE"], skip_gone=True)["messages"] == 1
    assert api.post("queue/delete", id=[first], skip_gone=True)["messages"] == 0
    site.mailweir.wait_for_queue("failed")


def test_an_action_touches_no_more_than_was_counted(site: Site, web: Web) -> None:
    web.start(hold_all())
    api = web.token("operator")
    none = api.post("queue/delete", all=True, dry_run=True)
    site.burst(5)
    site.mailweir.wait_for_queue(*["manual"] * 5)
    assert api.post("queue/delete", all=True, up_to=none["up_to"])["messages"] == none["messages"] == 0
    assert api.post("queue/delete", older_than="1s", as_of="2020-01-01T00:00:00Z")["messages"] == 0
    assert api.post("queue/delete", older_than="1h", as_of="2100-01-01T00:00:00+01:00", dry_run=True)["messages"] == 5

    counted = api.post("queue/delete", sender=ALICE, dry_run=True, brief=True)
    assert counted["messages"] == 5 and "mail" not in counted
    site.send(content=compose("later"))
    site.mailweir.wait_for_queue(*["manual"] * 6)
    bounds = {"sender": ALICE, "up_to": counted["up_to"], "as_of": counted["as_of"]}
    first = api.post("queue/delete", limit=2, **bounds)
    assert first["messages"] == 2 and api.subjects() == ["2", "3", "4", "later"]
    rest = api.post("queue/delete", after=first["next"], **bounds)
    assert (rest["messages"], rest["next"]) == (3, None) and api.subjects() == ["later"]


def test_a_key_is_raised_reset_frozen_and_thawed(site: Site, web: Web) -> None:
    web.start(paced(per="sender", count=1))
    api, mailweir = web.token("operator"), site.mailweir
    site.burst(3)
    mailweir.wait_for_queue("paced", "paced")
    assert api.get("explain", sender=ALICE, recipient=[BOB])["recipients"][0]["verdict"] == "quarantine"

    api.post("overrides", rule="pace", key=ALICE, limits={"count": 2}, **{"for": "1h"})
    [override] = api.get("overrides")["overrides"]
    assert [override] == mailweir.json("override", "list") and override["limits"] == {"count": 2} and override["until"]
    mailweir.wait_for_queue("paced")
    assert api.delete(f"overrides/pace/{KEY}")["changes"][0]["was_in_force"]
    assert api.get("overrides")["overrides"] == []
    assert api.post("reset", key=KEY, rule="pace")["changes"][0]["cleared"] == 1
    mailweir.wait_for_queue()

    api.post("freezes", key="client:127.0.0.0/24")
    site.send("carol@example.org")
    mailweir.wait_for_queue("frozen")
    assert api.get("freezes")["freezes"] == mailweir.json("frozen") != []
    api.delete("freezes/client:127.0.0.0%2F24")
    assert len(site.delivered(4)) == 4 and api.get("freezes")["freezes"] == []


def test_an_incident_is_told_apart_by_who_is_known(site: Site, web: Web) -> None:
    web.start(LOGINS, paced(per="user", when={"known": False}, count=1, freeze_after=2))
    api = web.token("operator")
    for subject, recipient in (("hello", BOB), ("pills 1", "a@example.com"), ("pills 2", "b@example.com"),
                               ("genuine", BOB)):
        site.send(to=[recipient], content=compose(subject), login="alice")
    site.mailweir.wait_for_queue(*["frozen"] * 3)
    [freeze] = api.get("freezes")["freezes"]
    assert "pills 2" in freeze["evidence"]["subjects"] and freeze["evidence"]["strangers"]["let_out"] == 1

    assert api.post("queue/release", key=freeze["key"], known=True)["messages"] == 1
    assert api.post("queue/delete", key=freeze["key"], known=False)["messages"] == 2
    assert [mail.subject for mail in site.delivered_in_order(2)] == ["hello", "genuine"]
    [thawed] = api.delete(f"freezes/{freeze['key']}", reset=True)["changes"]
    assert thawed["was_in_force"] and thawed["forgotten"] == 1


def test_the_text_of_a_message_is_decoded_and_never_its_html(site: Site, web: Web) -> None:
    def part(boundary: str, kind: str, body: str, header: str = "") -> str:
        return f"--{boundary}\r\nContent-Type: {kind}\r\n{header}\r\n{body}\r\n"

    html = '<img src="http://127.0.0.1/seen">'
    alternatives = part("b-1", "text/html", html) + part("b-1", "text/plain", "inner") + "--b-1--"
    mixed = (part("b", "text/plain", "attached", 'Content-Disposition: attachment; filename="a;b.txt"\r\n')
             + part("b", "multipart/alternative; boundary=b-1", alternatives) + "--b--")
    cases = [
        ("text/plain; charset=utf-8", "base64", base64.b64encode("Grüße".encode()).decode(), "Grüße"),
        ('text/plain; charset="ISO-8859-1"', "quoted-printable", "Gr=FC=\r\n=DFe", "Grüße\r\n"),
        ("text/plain; charset=no-such", "8bit", "Grüße", "Grüße\r\n"),
        ("text/html", "7bit", html, None),
        ('multipart/mixed;\r\n boundary="b"', "7bit", mixed, "inner"),
        ("text/plain", "7bit", "\r\n".join(["x" * 62] * 5000), ("x" * 62 + "\r\n") * 4096)]
    web.start(hold_all())
    for kind, encoding, body, _ in cases:
        headers = f"MIME-Version: 1.0\r\nContent-Type: {kind}\r\nContent-Transfer-Encoding: {encoding}\r\n"
        site.send(content=compose(headers=headers.encode(), body=f"{body}\r\n".encode()))
    api = web.token()
    shown = [api.get(f"queue/{mail['id']}/text") for mail in site.mailweir.wait_for_queue(*["manual"] * len(cases))]
    assert [one["text"] for one in shown] == [text for *_, text in cases]
    assert [one["is_cut"] for one in shown] == [False] * 5 + [True]
    assert [(one["type"], one["name"]) for one in shown[4]["parts"]] == [
        ("text/plain", "a;b.txt"), ("text/html", ""), ("text/plain", "")]


@pytest.mark.named_hop
def test_status_and_providers_tell_of_sources_and_receivers(site: Site, web: Web) -> None:
    plans = site.folder / "plans.csv"
    plans.write_text(f"key,count\n{ALICE},5\n{BOB},many\n")
    web.start(table("feedback", log=str(site.folder / "mta/maillog")), source(file=str(plans)),
              rule(per="sender", count=1, override_from="plans"))
    api = web.token("viewer")
    site.send()
    wait_until(lambda: len(api.get("providers")["providers"]) > 0, "the log to be read")
    [provider] = api.get("providers")["providers"]
    assert provider["sent"] == 1 and [provider] == site.mailweir.json("providers")
    status = api.get("status")
    assert status["feedback"]["state"] == "up" and status["sources"][0]["first_bad_rows"]


def test_one_console_serves_all_nodes_of_a_shared_queue(site: Site, other_site: Site, redis: Redis, web: Web) -> None:
    (site.folder / "shared").mkdir()
    sections = (store(redis.url), table("queue", shared=f"file://{site.folder}/shared"), LOGINS, hold_all(),
                rule(per="user", count=9))
    web.start(*sections)
    other_site.start(*sections)
    site.send("carol@example.com", content=compose("here"))
    site.mailweir.wait_for_queue("manual")
    other_site.send(content=compose("there"), login="alice")
    _, there = site.mailweir.wait_for_queue("manual", "manual")
    api, customer = web.token(), web.token("admin", "example.org")

    session = api.get("session")
    assert session["shared_counters"] and session["shared_queue"] and api.get("status")["shared"]["url"]
    assert api.subjects() == ["here", "there"] and customer.subjects() == ["there"]
    assert [(row["key"], row["used"]) for row in customer.get("top")["usage"]] == [(f"user:{ALICE}", 1)]
    assert customer.get(f"queue/{there['id']}/text")["text"] == "Hello.\r\n"
    assert [event["subject"] for event in api.get("history")["events"]] == ["there", "here"]
    customer.post("freezes", key=ALICE)
    wait_until(lambda: other_site.mailweir.json("frozen"), "the other node to follow")
    assert customer.post("queue/delete", all=True)["messages"] == 1
    assert [mail["subject"] for mail in other_site.mailweir.queue()] == ["here"]
