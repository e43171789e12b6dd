"""A student's file as staff see it: as text, with the lines in question marked."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from markupsafe import Markup, escape
from msgspec import Struct

from grader.course.submission import Submission
from grader.files.text import decode
from grader.results.model import Frame, Result
from grader.text import clip, spell_out_controls

_MOST_SHOWN = 100_000  # characters of one file

Remarks = dict[int, str]  # by line: why it is marked


class FileView(Struct, frozen=True):
    """One file. Prose has no line numbers."""

    name: str
    html: Markup | None  # None if the file is not text
    numbers: str = ""  # one to a line
    remarks: Remarks = {}


def shown_text(name: str, contents: bytes) -> str | None:
    """Return a file as text that is safe to show, or None if it is not text."""
    text = contents.decode(errors="replace") if name.endswith(".py") else decode(contents)
    return None if text is None else spell_out_controls(clip(text, _MOST_SHOWN)).rstrip()


def file_view(name: str, contents: bytes, remarks: Remarks) -> FileView:
    """Return the file as HTML. A marked line has the id `NAME-LINE`."""
    text = shown_text(name, contents)
    if text is None or not name.endswith(".py"):
        return FileView(name, None if text is None else escape(text))
    # One escape for the whole file is far quicker than a template's loop over its lines.
    lines = str(escape(text)).split("\n")
    remarks = {line: remarks[line] for line in sorted(remarks) if 0 < line <= len(lines)}
    for line, remark in remarks.items():
        tag = f'<mark id="{escape(name)}-{line}" title="{escape(remark)}">'
        lines[line - 1] = f"{tag}{lines[line - 1]}</mark>"
    return FileView(name, Markup("\n".join(lines)), _line_numbers(len(lines)), remarks)


@lru_cache(maxsize=64)
def _line_numbers(count: int) -> str:
    return "\n".join(map(str, range(1, count + 1)))


def lines_in_question(result: Result, submission: Submission) -> dict[str, Remarks]:
    """Return by file the lines that errors point to, and the first line of each wrong function."""
    found: dict[str, Remarks] = {}
    for frame, remark in _frames(result):
        starts = {cell: first for first, cell in submission.cells.get(frame.file, ())}
        line = frame.line if frame.cell is None else frame.line + starts.get(frame.cell, 1) - 1
        found.setdefault(frame.file, {}).setdefault(line, remark.strip().partition("\n")[0][:200])
    for function in dict.fromkeys(t.function for t in result.tests if t.status == "failed"):
        if place := _definition(function, submission.files):
            found.setdefault(place[0], {}).setdefault(place[1], f"Tests of {function} fail.")
    return found


def _frames(result: Result) -> Iterator[tuple[Frame, str]]:
    yield from ((notice.frame, notice.message) for notice in result.notices if notice.frame)
    for found in result.diagnoses:
        yield from ((frame, "A small edit here makes the function right.") for frame in found.lines)
    failures = [*(found.example for found in result.diagnoses), *(t.failure for t in result.tests)]
    for failure in filter(None, failures):
        yield from ((frame, failure.message) for frame in failure.frames)


def _definition(function: str, files: Mapping[str, bytes]) -> tuple[str, int] | None:
    """Return the file and the line. The file may not parse, so this searches its text."""
    prefix, _, name = function.rpartition(".")
    pattern = re.compile(rb"(?m)^(?:def|class) +%s\b" % re.escape(name.encode()))
    for file in sorted(files, key=lambda file: file != f"{prefix}.py"):
        if file.endswith(".py") and (found := list(pattern.finditer(files[file]))):
            return file, files[file].count(b"\n", 0, found[-1].start()) + 1
    return None
