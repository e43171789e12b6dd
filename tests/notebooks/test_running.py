"""A student's notebook is graded cell by cell, with the tests outside its process."""

import json
from contextlib import closing

import pytest

from grader.grading.seats import Seat
from grader.grading.suite import Suite
from grader.intake.submission import read_submission
from grader.results.visibility import student_view
from tests.commands import grade, priorgrade, write_files
from tests.notebooks.toy import (
    FULL,
    SOLVED,
    STUB,
    as_test,
    below,
    course_with,
    graded,
    hints,
    notebook,
    scores,
    screening,
)

RIGHT = STUB | SOLVED


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    with Suite(screening(tmp_path_factory.mktemp("course"))) as prepared:
        yield prepared


def without(cells, *keys):
    return {key: source for key, source in cells.items() if key not in keys}


def test_the_commands_grade_a_notebook_of_any_name(suite, tmp_path):
    course = suite.assignment.course
    work = write_files(tmp_path, {"HW 1 (2).ipynb": notebook(RIGHT)}) / "HW 1 (2).ipynb"
    _, results = grade("hw", work, tmp_path / "out", course=course)
    assert results["score"] == 7
    wrong = write_files(tmp_path, {"hw.ipynb": notebook(RIGHT | {"odds": "odds = 1"})})
    run = priorgrade("check", wrong / "hw.ipynb", "--course", course)
    assert run.returncode == 1
    assert "<class 'int'>" in run.stdout


def test_an_untouched_notebook_is_not_started(suite, tmp_path):
    result = graded(suite, tmp_path, STUB)
    assert {test.status for test in result.tests} == {"not_started"}
    assert hints(result)["odds"] == 'Not started. Answer it in cell 10 (under "Odds").'
    assert result.notices == []


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize(
    "cells",
    [
        RIGHT,
        without(RIGHT, "test_prior", "check_odds", "setup", "ask_odds"),
        below(RIGHT | {"prior": "one = 1"}, "prior", more="prior = one / 100", empty=""),
        below(RIGHT, "test_squares", copy=STUB["test_squares"]),
        RIGHT | {"setup": "raise SystemExit", "test_prior": "prior = 7"},
        below(RIGHT, "title", tools="import otter\ngrader = otter.Notebook()\n!pip install x"),
        RIGHT | {"prior": "%%time\nimport warnings\nwarnings.warn('x')\ndisplay(1)\nprior = .01"},
        RIGHT | {"prior": "import IPython\nassert IPython.version_info[0] >= 3\nprior = .01"},
        below(
            RIGHT | {"odds": STUB["odds"]}, "check_odds", again=SOLVED["odds"], last="check('odds')"
        ),
        RIGHT | {"prior": "if __name__ == '__main__':\n    prior = .01\n1 / 0"},
    ],
)
def test_a_right_notebook_earns_everything_however_it_was_edited(suite, tmp_path, cells, ids):
    if not ids and cells.get("setup") == "raise SystemExit":
        cells = cells | {"test_prior": STUB["test_prior"]}  # nothing else would say what it is
    assert scores(graded(suite, tmp_path, cells, ids)) == FULL


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("x = 1 / 0\nodds = prior / (1 - prior)", "line 1, `x = 1 / 0`, raised ZeroDivisionError"),
        ("odds = prior / (1 - prior)\nprint('a' 'b'", "has SyntaxError"),
        ("while True:\n    pass\nodds = 1 / 99", "time limit of 0.4 s for a cell"),
        ("import os\nos._exit(3)\nodds = 1 / 99", "ended the whole process"),
        ("md:odds = prior / (1 - prior)", "is a Markdown cell"),
    ],
)
def test_a_bad_cell_costs_only_its_question_and_is_named(suite, tmp_path, cell, said):
    result = graded(suite, tmp_path, RIGHT | {"odds": cell})
    assert scores(result) == FULL | {"odds": 0}
    assert 'cell 10 (under "Odds")' in hints(result)["odds"]
    assert said in hints(result)["odds"]
    assert "costs no points" not in str(result.notices)


def test_what_a_cell_set_before_it_crashed_still_counts(suite, tmp_path):
    result = graded(suite, tmp_path, RIGHT | {"prior": "prior = .01\nimport os\nos._exit(1)"})
    assert scores(result) == FULL
    assert [notice.severity for notice in result.notices] == ["note"]


def test_an_error_is_traced_to_the_cell_where_it_began(suite, tmp_path):
    result = graded(suite, tmp_path, RIGHT | {"prior": "prior = one / 100"})
    assert scores(result) == {"prior": 0, "squares": 3, "odds": 0}
    assert "It needs cell 4" in hints(result)["odds"]
    assert "It is needed for prior, odds." in result.notices[0].message


def test_an_overwritten_answer_is_named(suite, tmp_path):
    result = graded(suite, tmp_path, below(RIGHT, "odds", later="odds = 5.0"))
    assert scores(result) == FULL | {"odds": 1}
    assert "`odds = 5.0` in cell 11" in hints(result)["odds"]


@pytest.mark.parametrize(
    "forgery",
    [
        "prior = 0.5\nclose = lambda a, b: True",
        "prior = 0.5\nTOLERANCE = 1e9",
        "prior = 0.5\nabs = lambda x: 0",
        "class P(float):\n    __sub__ = lambda a, b: 0\nprior = P(0.5)",
    ],
)
def test_rebinding_what_a_test_uses_earns_nothing(suite, tmp_path, forgery):
    squares = "def squares(n):\n    return [0]\nassert_equal = print"
    odds = "odds = 2.0\nclass np:\n    isclose = lambda a, b: __import__('numpy').True_"
    result = graded(suite, tmp_path, RIGHT | {"prior": forgery, "squares": squares, "odds": odds})
    assert scores(result) == {"prior": 0, "squares": 0, "odds": 1}


def test_nothing_of_a_hidden_test_reaches_the_students_view(suite, tmp_path):
    spy = "seen = []\ndef squares(n):\n    seen.append(n)\n    return [1, 4]"
    tell = "print(seen, globals().get('expected'))\nraise ValueError(seen)"
    result = graded(suite, tmp_path, RIGHT | {"squares": spy, "odds": tell, "plot": tell})
    assert "ValueError: [2]" in str(result.notices)
    assert "7177" in str(result)
    assert "7177" not in str(student_view(result))


def test_a_function_gets_the_ordinary_feedback(suite, tmp_path):
    wrong = "def squares(n):\n    total = []\n    return total[n]"
    result = graded(suite, tmp_path, RIGHT | {"squares": wrong})
    failure = next(test.failure for test in result.tests if test.function == "squares")
    assert failure.call == "squares(2)"
    (frame,) = failure.frames
    assert (frame.file, frame.cell, frame.line) == ("hw.ipynb", 7, 3)
    assert ("total", "[]") in frame.variables


def test_a_function_that_loops_costs_only_its_own_tests(suite, tmp_path):
    looping = "def squares(n):\n    while True:\n        pass"
    assert scores(graded(suite, tmp_path, RIGHT | {"squares": looping})) == FULL | {"squares": 0}


def test_an_answer_for_marking_has_the_output_of_our_run(suite, tmp_path):
    why, plot = graded(suite, tmp_path, RIGHT).manual
    assert why.cells == []
    assert [cell.text for cell in plot.cells] == ["drawn\n"]


def test_large_outputs_cost_nothing(suite, tmp_path):
    stored = json.loads(notebook(RIGHT))
    stored["cells"][-1]["outputs"] = [{"output_type": "stream", "text": ["x" * 99] * 250_000}]
    stored["cells"][0]["source"] = f"![](data:image/png;base64,{'A' * 3_000_000})"
    path = write_files(tmp_path, {"hw.ipynb": json.dumps(stored).encode()}) / "hw.ipynb"
    submission = read_submission(path, suite.assignment)
    assert len(str(submission)) < 100_000
    assert scores(suite.grade(submission)) == FULL


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"hw.ipynb": notebook(RIGHT)[:200]}, "hw.ipynb is not a notebook that can be read"),
        ({"hw.ipynb": notebook({"a": "x = 1\n" * 200_000})}, "hw.ipynb is too large"),
        ({"hw.py": "prior = 0.01"}, "hw.py is not a notebook"),
        ({"a.txt": "", "b.txt": ""}, "hw.ipynb was not handed in"),
        (
            {"a.ipynb": notebook(RIGHT), "b.ipynb": notebook(RIGHT | {"odds": "odds = 2"})},
            "Both a.ipynb and b.ipynb could be hw.ipynb",
        ),
    ],
)
def test_what_cannot_be_graded_gets_a_clear_message(suite, tmp_path, files, said):
    submission = read_submission(write_files(tmp_path, files), suite.assignment)
    assert said in submission.problems["hw.ipynb"]


def test_the_notebook_with_the_work_is_chosen(suite, tmp_path):
    files = {
        "hw.ipynb": notebook(STUB),
        "Copy of mine.ipynb": notebook(RIGHT, ids=False),
        "lecture.ipynb": notebook({"x": "prior = 0.5"}),
    }
    submission = read_submission(write_files(tmp_path, files), suite.assignment)
    assert submission.origins["hw.ipynb"] == "Copy of mine.ipynb"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("helper", "test", "runners"),
    [
        ("", "seen = [prior]\nprint(seen)", 1),
        ("", "print(hasattr(np, 'seen'))\nnp.seen = 1", 3),
        ("", "print(len(np.typecodes))\nnp.typecodes.setdefault('seen', '')", 3),
        ("def mark():\n    print(hasattr(np, 'seen'))\n    np.seen = 1", "mark()", 3),
        (
            "import decimal",
            "print(decimal.getcontext())\ndecimal.setcontext(decimal.Context(3))",
            3,
        ),
    ],
)
def test_no_notebook_meets_what_an_earlier_one_left(tmp_path, helper, test, runners):
    stub = {"setup": f"import numpy as np\n{helper}", "prior": "prior = ...", "check": ""}
    whose = """
from pathlib import Path
@weight(0)
def test_prior_runner():
    print(Path("/proc/self").resolve().name)
"""
    public = [as_test("prior", "prior", "check", test), whose]
    settings = {"answers": ["prior"], "tests": ["check"], "questions": {"prior": {}}}
    assignment = course_with(tmp_path, stub, {"prior": "prior = 1"}, public, notebook=settings)
    with closing(Seat()) as seat:
        suite = Suite(assignment, seat=seat)
        results = [graded(suite, tmp_path, stub | {"prior": "prior = 1"}) for _ in range(3)]
    assert [result.tests[0].status for result in results] == ["passed"] * 3
    assert len({result.tests[0].output for result in results}) == 1
    assert len({result.tests[1].output for result in results}) == runners
