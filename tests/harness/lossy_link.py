"""A TCP proxy that loses an answer, as a network may and a real server will not."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

from .port import LOOPBACK, Port


class LossyLink:
    def __init__(self, target: Port) -> None:
        self.port = Port()
        self._target = target
        self._doomed: bytes | None = None
        self._server = socketserver.ThreadingTCPServer(
            (LOOPBACK, self.port.number), lambda client, *_: self._carry(client), bind_and_activate=False)
        self._server.allow_reuse_address = self._server.daemon_threads = True
        self._server.server_bind()
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self.port.close()

    def lose_answer_to(self, word: bytes) -> None:
        """The next request with this word reaches the server, and nothing more comes back on its connection."""
        self._doomed = word

    def _carry(self, client: socket.socket) -> None:
        answers = True
        with suppress(ConnectionError), socket.create_connection((LOOPBACK, self._target.number)) as server:
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                if ready is client:
                    if self._doomed and self._doomed in data:
                        self._doomed, answers = None, False
                    server.sendall(data)
                elif answers:
                    client.sendall(data)
