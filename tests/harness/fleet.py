"""Three nodes with one queue. Each has its own MTA, and all release to one relay, so that order and pace show there."""

import secrets
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from . import config
from .mailweir import Mailweir
from .message import compose
from .s3 import ACCESS_KEY, BUCKET, S3Server
from .sink import Sink
from .site import ALICE, Site
from .wait import wait_until


class Fleet:
    """Its messages are in the S3 server, or without one in a directory."""

    def __init__(self, s3: S3Server | None) -> None:
        with ExitStack() as parts:
            self.relay = parts.enter_context(closing(Sink()))
            self.relay.start()
            self.sites = [parts.enter_context(closing(Site())) for _ in range(3)]
            self._parts = parts.pop_all()
        self.nodes = [site.mailweir for site in self.sites]
        for node in self.nodes:
            node.default_relay = self.relay.port.address
        self.s3 = s3
        self.sent: list[str] = []
        self.folder = self.sites[0].folder / "shared"
        self.folder.mkdir()
        self._path = secrets.token_hex(4)
        self.keys: dict[str, object] = {"shared": f"file://{self.folder}", "lease": "2s"}
        if s3:
            self.keys["shared"] = f"s3://{BUCKET}/{self._path}"
            self.keys["s3"] = {
                "endpoint": s3.endpoint, "access_key_id": ACCESS_KEY, "secret_key_file": str(s3.secret_file)}

    def close(self) -> None:
        self._parts.close()

    def queue_section(self, **keys: object) -> str:
        return config.table("queue", **(self.keys | keys))

    def start(self, *sections: str, **queue_keys: object) -> None:
        for site in self.sites:
            site.start(self.queue_section(**queue_keys), *sections)

    def start_apart(self, *sections: str) -> None:
        """Each with a queue of its own, as mx1.example.org and so on. Returns when they know each other."""
        for number, site in enumerate(self.sites, 1):
            site.mailweir.top_keys = f'hostname = "mx{number}.example.org"\n'
            site.start(*sections)
        for node in self.nodes:
            self._wait_for_peers(node)

    def _wait_for_peers(self, node: Mailweir) -> None:
        wait_until(lambda: [row["state"] for row in node.json("node", "list")] == ["up"] * 3, "the nodes to meet")

    def send(self, count: int, *, senders: int = 1, nodes: int = 3) -> None:
        """In turn through each node. The subjects count up from 0."""
        for _ in range(count):
            number = len(self.sent)
            sender = ALICE if senders == 1 else f"user{number % senders}@example.org"
            assert self.sites[number % nodes].send(sender, content=compose(str(number))).code == 250
            self.sent.append(str(number))

    def stored(self, folder: str = "mail") -> list[str]:
        if self.s3:
            return self.s3.names_in(f"{self._path}/{folder}".rstrip("/"))
        return [file.name for file in (self.folder / folder).glob("*")]

    def overwrite(self, name: str, content: bytes) -> None:
        if self.s3:
            self.s3.write(f"{self._path}/{name}", content)
        else:
            Path(self.folder, name).write_bytes(content)

    def subjects(self) -> list[str]:
        return [mail.subject for mail in self.relay.deliveries]

    def repeats_when_drained(self, node: Mailweir) -> int:
        """Fails unless all that was sent arrives, and the queue empties."""
        wait_until(lambda: set(self.subjects()) == set(self.sent), "all mail")
        node.wait_for_queue()
        wait_until(lambda: self.stored() == [], "the object store to empty")
        return Counter(self.subjects()).total() - len(self.sent)
