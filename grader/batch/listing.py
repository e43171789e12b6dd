"""See a class's folder and a class's zip alike, as a tree that is listed only on demand."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import InputError
from grader.intake.entries import (
    MOST_FILES,
    Entry,
    file_entry,
    folder_entries,
    is_litter,
    zip_entries,
)
from grader.text import printable_name

# Intake passes over `venv` or `.hidden` within a submission, but a student may be called so. In a
# zip, such a name carries this mark until it is known whether it lies within a submission.
_MARK = "*kept*"
_DEEPEST_STUDENT = 4  # steps of a path
_TOOLS_OWN = re.compile(
    r"(?i)__macosx|__pycache__|thumbs\.db|\.ds_store|\.git|\.ipynb_checkpoints|(\._|~\$).*"
)


class Folder(Struct, frozen=True):
    """A folder on disk, or the part of a zip below one name."""

    name: str
    contents: Path | list[Entry]


@contextmanager
def opened(source: Path) -> Iterator[Folder]:
    """Yield the top of a folder or a zip."""
    if source.is_dir():
        yield Folder(source.resolve().name, source)
        return
    try:
        archive = zipfile.ZipFile(source)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}. Check the path.") from None
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(
            f"{source}: this is neither a folder nor a whole zip. Download it again; "
            "for one student's file, use `priorgrade grade`."
        ) from None
    with archive:
        for member in archive.infolist():
            member.filename = _with_mark(member.filename)
        yield Folder(source.stem, zip_entries(archive))


def _with_mark(path: str) -> str:
    steps = re.split(r"[/\\]", path)
    for depth, step in enumerate(steps[:_DEEPEST_STUDENT]):
        if step not in (".", "..") and is_litter(step):
            if not _TOOLS_OWN.fullmatch(step):
                steps[depth] = _MARK + step
            break
    return "/".join(steps)


def children(folder: Folder) -> list[Folder | Entry]:
    """Return what lies directly in `folder`, sorted by name. A link is an unsafe entry."""
    found: list[Folder | Entry] = []
    if isinstance(folder.contents, Path):
        try:
            with os.scandir(folder.contents) as listing:
                found += [_child(item) for item in listing if not _TOOLS_OWN.fullmatch(item.name)]
        except OSError as error:
            raise InputError(f"{folder.contents}: {error.strerror}. Check the path.") from None
    else:
        below: dict[str, list[Entry]] = {}
        for entry in folder.contents:
            name, slash, rest = entry.path.partition("/")
            if slash and name not in ("", "..") and not name.endswith(":"):
                below.setdefault(name.removeprefix(_MARK), []).append(replace(entry, path=rest))
            elif entry.path:
                found.append(replace(entry, path=entry.path.replace(_MARK, "")))
        found += [Folder(name, entries) for name, entries in below.items()]
    return sorted(found, key=lambda child: child.name)


def _child(item: os.DirEntry[str]) -> Folder | Entry:
    name = printable_name(item.name)
    if item.is_dir(follow_symlinks=False):
        return Folder(name, Path(item.path))
    return replace(file_entry(item.path, name), unsafe=item.is_symlink())


def entries_in(item: Folder | Entry) -> list[Entry]:
    """Return all the files at or below `item`."""
    if isinstance(item, Entry):
        return [item]
    if isinstance(item.contents, Path):
        return folder_entries(item.contents)
    entries = [entry for entry in item.contents if _MARK not in entry.path]
    if len(entries) > MOST_FILES:
        refusal = f"{item.name} holds over {MOST_FILES:,} files. Hand in only your own."
        return [Entry("", refusal=refusal)]
    return entries
