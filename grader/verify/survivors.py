"""Find the mutants that a suite lets through."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from grader.course.assignment import Assignment, reference_submission
from grader.course.stubs import function_names, read_stubs
from grader.grading.pool import SuitePool, SuiteTask
from grader.grading.suite import Suite
from grader.processes import usable_cores
from grader.results.model import Result
from grader.verify.mutants import Mutant

_CPU_SECONDS, _WALL_SECONDS = 0.25, 3.0


def survivors_among(mutants: Sequence[Mutant], assignment: Assignment, seed: str) -> list[Mutant]:
    """Return the mutants that get full marks under `seed`."""
    functions = {
        function: name for name, function in function_names(read_stubs(assignment)).items()
    }

    def survives(index: int, suite: Suite) -> tuple[int, bool]:
        mutant = mutants[index]
        own = functions.get(mutant.function)
        # Most mutants fall to their own function's tests, which are quicker than all.
        scopes = [(own,), ()] if own and own in suite.blank().functions else [()]
        runs = (suite.run(mutant.submission, only, diagnose=False) for only in scopes)
        return index, all(map(_loses_nothing, runs))

    limited = with_tight_limits(assignment, seed)
    tasks = (SuiteTask(limited, seed, partial(survives, index)) for index in range(len(mutants)))
    with SuitePool(min(usable_cores(), 1 + len(mutants) // 20)) as pool:
        return [mutants[index] for index, is_alive in sorted(pool.results(tasks)) if is_alive]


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
