"""How fast Postfix takes mail into its hold queue, with and without a milter."""

import subprocess
import time
from contextlib import closing
from statistics import median
from typing import Iterator

from harness.config import rule
from harness.mta import Wiring
from harness.postfix import Postfix

from .figures import Bounds, Figure, Sizes
from .rig import (CLIENTS, MESSAGE_SIZE, PATIENCE, POSTFIX_COMMANDS, POSTFIX_ENVIRONMENT, Address, Rig, require,
                  settle_disk)

_BOUNDS = {"Unix socket": Bounds(0.7, 0.45), "TCP": Bounds(0.5, 0.35)}
_MILTERS = ("empty milter", "tempfail rule", "quarantine rule")


class HoldingPostfix(Postfix):
    """It delivers nothing, so all its time goes into taking mail."""

    def __init__(self, wiring: Wiring, with_milter: bool) -> None:
        super().__init__(wiring)
        self._with_milter = with_milter

    def _main_cf(self) -> str:
        dropped = ("smtpd_sasl",) if self._with_milter else ("smtpd_sasl", "smtpd_milters")
        kept = [line for line in super()._main_cf().splitlines() if not line.startswith(dropped)]
        return "\n".join([*kept, "smtpd_client_restrictions = check_client_access static:HOLD", ""])

    def held(self) -> int:
        return sum(1 for _ in (self._queue / "hold").iterdir())

    def take(self, messages: int) -> None:
        subprocess.run([POSTFIX_COMMANDS / "smtp-source", "-s", str(CLIENTS), "-m", str(messages), "-l",
                        str(MESSAGE_SIZE), "-M", "client.example.org", "-f", "alice@example.org", "-t",
                        "bob@example.net", self.port.address], env=POSTFIX_ENVIRONMENT, check=True, timeout=PATIENCE)


def postfix_intake(messages: int, milter: str | None = None, transport: str = "") -> float:
    """In messages a second."""
    warm_up = 10 * CLIENTS
    with Rig() as rig:
        address: Address = rig.port() if transport == "TCP" else rig.socket
        if milter == "empty milter":
            rig.empty_milter(address)
        elif milter:
            rig.mailweir(rule(per="sender", count=10**9, action=milter.split()[0]), address=address).start("milter")
        wiring = Wiring(rig.folder / "mta", address, rig.port(), milter_on_reinjection=False)
        postfix = rig.parts.enter_context(closing(HoldingPostfix(wiring, with_milter=milter is not None)))
        postfix.start()
        postfix.take(warm_up)
        settle_disk()
        start = time.monotonic()
        postfix.take(messages)
        seconds = time.monotonic() - start
        require(postfix.held() == warm_up + messages, "Postfix does not hold all that it was sent")
        return messages / seconds


def intake(sizes: Sizes) -> Iterator[Figure]:
    alone: list[float] = []
    ratios: dict[tuple[str, str], list[float]] = {(way, milter): [] for way in _BOUNDS for milter in _MILTERS}
    for _ in range(sizes.rounds):
        alone.append(postfix_intake(sizes.smtp_messages))
        for (way, milter), found in ratios.items():
            found.append(postfix_intake(sizes.smtp_messages, milter, way) / alone[-1])
    yield Figure("Postfix with no milter", median(alone), "msg/s")
    for (way, milter), found in ratios.items():
        bounds = None if milter == "empty milter" else _BOUNDS[way]
        yield Figure(f"{way}, {milter} / no milter", median(found), "×", at_least=bounds)
