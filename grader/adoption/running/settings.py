"""An adopted gradescope-utils autograder: its settings, and where unittest would find its tests."""

import fnmatch
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct

ADOPTED_FILE = "adopted.yaml"  # in solutions/NAME/
_GRADESCOPE_FOLDER = re.compile(rb"/autograder/(source|submission)\b")


class Adopted(Struct, frozen=True, kw_only=True):
    """What `adopted.yaml` may say."""

    version: Literal[1] = 1
    start: str = "tests"  # these three are the arguments of unittest's `discover`
    pattern: str = "test*.py"
    top: str | None = None
    aliases: dict[str, str] = {}  # `src.hw`: `hw`
    patched: tuple[str, ...] = ()  # `module.name` that tests replace, beyond input and print
    sends_files: bool = False
    fetches_files: bool = False
    fixed_files: tuple[str, ...] = ()
    forwards_warnings: bool = False


def discovered(files: Collection[str], adopted: Adopted) -> dict[str, str]:
    """Map each test file that unittest would find to its module's name, in unittest's order."""
    start, found = PurePosixPath(adopted.start), {}
    for path in sorted(map(PurePosixPath, files), key=lambda path: path.parts):
        if not (path.is_relative_to(start) and path.suffix == ".py" and path.stem.isidentifier()):
            continue
        between = [folder for folder in path.parents if start in folder.parents]
        in_package = all(f"{folder}/__init__.py" in files for folder in between)
        if in_package and fnmatch.fnmatchcase(path.name, adopted.pattern):
            steps = path.relative_to(adopted.top or start).with_suffix("").parts
            found[str(path)] = ".".join(steps)
    return found


def relocated(code: bytes, folder: Path) -> bytes:
    """Return Python code in which Gradescope's folders are `folder`."""
    return _GRADESCOPE_FOLDER.sub(lambda _: folder.as_posix().encode(), code)


def empty_packages(files: Collection[str], adopted: Adopted) -> dict[str, bytes]:
    """Return the `__init__.py` files that let tests import `tests.helpers` or `src.hw`."""
    folders = {"tests"} if any(name.startswith("tests/") for name in files) else set()
    for alias in adopted.aliases:
        folders |= {str(folder) for folder in PurePosixPath(*alias.split(".")).parents}
    return {f"{folder}/__init__.py": b"" for folder in folders - {"."}}
