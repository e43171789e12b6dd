"""Write a handout or an export, as a folder or a zip, over whatever an earlier run has left.

All that is for students passes one last check for secrets: before it is written, and then as the
folder lies, with whatever else is in it.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from grader.course.assignment import Assignment
from grader.errors import InputError
from grader.files.folders import files_in
from grader.files.output import LIST_NAME, Output
from grader.files.text import read_bytes
from grader.publish.bundle import Bundle, Files, is_script, zipped
from grader.text import some_of
from grader.verify.flaws import listed
from grader.verify.leaks import files_with_answers, leads_to_solutions
from grader.verify.searching import MOST_BYTES, File, Secret, perhaps_in, unpacked
from grader.verify.secrets import beyond_chance, secrets_for

_WHEEL = "priorgrade-*.whl"
_SIGNS_OF_OURS = (_WHEEL, f"student/{_WHEEL}", f"tests/{_WHEEL}")  # each output has one
_NEVER_EDITED = re.compile(r"(^|/)(priorgrade-[^/]*\.whl$|\.priorgrade/)")
_GRADED_FOLDERS = ("staff/course/", "tests/course/")
# A course's file that is still as `new` drafted it equals one of these, and is no secret.
_DRAFTS = "grader/templates/authoring/*.j2"
_MOST_LISTED = 10


def is_zip(out: Path) -> bool:
    """Say whether `--out` names a zip."""
    return out.suffix.lower() == ".zip"


class Destination:
    """The folder or zip that `--out` names. `subject` follows "holds", as for an `Output`."""

    def __init__(self, out: Path, subject: str, *, as_zip: bool) -> None:
        self._out = out
        self._as_zip = as_zip
        if as_zip:
            self._output = Output.of_file(out, subject)
        else:
            self._output = Output(out, subject, copies=_kept_folder(out))
        self.notes = self._output.notes  # for staff

    def remembered(self, option: str, given: str | None) -> str | None:
        """Return an option's value: the one given, or else that of the last run."""
        settings = self._output.settings
        if given is None and settings.get(option):
            self.notes.append(f"Kept {option} {settings[option]} from the last time.")
            return str(settings[option])
        settings[option] = given
        return given

    def checked(self, bundle: Bundle, assignment: Assignment) -> "Checked":
        """Raise InputError unless `bundle` may go here, and holds no secret for students."""
        files = bundle.files
        if self._as_zip:
            files = {self._out.name: zipped(bundle.files)}
        for name in files:
            _check_is_outside_the_course(self._output.folder / name, assignment)
        if bundle.is_for_students("") and leads_to_solutions(self._out, assignment):
            raise InputError(f"{self._out} holds the course's solutions. Choose another --out.")
        if not bundle.is_for_students(""):
            _check_is_not_among_students_files(self._out)
        check = _LastCheck(assignment, bundle)
        check.check_bundle()
        return Checked(self, bundle, files, check)

    def write(self, checked: "Checked", force: bool, doubts: Sequence[str] = ()) -> str:
        """Return the last check's verdict. `doubts` are the warnings of `verify` about secrets."""
        _, bundle, files, check = checked
        output = self._output
        if not self._as_zip and output.earlier_subject is None:
            _take_over(output, bundle, force)
        output.write_all(files, force=force)
        for name, contents in files.items():
            if is_script(contents):
                (output.folder / name).chmod(0o755)
        if output.removed:
            self.notes.append(f"Removed, as they are no longer made: {some_of(output.removed)}.")
        if not self._as_zip:
            check.check_folder(output.folder)
        return check.verdict(doubts)


class Checked(NamedTuple):
    """A bundle that is ready to be written."""

    destination: Destination
    bundle: Bundle
    files: Files  # as they will lie there
    check: "_LastCheck"


def _kept_folder(out: Path) -> Path:
    """Staff may have typed a solution into a stub, so copies lie outside the students' folder."""
    place = Path(os.path.abspath(out))
    return place.parent / f"{place.name}.kept"


def _check_is_outside_the_course(path: Path, assignment: Assignment) -> None:
    assert assignment.course
    folder = Path(os.path.realpath(path.parent))
    for own in ("assignments", "solutions"):
        if folder.is_relative_to((assignment.course / own).resolve()):
            raise InputError(f"{path} would lie among the course's {own}. Choose another --out.")


def _check_is_not_among_students_files(out: Path) -> None:
    """An export with secrets must not land in a folder that an earlier run made for students."""
    for folder in Path(os.path.realpath(out)).parents:
        is_handout = (folder / "assignment.yaml").is_file() and any(folder.glob(_WHEEL))
        if is_handout or folder.name == "clientFilesQuestion":
            raise InputError(
                f"{out} would hold the solutions, and lie in {folder}, which is for students. "
                "Nothing was written. Choose another --out."
            )


def _take_over(output: Output, bundle: Bundle, force: bool) -> None:
    """List the files of a handout or an export that has no list, since any may be withdrawn."""
    folder = output.folder
    if not any(any(folder.glob(pattern)) for pattern in _SIGNS_OF_OURS):
        return
    unknown = []
    for name in files_in(folder, keep=[".priorgrade"]):
        must_go = bundle.is_for_students(name) or name.startswith(_GRADED_FOLDERS)
        if _NEVER_EDITED.search(name):
            output.adopt(name, edited=False)
        elif must_go and name not in bundle.files:
            output.adopt(name)
            unknown.append(name)
    if unknown and not force:
        raise InputError(
            f"{folder} holds an earlier handout or export, with no list of what was written. These "
            f"do not belong to the new one: {some_of(unknown)}. Nothing was written. Choose "
            f"another --out, or pass --force, which moves them to {_kept_folder(folder)}."
        )


class _LastCheck:
    """Call `check_bundle`, write, call `check_folder`, then tell staff the `verdict`."""

    def __init__(self, assignment: Assignment, bundle: Bundle) -> None:
        self._assignment = assignment
        self._bundle = bundle
        self._secrets = secrets_for(assignment)
        self._unsearched: list[str] = []
        self._strangers: list[str] = []

    def check_bundle(self) -> None:
        """Raise InputError if a file for students would hold a secret."""
        leaks: list[str] = []
        for name, contents in self._bundle.files.items():
            if self._bundle.is_for_students(name):
                leaks += self._leaks_in(File(name, contents))
        if leaks:
            raise InputError(
                f"Students would get a secret, so nothing was written:{_as_list(leaks)}\n"
                "Take it out of the course's file or template that this is made from."
            )

    def check_folder(self, folder: Path) -> None:
        """Raise InputError if anything else among the students' files holds a secret."""
        leaks = []
        for path in _entries(folder):
            name = path.relative_to(folder).as_posix()
            is_ours = name in self._bundle.files or name == LIST_NAME
            if not self._bundle.is_for_students(name) or (is_ours and not path.is_symlink()):
                continue
            if path.name == ".git":
                self._unsearched.append(f"the history in {path}")
                continue
            self._strangers.append(name)
            if path.is_symlink() and leads_to_solutions(path, self._assignment):
                leaks.append(f"{path} is a link that leads to solutions/")
            elif path.is_file() and path.stat().st_size <= MOST_BYTES:
                leaks += self._leaks_in(File(str(path), read_bytes(path)))
            else:
                self._unsearched.append(str(path))
        if leaks:
            raise InputError(
                f"Do not share {folder} yet. It was written, but something else in it is secret:"
                f"{_as_list(leaks)}\nMove that out, then run the command again."
            )

    def verdict(self, doubts: Sequence[str]) -> str:
        """Return what can truly be said of the students' files, if there are any."""
        if not self._bundle.for_students:
            return ""
        meant = set(self._secrets.given_away)
        for part in self._assignment.units:
            meant.update(files_with_answers(part))
        files = {
            "Not written by priorgrade": self._strangers,
            "Given on purpose, but may hold answers": sorted(meant),
            "Could not be searched": self._unsearched,
        }
        lines = []
        for doubt, names in files.items():
            if names:
                lines.append(f"{doubt}: {some_of(names, _MOST_LISTED)}.")
        lines += doubts
        if not lines:
            return "What students get holds no solution and no hidden test."
        return f"No secret was found, but look at these before students get them:{_as_list(lines)}"

    def _leaks_in(self, top: File) -> Iterator[str]:
        wanted: dict[str, list[Secret]] = {}  # in the members of our own wheel, by its name
        for file in unpacked(top):
            if PurePath(file.path).match(_WHEEL):
                wanted[file.name] = perhaps_in(file.members, beyond_chance(self._secrets.kept))
            secrets = self._secrets.kept
            if file.archive and file.archive.name in wanted:
                is_draft = PurePath(file.path).match(_DRAFTS)
                secrets = [] if is_draft else wanted[file.archive.name]
            for secret in secrets:
                if secret.is_in(file):
                    yield f"{file.name} holds {secret.what}"
            if file.is_opaque:
                self._unsearched.append(file.name)


def _entries(folder: Path) -> Iterator[Path]:
    """Yield all files, hidden ones too. A link, a repository or an environment counts as one."""
    for path in sorted(folder.iterdir()):
        is_whole = path.is_symlink() or path.name == ".git" or os.path.exists(path / "pyvenv.cfg")
        if path.is_dir() and not is_whole:
            yield from _entries(path)
        else:
            yield path


def _as_list(lines: list[str]) -> str:
    items = [f"- {line}" for line in lines]
    return listed(items, _MOST_LISTED)
