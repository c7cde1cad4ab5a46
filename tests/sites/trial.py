"""A Layout at work: its Postfix and the servers round it, and mailweir waiting to be set up."""

import json
import os
import shutil
from contextlib import ExitStack, closing, contextmanager
from typing import Callable, Iterator, Mapping, cast
from unittest.mock import patch

from harness.client import Client
from harness.config import hold_all, rule
from harness.mailweir import Json
from harness.message import compose, of_size
from harness.mta import Wiring
from harness.openapi import described
from harness.port import LOOPBACK, Port
from harness.postfix_admin import ENVIRONMENT, PostfixAdmin
from harness.scanner import Scanner
from harness.site import Site
from harness.wait import wait_until

from .content_filter import ContentFilter
from .custom_postfix import CustomPostfix
from .fate import Copy, Fate, copies_in
from .layout import SENDMAIL, Layout, Mail
from .name_server import NameServer
from .policy_server import PolicyServer

_COUNTER = rule("counter", per="global", count=1000, action="reject")


@contextmanager
def running(layout: Layout) -> Iterator["Trial"]:
    with ExitStack() as parts:
        yield Trial(layout, parts)


class Trial:
    """One message at a time: send() or hold() it, and then ask for its fate()."""

    def __init__(self, layout: Layout, parts: ExitStack) -> None:
        self._parts = parts
        self._ports: dict[str, Port] = {}
        self._contents: dict[int, bytes] = {}
        self._names = parts.enter_context(closing(NameServer()))
        self._policy = parts.enter_context(closing(PolicyServer(self.port("policy"))))
        self.site = parts.enter_context(closing(Site(self._postfix_maker(layout))))
        self._postfix = cast(CustomPostfix, self.site.mta)
        # pytest shows these only if the test failed.
        parts.callback(lambda: print(self.site.mailweir.log(), self._postfix.log(), sep="\n"))
        parts.enter_context(patch.dict(os.environ, ENVIRONMENT))
        self.admin = PostfixAdmin(self.site)
        self._filters = [parts.enter_context(closing(ContentFilter(name, self.port(name), self.port(next_port))))
                         for name, next_port in layout.filters.items()]
        parts.enter_context(closing(Scanner(self.admin.folder / "scanner", "X-Spam")))
        shutil.chown(self.admin.folder / "scanner", self._postfix.group)
        self.site.start(_COUNTER)

    def port(self, name: str) -> int:
        if name not in self._ports:
            self._ports[name] = self._parts.enter_context(closing(Port()))
        return self._ports[name].number

    def set_up(self) -> None:
        with self._reloading():
            self.admin.setup("--apply")

    def rewrite_tables(self, tables: Mapping[str, str]) -> None:
        with self._reloading():
            self._postfix.write_tables(tables)
            self.admin.run("postfix", "reload")

    def restart_postfix(self) -> None:
        self._postfix.restart()

    def flush_postfix(self) -> None:
        self._postfix.tell_queue_manager(b"FAD")  # Forget dead hosts, and scan all of the deferred queue.

    def problems(self) -> list[Json]:
        return self.findings("problem")

    def findings(self, *statuses: str) -> list[Json]:
        """Runs doctor, and returns what it reports with one of these statuses."""
        result = self.site.mailweir.command("doctor", "--mta-config", str(self.admin.folder), "--json")
        found = [described("DoctorFinding", json.loads(line)) for line in result.stdout.splitlines()]
        has_problem = any(finding["status"] == "problem" for finding in found)
        assert result.returncode == (os.EX_CONFIG if has_problem else 0), result.stderr
        return [finding for finding in found if finding["status"] in statuses]

    def counted(self) -> int:
        return sum(row["used"] for row in self.site.mailweir.json("top", "--rule", "counter"))

    def requests(self) -> dict[str, int]:
        return {"policy": self._policy.requests, "dns": self._names.requests}

    def send(self, mail: Mail) -> int:
        """Returns the reply code. The same Mail has the same bytes each time."""
        content = self._contents.setdefault(id(mail), _content(mail))
        if mail.way_in == SENDMAIL:
            self._postfix.sendmail(mail.sender, mail.to, content)
            return 250
        with Client(self.port(mail.way_in), login=mail.login, source=mail.source, tls=mail.tls) as client:
            return client.send(mail.sender, mail.to, content).code

    def hold(self, mail: Mail) -> None:
        """Returns when the recipients that are not to be held have their mail."""
        mailweir = self.site.mailweir
        mailweir.reload(_COUNTER, hold_all(when={"recipient": list(mail.held)}) if mail.held else hold_all())
        assert self.send(mail) == 250
        wait_until(self._postfix.is_idle, "Postfix to take the message in")
        wait_until(lambda: len(mailweir.queue()) == int(mail.facts.reaches_mailweir), "just this message to be held")
        wait_until(lambda: all(len(entry["recipients"]) == len(mail.held or mail.to) for entry in mailweir.queue()),
                   "the free recipients to be sent their mail")
        wait_until(self._postfix.is_idle, "Postfix to pass on the free recipients' mail")

    def release(self) -> None:
        mailweir = self.site.mailweir
        for entry in mailweir.queue():
            mailweir.output("queue", "release", entry["id"])
        wait_until(lambda: all(entry["state"] in ("retrying", "failed", "manual") for entry in mailweir.queue()),
                   "the release to end")
        assert mailweir.queue() == []

    def fate(self, mail: Mail) -> Fate:
        """Lets go of what Postfix has on hold, to see where that goes too."""
        copies = self._delivered(mail, on_hold=False)
        if self._postfix.mail_in("hold"):
            self._postfix.end_holds()
            copies += self._delivered(mail, on_hold=True)
        assert self._postfix.mail_in("hold") == self._postfix.mail_in("deferred") == []
        clients = {address for content_filter in self._filters for address in content_filter.clients}
        for content_filter in self._filters:
            content_filter.clients.clear()
        return Fate(sorted(copies), clients - {LOOPBACK})  # The sendmail command has that address, or none.

    def _delivered(self, mail: Mail, on_hold: bool) -> list[Copy]:
        deliveries = self.site.delivered()
        self.site.sink.deliveries.clear()
        return [copy for delivery in deliveries for copy in copies_in(delivery, on_hold, in_parts=bool(mail.held))]

    def _postfix_maker(self, layout: Layout) -> Callable[[Wiring], CustomPostfix]:
        def make(wiring: Wiring) -> CustomPostfix:
            self._ports["sink"] = wiring.next_hop
            return CustomPostfix(wiring, layout, self.port, self._names.address)

        return make

    @contextmanager
    def _reloading(self) -> Iterator[None]:
        reloads = self._postfix.log().count("reload -- version")
        old = self._postfix.receiving_processes()
        yield
        wait_until(lambda: self._postfix.log().count("reload -- version") > reloads
                   and not old & self._postfix.receiving_processes(), "Postfix to reload")


def _content(mail: Mail) -> bytes:
    if mail.size:
        return of_size(mail.size)
    headers, body = (text.replace("\n", "\r\n").encode(errors="surrogateescape")
                     for text in (mail.headers, mail.body))
    return compose(headers=headers, body=body)
