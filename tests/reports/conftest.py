import pytest

from grader.reports.files import write_reports
from grader.reports.terminal import print_report
from grader.results.visibility import student_view


@pytest.fixture(autouse=True)
def outside_actions(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "NO_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def views(tmp_path, capsys):
    """Return a function that gives the four files of a result, and its terminal report."""

    def of(result, staff=False, released="visible", course=None):
        out = tmp_path / "out"
        write_reports(result, out, course=course, staff=staff, released=released)
        print_report(
            result if staff else student_view(result, released), course=course, staff=staff
        )
        files = {path.name: path.read_text(encoding="utf-8") for path in out.iterdir()}
        return files | {"terminal": capsys.readouterr().out}

    return of
