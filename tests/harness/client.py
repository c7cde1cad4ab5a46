"""An SMTP client that sends addresses as they are spelt and reports every reply."""

import smtplib
import ssl
from dataclasses import dataclass, field
from typing import Literal, Sequence

from .port import IPV6_LOOPBACK, LOOPBACK
from .wait import TIMEOUT

PASSWORD = "secret"
HELO = "client.example.org"

Tls = Literal["none", "starttls", "wrapper"]


@dataclass(frozen=True)
class Reply:
    code: int
    text: str

    def __str__(self) -> str:
        return f"{self.code} {self.text}"


@dataclass(frozen=True)
class Outcome:
    reply: Reply  # the one that ended the transaction
    refused: dict[str, Reply] = field(default_factory=dict)  # at RCPT

    @property
    def code(self) -> int:
        return self.reply.code


class Client:
    def __init__(self, port: int, *, login: str | None = None, source: str = LOOPBACK, helo: str = HELO,
                 tls: Tls = "none") -> None:
        self._smtp: smtplib.SMTP
        host = IPV6_LOOPBACK if source == IPV6_LOOPBACK else LOOPBACK
        if tls == "wrapper":
            self._smtp = smtplib.SMTP_SSL(host, port, helo, timeout=TIMEOUT, source_address=(source, 0),
                                          context=_any_certificate())
        else:
            self._smtp = smtplib.SMTP(host, port, helo, TIMEOUT, (source, 0))
        self._smtp.command_encoding = "utf-8"
        try:
            if tls == "starttls":
                self._smtp.starttls(context=_any_certificate())
            self._smtp.ehlo()
            if login:
                self._smtp.login(login, PASSWORD)
        except smtplib.SMTPException:
            self._smtp.close()  # or the MTA's process would outlive the test
            raise

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self._smtp.close()

    def command(self, line: str) -> Reply:
        return _reply(*self._smtp.docmd(line))

    def mail(self, sender: str) -> Reply:
        return self.command(f"MAIL FROM:{_path(sender)}")

    def rcpt(self, recipient: str) -> Reply:
        return self.command(f"RCPT TO:{_path(recipient)}")

    def data(self, content: bytes) -> Reply:
        return _reply(*self._smtp.data(content))

    def send(self, sender: str, recipients: Sequence[str], content: bytes) -> Outcome:
        """One transaction. To give an address ESMTP arguments, write it in angle brackets."""
        reply = self.mail(sender)
        if reply.code != 250:
            return Outcome(reply)
        replies = {recipient: self.rcpt(recipient) for recipient in recipients}
        refused = {recipient: reply for recipient, reply in replies.items() if reply.code != 250}
        if refused == replies:
            self.command("RSET")
            return Outcome(refused[recipients[-1]], refused)
        return Outcome(self.data(content), refused)


def _any_certificate() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _path(address: str) -> str:
    return address if address.startswith("<") else f"<{address}>"


def _reply(code: int, text: bytes) -> Reply:
    return Reply(code, text.decode(errors="replace"))
