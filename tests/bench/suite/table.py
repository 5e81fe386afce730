# SPDX-License-Identifier: GPL-2.0
"""The table of figures, each with its spread and its verdict."""

from collections.abc import Sequence
from statistics import median

Values = Sequence[float]
LAYOUT = "{:<46} {:>22} {:>22} {:>7} {:>7}  {}"


def spread(values: Values, digits: int) -> str:
    if len(values) < 2:
        return "".join(f"{value:.{digits}f}" for value in values)
    return f"{median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


class Table:
    """Rows are printed as they come, so an interrupted run keeps what it has measured."""

    def __init__(self) -> None:
        self.verdicts: list[bool] = []

    def line(self, figure: str, *cells: str) -> None:
        print(LAYOUT.format(figure, *cells, *[""] * (5 - len(cells))).rstrip(), flush=True)

    def section(self, title: str, other: str = "", own: str = "ibsprof") -> None:
        print()
        self.line(title, own, other, "ratio" if other else "", "target")

    def judge(self, met: bool) -> str:
        self.verdicts.append(met)
        return "met" if met else "MISSED"

    def note(self, figure: str, values: Values, other: Values = (), digits: int = 2) -> None:
        self.line(f"  {figure}", spread(values, digits), spread(other, digits))

    def budget(self, figure: str, values: Values, most: float, digits: int = 2) -> None:
        verdict = self.judge(median(values) <= most)
        self.line(f"  {figure}", spread(values, digits), "", "", f"{most:g}", verdict)

    def ratio(self, figure: str, ours: Values, other: Values, most: float, digits: int = 2) -> None:
        verdict = self.judge(median(ours) <= most * median(other))
        if not self.verdicts[-1] and min(ours) <= most * max(other):
            verdict += ", within the spread"
        ratio = f"{median(ours) / median(other):#.2g}" if median(other) > 0 else "-"
        if median(ours) >= median(other) > 0:
            ratio = f"{median(ours) / median(other):.2f}"
        cells = spread(ours, digits), spread(other, digits), ratio, f"{most:.3g}", verdict
        self.line(f"  {figure}", *cells)
