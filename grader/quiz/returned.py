"""The page that a student gets back: their answers, their mistakes and the worked solutions."""

from itertools import groupby
from pathlib import Path

from grader.quiz.marking import MarkedAnswer, MarkedRow
from grader.quiz.numbers import rounded
from grader.quiz.pages import render_page


def returned_page(row: MarkedRow, student: str, course: Path | None) -> str:
    """Return the page. It holds nothing of other versions, and not the seed."""
    questions = [list(marks) for _, marks in groupby(row.marks, lambda mark: mark.entry.number)]
    return render_page(
        "marked.html",
        course,
        student=student,
        row=row,
        questions=questions,
        right_answer=_right_answer,
        number=lambda points: f"{round(points, 2):g}",
    )


def _right_answer(mark: MarkedAnswer, position: int) -> str:
    entry = mark.entry
    if entry.choices:
        return next(choice.text for choice in entry.choices if choice.mistake is None)
    return rounded(entry.blanks()[position].answer)
