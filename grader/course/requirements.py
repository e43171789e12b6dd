"""Lines for pip, as `requirements` in assignment.yaml holds them."""

import re


def project_of(requirement: str) -> str:
    """Return the project that a line names, spelt as pip compares names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
