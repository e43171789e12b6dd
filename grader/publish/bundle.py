"""A set of files that is made in memory, then written as a folder or a zip."""

import io
import os
import zipfile
from pathlib import Path

from msgspec import Struct

from grader.errors import InputError
from grader.files.folders import files_in
from grader.files.writing import write_all_or_none

Files = dict[str, bytes]  # by relative path, with forward slashes


class Bundle(Struct, frozen=True):
    """What `handout` or `export` writes."""

    files: Files
    notes: list[str] = []  # for the instructor
    exact: tuple[str, ...] = ()  # folders in which a file of an earlier export would be graded


def under(folder: str, files: Files) -> Files:
    """Return `files`, moved into `folder`."""
    return {f"{folder}/{name}": contents for name, contents in files.items()}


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


def write_zip(bundle: Bundle, out: Path, course: Path, force: bool) -> None:
    """Write `bundle` as the zip `out`."""
    write_folder(Bundle({out.name: zipped(bundle.files)}), out.parent, course, force)


def write_folder(bundle: Bundle, out: Path, course: Path, force: bool) -> None:
    """Write all of `bundle` under `out`, or nothing if anything is in the way."""
    present = (f"{folder}/{name}" for folder in bundle.exact for name in files_in(out / folder))
    stale = [name for name in present if name not in bundle.files]
    for name in (*bundle.files, *stale):
        _check_place(out / name, course)
    files = {out / name: contents for name, contents in bundle.files.items()}
    remove = [out / name for name in stale]
    write_all_or_none(files, force=force, advice="Choose another --out", remove=remove)
    for path, contents in files.items():
        if _is_script(contents):
            path.chmod(0o755)


def _check_place(path: Path, course: Path) -> None:
    real = Path(os.path.realpath(path.parent))
    for own in ("assignments", "solutions"):
        if real.is_relative_to((course / own).resolve()):
            raise InputError(f"{path} would lie among the course's {own}. Choose another --out.")


def _is_script(contents: bytes) -> bool:
    return contents.startswith(b"#!")
