"""Find the student's own modules that the graded ones import."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from grader.intake.entries import MB, Entry, Unreadable
from grader.intake.names import is_test_file, python_stem, without_marks
from grader.intake.sources import Source, read_python

MOST_HELPERS = 100
MOST_HELPER_BYTES = 5 * MB


def find_helpers(
    modules: Iterable[Source], entries: list[Entry], taken: Collection[str]
) -> dict[str, Source]:
    """Return the modules and packages that lie beside `modules` and that an import there names.

    `taken` are the names that belong to the assignment.
    """
    found: dict[str, Source] = {}
    attempts, room = MOST_HELPERS, MOST_HELPER_BYTES
    waiting = [(source, source.origin[: source.origin.rfind("/") + 1]) for source in modules]
    chosen = {source.origin for source, _ in waiting}
    # `helpers.py` comes before `helpers (1).py`.
    others = sorted((e for e in entries if e.path not in chosen), key=lambda e: len(e.path))
    beside = {
        folder: [(place, entry) for entry in others if (place := _place(entry, folder))]
        for folder in {folder for _, folder in waiting}
    }
    while waiting and others:
        source, folder = waiting.pop(0)
        imported = _imported_words(source.data).difference(taken)
        for place, entry in beside[folder]:
            if place in found or place.removesuffix(".py").partition("/")[0] not in imported:
                continue
            attempts -= 1
            with suppress(Unreadable):  # the import will fail, and the report will show where
                helper = read_python(entry)
                room -= len(helper.data)
                if room >= 0:
                    found[place] = helper
                    waiting.append((helper, folder))
            if not attempts or room < 0:
                return found
    return found


def _imported_words(code: bytes) -> set[str]:
    lines = code.decode().replace("\\\n", " ").split("\n")
    return {word for line in lines if "import" in line for word in re.findall(r"\w+", line)}


def _place(entry: Entry, folder: str) -> str | None:
    """Return where a helper goes in the work folder, or None if the entry cannot be one."""
    stem = python_stem(entry.name)
    if not stem or not entry.path.startswith(folder) or is_test_file(entry.name):
        return None
    steps = [*entry.path[len(folder) :].split("/")[:-1], without_marks(stem)]
    return "/".join(steps) + ".py" if all(step.isidentifier() for step in steps) else None
