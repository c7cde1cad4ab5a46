"""The web process: how it listens, what it refuses, and that mail does not depend on it."""

import json
import os
import socket
import ssl
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Iterator

import pytest

from harness.certificates import make_certificate
from harness.config import hold_all, paced, rule, table
from harness.port import LOOPBACK, Port
from harness.postfix_admin import ENVIRONMENT, PostfixAdmin
from harness.site import Site
from harness.wait import TIMEOUT
from harness.web import Caller, Web


@pytest.fixture
def web(site: Site) -> Iterator[Web]:
    with closing(Web(site.mailweir)) as web:
        yield web


@pytest.fixture
def alone(tmp_path: Path) -> Iterator[Web]:
    with Web.without_mta(tmp_path) as web:
        yield web


def connect(web: Web, first_bytes: bytes = b"") -> socket.socket:
    client = socket.create_connection((LOOPBACK, web.port.number), TIMEOUT)
    client.sendall(first_bytes)
    return client


def all_from(client: socket.socket) -> bytes:
    with client, client.makefile("rb") as stream:
        return stream.read()


def test_it_is_off_until_it_has_an_address(alone: Web) -> None:
    mailweir = alone.mailweir
    mailweir.configure()
    result = mailweir.command("web")
    assert result.returncode == os.EX_CONFIG and "[web] listen" in result.stderr
    assert mailweir.command("web", "--is-configured").returncode == 1
    mailweir.configure(alone.section())
    assert mailweir.command("web", "--is-configured").returncode == 0 and not alone.port.is_listening()


def test_plain_http_off_loopback_is_refused_unless_a_proxy_is_in_front(alone: Web, tmp_path: Path) -> None:
    mailweir, elsewhere = alone.mailweir, "192.0.2.1:9726"  # no host has this address, so nothing could listen there
    mailweir.configure(table("web", listen=elsewhere))
    for command in ("check", "web"):
        result = mailweir.command(command)
        assert result.returncode == os.EX_CONFIG and "in the clear" in result.stderr
    for section in (table("web", listen=elsewhere, proxy=True),
                    table("web", listen=elsewhere, cert_file=str(make_certificate(tmp_path / "web.pem")))):
        mailweir.configure(section)
        assert elsewhere in mailweir.output("check")
    mailweir.configure(alone.section(cert_file=str(tmp_path / "absent.pem")))
    assert mailweir.command("check").returncode == mailweir.command("web").returncode == os.EX_CONFIG


def test_pages_and_answers_have_a_strict_policy_and_only_pages_are_cached(alone: Web) -> None:
    alone.start_alone()
    page, refusal = alone.fetch("GET", "/"), Caller(alone).ask("GET", "status")
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    for answer in (page, refusal):
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and answer.headers["X-Content-Type-Options"] == "nosniff"
        assert "Access-Control-Allow-Origin" not in answer.headers
    assert refusal.headers["Cache-Control"] == "no-store" and refusal.headers["WWW-Authenticate"] == "Bearer"

    assert alone.fetch("GET", "/", {"If-None-Match": '"older"'}).text == page.text
    both = all_from(connect(alone, f"GET / HTTP/1.1\r\nIf-None-Match: {page.headers['ETag']}\r\n\r\n"
                                   "HEAD / HTTP/1.1\r\nConnection: close\r\n\r\n".encode()))
    assert [head[:12] for head in both.split(b"\r\n\r\n")] == [b"HTTP/1.1 304", b"HTTP/1.1 200", b""]
    assert alone.fetch("GET", "/../mailweir.toml").status == 404 and alone.fetch("POST", "/").status == 405


def test_requests_are_limited_in_size_and_time(alone: Web) -> None:
    alone.start_alone()
    post = b"POST /api/v1/session HTTP/1.1\r\n"
    stalled = [connect(alone, start) for start in (b"", b"GET / HT", post + b"Content-Length: 9\r\n\r\n{")]
    assert alone.fetch("POST", "/api/v1/session", body="x" * 5_000_000).status == 413
    chunks = post + b"Transfer-Encoding: chunked\r\n\r\n" + (b"400\r\n" + b"x" * 1024 + b"\r\n") * 100
    assert all_from(connect(alone, chunks)).startswith(b"HTTP/1.1 413")
    assert alone.fetch("GET", "/", {"X-Long": "x" * 20_000}).status == 431
    assert all_from(connect(alone, b"\x00nonsense\r\n\r\n")).startswith(b"HTTP/1.1 400")
    assert [all_from(client) for client in stalled] == [b""] * 3


def test_it_serves_tls_and_a_reload_takes_a_new_certificate(site: Site, web: Web) -> None:
    certificate = web.authority = make_certificate(site.folder / "web.pem")
    web.start(cert_file=str(certificate))
    person = Caller(web)
    assert person.sign_in("ann", web.account("ann")).headers["Set-Cookie"].endswith("; Secure")

    make_certificate(certificate)
    with pytest.raises(ssl.SSLCertVerificationError):
        person.get("status")
    site.mailweir.output("reload")
    assert person.get("status")["health"] == "ok"
    web.authority = None
    with pytest.raises(ConnectionError):
        web.fetch("GET", "/")


def test_behind_a_proxy_it_serves_a_path_and_believes_only_the_last_address(alone: Web) -> None:
    alone.start_alone(proxy=True, path="/mail/weir/")
    moved = alone.fetch("GET", "/mail/weir")
    assert (moved.status, moved.headers["Location"]) == (308, "/mail/weir/")
    assert alone.fetch("GET", "/mail/weir/").status == alone.fetch("GET", "/").status == 200

    person = Caller(alone, {"X-Forwarded-For": "198.51.100.1, 192.0.2.7", "Authorization": "Basic cHJveHk6b3du"})
    cookie = person.sign_in("ann", alone.account("ann")).headers["Set-Cookie"]
    assert cookie.endswith("; Secure") and "Path" not in cookie
    entry = alone.fetch("GET", "/mail/weir/api/v1/audit?limit=1", person.headers).json["entries"][0]
    assert (entry["action"], entry["address"]) == ("sign in", "192.0.2.7")


def test_a_reload_moves_it_and_keeps_the_sessions_or_else_changes_nothing(site: Site, web: Web) -> None:
    web.start()
    mailweir, person = site.mailweir, web.signed_in("ann")
    with closing(web.port) as old_port:
        web.port = Port()
        mailweir.reload(web.section(), rule("new", per="sender", count=1))
        assert [one["rule"] for one in person.get("rules")["rules"]] == ["new"] and not old_port.is_listening()

    mailweir.configure(table("web", listen=site.mta.port.address))
    assert "cannot listen" in mailweir.command("reload").stderr
    assert len(person.get("rules")["rules"]) == 1
    mailweir.reload()
    assert not web.port.is_listening()


def test_mail_flows_while_it_is_flooded_or_dead(site: Site, web: Web) -> None:
    web.start(paced(per="sender", count=1, period="1s"))
    api = web.token()
    with ExitStack() as flood:
        for _ in range(400):
            flood.enter_context(connect(web, b"GET / HT"))
        assert site.burst(2) == [250, 250] and len(site.delivered(2)) == 2
        assert api.get("status")["health"] == "ok"
    site.mailweir.kill("web")
    assert site.burst(2) == [250, 250] and len(site.delivered(4)) == 4
    site.mailweir.start("web")
    assert api.get("status")["queue"]["messages"] == 0


def test_it_tells_that_the_other_processes_are_down(alone: Web) -> None:
    alone.start_alone()
    api, customer = alone.token(), alone.token("viewer", "example.org")
    assert api.get("status")["milter"]["state"] == customer.get("status")["health"] == "down"
    assert api.ask("GET", "queue").status == api.ask("GET", "top").status == 503
    assert [".ctl" in caller.ask("GET", "queue").text for caller in (api, customer)] == [True, False]
    assert api.get("history")["events"] == []


def test_doctor_tells_whether_it_is_served(site: Site, web: Web, monkeypatch: pytest.MonkeyPatch) -> None:
    def finding() -> tuple[str, str]:
        printed = site.mailweir.command("doctor", "--mta-config", str(PostfixAdmin(site).folder), "--json").stdout
        [found] = [row for row in map(json.loads, printed.splitlines()) if row["check"] == "web"]
        return found["status"], found["detail"] + found["mend"]

    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    web.start(hold_all())
    status, words = finding()
    assert status == "ok" and f"http://{web.port.address}/" in words
    site.mailweir.kill("web")
    status, words = finding()
    assert status == "problem" and "systemctl restart mailweir-web" in words
