"""Work out which packages student code may import, and what pip must install for them."""

import importlib.util
import re
from collections.abc import Collection, Iterable
from importlib import metadata
from typing import NamedTuple

from grader.sandbox.imports import is_standard

_FOR_TESTS_ONLY = {"grader", "gradescope_utils", "pytest"}
# The grader brings these, in versions that it works with.
_OURS = {"click", "gradescope-utils", "jinja2", "msgspec", "numpy", "pytest", "pyyaml", "rich"}
_INSTALLERS = {"pip", "setuptools", "wheel"}


class Packages(NamedTuple):
    """What `assignment.yaml` should say, and what could not be found here."""

    imports: list[str]
    requirements: list[str]
    missing: list[str]


def work_out_packages(imported: Collection[str], listed: Iterable[str] = ()) -> Packages:
    """`imported` are top-level names that are not the course's own; `listed` are lines for pip."""
    names = {name for name in imported if not is_standard(name)} - _FOR_TESTS_ONLY - {"numpy"}
    lines = {_project(line): line for line in listed if _project(line) not in _OURS | _INSTALLERS}
    providers = metadata.packages_distributions() if names or lines else {}
    for name, projects in providers.items():  # students could import whatever was installed
        if name.isidentifier() and name[0] != "_" and _project(projects[0]) in lines:
            names.add(name)
    installed = sorted(name for name in names - {"tests"} if importlib.util.find_spec(name))
    for name in installed:
        project = providers.get(name, [name])[0]
        if _project(project) not in _OURS:
            lines.setdefault(_project(project), project)
    return Packages(["numpy", *installed], list(lines.values()), sorted(names - {*installed}))


def _project(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
