"""What a scenario may ask of an MTA, so that it can run against any of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Sequence

from .client import Reply
from .port import Port

DOMAIN = "example.org"  # Outsiders may send to it. It is also the realm of the logins.
LONG_LOGIN = "=" * 100  # 300 characters in xtext
LOGINS = ("alice", "bob", "sales+eu", LONG_LOGIN)
OUTSIDER = "127.0.0.2"  # a client address that the MTA does not trust


@dataclass(frozen=True)
class Wiring:
    folder: Path  # for all of the MTA's files
    milter: Path | Port
    next_hop: Port  # where all mail goes
    milter_on_reinjection: bool  # a mistake that mailweir has to survive


class Mta(Protocol):
    port: Port  # for clients
    reinjection_address: str  # as a [[relay]] spells it
    group: str  # needs access to a Unix milter socket

    def start(self) -> None:
        """Returns when it takes mail."""

    def close(self) -> None:
        """Stops it, however far start() got."""

    def sendmail(self, sender: str, recipients: Sequence[str], content: bytes) -> None:
        """Submits with the sendmail command."""

    def queue_id(self, reply: Reply) -> str:
        """Reads the ID from a reply to the end of data."""

    def is_idle(self) -> bool:
        """Whether it has passed on all the mail that it took."""

    def queue_tools(self) -> tuple[Path, dict[str, str]]:
        """What --mta-config takes, and the environment in which its commands run."""

    def hold(self, queue_id: str) -> None:
        """Holds a message, as its operator would."""

    def on_hold(self) -> set[str]:
        """The queue IDs of the mail that is held."""

    def waiting(self) -> set[str]:
        """Those of the mail that it will try again."""

    def run_queue(self) -> None:
        """Has it try again now."""

    def log(self) -> str:
        """All that it has logged."""
