"""Give everyone full credit for a test, or make it a bonus, without running anything again."""

from collections.abc import Mapping

from msgspec.structs import replace

from grader.course.assignment import Assignment
from grader.course.late import ADJUSTMENTS_FILE, TestAdjustment
from grader.errors import InputError, did_you_mean
from grader.grading.suite import Suite
from grader.results.model import Result, TestResult
from grader.text import counted, some_of


def check_test_names(assignment: Assignment, entries: Mapping[str, TestAdjustment]) -> None:
    """Refuse a name that fits no test or several, and two names for one test."""
    if not entries:
        return
    with Suite(assignment) as suite:
        tests = suite.blank().tests
    named: dict[str, str] = {}
    for name in entries:
        fitting = [test for test in tests if _is_named(test, name)]
        places = list(dict.fromkeys(map(_without_case, fitting)))
        if not places:
            known = {_without_case(test).rpartition("::")[2] for test in tests}
            raise InputError(
                f"{ADJUSTMENTS_FILE}: no test is called '{name}'. {did_you_mean(name, known)}"
            )
        if len(places) > 1:
            raise InputError(
                f"{ADJUSTMENTS_FILE}: '{name}' fits {counted(len(places), 'test')}. "
                f"Name one in full: {some_of(places)}."
            )
        for test in fitting:
            if (other := named.setdefault(test.id, name)) != name:
                raise InputError(
                    f"{ADJUSTMENTS_FILE}: '{other}' and '{name}' are the same test. Keep one."
                )


def with_adjusted_tests(result: Result, entries: Mapping[str, TestAdjustment]) -> Result:
    """Return `result` as adjusted. It has a grade again if every broken test gets full credit."""
    if not entries:
        return result
    has_run = result.status in ("graded", "grader_fault")
    tests, forgiven = [], set()
    for test in result.tests:
        entry = next((entry for name, entry in entries.items() if _is_named(test, name)), None)
        if entry and entry.bonus:
            worth = counted(round(test.max_score, 2), "point")
            test = replace(test, title=f"{test.title} (bonus: {worth})", max_score=0)
        elif entry and has_run:
            if test.status != "passed":
                forgiven.add(test.function)
            title = f"{test.title} (full credit for everyone)"
            test = replace(test, title=title, score=test.max_score, status="passed", failure=None)
        tests.append(test)
    # A hint may rest on the test that was wrong, so it stays only if another test fails too.
    forgiven -= {test.function for test in tests if test.status != "passed"}
    diagnoses = [found for found in result.diagnoses if found.function not in forgiven]
    adjusted = replace(result, tests=tests, diagnoses=diagnoses)
    if result.course_at_fault and _has_broken(result) and not _has_broken(adjusted):
        return replace(adjusted, status="graded", fault="", course_at_fault=False)
    return adjusted


def _has_broken(result: Result) -> bool:
    return any(test.status == "broken" for test in result.tests)


def _without_case(test: TestResult) -> str:
    """Return the id without the `[case]` of a parametrised test."""
    file, _, name = test.id.partition("::")
    return f"{file}::{name.partition('[')[0]}"


def _is_named(test: TestResult, name: str) -> bool:
    """A test is named by its title, or by any ending of `solutions/test_a.py::Class::test_b[1]`."""
    endings = (f"/{name}", f"::{name}")
    ids = (f"/{test.id}", f"/{_without_case(test)}")
    return name == test.title or any(each.endswith(endings) for each in ids)
