"""What a `Suite` and its host process say to each other. Both are trusted, so they use pickle."""

from msgspec import Struct

from grader.course.assignment import Assignment
from grader.course.submission import Submission


class Job(Struct, frozen=True):
    """The first message: which suite to prepare. The answer is a blank result, or an error."""

    assignment: Assignment
    seed: str
    public_only: bool


class Grade(Struct, frozen=True):
    """Run the suite on a submission. The answer is its result."""

    submission: Submission
    only: tuple[str, ...]
    diagnose: bool


class RecordPractice(Struct, frozen=True):
    """The answer is the practice tables, as a handout stores them."""
