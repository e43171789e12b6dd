"""A set of files that is made in memory, then written as a folder or a zip."""

import io
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.files.text import read_bytes
from grader.files.writing import write_atomically

Files = dict[str, bytes]  # by relative path, with forward slashes

_MOST_NAMED = 5


class Bundle(Struct, frozen=True):
    """What `handout` or `export` writes."""

    files: Files
    notes: list[str] = []  # for the instructor
    exact: tuple[str, ...] = ()  # folders in which a file of an earlier export would be graded


def under(folder: str, files: Files) -> Files:
    """Return `files`, moved into `folder`."""
    return {f"{folder}/{name}": contents for name, contents in files.items()}


def files_in(folder: Path, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield the relative paths of the files under `folder`, without what tools leave behind."""
    real = folder.resolve()
    if real in above or not folder.is_dir():  # a link may lead in a circle
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Make it readable, or move it.") from error
    for path in paths:
        if path.name.startswith(".") or path.name.endswith(("~", ".pyc", "__pycache__")):
            continue
        if path.is_dir():
            yield from files_in(path, f"{prefix}{path.name}/", (*above, real))
        elif path.is_file():
            yield prefix + path.name


def read_folder(folder: Path) -> Files:
    """Return the files under `folder`, which need not exist."""
    return {name: read_bytes(folder / name) for name in files_in(folder)}


def zipped(files: Files) -> bytes:
    """Return a zip that depends on nothing but `files`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in files.items():
            member = zipfile.ZipInfo(name, (2020, 1, 1, 0, 0, 0))
            member.create_system = 3  # Unix, or the mode would be ignored
            member.external_attr = (0o100755 if _is_script(contents) else 0o100644) << 16
            archive.writestr(member, contents, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def some_of(names: list[str]) -> str:
    """Name the first few."""
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def write_zip(bundle: Bundle, out: Path, course: Path, force: bool) -> None:
    """Write `bundle` as the zip `out`."""
    write_folder(Bundle({out.name: zipped(bundle.files)}), out.parent, course, force)


def write_folder(bundle: Bundle, out: Path, course: Path, force: bool) -> None:
    """Write all of `bundle` under `out`, or nothing if anything is in the way."""
    present = (f"{folder}/{name}" for folder in bundle.exact for name in files_in(out / folder))
    stale = [name for name in present if name not in bundle.files]
    for name in (*bundle.files, *stale):
        _check_place(out / name, course)
    there = [name for name in bundle.files if os.path.lexists(out / name)]
    same = {n for n in there if (out / n).is_file() and read_bytes(out / n) == bundle.files[n]}
    if (changed := [name for name in there if name not in same] + stale) and not force:
        raise InputError(
            f"{out}: {some_of(changed)} would be {'replaced or removed' if stale else 'replaced'}, "
            "so nothing was written. Choose another --out, or pass --force."
        )
    for name, contents in bundle.files.items():
        if name not in same:
            write_atomically(out / name, contents)
        if _is_script(contents):
            (out / name).chmod(0o755)
    for name in stale:
        (out / name).unlink()


def _check_place(path: Path, course: Path) -> None:
    real = Path(os.path.realpath(path.parent))
    for own in ("assignments", "solutions"):
        if real.is_relative_to((course / own).resolve()):
            raise InputError(f"{path} would lie among the course's {own}. Choose another --out.")
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder, where a file must go. Choose another --out.")
    for parent in path.parents:
        if os.path.lexists(parent) and not os.path.isdir(parent):
            raise InputError(f"{parent} is a file, where a folder must go. Choose another --out.")


def _is_script(contents: bytes) -> bool:
    return contents.startswith(b"#!")
