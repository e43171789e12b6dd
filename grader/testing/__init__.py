"""All that an assignment's files may import from the grader. See docs/suites.md."""

from grader.results.pictures import Curve, Mark, Plot, Strips
from grader.testing.assertions import Mistake, assert_matches, show
from grader.testing.markers import misconception, practice

__all__ = [
    "Curve",
    "Mark",
    "Mistake",
    "Plot",
    "Strips",
    "assert_matches",
    "misconception",
    "practice",
    "show",
]
