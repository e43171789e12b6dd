"""Import the course's own code into a trusted process."""

import hashlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from grader.course.assignment import Assignment
from grader.errors import InputError


def seed_for(*words: str) -> int:
    """Return a seed that depends on every word, and is the same in every run."""
    # Not a CRC: from that, one test's seed would give away all the others.
    digest = hashlib.blake2s("\0".join(words).encode(errors="replace"), digest_size=4).digest()
    return int.from_bytes(digest, "big")


def import_with_reference(assignment: Assignment, paths: list[Path]) -> list[ModuleType]:
    """Import files for which `import NAME` gives the reference, and leave no trace of that."""
    folders = [str(f) for f in (assignment.solutions, assignment.folder) if f]
    search_path, before = sys.path[:], dict(sys.modules)
    sys.path[:0] = folders
    for name in assignment.modules:
        sys.modules.pop(name, None)
    try:
        return [_import(path) for path in paths]
    finally:
        sys.path[:] = search_path
        for name, module in list(sys.modules.items()):
            shared = name.partition(".")[0] in assignment.config.support
            if name not in before and not shared:
                if (vars(module).get("__file__") or "").startswith(tuple(folders)):
                    del sys.modules[name]
            elif name in assignment.modules:
                del sys.modules[name]
        sys.modules.update({name: before[name] for name in assignment.modules if name in before})


def _import(path: Path) -> ModuleType:
    loaded = sys.modules.get(path.stem)
    if loaded and vars(loaded).get("__file__") == str(path):
        return loaded
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(describe_course_error(error, path)) from None
    return module


def describe_course_error(error: BaseException, path: Path) -> str:
    """Say what an exception is, and where in the code at or beside `path` it arose."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(f.filename, f.lineno) for f in frames if f.filename.startswith(str(path.parent))]
    message = str(error)
    if isinstance(error, SyntaxError):
        places, message = [(error.filename or str(path), error.lineno)], error.msg
    where = f"{places[-1][0]}, line {places[-1][1]}" if places else str(path)
    return f"{where}: {type(error).__name__}: {message}. Mend that file, then try again."
