"""Lines for pip, as `requirements` in assignment.yaml holds them."""

import re
import sys


def project_of(requirement: str) -> str:
    """Return the project that a line names, spelt as pip compares names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def providers() -> dict[str, list[str]]:
    """Map each importable top-level name to the installed projects that provide it."""
    from importlib import metadata  # slow, and most commands never need it

    found = {top: list(of) for top, of in metadata.packages_distributions().items()}
    if sys.version_info < (3, 11):  # it lists only projects that declare their top-level names
        for project in metadata.distributions():
            if project.read_text("top_level.txt") is None:
                files = (file for file in project.files or () if file.suffix == ".py")
                for top in {file.parts[0].removesuffix(".py") for file in files}:
                    found.setdefault(top, []).append(project.metadata["Name"])
    return found
