"""An SMTP client that sends addresses as they are spelt and reports every reply."""

import smtplib
from dataclasses import dataclass, field
from typing import Sequence

from .port import LOOPBACK
from .wait import TIMEOUT

PASSWORD = "secret"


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
    def __init__(self, port: int, *, login: str | None = None, source: str = LOOPBACK) -> None:
        self._smtp = smtplib.SMTP(LOOPBACK, port, "client.example.org", TIMEOUT, (source, 0))
        self._smtp.command_encoding = "utf-8"
        self._smtp.ehlo()
        if login:
            try:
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


def _path(address: str) -> str:
    return address if address.startswith("<") else f"<{address}>"


def _reply(code: int, text: bytes) -> Reply:
    return Reply(code, text.decode(errors="replace"))
