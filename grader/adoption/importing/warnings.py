"""Name the adopted tests that do not work in isolation, each with what to change."""

import math
from collections.abc import Sequence

from grader.adoption.importing.observations import Observations
from grader.authoring.dry_run import name_of_test, what_went_wrong
from grader.results.model import Result


def about_the_tests(result: Result, found: Observations, submitted: Sequence[str]) -> list[str]:
    """`result` is the solution's here, and `found` is what it did under JSONTestRunner."""
    file = " or ".join(submitted)
    problems = {
        test: f"replaces {target} with code of its own, which student code may not reach. "
        "Give the mock a return_value, or patch a name in the student's module."
        for test, target in found.refused_patches.items()
    }
    problems |= {
        test: f"uses {name}, of which the student's code has its own copy. Keep that state in an "
        "object, and pass it as an argument."
        for test, name in found.shared_variables.items()
    }
    problems |= dict.fromkeys(
        found.read_the_source,
        f"reads {file} as text, or runs it by its path. Tests cannot do that here. Import it and "
        "call its functions, or leave this to a person.",
    )
    problems |= dict.fromkeys(
        found.start_a_program,
        f"starts {file} or another script as a program, where student code would not be confined. "
        "Import it and call a function such as main(), with sys.stdin and sys.stdout patched.",
    )
    lines = [f"{test} {problem}" for test, problem in sorted(problems.items())]
    for test in result.tests:
        name = name_of_test(test)
        explained = any(name == known or name.startswith(f"{known}::") for known in problems)
        if test.status != "passed" and not explained:
            lines.append(
                f"The solution does not pass {name}. {what_went_wrong(test)} "
                "Fix the test or the solution."
            )
    if any(test.status == "failed" and test.failure for test in result.tests):
        lines.append("While the solution fails a test, a student who fails it too gets no grade.")
    if not lines and not math.isclose(result.score, found.score):
        lines.append(
            "The two scores differ. Here set_score gives at most the test's weight, so raise the "
            "weight of a test that gives extra credit."
        )
    return lines
