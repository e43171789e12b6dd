"""Get a suite's process ready to import its tests."""

import importlib.util
import random
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec import Struct

from grader.course.assignment import Assignment, Submission, reference_submission
from grader.course.importing import code_folders, import_with_reference, seed_for
from grader.course.inventory import provided_files
from grader.course.notebooks import with_secret_seed
from grader.course.questions import CodeQuestions, check_uses, code_questions
from grader.course.stubs import classes_in, read_stubs
from grader.errors import InputError
from grader.feedback.practice import PracticeTable, load_tables
from grader.files.text import decode, read_bytes
from grader.grading.fixtures import Fixtures
from grader.grading.forbid.rules import Rule, read_rules
from grader.grading.host_pipe import SuiteRequest
from grader.grading.in_process.marks import plugins_for
from grader.grading.run import TestRunner
from grader.grading.suite_kind import SuiteKind, kind_of
from grader.results.model import Protections
from grader.sandbox import Launcher, Sandbox, StudentCode, StudentModules, TimeBudget


class SuiteSetUp(Struct, frozen=True, kw_only=True):
    """All that a suite's process knows before it has imported any test."""

    assignment: Assignment
    seed: str
    questions: CodeQuestions
    reference: Submission | None  # a student's `check` has none
    tables: dict[str, PracticeTable]
    forbidden: list[Rule]
    drawings: dict[str, Callable[..., object]]
    sandbox: Sandbox
    modules: StudentModules
    kind: SuiteKind
    test_files: list[Path]
    root: Path  # above all test files
    fixtures: Fixtures
    runner: TestRunner
    plugins: list[object]  # for pytest: `fixtures`, `runner` and any that the suite needs
    modules_before_tests: frozenset[str]  # the names in `sys.modules`

    def course_folders(self) -> list[Path]:
        """Return the folders in which the course's code may lie."""
        return [*code_folders(self.assignment), Path(self.sandbox.launcher.scratch)]


def set_up_suite(request: SuiteRequest, launcher: Launcher) -> SuiteSetUp:
    """Read the assignment, and put proxies in the place of the student's modules."""
    assignment = request.assignment
    config = assignment.config
    stubs = read_stubs(assignment)
    questions = code_questions(assignment, stubs)
    check_uses(assignment, questions)
    provided = {name: read_bytes(path) for name, path in provided_files(assignment).items()}
    reference = reference_submission(assignment) if assignment.solutions else None
    if config.notebook:  # its stub may leave the whole of a class to the student
        for module, stub in stubs.items():
            stub.classes.update(classes_in(reference, module))
    kind = kind_of(assignment, tempfile.mkdtemp(dir=launcher.scratch))
    test_files = _test_files(request, kind)
    warnings.simplefilter("ignore")
    if not all(map(_is_installed, config.imports)):
        # That is explained best here. Otherwise we import while the launcher does, and wait last.
        protections_of(assignment, launcher)
    tables = load_tables(assignment, questions)
    drawings = _drawings(assignment)
    forbidden = read_rules(assignment) if config.forbid else []

    sandbox = Sandbox(
        launcher=launcher,
        config=with_secret_seed(assignment),
        stubs=stubs,
        provided=provided,
        is_students_own=assignment.solutions is None,
        aliases=kind.in_process_settings().aliases,
        wrappers=kind.call_wrappers(),
    )
    stand_in = reference or _students_own_files(assignment)
    budget = TimeBudget(config.limits.submission_seconds)
    modules = StudentModules(stubs, StudentCode(sandbox, stand_in, budget))
    kind.enter_folder(stand_in)
    fixtures = Fixtures(assignment, request.seed, questions, modules)
    runner = TestRunner(fixtures)
    plugins = [fixtures, runner, *kind.install(modules, request.public_only)]
    plugins += plugins_for(test_files, assignment, kind.in_process_settings())
    # Tests that draw unseeded numbers must still give one submission one score.
    random.seed(seed_for(request.seed, assignment.name))
    np.random.seed(random.getrandbits(32))
    return SuiteSetUp(
        assignment=assignment,
        seed=request.seed,
        questions=questions,
        reference=reference,
        tables=tables,
        forbidden=forbidden,
        drawings=drawings,
        sandbox=sandbox,
        modules=modules,
        kind=kind,
        test_files=test_files,
        root=assignment.course or assignment.folder,
        fixtures=fixtures,
        runner=runner,
        plugins=plugins,
        modules_before_tests=frozenset(sys.modules),
    )


def protections_of(assignment: Assignment, launcher: Launcher) -> Protections:
    """Wait until workers can start, and return how they will be confined."""
    try:
        return launcher.protections()
    except ModuleNotFoundError as error:
        raise InputError(
            f"{assignment.folder / 'assignment.yaml'} allows '{error.name}', which is not "
            "installed here. Install it, or remove it from 'imports'."
        ) from None


def _is_installed(package: str) -> bool:
    return importlib.util.find_spec(package.partition(".")[0]) is not None


def _test_files(request: SuiteRequest, kind: SuiteKind) -> list[Path]:
    folder = request.assignment.folder
    files = kind.public_test_files()
    if not request.public_only:
        files += kind.secret_test_files()
    if not files:
        wanted = "public tests" if request.public_only else "tests"
        raise InputError(f"{folder} has no {wanted}. They belong in test_public.py there.")
    return files


def _drawings(assignment: Assignment) -> dict[str, Callable[..., object]]:
    path = assignment.folder / "pictures.py"
    if not path.is_file():
        return {}
    (module,) = import_with_reference(assignment, [path])
    drawings = {}
    for name, draw in vars(module).items():
        if name.startswith("draw_"):
            drawings[name.removeprefix("draw_")] = draw
    return drawings


def _students_own_files(assignment: Assignment) -> Submission:
    files = {}
    for name in assignment.expected_files:
        path = assignment.folder / name
        text = decode(path.read_bytes()) if path.is_file() else None
        if text:
            files[path.name] = text.encode()
    return Submission(files)
