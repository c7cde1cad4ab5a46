"""A newsletter for 50 domains with one MX or one smarthost, which takes a fixed rate and refuses what is past it.

The time runs from the first submission until the receiver has it all, or until CAP times the least possible.
"""

import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Iterator, NamedTuple

from harness.client import Client
from harness.config import paced, table
from harness.dns import BIGMAIL_HOST, Dnsmasq
from harness.mailweir import Mailweir
from harness.message import compose
from harness.mta import Wiring
from harness.named_hop import with_private_etc
from harness.port import LOOPBACK
from harness.postfix import Postfix
from harness.sink import Sink

from .figures import Bounds, Figure, Sizes
from .rig import CLIENTS, Rig, require, seconds_until

RATE = 100  # a second
CAP = 4
DOMAINS = [f"customer{number}.example" for number in range(50)]

PLAIN = "plain Postfix"
RATE_DELAY = "Postfix with a rate delay of 1 s"
MAILWEIR = "mailweir, its limit four times too high"
_NO_MILTER = "smtpd_milters =\n"
_SETTINGS = {PLAIN: _NO_MILTER, RATE_DELAY: _NO_MILTER + "smtp_destination_rate_delay = 1s\n", MAILWEIR: ""}


class _Receiver(NamedTuple):
    name: str
    per: str = "provider"  # the key of mailweir's rule
    at_greeting: bool = False
    settings: str = ""  # of Postfix; {port} is the receiver's


_MX = _Receiver("an MX")
_RECEIVERS = (_MX, _Receiver("a smarthost", "global", settings=f"relayhost = [{BIGMAIL_HOST}]:{{port}}\n"),
              _Receiver("an MX that refuses at the greeting", at_greeting=True,
                        settings="smtp_connection_cache_on_demand = no\n"))


class _Bucket:
    """It fills at RATE, and holds a second's worth."""

    def __init__(self) -> None:
        self.refusals = 0
        self._lock = threading.Lock()
        self._tokens = float(RATE)
        self._filled = time.monotonic()

    def take(self) -> bool:
        with self._lock:
            now = time.monotonic()
            self._tokens, self._filled = min(RATE, self._tokens + (now - self._filled) * RATE), now
            has_room = self._tokens >= 1
            self._tokens -= has_room
            self.refusals += not has_room
            return has_room


class _DirectPostfix(Postfix):
    """It delivers by MX. It retries after 5 to 20 s, where the default of 300 to 4,000 would decide the time alone."""

    def __init__(self, wiring: Wiring, name_server: str, settings: str) -> None:
        super().__init__(wiring)
        self._name_server = name_server
        self._settings = settings

    def _master_command(self) -> list[str | Path]:
        return with_private_etc(self._wiring.folder / "names",
                                {"resolv.conf": f"nameserver {self._name_server}\n"}) + super()._master_command()

    def _main_cf(self) -> str:
        changes = f"""\
{"" if "relayhost" in self._settings else "relayhost ="}
smtp_dns_support_level = enabled
smtp_tcp_port = {self._wiring.next_hop.number}
queue_run_delay = 5s
minimal_backoff_time = 5s
maximal_backoff_time = 20s
{self._settings}"""
        changed = tuple(line.split()[0] + " " for line in changes.splitlines() if line)
        return "".join(line for line in super()._main_cf().splitlines(True) if not line.startswith(changed)) + changes


class _Run(NamedTuple):
    refusals: int
    seconds: float
    delivered: int


def _submit(port: int, numbers: range) -> None:
    with Client(port) as client:
        for number in numbers:
            outcome = client.send("news@example.org", [f"reader{number}@{DOMAINS[number % len(DOMAINS)]}"], compose())
            require(outcome.code == 250, f"a message was refused: {outcome.reply}")


def _run(name: str, kind: _Receiver, messages: int) -> _Run:
    with Rig(in_memory=True) as rig:
        # resolv.conf cannot name a port, so the server has a loopback address of its own.
        name_server = socket.inet_ntoa((0x7F800000 + os.getpid()).to_bytes(4, "big"))
        dns = rig.parts.enter_context(closing(Dnsmasq((name_server, 53))))
        dns.serve(f"host-record={BIGMAIL_HOST},{LOOPBACK}", *(f"mx-host={domain},{BIGMAIL_HOST}" for domain in DOMAINS))
        bucket = _Bucket()
        receiver = rig.parts.enter_context(closing(Sink()))
        if kind.at_greeting:
            receiver.has_room_for_client = bucket.take
        else:
            receiver.has_room = bucket.take
        receiver.start()
        wiring = Wiring(rig.folder / "mta", rig.socket, receiver.port, False)
        settings = _SETTINGS[name] + kind.settings.format(port=receiver.port.number)
        postfix = rig.parts.enter_context(closing(_DirectPostfix(wiring, name_server, settings)))
        postfix.start()
        if name == MAILWEIR:
            mailweir = Mailweir(rig.folder, rig.socket, postfix.group, postfix.reinjection_address)
            rig.parts.callback(mailweir.close)
            mailweir.configure("keep_order = false\n", table("queue", min_free=0), dns.section(),
                               table("feedback", log=str(wiring.folder / "maillog")),
                               paced(per=kind.per, period="1s", recipients=4 * RATE, back_off=True))
            mailweir.start("milter", "delayq")

        start = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda first: _submit(postfix.port.number, range(first, messages, CLIENTS)), range(CLIENTS)))
        seconds_until(lambda: len(receiver.deliveries) >= messages or time.monotonic() > start + CAP * messages / RATE,
                      "the newsletter", 0.05)
        return _Run(bucket.refusals, time.monotonic() - start, len(receiver.deliveries))


def throttling(sizes: Sizes) -> Iterator[Figure]:
    least = (sizes.newsletter - RATE) / RATE  # The bucket begins full.
    yield Figure(f"least time for {sizes.newsletter:,} messages at {RATE} a second", least, "s")
    for kind in _RECEIVERS:
        runs = {}
        for name in _SETTINGS if kind == _MX else (PLAIN, MAILWEIR):
            run = runs[name] = _run(name, kind, sizes.newsletter)
            yield Figure(f"{kind.name}, {name}: refusals", run.refusals, "")
            yield Figure(f"{kind.name}, {name}: time", run.seconds, "s")
            if run.delivered < sizes.newsletter:
                yield Figure(f"{kind.name}, {name}: unsent when stopped", sizes.newsletter - run.delivered, "")
        require(runs[PLAIN].refusals > 0, "this machine is too slow for Postfix to exceed the receiver's rate")
        yield Figure(f"{kind.name}: mailweir's refusals / plain Postfix's",
                     runs[MAILWEIR].refusals / runs[PLAIN].refusals, "×", at_most=Bounds(0.1, 0.12))
        yield Figure(f"{kind.name}: mailweir's time / the least", runs[MAILWEIR].seconds / least, "×",
                     at_most=Bounds(1.5, 1.5))
