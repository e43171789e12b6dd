"""Lines for pip, as `requirements` in assignment.yaml holds them, and what is installed here."""

import sys
from collections.abc import Iterable
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name


def project_of(line: str) -> str:
    """Return the project that a line names, spelt as pip compares names.

    An option, a path or a bare address names none, and gives an empty string.
    """
    requirement = _parsed(line)
    return canonicalize_name(requirement.name) if requirement else ""


def needed_by(distribution: metadata.Distribution) -> list[str]:
    """Return the lines that an installed project requires, but for those of its extras."""
    extras = set(distribution.metadata.get_all("Provides-Extra") or ())
    lines = distribution.requires or []
    return [line for line in lines if _applies(line, {""}) or not _applies(line, extras)]


def providers() -> dict[str, list[str]]:
    """Map each importable top-level name to the installed projects that provide it."""
    found = {top: list(of) for top, of in metadata.packages_distributions().items()}
    if sys.version_info < (3, 11):  # it lists only projects that declare their top-level names
        for project in metadata.distributions():
            if project.read_text("top_level.txt") is None:
                files = (file for file in project.files or () if file.suffix == ".py")
                for top in {file.parts[0].removesuffix(".py") for file in files}:
                    found.setdefault(top, []).append(project.metadata["Name"])
    return found


def installed_versions(lines: Iterable[str]) -> dict[str, str]:
    """Return the versions of the installed projects that `lines` name, and of all they require."""
    versions: dict[str, str] = {}
    waiting, seen = set(lines), set()
    while waiting:
        seen.add(line := waiting.pop())
        if (requirement := _parsed(line)) is None:
            continue
        try:
            distribution = metadata.distribution(requirement.name)
        except metadata.PackageNotFoundError:
            continue
        versions[canonicalize_name(requirement.name)] = distribution.version
        extras = {"", *requirement.extras}
        waiting |= {more for more in distribution.requires or [] if _applies(more, extras)} - seen
    return dict(sorted(versions.items()))


def _parsed(line: str) -> Requirement | None:
    try:
        return Requirement(line.partition(" #")[0].strip())
    except InvalidRequirement:
        return None


def _applies(line: str, extras: set[str]) -> bool:
    requirement = _parsed(line)
    if requirement is None or requirement.marker is None:
        return True
    return any(requirement.marker.evaluate({"extra": extra}) for extra in extras)
