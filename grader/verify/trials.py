"""Grade many submissions under several seeds, on all the machine's cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from grader.course.assignment import Assignment
from grader.course.submission import Submission
from grader.grading.suite import Suite
from grader.results.model import Result

T = TypeVar("T")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
SEED_SUFFIXES = ("", "-1", "-2")


@dataclass
class Trial:
    """One submission, and what became of it."""

    label: str
    submission: Submission
    only: tuple[str, ...] = ()
    diagnose: bool = False  # under the first seed; practice inputs do not depend on it
    repeats: int = 0  # further runs under the first seed, in a second process
    results: dict[str, Result] = field(default_factory=dict)  # by seed, the course's first
    repeated: list[Result] = field(default_factory=list)

    @property
    def first(self) -> Result:
        """The result under the course's seed."""
        return next(iter(self.results.values()))


def run_trials(trials: Sequence[Trial], suite: Suite, seed: str) -> None:
    """Fill in the trials' results. `suite` is open already, with `seed`."""
    seeds, stop = [seed + suffix for suffix in SEED_SUFFIXES], threading.Event()

    def run(own: Suite, chosen: Sequence[Trial], diagnose: bool = False) -> list[Result]:
        return [
            own.run(trial.submission, trial.only, diagnose=diagnose and trial.diagnose)
            for trial in chosen
            if not stop.is_set()
        ]

    def afresh(seed: str, chosen: Sequence[Trial]) -> Callable[[], list[Result]]:
        return lambda: with_suite(suite.assignment, seed, lambda own: run(own, chosen))

    again = [trial for trial in trials for _ in range(trial.repeats)]
    others = [afresh(other, trials) for other in seeds[1:]]
    *by_seed, repeated = in_threads(
        [lambda: run(suite, trials, True), *others, afresh(seed, again)], stop
    )
    for trial, *results in zip(trials, *by_seed, strict=True):
        trial.results = dict(zip(seeds, results, strict=True))
    for trial, result in zip(again, repeated, strict=True):
        trial.repeated.append(result)


def with_suite(assignment: Assignment, seed: str, use: Callable[[Suite], T]) -> T:
    """Return what `use` makes of a suite of its own."""
    with Suite(assignment, seed=seed) as suite:
        return use(suite)


def in_threads(tasks: Sequence[Callable[[], T]], stop: threading.Event) -> list[T]:
    """Return the tasks' results. On an error or Ctrl-C, `stop` tells them to wind down."""
    with ThreadPoolExecutor(CORES + 1) as pool:  # one more, as a suite often waits for a worker
        futures = [pool.submit(task) for task in tasks]
        try:
            return [future.result() for future in futures]
        finally:
            stop.set()
