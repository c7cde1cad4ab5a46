"""An HTTP server on loopback that keeps the JSON that is posted to it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from .openapi import described
from .port import LOOPBACK
from .wait import wait_until


class Webhook:
    def __init__(self) -> None:
        self.status = 200
        self.taken: list[dict[str, Any]] = []
        self.posts: list[tuple[dict[str, str], bytes]] = []  # the headers and the body of each that was taken
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = hook.status if self.headers["Content-Type"] == "application/json" else 415
                if status == 200:
                    hook.posts.append((dict(self.headers), body))
                    hook.taken.append(json.loads(body))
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
        return [described("Notice", notice) for notice in self.taken]
