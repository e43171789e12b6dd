"""A mistake that hidden tests punish must show in a student's `check`."""

from collections.abc import Iterator, Mapping, Sequence

from grader.course.assignment import Assignment
from grader.course.inventory import suite_files
from grader.course.submission import Submission
from grader.grading.suite import Suite
from grader.results.model import Result
from grader.verify.assignment_code import solution_file
from grader.verify.flaws import Flaw, in_course, listed
from grader.verify.trials import Trial


def passes_public_tests(result: Result) -> bool:
    """Say whether any loss rests on hidden tests, whose inputs change with the seed."""
    return all(t.score >= t.max_score for t in result.tests if t.is_public())


def loses_only_hidden_points(result: Result) -> bool:
    """Say whether points are lost although every public test passes."""
    return result.score < result.max_score and passes_public_tests(result)


def unseen_in_check(assignment: Assignment, submissions: Sequence[Submission]) -> list[bool]:
    """Say for each submission whether `check` has neither a failed test nor a hint for it."""
    if not submissions or not suite_files(assignment.folder):  # `coverage` warns of the latter
        return [False] * len(submissions)
    with Suite(assignment, public_only=True) as suite:
        return [
            not result.diagnoses and all(test.status != "failed" for test in result.tests)
            for result in map(suite.run, submissions)
        ]


def check_misconceptions_show(
    assignment: Assignment, trials: Mapping[str, Trial]
) -> Iterator[Flaw]:
    """Warn of each misconception that costs points and that `check` lets pass."""
    file = in_course(assignment, solution_file(assignment, "misconceptions.py"))
    suspects = {
        name: result
        for name, trial in trials.items()
        for result in reversed(trial.results.values())  # the first seed's result stays
        if loses_only_hidden_points(result)
    }
    unseen = unseen_in_check(assignment, [trials[name].submission for name in suspects])
    for (name, result), is_unseen in zip(suspects.items(), unseen, strict=True):
        if is_unseen:
            message = f"{file}: {name} {describe_hidden_loss(result)}"
            yield Flaw("warning", "unseen", message)


def describe_hidden_loss(result: Result) -> str:
    """Complete a sentence about a wrong submission that `check` lets pass."""
    lost = [test.id for test in result.tests if test.score < test.max_score]
    return (
        f"loses {result.max_score - result.score:g} of {result.max_score:g} points, but `check` "
        "shows nothing wrong. Add a case that it gets wrong to a public test, or to practice.py."
        f"{listed(lost)}"
    )
