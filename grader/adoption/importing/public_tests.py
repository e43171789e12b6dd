"""Keep public the tests and files that students already had."""

import fnmatch
import posixpath
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from grader.adoption.importing.observations import Observations
from grader.adoption.running.graded_copies import files_imported_by
from grader.adoption.running.settings import Adopted, discovered
from grader.authoring.drafts import listing
from grader.errors import InputError, did_you_mean


def already_public(
    patterns: Sequence[str],
    files: Mapping[str, bytes],
    modules: Collection[str],
    adopted: Adopted,
    found: Observations,
) -> set[str]:
    """Return the files that `--public` names, and all that the tests among them use."""
    chosen = {name for pattern in patterns for name in _matching(pattern, files)}
    tests = {file: module for file, module in discovered(files, adopted).items() if file in chosen}
    for file, module in tests.items():
        above = [f"{folder}/".removeprefix("./") for folder in PurePosixPath(file).parents]
        implied = {f"{up}{name}" for up in above for name in ("__init__.py", "conftest.py")}
        for code in (file, *implied.intersection(files)):
            chosen |= {code, *files_imported_by(code, module, files, {*modules, *adopted.aliases})}
        for user, opened in found.opened.items():
            if user.partition("::")[0] == file:
                chosen |= opened.intersection(files)
    if hidden := sorted(test for test in found.less_visible if test.partition("::")[0] in chosen):
        raise InputError(
            f"--public would give students {listing(hidden)}, which they may not see yet. Nothing "
            "was written. Move those tests to a file that stays secret."
        )
    return chosen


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
