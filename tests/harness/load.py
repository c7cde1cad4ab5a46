"""Steady mail in the background, while a test breaks something."""

import threading
from collections import Counter

from .message import compose
from .site import BOB, Site
from .wait import wait_until


class Load:
    def __init__(self, site: Site, clients: int = 2) -> None:
        self.codes: Counter[int] = Counter()
        self._site = site
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._send, args=(number,)) for number in range(clients)]

    def __enter__(self) -> "Load":
        for thread in self._threads:
            thread.start()
        self.wait_for_more()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self) -> None:
        enough = self.codes.total() + 10
        wait_until(lambda: self.codes.total() >= enough, "mail to flow")

    def _send(self, number: int) -> None:
        with self._site.connect() as client:
            while not self._stop.wait(0.05):  # to leave the servers some of the machine
                self.codes.update([client.send(f"load{number}@example.org", [BOB], compose()).code])
