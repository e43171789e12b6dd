"""Find the mutants that a suite lets through."""

import threading
from collections.abc import Sequence

from msgspec.structs import replace

from grader.course.assignment import Assignment, reference_submission
from grader.course.stubs import function_names, read_stubs
from grader.grading.suite import Suite
from grader.processes import usable_cores
from grader.results.model import Result
from grader.verify.mutants import Mutant
from grader.verify.trials import SharedWork, in_threads, with_suite

_CPU_SECONDS, _WALL_SECONDS = 0.25, 3.0


def survivors_among(mutants: Sequence[Mutant], assignment: Assignment, seed: str) -> list[Mutant]:
    """Return the mutants that get full marks under `seed`."""
    functions = {
        function: name for name, function in function_names(read_stubs(assignment)).items()
    }
    stop = threading.Event()
    waiting = SharedWork(enumerate(mutants), stop)

    def work(suite: Suite) -> list[int]:
        tested, alive = suite.blank().functions, []
        for index, mutant in waiting:
            own = functions.get(mutant.function)
            # Most mutants fall to their own function's tests, which are quicker than all.
            scopes = [(own,), ()] if own in tested and own else [()]
            runs = (suite.run(mutant.submission, only, diagnose=False) for only in scopes)
            if all(map(_loses_nothing, runs)):
                alive.append(index)
        return alive

    limited = with_tight_limits(assignment, seed)
    tasks = [lambda: with_suite(limited, seed, work)] * min(usable_cores(), 1 + len(mutants) // 20)
    return [mutants[i] for i in sorted(i for alive in in_threads(tasks, stop) for i in alive)]


def with_tight_limits(assignment: Assignment, seed: str) -> Assignment:
    """Return a copy in which an endless loop is cheap, unless the reference needs more time."""

    def limited(scale: float) -> Assignment:
        limits = assignment.config.limits
        limits = replace(
            limits,
            cpu_seconds=min(limits.cpu_seconds, scale * _CPU_SECONDS),
            wall_seconds=min(limits.wall_seconds, scale * _WALL_SECONDS),
        )
        return replace(assignment, config=replace(assignment.config, limits=limits))

    # The reference must manage in half the time, so that a slightly slower mutant is not stopped.
    with Suite(limited(0.5), seed=seed) as suite:
        quick = _loses_nothing(suite.run(reference_submission(assignment), diagnose=False))
    return limited(1) if quick else assignment


def _loses_nothing(result: Result) -> bool:
    return result.score >= result.max_score
