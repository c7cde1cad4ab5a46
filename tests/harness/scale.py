"""The size of the tests of reliability: short in CI, and full under tests/run-long."""

import os
from typing import TypeVar

T = TypeVar("T")

SEED = int(os.environ.get("MAILWEIR_SEED", "1"))
_FIGURES = os.environ.get("MAILWEIR_LONG")  # the file that tests/run-long prints at its end


def sized(short: T, full: T) -> T:
    return full if _FIGURES else short


def note_figure(text: str) -> None:
    if _FIGURES:
        with open(_FIGURES, "a") as figures:
            print(os.environ["PYTEST_CURRENT_TEST"].split("::")[1].split()[0], text, sep=": ", file=figures)
