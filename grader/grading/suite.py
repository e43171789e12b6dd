"""The way in to grading: a suite that is prepared once and grades any number of submissions."""

from collections.abc import Callable, Collection
from types import TracebackType

from msgspec.structs import replace

from grader.course.assignment import Assignment, reference_submission
from grader.course.submission import Submission
from grader.errors import GraderError, InputError, did_you_mean
from grader.files.wording import counted
from grader.grading.homework import join_parts, submission_for
from grader.grading.hosting import Host
from grader.grading.job import Grade, Job, RecordPractice
from grader.results.model import Result, TestResult


class Unprotected(InputError):
    """Student code could read the solutions here, and the caller would not have that."""


class Suite:
    """An assignment's tests, collected in a child process. Use it from one thread at a time.

    With `once`, each part's process lives only while it is needed, which saves a homework's memory.
    """

    def __init__(
        self,
        assignment: Assignment,
        *,
        seed: str = "0",
        public_only: bool = False,
        require_protection: bool = False,
        once: bool = False,
    ) -> None:
        self.assignment = assignment
        self._jobs = [Job(part, seed, public_only) for part in assignment.parts or (assignment,)]
        self._require_protection, self._once = require_protection, once
        self._hosts: dict[str, Host] = {}
        self._reference_failures: dict[tuple[str, tuple[str, ...]], dict[str, TestResult]] = {}
        self.warm_up()

    def __enter__(self) -> "Suite":
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        """End all the suite's processes."""
        for host in self._hosts.values():
            host.close()

    def warm_up(self) -> None:
        """Start the processes that the next submission will need, without waiting for them."""
        for job in self._jobs[: 1 if self._once else None]:
            self._host(job).warm_up()

    def _host(self, job: Job) -> Host:
        if job.assignment.name not in self._hosts:
            self._hosts[job.assignment.name] = Host(job)
        return self._hosts[job.assignment.name]

    def blank(self) -> Result:
        """Return every test with its points, none of them earned."""
        return self._each_part(Submission({}), (), lambda host, _submission, _only: host.blank)

    def grade(self, submission: Submission, only: Collection[str] = ()) -> Result:
        """Grade a submission, or just the functions in `only`.

        A test that the reference fails too is the course's fault, and then there is no grade.
        """
        return self._each_part(submission, only, self._grade_part)

    def run(
        self, submission: Submission, only: Collection[str] = (), *, diagnose: bool = True
    ) -> Result:
        """Grade without asking whose fault a failure is."""
        return self._each_part(
            submission, only, lambda host, work, names: host.ask(Grade(work, names, diagnose))
        )

    def recorded_practice(self) -> bytes:
        """Return the practice tables of an assignment without parts, for its handout."""
        (job,) = self._jobs
        recorded: bytes = self._host(job).ask(RecordPractice())
        return recorded

    def _each_part(
        self,
        submission: Submission,
        only: Collection[str],
        work: Callable[[Host, Submission, tuple[str, ...]], Result],
    ) -> Result:
        results, known = [], []
        for job in self._jobs:
            host = self._host(job)
            blank = host.blank
            if self._require_protection and not blank.protections.solutions_protected:
                raise Unprotected(
                    "Student code could read the solutions on this machine, so nothing was graded. "
                    "Grade on Linux with Landlock, or as root with solutions/ closed to others."
                )
            known += blank.functions
            names = tuple(name for name in blank.functions if name in only)
            if only and not names:
                results.append(replace(blank, functions=[], tests=[]))
            else:
                results.append(work(host, submission_for(job.assignment, submission), names))
            if self._once and self.assignment.parts:
                host.close()
        for name in set(only) - set(known):
            raise InputError(f"No test is about '{name}'. {did_you_mean(name, known)}")
        return join_parts(self.assignment, results) if self.assignment.parts else results[0]

    def _grade_part(self, host: Host, submission: Submission, only: tuple[str, ...]) -> Result:
        try:
            result: Result = host.ask(Grade(submission, only, True))
            failed = {test.id for test in result.tests if test.status == "failed"}
            if result.status != "graded" or not failed or not host.job.assignment.solutions:
                return result
            broken = [t for t in self._failed_by_reference(host, only).values() if t.id in failed]
        except GraderError as error:
            tests = [replace(test, status="broken") for test in host.blank.tests]
            return replace(host.blank, status="grader_fault", fault=str(error), tests=tests)
        return _with_broken_tests(result, broken, host.job.assignment) if broken else result

    def _failed_by_reference(self, host: Host, only: tuple[str, ...]) -> dict[str, TestResult]:
        assignment = host.job.assignment
        if (assignment.name, only) not in self._reference_failures:
            result = host.ask(Grade(reference_submission(assignment), only, False))
            self._reference_failures[assignment.name, only] = {
                test.id: test
                for test in result.tests
                # Some partial credit may be all that anyone can earn; none is a broken test.
                if test.status == "failed" and (test.failure or not test.score)
            }
        return self._reference_failures[assignment.name, only]


def _with_broken_tests(result: Result, broken: list[TestResult], assignment: Assignment) -> Result:
    ids, functions = {test.id for test in broken}, {test.function for test in broken}
    lines = [f"  {t.id}: {t.failure.message if t.failure else 'no credit'}" for t in broken[:5]]
    count = counted(len(broken), "test")
    fault = "\n".join(
        [
            f"{assignment.solutions}: the reference fails {count} too, so there is no grade.",
            *lines,
            "Mend the test or the reference, check with `priorgrade verify`, then grade again.",
        ]
    )
    return replace(
        result,
        status="grader_fault",
        fault=fault,
        course_at_fault=True,
        tests=[replace(t, status="broken") if t.id in ids else t for t in result.tests],
        diagnoses=[found for found in result.diagnoses if found.function not in functions],
    )


def grade_once(
    assignment: Assignment,
    submission: Submission,
    *,
    seed: str = "0",
    require_protection: bool = False,
) -> Result:
    """Prepare a suite, grade one submission with it, and end its processes."""
    with Suite(assignment, seed=seed, require_protection=require_protection, once=True) as suite:
        return suite.grade(submission)
