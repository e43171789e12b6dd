"""`quiz mark --roster`: the gradebook, and the page that each student gets."""

import re

import pytest

from tests.commands import write_files
from tests.in_process import priorgrade_here
from tests.quiz.specs import write_spec

MARKUP = "<img src=x>"
ANSWERS = f"student,q1\n1001.0,7.8%\nbo@x.edu,80%\n1003,{MARKUP}\n1004,\n"
CANVAS = """
    Student,ID,SIS Login ID,Section,Quiz 1 (7),Quiz 2 (8)
    Points Possible,,,,5,10
    Ada,1001,ada@x.edu,A,4,
    Bo <b>,1002,bo@x.edu,A,4,
    Cy,1003,cy@x.edu,A,4,
    Di,1004,di@x.edu,A,4,6
    Ed,1005,ed@x.edu,A,4,
"""
MOODLE = """
    Identifier,Full name,ID number,Email address,Grade,Maximum Grade
    Participant 1,Ada,1001,ada@x.edu,,20
    Participant 2,Bo,1002,bo@x.edu,,20
    Participant 3,Cy,1003,cy@x.edu,,20
"""


@pytest.fixture
def mark(tmp_path):
    spec = write_spec(tmp_path, wording="percentages", answer="numeric")
    priorgrade_here("quiz", "make", spec, "--format", "json", "--out", tmp_path / "key.json")

    def mark(roster, *options, answers=ANSWERS):
        write_files(tmp_path, {"answers.csv": answers, "roster.csv": roster})
        files = ("key.json", "answers.csv", "--roster", "roster.csv")
        return priorgrade_here("quiz", "mark", *files, *options, cwd=tmp_path)

    return mark


def test_the_canvas_gradebook_and_the_students_pages(mark, tmp_path, browser):
    run, out = mark(CANVAS, "--column", "Quiz 2"), tmp_path / "quiz-marked"
    assert "(the score is pending): 1003 (Cy)" in run.stdout, run.stderr
    cells = re.findall(r"A,4,(.*)", (out / "canvas-gradebook.csv").read_text())
    assert cells == ["10.00", "0.00", "", "6", "0.00"]
    assert (out / "scores.csv").read_text().splitlines()[1].startswith("1001,1,1,")
    pages = sorted(path.name for path in (out / "students").iterdir())
    assert pages == ["1001.html", "1003.html", "bo@x.edu.html"]
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((out / "students/bo@x.edu.html").as_uri())
    assert page.inner_text("h1").endswith("(Bo <b>)")
    assert "80% · Wrong. The right answer: 0.0776" in page.inner_text(".response")
    assert "Sensitivity as answer." in page.inner_text(".response")
    assert "0.0776" in page.inner_text(".steps")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.goto((out / "students/1003.html").as_uri())
    assert MARKUP in page.inner_text(".response") and "still to settle" in page.inner_text(".total")
    page.close()


def test_the_moodle_worksheet(mark, tmp_path):
    assert "matched to nobody on the roster: 1004." in mark(MOODLE).stdout
    sheet = (tmp_path / "quiz-marked/moodle-worksheet.csv").read_text()
    assert re.findall(r"edu,(.*),20", sheet) == ["20.00", "0.00", ""]


def test_two_rows_for_one_student_are_refused(mark, tmp_path):
    run = mark(CANVAS, answers=f"{ANSWERS}ada@x.edu,0.5\n")
    assert "line 6: 'ada@x.edu' and '1001' are both Ada on the roster" in run.stderr
    assert not (tmp_path / "quiz-marked").exists()
