"""The manual's pages, the commands that they show, and what they say those print."""

import re
from pathlib import Path

from .paths import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
PACKAGED = (CHECKOUT / "dist/mailweir.toml").read_text()


def blocks_of(page: Path, language: str) -> list[str]:
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


def steps_of(page: Path) -> list[list[str]]:
    """For each "$ sudo mailweir": the rest of that line, and the lines that are shown as its output."""
    return [step.splitlines() for block in blocks_of(page, "")
            for step in re.split(r"(?m)^\$ sudo mailweir ", block)[1:]]


def _shape_of(line: str) -> str:
    """Without what differs from run to run: IDs, paths, durations and other numbers."""
    line = re.sub(r"\b[0-9A-Z]{10,16}\b|(?<![\w/])/[\w./-]+", "0", line)
    return " ".join(re.sub(r"(\d[\d.]*[dhmskM]?)+", "0", line).split())


def lines_not_printed(shown: list[str], printed: str) -> list[str]:
    """A line that ends in "…" is only the beginning of one."""
    shapes = [_shape_of(line) for line in printed.splitlines()]
    return [line for line in shown if _shape_of(line) not in shapes
            and not (line.endswith("…") and any(one.startswith(_shape_of(line[:-1])) for one in shapes))]
