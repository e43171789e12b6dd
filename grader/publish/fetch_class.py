"""What a staff pipeline runs for a class: `python -m ... SERVER LIST`, beside `fetch.sh`.

It puts each repository of the list in `submissions/STUDENT/`, for `batch`. If one cannot be
fetched, nothing is left to grade: with a roster, that student would get a zero.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from grader.errors import InputError
from grader.files.tables import csv_text, read_table
from grader.files.writing import write_atomically
from grader.text import clean_line

_SUBMISSIONS, _RESULTS = Path("submissions"), Path("results")
_COLUMNS = {
    "repository": ("repository", "repo", "project", "url"),
    "commit": ("commit", "hash", "sha"),
    "student": ("student",),
}
_LATEST = "latest"  # fetch.sh's word for the newest commit of the default branch
_AT_A_TIME = 4
_SECONDS = 300  # for one repository


class Row(NamedTuple):
    """One student's repository."""

    line: int
    student: str  # the name of their folder
    repository: str
    commit: str


def read_list(path: Path, server: str) -> list[Row]:
    """Return the rows. Only a list with no column of commits asks for the latest ones."""
    table = read_table(path, header_words=[word for words in _COLUMNS.values() for word in words])
    repository, commit, student = (table.column(*words) for words in _COLUMNS.values())
    if repository is None or not table.rows:
        raise InputError(
            f"{path}: there is no column 'repository' with rows below it. Start the file with "
            "the line `repository,commit`, then add a line for each student."
        )
    if commit is None and any(re.fullmatch(r"(?i)[0-9a-f]{40}", c) for r in table.rows for c in r):
        raise InputError(f"{path}: it holds hashes. Give their column the title 'commit'.")
    paths = [
        row[repository].removeprefix(f"{server}/").removesuffix("/").removesuffix(".git")
        for row in table.rows
    ]
    names = [name.rpartition("/")[2] for name in paths]
    if len(set(names)) < len(set(paths)):  # forks have one name, under each student's own
        names = [name.replace("/", "-") for name in paths]
    return [
        Row(
            line=line,
            student=(row[student] if student is not None else "") or name,
            repository=place,
            commit=_LATEST if commit is None else row[commit],
        )
        for line, row, place, name in zip(table.lines, table.rows, paths, names, strict=True)
    ]


def fetch_class(server: str, path: Path) -> None:
    """Fetch all the rows, and record their commits in `results/commits.csv`."""
    for folder in (_SUBMISSIONS, _RESULTS):  # an earlier job's grades must not pass for this one's
        shutil.rmtree(folder, ignore_errors=True)
    rows = read_list(path, server)
    counts = Counter(row.student.casefold() for row in rows)

    def fetch(row: Row) -> Row | str:
        if counts[row.student.casefold()] > 1:
            return f"'{row.student}' is listed more than once. Keep one row."
        if not re.fullmatch(r"\w[^/\\]*", row.student):
            return f"'{row.student}' cannot name a folder. Give a name or an id under 'student'."
        return _fetch(server, row)

    _SUBMISSIONS.mkdir()
    with ThreadPoolExecutor(_AT_A_TIME) as pool:
        fetched = list(pool.map(fetch, rows))
    problems = [
        clean_line(f"{path}, line {row.line}, {row.repository}: {outcome}")
        for row, outcome in zip(rows, fetched, strict=True)
        if isinstance(outcome, str)
    ]
    if problems:
        shutil.rmtree(_SUBMISSIONS)
        raise InputError("\n".join([*problems, "Nobody was graded. Fix or remove those lines."]))
    record = [row[1:] for row in fetched if isinstance(row, Row)]
    write_atomically(_RESULTS / "commits.csv", csv_text([Row._fields[1:], *record]))


def _fetch(server: str, row: Row) -> Row | str:
    """Return the row with the commit that was fetched, or what went wrong."""
    command = ["bash", str(Path("fetch.sh").resolve()), server, row.repository, row.commit]
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        try:
            run = subprocess.run(command, cwd=scratch, capture_output=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            return f"It was not fetched within {_SECONDS} s. Run the pipeline again."
        if run.returncode:
            return run.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        Path(scratch, "submission").rename(_SUBMISSIONS / row.student)
        return row._replace(
            commit=Path(scratch, "results/commit.txt").read_text("utf-8").split()[1]
        )


if __name__ == "__main__":
    try:
        fetch_class(sys.argv[1], Path(sys.argv[2]))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
