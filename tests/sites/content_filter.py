"""A content filter that speaks SMTP and LMTP. It stamps each message with its name, and passes it on."""

import re
import socketserver
import threading
import uuid
from contextlib import closing, contextmanager
from typing import Iterator

from harness.client import Client
from harness.port import LOOPBACK, Port
from harness.postfix import Postfix
from harness.postfix_admin import PostfixAdmin
from harness.site import Site

STAMP = "X-Filter"


class ContentFilter(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, name: str, port: int, next_port: int, *, own_ids: bool = False) -> None:
        """With own IDs, its replies do not tell the queue ID that Postfix has given the mail on its way back."""
        super().__init__((LOOPBACK, port), _Session)
        self.name = name
        self.next_port = next_port
        self.own_ids = own_ids
        self.clients: set[str] = set()  # the addresses that XFORWARD gave, by which real filters choose a policy
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    server: ContentFilter

    def handle(self) -> None:
        is_lmtp = False
        paths: list[str] = []  # the sender, then the recipients
        self._send("220 filter.example.org")
        while (line := self.rfile.readline().decode().rstrip()) not in ("QUIT", ""):
            match line[:4]:
                case "EHLO" | "LHLO":
                    is_lmtp = line.startswith("LHLO")
                    self._send("250-filter.example.org\r\n250 XFORWARD NAME ADDR HELO")
                    continue
                case "XFOR":
                    self.server.clients.update(re.findall(r" ADDR=([\d.]+)", line))
                case "MAIL":
                    paths = [line.partition(":")[2]]
                case "RCPT":
                    paths.append(line.partition(":")[2])
                case "DATA":
                    self._send("354 Go ahead")
                    self._send("\r\n".join([self._pass_on(*paths)] * (len(paths) - 1 if is_lmtp else 1)))
                    continue
            self._send("250 Ok")

    def _pass_on(self, sender: str, *recipients: str) -> str:
        content = f"{STAMP}: {self.server.name}\r\n".encode()
        while (line := self.rfile.readline()) not in (b".\r\n", b""):
            content += line.removeprefix(b".")
        with Client(self.server.next_port, helo="filter.example.org") as client:
            reply = client.send(sender, recipients, content).reply
        return f"250 2.5.0 OK ({uuid.uuid4().hex[:18].upper()})" if self.server.own_ids else str(reply)

    def _send(self, reply: str) -> None:
        self.wfile.write(reply.encode() + b"\r\n")


@contextmanager
def filtering(site: Site, protocol: str = "smtp", xforward: bool = False, own_ids: bool = False) -> Iterator[None]:
    """Has the site's Postfix pass all mail through a filter, whose way back asks no milter."""
    with (closing(Port()) as there, closing(Port()) as back,
          closing(ContentFilter("scan", there.number, back.number, own_ids=own_ids))):
        admin = PostfixAdmin(site)
        admin.postconf("-e", f"content_filter = scan:[{LOOPBACK}]:{there.number}")
        admin.postconf("-M", f"scan/unix=scan unix - - n - - {protocol} "
                             f"-o {protocol}_send_xforward_command={'yes' if xforward else 'no'}")
        admin.postconf("-M", f"{back.address}/inet={back.address} inet n - n - - smtpd -o content_filter= "
                             "-o smtpd_milters=")
        assert isinstance(site.mta, Postfix)
        site.mta.restart()
        yield
