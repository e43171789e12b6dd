"""Bring every seat's result and reports up to date, grading only what has changed."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.batch import store
from grader.batch.downloads import read_handin
from grader.batch.grades import Grade, Terms, grade_of
from grader.batch.jobs import Grading
from grader.batch.rounds import Done, Work
from grader.batch.seats import Seat
from grader.batch.tally import Tally, count
from grader.course.digests import digest, suite_digest
from grader.reports.escaping import printable
from grader.reports.files import write_reports
from grader.results.model import Result, Visibility

Grader = Callable[[Iterable[Work]], Generator[Done, None, None]]


class Collected(Struct, frozen=True):
    """What is left in memory once every result is on disk."""

    grades: list[Grade]
    tally: Tally
    reused: int


def collect(
    seats: list[Seat],
    grading: Grading,
    grader: Grader,
    *,
    terms: Terms,
    out: Path,
    released: Visibility,
    progress: Callable[[int, int], None],
) -> Collected:
    """Grade with `grader`, and store each result as it comes."""
    assignment = grading.assignment
    suite = suite_digest(assignment, grading.seed, grading.require_protection)
    look = (store.templates_digest(assignment.course), released)
    grades: dict[int, Grade] = {}
    tally = Tally()
    sent: dict[int, tuple[str, str]] = {}  # seat: the digest, and what intake found wrong

    def stored_at(seat: Seat) -> Path:
        return out / store.STORE / "results" / f"{seat.folder}.json"

    def settle(index: int, result: Result, graded: str, problem: str, reported: str = "") -> None:
        seat, folder = seats[index], out / seats[index].folder
        grade = grades[index] = grade_of(seat, result, problem, terms, assignment.config.points)
        if not reported or reported != store.reports_stamp(folder, look, grade.rule, seat.doubt):
            rule = grade.rule if grade.note else None
            shown = replace(result, score_rule=rule, undecided=bool(seat.doubt))
            write_reports(shown, folder, course=assignment.course, released=released)
            if result.status != "grader_fault":
                reported = store.reports_stamp(folder, look, grade.rule, seat.doubt)
                stored = store.Stored(graded=graded, reported=reported, result=result)
                store.save(stored_at(seat), stored)
        count(tally, index, result)
        progress(len(grades), len(seats))

    def changed() -> Iterator[Work]:
        for index, seat in enumerate(seats):
            submission = read_handin(seat.handin, assignment)
            graded, problem = (
                digest(suite, submission),
                " ".join(submission.problems.values()),
            )
            stored = store.load(stored_at(seat), store.Stored)
            if stored and stored.graded == graded and stored.result.status != "grader_fault":
                settle(index, stored.result, graded, problem, stored.reported)
            else:
                sent[index] = (graded, problem)
                yield index, submission

    progress(0, len(seats))
    regraded = 0
    with closing(grader(changed())) as results:
        for index, result in results:
            settle(index, printable(result), *sent.pop(index))
            regraded += 1
    return Collected([grades[index] for index in range(len(seats))], tally, len(seats) - regraded)
