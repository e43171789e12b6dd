"""A notebook's `check()` cells are for the student. In grading, they do nothing."""

import re

_IMPORT = re.compile(r"(?m)^([ \t]*)from +grader\.notebook +import +(?:check|\*)(?: +as +(\w+))?")


def without_checks(code: str) -> str:
    """Put a function that does nothing in the place of the import. No line changes its number."""
    return _IMPORT.sub(
        lambda found: f"{found[1]}{found[2] or 'check'} = lambda *a, **k: None", code
    )
