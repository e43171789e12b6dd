"""Turn a Jupyter notebook into Python, keeping each cell's line numbers."""

import posixpath
import re
from typing import NamedTuple

import msgspec

from grader.intake import magics
from grader.intake.entries import Unreadable

# Cell magics under which the rest of the cell runs as usual.
_PYTHON_CELL = re.compile(r"%%(time|capture|prun)\b")
_WRITEFILE = re.compile(r"%%(?:writefile|file)\s(.*)")
_APPEND = re.compile(r"(?<!\S)(-a|--append)(?!\S)")
# Jupyter saves NaN and Infinity in outputs, although JSON has neither.
_STRING_OR_NAN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|NaN|-?Infinity')


class Cell(NamedTuple):
    """A code cell as Python."""

    number: int  # text cells count too
    lines: list[str]
    file: str = ""  # the .py file that `%%writefile` writes it to
    appends: bool = False


class _StoredCell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_StoredCell]


def python_cells(text: str, path: str, limit: int) -> list[Cell]:
    """Return the cells that hold Python. There may be `limit` characters of code."""
    too_large = Unreadable(f"{path} is too large. Clear its outputs, and take pasted data out.")
    if text.count("{") > limit:  # each could become an object in memory
        raise too_large
    if re.search(r"(NaN|Infinity)\s*[,\]}]", text):
        text = _STRING_OR_NAN.sub(lambda found: found[1] or "null", text)
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise Unreadable(
            f"{path} is not a notebook that can be read. Save it again from Jupyter, "
            "or hand in a .py file."
        ) from None
    cells = []
    for number, stored in enumerate(notebook.cells, start=1):
        source = "".join(stored.source).replace("\r\n", "\n").replace("\r", "\n")
        if stored.cell_type != "code" or not source.strip():
            continue
        if cell := _python_cell(number, source.split("\n"), limit):
            limit -= len(source)
            if limit < 0:
                raise too_large
            cells.append(cell)
    return cells


def _python_cell(number: int, lines: list[str], limit: int) -> Cell | None:
    """Return None for a cell in another language, such as one under `%%shell`."""
    for index, line in enumerate(lines):
        code = line.strip()
        # Colab allows comments, such as `#@title`, above a cell magic.
        if not code or code.startswith("#"):
            continue
        if not code.startswith("%%"):
            break
        if written := _WRITEFILE.match(code):
            file = posixpath.normpath(_APPEND.sub("", written[1]).strip().strip("'\""))
            body = [""] * (index + 1) + lines[index + 1 :]
            appends = bool(_APPEND.search(code))
            return Cell(number, body, file, appends) if file.endswith(".py") else None
        if not _PYTHON_CELL.match(code):
            return None
        lines[index] = ""
    too_long = sum(map(len, lines)) > limit  # the caller refuses it
    return Cell(number, lines if too_long else magics.as_python(lines))


def joined(cells: list[Cell]) -> tuple[str, list[tuple[int, int]]]:
    """Return the cells as one module, and (first line, cell number) for each."""
    preamble = magics.preamble("\n".join(line for cell in cells for line in cell.lines))
    lines, starts = preamble.splitlines(), []
    for cell in cells:
        starts.append((len(lines) + 1, cell.number))
        lines += [*cell.lines, ""]
    return "\n".join(lines), starts


def written_files(cells: list[Cell]) -> dict[str, list[Cell]]:
    """Return the cells that each file holds once the whole notebook has run."""
    files: dict[str, list[Cell]] = {}
    for cell in cells:
        if cell.appends:
            files.setdefault(cell.file, []).append(cell)
        elif cell.file:
            files[cell.file] = [cell]
    return files
