"""Waiting on conditions."""

import time
from typing import Callable, TypeVar

from .scale import sized

T = TypeVar("T")

# Only a failing test waits this long, so it can be generous to a loaded machine.
TIMEOUT = sized(30.0, 600.0)
_POLL_INTERVAL = 0.05


def wait_until(condition: Callable[[], T | None], what: str) -> T:
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {TIMEOUT:.0f} s for {what}")
        time.sleep(_POLL_INTERVAL)
    return value


def stays_true(condition: Callable[[], object], seconds: float) -> bool:
    """For showing that a timer does not fire, which leaves no event to wait for."""
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return True
        time.sleep(_POLL_INTERVAL)
    return False
