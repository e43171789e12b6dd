"""Write files so that a reader sees the old contents or the new, never a part."""

import os
from collections.abc import Mapping
from pathlib import Path

from grader.errors import InputError
from grader.files.text import read_bytes


def write_atomically(path: Path, contents: str | bytes) -> None:
    """Replace `path` in one step, making its folder if need be. Text is saved as UTF-8."""
    data = contents.encode(errors="backslashreplace") if isinstance(contents, str) else contents
    draft = path.with_name(f".{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        if os.path.isfile(draft):
            draft.unlink()
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). "
            "Make room or choose another place, then run the command again."
        ) from error


def obstacle_to(path: Path) -> str:
    """Say what keeps a file from being written at `path`, if anything does."""
    if os.path.isdir(path):
        return f"{path} is a folder, where a file must go"
    for parent in path.parents:
        if os.path.lexists(parent) and not os.path.isdir(parent):
            return f"{parent} is a file, where a folder must go"
    return ""


def changed_files(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Return the names of those `files` that `folder` lacks, or has with other contents."""
    return [
        name
        for name, contents in files.items()
        if not (folder / name).is_file() or read_bytes(folder / name) != contents
    ]
