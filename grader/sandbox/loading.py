"""Load a submission into a worker, leaving out each top-level statement that ends the worker."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from grader.errors import GraderError
from grader.sandbox.connection import Connection, WorkerEnded

_TRIES_BEFORE_CAUTION = 3
_MOST_TRIES = 12


class Definition(Struct, frozen=True, array_like=True):
    """A function or class of the student's."""

    line: int
    untouched: bool
    uses: list[str]  # the names that its code mentions


class Problem(Struct, frozen=True, array_like=True):
    """A top-level statement that did not go well."""

    kind: Literal["syntax", "raised", "import", "rebound", "ended"]
    file: str
    line: int
    message: str
    names: list[str]  # what it would have defined


class Loaded(Struct, frozen=True):
    """What is in the submission's modules."""

    names: dict[str, list[str]] = {}
    definitions: dict[str, Definition] = {}  # by `module:name`
    problems: list[Problem] = []
    cautious: bool = False  # whether script code was left out wholesale
    failure: str = ""  # why nothing could be loaded; completes "Your code ..."

    def defines(self, key: str) -> bool:
        """Say whether `module:name` exists."""
        module, _, name = key.partition(":")
        return name in self.names.get(module, ())


_Description = tuple[dict[str, list[str]], dict[str, Definition], list[Problem]]


class _Progress:
    """Follows one attempt, and gives each statement its own time."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.place: tuple[str, int] | None = None
        self.seconds = 0.0
        self.too_long = False

    def __call__(self, file: str, line: int, is_import: bool) -> None:
        limits = self.connection.limits
        self.seconds += self.connection.seconds_used()
        if self.seconds > 2 * limits.wall_seconds:
            self.too_long = True
            raise self.connection.end("took too long to load.")
        self.place = (file, line)
        # Importing a large package is slow through no fault of the student's.
        self.connection.start_clock(max(limits.wall_seconds, limits.cpu_seconds) * is_import)


def load(
    start: Callable[[], Connection], job: dict[str, Any], earlier: Loaded | None
) -> tuple[Connection | None, Loaded]:
    """Return a worker that has loaded the submission, or None if none can, and what it found.

    `earlier` spares a replacement worker the statements that are known to be fatal.
    """
    if earlier and earlier.failure:
        return None, earlier
    fatal = [problem for problem in earlier.problems if problem.kind == "ended"] if earlier else []
    cautious = bool(earlier and earlier.cautious)
    for attempt in range(1, _MOST_TRIES + 1):
        connection = start()
        connection.on_progress = progress = _Progress(connection)
        skipped = [(problem.file, problem.line) for problem in fatal]
        try:
            names, definitions, problems = _describe(
                connection, job | {"skipped": skipped, "cautious": cautious}
            )
        except WorkerEnded as ending:
            failure = str(ending)
            if progress.place in (None, *skipped) or (progress.too_long and cautious):
                break
            if progress.place and not progress.too_long:
                fatal.append(Problem("ended", *progress.place, failure, []))
            cautious = cautious or progress.too_long or attempt >= _TRIES_BEFORE_CAUTION
        else:
            connection.on_progress = None
            return connection, Loaded(names, definitions, problems + fatal, cautious)
    return None, Loaded(problems=fatal, failure=failure)


def _describe(connection: Connection, job: dict[str, Any]) -> _Description:
    try:
        connection.start_clock(max(connection.limits.wall_seconds, connection.limits.cpu_seconds))
        description: _Description = msgspec.convert(
            connection.exchange("load", job).finish(), _Description
        )
    except (WorkerEnded, GraderError):
        raise
    except BaseException:
        raise connection.end("disturbed the grader while it was being loaded.") from None
    return description
