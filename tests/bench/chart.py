"""The manual's chart: a bar for each contender."""

from html import escape
from typing import Sequence

from .figures import Figure

_WIDTH, _LABELS, _LONGEST_BAR, _TOP, _ROW = 680, 200, 410, 44, 28


def bar_chart(title: str, figures: Sequence[Figure]) -> str:
    height = _TOP + _ROW * len(figures) + 10
    highest = max(figure.value for figure in figures)
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" role="img" '
             'font-family="sans-serif" font-size="13" fill="#222">',
             f"<title>{escape(title)}</title>",
             '<rect width="100%" height="100%" fill="#fff"/>',
             f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>']
    for row, figure in enumerate(sorted(figures, key=lambda figure: -figure.value)):
        top, length = _TOP + row * _ROW, round(figure.value / highest * _LONGEST_BAR)
        colour = "#1f6fb2" if figure.name.startswith("mailweir") else "#9aa3ab"
        lines += [f'<text x="{_LABELS - 8}" y="{top + 15}" text-anchor="end">{escape(figure.name)}</text>',
                  f'<rect x="{_LABELS}" y="{top}" width="{length}" height="20" fill="{colour}"/>',
                  f'<text x="{_LABELS + length + 6}" y="{top + 15}">{figure.value:,.0f}</text>']
    return "\n".join([*lines, "</svg>", ""])
