"""Bring every row's result and reports up to date, grading only what has changed."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.batch import store
from grader.batch.class_statistics import ClassStatistics, add_result
from grader.batch.downloads import read_handin
from grader.batch.grades import LateRules, StudentGrade, grade_of
from grader.batch.homework_order import Done, Work
from grader.batch.jobs import Grading
from grader.batch.matching import GradeRow
from grader.course.digests import digest, suite_digest
from grader.reports.files import write_reports
from grader.reports.printable import printable
from grader.results.model import Result, Visibility

Grader = Callable[[Iterable[Work]], Generator[Done, None, None]]


class ClassResults(Struct, frozen=True):
    """What is left in memory once every result is on disk."""

    grades: list[StudentGrade]
    counts: ClassStatistics
    reused: int


class _Inputs(Struct, frozen=True):
    digest: str  # of the submission and the suite
    problem: str  # what intake found wrong


def collect(
    rows: list[GradeRow],
    grading: Grading,
    grader: Grader,
    *,
    rules: LateRules,
    out: Path,
    released: Visibility,
    progress: Callable[[int, int], None],
) -> ClassResults:
    """Grade with `grader`, and store each result as it comes."""
    assignment = grading.assignment
    suite = suite_digest(assignment, grading.seed, grading.require_protection)
    report_settings = (store.templates_digest(assignment.course), released)
    grades: dict[int, StudentGrade] = {}  # by position in `rows`
    counts = ClassStatistics()
    being_graded: dict[int, _Inputs] = {}

    def stored_at(row: GradeRow) -> Path:
        return out / store.STORE / "results" / f"{row.folder}.json"

    def record(position: int, result: Result, inputs: _Inputs, old_stamp: str = "") -> None:
        """Work out the grade, and write the reports unless `old_stamp` shows them up to date."""
        row = rows[position]
        folder = out / row.folder
        grade = grade_of(row, result, inputs.problem, rules, assignment.config.points)
        settings = (report_settings, grade.rule, row.doubt)
        if not old_stamp or old_stamp != store.reports_stamp(folder, *settings):
            rule = grade.rule if grade.note else None
            shown = replace(result, score_rule=rule, undecided=bool(row.doubt))
            write_reports(shown, folder, course=assignment.course, released=released)
            if result.status != "grader_fault":  # the next run must try again
                stamp = store.reports_stamp(folder, *settings)
                stored = store.Stored(graded=inputs.digest, reported=stamp, result=result)
                store.write_stored(stored_at(row), stored)
        grades[position] = grade
        add_result(counts, position, result)
        progress(len(grades), len(rows))

    def work_to_grade() -> Iterator[Work]:
        """Yield the submissions that have changed, and record the stored results of the rest."""
        for position, row in enumerate(rows):
            submission = read_handin(row.handin, assignment)
            problem = " ".join(submission.problems.values())
            inputs = _Inputs(digest=digest(suite, submission), problem=problem)
            stored = store.read_stored(stored_at(row), store.Stored)
            if stored and stored.graded == inputs.digest:
                record(position, stored.result, inputs, stored.reported)
            else:
                being_graded[position] = inputs
                yield position, submission

    progress(0, len(rows))
    graded_anew = 0
    with closing(grader(work_to_grade())) as results:
        for position, result in results:
            record(position, printable(result), being_graded.pop(position))
            graded_anew += 1
    return ClassResults(
        grades=[grades[position] for position in range(len(rows))],
        counts=counts,
        reused=len(rows) - graded_anew,
    )
