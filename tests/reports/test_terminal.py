import io
import shutil
import subprocess
import sys

import click
import pytest

from grader.reports.terminal import print_report
from grader.results.model import Failure
from grader.results.visibility import student_view
from tests.commands import ROOT, priorgrade
from tests.reports.samples import PARTLY_RIGHT, check, result_of

MANY = [check("f", f"Case {n}.", 0, 1, failure=Failure("Wrong.", f"f({n})")) for n in range(9)]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def on_a_terminal(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "stdout", Terminal())
    print_report(student_view(PARTLY_RIGHT))
    return sys.stdout.getvalue()


@pytest.mark.parametrize("setting", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_turned_off_and_adds_no_words(monkeypatch, setting):
    coloured = on_a_terminal(monkeypatch)
    assert click.style("passed", "green") in coloured
    assert on_a_terminal(monkeypatch, **setting) == click.unstyle(coloured)


def test_hints_are_wrapped_to_a_narrow_terminal(monkeypatch):
    text = on_a_terminal(monkeypatch, COLUMNS="50")
    assert "  Your rows follow the predictions. Which of\n  `y_true` and" in text


def test_among_several_functions_each_gets_one_worked_example(views):
    slow = check("f", "Large.", 0, 1, failure=Failure("Too slow."))
    text = views(result_of(MANY[0], slow, *MANY[1:], check("g", "Holds.", 1, 1)))["terminal"]
    assert text.count("Call:") == text.count("Wrong.") == 1
    assert text.endswith(
        "  Failed: Large. [Too slow.]\n  Failed: Case 1.\n  Failed: Case 2.\n  and 6 more tests\n"
    )


def test_a_single_function_gets_every_detail(views):
    assert views(result_of(*MANY))["terminal"].count("Call:") == 9


def test_printing_loads_no_heavy_library():
    program = (
        "import sys; from grader.reports import github, terminal; "
        "from tests.reports.samples import SYNTAX_ERROR as view; "
        "terminal.print_report(view); github.publish(view); "
        "sys.exit(' '.join({'jinja2', 'numpy', 'rich'} & set(sys.modules)) or 0)"
    )
    run = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")


def test_check_says_how_to_see_a_picture_once_there_is_one(tmp_path):
    folder = shutil.copytree(ROOT / "assignments/risk", tmp_path / "risk")
    assert "picture" not in priorgrade("check", cwd=folder).stdout
    with (folder / "risk.py").open("a", encoding="utf-8") as stub:
        stub.write("\ndef decision_threshold(*costs):\n    return 0.9\n")
    assert "There is a picture: add `--out report`" in priorgrade("check", cwd=folder).stdout
