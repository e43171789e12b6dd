"""The life of a suite's process: collect the tests once, describe them, then serve submissions.

Importing tests changes a process, and so does running them: decorators keep scores on the test
functions. So each step happens in a fork.

    host                     has imported pytest, NumPy and the grader; see `host.py`
      suite's process        has collected one suite
        runner               grades submissions, one at a time; see `runners.py`

A host that has only one suite collects it itself. Where there are no forks, the host does all
three for one submission, and then ends.
"""

import os
import random

from grader.course.importing import course_code_importable
from grader.course.questions import written_questions
from grader.errors import InputError
from grader.grading.collect import Collected, with_collected_tests
from grader.grading.decorators import describe_tests
from grader.grading.host_pipe import BrokenTestFile, HostPipe, SuiteRequest
from grader.grading.in_process.marks import with_in_process_flags
from grader.grading.runners import Runners
from grader.grading.set_up import SuiteSetUp, protections_of, set_up_suite
from grader.grading.submission import CollectedSuite
from grader.results.model import OTHER, ManualResult, Result, TestResult
from grader.sandbox import Launcher
from grader.startup import freeze_for_gc


def serve(request: SuiteRequest, launcher: Launcher, pipe: HostPipe) -> None:
    """Serve one suite until the pipe closes. Unless this raises, it ends the process."""
    set_up = set_up_suite(request, launcher)

    def use_tests(collected: Collected) -> None:
        suite = _describe(set_up, collected)
        freeze_for_gc()
        pipe.send(suite.blank)
        Runners(suite, pipe, may_keep=not request.is_alone).answer_requests()
        if suite.in_process:
            suite.in_process.close()
        launcher.close()
        os._exit(0)  # pytest's own winding down is slow, and of no use to us

    with course_code_importable(request.assignment, set_up.kind.code_folders()):
        with_collected_tests(set_up.test_files, set_up.root, set_up.plugins, use_tests)


def _describe(set_up: SuiteSetUp, collected: Collected) -> CollectedSuite:
    """Fix the list of tests and their points, before any submission is read."""
    for path, error in collected.errors.items():
        raise BrokenTestFile(set_up.kind.describe_import_error(error, path), path)
    if not collected.items and not set_up.assignment.config.notebook:  # it may be all by hand
        raise InputError(
            f"{set_up.test_files[0]} holds no test. Add a function whose name starts `test_`."
        )
    set_up.fixtures.import_reference_if_used(collected.items)
    stand_in = set_up.modules.student
    stand_in.stop_worker()

    assignment = set_up.assignment
    tests = describe_tests(collected.items, assignment, set_up.questions)
    items = {test.id: item for test, item in zip(tests, collected.items, strict=True)}
    tests = with_in_process_flags(tests, items, assignment, set_up.kind.in_process_settings())
    in_process = None
    if any(test.in_process for test in tests):
        from grader.grading.in_process.tests import prepare_marked  # few suites need it

        in_process = prepare_marked(set_up, tests, items)
        tests = in_process.tests
    notebook = None
    if assignment.config.notebook:
        from grader.grading.notebook.run import NotebookSuite  # few suites need it

        notebook = NotebookSuite(set_up, tests, items)
    return CollectedSuite(
        notebook=notebook,
        set_up=set_up,
        blank=_blank_result(set_up, tests),
        items=items,
        in_process=in_process,
        random_state=random.getstate(),
        imports_again=stand_in.was_started or set_up.kind.tests_wrote_files(),
    )


def _blank_result(set_up: SuiteSetUp, tests: list[TestResult]) -> Result:
    assignment = set_up.assignment
    names = dict.fromkeys([*set_up.questions, OTHER])
    tested = {test.function for test in tests}
    functions = [name for name in names if name in tested]
    manual = []
    for question in written_questions(assignment):
        manual.append(ManualResult(question.name, question.title, question.target.points))
    return Result(
        assignment=assignment.name,
        title=assignment.config.title,
        functions=functions,
        tests=tests,
        manual=manual,
        protections=protections_of(assignment, set_up.sandbox.launcher),
    )
