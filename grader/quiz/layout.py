"""Share a version's problems among printed pages.

Browsers differ in whether they can number pages, repeat a header or leave a page blank, so we break
the pages ourselves, for HTML and LaTeX alike. Heights are estimates in millimetres, for 10 pt text
in a wide font on US Letter, which is shorter than A4. The room for working stretches or shrinks
to make up the difference.
"""

import unicodedata
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from grader.quiz.model import QuizProblem, Version
from grader.quiz.scenarios import scenario_words
from grader.quiz.wording import instruction

WORKING_SPACE = 25
_PAGE = 216  # the height that is left for problems, below the header
_LINE = 4.8
_LINE_LENGTH = 96  # characters
_COLUMN_HEADING_LENGTH = 18
_ROW_HEADING_LENGTH = 32
_CHOICE_LENGTH = 42
_AROUND_PROBLEM = 8
_AROUND_TABLE_ROW = 4


class PaperOptions(NamedTuple):
    """How the sheets will be printed."""

    working_space: int = WORKING_SPACE  # the least room under each problem
    double_sided: bool = False
    size: str | None = None  # letter or a4


def page_breaks(versions: Sequence[Version], options: PaperOptions) -> list[range]:
    """Return the indexes of the problems on each page. They are the same in every version."""
    pages: list[range] = []
    start, filled = 0, 0.0
    heights = problem_heights(versions)
    for index, text_height in enumerate(heights):
        height = text_height + options.working_space
        if filled + height > _PAGE and index > start:
            pages.append(range(start, index))
            start, filled = index, -_LINE  # only the first page gives the total points
        filled += height
    return [*pages, range(start, len(heights))]


def pages_of(version: Version, breaks: Sequence[range], options: PaperOptions) -> list[list[int]]:
    """Return a version's pages. An empty one keeps the next version off the back of its sheet."""
    pages = [[index for index in page if index < len(version.problems)] for page in breaks]
    pages = [page for page in pages if page]
    if options.double_sided and len(pages) % 2:
        pages.append([])
    return pages


def too_long(versions: Sequence[Version]) -> list[int]:
    """Return the numbers of the questions that may not fit a page, even with no working."""
    return [n for n, height in enumerate(problem_heights(versions), 1) if height > _PAGE]


def problem_heights(versions: Sequence[Version]) -> list[float]:
    """Return each question's height in the version where it is longest."""
    heights = [0.0] * max(len(version.problems) for version in versions)
    for version in versions:
        for index, problem in enumerate(version.problems):
            heights[index] = max(heights[index], _height(problem))
    return heights


def _height(problem: QuizProblem) -> float:
    lines = _lines(f"10. (10 points) {problem.setting}")
    lines += _lines(f"{problem.question} {instruction(problem)}")
    if problem.style == "table":
        terms = scenario_words(problem.scenario)
        head = max(_lines(terms[name], _COLUMN_HEADING_LENGTH) for name in ("pos", "neg"))
        lines += head + sum(_lines(terms[name], _ROW_HEADING_LENGTH) for name in ("ill", "well"))
        return _AROUND_PROBLEM + lines * _LINE + 3 * _AROUND_TABLE_ROW
    if problem.asks_figure:  # a row for each decision, in two columns
        lines += sum(_lines(choice.text, _CHOICE_LENGTH) for choice in problem.choices[::2])
    else:
        lines += _lines("      ".join(choice.text for choice in problem.choices) or "Answer")
    return _AROUND_PROBLEM + lines * _LINE


def _lines(text: str, line_length: int = _LINE_LENGTH) -> int:
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(c) == "W" for c in text)
    return ceil((len(text) + wide) / line_length)
