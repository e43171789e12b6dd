"""Say how the adopted tests run, and name those that must change."""

import math
from collections import defaultdict
from collections.abc import Iterator

from grader.adoption.importing.observations import Observations, covers
from grader.adoption.importing.placing import Placement, plain_name
from grader.authoring.drafts import listing
from grader.authoring.dry_run import name_of_test, what_went_wrong
from grader.results.model import Result
from grader.verify.in_process import forgeable_points


def about_in_process(result: Result, placement: Placement) -> Iterator[str]:
    """Say which points are graded in process, and why. `result` is the solution's."""
    if heading := forgeable_points(result):
        by_reason = defaultdict(list)
        for name, reason in sorted(placement.reasons.items()):
            by_reason[reason].append(name)
        parts = (f"{listing(names)} ({reason})" for reason, names in by_reason.items())
        yield f"{heading} {'; '.join(parts)}. They are listed in adopted.yaml."
    if exposed := {file for files in placement.allowed.values() for file in files}:
        yield f"As you allowed, student code can read {listing(exposed)} in those tests."


def about_the_tests(result: Result, found: Observations, placement: Placement) -> list[str]:
    """`found` is what the solution did under the tests' own runner."""
    lines = []
    for name, files in sorted(placement.held_back.items()):
        if any(covers(name, plain_name(t)) and t.status != "passed" for t in result.tests):
            lines.append(_held_back(name, files))
    for test in result.tests:
        name = plain_name(test)
        if test.status == "passed" or name in placement.held_back:
            continue
        advice = "Fix the test or the solution."
        if test.in_process and test.failure and name in found.passed:
            advice = (
                "In process, each test starts afresh, with no network and only the files that it "
                "names. Make it stand alone, or list its files beside it in adopted.yaml."
            )
        lines.append(
            f"The solution does not pass {name_of_test(test)}. {what_went_wrong(test)} {advice}"
        )
    if any(test.status == "failed" and test.failure and test.max_score for test in result.tests):
        lines.append("While the solution fails a test, a student who fails it too gets no grade.")
    if not lines and found.score is not None and not math.isclose(result.score, found.score):
        lines.append(
            "The two scores differ. Here set_score gives at most the test's weight, so raise the "
            "weight of a test that gives extra credit."
        )
    paid = {plain_name(test) for test in result.tests if test.score}
    lines += [
        f"{name} checks only {file}, and never runs the student's code, so every student earns "
        "its points. Make it call the student's function, or give it @weight(0)."
        for name, file in sorted(found.ran_a_copy.items())
        if name in paid and not any(covers(used, name) for used in found.ran_the_solution)
    ]
    return lines


def _held_back(name: str, files: list[str]) -> str:
    if not files:
        return (
            f"{name} can only run in process, and cannot be parted from a less visible test, which "
            "student code could then read. Write each as a function of its own."
        )
    return (
        f"{name} can only run in process, where student code could read {listing(files)}, which "
        "holds a solution. Write the expected values into the test. Or allow it, with "
        f'`"{name}": [{", ".join(files)}]` under `in_process` in adopted.yaml.'
    )
