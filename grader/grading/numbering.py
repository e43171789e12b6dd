"""Number the tests that have no @number."""

import itertools
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.course.stubs import FunctionName
from grader.results.model import OTHER, TestResult


def numbered(
    tests: Sequence[TestResult], functions: Mapping[str, FunctionName]
) -> list[TestResult]:
    """Return the tests, where the third of the stub's second function is "2.3" unless it says.

    Public tests come first, so they have the same numbers in a handout as in the course.
    """
    owners = list(dict.fromkeys(function.owner for function in functions.values()))
    positions = {name: owners.index(function.owner) + 1 for name, function in functions.items()}
    positions.setdefault(OTHER, len(owners) + 1)
    taken = {test.number for test in tests}
    result = []
    for test in tests:
        if not test.number:
            candidates = (f"{positions[test.function]}.{n}" for n in itertools.count(1))
            test = replace(test, number=next(n for n in candidates if n not in taken))
            taken.add(test.number)
        result.append(test)
    return result
