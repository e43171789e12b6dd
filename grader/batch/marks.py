"""Decide which mark each answer has, and remember the marks from run to run.

Every sheet that was ever given is read again on each run, so a marker corrects a mark by editing
their sheet. A mark whose row or sheet has gone is kept. Each mark carries the code of the answer
that it was given to, which shows when a student has handed in another.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.batch import store
from grader.batch.mark_sheets import Mark, Names, read_marks
from grader.batch.matching import GradeRow, groups_of
from grader.course.assignment import Assignment
from grader.course.digests import digest
from grader.course.manual import ManualPart, manual_parts
from grader.course.submission import Submission
from grader.errors import InputError, did_you_mean
from grader.grading.homework import submission_for
from grader.results.model import Result
from grader.text import counted, some_of

MARKS_SHEET = "marks.csv"


class _Record(Struct, omit_defaults=True):
    """What is remembered of one student's part."""

    answer: str = ""  # the code of the answer that the last run showed
    marks: list[Mark] = []


class _Memory(Struct, kw_only=True):
    version: Literal[1] = 1
    sheets: list[str] = []  # relative to the output folder if they lie in it
    records: dict[str, dict[str, _Record]] = {}  # by student, then by part


class Answer(Struct, frozen=True):
    """One student's work for one part, and its mark."""

    part: ManualPart
    files: dict[str, bytes]
    code: str  # changes when `files` do
    points: float | None = None  # out of the part's own points; None while it is pending
    rubric: tuple[str, ...] = ()
    comment: str = ""
    source: str = ""  # where the mark is written
    changed: bool = False  # the mark was given to an earlier answer
    problem: str = ""  # why the marks that it has cannot be used

    @property
    def flag(self) -> str:
        """What staff are told if the answer has changed."""
        if not self.changed:
            return ""
        return (
            f"The answer to {self.part.name} has changed since it was marked ({self.source}). "
            "The mark still counts. Mark it again on the marking page, or check it and put "
            f"{self.code} in that row's 'answer' cell."
        )


class Marks:
    """The marks of a class. Reading the sheets raises InputError if one cannot be read at all."""

    def __init__(
        self, assignment: Assignment, rows: list[GradeRow], sheets: Sequence[Path], out: Path
    ) -> None:
        self.parts = manual_parts(assignment)
        self.refused: list[str] = []  # one sentence for each mark that is not used
        self.notes: list[str] = []
        self._assignment, self._out = assignment, out
        self._path = out / store.STORE / "marks" / f"{assignment.name}.json"
        if not self.parts:
            if sheets:
                raise InputError(
                    f"{assignment.name} has nothing to mark by hand. Add 'manual' to its "
                    "assignment.yaml, or leave out --marks."
                )
            return
        self._groups = groups_of(rows)
        self._memory = self._remembered()
        self._read_sheets(sheets, Names(rows, self.parts))

    def _remembered(self) -> _Memory:
        memory = store.read_stored(self._path, _Memory)
        if memory is None and self._path.exists():
            raise InputError(
                f"{self._path}: the remembered marks cannot be read. Upgrade priorgrade, or delete "
                "that file and give all sheets with --marks again."
            )
        return memory or _Memory()

    def _read_sheets(self, given: Sequence[Path], names: Names) -> None:
        paths = {name: self._out / name for name in self._memory.sheets}
        paths = {name: path for name, path in paths.items() if path.exists()}
        paths |= {self._name_of(path): path for path in given}
        self._memory.sheets = list(paths)
        written: dict[tuple[str, str], list[Mark]] = {}
        for path in paths.values():
            for row in read_marks(path, names):
                if row.student:
                    written.setdefault((row.student, row.part), []).append(row.mark)
                else:
                    self.refused.append(f"{row.mark.where}: {row.mark.problem}")
        records = self._memory.records
        for old in list(records):  # a roster that was added later may have renamed the students
            if len(found := names.students(old)) == 1 and found[0] not in records:
                records[found[0]] = records.pop(old)
        for own in records.values():  # an unusable mark counts only while a sheet holds it
            for part in own.keys() & names.parts.keys():
                own[part].marks = [
                    m for m in own[part].marks if not _problem_with(m, names.parts[part])
                ]
        for (student, part), marks in written.items():
            record = self._record(student, part)
            record.marks = _merged(marks, record)
        if kept := [
            f"{student} ({part})"
            for student, own in records.items()
            for part, record in own.items()
            if record.marks and (student, part) not in written and part in names.parts
        ]:
            self.notes.append(
                f"Kept {counted(len(kept), 'mark')} that no sheet holds any longer: "
                f"{some_of(kept)}. To take a mark back, write 'pending' as its points."
            )

    def _name_of(self, sheet: Path) -> str:
        sheet, out = sheet.resolve(), self._out.resolve()
        return str(sheet.relative_to(out) if sheet.is_relative_to(out) else sheet)

    def _record(self, student: str, part: str) -> _Record:
        return self._memory.records.setdefault(student, {}).setdefault(part, _Record())

    def has_read(self, sheet: Path) -> bool:
        """Say whether a sheet is one of those that the marks come from."""
        return self._name_of(sheet) in self._memory.sheets

    def answers_of(self, row: GradeRow, submission: Submission) -> list[Answer]:
        """Return a student's answers with their marks."""
        answers = []
        for part in self.parts:
            files = _answer_files(part, self._assignment, submission)
            answer = Answer(part, files, f"v{digest(files)[:7]}")
            record = self._record(row.student, part.name)
            record.answer = answer.code
            record.marks = [replace(m, answer=m.answer or answer.code) for m in record.marks]
            # One mark serves a whole group, but for members who have their own.
            group = self._groups.get(row.student, [])
            shared = [m for member in group for m in self._record(member.student, part.name).marks]
            if marks := record.marks or shared:
                answer = _marked(answer, marks)
            elif not row.has_work and not row.doubt:
                answer = replace(answer, points=0)  # there is nothing to mark
            if answer.problem:
                self.refused.append(f"{row.described}, {part.name}: {answer.problem}")
            answers.append(answer)
        return answers

    def remember(self) -> None:
        """Store the marks, and which sheets they come from."""
        if self.parts:
            store.write_stored(self._path, self._memory)


def _merged(written: list[Mark], record: _Record) -> list[Mark]:
    """Return the marks in the sheets, and the remembered ones that they do not replace."""
    marks = []
    for mark in written:
        if not mark.answer:  # its marker saw the answer that was shown when the row first appeared
            same = (old for old in record.marks if _contents(old) == _contents(mark))
            mark = replace(mark, answer=next((old.answer for old in same), record.answer))
        marks.append(mark)
    if any(mark.withdraws for mark in marks):
        return [mark for mark in marks if not mark.withdraws]
    answers = {mark.answer for mark in marks}
    return marks + [old for old in record.marks if old.answer not in answers]


def _contents(mark: Mark) -> tuple[object, ...]:
    return mark.points, mark.rubric, mark.comment


def _marked(answer: Answer, marks: list[Mark]) -> Answer:
    part = answer.part
    current = [mark for mark in marks if mark.answer in ("", answer.code)]
    used = current or [mark for mark in marks if mark.answer == marks[0].answer]
    for mark in (*used, *(mark for mark in marks if mark.problem)):
        if problem := _problem_with(mark, part):
            return replace(answer, problem=f"{mark.where}: {problem}")
    by_points = {
        part.points_by_rubric(mark.rubric) if mark.points is None else mark.points: mark
        for mark in used
    }
    if len(by_points) > 1:
        listed = " and ".join(f"{points:g} ({mark.where})" for points, mark in by_points.items())
        return replace(answer, problem=f"the marks {listed} differ. Change or delete one.")
    return replace(
        answer,
        points=next(iter(by_points)),
        rubric=next((mark.rubric for mark in used if mark.rubric), ()),
        comment="\n".join(dict.fromkeys(mark.comment for mark in used if mark.comment)),
        source=used[0].where,
        changed=not current,
    )


def _problem_with(mark: Mark, part: ManualPart) -> str:
    rubric, most = part.config.rubric, part.config.points
    for item in mark.rubric:
        if item not in rubric:
            advice = did_you_mean(item, rubric) if rubric else "Empty the 'rubric' cell."
            return f"the rubric has no item '{item}'. {advice}"
    if mark.points is not None and not 0 <= mark.points <= most:
        return f"{mark.points:g} is out of range. Write a number from 0 to {most:g}."
    return mark.problem


def _answer_files(part: ManualPart, whole: Assignment, submission: Submission) -> dict[str, bytes]:
    files = submission_for(part.owner, submission).files
    if part.config.file:
        return {name: data for name, data in files.items() if name == part.config.file}
    others = set(whole.expected_files) - set(part.owner.expected_files)
    return {n: data for n, data in files.items() if n.endswith(".py") and n not in others}


def with_marks(result: Result, answers: list[Answer]) -> Result:
    """Return `result` with the marks in it, scaled as its parts are in a homework."""
    by_name, manual = {answer.part.name: answer for answer in answers}, []
    for blank in result.manual:
        answer = by_name[blank.name]
        config = answer.part.config
        scale = blank.max_score / config.points
        items = [config.rubric[name] for name in answer.rubric]
        marked = replace(
            blank,
            score=None if answer.points is None else answer.points * scale,
            rubric=[(item.points * scale, item.comment) for item in items],
            comment=answer.comment,
        )
        manual.append(marked)
    return replace(result, manual=manual)
