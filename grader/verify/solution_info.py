"""What `inspect_solutions` finds out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from grader.course.stubs import FunctionName

if TYPE_CHECKING:  # it brings NumPy, which publishing does without
    from grader.testing.markers import Misconception


class SolutionInfo(Struct, frozen=True):
    """What running the reference and importing the misconceptions showed."""

    examples: int = 0
    false_examples: list[str] = []  # a message for each
    misconceptions: dict[str, Misconception] = {}  # by their names in misconceptions.py
    practised: tuple[str, ...] = ()  # the functions that have practice inputs
    lookalikes: dict[Misconception, str] = {}  # what else gives all the same practice answers
    likely_answers: dict[FunctionName, list[str]] = {}  # values, as source
