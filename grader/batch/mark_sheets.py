"""Read a sheet of marks as a marker saved it. A row that is unclear is reported, never guessed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from grader.batch.matching import GradeRow
from grader.batch.spelling import folded
from grader.course.manual import ManualPart
from grader.errors import InputError, did_you_mean
from grader.files.roster import plain_id
from grader.files.tables import Table, header_key, read_table
from grader.text import spell_out_controls

_T = TypeVar("_T")

# For each column, the first title that the sheet has wins.
_TITLES = {
    "student": ("student", "student id", "sid", "id", "email"),
    "part": ("part", "question"),
    "points": ("points", "mark", "marks", "score", "grade"),
    "comment": ("comment", "comments", "feedback"),
    "rubric": ("rubric",),
    "answer": ("answer",),
}
_NUMBER = r"\d+(?:[.,]\d*)?|[.,]\d+"
_POINTS = re.compile(
    rf"(?i)([-+]?(?:{_NUMBER})(?:e[-+]?\d+)?) ?(?:(?:/|of|out of) ?({_NUMBER}))? ?(?:points?|pts?)?"
)
# Our sheets put a quote before text that a spreadsheet could take for a formula.
_FORMULA_GUARD = re.compile(r"""(^|[;\t\n][ "]*)'(?=[-=+@])""")
_ANSWER_CODE = re.compile(r"v[0-9a-f]{7}")


class Mark(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One filled row of a sheet."""

    where: str  # the sheet and the line
    points: float | None = None  # None: as the rubric's items add up
    rubric: tuple[str, ...] = ()
    comment: str = ""
    answer: str = ""  # the code of the answer that was marked; empty if that is not known
    problem: str = ""  # why the row cannot be read

    @property
    def withdraws(self) -> bool:
        """Whether the row says `pending`, to take back an earlier mark."""
        return self.points is None and not self.rubric and not self.problem


class SheetRow(Struct, frozen=True):
    """A mark, and whose it is. If that is unknown, both names are empty and the mark says why."""

    student: str
    part: str
    mark: Mark


class Lookup(Generic[_T]):
    """Finds things by name. The first kind of name that fits decides."""

    def __init__(self, *kinds: Iterable[tuple[str, _T]]) -> None:
        self._kinds: list[dict[str, list[_T]]] = []
        for pairs in kinds:
            self._kinds.append({})
            for name, thing in pairs:
                things = self._kinds[-1].setdefault(name, [])
                if thing not in things:
                    things.append(thing)

    def find(self, *spellings: str) -> list[_T]:
        """Return all that fit. Give one spelling for each kind of name."""
        found = (kind.get(name) for kind, name in zip(self._kinds, spellings, strict=True))
        return next(filter(None, found), [])


class Names:
    """Who and what a sheet can name."""

    def __init__(self, rows: list[GradeRow], parts: list[ManualPart]) -> None:
        self.parts = {part.name: part for part in parts}
        ids = [(folded(name), row.student) for row in rows for name in row.identifiers]
        self._students = Lookup(
            [(row.student, row.student) for row in rows],
            ids,
            [(name.lstrip("0"), student) for name, student in ids],  # as spreadsheets save 0042
        )
        self._parts = Lookup(
            [(name, name) for name in self.parts],
            [
                (header_key(n), p.name)
                for p in parts
                for n in (p.name, p.name.split(".")[-1], p.title)
            ],
        )

    def students(self, name: str) -> list[str]:
        """Return the students whom an id or an email fits."""
        return self._students.find(name, folded(name), folded(name).lstrip("0")) if name else []

    def parts_called(self, name: str) -> list[str]:
        """Return the parts that a name fits. No name fits all."""
        return self._parts.find(name, header_key(name)) if name else list(self.parts)


def read_marks(path: Path, names: Names) -> Iterator[SheetRow]:
    """Yield the rows in which something has been filled in."""
    table = read_table(path, header_words=[t for titles in _TITLES.values() for t in titles])
    columns = _columns(table)
    for row, line in zip(table.rows, table.lines, strict=True):
        cells = {name: "" if column is None else row[column] for name, column in columns.items()}
        if not (cells["points"] or cells["rubric"] or cells["comment"]):
            continue
        where = f"{path}, line {line}"
        try:
            student, part = _student(cells["student"], where, names), _part(cells["part"], names)
        except ValueError as error:
            yield SheetRow("", "", Mark(where=where, problem=str(error)))
        else:
            yield SheetRow(student, part.name, _mark(cells, part, where))


def _columns(table: Table) -> dict[str, int | None]:
    columns = {name: table.column(*titles) for name, titles in _TITLES.items()}
    if missing := [name for name in ("student", "points") if columns[name] is None]:
        raise InputError(
            f"{table.path}: no column is headed {' or '.join(missing)}. A sheet of marks has the "
            "columns student, part, points and comment."
        )
    keys = [header_key(title) for title in table.header]
    for column in columns.values():
        if column is not None and keys.count(keys[column]) > 1:
            raise InputError(
                f"{table.path}: two columns are headed '{table.header[column]}'. Keep one of them."
            )
    return columns


def _student(cell: str, where: str, names: Names) -> str:
    found = names.students(cell) or names.students(plain_id(cell, where))
    if len(found) > 1:
        raise ValueError(f"'{cell}' fits both {found[0]} and {found[1]}. Write one of these.")
    if not found:
        raise ValueError(
            f"there is no student '{cell}'. Write their id as in grades.csv, or delete the row."
        )
    return found[0]


def _part(cell: str, names: Names) -> ManualPart:
    found = names.parts_called(cell)
    if len(found) > 1:
        raise ValueError(f"the part could be {' or '.join(found)}. Write one of these.")
    if not found:
        raise ValueError(f"there is no part '{cell}'. {did_you_mean(cell, names.parts)}")
    return names.parts[found[0]]


def _mark(cells: Mapping[str, str], part: ManualPart, where: str) -> Mark:
    if folded(cells["points"]) == "pending":
        return Mark(where=where)
    spelt = {folded(name): name for name in part.config.rubric}
    items = (spelt.get(folded(name), name) for name in re.findall(r"[^\s,;]+", cells["rubric"]))
    rubric, answer = tuple(dict.fromkeys(items)), folded(cells["answer"])
    try:
        points = None if rubric and not cells["points"] else _points(cells["points"], part)
    except ValueError as error:
        return Mark(where=where, problem=str(error))
    return Mark(
        where=where,
        points=points,
        rubric=rubric,
        comment=spell_out_controls(_FORMULA_GUARD.sub(r"\1", cells["comment"])),
        answer=answer if _ANSWER_CODE.fullmatch(answer) else "",
    )


def _points(cell: str, part: ManualPart) -> float:
    """Read `2.5`, `2,5`, `2.5 points` or `2.5/4`."""
    advice = f"Write a number from 0 to {part.config.points:g}."
    if not cell:
        raise ValueError(f"there is a comment, but no points. {advice}")
    found = _POINTS.fullmatch(unicodedata.normalize("NFKC", cell).lstrip("'").replace("−", "-"))
    if not found:
        raise ValueError(f"'{cell}' is not a number of points. {advice}")
    if found[2] and float(found[2].replace(",", ".")) != part.config.points:
        raise ValueError(f"'{cell}' is not out of {part.config.points:g}. {advice}")
    return float(found[1].replace(",", "."))
