"""One clear message, the right exit status, and never a student's zero for our fault."""

import json

import pytest

from tests.commands import priorgrade, write_files
from tests.grading.toy import grade_toy, toy_course

RIGHT = "def double(x):\n    return 2 * x"


def run_grade(course, *options, name="toy", submission="toy.py"):
    write_files(course.parent, {"toy.py": RIGHT})
    arguments = ("grade", name, submission, "--out", "out", "--course", course, *options)
    return priorgrade(*arguments, cwd=course.parent)


YAML = "assignments/toy/assignment.yaml"
HIDDEN = "solutions/toy/test_hidden.py"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {YAML: "title: T\npoints: 1\nlimits:\n  cpu_secnds: 1"},
            "assignment.yaml, line 4: unknown key 'cpu_secnds'. Did you mean 'cpu_seconds'?",
        ),
        (
            {YAML: "title: T\npoints: 1\nimports: [nosuch]"},
            "allows 'nosuch', which is not installed",
        ),
        ({YAML: "title: T\npoints: 1\ndata: [x.csv]"}, "nothing in that folder matches 'x.csv'"),
        ({HIDDEN: "def test_it(:\n  pass"}, "test_hidden.py, line 1: SyntaxError"),
        ({HIDDEN: "\n\nx = 1\nimport nosuch"}, "test_hidden.py, line 2: ModuleNotFoundError"),
        ({HIDDEN: "import pytest\npytest.importorskip('nosuch')"}, "the whole file is skipped"),
        ({HIDDEN: "def test_it(): 0\ntest_it.__visibility__ = 'hiden'"}, "Did you mean 'hidden'?"),
        ({HIDDEN: "def test_it(): typo\ntest_it.__weight__ = 1"}, "the reference fails 1 test too"),
        ({HIDDEN: "def test_it(): test_it.__score__ = 0\ntest_it.__weight__ = 9"}, "no credit"),
        ({HIDDEN: "def test_it(no_fixture): 0\ntest_it.__weight__ = 1"}, "no_fixture"),
        ({"solutions/toy/conftest.py": "1 / 0", HIDDEN: "def test_it(): 0"}, "ZeroDivisionError"),
        ({"solutions/toy/practice.py": "1 / 0"}, "practice.py, line 1: ZeroDivisionError"),
    ],
)
def test_a_broken_course_gives_no_grade(tmp_path, files, message):
    run = run_grade(toy_course(tmp_path, files=files))
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr
    assert "Traceback" not in run.stderr
    results = tmp_path / "out/results.json"
    assert not results.exists() or "score" not in json.loads(results.read_text())


def test_a_test_that_kills_the_grader_gives_no_grade(tmp_path):
    course = toy_course(tmp_path, hidden="def test_it():\n    __import__('os')._exit(0)")
    run = run_grade(course)
    assert run.returncode == 3
    assert "the process that runs the tests of toy crashed" in run.stderr
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert "score" not in results
    assert not any("score" in test for test in results["tests"])


def test_a_wrong_call_says_what_to_do(tmp_path):
    course = toy_course(tmp_path)
    for run, message in [
        (run_grade(course, name="tyo"), "no assignment 'tyo'. Did you mean 'toy'?"),
        (run_grade(course, submission="gone.py"), "gone.py"),
        (priorgrade("list", cwd=tmp_path), "Pass --course DIR"),
        (priorgrade("check", cwd=tmp_path), "has no assignment.yaml"),
    ]:
        assert run.returncode == 2
        assert message in run.stderr


@pytest.mark.parametrize(("source", "message"), [("", "empty"), (b"\x89PNG\0\0\1\xff", "text")])
def test_an_unusable_file_is_a_zero_with_a_reason(tmp_path, source, message):
    graded = grade_toy(toy_course(tmp_path), source)
    assert graded.score == 0
    assert graded.results["extra_data"]["status"] == "unreadable"
    assert message in graded.terminal


def test_min_score_judges(tmp_path):
    course = toy_course(tmp_path)
    assert run_grade(course, "--min-score", "1").returncode == 0
    run = run_grade(course, "--min-score", "1.5")
    assert (run.returncode, run.stderr.splitlines()[-1]) == (
        1,
        "The score is below the minimum of 1.5.",
    )
