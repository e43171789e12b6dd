"""Grade many submissions under several seeds, on all the machine's cores."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from grader.course.assignment import Assignment
from grader.course.submission import Submission
from grader.grading.suite import Suite
from grader.processes import usable_cores
from grader.results.model import Result

T = TypeVar("T")
SEED_SUFFIXES = ("", "-1", "-2")


@dataclass(eq=False)
class Trial:
    """One submission, and what became of it."""

    label: str
    submission: Submission
    only: tuple[str, ...] = ()
    diagnose: bool = False  # under the first seed; practice inputs do not depend on it
    repeats: int = 0  # further runs under the first seed, in a second process
    needs_more_seeds: Callable[[Result], bool] = lambda first: True
    results: dict[str, Result] = field(default_factory=dict)  # by seed, the course's first
    repeated: list[Result] = field(default_factory=list)

    @property
    def first(self) -> Result:
        """The result under the course's seed."""
        return next(iter(self.results.values()))


def run_trials(trials: Sequence[Trial], suite: Suite, seed: str) -> None:
    """Fill in the trials' results. `suite` is open already, with `seed`."""
    assignment, stop = suite.assignment, threading.Event()
    # The trials that repeat run in `suite` and again in a second one. The two share the rest.
    rest = SharedWork([trial for trial in trials if not trial.repeats], stop)
    repeating = [trial for trial in trials if trial.repeats]

    def first_runs(own: Suite, chosen: Iterable[Trial]) -> None:
        for trial in chosen:
            trial.results[seed] = own.run(trial.submission, trial.only, diagnose=trial.diagnose)

    def in_second(second: Suite) -> None:
        for trial in SharedWork([t for t in repeating for _ in range(t.repeats)], stop):
            trial.repeated.append(second.run(trial.submission, trial.only, diagnose=False))
        first_runs(second, rest)

    def with_seed(other: str) -> dict[Trial, Result]:
        with Suite(assignment, seed=other) as own:
            work = SharedWork([t for t in trials if t.needs_more_seeds(t.first)], stop)
            return {t: own.run(t.submission, t.only, diagnose=False) for t in work}

    in_suite = partial(first_runs, suite, itertools.chain(SharedWork(repeating, stop), rest))
    in_threads([in_suite, partial(with_suite, assignment, seed, in_second)], stop)
    others = [seed + suffix for suffix in SEED_SUFFIXES[1:]]
    by_seed = in_threads([partial(with_seed, other) for other in others], stop)
    for other, results in zip(others, by_seed, strict=True):
        for trial, result in results.items():
            trial.results[other] = result


class SharedWork(Iterator[T]):
    """Hands each item to one thread, until told to stop."""

    def __init__(self, items: Iterable[T], stop: threading.Event) -> None:
        self._items, self._stop, self._lock = iter(items), stop, threading.Lock()

    def __next__(self) -> T:
        with self._lock:
            if self._stop.is_set():
                raise StopIteration
            return next(self._items)


def with_suite(assignment: Assignment, seed: str, use: Callable[[Suite], T]) -> T:
    """Return what `use` makes of a suite of its own."""
    with Suite(assignment, seed=seed) as suite:
        return use(suite)


def in_threads(tasks: Sequence[Callable[[], T]], stop: threading.Event) -> list[T]:
    """Return the tasks' results. On an error or Ctrl-C, `stop` tells them to wind down."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        futures = [pool.submit(task) for task in tasks]
        try:
            return [future.result() for future in futures]
        except BaseException:
            stop.set()
            raise
