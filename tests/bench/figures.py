"""What a run is asked for, and what it finds."""

from dataclasses import dataclass
from typing import NamedTuple

MB = 1 << 20


@dataclass(frozen=True)
class Sizes:
    rounds: int = 5
    messages: int = 10_000
    smtp_messages: int = 2_000
    decisions: int = 300_000
    keys: int = 1_000_000
    logins: int = 100_000
    list_entries: int = 100_000
    source_rows: int = 500_000
    backlog: int = 1_000_000
    small_backlog: int = 10_000
    campaign: int = 50_000
    domains: int = 3_000
    newsletter: int = 5_000
    large_message: int = 50 * MB
    idle_seconds: int = 15
    deletion_seconds: int = 20


QUICK = Sizes(rounds=1, messages=3_000, smtp_messages=500, decisions=50_000, keys=100_000, list_entries=10_000,
              source_rows=50_000, backlog=20_000, small_backlog=2_000, large_message=MB, idle_seconds=2,
              deletion_seconds=5, logins=10_000, newsletter=1_500, campaign=2_000)


class Bounds(NamedTuple):
    """A figure that is worse than its guard is a regression, and fails the run. A missed goal is only shown."""
    goal: float
    guard: float


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_least: Bounds | None = None
    at_most: Bounds | None = None

    @property
    def bounds(self) -> Bounds | None:
        """None if it only explains another figure."""
        return self.at_least or self.at_most

    @property
    def met(self) -> bool | None:
        return self._reaches(self.bounds.goal) if self.bounds else None

    @property
    def regressed(self) -> bool:
        return self.bounds is not None and not self._reaches(self.bounds.guard)

    def _reaches(self, bound: float) -> bool:
        return self.value >= bound if self.at_least else self.value <= bound

    def as_json(self) -> dict[str, object]:
        return {"name": self.name, "value": self.value, "unit": self.unit,
                "at_least": self.at_least.goal if self.at_least else None,
                "at_most": self.at_most.goal if self.at_most else None,
                "met": self.met, "guard": self.bounds.guard if self.bounds else None, "regressed": self.regressed}

    def __str__(self) -> str:
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.2f}"
        line = f"  {self.name:<58}{value:>10} {self.unit:<6}"
        if self.bounds is None:
            return line.rstrip()
        goal = f"{'at least' if self.at_least else 'at most'} {self.bounds.goal:g}"
        verdict = "REGRESSED" if self.regressed else "met" if self.met else "missed"
        return f"{line}{goal:<15}{f'guard {self.bounds.guard:g}':<13}{verdict}"
