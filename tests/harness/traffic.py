"""Numbered mail from several clients, with a record of what each recipient was promised."""

import itertools
import smtplib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Sequence

from .message import compose
from .sink import Delivery
from .site import Site
from .wait import wait_until

_MAX_BACKLOG = 50  # or a slow machine would never catch up

Copy = tuple[str, str]  # a subject and a recipient


def copies_in(deliveries: Sequence[Delivery]) -> Counter[Copy]:
    return Counter((subject, recipient) for mail in deliveries for subject in [mail.subject]
                   for recipient in mail.recipients)


class Traffic:
    """The messages take the lists of recipients in turn. None is sent twice, so every repeat is mailweir's."""

    CLIENTS = 4

    def __init__(self, site: Site, *recipient_lists: Sequence[str]) -> None:
        self.promised: list[Copy] = []
        self.codes: list[int] = []
        self._site = site
        self._lists = recipient_lists
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._clients = [ThreadPoolExecutor(1).submit(self._send, f"load{client}@example.org")
                         for client in range(self.CLIENTS)]

    def __enter__(self) -> "Traffic":
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        for client in self._clients:
            client.result()

    def wait_for_more(self, copies: int) -> None:
        enough = len(self.promised) + copies
        wait_until(lambda: len(self.promised) >= enough or any(client.done() for client in self._clients),
                   "mail to be accepted")

    def _send(self, sender: str) -> None:
        while not self._stop.wait(0.02):
            if len(self._site.mailweir.spool_files()) > _MAX_BACKLOG:
                continue
            number = next(self._numbers)
            recipients = self._lists[number % len(self._lists)]
            try:
                # On a new connection, since the MTA does not go back to a milter that it has lost.
                outcome = self._site.send(sender, recipients, compose(f"number-{number}-"))
            except smtplib.SMTPDataError as refusal:
                self.codes.append(refusal.smtp_code)
                continue
            self.codes.append(outcome.code)
            if outcome.code == 250:
                self.promised += [(f"number-{number}-", to) for to in recipients if to not in outcome.refused]
