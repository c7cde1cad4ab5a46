"""The console's first pages with a long queue and a long history, and undoing a deletion."""

import time
from contextlib import closing
from typing import Callable, Iterator

from harness.config import paced, table
from harness.web import Web

from .backlog import RULE, CountingSink, wait_until_idle, wait_until_queued, write_backlog
from .figures import Bounds, Figure, Sizes
from .rig import Rig, seconds_to_find, settle_disk, workload

_SENDERS = 2_500
_LOGIN = "user7@example.org"


def help_desk(sizes: Sizes) -> Iterator[Figure]:
    held = sizes.backlog
    with Rig() as rig:
        mailweir = rig.mailweir(relay=CountingSink(rig).port)
        web = rig.parts.enter_context(closing(Web(mailweir)))
        write_backlog(mailweir, held + _SENDERS, _SENDERS, size=1024)
        workload("history", file=mailweir.state_dir / "history.sqlite", events=held, senders=_SENDERS)
        web.start(paced(RULE, per="user", count=1), table("history", max_size="2G"))
        wait_until_queued(mailweir, held)
        wait_until_idle(mailweir.processes["delayq"].pid)
        settle_disk()
        api = web.token()
        newest = f"to{held + _SENDERS - 1}@example.net"
        pages: dict[str, Callable[[], object]] = {
            "search for a login": lambda: api.get(f"search/{_LOGIN}")["held"],
            "search for the newest recipient": lambda: api.get(f"search/{newest}")["held"],
            "search for a queue ID": lambda: api.get(f"search/{held}")["message_id"],
            "search for a domain": lambda: api.get("search/example.org")["held"],
            "search for nobody": lambda: not api.get("search/nobody@example.com")["held"],
            "trace of a login": lambda: api.get(f"trace/{_LOGIN}", lines=10)["fates"],
            "history": lambda: api.get("history", limit=50)["events"],
            "history of a subject that none has": lambda: not api.get("history", words="none")["events"],
            "queue": lambda: api.get("queue", limit=50)["mail"],
            "incident": lambda: api.get(f"incidents/user:{_LOGIN}"),
        }
        if len(str(held)) < 6:  # The backlog's queue IDs are its numbers, and so short a text is not taken for one.
            del pages["search for a queue ID"]
        for name, page in pages.items():
            wait_until_idle(mailweir.processes["milter"].pid)
            yield Figure(name, seconds_to_find(page, name), "s", at_most=Bounds(1, 2))

        selector = ("--user", _LOGIN, "--yes")
        for action in ("delete", "restore"):
            start = time.monotonic()
            count = len(mailweir.json("queue", action, *selector))
            yield Figure(f"queue {action} of {count:,} messages", count / (time.monotonic() - start), "msg/s")
