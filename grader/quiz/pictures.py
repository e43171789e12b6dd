"""Lay out the frequency tree and the icon array. Templates draw them."""

import textwrap
from math import ceil
from typing import NamedTuple

from grader.quiz.solution import Solution

_ROW = 50  # icons in a row
_ICONS = 1000


class Node(NamedTuple):
    """A group of cases. `column` is its middle, where the leaves stand at 0 to 3."""

    cases: int
    label: str
    state: str  # all, ill or well
    depth: int
    column: float
    parent_column: float = 0

    @property
    def lines(self) -> list[str]:
        """The label, broken to fit a box."""
        return textwrap.wrap(self.label, 24, max_lines=3, placeholder="…")

    @property
    def short_lines(self) -> list[str]:
        """The label, broken to fit a box in type that is large enough for a phone."""
        width = 26 if self.depth < 2 else 12  # the two top rows have boxes of twice the width
        return textwrap.wrap(self.label, width, max_lines=6, placeholder="…")


class IconGroup(NamedTuple):
    """One cell of the table as runs of icons, each (row, first column, length)."""

    cases: int
    label: str
    state: str
    positive: bool
    runs: list[tuple[int, int, int]]

    @property
    def lines(self) -> list[str]:
        """The label, broken to fit beside the count in the legend."""
        return textwrap.wrap(self.label, 52, initial_indent=" " * len(f"{self.cases:,}  "))


class IconArray(NamedTuple):
    """The population as icons, positives first."""

    groups: list[IconGroup]
    rows: int
    caption: str


def _label(solution: Solution, count: int, phrase: str) -> str:
    return solution.words[phrase if count == 1 else f"{phrase}_pl"]


def tree(solution: Solution) -> list[Node]:
    """Return the nodes, each followed by its descendants."""
    c = solution.counts
    nodes = [Node(c.total, solution.words["noun" if c.total == 1 else "many"], "all", 0, 1.5)]
    for state, left, positive, negative, again in [
        ("ill", 0, c.tp, c.fn, c.tp_again),
        ("well", 2, c.fp, c.tn, c.fp_again),
    ]:
        middle = left + 0.5
        rows = [
            (positive + negative, state, "", 1, middle, 1.5),
            (positive, "pos", "", 2, left, middle),
        ]
        if solution.two_tests:
            rows.append((again, "pos", " again", 3, left, left))
            rows.append((positive - again, "neg", " the second time", 3, left + 1, left))
        rows.append((negative, "neg", "", 2, left + 1, middle))
        nodes += [
            Node(count, _label(solution, count, phrase) + when, state, depth, column, parent)
            for count, phrase, when, depth, column, parent in rows
        ]
    return nodes


def icon_array(solution: Solution) -> IconArray:
    """Return at most 1,000 icons, shared among the cells by largest remainder."""
    c = solution.counts
    cells = [
        (c.tp, "ill", "pos"),
        (c.fp, "well", "pos"),
        (c.fn, "ill", "neg"),
        (c.tn, "well", "neg"),
    ]
    icons = min(c.total, _ICONS)
    sizes = [count * icons // c.total for count, _, _ in cells]
    by_remainder = sorted(range(4), key=lambda index: -(cells[index][0] * icons % c.total))
    for index in by_remainder[: icons - sum(sizes)]:
        sizes[index] += 1
    groups, start = [], 0
    for (count, state, result), size in zip(cells, sizes, strict=True):
        label = f"{_label(solution, count, state)} and {_label(solution, count, result)}"
        groups.append(IconGroup(count, label, state, result == "pos", _runs(start, start + size)))
        start += size
    each = f"{c.total / icons:,.3f}".rstrip("0").rstrip(".")
    if c.total == icons:
        caption = f"Each mark is one {solution.words['noun']}"
    else:
        caption = f"Each mark stands for about {each} {solution.words['many']}"
    caption += ". The picture shows the first result." if solution.two_tests else "."
    return IconArray(groups, ceil(icons / _ROW), caption)


def _runs(start: int, end: int) -> list[tuple[int, int, int]]:
    runs = []
    while start < end:
        row, column = divmod(start, _ROW)
        length = min(end - start, _ROW - column)
        runs.append((row, column, length))
        start += length
    return runs
