"""Who may do what through `mailweir web`: tokens, accounts, roles and scopes."""

import os
import re
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Iterator

import pytest

from harness.client import PASSWORD
from harness.config import hold_all, paced, rule, table
from harness.mailweir import Json, Mailweir
from harness.message import compose
from harness.postfix import Postfix
from harness.site import ALICE, BOB, Site
from harness.wait import TIMEOUT
from harness.web import OPERATIONS, ROLES, Caller, Web

OWN = "example.org"
FOREIGN = "foreign.example"
EVE = f"eve@{FOREIGN}"
LOGINS = table("addresses", login_domain=OWN)


class TwoDomains(Postfix):
    def _make_logins(self) -> None:
        super()._make_logins()
        subprocess.run(["/usr/sbin/saslpasswd2", "-f", self._data / "sasldb", "-p", "-u", FOREIGN, "eve"],
                       input=PASSWORD.encode(), check=True, timeout=TIMEOUT)


@pytest.fixture
def web(site: Site) -> Iterator[Web]:
    with closing(Web(site.mailweir)) as web:
        yield web


@pytest.fixture
def alone(tmp_path: Path) -> Iterator[Web]:
    with Web.without_mta(tmp_path) as web:
        web.start_alone()
        yield web


def requests_about(login: str, message: str) -> dict[tuple[str, str], tuple[str, Json]]:
    """A path and parameters for each route. Together they leave the mail where it is."""
    key = f"user:{login}"
    given: dict[tuple[str, str], Json] = {
        ("GET", "queue/groups"): {"by": "subject"},
        ("GET", "explain"): {"user": login, "recipient": BOB},
        ("GET", "explain/reply"): {"reply": "550 No such user"},
        ("POST", "freezes"): {"key": key},
        ("POST", "approvals"): {"key": key},
        ("POST", "reset"): {"key": key},
        ("POST", "overrides"): {"rule": "users", "key": key, "limits": "unlimited"},
        ("POST", "queue/restore"): {"user": login},
        **{("POST", f"queue/{action}"): {"id": message, "dry_run": login == ALICE}
           for action in ("release", "delete", "bounce", "hold")}}
    # test_people.py has those that change a session's own account.
    return {route: (route[1].format(id=message, key=key, rule="users", who=login, text=login), given.get(route, {}))
            for route in OPERATIONS if not (route[0] == "POST" and route[1].startswith("session"))}


def foreign_state(mailweir: Mailweir) -> list[Json]:
    rows = [row | {"place": None} for row in mailweir.queue()]  # it moves up when others' mail leaves the line
    rows += mailweir.json("frozen") + mailweir.json("override", "list")
    rows += [row | {"next_free": None} for row in mailweir.json("usage", f"user:{EVE}")]
    return [row for row in rows if "foreign" in str(row.get("subject", row.get("key")))]


@pytest.mark.site(make_mta=TwoDomains)
def test_every_route_keeps_to_the_role_and_the_scope(site: Site, web: Web) -> None:
    web.start(LOGINS, hold_all("1h"), rule("users", per="user", count=99), rule("senders", per="sender", count=99),
              rule("all", per="global", count=99))
    mailweir = site.mailweir
    # All that is foreign has that word in it. The login decides, and only without one the sender.
    for subject, login, sender in (("own", "alice", ALICE), ("own, forged", "alice", "boss@elsewhere.example"),
                                   ("own, no login", None, ALICE), ("foreign", EVE, EVE),
                                   ("foreign, forged", EVE, ALICE), ("foreign, no login", None, EVE),
                                   ("foreign bounce", None, ""), ("foreign subdomain", None, f"foreign@sub.{OWN}")):
        assert site.send(sender, [f"bob@{OWN}"], compose(subject), login=login).code == 250
    ids = [mail["id"] for mail in mailweir.wait_for_queue(*["delayed"] * 8)]
    web.signed_in("foreign-admin", "admin", FOREIGN).post("freezes", key=f"user:mallory@{FOREIGN}")
    mailweir.output("override", "set", "users", EVE, "count=50")
    before = foreign_state(mailweir)
    assert len(before) == 5 + 2 + 1

    own_requests = requests_about(ALICE, ids[0])
    for (method, _), (path, given) in own_requests.items():
        for nobody in (Caller(web), Caller(web, {"Authorization": "Bearer mw_wrong"}),
                       Caller(web, {"Cookie": "mailweir_session=wrong"})):
            assert nobody.ask(method, path, **given).status == 401, path

    customers = {role: web.token(role, OWN) for role in ROLES}
    for role, scoped in customers.items():
        whole = web.token(role)
        for route, (path, given) in own_requests.items():
            has_role = ROLES.index(role) >= ROLES.index(OPERATIONS[route]["x-role"])
            assert whole.ask(route[0], path, **given).status == (200 if has_role else 403), (role, route)
            answer = scoped.ask(route[0], path, **given)
            assert answer.status == (200 if has_role and "x-whole-site" not in OPERATIONS[route] else 403), route
            assert not re.search("|".join(["foreign", "global", *ids[3:]]), answer.text), (role, route)

    # This comes second, since the audit shows a scope the foreign keys that it has typed itself.
    for role, scoped in customers.items():
        for route, (path, given) in requests_about(EVE, ids[4]).items():
            if route == ("GET", "why/{who}"):
                assert scoped.get(path)["delays"] == []
            elif route == ("GET", "trace/{who}"):
                assert scoped.get(path)["fates"] == []
            elif route == ("GET", "search/{text}"):
                assert [scoped.get(path)[field] for field in ("outcome", "held", "keys")] == ["unknown", [], []]
            elif route == ("POST", "queue/restore") and role != "viewer":
                assert scoped.post(path, **given)["messages"] == 0
            elif (path, given) != own_requests[route]:
                assert scoped.ask(route[0], path, **given).status in (403, 404), (role, route)
        assert scoped.subjects() == ["own", "own, forged", "own, no login"]
        assert scoped.subjects(sender=ALICE) == ["own", "own, no login"]
        assert scoped.subjects(sender="@elsewhere.example") == ["own, forged"]
        assert len(scoped.subjects(client="127.0.0.1", rule="review")) == 3
        for selector in ({"user": EVE}, {"sender": EVE}, {"sender": "<>"}, {"key": f"user:{EVE}"}, {"subject": "for*"}):
            assert scoped.subjects(**selector) == [], selector
        assert "foreign" not in scoped.ask("GET", "queue", format="csv").text
        assert [group["messages"] for group in scoped.get("queue/groups", by="client")["groups"]] == [3]
        assert scoped.get(f"usage/sender:{ALICE}")["usage"] == []  # A foreign login has added to it.
        assert scoped.get("history", who=EVE)["events"] == scoped.get("history", who=ids[4])["events"] == []
        assert len(scoped.get("history")["events"]) == 3
        assert [field for field, value in scoped.get("status").items() if value] == ["health"]

    for key in ("global", "user:*", f"user:*{OWN}", f"user:*@*{OWN}", f"user:.{OWN}", f"user:{OWN}", "user:eve*", EVE,
                f"user_domain:*{OWN}", f"user:{ALICE}@{FOREIGN}", f"user:{EVE},sender:{ALICE}", "client:127.0.0.1",
                f"recipient:bob@{OWN}", f"recipient_domain:{OWN}"):
        assert scoped.ask("POST", "freezes", key=key).status == scoped.ask("GET", f"usage/{key}").status == 403, key
    assert scoped.ask("GET", "explain", user=ALICE, sender=EVE, recipient=BOB).status == 403
    assert scoped.ask("POST", "queue/delete", id=[ids[0], ids[3]]).status == 404
    scoped.post("reset", key=f"user:@{OWN}")
    assert [scoped.post(f"queue/{action}", all=True)["messages"] for action in ("hold", "delete")] == [3, 3]
    assert foreign_state(mailweir) == before and site.delivered() == []

    mailweir.output("queue", "delete", "--all", "--yes")
    assert scoped.subjects(deleted=True) == ["own", "own, forged", "own, no login"]
    assert scoped.post("queue/restore", all=True)["messages"] == 3
    assert scoped.post("queue/delete", all=True, deleted=True, purge=True)["messages"] == 0
    assert len(mailweir.json("queue", "list", "--deleted")) == 5


@pytest.mark.site(make_mta=TwoDomains)
def test_a_scope_neither_sees_nor_moves_a_foreign_login_that_uses_its_address(site: Site, web: Web,
                                                                              each_store: str) -> None:
    web.start(each_store, LOGINS, paced("senders", per="sender", count=1))
    billing = f"billing@{OWN}"
    key, scoped = f"sender:{billing}", web.token("operator", OWN)

    def send(subject: str, login: str) -> None:
        assert site.send(billing, content=compose(subject), login=login).code == 250

    send("foreign 1", EVE)
    send("foreign 2", EVE)
    send("own", "alice")
    site.mailweir.wait_for_queue("paced", "paced")
    found = scoped.get(f"search/{billing}")
    assert {held["messages"] for held in found["held"]} == {1} and "foreign" not in str(found)
    assert scoped.get(f"usage/{key}")["usage"] == []
    assert "left as it is" in scoped.post("reset", key=key)["warnings"][0]
    assert [row["used"] for row in site.mailweir.json("usage", key)] == [1]

    scoped.post("freezes", key=key)
    site.mailweir.wait_for_queue("paced", "frozen")
    assert [freeze["held"] for freeze in scoped.get("freezes")["freezes"]] == [None]
    scoped.delete(f"freezes/{key}")
    site.mailweir.wait_for_queue("paced", "paced")
    assert "release yours" in scoped.post("overrides", rule="senders", key=key, limits="unlimited")["warnings"][0]
    assert scoped.post("queue/release", key=key)["messages"] == 1
    assert [mail["subject"] for mail in site.mailweir.wait_for_queue("paced")] == ["foreign 2"]
    assert sorted(mail.subject for mail in site.delivered(2)) == ["foreign 1", "own"]

    site.mailweir.output("freeze", key)
    site.mailweir.wait_for_queue("frozen")
    assert scoped.ask("DELETE", f"freezes/{key}").status == 403


def test_a_senders_pattern_does_not_reach_the_keys_of_foreign_logins(site: Site, web: Web) -> None:
    web.start(LOGINS, rule(per=["user", "sender"], count=9))
    site.mailweir.output("freeze", f"user:{EVE},sender:{ALICE}")
    scoped, senders = web.token("operator", OWN), f"sender:@{OWN}"
    for answer in (scoped.ask("DELETE", f"freezes/{senders}"), scoped.ask("DELETE", f"freezes/{senders}", reset=True),
                   scoped.ask("POST", "reset", key=senders),
                   scoped.ask("POST", "overrides", rule="limit", key=senders, limits="unlimited")):
        assert answer.status == 403 and FOREIGN not in answer.text
    assert scoped.get("freezes")["freezes"] == [] and FOREIGN not in str(scoped.get("audit"))
    assert len(site.mailweir.json("frozen")) == 1


def test_a_scope_is_not_told_the_pattern_of_a_wider_freeze(site: Site, web: Web) -> None:
    web.start(LOGINS, rule(per="user", count=9))
    site.mailweir.output("freeze", "user:al*")
    scoped = web.token("operator", OWN)
    for answer in (scoped.ask("DELETE", f"freezes/user:{ALICE}", reset=reset) for reset in (False, True)):
        assert answer.status == 400 and "a wider freeze" in answer.text and "al*" not in answer.text
    assert "part of user:al*" in web.token("operator").ask("DELETE", f"freezes/user:{ALICE}").text


def test_only_an_admin_reads_headers_and_bodies_and_a_body_is_audited(site: Site, web: Web) -> None:
    web.start(hold_all())
    site.send(content=compose(headers=b"X-Note: private\r\n", body=b"private\r\n"))
    [mail] = site.mailweir.wait_for_queue("manual")
    operator, admin = web.token("operator"), web.signed_in("ann")
    message = f"queue/{mail['id']}"
    assert "private" not in str(operator.get(message)) and "X-Note: private" in admin.get(message)["headers"]
    assert operator.ask("GET", f"{message}/text").status == 403
    assert admin.get(f"{message}/text")["text"] == "private\r\n"
    assert [(entry["actor"], entry["via"], entry["target"]) for entry in operator.get("audit")["entries"]
            if entry["action"] == "read body"] == [("ann", "web", mail["id"])]

    [audit] = site.mailweir.state_dir.glob("audit.sqlite")
    audit.unlink()
    audit.mkdir()
    unaudited = admin.ask("GET", f"{message}/text")
    assert unaudited.status == 500 and "private" not in unaudited.text


def test_tokens_and_accounts_are_listed_stored_as_hashes_and_removed_at_once(alone: Web) -> None:
    mailweir = alone.mailweir
    program, person = alone.token("viewer", "Example.ORG", "bücher.example"), Caller(alone)
    password = alone.account("Ann", "operator")
    assert person.sign_in("ANN", password).json["name"] == "ann"
    assert program.get("session")["domains"] == [OWN, "xn--bcher-kva.example"]
    assert [(row["name"], row["role"], sorted(row)) for kind in ("token", "account")
            for row in mailweir.json(kind, "list")] == [
        (name, role, ["created", "domains", "name", "role", "totp"])
        for name, role in (("token1", "viewer"), ("ann", "operator"))]

    stored = b"".join(file.read_bytes() for file in mailweir.state_dir.rglob("*") if file.is_file())
    secrets = (password, program.headers["Authorization"].split()[1], re.split("[=;]", person.headers["Cookie"])[1])
    assert b"$argon2id$" in stored and not any(secret.encode() in stored + mailweir.log().encode()
                                               for secret in secrets)
    assert (mailweir.state_dir / "credentials").stat().st_mode & 0o077 == 0
    assert Caller(alone, {"Authorization": f"Bearer {password}"}).ask("GET", "session").status == 401
    assert Caller(alone).sign_in("token1", secrets[1]).status == 401

    mailweir.output("token", "remove", "token1")
    assert program.ask("GET", "session").status == 401 and person.get("session")
    mailweir.output("account", "remove", "ann")
    assert person.ask("GET", "session").status == person.sign_in("ann", password).status == 401
    assert mailweir.json("token", "list") == mailweir.json("account", "list") == []


def test_an_account_that_is_made_anew_does_not_take_up_the_old_sessions(alone: Web, tmp_path: Path) -> None:
    person, typed = Caller(alone), tmp_path / "password"
    typed.write_text("a long enough password\n")
    for _ in range(2):
        with typed.open() as file:
            alone.mailweir.command("account", "add", "ann", "--role", "admin", "--password-stdin", stdin=file.fileno())
        assert person.ask("GET", "session").status == 401
        assert person.sign_in("ann", "a long enough password").status == 200
        alone.mailweir.output("account", "remove", "ann")


def test_a_wrong_credential_is_not_added(alone: Web) -> None:
    alone.token()
    for words in ("token add token1 --role admin", "token add new", "token add new --role root",
                  "token add a/b --role admin", "token add new --role admin --domain *.example.org",
                  "token add new --role admin --domain ", "account add new --role admin --password-stdin"):
        assert alone.mailweir.command(*words.split(" ")).returncode == os.EX_USAGE, words
    assert alone.mailweir.command("token", "remove", "new").returncode == os.EX_NOINPUT
    assert len(alone.mailweir.json("token", "list") + alone.mailweir.json("account", "list")) == 1


def test_a_damaged_file_of_credentials_lets_nobody_in(alone: Web) -> None:
    api, file = alone.token("viewer"), alone.mailweir.state_dir / "credentials"
    file.write_bytes(file.read_bytes().replace(b"token1", b"token2"))
    assert api.ask("GET", "session").status == 500
    assert "is damaged" in alone.mailweir.command("token", "list").stderr


def test_guessing_is_limited_by_address_and_by_account(alone: Web) -> None:
    password, others = alone.account("ann"), alone.account("bea")
    for number in (2, 3, 4):
        guesser = Caller(alone, {"X-Forwarded-For": "192.0.2.1"}, source=f"127.0.0.{number}")
        assert [guesser.sign_in("ann", "wrong").status for _ in range(10)] == [401] * 10
        refused = guesser.sign_in("bea", others)
        assert refused.status == 429 and refused.headers["Retry-After"]
        assert Caller(alone).sign_in("ann", password).status == (200 if number < 4 else 429)
    assert Caller(alone).sign_in("bea", others).status == 200
    assert alone.mailweir.events("sign_in_failed")[0]["client"] == "127.0.0.2"


def test_a_session_needs_its_csrf_token_and_ends_at_sign_out(alone: Web) -> None:
    person, other = Caller(alone), alone.signed_in("bea")
    password = alone.account("ann")
    assert person.sign_in("ann", password).headers["Set-Cookie"].split("; ")[1:] == ["HttpOnly", "SameSite=Strict"]
    cookie = {"Cookie": person.headers["Cookie"]}
    for forged in (Caller(alone, cookie), Caller(alone, other.headers | cookie)):
        for method, path in OPERATIONS.keys() - {("POST", "session")}:
            if method != "GET":
                assert "X-CSRF-Token" in forged.ask(method, path.format(key="x", rule="x")).json["error"], path

    # These are what another site's form can send.
    form = f'{{"name": "ann", "password": "{password}"}}'
    assert alone.fetch("POST", "/api/v1/session", {"Content-Type": "text/plain"}, form).status == 400
    assert alone.fetch("POST", f"/api/v1/session?name=ann&password={password}").status == 400

    assert "Max-Age=0" in person.ask("DELETE", "session").headers["Set-Cookie"]
    assert person.ask("GET", "session").status == 401 and other.get("session")["name"] == "bea"


def test_a_session_ends_after_an_hour_without_use_and_after_twelve_in_all(alone: Web) -> None:
    alone.mailweir.stop("web")
    alone.mailweir.shift_clock(0)
    alone.mailweir.start("web")
    idle, busy = alone.signed_in("ann"), alone.signed_in("bea")
    for minutes in range(50, 800, 50):
        alone.mailweir.shift_clock(minutes * 60)
        assert busy.ask("GET", "session").status == (200 if minutes < 12 * 60 else 401), minutes
        if minutes == 100:
            assert idle.ask("GET", "session").status == 401
