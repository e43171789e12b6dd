"""The way in to verifying: run every check on an assignment.

Some checks only read the course's files. For the others, submissions whose right score is known go
through the real grader as `Trial`s: the reference and its alternatives must earn everything, the
stub and constant answers next to nothing, and each misconception must lose points and be named.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from msgspec import Struct

from grader.course.assignment import Assignment, reference_submission
from grader.course.inventory import all_suite_files
from grader.course.questions import code_questions
from grader.errors import InputError
from grader.grading.pool import SuitePool, SuiteTask, in_background
from grader.grading.suite import Suite
from grader.processes import usable_cores
from grader.results.model import Result
from grader.text import counted
from grader.verify import consistency, leaks, misconceptions, notebooks, scores, submissions
from grader.verify.duplicate_names import check_duplicate_names
from grader.verify.flaws import Flaw, in_course, solution_file
from grader.verify.notebook_secrets import check_stub_notebook
from grader.verify.patches import check_patches
from grader.verify.trials import JOBS, SEED_SUFFIXES, SolutionInfo, Trial, run_trials

# With the three seeds that is eight runs, which a test that fails half the time passes 1 in 256.
_REFERENCE_REPEATS = 5
# Only a failure shows a test's inputs, so wrong answers are repeated to find unseeded ones.
_CONSTANTS_REPEATED = 2
_MOST_AT_A_TIME = 4  # assignments, each of which takes some 200 MB


class Verdict(Struct):
    """One assignment's flaws, errors first. A homework's parts have verdicts of their own."""

    assignment: Assignment
    flaws: list[Flaw] = []
    tried: str = ""  # how much was checked, in words
    notes: list[str] = []  # for staff to know; they need no fixing

    @property
    def is_sound(self) -> bool:
        return all(flaw.severity != "error" for flaw in self.flaws)


_Verdicts = dict[str, Future[Verdict]]  # by the assignment's name


def verify(assignment: Assignment, *, seed: str, quick: bool = False) -> list[Flaw]:
    """Return all that is wrong with an assignment and its parts.

    If `quick`, that is only the errors and the warnings about secrets.
    """
    flaws = []
    for verdict in verify_each([assignment], seed=seed, quick=quick):
        flaws += verdict.flaws
    return flaws


def require_sound(assignment: Assignment, seed: str) -> list[str]:
    """Raise InputError unless the assignment is fit to be published. Return any doubts."""
    errors = []
    doubts = []
    for flaw in verify(assignment, seed=seed, quick=True):
        if flaw.severity == "error":
            errors.append("- " + flaw.message.replace("\n", "\n    "))
        else:
            doubts.append(flaw.message)
    if errors:
        advice = f"Fix that, and check with `priorgrade verify {assignment.name}`."
        raise InputError("\n".join([f"{assignment.name} does not pass `verify`:", *errors, advice]))
    return doubts


def verify_each(
    assignments: Sequence[Assignment], *, seed: str, quick: bool = False
) -> Iterator[Verdict]:
    """Yield one verdict for each assignment and part, however often it is named.

    Several are checked at a time, each by a thread with a pool of its own.
    """
    verdicts: _Verdicts = {}
    waiting: SimpleQueue[Assignment] = SimpleQueue()
    for named in assignments:
        for assignment in (*named.parts, named):
            if assignment.name not in verdicts:
                verdicts[assignment.name] = Future()
                waiting.put(assignment)

    def check_waiting() -> None:
        with SuitePool(JOBS) as pool, suppress(Empty):
            while True:
                assignment = waiting.get_nowait()
                future = verdicts[assignment.name]
                try:
                    future.set_result(_verdict(assignment, pool, seed, quick, verdicts))
                except BaseException as error:
                    future.set_exception(error)
                    pool.cancel()

    at_a_time = min(len(verdicts), 1 + usable_cores() // JOBS, _MOST_AT_A_TIME)
    threads = [in_background(check_waiting) for _ in range(at_a_time)]
    for future in verdicts.values():
        yield future.result()
    for thread in threads:
        thread.result()


def _verdict(
    assignment: Assignment, pool: SuitePool, seed: str, quick: bool, earlier: _Verdicts
) -> Verdict:
    verdict = Verdict(assignment)  # filled step by step, so that an InputError loses no flaw
    try:
        for job in range(0 if assignment.parts else JOBS):  # the suites start meanwhile
            pool.submit(SuiteTask(assignment, seed, Suite.blank, job))
        verdict.flaws += leaks.check_files(assignment)
        if assignment.parts:
            verdict.flaws += _check_homework(assignment, earlier)
            verdict.tried = counted(len(assignment.parts), "part")
        elif assignment.notebook_file:
            _check_notebook(verdict, pool, seed, quick)
        else:
            _SuiteChecks(verdict, pool, seed, quick).run()
    except InputError as error:
        verdict.flaws.append(Flaw("error", "suite", str(error)))
        pool.cancel()
    errors = [flaw for flaw in verdict.flaws if flaw.severity == "error"]
    warnings = [flaw for flaw in verdict.flaws if flaw.severity == "warning"]
    if quick:
        warnings = [flaw for flaw in warnings if flaw.check == "secrets"]
    verdict.flaws = errors + warnings
    return verdict


def _check_homework(homework: Assignment, verdicts: _Verdicts) -> Iterator[Flaw]:
    file = in_course(homework, homework.folder / "assignment.yaml")
    broken = [part.name for part in homework.parts if not verdicts[part.name].result().is_sound]
    if broken:
        message = f"{file}: there are errors in {', '.join(broken)}. Fix those parts first."
        yield Flaw("error", "parts", message)
    for name, count in Counter(homework.expected_files).items():
        if count > 1:
            message = f"{file}: {count} parts ask for a file called {name}. Rename it in one."
            if name.endswith(".ipynb"):
                message += " For that, run its `priorgrade new` again with --module NAME."
            yield Flaw("error", "parts", message)
    for path in all_suite_files(homework):
        yield Flaw(
            "warning",
            "parts",
            f"{in_course(homework, path)} is never run, since a homework has only its parts' "
            "tests. Move it to a part.",
        )


def _check_notebook(verdict: Verdict, pool: SuitePool, seed: str, quick: bool) -> None:
    """A notebook can take a minute and its tests seldom draw inputs, so it has fewer trials."""
    unit = verdict.assignment
    questions = code_questions(unit)
    flaws = verdict.flaws
    flaws += check_stub_notebook(unit)
    flaws += leaks.check_public_uses(unit)
    blanks: list[Result] = list(pool.results())
    blank = blanks[0]
    flaws += check_duplicate_names(unit, blank)
    flaws += check_patches(unit)
    flaws += consistency.check_total(unit, blank)

    stub = Trial("The stub", submissions.stub_submission(unit))
    references = []
    others = []
    constants = []
    if unit.has_reference:
        references.append(Trial("The reference", reference_submission(unit), repeats=1))
    else:
        verdict.notes.append(
            "Nothing shows that the tests can be passed. Put a solved notebook at "
            f"{in_course(unit, solution_file(unit, unit.notebook_file))}."
        )
    if references and not quick:
        for path, work in notebooks.alternatives(unit).items():
            others.append(Trial(in_course(unit, path), work))
        for answers, work in notebooks.constant_submissions(unit):
            constants.append(Trial("A constant answer", work, answers=answers))
    trials = [*references, stub, *others, *constants]
    seeds = len(SEED_SUFFIXES)
    if not notebooks.draws_inputs(unit):
        seeds = 1
        for trial in trials:
            trial.needs_more_seeds = lambda first: False
    run_trials(trials, pool, unit, seed)

    for reference in references:
        flaws += scores.check_reference(reference, scores.unstable_tests(references))
    flaws += scores.check_stability(references)
    flaws += leaks.check_stub_and_tests(unit, stub.first, questions)
    flaws += scores.check_stub(stub)
    flaws += scores.check_constants(constants, questions)
    if all(map(scores.never_loses, references)):
        flaws += scores.check_are_accepted(others)
    if flaws:
        verdict.notes.append(
            "If these tests came from a notebook, edit that, and run `priorgrade new` again."
        )
    counts = [
        counted(len(questions), "question"),
        counted(len(blank.tests), "test"),
        counted(len(others), "alternative"),
        counted(seeds, "seed"),
    ]
    verdict.tried = ", ".join(counts)


class _SuiteChecks:
    """The checks of an assignment without parts. They add what they find to the verdict."""

    def __init__(self, verdict: Verdict, pool: SuitePool, seed: str, quick: bool) -> None:
        self._verdict = verdict
        self._assignment = verdict.assignment
        self._pool = pool
        self._seed = seed
        self._quick = quick
        self._questions = code_questions(self._assignment)
        work = reference_submission(self._assignment)
        self._reference = Trial("The reference", work, repeats=_REFERENCE_REPEATS)
        self._stub = Trial("The stub", submissions.stub_submission(self._assignment), repeats=1)

    def run(self) -> None:
        assignment = self._assignment
        flaws = self._verdict.flaws
        flaws += consistency.check_signatures(assignment)
        flaws += consistency.check_listed_functions(assignment)
        flaws += leaks.check_public_uses(assignment)

        inspected = None if self._quick else self._check_examples()
        info = inspected or SolutionInfo()
        blanks: list[Result] = list(self._pool.results())
        blank = blanks[0]
        flaws += check_duplicate_names(assignment, blank)
        flaws += check_patches(assignment)
        flaws += consistency.check_total(assignment, blank)

        others = self._alternative_trials()
        constants = self._constant_trials(info, blank)
        wrong = self._misconception_trials(info, blank)
        self._run_trials([self._reference, self._stub, *others, *constants, *wrong.values()], blank)

        if not self._quick:
            flaws += consistency.check_coverage(assignment, blank, self._questions)
            flaws += scores.check_constants(constants, self._questions)
        # A broken suite fails everything, which says nothing about fairness or hints.
        if not self._quick and scores.never_loses(self._reference):
            flaws += scores.check_alternatives(assignment, others)
            if inspected:
                flaws += misconceptions.check_misconceptions(
                    assignment, info, wrong, self._questions
                )
                flaws += misconceptions.check_misconceptions_show(
                    assignment, wrong, self._questions
                )
        counts = [
            counted(len(blank.tests), "test"),
            counted(info.examples, "example"),
            counted(len(others), "alternative"),
            counted(len(wrong), "misconception"),
            counted(len(SEED_SUFFIXES), "seed"),
        ]
        self._verdict.tried = ", ".join(counts)

    def _check_examples(self) -> SolutionInfo | None:
        # It brings NumPy, and the quick check before publishing starts sooner without.
        from grader.verify.inspect_solutions import inspect_solutions

        assignment = self._assignment
        flaws = self._verdict.flaws
        try:
            info = inspect_solutions(assignment)
        except InputError as error:
            flaws.append(Flaw("warning", "examples", str(error)))
            return None
        for message in info.false_examples:
            flaws.append(Flaw("warning", "examples", message))
        has_code = any(question.kind != "value" for question in self._questions.values())
        if has_code and not info.examples and not info.false_examples:
            message = (
                f"{in_course(assignment, assignment.folder)}: no docstring in the stub has an "
                "example. Add a line that starts `>>> ` to each, with the answer below it."
            )
            flaws.append(Flaw("warning", "examples", message))
        return info

    def _alternative_trials(self) -> list[Trial]:
        trials = []
        for path, submission in submissions.alternatives(self._assignment).items():
            trials.append(Trial(in_course(self._assignment, path), submission))
        return trials

    def _constant_trials(self, info: SolutionInfo, blank: Result) -> list[Trial]:
        trials: list[Trial] = []
        made = submissions.constant_submissions(self._assignment, info.likely_answers)
        for answers, submission in made:
            trial = Trial("A constant answer", submission, answers=answers)
            if len(trials) < _CONSTANTS_REPEATED:
                trial.repeats = 1
            else:
                trial.needs_more_seeds = lambda first: first.score > 0
            trials.append(trial)
            trial.only = self._still_answered(blank, trials[0], trial)
        return trials

    def _still_answered(self, blank: Result, first: Trial, trial: Trial) -> tuple[str, ...]:
        """The first trial has an answer for every function. Later ones skip those that ran out."""
        spent = first.answers.keys() - trial.answers.keys()
        names = []
        for name in blank.functions:
            if name not in self._questions or self._questions[name].target not in spent:
                names.append(name)
        return tuple(names)

    def _misconception_trials(self, info: SolutionInfo, blank: Result) -> dict[str, Trial]:
        replaced = {}
        for name, label in info.misconceptions.items():
            if label.of in blank.functions and label.of in self._questions:
                replaced[name] = self._questions[label.of].target
        trials = {}
        for name, work in submissions.with_misconceptions(self._assignment, replaced).items():
            trials[name] = Trial(
                name,
                work,
                only=(info.misconceptions[name].of,),
                diagnose=True,
                may_win_back=False,
                needs_more_seeds=misconceptions.passes_public_tests,
            )
        return trials

    def _run_trials(self, trials: list[Trial], blank: Result) -> None:
        """Run them, and add the errors that they show."""
        assignment = self._assignment
        reference = self._reference
        if self._quick:
            trials = [trial for trial in trials if trial.repeats]
            for trial in trials:
                if trial is not reference:
                    trial.needs_more_seeds = lambda first: False
        run_trials(trials, self._pool, assignment, self._seed)
        self._verdict.notes += scores.note_on_in_process(blank)
        unmarked = scores.passed_only_in_process(assignment, self._seed, reference.first)
        excused = {*unmarked, *scores.unstable_tests([reference])}
        flaws = self._verdict.flaws
        flaws += scores.check_needs_in_process(unmarked)
        flaws += scores.check_reference(reference, excused)
        flaws += scores.check_stability(trials)
        flaws += leaks.check_stub_and_tests(assignment, self._stub.first, self._questions)
        flaws += scores.check_stub(self._stub)
