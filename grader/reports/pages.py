"""Render an outline through the templates in `templates/reports/`."""

from collections.abc import Callable
from pathlib import Path

from grader.reports import failures, pictures, tables
from grader.reports.outline import Outline
from grader.templating import render
from grader.text import html_prose, markdown_block, markdown_prose, without_middle

# What templates may call. A course's own templates rely on these names: see docs/reports.md.
_HELPERS: dict[str, Callable[..., object]] = {
    "chart": pictures.chart,
    "clip": without_middle,
    "evidence": failures.evidence,
    "facts": pictures.facts,
    "frame_text": failures.frame_text,
    "headline": failures.headline,
    "html_prose": html_prose,
    "markdown_block": markdown_block,
    "markdown_prose": markdown_prose,
    "notice_line": failures.notice_line,
    "place": failures.place,
    "sides": tables.sides,
    "small_print": failures.small_print,
    "strips": pictures.strips,
    "variables_text": failures.variables_text,
}


def page(name: str, report: Outline, course: Path | None, **values: object) -> str:
    """Render `templates/reports/NAME.j2`."""
    return render(f"reports/{name}.j2", course, report=report, **_HELPERS, **values)
