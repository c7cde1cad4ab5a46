"""An HTTP server on loopback that keeps the JSON that is posted to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from .port import LOOPBACK
from .wait import wait_until


class Webhook:
    def __init__(self) -> None:
        self.status = 200
        self.taken: list[dict[str, Any]] = []
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = hook.status if self.headers["Content-Type"] == "application/json" else 415
                if status == 200:
                    hook.taken.append(body)
                self.send_response(status)
                self.end_headers()

        self._server = HTTPServer((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.05,)).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def wait_for(self, count: int) -> list[dict[str, Any]]:
        wait_until(lambda: len(self.taken) >= count, f"{count} posts to the webhook")
        return self.taken
