"""Write files so that a reader sees the old contents or the new, never a part."""

import os
from pathlib import Path

from grader.errors import InputError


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
