"""A DNS server that counts the queries.

Every name has the outsider's address, and every address one name. Nobody is on the DNS list.
"""

import os
import socket
import socketserver
import struct
import threading

from harness.mta import OUTSIDER

DNS_LIST = "list.example"
HOST_NAME = "home.dsl.example"

_A, _PTR = 1, 12
_NO_SUCH_NAME = 3
_NAME_IN_QUESTION = 0xC00C


class NameServer(socketserver.UDPServer):
    allow_reuse_address = True

    def __init__(self) -> None:
        # resolv.conf cannot name a port, so each test process has a loopback address of its own.
        self.address = socket.inet_ntoa((0x7F800000 + os.getpid()).to_bytes(4, "big"))
        super().__init__((self.address, 53), _Query)
        self.requests = 0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Query(socketserver.DatagramRequestHandler):
    server: NameServer

    def handle(self) -> None:
        self.server.requests += 1
        header, rest = self.rfile.read(12), self.rfile.read()
        name, _, after_name = rest.partition(b"\0")
        kind = int.from_bytes(after_name[:2], "big")
        exists = not name.endswith(_labels(DNS_LIST))
        data = {_A: socket.inet_aton(OUTSIDER), _PTR: _labels(HOST_NAME) + b"\0"}.get(kind) if exists else None
        answer = struct.pack("!HHHIH", _NAME_IN_QUESTION, kind, 1, 0, len(data)) + data if data else b""
        counts = struct.pack("!HHHHH", 0x8180 | (0 if exists else _NO_SUCH_NAME), 1, bool(answer), 0, 0)
        self.wfile.write(header[:2] + counts + name + b"\0" + after_name[:4] + answer)


def _labels(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
