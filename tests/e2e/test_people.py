"""Passwords, second factors, single sign-on, and who is locked out by guesses."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

import pytest

from harness.web import Caller, Web, totp

NEW = "correct horse battery"


@pytest.fixture
def web(tmp_path: Path) -> Iterator[Web]:
    with Web.without_mta(tmp_path) as web:
        yield web


def is_signed_in(caller: Caller) -> bool:
    return caller.ask("GET", "session").status == 200


def test_a_viewer_changes_its_password_which_ends_its_other_sessions(web: Web) -> None:
    web.start_alone()
    old = web.account("ann", "viewer")
    here, there = Caller(web), Caller(web)
    assert here.sign_in("ann", old).status == there.sign_in("ann", old).status == 200
    assert here.ask("POST", "session/password", password="wrong", new_password=NEW).status == 403
    assert "12" in here.ask("POST", "session/password", password=old, new_password="short").json["error"]
    assert is_signed_in(there)
    here.post("session/password", password=old, new_password=NEW)
    assert is_signed_in(here) and not is_signed_in(there)
    assert [there.sign_in("ann", password).status for password in (old, NEW)] == [401, 200]
    assert web.token().ask("POST", "session/password", password=NEW, new_password=NEW).status == 403
    audit = web.mailweir.json("audit", "--actor", "ann")
    assert any("password" in str(entry) for entry in audit) and NEW not in str(audit) + web.mailweir.log()


def test_account_set_takes_effect_at_once(web: Web, tmp_path: Path) -> None:
    web.start_alone()
    mailweir, ann = web.mailweir, web.signed_in("ann", "admin")

    def rights() -> tuple[str, list[str]]:
        session = ann.get("session")
        return session["role"], session["domains"]

    mailweir.output("account", "set", "Ann", "--role", "viewer", "--domain", "Example.org")
    assert rights() == ("viewer", ["example.org"])
    mailweir.output("account", "set", "ann", "--all-domains")
    assert rights() == ("viewer", [])
    password = mailweir.json("account", "set", "ann", "--new-password", "--role", "operator")[0]["password"]
    assert not is_signed_in(ann) and ann.sign_in("ann", password).json["role"] == "operator"
    (tmp_path / "typed").write_text(NEW + "\r\n")
    with (tmp_path / "typed").open() as file:
        assert mailweir.command("account", "set", "ann", "--password-stdin", stdin=file.fileno()).returncode == 0
    assert ann.sign_in("ann", NEW).status == 200
    assert mailweir.command("account", "set", "ann").returncode == os.EX_USAGE
    assert mailweir.command("account", "set", "bea", "--role", "admin").returncode == os.EX_NOINPUT


def test_a_second_factor_is_needed_once_it_is_confirmed_and_no_code_works_twice(web: Web) -> None:
    web.start_alone()
    password, ann = web.account("ann"), Caller(web)
    ann.sign_in("ann", password)
    assert ann.ask("POST", "session/totp", password="wrong").status == 403
    offer = ann.post("session/totp", password=password)
    assert offer["uri"].startswith("otpauth://totp/") and Caller(web).sign_in("ann", password).status == 200
    assert ann.ask("POST", "session/totp/confirm", code=totp(offer["key"], -300)).status == 400
    first, second = totp(offer["key"]), totp(offer["key"], 30)
    ann.post("session/totp/confirm", code=first)
    assert ann.get("session")["totp"] and offer["key"].replace(" ", "") not in web.mailweir.output("account", "list")

    assert "code" in Caller(web).sign_in("ann", password).json["error"]
    assert "code" not in Caller(web).sign_in("ann", "wrong", code=second).json["error"]
    assert [Caller(web).sign_in("ann", password, code=code).status for code in (first, second, second)] == [
        401, 200, 401]
    web.mailweir.output("account", "set", "ann", "--no-totp")
    assert Caller(web).sign_in("ann", password).status == 200


def test_a_proxy_signs_in_only_with_its_secret_and_only_an_account(web: Web, tmp_path: Path) -> None:
    secret = tmp_path / "secret"
    secret.write_text("0123456789abcdef0123\n")
    keys = {"user_header": "X-Remote-User", "proxy_secret_file": str(secret)}
    for wrong, cause in ((web.section(**keys), "proxy = true"),
                         (web.section(proxy=True, user_header="X-Remote-User"), "proxy_secret")):
        web.mailweir.configure(wrong)
        assert cause in web.mailweir.command("check").stderr
    web.start_alone(proxy=True, **keys)
    web.account("ann@example.org", "operator", "example.org")
    web.token()

    def through_proxy(name: str, given: str = secret.read_text().strip()) -> Caller:
        return Caller(web, {"X-Remote-User": name, "X-Proxy-Secret": given})

    for caller in (through_proxy("ann@example.org", "guess"), through_proxy("ann@example.org", ""),
                   through_proxy("nobody"), through_proxy("token1"), through_proxy("")):
        assert not is_signed_in(caller)
    ann = through_proxy("Ann@Example.org")
    answer = ann.ask("GET", "session")
    assert (answer.json["role"], answer.json["domains"], answer.json["by_proxy"]) == ("operator", ["example.org"], True)
    ann.keep_cookies(answer)
    assert ann.ask("GET", "audit").status == 200 and ann.ask("POST", "reset", key="user:a@example.org").status == 403
    ann.headers["X-Remote-User"] = "somebody.else"
    assert ann.ask("GET", "audit").status == 401


def test_guesses_do_not_lock_out_a_browser_that_has_signed_in_before(web: Web) -> None:
    web.start_alone()
    password, usual = web.account("ann"), Caller(web, source="127.0.0.2")
    usual.sign_in("ann", password)
    usual.delete("session")
    for number in (2, 3, 4):
        guesser = Caller(web, source=f"127.0.0.{number}")
        assert [guesser.sign_in("ann", "wrong").status for _ in range(11)] == [401] * 10 + [429]
    assert Caller(web, source="127.0.0.5").sign_in("ann", password).status == 429
    assert usual.sign_in("ann", password).status == 200
    # The cookie is no licence to guess.
    assert [usual.sign_in("ann", "wrong").status for _ in range(11)] == [401] * 10 + [429]


def test_neither_a_tunnel_nor_right_passwords_at_once_lock_anybody_out(web: Web) -> None:
    web.start_alone()
    password = web.account("postmaster")
    web.account("desk")
    assert {Caller(web).sign_in("desk", "wrong").status for _ in range(12)} == {401}
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(lambda _: Caller(web).sign_in("postmaster", password).status, range(5))) == [200] * 5
