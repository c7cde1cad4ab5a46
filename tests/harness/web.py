"""`mailweir web` and its callers. Each answer of the API is checked against docs/openapi.json."""

import base64
import hmac
import http.client
import json
import re
import ssl
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator
from urllib.parse import urlencode

from jsonschema import Draft202012Validator

from . import config
from .mailweir import Json, Mailweir
from .openapi import DOCUMENT, strict
from .port import LOOPBACK, Port
from .wait import TIMEOUT

ROLES = ("viewer", "operator", "admin")

# By method and path, such as ("GET", "queue/{id}").
OPERATIONS: dict[tuple[str, str], Json] = {
    (method.upper(), path[1:]): operation
    for path, methods in strict(DOCUMENT["paths"]).items() for method, operation in methods.items()}


def parameters_of(operation: Json) -> set[str]:
    """Those of its query and of its body."""
    body = operation["requestBody"]["content"]["application/json"]["schema"] if "requestBody" in operation else {}
    return {one["name"] for one in operation.get("parameters", []) if one["in"] == "query"} | {
        *body.get("properties", [])}


def totp(key: str, seconds_ahead: int = 0) -> str:
    """The code that an authenticator app shows for this key (RFC 6238)."""
    step = int(time.time() + seconds_ahead) // 30
    digest = hmac.digest(base64.b32decode(key.replace(" ", "")), step.to_bytes(8), "sha1")
    return f"{(int.from_bytes(digest[digest[-1] & 15:][:4]) & 0x7FFFFFFF) % 10**6:06}"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self) -> Json:
        body: Json = json.loads(self.text)
        return body


def _check(method: str, path: str, given: Json, answer: Answer) -> None:
    found = [operation for (own_method, template), operation in OPERATIONS.items()
             if own_method == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)]
    assert found, f"{method} {path} is not described"
    response = found[0]["responses"].get(str(answer.status))
    assert response, f"{method} {path} is not described to answer {answer.status}: {answer.text}"
    kind = answer.headers.get_content_type()
    schema = response["content"][kind]["schema"]
    Draft202012Validator(schema).validate(answer.json if kind == "application/json" else answer.text)
    assert answer.status != 200 or set(given) <= parameters_of(found[0]), f"{method} {path} has taken {given}"


class Web:
    def __init__(self, mailweir: Mailweir) -> None:
        self.mailweir = mailweir
        self.port = Port()
        self.authority: Path | None = None  # with one, callers speak TLS
        self._tokens = 0

    @staticmethod
    @contextmanager
    def without_mta(folder: Path) -> Iterator["Web"]:
        """For tests that send no mail."""
        with closing(Port()) as relay, closing(Mailweir(folder, folder / "milter", "root", relay.address)) as mailweir:
            with closing(Web(mailweir)) as web:
                yield web

    def close(self) -> None:
        self.port.close()

    def section(self, **keys: object) -> str:
        return config.table("web", listen=self.port.address, **keys)

    def start(self, *sections: str, **web_keys: object) -> None:
        """Starts all three processes."""
        self.mailweir.configure(self.section(**web_keys), *sections)
        self.mailweir.start("milter", "delayq", "web")

    def start_alone(self, **web_keys: object) -> None:
        self.mailweir.configure(self.section(**web_keys))
        self.mailweir.start("web")

    def fetch(self, method: str, target: str, headers: dict[str, str] | None = None, body: str | None = None, *,
              source: str = LOOPBACK) -> Answer:
        """Any request, and no check."""
        connection = http.client.HTTPConnection(LOOPBACK, self.port.number, TIMEOUT, (source, 0))
        if self.authority:
            connection = http.client.HTTPSConnection(LOOPBACK, self.port.number, timeout=TIMEOUT,
                                                     context=ssl.create_default_context(cafile=self.authority))
        with closing(connection):
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def token(self, role: str = "admin", *domains: str) -> "Caller":
        """They are named token1, token2 and so on."""
        self._tokens += 1
        secret = self._add("token", f"token{self._tokens}", role, domains)["token"]
        return Caller(self, {"Authorization": f"Bearer {secret}"})

    def account(self, name: str, role: str = "admin", *domains: str) -> str:
        """Returns its password."""
        return str(self._add("account", name, role, domains)["password"])

    def signed_in(self, name: str, role: str = "admin", *domains: str) -> "Caller":
        caller = Caller(self)
        assert caller.sign_in(name, self.account(name, role, *domains)).status == 200
        return caller

    def _add(self, kind: str, name: str, role: str, domains: tuple[str, ...]) -> Json:
        return self.mailweir.json(kind, "add", name, "--role", role, *(f"--domain={one}" for one in domains))[0]


class Caller:
    """Paths are below /api/v1/. get(), post() and delete() have to succeed."""

    def __init__(self, web: Web, headers: dict[str, str] | None = None, source: str = LOOPBACK) -> None:
        self.headers = headers or {}
        self._web = web
        self._source = source

    def ask(self, method: str, path: str, /, **given: object) -> Answer:
        target, headers, body = f"/api/v1/{path}", self.headers, None
        if method == "POST":
            headers, body = headers | {"Content-Type": "application/json"}, json.dumps(given)
        elif given:
            query = {name: json.dumps(value) if isinstance(value, bool) else value for name, value in given.items()}
            target += "?" + urlencode(query, doseq=True)
        answer = self._web.fetch(method, target, headers, body, source=self._source)
        _check(method, path, given, answer)
        return answer

    def sign_in(self, name: str, password: str, **more: str) -> Answer:
        answer = self.ask("POST", "session", name=name, password=password, **more)
        if answer.status == 200:
            self.keep_cookies(answer)
            self.headers["X-CSRF-Token"] = answer.json["csrf"]
        return answer

    def keep_cookies(self, answer: Answer) -> None:
        self.headers["Cookie"] = "; ".join(cookie.split(";")[0] for cookie in answer.headers.get_all("Set-Cookie", []))

    def get(self, path: str, /, **query: object) -> Json:
        return _body_of(self.ask("GET", path, **query))

    def post(self, path: str, /, **body: object) -> Json:
        return _body_of(self.ask("POST", path, **body))

    def delete(self, path: str, /, **query: object) -> Json:
        return _body_of(self.ask("DELETE", path, **query))

    def subjects(self, **selectors: object) -> list[str]:
        return [mail["subject"] for mail in self.get("queue", **selectors)["mail"]]


def _body_of(answer: Answer) -> Json:
    assert answer.status == 200, answer.text
    return answer.json
