"""Bring every row's result and reports up to date, grading only what has changed."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.batch import store
from grader.batch.class_statistics import ClassStatistics, count
from grader.batch.downloads import read_handin
from grader.batch.grades import LateRules, StudentGrade, grade_of
from grader.batch.homework_order import Done, Work
from grader.batch.jobs import Grading
from grader.batch.matching import GradeRow
from grader.course.digests import digest, suite_digest
from grader.reports.escaping import printable
from grader.reports.files import write_reports
from grader.results.model import Result, Visibility

Grader = Callable[[Iterable[Work]], Generator[Done, None, None]]


class ClassResults(Struct, frozen=True):
    """What is left in memory once every result is on disk."""

    grades: list[StudentGrade]
    counts: ClassStatistics
    reused: int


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
    look = (store.templates_digest(assignment.course), released)
    grades: dict[int, StudentGrade] = {}
    counts = ClassStatistics()
    sent: dict[int, tuple[str, str]] = {}  # row: the digest, and what intake found wrong

    def stored_at(row: GradeRow) -> Path:
        return out / store.STORE / "results" / f"{row.folder}.json"

    def settle(index: int, result: Result, graded: str, problem: str, reported: str = "") -> None:
        row, folder = rows[index], out / rows[index].folder
        grade = grades[index] = grade_of(row, result, problem, rules, assignment.config.points)
        if not reported or reported != store.reports_stamp(folder, look, grade.rule, row.doubt):
            rule = grade.rule if grade.note else None
            shown = replace(result, score_rule=rule, undecided=bool(row.doubt))
            write_reports(shown, folder, course=assignment.course, released=released)
            if result.status != "grader_fault":
                reported = store.reports_stamp(folder, look, grade.rule, row.doubt)
                stored = store.Stored(graded=graded, reported=reported, result=result)
                store.write_stored(stored_at(row), stored)
        count(counts, index, result)
        progress(len(grades), len(rows))

    def changed() -> Iterator[Work]:
        for index, row in enumerate(rows):
            submission = read_handin(row.handin, assignment)
            graded, problem = (
                digest(suite, submission),
                " ".join(submission.problems.values()),
            )
            stored = store.read_stored(stored_at(row), store.Stored)
            if stored and stored.graded == graded and stored.result.status != "grader_fault":
                settle(index, stored.result, graded, problem, stored.reported)
            else:
                sent[index] = (graded, problem)
                yield index, submission

    progress(0, len(rows))
    regraded = 0
    with closing(grader(changed())) as results:
        for index, result in results:
            settle(index, printable(result), *sent.pop(index))
            regraded += 1
    return ClassResults([grades[index] for index in range(len(rows))], counts, len(rows) - regraded)
