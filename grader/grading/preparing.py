"""Do once all that does not depend on the submission."""

import functools
import random
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pytest

from grader.course.assignment import Assignment, reference_submission
from grader.course.importing import (
    code_folders,
    course_code_importable,
    describe_course_error,
    forget_course_modules,
    import_with_reference,
    seed_for,
)
from grader.course.inventory import provided_files, suite_files
from grader.course.stubs import function_keys, read_stubs
from grader.course.submission import Submission
from grader.errors import InputError
from grader.feedback.practice import Table, load_tables
from grader.files.text import decode, read_bytes
from grader.grading.adopted import read_adopted
from grader.grading.job import Job
from grader.grading.stage import Stage
from grader.plugin.collecting import Collected, with_collected
from grader.plugin.fixtures import Fixtures
from grader.plugin.manifest import describe_tests
from grader.plugin.proxy import Proxies
from grader.plugin.running import Runner
from grader.results.model import OTHER, Protections, Result
from grader.sandbox.launching import Launcher
from grader.sandbox.link import Link, Sandbox

if TYPE_CHECKING:
    from grader.grading.adopted_stage import AdoptedStage


@dataclass(frozen=True)
class Prepared:
    """A collected suite. Running it uses it up, so each submission gets a fork of it."""

    assignment: Assignment
    sandbox: Sandbox
    blank: Result  # every test, with no points
    items: dict[str, pytest.Function]
    keys: dict[str, str]
    tables: dict[str, Table]
    drawings: dict[str, Callable[..., object]]
    reference: Submission | None
    proxies: Proxies
    runner: Runner
    stage: "Stage | AdoptedStage"
    random_state: Any
    collect_again: Callable[[list[Path], Callable[[Collected], None]], None]


def prepare(job: Job, launcher: Launcher, scratch: str, use: Callable[[Prepared], None]) -> None:
    """Collect the job's suite and call `use` with it."""
    assignment = job.assignment
    stubs = read_stubs(assignment)
    keys = function_keys(stubs)
    config = assignment.config
    sandbox = Sandbox(
        launcher,
        scratch,
        config.limits,
        assignment.modules,
        config.imports,
        config.support,
        {name: body for stub in stubs.values() for name, body in stub.classes.items()},
        {name: read_bytes(path) for name, path in provided_files(assignment).items()},
        tuple(keys.values()),
    )
    reference = reference_submission(assignment) if assignment.solutions else None
    adopted = _adopted_stage(assignment, scratch)
    files = _test_files(job, adopted)
    warnings.simplefilter("ignore")
    # The server is still starting, so wait for it as late as possible.
    protections = functools.cache(lambda: _protections(job, launcher))
    if config.imports != ("numpy",):
        protections()  # a package that is not installed is explained best there
    tables, drawings = load_tables(assignment, keys), _drawings(assignment)
    if adopted:
        has_state = any(stub.classes or stub.values for stub in stubs.values())
        sandbox = replace(sandbox, surroundings=adopted.take_over(), tethered=has_state)
    folders = adopted.code_folders() if adopted else code_folders(assignment)
    specimen = reference or _own_files(assignment)

    def link_to_specimen() -> Link:
        protections()
        return Link(sandbox, specimen, config.limits.submission_seconds)

    proxies = Proxies(stubs, link_to_specimen)
    fixtures, runner = Fixtures(assignment, job.seed, keys, proxies), Runner()
    plugins = [fixtures, runner, *([adopted.plugin(proxies, job.public_only)] if adopted else [])]
    stage = adopted or Stage(assignment, scratch)
    stage.enter(specimen)
    # Tests that draw unseeded numbers must still give one submission one score.
    random.seed(seed_for(job.seed, assignment.name))
    np.random.seed(random.getrandbits(32))
    root = assignment.course or assignment.folder
    before = set(sys.modules)

    def collect_again(paths: list[Path], then: Callable[[Collected], None]) -> None:
        forget_course_modules(assignment, [*code_folders(assignment), Path(scratch)], before)
        with_collected(paths, root, plugins, then)

    def collected(found: Collected) -> None:
        if found.errors:
            path, error = next(iter(found.errors.items()))
            raise InputError((adopted.describe if adopted else describe_course_error)(error, path))
        if adopted and adopted.was_written_to():
            proxies.needs_submission = True  # so that each fresh folder gets those files too
        if not found.items:
            raise InputError(f"{files[0]} holds no test. Add a function whose name starts `test_`.")
        if any({"reference", "matches_reference"} & {*i.fixturenames} for i in found.items):
            fixtures.references()
        if proxies.link:
            proxies.link.close()
        tests = describe_tests(found.items, assignment, list(keys))
        tested = {test.function for test in tests}
        blank = Result(
            assignment=assignment.name,
            title=config.title,
            functions=[name for name in dict.fromkeys((*keys, OTHER)) if name in tested],
            tests=tests,
            protections=protections(),
        )
        items = {test.id: item for test, item in zip(tests, found.items, strict=True)}
        use(
            Prepared(
                *(assignment, sandbox, blank, items, keys, tables, drawings, reference),
                *(proxies, runner, stage, random.getstate(), collect_again),
            )
        )

    with course_code_importable(assignment, folders):
        with_collected(files, root, plugins, collected)


def _adopted_stage(assignment: Assignment, scratch: str) -> "AdoptedStage | None":
    if (adopted := read_adopted(assignment)) is None:
        return None
    from grader.grading.adopted_stage import AdoptedStage  # slow, and few suites need it

    return AdoptedStage(assignment, adopted, scratch)


def _test_files(job: Job, adopted: "AdoptedStage | None") -> list[Path]:
    assignment = job.assignment
    files = suite_files(assignment.folder)
    if assignment.solutions and not job.public_only:
        files += adopted.test_files() if adopted else suite_files(assignment.solutions)
    if not files:
        kind = "public tests" if job.public_only else "tests"
        raise InputError(f"{assignment.folder} has no {kind}. They belong in test_public.py there.")
    return files


def _protections(job: Job, launcher: Launcher) -> Protections:
    try:
        layers, safe = launcher.ready()
    except ModuleNotFoundError as error:
        raise InputError(
            f"{job.assignment.folder / 'assignment.yaml'} allows '{error.name}', which is not "
            "installed here. Install it, or remove it from 'imports'."
        ) from None
    return Protections(tuple(layers), safe)


def _drawings(assignment: Assignment) -> dict[str, Callable[..., object]]:
    path = assignment.folder / "pictures.py"
    found = vars(import_with_reference(assignment, [path])[0]) if path.is_file() else {}
    return {name[5:]: draw for name, draw in found.items() if name.startswith("draw_")}


def _own_files(assignment: Assignment) -> Submission:
    paths = (assignment.folder / name for name in assignment.expected_files)
    texts = {path.name: decode(path.read_bytes()) for path in paths if path.is_file()}
    return Submission({name: text.encode() for name, text in texts.items() if text})
