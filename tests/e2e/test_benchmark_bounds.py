"""How the benchmark judges a figure: a missed goal is shown, and only a figure past its guard fails the run."""

import pytest

from bench.figures import Bounds, Figure


@pytest.mark.parametrize("figure, verdict", [
    (Figure("pace", 4, "×", at_least=Bounds(goal=4, guard=2)), "met"),
    (Figure("pace", 2, "×", at_least=Bounds(goal=4, guard=2)), "missed"),
    (Figure("pace", 1.9, "×", at_least=Bounds(goal=4, guard=2)), "REGRESSED"),
    (Figure("time", 60, "s", at_most=Bounds(goal=60, guard=165)), "met"),
    (Figure("time", 165, "s", at_most=Bounds(goal=60, guard=165)), "missed"),
    (Figure("time", 166, "s", at_most=Bounds(goal=60, guard=165)), "REGRESSED"),
    (Figure("peak", 100, "MB", at_most=Bounds(goal=150, guard=75)), "REGRESSED"),
])
def test_the_guard_decides_whether_a_figure_has_regressed(figure: Figure, verdict: str) -> None:
    assert str(figure).split()[-1] == verdict
    assert figure.as_json()["regressed"] == (verdict == "REGRESSED")


def test_a_figure_without_bounds_is_not_judged() -> None:
    figure = Figure("pace", 0, "msg/s")
    assert (figure.met, figure.regressed) == (None, False)
