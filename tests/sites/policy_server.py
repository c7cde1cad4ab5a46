"""A Postfix policy server that counts the requests, and has no objection."""

import socketserver
import threading

from harness.port import LOOPBACK


class PolicyServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__((LOOPBACK, port), _Session)
        self.requests = 0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    server: PolicyServer

    def handle(self) -> None:
        for line in self.rfile:
            if line == b"\n":
                self.server.requests += 1
                self.wfile.write(b"action=DUNNO\n\n")
