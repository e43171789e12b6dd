import re

import pytest
from msgspec.structs import replace

from grader.reports.github import publish
from grader.reports.terminal import print_report
from grader.results.model import Failure, Frame
from grader.results.visibility import student_view
from tests.commands import ROOT, grade, write_files
from tests.reports.samples import FAULT, PARTLY_RIGHT, SYNTAX_ERROR, check, result_of

COMMANDS = "a\n::error::forged\n  ::add-mask::x ##[error]forged 100%"


@pytest.fixture
def job(tmp_path, monkeypatch, capsys):
    """Return a function that publishes a view, giving its commands and the job summary."""
    source = "import numpy\n\n\ndef confusion_matrix(a, b, n): ...\n"
    files = {"hw,1/week 3/metrics (1).py": source, "hw,1/metrics.py": "", "hw,1/hw.ipynb": "{}"}
    workspace, summary = write_files(tmp_path / "repository", files), tmp_path / "summary.md"
    summary.write_text("Earlier.\n", encoding="utf-8")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(workspace))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))

    def run(result, folder=workspace / "hw,1"):
        publish(student_view(result), course=None, folder=folder)
        return capsys.readouterr().out.splitlines(), summary.read_text(encoding="utf-8")

    return run


def test_nothing_happens_outside_actions(job, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert job(PARTLY_RIGHT) == ([], "Earlier.\n")


def test_the_summary_is_added_and_the_students_lines_are_annotated(job):
    commands, summary = job(PARTLY_RIGHT)
    assert summary.startswith("Earlier.\n# Metrics\n")
    assert "## Fix next: confusion_matrix" in summary
    file = "file=hw%2C1/week 3/metrics (1).py"
    assert commands[0].startswith(
        f"::error {file},line=4,title=confusion_matrix%3A rows are predictions::Your rows follow"
    )
    assert any(line.startswith(f"::warning {file},title=recall") for line in commands)
    assert any(line.startswith(f"::error {file},line=9,title=precision") for line in commands)
    assert "::notice title=Not started::specificity" in commands
    assert "SECRET" not in summary + "".join(commands)


def test_a_syntax_error_is_annotated_first(job):
    assert job(SYNTAX_ERROR)[0][0].startswith("::error file=hw%2C1/metrics.py,line=12,title=Fix")


def test_a_file_that_github_cannot_show_gets_no_place(job, tmp_path):
    elsewhere = write_files(tmp_path / "elsewhere", {"metrics.py": ""})
    for folder in (None, elsewhere):
        assert job(SYNTAX_ERROR, folder)[0][0].startswith("::error title=Fix this first::")


def test_a_notebooks_cell_gets_no_line(job):
    failure = Failure("Raised.", frames=[Frame("metrics.py", 2, cell=3)])
    result = result_of(
        check("f", "Holds.", 0, 1, failure=failure), files={"metrics.py": "hw.ipynb"}
    )
    (command,), _ = job(result)
    assert command.startswith("::error file=hw%2C1/hw.ipynb,title=")
    assert "cell 3, line 2" in command


def test_our_fault_is_not_laid_on_the_students_lines(job):
    commands, summary = job(replace(FAULT, notices=[]))
    assert [command.split("::")[1] for command in commands] == ["error title=No grade"]
    assert "not your fault" in summary


def test_student_text_issues_no_commands(job, capsys):
    result = result_of(check("f", "Holds.", 0, 1, failure=Failure(COMMANDS, printed=COMMANDS)))
    (command,), _ = job(result)
    assert "##[" not in command
    assert "a%0A::error::forged%0A" in command
    assert "100%25" in command
    tokens = set()
    for _ in range(2):
        print_report(result)
        first, *report, last = capsys.readouterr().out.splitlines()
        token = re.fullmatch("::stop-commands::([0-9a-f]{32})", first)[1]
        assert last == f"::{token}::"
        assert any("forged" in line for line in report)
        tokens.add(token)
    assert len(tokens) == 2


def test_githubs_limits_are_kept(job):
    failure = Failure("%" * 9000, call="x" * 9000, printed="é\n" * 9000)
    tests = [check(f"f{n % 30}", f"Case {n}.", 0, 1, failure=failure) for n in range(150)]
    commands, summary = job(result_of(*tests))
    assert len(commands) == 10
    for command in commands:
        assert len(re.sub("%(25|0A)", "?", command.split("::", 2)[2])) <= 4096
    assert len(summary.encode()) <= 2**20
    assert "## Fix next: f0" in summary
    assert "## Details" not in summary


def test_a_summary_that_cannot_be_written_stops_nothing(job, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "no" / "such.md"))
    publish(SYNTAX_ERROR, course=None, folder=None)
    printed = capsys.readouterr()
    assert "SyntaxError" in printed.out
    assert "no job summary was written" in printed.err


def test_the_staff_view_is_marked_in_the_job_summary(job, tmp_path):
    publish(PARTLY_RIGHT, staff=True)
    assert "Secret staff view" in (tmp_path / "summary.md").read_text(encoding="utf-8")


def test_grade_under_actions(tmp_path):
    example, summary = ROOT / "examples" / "confusion_metrics.py", tmp_path / "summary.md"
    variables = {"ACTIONS": "true", "WORKSPACE": str(ROOT), "STEP_SUMMARY": str(summary)}
    env = {f"GITHUB_{name}": value for name, value in variables.items()}
    run, _ = grade("confusion_metrics", example, tmp_path, env=env)
    assert re.search(r"(?ms)^::stop-commands::(\w+)\n.*^Fix next: .*^::\1::$", run.stdout)
    pattern = r"(?m)^::error file=examples/confusion_metrics.py,line=(\d+),title=confusion_matrix"
    line = int(re.search(pattern, run.stdout)[1])
    source = example.read_text(encoding="utf-8").splitlines()
    assert source[line - 1].startswith("def confusion_matrix(")
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert summary.read_text(encoding="utf-8").strip() == report.strip()
