"""`junit.xml`, for the test pages of CI systems."""

from pathlib import Path

from msgspec import Struct

from grader.reports.escaping import one_line
from grader.reports.failures import account, reason
from grader.reports.outline import Outline, points
from grader.reports.pages import page

_ELEMENTS = {"passed": "", "skipped": "skipped", "broken": "error"}


class Case(Struct, frozen=True):
    """One `testcase`."""

    name: str
    function: str
    element: str  # `failure`, `error` or `skipped`; empty for a pass
    message: str
    text: str


def junit_xml(report: Outline, summary: str, course: Path | None) -> str:
    """Return the report in JUnit's format, with `summary` as the suite's output."""
    view = report.result
    cases = [] if report.no_grade else _cases(report)
    if view.status != "graded" and not cases:
        # A suite without cases would show as a success.
        problem = report.no_grade or " ".join(notice.message for notice in report.errors)
        cases = [Case("Grading", "submission", "error", one_line(problem), summary)]
    elements = [case.element for case in cases]
    return page("junit.xml", report, course, cases=cases, elements=elements, summary=summary)


def _cases(report: Outline) -> list[Case]:
    hints = {d.function: d.hint for d in report.result.diagnoses if d.kind != "not_started"}
    cases: dict[str, Case] = {}
    for test in report.result.tests:
        # GitLab drops a test whose name it has seen, and shows no properties.
        title = name = one_line(f"{test.function}: {test.title}")
        repeat = 1
        while name in cases:
            repeat += 1
            name = f"{title} ({repeat})"
        lines = [f"Points: {points(test.score)} / {points(test.max_score)}", account(test)]
        if test.status == "failed" and hints.get(test.function):
            lines.append(f"Hint: {hints[test.function]}")
        element = _ELEMENTS.get(test.status, "failure")
        cases[name] = Case(name, test.function, element, reason(test), "\n".join(lines).rstrip())
    return list(cases.values())
