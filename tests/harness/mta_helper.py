"""The MTA helper's socket. It starts the helper for each connection, as systemd does."""

import socketserver
import subprocess
import threading

from .paths import PROGRAM
from .site import Site
from .wait import TIMEOUT


class MtaHelper:
    def __init__(self, site: Site) -> None:
        self.mta_config, environment = site.mta.queue_tools()
        environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        helper = self

        class Connection(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                subprocess.run([PROGRAM, "mta-helper", "--mta-config", helper.mta_config], stdin=self.request,
                               stdout=self.request, env=environment, timeout=TIMEOUT)

        self._server = socketserver.UnixStreamServer(str(site.mailweir.mta_helper), Connection)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
