"""Every misconception must lose points, and be recognised as itself."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from grader.course.assignment import Assignment
from grader.course.stubs import FunctionName
from grader.errors import did_you_mean
from grader.results.model import Result
from grader.verify.assignment_code import solution_file
from grader.verify.flaws import Flaw, in_course
from grader.verify.solution_info import SolutionInfo
from grader.verify.trials import Trial

if TYPE_CHECKING:
    from grader.testing.markers import Misconception


def check_misconceptions(
    assignment: Assignment,
    info: SolutionInfo,
    trials: Mapping[str, Trial],
    graded: Mapping[str, FunctionName],
) -> Iterator[Flaw]:
    """Judge the trials, which go by the names in misconceptions.py."""
    file = in_course(assignment, solution_file(assignment, "misconceptions.py"))
    if not info.misconceptions:
        yield Flaw(
            "warning",
            "misconceptions",
            f"No misconception is known, so no mistake can be named. Write some in {file}.",
        )
    for name, label in info.misconceptions.items():
        if label.of not in graded:
            problems = [
                f"is of '{label.of}', which the stub lacks. {did_you_mean(label.of, graded)}"
            ]
        elif name not in trials:
            problems = [f"cannot lose points, as no test is about {label.of}. Add one."]
        else:
            problems = list(_problems(label, trials[name], info))
        for problem in problems:
            yield Flaw("warning", "misconceptions", f"{file}: {name} {problem}")


def _problems(label: Misconception, trial: Trial, info: SolutionInfo) -> Iterator[str]:
    if not label.hint and not label.by_property:
        yield "has no hint. Give it a docstring that prompts thought."
    for seed, result in trial.results.items():
        if result.score >= result.max_score:
            under = "" if result is trial.first else f" with `--seed {seed}`"
            yield f"loses no points{under}. Add a case that it gets wrong to {label.of}'s tests."
            break
    found = next((d for d in trial.first.diagnoses if d.function == label.of), None)
    named = found.name if found and found.kind == "misconception" else None
    if named == label.name and found and found.visibility == "visible":
        return
    if named == label.name:
        yield f"is named only by a hidden test. Let a public test raise Mistake('{named}', ...)."
    elif named:
        yield (
            f"is taken for '{named}', not '{label.name}'. Add an input that tells the two apart, "
            "or let the tests check its property first."
        )
    elif label.by_property:
        yield f"makes no test raise Mistake('{label.name}', ...). Check that in a public test."
    elif label.of not in info.practised:
        yield f"cannot be named, as {label.of} has no practice inputs. Add some to practice.py."
    elif label in info.lookalikes:
        yield (
            f"answers every practice input as {info.lookalikes[label]} does. "
            "Add one that tells them apart to practice.py."
        )
    else:
        yield (
            f"is not recognised{_first_failure(trial.first)}. It must answer at least one input of "
            "practice.py, always in the same way, and import only what students may."
        )


def _first_failure(result: Result) -> str:
    failure = next((found.example for found in result.diagnoses if found.example), None)
    return f" ({' '.join(failure.message.split())[:200].rstrip('.')})" if failure else ""
