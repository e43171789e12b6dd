"""Show a report under a notebook's cell."""

import contextlib
import io
from typing import Any

from grader.reports import terminal
from grader.reports.outline import student_outline
from grader.reports.pages import page
from grader.results.model import Result
from grader.templating import render


def show(view: Result, shell: Any) -> None:
    """Offer the page and the text to IPython's `shell`, or print the text if there is none."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        terminal.print_report(view)
    text = printed.getvalue()
    if shell is None:
        print(text, end="")
        return
    report = page("report.html", student_outline(view), None)
    html = render("notebook/output.html.j2", report=report, text=text)
    shell.display_pub.publish({"text/html": html, "text/plain": text})
