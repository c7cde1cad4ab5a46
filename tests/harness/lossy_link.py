"""A TCP proxy that delays, loses or replaces an answer, as a network may and a real server will not."""

import select
import socket
import socketserver
import threading
import time
from contextlib import suppress

from .port import LOOPBACK, Port


class LossyLink(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, target: Port) -> None:
        self.port = Port()
        self._target = target
        self._doomed: bytes | None = None
        self.delay = 0.0  # of each request, in seconds
        self.requests: list[bytes] = []  # in the pieces in which they came
        self.refusals: dict[bytes, bytes] = {}  # A request with a key in it gets the value, and ends its connection.
        super().__init__((LOOPBACK, self.port.number), socketserver.BaseRequestHandler)
        threading.Thread(target=self.serve_forever).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.port.close()

    def lose_answer_to(self, word: bytes) -> None:
        """The next request with this word reaches the server, and nothing more comes back on its connection."""
        self._doomed = word

    def finish_request(self, client: object, _: object) -> None:
        assert isinstance(client, socket.socket)
        answers = True
        with suppress(ConnectionError), socket.create_connection((LOOPBACK, self._target.number)) as server:
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                if ready is client:
                    self.requests.append(data)
                    for word, refusal in list(self.refusals.items()):
                        if word in data:
                            client.sendall(refusal)
                            return
                    if self._doomed and self._doomed in data:
                        self._doomed, answers = None, False
                    time.sleep(self.delay)
                    server.sendall(data)
                elif answers:
                    client.sendall(data)
