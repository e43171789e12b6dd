"""Which mark an answer has, from run to run. Nothing is graded here."""

import random

import pytest
from msgspec.structs import replace

from grader.batch.downloads import Handin
from grader.batch.marks import Marks, with_marks
from grader.batch.matching import GradeRow
from grader.course.loading import load_assignment
from grader.course.submission import Submission
from grader.errors import InputError
from grader.files.roster import Student
from grader.files.tables import csv_text
from grader.grading.homework import join_parts
from grader.intake.entries import Entry
from grader.results.model import ManualResult, Result
from grader.results.model import TestResult as OneTest
from tests.batch.classes import MANUAL, make_course
from tests.commands import write_files

HEADER = "student,part,points,comment,rubric,answer\n"


def row_of(student, items):
    person = Student(student, email=f"s{student}@example.edu")
    handin = Handin("folders", person, student, items) if items else None
    return GradeRow(student, student, person, handin)


SHARED = [Entry("sums.py")]
ROWS = [
    row_of("0042", [Entry("sums.py")]),
    row_of("7", SHARED),
    row_of("8", SHARED),
    row_of("9", []),
]


@pytest.fixture
def run(tmp_path):
    """Return a function that saves sheets, runs once, and returns each student's `why`."""
    assignment = load_assignment(write_files(make_course(tmp_path), MANUAL), "sums")

    def run(answer=b"Because.", header=HEADER, **sheets):
        write_files(
            tmp_path, {f"{name}.csv": (header + text).encode() for name, text in sheets.items()}
        )
        given = [tmp_path / f"{name}.csv" for name in sheets]
        run.marks = Marks(assignment, ROWS, given, tmp_path / "out")
        work = Submission({"sums.py": b"", "why.md": answer})
        answers = {row.student: run.marks.answers_of(row, work)[0] for row in ROWS}
        run.marks.remember()
        return answers

    return run


@pytest.mark.parametrize(
    ("line", "points"),
    [
        ("0042,why,2.5", 2.5),
        ('42.0, Why ,"2,5"', 2.5),
        ("S0042@example.edu,The reason,3 / 4", 3),
        ("'0042,why,1 pt", 1),
        ("42,why,0", 0),
        ("42,why,３．５E+00", 3.5),
        ("42,why,,,Rare; vague", 2),
        ("42,why,,,vague", 0),
        ("42,why,4,,vague", 4),
        ("42,why,,,", None),
    ],
)
def test_marks_as_people_type_them(run, line, points):
    assert run(a=line)["0042"].points == points
    assert run.marks.refused == []


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("42,why,4.5", "4.5 is out of range. Write a number from 0 to 4."),
        ("42,why,−1", "-1 is out of range"),
        ("42,why,3/5", "'3/5' is not out of 4"),
        ("42,why,04-Mar", "'04-Mar' is not a number"),
        ("42,why,nan", "'nan' is not a number"),
        ("42,why,,Good", "a comment, but no points"),
        ("42,why,3,,rar", "no item 'rar'. Did you mean 'rare'?"),
        ("43,why,3", "there is no student '43'"),
        (",why,3", "there is no student ''"),
        ("42,wyh,3", "there is no part 'wyh'"),
        ("42,,3", "the part could be why or style"),
        ("42,why,3\n42,why,2", "the marks 3 ("),
    ],
)
def test_an_unclear_row_is_reported_and_the_part_stays_pending(run, line, said):
    assert run(a=line)["0042"].points is None
    (refusal,) = run.marks.refused
    assert said in refusal and "a.csv, line 2" in refusal
    assert run(a="42,why,1")["0042"].points == 1
    assert run.marks.refused == []


def test_a_sheet_without_points_is_refused(run):
    with pytest.raises(InputError, match="no column is headed points"):
        run(header="student,part,note\n", a="42,why,3")


def test_a_group_shares_a_mark_and_only_no_work_at_all_is_zero(run):
    assert [answer.points for answer in run().values()] == [None, None, None, 0]
    assert [answer.points for answer in run(a="8,why,3").values()] == [None, 3, 3, 0]
    assert [answer.points for answer in run(b="7,why,1\n9,why,2").values()] == [None, 1, 3, 2]


def test_sheets_are_read_again_and_no_mark_is_lost(run, tmp_path):
    run(a="42,why,3,One.", b="42,why,3,Two.")
    assert run()["0042"].comment == "One.\nTwo."
    write_files(tmp_path, {"b.csv": HEADER + "42,why,2"})
    assert run()["0042"].points is None
    assert "a.csv, line 2) and 2 (" in run.marks.refused[0]
    (tmp_path / "a.csv").unlink()
    assert run()["0042"].points == 2
    assert run(b="7,why,1")["0042"].points == 2  # another marker's sheet took the same name
    assert "Kept 1 mark" in run.marks.notes[0]
    assert run(b="42,why,pending")["0042"].points is None
    assert run(b="42,why,9")["0042"].problem
    assert (run(b="")["0042"].points, run.marks.refused) == (None, [])


@pytest.mark.parametrize("with_code", [True, False])
def test_a_mark_for_an_earlier_answer_is_flagged_until_it_is_marked_again(run, with_code):
    shown = run()["0042"]
    old = shown.code if with_code else ""
    for sheets in ({"a": f"42,why,1,,,{old}"}, {}):
        answer = run(b"Better.", **sheets)["0042"]
        assert (answer.points, answer.changed) == (1, True)
    new = answer.code if with_code else ""
    for sheets in ({"b": f"42,why,4,,,{new}"}, {}):
        answer = run(b"Better.", **sheets)["0042"]
        assert (answer.points, answer.changed, run.marks.refused) == (4, False, [])


def test_damaged_memory_is_not_overwritten(run, tmp_path):
    run(a="42,why,3")
    (memory,) = tmp_path.glob("out/*/marks/sums.json")
    memory.write_text('{"version": 2}')
    with pytest.raises(InputError, match="remembered marks cannot be read"):
        run()


def test_any_comment_comes_back_from_a_sheet_as_it_was_written(run):
    rng = random.Random(1)
    for _ in range(40):
        comment = "".join(rng.choices('=+-@;,"\n é<x', k=rng.randint(1, 12))).strip()
        sheet = csv_text([["42", "why", 1, comment]])
        assert run(a=sheet)["0042"].comment == comment


def test_a_homework_scales_a_mark_as_it_scales_the_tests(tmp_path):
    week = {"assignments/week/assignment.yaml": "title: Week\npoints: 8\nparts: {sums: }\n"}
    homework = load_assignment(write_files(make_course(tmp_path), MANUAL | week), "week")
    part = Result(
        assignment="sums",
        title="Sums",
        tests=[OneTest("public/t.py::t", "", "double", "visible", max_score=10, score=10)],
        manual=[ManualResult("why", "", 4), ManualResult("style", "", 2)],
    )
    write_files(tmp_path, {"a.csv": HEADER + "42,why,,,rare\n42,sums.style,,,names"})
    marks = Marks(homework, ROWS, [tmp_path / "a.csv"], tmp_path / "out")
    answers = marks.answers_of(ROWS[0], Submission({}))
    result = with_marks(join_parts(homework, [part]), answers)
    assert (result.score_with_marks, result.max_with_marks) == (5 + 1.5 + 0.5, 8)
    assert result.manual[0].rubric == [(1.5, "Names the prior.")]
    assert replace(result, manual=[]).max_with_marks == 5
