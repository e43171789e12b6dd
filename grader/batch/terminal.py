"""What `batch` says while it runs, and when it has ended."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from grader.batch.class_report import CLASS_REPORT
from grader.batch.grades import number
from grader.batch.run import CHANGES, GRADES, BatchSummary
from grader.text import counted, one_line, printable_name

_MOST_LISTED = 15
_LONGEST_LINE = 400


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    with ExitStack() as stack:
        bars: list[Any] = []  # made at the first call, since the total is not known before

        def show(done: int, total: int) -> None:
            if not bars:
                bar = click.progressbar(
                    length=total, label="Grading", show_pos=True, file=sys.stderr
                )
                bars.append(stack.enter_context(bar))
            bars[0].update(done - bars[0].pos)

        yield show


def summary(outcome: BatchSummary) -> str:
    """Return what is printed at the end, with control characters in names spelt out."""
    grades = outcome.grades
    counts = Counter(grade.state.replace("_", " ") for grade in grades)
    source = "" if outcome.site == "folders" else f" ({outcome.site} download)"
    lines = [
        f"{counted(len(grades), 'student')}{source}: "
        + ", ".join(f"{count} {status}" for status, count in counts.most_common())
        + "."
    ]
    if outcome.reused:
        lines.append(
            f"Graded {len(grades) - outcome.reused} anew; {outcome.reused} had not changed."
        )
    problems = [
        f"{grade.row.described}: {grade.status.replace('_', ' ')}. {grade.problem}"
        for grade in sorted(grades, key=lambda grade: grade.status != "grader_fault")
        if grade.status == "grader_fault" or (grade.problem and grade.row.has_work)
    ]
    lines += _listed("Look at these:", problems, GRADES)
    lines += _listed("These marks were not used:", outcome.refused_marks, CLASS_REPORT)
    moved = [
        f"{change.student}: {number(change.before) or 'none'} -> {number(change.after) or 'none'}"
        for change in outcome.changes
    ]
    lines += _listed("Scores that moved since the last run:", moved, CHANGES)
    if outcome.reused and not moved:
        lines.append("No score has moved since the last finished run.")
    lines += [_line(warning, CLASS_REPORT) for warning in outcome.warnings]
    lines += [f"Wrote {path}" for path in outcome.written]
    return "\n".join(lines)


def _listed(title: str, items: list[str], where: str) -> list[str]:
    lines = [f"  {_line(item, where)}" for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        lines.append(f"  and {len(items) - _MOST_LISTED} more, in {where}")
    return [title, *lines] if items else []


def _line(text: str, where: str) -> str:
    line = printable_name(one_line(text))
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}… (see {where})"
