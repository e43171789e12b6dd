"""Bring every row's result and pages up to date, grading only what has changed."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.batch import graded_files, store
from grader.batch.class_statistics import ClassStatistics, add_result
from grader.batch.downloads import read_handin
from grader.batch.grades import GradeRules, StudentGrade, grade_of
from grader.batch.homework_order import Done, Work
from grader.batch.jobs import Grading
from grader.batch.marking_pages import MarkingPages
from grader.batch.marks import Marks, with_marks
from grader.batch.matching import GradeRow, groups_of
from grader.batch.staff_page import STAFF_PAGE, StudentWork, staff_page
from grader.course.digests import digest, suite_digest
from grader.files.writing import write_atomically
from grader.grading.adjusted_tests import with_adjusted_tests
from grader.reports.files import write_reports
from grader.reports.printable import printable
from grader.results.model import Result, Visibility

Grader = Callable[[Iterable[Work]], Generator[Done, None, None]]


class ClassResults(Struct, frozen=True):
    """What is left in memory once every result is on disk."""

    grades: list[StudentGrade]
    counts: ClassStatistics
    reused: int
    empty_sheet: bytes  # of marks


def collect(
    rows: list[GradeRow],
    grading: Grading,
    grader: Grader,
    *,
    rules: GradeRules,
    marks: Marks,
    out: Path,
    released: Visibility,
    progress: Callable[[int, int], None],
) -> ClassResults:
    """Grade with `grader`, and store each result as it comes."""
    assignment = grading.assignment
    suite = suite_digest(assignment, grading.seed, grading.require_protection)
    settings = digest(
        store.templates_digest(assignment.course), released, rules.everyone, rules.tests
    )
    groups, pages = groups_of(rows), MarkingPages(assignment, marks.parts, out)
    grades: dict[int, StudentGrade] = {}  # by position in `rows`
    counts = ClassStatistics()
    being_graded: dict[int, tuple[StudentWork, str]] = {}  # with the digest of what is graded

    def stored_at(row: GradeRow) -> Path:
        return out / store.STORE / "results" / f"{row.folder}.json"

    def record(position: int, raw: Result, work: StudentWork, graded: str, stamp: str = "") -> None:
        """Work out the grade, and write the pages unless `stamp` shows them up to date."""
        row = rows[position]
        folder, kept = out / row.folder, out / graded_files.STUDENTS / row.folder
        result = with_marks(with_adjusted_tests(raw, rules.tests), work.answers)
        problems = [*work.submission.problems.values(), *(each.flag for each in work.answers)]
        grade = grade_of(row, result, problems, rules, assignment.config.points)
        facts = (settings, _facts_shown(grade, work))
        if work.kept_in == row.folder and not (stamp and kept.exists()):
            graded_files.keep_files(kept, work.submission)
        if not stamp or stamp != store.reports_stamp(folder, facts):
            rule = grade.rule if grade.note else None
            shown = replace(
                result, score_rule=rule, undecided=bool(row.doubt), student=row.described
            )
            write_reports(shown, folder, course=assignment.course, released=released)
            page = staff_page(grade, shown, work, rules, assignment.course)
            write_atomically(folder / STAFF_PAGE, page)
            # After a broken test the other results are sound, and staff may yet forgive it.
            if raw.status != "grader_fault" or raw.course_at_fault:
                stamp = store.reports_stamp(folder, facts)
                store.write_stored(
                    stored_at(row), store.Stored(graded=graded, reported=stamp, result=raw)
                )
        grades[position] = grade
        # Pass rates are the true ones, whatever credit staff have given.
        add_result(counts, position, replace(raw, status=result.status))
        progress(len(grades), len(rows))

    def work_to_grade() -> Iterator[Work]:
        """Yield the submissions that have changed, and record the stored results of the rest."""
        for position, row in enumerate(rows):
            submission, group = read_handin(row.handin, assignment), groups.get(row.student, [row])
            work = StudentWork(submission, marks.answers_of(row, submission), group[0].folder)
            if row.has_work and row is group[0]:
                pages.add(group, submission, work.answers)
            graded = digest(suite, grading.locate, submission)
            stored = store.read_stored(stored_at(row), store.Stored)
            if stored and stored.graded == graded and _has_grade(stored.result, rules):
                record(position, stored.result, work, graded, stored.reported)
            else:
                being_graded[position] = work, graded
                yield position, submission

    progress(0, len(rows))
    graded_anew = 0
    with closing(grader(work_to_grade())) as results:
        for position, result in results:
            record(position, printable(result), *being_graded.pop(position))
            graded_anew += 1
    pages.finish()
    graded_files.keep_stub(out, assignment)
    graded_files.remove_others(out, {groups.get(row.student, [row])[0].folder for row in rows})
    return ClassResults(
        grades=[grades[position] for position in range(len(rows))],
        counts=counts,
        reused=len(rows) - graded_anew,
        empty_sheet=pages.empty_sheet(),
    )


def _has_grade(raw: Result, rules: GradeRules) -> bool:
    return with_adjusted_tests(raw, rules.tests).status != "grader_fault"


def _facts_shown(grade: StudentGrade, work: StudentWork) -> tuple[object, ...]:
    """Return all that a student's pages show and that can change without regrading."""
    row = grade.row
    who = (row.described, row.email, row.doubt, row.handin and row.handin.label, work.kept_in)
    marks = [(a.points, a.rubric, a.comment, a.source, a.changed, a.problem) for a in work.answers]
    return (*who, grade.submitted, grade.late, grade.rule, grade.adjustment, marks)
