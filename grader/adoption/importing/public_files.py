"""Decide which of an autograder's files students get, and what its tests may pass to their code."""

import ast
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from grader.adoption.importing.observations import Observations
from grader.adoption.running.settings import Adopted
from grader.authoring.drafts import listing
from grader.authoring.solution_files import files_of_module
from grader.course.python_files import python_among
from grader.course.python_source import DefinitionNode, ParsedFile, bound_names, imported_packages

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
    """Make public what the solution imports or reads, and the classes that it is given."""
    public: dict[str, bytes] = {}
    passed = {name for name in found.passed_classes if _only_offers_classes(name, files, solutions)}
    waiting = imported_packages(solutions.values()) | passed
    while waiting:
        code = files_of_module(waiting.pop(), files)
        if not code.keys() <= public.keys():
            public |= code
            waiting |= imported_packages(python_among(code).values())
    made = found.written_by_solution | found.written_by_tests
    public |= {name: files[name] for name in sorted(found.read_by_solution - made) if name in files}
    # An output left from an earlier run would pass for every student's.
    stale = found.written_by_solution - found.read_by_solution
    return SplitFiles(
        public, {n: data for n, data in files.items() if n not in public and n not in stale}
    )


def _only_offers_classes(
    module: str, files: Mapping[str, bytes], solutions: Mapping[str, ParsedFile]
) -> bool:
    """Say whether a module that only the tests import can hold neither answers nor a solution."""
    source = python_among(files_of_module(module, files)).get(f"{module}.py")
    if source is None or imported_packages([source]) & {"unittest", "gradescope_utils", *solutions}:
        return False
    solved = {
        node.name
        for solution in solutions.values()
        for node in solution.tree.body
        if isinstance(node, DefinitionNode)
    }
    harmless = ast.ClassDef | ast.Import | ast.ImportFrom | ast.Expr
    return all(
        isinstance(node, harmless) and not solved.intersection(bound_names(node))
        for node in source.tree.body
    )


def with_sharing(
    adopted: Adopted, found: Observations, split: SplitFiles, warnings: list[str]
) -> Adopted:
    """Switch on what this suite was seen to need, so that others do not pay for it."""
    tests = python_among(split.secret)
    text = "\n".join(source.text for source in tests.values())
    sent = found.written_by_tests & found.read_by_solution
    # A test may only ask whether the file exists, and that cannot be seen.
    fetched = found.written_by_solution
    if fetched and _RUNS_DATA.search(text):
        warnings.append(
            f"The tests can run what a file holds (as pickle and eval do), so {listing(fetched)} "
            "will not be fetched from the student's code. Have it return the data instead."
        )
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
