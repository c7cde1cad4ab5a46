"""Measures each figure, and prints it beside its goal and its guard. It exits with 1 if one is past its guard."""

import argparse
import json
import signal
import sys
from pathlib import Path
from typing import Callable, Iterator

from .backlog import backlog
from .chart import bar_chart
from .decisions import decision, keys, lists
from .feedback import feedback
from .figures import QUICK, Figure, Sizes
from .help_desk import help_desk
from .holds import holds, large_messages, releases, shared_releases
from .idle import idle
from .intake import intake
from .many_domains import many_domains
from .redis_cost import redis_cost
from .redis_scale import redis_scale
from .replay import replay
from .search import search
from .shared_backlog import shared_backlog
from .sources import sources
from .throttling import throttling
from .throughput import CONTENDERS, throughput
from .turns import turns

# The five that keep the disk busy for long come last.
ROWS: dict[str, Callable[[Sizes], Iterator[Figure]]] = {
    row.__name__.replace("_", "-"): row
    for row in (throughput, redis_cost, redis_scale, intake, holds, releases, shared_releases, turns, decision, keys,
                lists, sources, idle, many_domains, throttling, feedback, large_messages, replay, search, help_desk,
                backlog, shared_backlog)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"only these, of: {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="one round, of smaller sizes than the bounds are for")
    parser.add_argument("--json", action="store_true", help="one object a line")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the row throughput, in SVG")
    options = parser.parse_args()
    rows = options.rows or list(ROWS)
    if unknown := [row for row in rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]}")
    if options.chart and "throughput" not in rows:
        parser.error("--chart needs the row throughput")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    figures: list[Figure] = []
    for row in rows:
        if not options.json:
            print(row, flush=True)
        for figure in ROWS[row](QUICK if options.quick else Sizes()):
            figures.append(figure)
            print(json.dumps({"row": row, **figure.as_json()}) if options.json else figure, flush=True)
        if row == "throughput" and options.chart:
            options.chart.write_text(bar_chart("Messages a second, under one rule",
                                               [figure for figure in figures if figure.name in CONTENDERS]))
    return 1 if any(figure.regressed for figure in figures) else 0


sys.exit(main())
