"""Decide which of an autograder's files students get, and what its tests may pass to their code."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from grader.adoption.importing.observations import SHARED, Observations
from grader.adoption.running.settings import Adopted
from grader.authoring.solution_files import files_of_module
from grader.course.python_files import python_among
from grader.course.python_source import (
    ParsedFile,
    bound_names,
    defined_names,
    imported_packages,
    strings_in,
)

# With these, reading a file that a student wrote could run what it holds.
_RUNS_DATA = re.compile(
    r"pickle|joblib|torch\.load|\bdill\b|shelve|marshal|yaml\.(unsafe_)?load\(|\b(?<!\.)(eval|exec)\("
)
_AWAITS_WARNINGS = re.compile(
    r"assertWarns|catch_warnings|assert_warns|assert_no_warnings|\.warns\("
)


class SplitFiles(NamedTuple):
    """Each file is on one side."""

    public: dict[str, bytes]
    secret: dict[str, bytes]


def split_files(
    files: Mapping[str, bytes], solutions: Mapping[str, ParsedFile], found: Observations
) -> SplitFiles:
    """Make public what the solution imports or reads, and the classes that it is given.

    A file that only less visible tests use stays secret.
    """
    public: dict[str, bytes] = {}
    passed = {name for name in found.passed_classes if _only_offers_classes(name, files, solutions)}
    waiting = imported_packages(solutions.values()) | passed
    while waiting:
        code = files_of_module(waiting.pop(), files)
        if not code.keys() <= public.keys():
            public |= code
            waiting |= imported_packages(python_among(code).values())
    made = found.written_by_solution | found.written_by_tests
    read = found.read_by_solution - made - _only_in_less_visible_tests(found)
    public |= {name: files[name] for name in sorted(read) if name in files}
    # An output left from an earlier run would pass for every student's.
    stale = found.written_by_solution - found.read_by_solution
    return SplitFiles(
        public, {n: data for n, data in files.items() if n not in public and n not in stale}
    )


def _only_in_less_visible_tests(found: Observations) -> set[str]:
    hidden: set[str] = set()
    shown: set[str] = set()
    for entry, files in found.opened_by_solution.items():
        tests = found.tests_in(entry)
        is_hidden = bool(tests) and found.less_visible.issuperset(tests)
        (hidden if is_hidden else shown).update(files)
    return hidden - shown - found.read_on_import


def data_for(
    entry: str, found: Observations, secret: Collection[str], solutions: Iterable[ParsedFile]
) -> set[str]:
    """Return the secret files that a test, or all tests of a class or a file, were seen to use.

    What the set-up of other tests too has opened is left to the test's code to name.
    """
    tests = found.tests_in(entry)
    users = {user for user in found.opened if {*found.tests_in(user)} <= {*tests}}
    if found.less_visible:  # a helper may load their files too
        users.discard(SHARED)
    used = set().union(*(found.opened[user] for user in users))
    if found.start_a_program.intersection([entry, *tests]):  # we cannot see what that opens
        used |= strings_in(node for source in solutions for node in ast.walk(source.tree))
    return {name for name in used.intersection(secret) if not name.endswith(".py")}


def _only_offers_classes(
    module: str, files: Mapping[str, bytes], solutions: Mapping[str, ParsedFile]
) -> bool:
    """Say whether a module that only the tests import can hold neither answers nor a solution."""
    source = python_among(files_of_module(module, files)).get(f"{module}.py")
    if source is None or imported_packages([source]) & {"unittest", "gradescope_utils", *solutions}:
        return False
    solved = {name for solution in solutions.values() for name in defined_names(solution)}
    harmless = ast.ClassDef | ast.Import | ast.ImportFrom | ast.Expr
    return all(
        isinstance(node, harmless) and not solved.intersection(bound_names(node))
        for node in source.tree.body
    )


def with_sharing(adopted: Adopted, found: Observations, split: SplitFiles) -> Adopted:
    """Switch on what this suite was seen to need, so that others do not pay for it."""
    tests = python_among(split.secret)
    text = "\n".join(source.text for source in tests.values())
    sent = found.written_by_tests & found.read_by_solution
    # A test may only ask whether the file exists, and that cannot be seen.
    fetched = found.written_by_solution
    if _RUNS_DATA.search(text):  # such a test then fails across the pipe, and moves in process
        fetched = set()
    fixed = (
        name
        for name in sent | fetched
        if found.passed_names.isdisjoint([name, *map(str, PurePosixPath(name).parents[:-1])])
    )
    own = {PurePosixPath(name).stem for name in tests} | {"tests"}
    return replace(
        adopted,
        patched=tuple(sorted(name for name in found.patched if name.partition(".")[0] not in own)),
        sends_files=bool(sent),
        fetches_files=bool(fetched),
        fixed_files=tuple(sorted(fixed)),
        forwards_warnings=bool(_AWAITS_WARNINGS.search(text)),
    )
