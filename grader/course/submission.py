"""A submission: a set of files, already read."""

from typing import Literal

from msgspec import Struct


class Submission(Struct, frozen=True):
    """What one student handed in, under the names that the assignment expects."""

    files: dict[str, bytes]  # `risk.py`: contents; Python files are UTF-8 with line feeds
    origins: dict[str, str] = {}  # `risk.py`: `hw/risk (1).ipynb`, as handed in
    passed_over: dict[str, list[str]] = {}  # `risk.py`: the other files that could have been it
    cells: dict[str, list[tuple[int, int]]] = {}  # of notebooks: (first line, cell number)
    assumed_encodings: dict[str, str] = {}  # by origin, where that decides what strings hold
    problems: dict[str, str] = {}  # an expected file that is not in `files`: why, and what next
    # A submission is readable if at least one of its modules could be read.
    status: Literal["readable", "missing", "unreadable"] = "readable"
    parts: dict[str, "Submission"] = {}  # as a homework's part sees it, if its helpers differ
