"""Turn a Jupyter notebook into a module, keeping each cell's line numbers."""

import re

import msgspec

from grader.intake.entries import Unreadable

# Cell magics under which the rest of the cell is still the student's Python.
_PYTHON_CELL = re.compile(r"%%(time|capture|prun|(writefile|file)\s.*\.py)\b")
_MAGIC = re.compile(
    r"""[%!?]
      | [\w.]+(\s*,\s*[\w.]+)*\s*=\s*[%!]       # files = !ls
      | [\w.]+\?\??\s*$                         # np.sum?
      | (pip3?|conda)\s+install\s
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(r"""\\.|\\$|'''|\"\"\"|['"#()\[\]{}]""")


class _Cell(msgspec.Struct):
    cell_type: str = ""
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def notebook_code(text: str, path: str, limit: int) -> tuple[str, list[tuple[int, int]]]:
    """Return the code, and (first line, cell number) for each cell. Text cells count too.

    There may be `limit` characters of code.
    """
    too_large = Unreadable(f"{path} is too large. Clear its outputs, and take pasted data out.")
    if text.count("{") > limit:  # each could become an object in memory
        raise too_large
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise Unreadable(
            f"{path} is not a notebook that can be read. Save it again from Jupyter, "
            "or hand in a .py file."
        ) from None
    lines: list[str] = []
    cells = []
    for number, cell in enumerate(notebook.cells, start=1):
        source = "".join(cell.source).replace("\r\n", "\n").replace("\r", "\n")
        first = source.lstrip()
        in_python = not first.startswith("%%") or _PYTHON_CELL.match(first)
        if cell.cell_type == "code" and first and in_python:
            limit -= len(source)
            if limit < 0:
                raise too_large
            cells.append((len(lines) + 1, number))
            lines += [*_without_magics(_dedented(source.split("\n"))), ""]
    return "\n".join(lines), cells


def _dedented(lines: list[str]) -> list[str]:
    """Jupyter lets a whole cell be indented."""
    first = next(line for line in lines if line.strip())
    indent = "" if first.lstrip().startswith("#") else first[: -len(first.lstrip())]
    return [line.removeprefix(indent) for line in lines]


def _without_magics(lines: list[str]) -> list[str]:
    """Blank the magics. A `%` or `!=` that goes on with a statement or a string is not one."""
    kept = []
    depth, quote, continued, in_magic = 0, "", False, False
    for line in lines:
        code = line.lstrip()
        indent = line[: len(line) - len(code)]
        at_start = not (depth or quote or continued)
        if at_start and code.startswith("%time "):
            code = code.removeprefix("%time ").lstrip()
            line = indent + code
        if in_magic or (at_start and _MAGIC.match(code)):
            kept.append(f"{indent}pass" if indent and not in_magic else "")
            in_magic = line.endswith("\\")
        else:
            kept.append(line)
            depth, quote, continued = _state_after(line, depth, quote)
    return kept


def _state_after(line: str, depth: int, quote: str) -> tuple[int, str, bool]:
    """Return the open brackets, the open quote, and whether a backslash ends the line."""
    token = ""
    for token in _TOKEN.findall(line):
        if quote:
            quote = "" if token.startswith(quote) else quote
        elif token == "#":
            break
        elif token[0] in "'\"":
            quote = token
        elif token in "([{":
            depth += 1
        elif token in ")]}":
            depth = max(depth - 1, 0)
    continued = token == "\\"
    return depth, quote if len(quote) == 3 or continued else "", continued
