"""How near a handed-in file's name is to the expected one."""

import re

# What browsers, file managers and course sites add to a name that is taken.
_COPY_MARKS = re.compile(
    r"^copy[ _]of[ _]|[ _]*\(\d+\)$|[ _-]+copy ?\d*$|[ -]\d+$|-[0-9a-f-]{36}$| +$", re.IGNORECASE
)
_PYTHON_ENDINGS = re.compile(r"(\.py|\.ipynb|\.txt)$", re.IGNORECASE)

EXACT, OTHER_CASE, RENAMED = range(3)


def distance(name: str, expected: str) -> int | None:
    """Return EXACT, OTHER_CASE or RENAMED, or None if `name` is another file's."""
    if name == expected:
        return EXACT
    name, expected = name.lower(), expected.lower()
    if name == expected:
        return OTHER_CASE
    stem, dot, ending = expected.rpartition(".") if "." in expected else (expected, "", "")
    if ending == "py":
        bare = python_stem(name)
    else:
        name = name if ending == "txt" else name.removesuffix(".txt")
        bare = name.removesuffix(dot + ending) if name.endswith(dot + ending) else None
    while bare is not None:
        if _spelling(bare) == _spelling(stem):
            return RENAMED
        bare = _one_mark_less(bare)
    return None


def python_stem(name: str) -> str | None:
    """Return `risk (1)` for `risk (1).py.txt`, or None for a name that is not Python's."""
    found = _PYTHON_ENDINGS.search(name[:255])
    if not found or (found[0].lower() == ".txt" and not re.search(r"(?i)\.(py|ipynb)\b", name)):
        return None
    return name[: found.start()]


def without_marks(stem: str) -> str:
    """Return `helpers` for `helpers-1 (2)`."""
    while shorter := _one_mark_less(stem):
        stem = shorter
    return stem


def _one_mark_less(stem: str) -> str | None:
    for mark in (_PYTHON_ENDINGS, _COPY_MARKS):
        if (shorter := mark.sub("", stem, count=1)) != stem:
            return shorter
    return None


def _spelling(stem: str) -> str:
    return stem.replace("-", "_").replace(" ", "_")


def is_test_file(name: str) -> bool:
    """Say whether a name is a test's or pytest's own. Such files are never graded or imported."""
    name = name.lower()
    return name.startswith(("test_", "conftest")) or name.endswith("_test.py")
