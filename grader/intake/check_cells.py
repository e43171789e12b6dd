"""Take a handout's set-up and `check()` lines out of a notebook. They are for the student."""

import re

from grader.intake.notebooks import Cell

_IMPORT = re.compile(r"(?m)^([ \t]*)from +grader\.notebook +import +(?:check|\*)(?: +as +(\w+))?")
_SET_UP = re.compile(r'(?m)^if __name__ == "__main__":  # grading skips this part\n(?:(?: .*)?\n)*')


def is_from_handout(notebook: list[Cell]) -> bool:
    """Say whether a notebook imports `check`, as those of `handout --notebook` do."""
    return any(_IMPORT.match(line) for cell in notebook for line in cell.lines)


def without_checks(code: str) -> str:
    """Return `code` without them, so that an untouched notebook equals the stub.

    No line changes its number. A check within a longer statement stays, and does nothing.
    """
    imported = _IMPORT.search(code) if "grader.notebook" in code else None
    if imported is None:
        return code
    name = imported[2] or "check"
    code = _SET_UP.sub(lambda found: "\n" * found[0].count("\n"), code)
    if f"def {name}(" not in code:  # the student may have a function of that name
        code = re.sub(rf'(?m)^{name}\(("[\w.]+")?\)$', "", code)

    def replacement(found: re.Match[str]) -> str:
        indent, own_name = found[1], found[2] or "check"
        is_needed = indent or f"{own_name}(" in code or code.startswith(";", found.end())
        return f"{indent}{own_name} = lambda *a, **k: None" if is_needed else ""

    return _IMPORT.sub(replacement, code)
