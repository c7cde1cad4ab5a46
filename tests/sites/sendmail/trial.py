"""A Sendmail site at work. It sends one message directly and one through a hold, and tells the fate of each."""

import json
import re
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Callable, Iterator, NamedTuple

from harness.client import HELO
from harness.config import hold_all
from harness.mailweir import Json
from harness.message import compose
from harness.mta import OUTSIDER
from harness.sendmail import Sendmail
from harness.sink import Delivery, Sink
from harness.site import ALICE, BOB, Site
from harness.wait import wait_until


class Copy(NamedTuple):
    """What one recipient got."""

    recipient: str
    next_hop: str
    sender: str
    headers: tuple[str, ...]  # but for those that trace its way
    body: bytes
    shows: frozenset[str]  # of the client's address, name and login


@dataclass(frozen=True)
class Fate:
    code: int
    copies: list[Copy]
    quarantined: list[str]  # the reasons

    def recipients(self) -> list[str]:
        return [copy.recipient for copy in self.copies]


@dataclass(frozen=True)
class Case:
    site: dict[str, str]  # Sendmail's arguments
    fact: Callable[[Fate], bool]  # proves on the direct message that the site's feature is at work
    sender: str = ALICE
    to: tuple[str, ...] = (BOB,)
    content: bytes = field(default_factory=compose)
    login: str | None = "alice"
    by_command: bool = False
    hold_only: str = ""  # a recipient
    is_held: bool = True  # not if Sendmail discards or quarantines it first
    access_meanwhile: str = ""  # the access table from the hold on
    refuses: Callable[[Site], int] | None = None  # sends what the site must still refuse, and returns the code
    mended_by: str = ""  # the check of doctor's that fails with only the filter and the listener


class Trial:
    def __init__(self, case: Case, site: Site, other_hop: Sink) -> None:
        assert isinstance(site.mta, Sendmail)
        self.case = case
        self.site = site
        self.sendmail = site.mta
        self.cf = site.folder / "mta/sendmail.cf"
        self._hops = {"smart host": site.sink, "other hop": other_hop}
        self._quarantined_before = 0

    def printed_lines(self) -> str:
        return self.site.mailweir.output("setup", "sendmail", "--mta-config", str(self.cf))

    def set_up(self) -> None:
        self.sendmail.write_cf("")
        self.sendmail.write_cf(self.printed_lines())
        self.sendmail.restart()

    def findings(self, status: str) -> list[Json]:
        result = self.site.mailweir.command("doctor", "--mta-config", str(self.cf), "--json")
        findings = [json.loads(line) for line in result.stdout.splitlines()]
        assert findings, result.stderr
        return [finding for finding in findings if finding["status"] == status]

    def direct(self) -> Fate:
        return self._fate(self._send())

    def held(self) -> Fate:
        mailweir = self.site.mailweir
        mailweir.reload(hold_all(when={"recipient": [self.case.hold_only]}) if self.case.hold_only else hold_all())
        code = self._send()
        if self.case.is_held:
            [entry] = mailweir.wait_for_queue("manual")
            if self.case.access_meanwhile:
                self.sendmail.write_table("access", self.case.access_meanwhile)
            mailweir.output("queue", "release", entry["id"])
            wait_until(lambda: {left["state"] for left in mailweir.queue()} <= {"failed", "retrying"}, "the release")
        assert len(mailweir.events("hold")) == self.case.is_held
        return self._fate(code)

    def _send(self) -> int:
        case = self.case
        if case.by_command:
            self.sendmail.sendmail(case.sender, case.to, case.content)
            return 250
        return self.site.send(case.sender, case.to, case.content, login=case.login, source=OUTSIDER).code

    def _fate(self, code: int) -> Fate:
        wait_until(self._has_emptied_queue, "Sendmail's queue to empty")
        copies = [_copy(mail, recipient, name)
                  for name, sink in self._hops.items() for mail in sink.deliveries for recipient in mail.recipients]
        for sink in self._hops.values():
            sink.deliveries.clear()
        reasons = re.findall(r"QUARANTINE: (.*)", self.sendmail.quarantined())
        new, self._quarantined_before = reasons[self._quarantined_before:], len(reasons)
        return Fate(code, sorted(copies), new)

    def _has_emptied_queue(self) -> bool:
        if "Too many hops" in self.sendmail.log():  # Such mail is returned only by the next queue run.
            self.sendmail.run_queue()
        return self.sendmail.is_idle()


def _copy(mail: Delivery, recipient: str, next_hop: str) -> Copy:
    head, _, body = mail.content.partition(b"\r\n\r\n")
    headers = re.split(r"\r\n(?![ \t])", head.decode())
    shows = frozenset(secret for secret in (OUTSIDER, HELO, "user=alice") if secret in head.decode())
    kept = tuple(header for header in headers if not header.startswith(("Received:", "X-Mailweir-Attempt:")))
    return Copy(recipient, next_hop, mail.sender, kept, body, shows)


@contextmanager
def trial_of(case: Case) -> Iterator[Trial]:
    """It begins with only the filter and the listener, like a site that was set up by an older mailweir."""
    with ExitStack() as parts:
        other_hop = parts.enter_context(closing(Sink()))
        other_hop.start()
        mc = f"define(`ESMTP_MAILER_ARGS', `TCP $h {other_hop.port.number}')dnl\n" + case.site.get("mc", "")
        site = parts.enter_context(closing(Site(partial(Sendmail, **case.site | {"mc": mc}))))
        parts.callback(lambda: print(site.mailweir.log(), site.mta.log(), sep="\n"))  # shown if the test failed
        site.start()
        yield Trial(case, site, other_hop)
