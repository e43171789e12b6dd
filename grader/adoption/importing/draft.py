"""Draft an assignment from an existing autograder and its solution."""

import ast
import copy
import functools
import math
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from grader.adoption.importing.aliases import find_aliases, refuse_graded_copy
from grader.adoption.importing.autograder import Autograder, read_autograder, read_pytest_folder
from grader.adoption.importing.given import (
    Given,
    is_mentioned,
    is_one_of,
    read_solutions,
    without_solutions,
)
from grader.adoption.importing.observations import Observations
from grader.adoption.importing.observe import observe
from grader.adoption.importing.placing import Listed, Placer
from grader.adoption.importing.public_files import SplitFiles, data_for, split_files, with_sharing
from grader.adoption.importing.public_tests import Files, already_public
from grader.adoption.importing.warnings import about_in_process, about_the_tests
from grader.adoption.running.settings import ADOPTED_FILE, Adopted, discovered
from grader.authoring.drafts import Draft, listing
from grader.authoring.dry_run import check_examples
from grader.authoring.examples import ExampleTest, example_tests, public_tests
from grader.authoring.packages import Packages, work_out_packages
from grader.authoring.scaffold import (
    about_values,
    add_stubs_and_settings,
    support_modules,
    tasks_of,
)
from grader.authoring.solution_files import own_stubs
from grader.authoring.stubs import derive_stub
from grader.course.python_files import python_among
from grader.course.python_source import (
    ParsedFile,
    bound_names,
    imported_names,
    imported_packages,
    nodes_when_imported,
    strings_in,
)
from grader.errors import InputError
from grader.results.model import Result
from grader.templating import render
from grader.text import counted
from grader.verify.scores import has_full_marks

_RESERVED = ("practice.py", "misconceptions.py", "adjustments.yaml", ADOPTED_FILE, "alternatives")
_RESERVED_PUBLIC = ("pictures.py", "assignment.yaml", "README.md", "test_public.py")
_PUBLIC_HEADING = "# Students get this file, so list only public tests here.\n"
# Limits are this many times what the solution needs, since students' code is slower.
_TIME_FACTOR = 10


def draft_from_tests(name: str, given: Given, course: Path) -> Draft:
    """Return the given tests as an assignment, with what had to be decided."""
    path = given.tests
    autograder = read_pytest_folder(path) if given.runner == "pytest" else read_autograder(path)
    solutions, beside = read_solutions(given, autograder)
    adopted = replace(autograder.discovery, aliases=find_aliases(autograder, solutions))
    files = without_solutions(beside | autograder.files, autograder, adopted, solutions)
    _check_names(path, files, _RESERVED)
    _check_is_tested(next(iter(solutions)), python_among(files))
    refuse_graded_copy(path, files, adopted, solutions)
    reference = {f"{module}.py": source.text.encode() for module, source in solutions.items()}
    support = support_modules(split_files(files, solutions, Observations()).public)

    def observe_with(files: Mapping[str, bytes]) -> Observations:
        everything = {**files, **reference}
        return observe(everything, list(solutions), support, adopted, autograder.visibility)

    found = observe_with(files)
    _check_tests_ran(path, found)
    split = split_files(files, solutions, found)
    had = already_public(given.public, split, solutions, adopted, found, observe_with)
    had = {file: data for file, data in had.items() if not is_one_of(file, given.solutions, path)}
    whole = {file for file, data in had.items() if data == split.secret[file]}
    _check_no_solution(path, split.public | had, reference)
    _check_names(path, {*split.public, *had} - {"README.md", "test_public.py"}, _RESERVED_PUBLIC)

    secret = {file: data for file, data in split.secret.items() if file not in whole}
    base = Draft(name, {**split.public, **had}, {**secret, **reference})
    base.warnings += autograder.warnings
    adopted = with_sharing(adopted, found, split)
    adopted = replace(adopted, default_weight=0 if found.has_weights else 1)
    others = _other_files(base, found.checked_files - {*reference}, given.solutions[0].parent)
    tested = _names_asked_for(python_among(split.secret).values())
    stubs = {module: derive_stub(source, tested) for module, source in solutions.items()}
    stubs |= own_stubs(given.stubs, list(solutions))
    texts = {module: stub.text for module, stub in stubs.items()}
    public_test_files = whole.intersection(discovered(files, adopted))
    examples = []
    if not public_test_files:
        examples = [t for m, text in texts.items() for t in example_tests(text, f"{m}.py", 0)]
        tests = public_tests([*_name_tests(texts), *examples], texts, course)
        base.public["test_public.py"] = tests
    limits = _limits(found, sum(len(tasks_of(text)) for text in texts.values()))
    packages = _packages(split, solutions, adopted, autograder)

    # With public tests, the Python files are theirs, and reach the handout with them.
    offered = {f for f in whole - {"README.md"} if not (public_test_files and f.endswith(".py"))}

    def draft_with(listed: Listed, points: float = 0) -> Draft:
        draft = copy.deepcopy(base)
        add_stubs_and_settings(
            draft,
            course,
            texts,
            packages,
            split.public,
            offered=offered,
            points=points,
            files=others,
            visibility=autograder.visibility,
            limits=limits,
        )

        def settings_for(its_files: Collection[str]) -> str:
            own = {entry: its for entry, its in listed.items() if entry.split("::")[0] in its_files}
            settings = replace(adopted, in_process=own)
            return render("authoring/adopted.yaml.j2", course, adopted=settings)

        draft.secret[ADOPTED_FILE] = settings_for(secret)
        if public_test_files:  # without the heading, `verify` would see a copy of a secret file
            draft.public[ADOPTED_FILE] = _PUBLIC_HEADING + settings_for(public_test_files)
        return draft

    files_for = functools.partial(
        data_for, found=found, secret=split.secret, solutions=solutions.values()
    )
    placer = Placer(draft_with, found, files_for, given.confirm)
    result, stub_result = placer.run()
    _check_scores(path, result, stub_result, reference)
    draft = draft_with(placer.listed(), result.max_score)
    if whole:
        draft.decisions.append(f"Public, since students had them: {listing(whole)}.")
    if cut := had.keys() - whole:
        draft.decisions.append(
            f"Public, but cut down to what the public tests use: {listing(cut)}. Read what is left."
        )
    draft.decisions += [
        f"Secret: {listing(secret) or 'only the solution'}.",
        *(f"In the tests, {a} is the student's {m}.py." for a, m in adopted.aliases.items()),
        *(sentence for stub in stubs.values() for sentence in about_values(stub)),
        f"Tests without @visibility are {autograder.visibility}. Students never get the source of "
        "a secret test.",
        *([] if found.has_weights else ["No test has a weight, so each is worth one point."]),
        f"One call may use {limits['cpu_seconds']} s of CPU and {limits['memory_mb']} MB.",
        *about_in_process(result, placer.placement),
        f"Your solution scores {result.score:g} of {result.max_score:g} here, {_theirs(found)}.",
    ]
    draft.warnings += about_the_tests(result, found, placer.placement)
    if examples:
        check_examples(draft)
    return draft


def _theirs(found: Observations) -> str:
    if found.score is not None:
        return f"and {found.score:g} under JSONTestRunner"
    failed = len(found.times) - len(found.passed)
    return f"and fails {counted(failed, 'test') if failed else 'no test'} under pytest"


def _check_names(path: Path, files: Collection[str], reserved: Collection[str]) -> None:
    if taken := {file.partition("/")[0] for file in files}.intersection(reserved):
        raise InputError(
            f"{path}: priorgrade has its own use for the name {min(taken)}. Rename it."
        )


def _check_no_solution(path: Path, public: Files, reference: Files) -> None:
    solved = {ast.dump(file.tree) for file in python_among(reference).values() if file.tree.body}
    for name, source in python_among(public).items():
        if ast.dump(source.tree) in solved:
            raise InputError(
                f"{path}: {name} is a copy of your solution, and students would get it, since the "
                "solution or a public test imports it. Nothing was written. Change that import."
            )


def _check_is_tested(module: str, code: Mapping[str, ParsedFile]) -> None:
    if not is_mentioned(module, code):
        own = {Path(name).stem for name in code} | {name.partition("/")[0] for name in code}
        unknown = work_out_packages(imported_packages(code.values()) - own).missing
        guess = f", perhaps {unknown[0]}.py" if unknown else ""
        raise InputError(
            f"No test imports {module}.py. With --module, give the name under which students "
            f"submit it{guess}."
        )


def _check_tests_ran(path: Path, found: Observations) -> None:
    if found.same_named_files:
        raise InputError(
            f"{path}: the tests import {min(found.same_named_files)} under the name of the "
            "student's file. If it is a reference, give it another name; if it is left over, "
            "delete it."
        )
    if found.import_error:
        advice = "Get the tests to run with your solution"
        if "No module named" in found.import_error:
            advice = "Install that package, or, if students submit that file, add a --solution"
        raise InputError(f"{path}: {found.import_error.rstrip('.')}. {advice}, then try again.")


def _check_scores(path: Path, solution: Result, stub: Result, submitted: Collection[str]) -> None:
    if not solution.max_score:
        raise InputError(
            f"{path}: no test has a @weight, so nothing can be earned. Add weights, or use "
            "--from-pytest, which gives each test a point."
        )
    if has_full_marks(stub):
        raise InputError(
            f"{path}: the untouched stub earns full marks, so every student would. Nothing was "
            f"written. Make sure that the tests import {' and '.join(submitted)} as students "
            "submit it, and not another copy, and that they check its answers."
        )


def _other_files(draft: Draft, checked: Collection[str], folder: Path) -> list[str]:
    """Return the other files that students hand in, and give the reference each of them."""
    for name in checked:
        if (folder / name).is_file():
            draft.secret.setdefault(name, (folder / name).read_bytes())
        draft.secret.setdefault(name, "# Students submit a file of this name.\n")
    return sorted(checked)


def _names_asked_for(test_code: Iterable[ParsedFile]) -> set[str]:
    """Return the names that the tests could be asking of the student's modules."""
    found = set()
    for file in test_code:
        nodes = nodes_when_imported([file])
        names = [node for node in nodes if isinstance(node, ast.Name)]
        own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        own.update(*(bound_names(node) for node in nodes if isinstance(node, ast.Import)))
        found |= {name.id for name in names} - own
        found |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        found |= strings_in(nodes)
        found |= {dotted.rpartition(".")[2] for dotted in imported_names(nodes) if "." in dotted}
    return found


def _name_tests(stubs: Mapping[str, str]) -> list[ExampleTest]:
    """Return tests that give `check` something to run, and give nothing away."""
    tests = []
    for module, stub in stubs.items():
        # Only a look into the module shows what loaded: an imported name is always callable.
        # `negate` may be a function in negate.py, and the module then needs another name.
        is_hidden = any(module in bound_names(node) for node in ast.parse(stub).body)
        alias = f"{module}_module" if is_hidden else module
        opening = f"import {module} as {alias}\n" if is_hidden else ""
        tests += [
            ExampleTest(
                f"{name}_is_in_{module}",
                f"{name} loads.",
                f"{opening}assert callable({alias}.{name})",
            )
            for name, _ in tasks_of(stub)
        ]
    return tests or [ExampleTest(f"{m}_loads", f"{m}.py loads.", f"assert dir({m})") for m in stubs]


def _packages(
    split: SplitFiles, solutions: Mapping[str, ParsedFile], adopted: Adopted, autograder: Autograder
) -> Packages:
    files = split.public | split.secret
    code = python_among(files)
    own = {step for name in (*code, *adopted.aliases) for step in re.split(r"[./]", name)}
    # Follow the imports, so that a script that nothing imports adds no package.
    used, waiting = dict(solutions), [*discovered(files, adopted), *split.public]
    waiting += [name for name in code if Path(name).name == "conftest.py"]
    while waiting:
        if (name := waiting.pop()) in code and name not in used:
            used[name] = code[name]
            imported = imported_names(nodes_when_imported([code[name]]))
            steps = {step for dotted in imported for step in dotted.split(".")}
            waiting += [other for other in code if Path(other).stem in steps]
    packages = imported_packages(used.values()) - own - {*solutions}
    return work_out_packages(packages, autograder.requirements)


def _limits(found: Observations, functions: int) -> dict[str, int]:
    cpu = max(10, math.ceil(_TIME_FACTOR * found.slowest_seconds))
    return {
        "cpu_seconds": cpu,
        "wall_seconds": 2 * cpu,
        "submission_seconds": max(600, math.ceil(_TIME_FACTOR * found.seconds * (functions + 1))),
        "memory_mb": max(512, 3 * found.memory_mb),
    }
