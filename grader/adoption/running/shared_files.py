"""Which files travel between an adopted test and the student's code.

A call's arguments may come from the student's own earlier answers. So no file of the course travels
because a call names it, and nothing that could be imported comes back.
"""

import contextlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

_CODE = re.compile(r"(?i)\.(py[cdow]?|so|dll|dylib|pth|sh)$")
_LONGEST_NAME = 255


@dataclass(frozen=True)
class SharedFiles:
    """The tests' folder, and what may cross from and to the worker's."""

    folder: Path
    course_files: frozenset[str]
    sends: bool = False
    fetches: bool = False
    fixed: tuple[str, ...] = ()

    def as_seen_by_worker(self, value: Any) -> Any:
        """Turn a path inside the tests' folder into the same path inside the worker's."""
        if type(value) is str or issubclass(type(value), PurePath):
            text, prefix = str(value), f"{self.folder}{os.sep}"
            if text.startswith(prefix):
                return type(value)(os.path.relpath(text, self.folder))
        return value

    def named_by(self, arguments: Iterable[Any]) -> dict[str, Path]:
        """Map the worker's name of each path that a call may mean to the tests' own."""
        if not (self.sends or self.fetches):
            return {}
        paths = (v for v in arguments if type(v) is str or issubclass(type(v), PurePath))
        found = {}
        for text in (*self.fixed, *map(str, paths)):
            if 0 < len(text) <= _LONGEST_NAME and text.isprintable():
                name, path = Path(self.as_seen_by_worker(text)), Path(os.path.abspath(text))
                if _stays_inside(name) and self.folder in path.parents:
                    found[name.as_posix()] = path
        return found

    def to_send(self, named: dict[str, Path]) -> tuple[list[str], dict[str, bytes | None]]:
        """Return the folders and the files that bring those paths up to date in the worker."""
        files: dict[str, bytes | None] = {}
        folders = []
        for name, path in named.items():
            if os.path.isdir(path):
                folders.append(name)
                inside = (file for file in path.rglob("*") if file.is_file())
                pairs = [(f"{name}/{file.relative_to(path).as_posix()}", file) for file in inside]
            else:
                pairs = [(name, path)]
                if os.path.isdir(path.parent):
                    folders.append(os.path.dirname(name) or ".")
            for theirs, ours in pairs:
                if self._may_travel(ours):
                    files[theirs] = ours.read_bytes() if os.path.isfile(ours) else None
        return folders, files

    def take_back(self, named: dict[str, Path], written: dict[str, bytes]) -> None:
        """Store the files that the student's code wrote at or under the named paths."""
        for name, contents in written.items() if self.fetches else ():
            for start, path in named.items():
                if _stays_inside(Path(name)) and Path(name).is_relative_to(start):
                    target = path / Path(name).relative_to(start)
                    with contextlib.suppress(OSError):
                        if self._may_travel(target):
                            target.parent.mkdir(parents=True, exist_ok=True)
                            target.write_bytes(contents)

    def _may_travel(self, path: Path) -> bool:
        if _CODE.search(path.name) or os.path.realpath(path) != str(path):
            return False
        if path.relative_to(self.folder).as_posix() not in self.course_files:
            return True
        return os.path.exists(path) and was_rewritten(path)


def mark_as_course_file(path: Path) -> None:
    """Give a file the time stamp 0, which any later write changes."""
    os.utime(path, (0, 0))


def was_rewritten(path: Path) -> bool:
    """Say whether a file is not as `mark_as_course_file` left it."""
    return path.stat().st_mtime != 0


def _stays_inside(path: Path) -> bool:
    return bool(path.parts) and not path.anchor and ".." not in path.parts
