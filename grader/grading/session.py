"""Grade one submission with a prepared suite."""

import itertools
import os
import random
import sys

from msgspec.structs import replace

from grader.feedback.causes import trace_causes
from grader.feedback.diagnosis import Failed, broken_property, diagnose
from grader.feedback.failures import Explainer
from grader.feedback.notices import load_notices
from grader.grading.job import Grade
from grader.grading.preparing import Prepared
from grader.plugin.collecting import Collected
from grader.plugin.manifest import id_of
from grader.results.model import Diagnosis, Failure, Notice, Result, TestResult
from grader.results.visibility import ORDER
from grader.sandbox.folders import remove_folder
from grader.sandbox.link import Link

_PUBLIC = (0, False)


def grade(suite: Prepared, request: Grade) -> Result:
    """Run the tests from the most visible to the least, then diagnose."""
    submission, assignment = request.submission, suite.assignment
    tests = [t for t in suite.blank.tests if not request.only or t.function in request.only]
    functions = [f for f in suite.blank.functions if not request.only or f in request.only]
    names = [name for name in assignment.expected_files if name in submission.files]
    files = {name: submission.origins.get(name, name) for name in names}
    passed_over = {name: others for name in names if (others := submission.passed_over.get(name))}
    result = replace(suite.blank, files=files, passed_over=passed_over, functions=functions)
    if submission.status != "readable":
        failure = Failure("Not run: no file could be graded.")
        return replace(
            result,
            status=submission.status,
            notices=[Notice("error", problem) for problem in submission.problems.values()],
            tests=[replace(test, failure=failure) for test in tests],
        )
    random.setstate(suite.random_state)  # Python reseeds it in a fork
    folder = suite.stage.enter(submission)
    limits = assignment.config.limits
    share = max(limits.submission_seconds / len(suite.blank.functions), limits.cpu_seconds)
    link = suite.proxies.link = suite.runner.link = Link(suite.sandbox, submission, share)
    explainer = Explainer(submission, link.loaded, assignment.config, suite.keys, suite.drawings)
    suite.runner.explainer = explainer
    secrecy = _PUBLIC
    for secrecy, group in itertools.groupby(sorted(tests, key=_secrecy), _secrecy):
        _run_all(suite, list(group))
        if secrecy[1]:  # later tests may show prints before, or without, these ever being shown
            link.close()
    if secrecy != _PUBLIC:
        link.close()
    tests = [suite.runner.results[test.id] for test in tests]
    diagnoses = _diagnose(suite, functions, tests) if request.diagnose else []
    link.close()
    if link.fault:
        raise link.fault
    if folder:
        os.chdir(suite.sandbox.scratch)
        remove_folder(folder)
    return replace(
        result,
        notices=load_notices(link.loaded, submission),
        tests=tests,
        diagnoses=diagnoses,
        leaderboard=suite.runner.leaderboard,
    )


def _secrecy(test: TestResult) -> tuple[int, bool]:
    return ORDER.index(test.visibility), bool(test.hidden_error)


def _run_all(suite: Prepared, tests: list[TestResult]) -> None:
    while waiting := [test for test in tests if test.id not in suite.runner.results]:
        if suite.proxies.needs_submission:
            _collect_and_run(suite, waiting)
        else:
            suite.proxies.collecting = False
            suite.runner.run([(suite.items[test.id], test) for test in waiting])


def _collect_and_run(suite: Prepared, tests: list[TestResult]) -> None:
    """Import one test file again, since it uses the student's classes or values as it loads."""
    runner, path = suite.runner, suite.items[tests[0].id].path
    tests = [test for test in tests if suite.items[test.id].path == path]

    def run(found: Collected) -> None:
        suite.proxies.collecting = False
        items = {id_of(item, suite.assignment): item for item in found.items}
        failure = Failure("This test could not be set up with your code.")
        for error in found.errors.values():
            failure = runner.explainer.explain(error, runner.link.last_call, None).failure
        for test in tests:
            if test.id not in items:
                runner.results[test.id] = replace(test, failure=failure)
        if planned := [(items[test.id], test) for test in tests if test.id in items]:
            runner.run(planned)

    suite.proxies.collecting = True
    runner.link.account, runner.link.own_output = tests[0].function, sys.stdout
    suite.collect_again([path], run)


def _diagnose(suite: Prepared, functions: list[str], tests: list[TestResult]) -> list[Diagnosis]:
    link, explainer, evidence = suite.runner.link, suite.runner.explainer, suite.runner.evidence
    failed = [
        (test, evidence[test.id])
        for test in sorted(tests, key=_secrecy)
        if test.id in evidence and not test.hidden_error
    ]
    found, withheld = [], []
    for function in filter(suite.keys.__contains__, functions):
        own: Failed = [pair for pair in failed if pair[0].function == function]
        visible = [pair for pair in own if pair[0].visibility == "visible"]
        if diagnosis := diagnose(function, link, explainer, suite.tables.get(function), visible):
            found.append(diagnosis)
        elif diagnosis := broken_property(function, own):
            withheld.append(diagnosis)
    reference = Link(suite.sandbox, suite.reference, link.allowance) if suite.reference else None
    if reference:
        reference.spent = link.spent
    found = trace_causes(found, suite.keys, suite.tables, link, reference)
    if reference:
        reference.close()
    return found + withheld
