"""What markers get: a page for each part with all its answers, and an empty sheet."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from grader.batch import store
from grader.batch.file_views import shown_text
from grader.batch.graded_files import STUDENTS
from grader.batch.marks import Answer
from grader.batch.matching import GradeRow
from grader.batch.scripts import page_script
from grader.batch.staff_page import STAFF_PAGE
from grader.course.assignment import Assignment
from grader.course.manual import ManualPart
from grader.course.submission import Submission
from grader.errors import InputError
from grader.files.tables import csv_text
from grader.files.text import read_bytes
from grader.files.writing import write_atomically
from grader.templating import render
from grader.text import html_prose

_COLUMNS = ("student", "part", "points", "comment", "rubric", "name", "answer")


def page_name(part: ManualPart) -> str:
    """Return the name of a part's marking page."""
    return f"marking-{part.name}.html"


class MarkingPages:
    """Each answer is added to the end of a draft, so that a large class needs no more memory."""

    def __init__(self, assignment: Assignment, parts: list[ManualPart], out: Path) -> None:
        self._parts, self._out = parts, out
        self._waiting: list[tuple[str, ...]] = []
        for part in parts:
            write_atomically(self._draft(part), _page_without_answers(assignment, part))

    def _draft(self, part: ManualPart) -> Path:
        return self._out / store.STORE / page_name(part)

    def add(self, group: list[GradeRow], submission: Submission, answers: list[Answer]) -> None:
        """Add the answers of one student, or of one group."""
        row = group[0]
        for answer in answers:
            part = answer.part
            if answer.points is None or answer.changed:
                self._waiting.append((row.student, part.name, "", "", "", row.name, answer.code))
            # Without `<`, nothing in a student's text can end the element.
            data = json.dumps(_answer_data(group, submission, answer)).replace("<", "\\u003c")
            with _writing(self._draft(part)), self._draft(part).open("a", encoding="utf-8") as page:
                page.write(f'<script type="application/json" class="answer">{data}</script>\n')

    def finish(self) -> None:
        """Put the pages in their places."""
        for part in self._parts:
            with _writing(self._out / page_name(part)):
                self._draft(part).replace(self._out / page_name(part))

    def empty_sheet(self) -> bytes:
        """Return a sheet with a row for each answer that needs a mark, part after part."""
        order = [part.name for part in self._parts]
        rows = sorted(self._waiting, key=lambda row: order.index(row[1]))
        # With this mark at the start, Excel reads the file as UTF-8 and saves it so again.
        return csv_text([_COLUMNS, *rows]).encode("utf-8-sig")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Make room, then run the command again."
        ) from error


def _page_without_answers(assignment: Assignment, part: ManualPart) -> str:
    config, model = part.config, None
    if config.file and part.owner.solutions and (part.owner.solutions / config.file).is_file():
        model = shown_text(config.file, read_bytes(part.owner.solutions / config.file))
    return render(
        "batch/marking.html.j2",
        assignment.course,
        title=assignment.config.title,
        part=part,
        model=model,
        data={
            "assignment": assignment.name,
            "part": part.name,
            "most": config.points,
            "start": part.points_by_rubric([]),
            "rubric": [[name, item.points] for name, item in config.rubric.items()],
        },
        script=page_script("marking.js", assignment.course),
        prose=html_prose,
    )


def _answer_data(group: list[GradeRow], submission: Submission, answer: Answer) -> object:
    row, part = group[0], answer.part
    notes = [answer.problem] if answer.problem else []
    if not answer.files:
        lacking = [part.config.file] if part.config.file else part.owner.expected_files
        notes += [submission.problems[name] for name in lacking if name in submission.problems]
    return {
        "student": row.student,
        "who": ", ".join(member.described for member in group),
        "page": quote(f"./{row.folder}/{STAFF_PAGE}"),
        "code": answer.code,
        "files": [
            {
                "name": name,
                "text": shown_text(name, contents),
                "link": quote(f"./{STUDENTS}/{row.folder}/{name}"),
            }
            for name, contents in answer.files.items()
        ],
        "notes": notes,
        "changed": answer.changed,
        "source": answer.source,
        "mark": {
            "points": "" if answer.points is None else f"{answer.points:g}",
            "rubric": answer.rubric,
            "comment": answer.comment,
        },
    }
