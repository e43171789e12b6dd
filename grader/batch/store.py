"""What a run keeps, so that the next grades only what has changed."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

import grader
from grader.course.assignment import Assignment
from grader.course.late import ADJUSTMENTS_FILE
from grader.errors import InputError
from grader.files.text import read_bytes
from grader.files.writing import write_atomically
from grader.results.model import Result
from grader.templating import TEMPLATES

T = TypeVar("T")

STORE = ".priorgrade-batch"
LAST_RUN = Path(STORE, "run.json")
_REPORTS = ("results.json", "report.html", "report.md", "junit.xml")


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    """One student's full result. It is written last, so it vouches for their reports."""

    version: Literal[1] = 1
    graded: str  # digest of the submission, the suite, the seed and the grader
    reported: str  # from `reports_stamp`
    result: Result


class LastRun(msgspec.Struct, frozen=True, kw_only=True):
    """The last run that reached its end."""

    version: Literal[1] = 1
    assignment: str
    scores: dict[str, float | None] = {}
    sheets: dict[str, str] = {}  # file name: digest, to tell when somebody has edited it


def digest(*values: object) -> str:
    """Return a short text that changes when any of `values` does."""
    return hashlib.sha256(msgspec.msgpack.encode(values)).hexdigest()[:32]


def suite_paths(assignment: Assignment) -> dict[str, Path]:
    """Return the files that can bear on a grade, by their place in the course."""
    found = {}
    for part in (assignment, *assignment.parts):
        assert part.course and part.solutions
        unused = (part.solutions / ADJUSTMENTS_FILE, part.folder / "README.md")
        for path in (*_files_under(part.folder), *_files_under(part.solutions)):
            if path not in unused:
                found[path.relative_to(part.course).as_posix()] = path
    return found


def _files_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        found += [Path(parent, name) for name in files if name[0] != "."]
    return sorted(found)


def _contents(paths: Iterable[Path]) -> list[tuple[str, str]]:
    return [(path.name, digest(read_bytes(path))) for path in paths if path.is_file()]


def grader_digest() -> str:
    """Return the digest of our own code, which is finer than its version number."""
    paths = _files_under(Path(grader.__file__).parent)
    return digest(_contents(p for p in paths if p.suffix == ".py" and TEMPLATES not in p.parents))


def suite_digest(assignment: Assignment, seed: str, require_protection: bool) -> str:
    """Return the digest of all that decides a result, but for the submission."""
    used = {"numpy", "pytest", "gradescope_utils"}
    used.update(name.lower() for p in (assignment, *assignment.parts) for name in p.config.imports)
    # The folders' names hold the versions, and importlib.metadata takes 30 ms to import.
    packages = sorted(
        name
        for folder in filter(os.path.isdir, sys.path)
        for name in os.listdir(folder)
        if name.endswith(".dist-info") and name.partition("-")[0].lower() in used
    )
    paths = suite_paths(assignment)
    suite = (list(paths), _contents(paths.values()), seed, require_protection)
    return digest(suite, grader_digest(), sys.version, packages)


def templates_digest(course: Path | None) -> str:
    """Return the digest of the reports' templates, ours and the course's."""
    folders = [TEMPLATES, course / "templates"] if course else [TEMPLATES]
    return digest([_contents(_files_under(folder / "reports")) for folder in folders])


def reports_stamp(folder: Path, *settings: object) -> str:
    """Return a digest that changes with `settings`, and when a report is changed or lost."""
    states = []
    for name in _REPORTS:
        with suppress(OSError):
            state = os.stat(os.path.join(folder, name))
            states.append((name, state.st_size, state.st_mtime_ns))
    return digest(states, settings)


def load(path: Path, kind: type[T]) -> T | None:
    """Return what is stored. What is absent, damaged or of another version is only made anew."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def save(path: Path, value: msgspec.Struct) -> None:
    """Store a value in one step."""
    write_atomically(path, msgspec.json.encode(value))


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keep a second run out of `out`. The system lets go of the lock however we end."""
    try:
        out.mkdir(0o770, parents=True, exist_ok=True)  # student code may run as another user
        (out / STORE).mkdir(exist_ok=True)
        lock = (out / STORE / "lock").open("wb")
    except OSError as error:
        raise InputError(
            f"{out}: cannot be written ({error.strerror}). Make room or choose another --out."
        ) from None
    with lock:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"{out}: another batch is writing here. Wait for it, or choose another --out."
                ) from None
            except OSError:
                pass  # some network disks have no locks
        yield
