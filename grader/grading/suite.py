"""The way in to grading: a suite that is prepared once and grades any number of submissions.

    with Suite(assignment, seed=seed) as suite:
        result = suite.grade(submission)

A `Suite` wraps one `_UnitSuite` for each part of a homework, or just one. That asks its process
to run the tests, asks again for any second grading, and then decides whose fault a failure is.
"""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from grader import startup
from grader.course.assignment import Assignment, Submission, reference_submission
from grader.errors import GraderError, InputError, did_you_mean
from grader.grading.homework import join_parts, submission_for
from grader.grading.host_pipe import GradeRequest, SuiteRequest
from grader.grading.protection import refusal, turn_at_shared_folders
from grader.grading.seats import Seat
from grader.grading.second_grading import with_credit_to_follow, with_second_grading
from grader.results.model import Result, TestResult
from grader.text import counted

_MOST_LISTED = 5  # tests in a fault's message


class Suite:
    """An assignment's tests, collected in a child process. Use it from one thread at a time.

    A homework's parts take turns in one seat, which saves memory. A pool passes in its own `seat`.
    With `require_protection`, it raises `Unprotected` where student code could read the solutions
    or one of the `private` paths.
    """

    def __init__(
        self,
        assignment: Assignment,
        *,
        seed: str = "0",
        public_only: bool = False,
        require_protection: bool = False,
        private: tuple[str, ...] = (),
        seat: Seat | None = None,
    ) -> None:
        self.assignment = assignment
        is_alone = seat is None and not assignment.parts and not startup.keeps_host
        seat = seat or Seat()
        self._units = []
        for unit in assignment.units:
            request = SuiteRequest(unit, seed, public_only, private, is_alone)
            self._units.append(_UnitSuite(request, seat, require_protection))
        self._units[0].start()

    def __enter__(self) -> "Suite":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End all the suite's processes. They start again if they are needed."""
        for unit in self._units:
            unit.seat.close()

    def warm_up(self) -> None:
        """Start every part's process, without waiting, so that the next answer comes at once."""
        first, *others = self._units
        first.start()
        for unit in others:
            if unit.seat is first.seat:
                unit.seat = Seat()
            unit.start()

    def blank(self) -> Result:
        """Return every test with its points, none of them earned."""
        return self._joined(self._blanks())

    def grade(
        self, submission: Submission, only: Collection[str] = (), *, locate: bool = False
    ) -> Result:
        """Grade a submission, or just the questions in `only`.

        If the reference too fails a test with points, the course is at fault and there is no grade.
        With `locate`, the line of a mistake is searched for, which may take a second.
        """
        request = GradeRequest(submission, tuple(only), diagnose=True, explain=True, locate=locate)
        return self._run(request, assign_blame=True)

    def run(
        self,
        submission: Submission,
        only: Collection[str] = (),
        *,
        diagnose: bool = True,
        may_win_back: bool = True,
    ) -> Result:
        """Grade without asking whose fault a failure is."""
        request = GradeRequest(submission, tuple(only), diagnose, may_win_back=may_win_back)
        return self._run(request, assign_blame=False)

    def try_out(self, submission: Submission, in_process: Collection[str] = ()) -> Result:
        """Run the tests of an assignment without parts, with some more of them in process."""
        (unit,) = self._units
        return unit.ask(GradeRequest(submission, (), False, try_in_process=tuple(in_process)))

    def recorded_practice(self) -> bytes:
        """Return the practice tables of an assignment without parts, for its handout."""
        (unit,) = self._units
        return unit.seat.stored_practice(unit.request)

    def _run(self, request: GradeRequest, assign_blame: bool) -> Result:
        results = []
        for unit in self._units:
            blank = unit.blank()
            names = _selected(request.only, blank.functions)
            submission = submission_for(unit.assignment, request.submission)
            own_request = replace(request, submission=submission, only=names)
            if request.only and not names:
                results.append(replace(blank, functions=[], tests=[]))
            elif assign_blame:
                results.append(unit.grade(own_request))
            else:
                results.append(unit.run(own_request))
        self._refuse_unknown(request.only)
        return self._joined(results)

    def _refuse_unknown(self, only: Collection[str]) -> None:
        blanks = self._blanks()
        known = []
        for blank in blanks:
            known += blank.functions
        for asked in sorted(only):
            if not any(_selected([asked], blank.functions) for blank in blanks):
                raise InputError(f"No test is about '{asked}'. {did_you_mean(asked, known)}")

    def _blanks(self) -> list[Result]:
        return [unit.blank() for unit in self._units]

    def _joined(self, results: list[Result]) -> Result:
        if not self.assignment.parts:
            return results[0]
        return join_parts(self.assignment, results, self._blanks())


def _selected(asked: Collection[str], names: Sequence[str]) -> tuple[str, ...]:
    """`Model.fit` can be asked for as that, as `Model` or, if no function is so named, as `fit`."""
    selected = []
    for name in names:
        owner, _, method = name.rpartition(".")
        if name in asked or owner in asked or (method in asked and method not in names):
            selected.append(name)
    return tuple(selected)


class _UnitSuite:
    """The suite of one assignment without parts."""

    def __init__(self, request: SuiteRequest, seat: Seat, require_protection: bool) -> None:
        self.request = request
        self.assignment = request.assignment
        self.seat = seat
        self._require_protection = require_protection
        self._blank: Result | None = None
        self._reference_failures: dict[tuple[str, ...], list[TestResult]] = {}  # by `only`

    def start(self) -> None:
        self.seat.start(self.request)

    def blank(self) -> Result:
        if self._blank is None:
            self._blank = self.seat.blank(self.request)
        if self._require_protection and not self._blank.protections.is_protected:
            raise refusal(self._blank.protections)
        return self._blank

    def ask(self, request: GradeRequest) -> Result:
        return self.seat.grade(self.request, request)

    def run(self, request: GradeRequest) -> Result:
        """Run the tests, and again those of callers that may win points back."""
        with turn_at_shared_folders(self.blank().protections, self.request.private):
            first = self.ask(request)
            if not first.builds_on or not request.may_win_back:
                return first
            if self.request.public_only or not self.assignment.solutions:
                return with_credit_to_follow(first)
            return with_second_grading(first, request, self.ask)

    def grade(self, request: GradeRequest) -> Result:
        """Do as `run`, but give no grade if a failure is ours or the course's."""
        try:
            return self._with_blame(self.run(request), request.only)
        except GraderError as error:
            blank = self.blank()
            tests = [replace(test, status="broken") for test in blank.tests]
            return replace(blank, status="grader_fault", fault=str(error), tests=tests)

    def _with_blame(self, result: Result, only: tuple[str, ...]) -> Result:
        not_judged = list(filter(_could_not_be_judged, result.tests))
        if not_judged:
            count = counted(len(not_judged), "test")
            heading = f"The grader could not judge {count}, so there is no grade."
            return _without_grade(result, [heading, *_reasons(not_judged)])
        failed = {test.id for test in result.tests if _lost_points(test)}
        if result.status != "graded" or not failed or not self.assignment.has_reference:
            return result
        broken = [test for test in self._failed_by_reference(only) if test.id in failed]
        if not broken:
            return result
        return _with_broken_tests(result, broken, self.assignment)

    def _failed_by_reference(self, only: tuple[str, ...]) -> list[TestResult]:
        if only not in self._reference_failures:
            request = GradeRequest(reference_submission(self.assignment), only, diagnose=False)
            failures = []
            for test in self.ask(request).tests:
                # Some partial credit may be all that anyone can earn; none is a broken test.
                if _lost_points(test) and (test.failure or not test.score):
                    failures.append(test)
            self._reference_failures[only] = failures
        return self._reference_failures[only]


def _could_not_be_judged(test: TestResult) -> bool:
    """Say whether a test has points, and values that the pipe could not follow."""
    return test.status == "broken" and test.max_score > 0 and test.failure is not None


def _lost_points(test: TestResult) -> bool:
    return test.status == "failed" or (test.status == "skipped" and test.max_score > 0)


def _with_broken_tests(result: Result, broken: list[TestResult], assignment: Assignment) -> Result:
    """Mark the tests that the reference fails too, and drop the hints that may rest on them."""
    broken_ids = {test.id for test in broken}
    tests = []
    for test in result.tests:
        if test.id in broken_ids:
            test = replace(test, status="broken")
        tests.append(test)
    with_points = [test for test in broken if test.max_score]
    in_doubt = {test.function for test in broken}
    if not with_points:
        in_doubt -= {test.function for test in tests if test.status in ("failed", "not_started")}
    diagnoses = [found for found in result.diagnoses if found.function not in in_doubt]
    result = replace(result, tests=tests, diagnoses=diagnoses)
    if not with_points:  # so the grade stands
        return result
    count = counted(len(with_points), "test")
    lines = [
        f"{assignment.solutions}: the reference fails {count} too, so there is no grade.",
        *_reasons(with_points),
        "Fix the test or the reference, check with `priorgrade verify`, then grade again.",
    ]
    return _without_grade(result, lines)


def _reasons(tests: Sequence[TestResult]) -> list[str]:
    lines = []
    for test in tests[:_MOST_LISTED]:
        reason = test.failure.message if test.failure else "no credit"
        lines.append(f"  {test.id}: {reason}")
    return lines


def _without_grade(result: Result, fault: list[str]) -> Result:
    return replace(result, status="grader_fault", fault="\n".join(fault), course_at_fault=True)


def grade_once(
    assignment: Assignment,
    submission: Submission,
    *,
    seed: str = "0",
    require_protection: bool = False,
    private: tuple[str, ...] = (),
    locate: bool = False,
) -> Result:
    """Prepare a suite, grade one submission with it, and end its processes."""
    suite = Suite(assignment, seed=seed, require_protection=require_protection, private=private)
    with suite:
        return suite.grade(submission, locate=locate)
