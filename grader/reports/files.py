"""Write the four files that `grade` and `batch` leave for a submission."""

from contextlib import suppress
from pathlib import Path

import jinja2
import msgspec

from grader.files.writing import write_atomically
from grader.reports.gradescope import with_summary
from grader.reports.junit import junit_xml
from grader.reports.outline import outline, student_outline
from grader.reports.pages import page
from grader.reports.printable import printable
from grader.reports.terminal import summary_text
from grader.results.model import Result, Visibility
from grader.templating import TEMPLATES, environment


def write_reports(
    result: Result,
    out: Path,
    *,
    course: Path | None = None,
    staff: bool = False,
    released: Visibility = "visible",
) -> None:
    """Write `results.json` for staff, and the other three as the student may see them now."""
    result = printable(result)
    report = outline(result, staff=True) if staff else student_outline(result, released)
    summary = summary_text(report, course)
    public, public_summary = report, summary
    if staff or released != "visible":
        public = student_outline(result)
        public_summary = summary_text(public, course)
    # Write the grade first, so that it is saved even if a course's own template is broken.
    encoded = msgspec.json.encode(with_summary(result, public, public_summary))
    write_atomically(out / "results.json", msgspec.json.format(encoded) + b"\n")
    write_atomically(out / "report.html", page("report.html", report, course))
    write_atomically(out / "report.md", page("report.md", report, course, details=True))
    write_atomically(out / "junit.xml", junit_xml(report, summary, course))


def warm_up(course: Path | None) -> None:
    """Compile the templates ahead of their first use."""
    for path in (TEMPLATES / "reports").glob("*.j2"):
        with suppress(jinja2.TemplateError):  # rendering it will say what to fix
            environment(course).get_template(f"reports/{path.name}")
