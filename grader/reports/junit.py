"""`junit.xml`, for the test pages of CI systems."""

from pathlib import Path

from msgspec import Struct

from grader.reports.outline import Outline
from grader.reports.pages import page
from grader.text import one_line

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
    cases = _cases(report)
    if report.result.status != "graded":
        # A suite without cases would show as a success.
        problem = report.no_grade or " ".join(notice.message for notice in report.errors)
        problem = problem or "The tests were not run."
        cases = [
            Case(
                name="Grading",
                function="submission",
                element="error",
                message=one_line(problem),
                text=summary,
            )
        ]
    elements = [case.element for case in cases]
    return page("junit.xml", report, course, cases=cases, elements=elements, summary=summary)


def _cases(report: Outline) -> list[Case]:
    cases: dict[str, Case] = {}
    for section in report.sections:
        for check in section.checks:
            # GitLab drops a test whose name it has seen, and shows no properties.
            name, repeat = check.name, 1
            while name in cases:
                repeat += 1
                name = f"{check.name} ({repeat})"
            text = f"Points: {check.points or 'none'}\n{check.account}".rstrip()
            if check.status == "failed" and section.hint:
                text += f"\nHint: {section.hint}"
            element = _ELEMENTS.get(check.status, "failure")
            cases[name] = Case(
                name=name,
                function=check.test.function,
                element=element,
                message=check.reason,
                text=text,
            )
    return list(cases.values())
