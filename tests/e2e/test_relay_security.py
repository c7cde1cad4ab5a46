"""Diverting mail to another host, with TLS and a login."""

import base64
import socket
import ssl
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest

from harness import config
from harness.certificates import make_certificate
from harness.client import PASSWORD
from harness.config import hold_all
from harness.mailweir import run
from harness.message import compose
from harness.mta import Wiring
from harness.port import Port
from harness.provider import Provider
from harness.sink import Sink
from harness.site import ALICE, BOB, Site
from harness.wait import TIMEOUT

StartProvider = Callable[..., Provider]


@pytest.fixture
def start_provider(site: Site, relay: Sink) -> Iterator[StartProvider]:
    """What the provider takes ends up in `relay`."""
    with ExitStack() as parts:
        def start(*settings: str, mechanisms: str = "PLAIN LOGIN", **options: str) -> Provider:
            wiring = Wiring(site.folder / "provider", site.folder / "unused", relay.port, False)
            provider = parts.enter_context(closing(Provider(wiring, *settings, **options)))
            provider.mechanisms = mechanisms
            provider.start()
            parts.callback(lambda: print(provider.log()))
            return provider

        relay.start()
        yield start


def diverting(site: Site, port: Port, password: str = PASSWORD, **keys: Any) -> str:
    """Keys that are None are left out."""
    (site.folder / "password").write_text(password + "\n")
    keys = {"tls": "starttls", "user": "bob", "password_file": "password", "ca_file": "provider.pem", **keys}
    given = {key: value for key, value in keys.items() if value is not None}
    return (config.table("log", level="debug") + config.relay("provider", port.address, **given)
            + hold_all(0, relay="provider"))


def why_mail_is_kept(site: Site) -> str:
    site.send(login="alice")
    [down, *_] = site.mailweir.wait_for_events("relay_down")
    site.mailweir.wait_for_queue("retrying")
    assert not site.mailweir.events("fail") and not site.delivered()
    return down["reason"]


def assert_not_logged(site: Site, password: str) -> None:
    log = site.mailweir.log()
    assert password not in log
    for secret in (password, f"\0bob\0{password}"):
        assert base64.b64encode(secret.encode()).decode() not in log


@pytest.mark.parametrize("tls, mechanism", [("starttls", "PLAIN"), ("starttls", "LOGIN"), ("implicit", "PLAIN")])
def test_mail_is_diverted_to_a_host_that_wants_tls_and_a_login(
        site: Site, relay: Sink, start_provider: StartProvider, tls: str, mechanism: str) -> None:
    provider = start_provider(mechanisms=mechanism)
    site.start(diverting(site, provider.implicit_port if tls == "implicit" else provider.port, tls=tls))
    content = compose()
    for _ in range(2):
        site.send(content=content, login="alice")
    for mail in relay.wait_for(2):
        assert (mail.sender, mail.recipients) == (ALICE, [BOB])
        assert "with ESMTPSA" in mail.headers_added_to(content)["Received"]
    assert f"sasl_method={mechanism}, sasl_username=bob" in provider.log()
    sent = [event.fields.get("sent", "") for event in site.mailweir.events("smtp")]
    assert f"AUTH {mechanism}" in sent and not any(line.startswith("XCLIENT") for line in sent)
    assert_not_logged(site, PASSWORD)


def test_a_wrong_password_keeps_the_mail_until_a_reload_brings_the_right_one(
        site: Site, relay: Sink, start_provider: StartProvider) -> None:
    provider = start_provider()
    site.start(diverting(site, provider.port, "mistaken"))
    assert "refuses the login of bob with 535" in why_mail_is_kept(site)
    assert_not_logged(site, "mistaken")
    site.mailweir.reload(diverting(site, provider.port))
    assert [mail.recipients for mail in relay.wait_for(1)] == [[BOB]]


def test_a_certificate_is_trusted_only_once_ca_file_vouches_for_it(
        site: Site, relay: Sink, start_provider: StartProvider) -> None:
    provider = start_provider()
    authorities = make_certificate(site.folder / "authorities.pem")
    site.start(diverting(site, provider.port, ca_file=authorities.name))
    assert "is not trusted: self-signed certificate" in why_mail_is_kept(site)
    assert "AUTH PLAIN" not in site.mailweir.log()
    authorities.write_text(provider.certificate.read_text())
    site.mailweir.output("reload")
    relay.wait_for(1)


def test_without_ca_file_only_the_systems_authorities_count(site: Site, start_provider: StartProvider) -> None:
    site.start(diverting(site, start_provider().implicit_port, tls="implicit", ca_file=None))
    assert "is not trusted" in why_mail_is_kept(site)


def test_a_certificate_for_another_name_needs_tls_name(site: Site, relay: Sink, start_provider: StartProvider) -> None:
    provider = start_provider(certified_for="DNS:smtp.example.net")
    site.start(diverting(site, provider.port))
    assert "mismatch" in why_mail_is_kept(site)
    site.mailweir.reload(diverting(site, provider.port, tls_name="smtp.example.net"))
    relay.wait_for(1)


@pytest.mark.parametrize("setting, reason", [
    ("smtpd_tls_security_level = none", "does not offer STARTTLS"),
    ("smtpd_sasl_auth_enable = no", "offers neither AUTH PLAIN nor AUTH LOGIN")])
def test_a_relay_that_lacks_tls_or_logins_gets_neither_password_nor_mail(
        site: Site, start_provider: StartProvider, setting: str, reason: str) -> None:
    site.start(diverting(site, start_provider(setting).port))
    assert reason in why_mail_is_kept(site)
    sent = {event["sent"].split()[0] for event in site.mailweir.events("smtp") if "sent" in event.fields}
    assert {"EHLO"} <= sent <= {"EHLO", "STARTTLS"}


def test_mail_is_not_returned_because_the_config_lacks_tls(site: Site, start_provider: StartProvider) -> None:
    site.start(config.relay("provider", start_provider().port.address, xclient=False), hold_all(0, relay="provider"))
    site.send(login="alice")
    assert "wants TLS or a login: 530" in site.mailweir.wait_for_events("retry")[0]["reason"]
    site.mailweir.wait_for_queue("retrying")
    assert site.mailweir.events("fail") == []


def test_xclient_can_be_used_under_tls(site: Site, relay: Sink, start_provider: StartProvider) -> None:
    provider = start_provider()
    site.start(diverting(site, provider.port, user=None, password_file=None, xclient=True))
    site.send(login="alice")
    relay.wait_for(1)
    assert "sasl_username=alice" in provider.log()


@pytest.fixture
def listener() -> Iterator[tuple[Port, socket.socket]]:
    """For a relay that says what no Postfix would."""
    with closing(Port()) as port, socket.create_server(("127.0.0.1", port.number)) as server:
        server.settimeout(TIMEOUT)
        yield port, server


def answer(connection: socket.socket, reply: bytes) -> bytes:
    """Returns the line that follows the reply."""
    connection.settimeout(TIMEOUT)
    connection.sendall(reply + b"\r\n")
    with connection.makefile("rb") as lines:
        return lines.readline().rstrip()


def test_replies_sent_ahead_of_the_handshake_are_not_believed(site: Site, listener: tuple[Port, socket.socket]) -> None:
    port, server = listener
    site.start(diverting(site, port, ca_file=None))
    site.send()
    with server.accept()[0] as connection:
        answer(connection, b"220 relay")
        assert answer(connection, b"250-relay\r\n250 STARTTLS") == b"STARTTLS"
        assert answer(connection, b"220 Go ahead\r\n250 relay") == b""
    assert "in the clear" in site.mailweir.wait_for_events("relay_down")[0]["reason"]


def test_a_relay_that_quotes_the_password_does_not_get_it_logged(
        site: Site, listener: tuple[Port, socket.socket]) -> None:
    port, server = listener
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(make_certificate(site.folder / "provider.pem"))
    site.start(diverting(site, port, tls="implicit"))
    site.send()
    with context.wrap_socket(server.accept()[0], server_side=True) as connection:
        answer(connection, b"220 relay")
        answer(connection, b"250-relay\r\n250 AUTH PLAIN")
        secret = answer(connection, b"334 ")
        answer(connection, b"500 5.5.1 Command unrecognized: " + secret)
    assert base64.b64decode(secret) == f"\0bob\0{PASSWORD}".encode()
    assert "500 5.5.1 (text withheld)" in site.mailweir.wait_for_events("relay_down")[0]["reason"]
    assert_not_logged(site, PASSWORD)


@pytest.mark.parametrize("keys, error", [
    ({"user": "bob", "password_file": "password"}, 'user: it needs tls = "starttls" or "implicit"'),
    ({"tls": "starttls", "user": "bob"}, "user: it needs a password_file"),
    ({"tls": "starttls", "password_file": "password"}, "password_file: it needs a user"),
    ({"tls": "starttls", "user": "bob", "password_file": "missing"}, "password_file: cannot read"),
    ({"tls": "starttls", "user": "bob", "password_file": "password", "xclient": True}, "would undo the login"),
    ({"tls": "starttls", "ca_file": "password"}, "holds no certificate"),
    ({"tls": "starttls", "tls_name": ".example.net"}, "tls_name: it is not a host's name"),
    ({"tls": "implicit", "address": "unix:relay"}, "needs tls_name"),
    ({"tls": "ssl"}, '"ssl" is none of none, starttls, implicit')])
def test_a_wrong_relay_is_named_with_its_cause(tmp_path: Path, keys: dict[str, Any], error: str) -> None:
    (tmp_path / "password").write_text(PASSWORD)
    (tmp_path / "mailweir.toml").write_text(config.relay("provider", **{"address": "127.0.0.1:587", **keys}))
    result = run("--config", tmp_path / "mailweir.toml", "check")
    assert result.returncode == 78 and error in result.stderr
