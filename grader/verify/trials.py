"""Grade many submissions under several seeds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from grader.course.assignment import Assignment, Submission
from grader.course.stubs import FunctionName
from grader.grading.pool import SuitePool, SuiteTask
from grader.grading.suite import Suite
from grader.results.model import Result

if TYPE_CHECKING:  # it brings NumPy, which publishing does without
    from grader.testing.markers import Misconception

SEED_SUFFIXES = ("", "-1", "-2")
JOBS = 2  # a trial that repeats needs a second process, and each further seed has one of them


class SolutionInfo(Struct, frozen=True):
    """What `inspect_solutions` found out, from which trials are made."""

    examples: int = 0
    false_examples: list[str] = []  # a message for each
    misconceptions: dict[str, Misconception] = {}  # by their names in misconceptions.py
    practised: tuple[str, ...] = ()  # the functions that have practice inputs
    lookalikes: dict[Misconception, str] = {}  # what else gives all the same practice answers
    likely_answers: dict[FunctionName, list[str]] = {}  # values, as source


@dataclass(eq=False)
class Trial:
    """One submission, and what became of it."""

    label: str
    submission: Submission
    only: tuple[str, ...] = ()
    answers: dict[FunctionName, str] = field(default_factory=dict)  # if they are constants
    diagnose: bool = False  # under the first seed; practice inputs do not depend on it
    may_win_back: bool = True  # it cannot if its callees are the reference's already
    repeats: int = 0  # further runs under the first seed, in a second process
    needs_more_seeds: Callable[[Result], bool] = lambda first: True
    results: dict[str, Result] = field(default_factory=dict)  # by seed, the course's first
    repeated: list[Result] = field(default_factory=list)

    @property
    def first(self) -> Result:
        """The result under the course's seed."""
        return next(iter(self.results.values()))

    def with_which_seed(self, seed: str) -> str:
        """Return the words that tell staff how to repeat a result."""
        if self.results[seed] is self.first:
            return ""
        return f" with `--seed {seed}`"


def run_trials(trials: Sequence[Trial], pool: SuitePool, assignment: Assignment, seed: str) -> None:
    """Fill in the trials' results, in a pool of `JOBS` jobs."""

    def run(trial: Trial, with_seed: str, suite: Suite) -> None:
        diagnose = trial.diagnose and with_seed == seed
        trial.results[with_seed] = suite.run(
            trial.submission, trial.only, diagnose=diagnose, may_win_back=trial.may_win_back
        )

    def repeat(trial: Trial, suite: Suite) -> None:
        trial.repeated.append(suite.run(trial.submission, trial.only, diagnose=False))

    for_any_job = []
    for trial in trials:
        if not trial.repeats:
            for_any_job.append(SuiteTask(assignment, seed, partial(run, trial, seed)))
            continue
        pool.submit(SuiteTask(assignment, seed, partial(run, trial, seed), job=0))
        for _ in range(trial.repeats):
            pool.submit(SuiteTask(assignment, seed, partial(repeat, trial), job=1))
    list(pool.results(for_any_job))

    again = [trial for trial in trials if trial.needs_more_seeds(trial.first)]
    seeds = [seed + suffix for suffix in SEED_SUFFIXES]
    for job, other in enumerate(seeds[1:]):
        for trial in again:
            pool.submit(SuiteTask(assignment, other, partial(run, trial, other), job))
    list(pool.results())
    for trial in again:  # they finished in any order
        trial.results = {each: trial.results[each] for each in seeds}
