"""The server's answers to a help desk's questions, which the console only shows."""

import signal
from contextlib import closing
from typing import Iterator

import pytest

from harness.config import hold_all, paced, rule, table
from harness.mailweir import Json
from harness.message import compose
from harness.site import ALICE, BOB, Site
from harness.web import Web

KEY = f"user:{ALICE}"
ALIAS = "sales@example.org"


@pytest.fixture
def web(site: Site) -> Iterator[Web]:
    with closing(Web(site.mailweir)) as web:
        yield web


def delays(found: Json) -> list[Json]:
    return [delay for held in found["held"] for delay in held["delays"]]


def test_one_raise_frees_mail_that_two_full_rules_hold(site: Site, web: Web, each_store: str) -> None:
    web.start(each_store, paced("hourly", per="user", count=2), paced("daily", per="user", count=2, period="1d"))
    for _ in range(5):
        site.send(login="alice")
    site.mailweir.wait_for_queue(*["paced"] * 3)
    desk = web.token("operator")
    [delay] = delays(desk.get(f"search/{ALICE}"))
    assert (delay["rule"], sorted(one["rule"] for one in delay["raises"])) == ("daily", ["daily", "hourly"])
    for one in delay["raises"]:
        desk.post("overrides", rule=one["rule"], key=one["key"], **{"for": "1h"},
                  limits=[f"{limit['metric']}={limit['proposed']}" for limit in one["limits"] if limit["is_named"]])
    assert len(site.delivered(5)) == 5


def test_a_backlog_that_outlasts_its_lifetime_is_said_to_be_returned(site: Site, web: Web) -> None:
    web.start(paced(per="sender", count=1), table("queue", lifetime="150m", return_to="all"))
    site.burst(6)
    site.mailweir.wait_for_queue(*["paced"] * 5)
    [delay] = delays(web.token().get(f"search/{ALICE}"))
    assert delay["will_expire"] == 3 and "3 messages will expire and be returned" in delay["text"]


def test_only_keys_that_mail_is_under_are_offered(site: Site, web: Web) -> None:
    web.start(table("history", passed=True), paced(per="user", count=1),
              paced("forms", per="sender", count=1, when={"sender": "form@example.org"}))
    for _ in range(2):
        site.send(ALIAS, login="alice", source="127.0.0.7")
        site.send("form@example.org")
    held = site.mailweir.wait_for_queue("paced", "paced")
    api = web.token()

    def offered(text: str) -> list[str]:
        return [key["key"] for key in api.get(f"search/{text}")["keys"] if key["may_be_frozen"]]

    assert offered(ALIAS) == offered(ALICE) == [KEY]
    assert offered("form@example.org") == ["sender:form@example.org"]
    assert offered("127.0.0.7") == ["client:127.0.0.7", KEY]
    assert offered(BOB) == offered("outsider@example.com") == offered("192.0.2.1") == offered("ABCDEF1234") == []
    assert api.get(f"search/{BOB}")["held"][0]["messages"] == 2
    assert api.get(f"search/{held[0]['queue_id']}")["message_id"] == held[0]["id"]

    desk = web.token("operator", "example.org")
    assert [change["key"] for change in desk.post("freezes", key="form@example.org")["changes"]] == [
        "sender:form@example.org"]
    site.mailweir.wait_for_queue("paced", "frozen")


def test_a_refusal_is_found_behind_other_events_and_at_mail(site: Site, web: Web) -> None:
    web.start(rule("cap", per="sender", count=1, when={"sender": ALIAS}), hold_all(when={"sender": ALICE}))
    assert [site.send(ALIAS, login="alice").code for _ in range(2)] == [250, 451]
    with site.connect(login="alice") as client:
        for _ in range(60):
            client.send(ALICE, [BOB], compose())
    api = web.token()
    for who in (ALICE, ALIAS):
        refusal = api.get(f"search/{who}")["refusal"]
        assert "451" in str(refusal["sentences"]) and [one["rule"] for one in refusal["raises"]] == ["cap"]
    assert "refused at MAIL" in str(api.get(f"search/{BOB}")["trace"]["caveats"])

    site.mailweir.reload(web.section(), table("history", enabled=False))
    found = api.get("search/nobody@example.org")
    assert found["outcome"] == "incomplete" and "history" in str(found["warnings"])


def test_a_hung_sidecar_is_named_and_holds_up_no_answer(site: Site, web: Web) -> None:
    web.start(paced(per="user", count=1))
    site.send(login="alice")
    api = web.token()
    site.mailweir.processes["delayq"].send_signal(signal.SIGSTOP)
    try:
        status, found = api.get("status"), api.get(f"search/{ALICE}")
        assert "delayq" in str(status["problems"]) and status["effects"]
        assert found["outcome"] == "incomplete" and "delayq" in str(found["warnings"])
        assert api.ask("GET", "queue").status == 503
    finally:
        site.mailweir.processes["delayq"].send_signal(signal.SIGCONT)


@pytest.mark.parametrize(("typed", "addresses"), [
    ("a@x.example; b@y.example", ["a@x.example", "b@y.example"]),
    ('"Doe, Jane" <j@x.example>, b@y.example', ["j@x.example", "b@y.example"]),
])
def test_explain_takes_recipients_as_a_mail_program_shows_them(web: Web, typed: str, addresses: list[str]) -> None:
    web.start(rule(per="sender", count=1))
    api = web.token()
    assert [row["recipient"] for row in api.get("explain", sender=ALICE, recipient=typed)["recipients"]] == addresses
    assert api.ask("GET", "explain", sender=ALICE, recipient="Jane Doe <j@x.example").status == 400


def test_an_incident_has_all_mail_of_its_key_and_the_list_says_which_keys_have_any(site: Site, web: Web) -> None:
    web.start(paced(per="user", count=100), hold_all(when={"sender": ALIAS}))
    site.send(ALIAS, login="alice")
    for key in (KEY, "user:idle@example.org"):
        site.mailweir.output("freeze", key)
    site.send(login="alice")
    site.mailweir.wait_for_queue("manual", "frozen")
    api = web.token()
    assert {row["key"]: row["held"] for row in api.get("freezes")["freezes"]} == {KEY: 2, "user:idle@example.org": 0}
    incident = api.get(f"incidents/{KEY}")
    assert [(delay["state"], delay["messages"]) for delay in incident["other_mail"]] == [("manual", 1)]
    assert api.get("incidents/user:bob@example.org") == {"freeze": None, "frozen_by": None, "other_mail": []}
