"""Grade a homework one part at a time, so that a job needs the processes of only one part.

Starting a part's suite costs as much as grading several submissions, so students go in rounds.
"""

import time
from collections.abc import Iterable, Iterator

from msgspec import Struct

from grader.course.assignment import Assignment
from grader.course.submission import Submission
from grader.grading.homework import join_parts
from grader.intake.entries import MB
from grader.results.model import Result

Work = tuple[int, Submission]  # the number identifies the student, and is returned in `Done`
Done = tuple[int, Result]

# A round is held in memory, and an interruption loses it.
_MOST_STUDENTS = 100
_MOST_BYTES = 50 * MB
_MOST_SECONDS = 10  # on the first part


class Task(Struct, frozen=True):
    """One part of one student's work. An assignment without parts is its own only part."""

    number: int
    part: Assignment
    submission: Submission


def tasks(work: Iterable[Work], assignment: Assignment) -> Iterator[Task]:
    """Yield the first part for a round of students, then each other part for the same ones."""
    first, *others = assignment.parts or (assignment,)
    remaining = iter(work)
    while True:
        students, size, end = [], 0, time.monotonic() + _MOST_SECONDS
        for number, submission in remaining:
            yield Task(number, first, submission)
            students.append((number, submission))
            size += sum(map(len, submission.files.values()))
            if len(students) == _MOST_STUDENTS or size > _MOST_BYTES or time.monotonic() > end:
                break
        if not students:
            return
        for part in others:
            yield from (Task(number, part, submission) for number, submission in students)


def joined_results(
    finished: Iterable[tuple[Task, Result]], assignment: Assignment
) -> Iterator[Done]:
    """Yield a student's result as soon as all its parts have come, in whatever order."""
    begun: dict[int, dict[str, Result]] = {}
    for task, result in finished:
        if not assignment.parts:
            yield task.number, result
            continue
        results = begun.setdefault(task.number, {})
        results[task.part.name] = result
        if len(results) == len(assignment.parts):
            del begun[task.number]
            yield task.number, join_parts(assignment, [results[p.name] for p in assignment.parts])
