"""A DNS server that counts the queries. Every name has an address, except under a DNS list: nobody is listed."""

import os
import socket
import socketserver
import struct
import threading

DNS_LIST = "list.example"

_TYPE_A, _NO_SUCH_NAME = b"\0\1", 3
_ANSWER = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton("127.0.0.1")  # for the name in the question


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
        exists = not name.endswith(b"".join(bytes([len(label)]) + label.encode() for label in DNS_LIST.split(".")))
        answers = [_ANSWER] if exists and after_name.startswith(_TYPE_A) else []
        counts = struct.pack("!HHHHH", 0x8180 | (0 if exists else _NO_SUCH_NAME), 1, len(answers), 0, 0)
        self.wfile.write(header[:2] + counts + name + b"\0" + after_name[:4] + b"".join(answers))
