"""Keep public the tests and files that students already had.

A public test also needs its `conftest.py`, helpers and data, which secret tests may share. So such
code is cut down to what the public tests mention. They are then run alone, to see that they still
pass and which files they open.
"""

import ast
import fnmatch
import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from grader.adoption.importing.observations import Observations
from grader.adoption.importing.public_files import SplitFiles
from grader.adoption.running.settings import Adopted, discovered
from grader.authoring.drafts import listing
from grader.course.python_files import python_among
from grader.course.python_source import ParsedFile, strings_in
from grader.errors import InputError, did_you_mean
from grader.grading.in_process.excerpts import CourseCode, TestPlace, is_named

Files = dict[str, bytes]
_MOST_TRIED_ONE_BY_ONE = 5


def already_public(
    patterns: Sequence[str],
    split: SplitFiles,
    solutions: Mapping[str, ParsedFile],
    adopted: Adopted,
    found: Observations,
    observe_with: Callable[[Files], Observations],
) -> Files:
    """Return the secret files that `--public` names, and what the tests among them use."""
    files = split.secret | split.public
    named = {name for pattern in patterns for name in _matching(pattern, files)}
    _refuse_hidden({test for test in found.less_visible if test.partition("::")[0] in named})
    chosen = {name: files[name] for name in sorted(named)} | split.public
    if test_files := named.intersection(discovered(files, adopted)):
        code, words = _code_for(test_files, named, files, {*solutions, *adopted.aliases}, found)
        chosen = code | chosen
        words |= strings_in(node for source in solutions.values() for node in ast.walk(source.tree))
        data = {n: d for n, d in files.items() if n not in chosen and not n.endswith(".py")}
        mentioned = [name for name in data if any(is_named(name, words, t) for t in test_files)]
        tests = found.passed & {test for file in test_files for test in found.tests_in(file)}
        used = _data_for(
            tests, data, mentioned, lambda names: observe_with(chosen | {n: data[n] for n in names})
        )
        chosen |= {name: data[name] for name in sorted(used)}
    return {name: contents for name, contents in chosen.items() if name not in split.public}


def _refuse_hidden(tests: Collection[str]) -> None:
    if tests:
        raise InputError(
            f"--public would give students {listing(tests)}, which they may not see yet. Nothing "
            "was written. Move those tests to a file that stays secret."
        )


def _code_for(
    test_files: Collection[str],
    whole: Collection[str],
    files: Files,
    students: Collection[str],
    found: Observations,
) -> tuple[Files, set[str]]:
    """Return the code that the files in `whole` need, and the words in its strings."""
    tests = [test.split("::") for test in found.times]
    places = [TestPlace(file, tuple(classes), name) for file, *classes, name in tests]
    trees = {name: source.tree for name, source in python_among(files).items()}
    code = CourseCode(trees, places, students)
    conftests = {str(up / "conftest.py") for f in test_files for up in PurePosixPath(f).parents}
    excerpt = code.needed_by(whole, conftests, {p.name for p in places if p.file in test_files})
    needed = {
        name: files[name] if code.is_whole(name, excerpt) else text.encode()
        for name, text in excerpt.code.items()
    }
    return needed, excerpt.words


def _data_for(
    tests: set[str],
    data: Collection[str],
    mentioned: Collection[str],
    run_with: Callable[[Iterable[str]], Observations],
) -> set[str]:
    """Return the files of `data` without which `tests` would not pass."""

    def passes_with(names: set[str]) -> bool:
        return tests <= run_with(names).passed

    alone = run_with(data)
    _refuse_hidden(alone.less_visible)
    if failed := sorted(tests - alone.passed):
        why = f" ({alone.import_error})" if alone.import_error else ""
        raise InputError(
            f"--public: {failed[0]} does not pass without the secret tests and the code that only "
            f"they mention{why}. Nothing was written. If students may have all of the conftest.py "
            "or helper that it needs, name that file with --public too."
        )
    opened = {name for names in alone.opened.values() for name in names if name in data}
    # We cannot see what another program or a compiled library, such as h5py, opens.
    unseen = {*mentioned} - opened
    if not unseen or passes_with(opened):
        return opened
    if len(unseen) > _MOST_TRIED_ONE_BY_ONE:
        raise InputError(
            f"--public: the public tests need some of {listing(unseen)}, and priorgrade cannot see "
            "which. Nothing was written. Name each that students may have with --public."
        )
    for name in sorted(unseen):
        if len(unseen) > 1 and passes_with(opened | unseen - {name}):
            unseen.remove(name)
    return opened | unseen


def _matching(pattern: str, files: Collection[str]) -> list[str]:
    wanted = posixpath.normpath(pattern.replace("\\", "/"))
    found = [
        name
        for name in files
        if wanted == "." or name.startswith(f"{wanted}/") or fnmatch.fnmatchcase(name, wanted)
    ]
    if not found:
        raise InputError(
            f"--public {pattern}: the tests' folder has no such file. Name it from within that "
            f"folder. {did_you_mean(wanted, files)}"
        )
    return found
