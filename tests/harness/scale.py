"""The size of the tests of reliability: short in CI, and full under tests/run-long."""

import os
from typing import TypeVar

T = TypeVar("T")

SEED = int(os.environ.get("MAILWEIR_SEED", "1"))


def sized(short: T, full: T) -> T:
    return full if os.environ.get("MAILWEIR_LONG") else short
