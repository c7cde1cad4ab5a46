"""A mail site in a temporary folder:

    Client -> Mta -> Sink
              |  ^
              v  |
            Mailweir
"""

import re
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Callable, Sequence

from .client import Client, Outcome
from .mailweir import Mailweir
from .message import compose
from .mta import Mta, Wiring
from .port import LOOPBACK, Port
from .postfix import Postfix
from .sink import Delivery, Sink
from .wait import wait_until

ALICE = "alice@example.org"
BOB = "bob@example.net"


class Site:
    """The MTA and the sink run from the outset, and mailweir from start()."""

    def __init__(self, make_mta: Callable[[Wiring], Mta] = Postfix, *,
                 milter_over_tcp: bool = False, milter_on_reinjection: bool = False) -> None:
        with ExitStack() as parts:
            # Not $TMPDIR: socket paths have to be short, and within reach of the MTA's user.
            self.folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="mailweir-", dir="/tmp")))
            self.folder.chmod(0o711)
            self.sink = parts.enter_context(closing(Sink()))
            self.sink.start()
            milter: Path | Port = parts.enter_context(closing(Port())) if milter_over_tcp else self.folder / "milter"
            wiring = Wiring(self.folder / "mta", milter, self.sink.port, milter_on_reinjection)
            self.mta = parts.enter_context(closing(make_mta(wiring)))
            self.mta.start()
            mailweir = Mailweir(self.folder, milter, self.mta.group, self.mta.reinjection_address)
            self.mailweir = parts.enter_context(closing(mailweir))
            self._parts = parts.pop_all()

    def close(self) -> None:
        self._parts.close()

    def start(self, *sections: str) -> None:
        """Starts the milter and the sidecar, each in its own process, with these config sections."""
        self.mailweir.configure(*sections)
        self.mailweir.start("milter", "delayq")

    def connect(self, *, login: str | None = None, source: str = LOOPBACK) -> Client:
        return Client(self.mta.port.number, login=login, source=source)

    def send(self, sender: str = ALICE, to: Sequence[str] = (BOB,), content: bytes | None = None, *,
             login: str | None = None, source: str = LOOPBACK) -> Outcome:
        with self.connect(login=login, source=source) as client:
            return client.send(sender, to, content or compose())

    def burst(self, count: int, sender: str = ALICE) -> list[int]:
        """Sends messages with the subjects 0, 1, 2 and so on. Returns the reply codes."""
        with self.connect() as client:
            return [client.send(sender, [BOB], compose(str(number))).code for number in range(count)]

    def delivered(self, at_least: int = 0) -> list[Delivery]:
        """All that the sink has once the MTA's queue is empty, so that a message too many shows. The MTA delivers in
        parallel, so the order is by chance: see delivered_in_order()."""
        self.sink.wait_for(at_least)
        wait_until(self.mta.is_idle, "the MTA's queue to empty")
        return list(self.sink.deliveries)

    def delivered_in_order(self, at_least: int = 0) -> list[Delivery]:
        """The same, in the order in which the MTA took the mail from clients and from mailweir. That is as far as
        mailweir can keep order. Each message must have the MTA's own Received header on top, so it is not for twins."""
        deliveries = self.delivered(at_least)
        marks = [_queue_id_of(mail) + ": " for mail in deliveries]
        wait_until(lambda: all(mark in self.mta.log() for mark in marks), "the MTA to log each message")
        log = self.mta.log()
        return [mail for _, mail in sorted(zip(marks, deliveries), key=lambda marked: log.index(marked[0]))]


def _queue_id_of(mail: Delivery) -> str:
    """From the first Received header."""
    found = re.search(rb"^Received:(?:.|\n[ \t])*?\sid (\w+)", mail.content, re.MULTILINE)
    assert found, mail.content[:2000]
    return found[1].decode()
