"""The report in plain text, and in colour on a terminal."""

import os
import secrets
import shutil
import sys
import textwrap
from pathlib import Path

import click

from grader.reports.escaping import printable
from grader.reports.outline import Outline, outline
from grader.reports.pages import page
from grader.results.model import Result

_WIDEST = 100
_COLOURS = {"passed": "green", "failed": "red", "doubtful": "yellow", "next": "cyan"}


def print_report(view: Result, *, course: Path | None = None, staff: bool = False) -> None:
    """Print `view`, to which visibility has been applied already."""
    terminal = sys.stdout.isatty()
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    # In a pipe or a log, sentences stay whole, so that they can be searched for.
    width = min(shutil.get_terminal_size().columns, _WIDEST) if terminal else None
    text = plain_text(outline(printable(view), staff=staff), course, colour=colour, width=width)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        token = secrets.token_hex(16)
        text = f"::stop-commands::{token}\n{text.rstrip()}\n::{token}::\n"
    click.echo(text, nl=False, color=colour)


def plain_text(
    report: Outline,
    course: Path | None,
    *,
    examples: bool = True,
    colour: bool = False,
    width: int | None = None,
) -> str:
    """Return the report as text. Without `examples` it leaves single tests to another view."""

    def style(text: str, role: str) -> str:
        if not colour:
            return text
        faint = role in ("not_started", "hidden", "quiet")
        return click.style(text, _COLOURS.get(role), bold=role in ("strong", "next"), dim=faint)

    def wrap(text: str, margin: str = "") -> str:
        # Later lines always hang, so that no student's text can pass for a line of ours.
        hanging = " " * len(margin) or "  "
        lines = text.split("\n")
        if width:
            room = max(width - len(hanging), 20)
            lines = [part for line in lines for part in textwrap.wrap(line, room) or [""]]
        return margin + f"\n{hanging}".join(lines)

    return page("report.txt", report, course, style=style, wrap=wrap, examples=examples)
