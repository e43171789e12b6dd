"""How near a handed-in file's name is to the expected one."""

import re

# What browsers, file managers and course sites add to a name that is taken.
_COPY_MARKS = re.compile(
    r"(?i)^copy[ _]of[ _]|([ _]?\(\d+\)|( - |[ _-])copy ?\d*|[ -]\d+|-[0-9a-f-]{36}| )$"
)
_MOST_MARKS = 8
_LONGEST_NAME = 255  # as on disks; a name in a zip can be far longer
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
    if len(name) > _LONGEST_NAME or _spelling(stem) not in _spelling(name):
        return None
    if ending == "py":
        bare = python_stem(name)
    else:
        name = name if ending == "txt" else name.removesuffix(".txt")
        bare = name.removesuffix(dot + ending) if name.endswith(dot + ending) else None
    fits = bare is not None and _spelling(stem) in map(_spelling, _shortened_stems(bare))
    return RENAMED if fits else None


def python_stem(name: str) -> str | None:
    """Return `risk (1)` for `risk (1).py.txt`, or None for a name that is not Python's."""
    found = len(name) <= _LONGEST_NAME and _PYTHON_ENDINGS.search(name)
    if not found or (found[0].lower() == ".txt" and not re.search(r"(?i)\.(py|ipynb)\b", name)):
        return None
    return name[: found.start()]


def without_marks(stem: str) -> str:
    """Return `helpers` for `helpers-1 (2)`."""
    return _shortened_stems(stem)[-1]


def _shortened_stems(stem: str) -> list[str]:
    """Return `stem`, then with one mark after another taken off."""
    stems = [stem]
    while len(stems) <= _MOST_MARKS:
        mark = _PYTHON_ENDINGS.search(stem) or _COPY_MARKS.search(stem)
        if not mark:
            break
        stem = stem[: mark.start()] + stem[mark.end() :]
        stems.append(stem)
    return stems


def _spelling(stem: str) -> str:
    return stem.replace("-", "_").replace(" ", "_")


def is_test_file(name: str) -> bool:
    """Say whether a name is a test's or pytest's own. Such files are never graded or imported."""
    name = name.lower()
    return name.startswith(("test_", "conftest")) or name.endswith("_test.py")
