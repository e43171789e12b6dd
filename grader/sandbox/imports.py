"""Import the packages that an assignment allows, and find all that they need."""

import contextlib
import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence

from grader.course.requirements import project_of, providers


def load_allowed(imports: Sequence[str]) -> tuple[set[str], list[str]]:
    """Import the allowed packages; return them with all they need, by name and by path."""
    for name in imports:
        importlib.import_module(name)
    names = {"numpy", *imports}  # the wire needs NumPy even where students may not use it
    if names != {"numpy"}:
        names |= _dependencies(names)
    paths = []
    for name in sorted(names):
        spec = importlib.util.find_spec(name)
        if spec and spec.submodule_search_locations:
            paths.extend(spec.submodule_search_locations)
        elif spec and spec.has_location and spec.origin:
            paths.append(spec.origin)
    for folder in {os.path.dirname(path) for path in paths}:
        # Wheels keep their shared libraries beside the package; metadata holds version numbers.
        beside = [entry for entry in os.listdir(folder) if entry.endswith((".libs", ".dist-info"))]
        paths.extend(
            os.path.join(folder, entry)
            for entry in beside
            if names != {"numpy"} or entry.startswith("numpy")
        )
    return names, paths


def _dependencies(packages: set[str]) -> set[str]:
    from importlib import metadata  # slow, and most assignments never need it

    provided = {top: set(map(project_of, projects)) for top, projects in providers().items()}
    waiting = [project for top in packages for project in provided.get(top, [top])]
    needed = set()
    while waiting:
        if (project := waiting.pop()) not in needed:
            needed.add(project)
            with contextlib.suppress(metadata.PackageNotFoundError):
                waiting += [
                    project_of(line)
                    for line in metadata.requires(project) or []
                    if "extra" not in line.partition(";")[2]
                ]
    tops = {top for top, projects in provided.items() if projects & needed}
    return {top for top in tops if top.isidentifier() and top != "__pycache__"}


def is_standard(package: str) -> bool:
    """Say whether a top-level package belongs to the standard library."""
    return package in sys.stdlib_module_names or package.startswith("_sysconfigdata")
