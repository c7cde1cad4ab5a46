"""An SMTP server that records what it is sent, and refuses what it is told to.

aiosmtpd would not do: it refuses DSN arguments and changes the letter case of the others.
"""

import re
import socket
import socketserver
import threading
import time
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from email.message import EmailMessage, Message
from typing import Callable, cast

from .port import LOOPBACK, Port
from .wait import wait_until

_PATH_AND_ARGUMENTS = re.compile(r'[^:]+:<((?:"(?:\\.|[^"\\])*"|[^">])*)>(.*)')

# Takes over the connection, which is closed when it returns.
Fault = Callable[[socket.socket], object]


@dataclass
class Delivery:
    sender: str
    mail_arguments: list[str]
    rcpt_arguments: dict[str, list[str]] = field(default_factory=dict)
    recipients: list[str] = field(default_factory=list)
    content: bytes = field(default=b"", repr=False)
    arrived: float = 0.0  # on time.monotonic()

    @property
    def message(self) -> EmailMessage:
        return cast(EmailMessage, message_from_bytes(self.content, policy=policy.default))

    @property
    def subject(self) -> str:
        return str(self.message["Subject"])

    def headers_added_to(self, original: bytes) -> Message:
        """Fails unless this is the original, byte for byte, under nothing but added header lines."""
        if not self.content.endswith(b"\r\n" + original):
            raise AssertionError(f"the message was changed on its way: {self.content[:2000]!r}")
        added = message_from_bytes(self.content.removesuffix(original), policy=policy.default)
        if added.get_payload() or added.defects:
            raise AssertionError(f"more than headers was added: {self.content[:2000]!r}")
        return added


class Sink:
    """Refuses connections until start(). The replies may be changed while it runs."""

    def __init__(self) -> None:
        self.port = Port()
        self.greeting = "220 sink.example.net ESMTP"
        self.extensions = ["PIPELINING", "8BITMIME", "SMTPUTF8", "DSN"]  # XCLIENT is answered too
        self.max_recipients: int | None = None
        self.faults: dict[str, Fault] = {}  # each strikes once, at a command's name, "greeting", "content" or "dot"
        self.xclient_reply: str | None = None  # by default the greeting, as from Postfix
        self.messages_per_connection: int | None = None  # a further MAIL gets 421
        self.has_room: Callable[[], bool] = lambda: True  # asked at each MAIL, which otherwise gets 421
        self.has_room_for_client: Callable[[], bool] = lambda: True  # asked at each greeting, which is otherwise 421
        self.hang_ups = 0
        self.go_ahead = "354 End data with <CR><LF>.<CR><LF>"
        self.rcpt_replies: dict[str, str] = {}
        self.data_reply = "250 2.0.0 Ok"
        self.deliveries: list[Delivery] = []
        self.takes_data = threading.Event()  # while it is clear, DATA gets no reply
        self.takes_data.set()
        self.offered: list[Delivery] = []  # as of their DATA
        self.commands: list[str] = []
        self._server: _Server | None = None

    def start(self) -> None:
        self._server = _Server(self)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.takes_data.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self.port.close()

    def wait_for(self, count: int) -> list[Delivery]:
        wait_until(lambda: len(self.deliveries) >= count, f"{count} deliveries")
        return list(self.deliveries)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, sink: Sink) -> None:
        super().__init__((LOOPBACK, sink.port.number), _Session)
        self.sink = sink


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self._sink = self.server.sink
        self._delivery: Delivery | None = None
        self._messages = 0
        try:
            self._converse()
        except (ConnectionError, EOFError):
            pass  # Tests kill clients. An unfinished message is not recorded.

    def _converse(self) -> None:
        self._reach("greeting")
        greeting = self._sink.greeting if self._sink.has_room_for_client() else "421 Not now"
        self._send(greeting)
        if greeting.startswith("421"):
            return
        while (line := self._read_line().decode(errors="surrogateescape").rstrip()).upper() != "QUIT":
            self._send(self._answer(line) if greeting.startswith("220") else "503 5.5.1 No service here")
        self._send("221 2.0.0 Bye")

    def _reach(self, step: str) -> None:
        if fault := self._sink.faults.pop(step, None):
            fault(self.connection)
            raise EOFError

    def _answer(self, line: str) -> str:
        command = line.partition(" ")[0].upper()
        self._sink.commands.append(line)
        self._reach(command)
        match command, self._delivery:
            case "EHLO", _:
                self._delivery = None
                *lines, last = "sink.example.net", *self._sink.extensions
                return "".join(f"250-{text}\r\n" for text in lines) + f"250 {last}"
            case "XCLIENT", None:
                return self._sink.xclient_reply or self._sink.greeting
            case "RSET", _:
                self._delivery = None
                return "250 2.0.0 Ok"
            case "MAIL", None if self._messages == self._sink.messages_per_connection or not self._sink.has_room():
                self._sink.hang_ups += 1
                self._send("421 4.7.0 Too many messages")
                raise EOFError
            case "MAIL", None:
                self._messages += 1
                self._delivery = Delivery(*_parse(line))
                return "250 2.1.0 Ok"
            case "RCPT", Delivery() as delivery:
                return self._rcpt(delivery, *_parse(line))
            case "DATA", Delivery() as delivery if delivery.recipients:
                self._delivery = None
                return self._data(delivery)
        return "503 5.5.1 Bad sequence of commands"

    def _rcpt(self, delivery: Delivery, recipient: str, arguments: list[str]) -> str:
        if refusal := self._sink.rcpt_replies.get(recipient):
            return refusal
        if len(delivery.recipients) == self._sink.max_recipients:
            return "452 Too many recipients"
        delivery.recipients.append(recipient)
        delivery.rcpt_arguments[recipient] = arguments
        return "250 2.1.5 Ok"

    def _data(self, delivery: Delivery) -> str:
        self._sink.offered.append(delivery)
        self._sink.takes_data.wait()
        self._send(self._sink.go_ahead)
        self._reach("content")
        delivery.content = b"".join(line.removeprefix(b".") for line in iter(self._read_line, b".\r\n"))
        self._reach("dot")
        delivery.arrived = time.monotonic()
        reply = self._sink.data_reply
        if reply.startswith("250"):
            self._sink.deliveries.append(delivery)
        return reply

    def _read_line(self) -> bytes:
        line = b""
        while not line.endswith(b"\r\n"):  # A bare LF ends no line.
            if not (piece := self.rfile.readline()):
                raise EOFError
            line += piece
        return line

    def _send(self, reply: str) -> None:
        self.wfile.write(reply.encode() + b"\r\n")


def _parse(line: str) -> tuple[str, list[str]]:
    if not (match := _PATH_AND_ARGUMENTS.fullmatch(line)):
        raise ValueError(f"malformed SMTP command: {line!r}")
    return match[1], match[2].split()
