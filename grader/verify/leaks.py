"""Nothing secret may lie under `assignments/`."""

import contextlib
import hashlib
import html
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from grader.course.assignment import Assignment
from grader.course.inventory import provided_files, readable_by_students
from grader.course.loading import assignment_names, load_assignment, load_course_config
from grader.course.python_source import is_untouched
from grader.course.stubs import FunctionName
from grader.errors import InputError
from grader.files.folders import files_in
from grader.files.text import decode, read_bytes
from grader.results.model import Result
from grader.verify.assignment_code import given_functions
from grader.verify.flaws import Flaw, in_course, listed
from grader.verify.secrets import Secret, functions_of, secrets_of, words_of

_NEVER_SECRET = re.compile(r"(?i)(readme|licen[cs]e|requirements|__init__)\b")
_LEAST_DATA_BYTES = 16
_MOST_TEXT_BYTES = 20 << 20


def check_files(assignment: Assignment) -> Iterator[Flaw]:
    """Search the assignment's folder, and files that belong to none, for the course's secrets."""
    course = assignment.course
    assert course
    solutions = (course / "solutions").resolve()
    everyone = list(_assignments(course))
    own = list(secrets_of(assignment))
    foreign = [s for other in everyone if other.name != assignment.name for s in secrets_of(other)]
    declared = set(provided_files(assignment).values())
    # A later assignment may give away an earlier one's answer on purpose.
    given = {*declared, *(assignment.folder / f"{module}.py" for module in assignment.modules)}
    data, seed = _secret_data(solutions), load_course_config(course).seed
    for path in readable_by_students(assignment):
        where, target = in_course(assignment, path), Path(os.path.realpath(path))
        if target.is_relative_to(solutions) or solutions.is_relative_to(target):
            message = f"{where} is a link that leads to solutions/. Remove it."
            yield Flaw("error", "secrets", message)
        elif path.is_file():
            secrets = own if path in given else own + foreign
            for name, contents in _unpacked(where, read_bytes(path)):
                if found := list(_code_and_seed(name, contents, secrets, seed)):
                    advice = "Students can read that folder: take it out."
                    more = f" It also holds:{listed(found[1:])}" if len(found) > 1 else ""
                    yield Flaw("error", "secrets", f"{name} holds {found[0]}. {advice}{more}")
                elif path not in given and (original := data.get(_plain(contents))):
                    yield Flaw(
                        "error",
                        "secrets",
                        f"{name} is a copy of solutions/{original}. Remove it, or, if students may "
                        "have it, list it under 'data' in assignment.yaml.",
                    )


def _assignments(course: Path) -> Iterator[Assignment]:
    for name in assignment_names(course):
        with contextlib.suppress(InputError):  # one unfinished assignment must not stop the rest
            yield load_assignment(course, name)


def _secret_data(solutions: Path) -> dict[bytes, str]:
    """Map the digest of each data file of the whole course's solutions to its name."""
    found = {}
    for name in files_in(solutions):
        path = solutions / name
        # A link may lead to public data.
        is_linked = path.resolve() != path
        if path.suffix != ".py" and not is_linked and not _NEVER_SECRET.match(path.name):
            found[_plain(read_bytes(path))] = name
    found.pop(b"", None)
    return found


def _plain(contents: bytes) -> bytes:
    """Return a digest that ignores encodings and line ends, or nothing for a trivial file."""
    text = decode(contents)
    plain = contents if text is None else text.strip().encode()
    return hashlib.sha256(plain).digest() if len(plain) >= _LEAST_DATA_BYTES else b""


def _unpacked(name: str, contents: bytes) -> Iterator[tuple[str, bytes]]:
    yield name, contents
    if contents.startswith(b"PK"):
        unreadable = (zipfile.BadZipFile, RuntimeError, OSError, EOFError, zlib.error)
        with contextlib.suppress(*unreadable), zipfile.ZipFile(io.BytesIO(contents)) as archive:
            for member in archive.infolist():
                if member.file_size <= _MOST_TEXT_BYTES:
                    yield f"{member.filename} in {name}", archive.read(member)


def _code_and_seed(name: str, contents: bytes, secrets: list[Secret], seed: str) -> Iterator[str]:
    text = decode(contents[:_MOST_TEXT_BYTES]) or ""
    if ".ipynb" in name:
        with contextlib.suppress(ValueError, LookupError, TypeError):
            text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    elif ".htm" in name:
        text = html.unescape(re.sub(r"</?\w[^<>]*>", "", text))
    # A short seed could be any word or number, so it counts only where it is called a seed.
    before = r"(?<!\w)" if len(seed) >= 12 else r"(?i:seed)\W{1,5}"
    if len(seed) >= 4 and re.search(rf"{before}{re.escape(seed)}(?!\w)", text):
        yield "the course's seed"
    words = words_of(text)
    shapes = [shape for _, _, shape in functions_of(text).values()] if " def " in words else []
    yield from (secret.what for secret in secrets if secret.is_in(words, shapes))


def check_stub_and_tests(
    assignment: Assignment, stub: Result, graded: Mapping[str, FunctionName]
) -> Iterator[Flaw]:
    """Find what only a run shows: graded answers in the stub, and hidden tests in public files."""
    exposed = [t.id for t in stub.tests if t.is_public() and t.visibility != "visible"]
    if exposed:
        yield Flaw(
            "error",
            "secrets",
            f"{in_course(assignment, assignment.folder)} holds tests that are marked as hidden, "
            "but students can read them. Move them to "
            f"{in_course(assignment, assignment.solutions)}:{listed(exposed)}",
        )
    in_stub = {module: given_functions(assignment, module) for module in assignment.modules}
    for function, (module, name) in graded.items():
        tests = [test for test in stub.tests if test.function == function and test.max_score]
        given = in_stub[module] if tests else {}
        written = [f for n, f in given.items() if name in (n, n.partition(".")[0])]
        if all(map(is_untouched, written)):
            continue
        where = (
            f"{in_course(assignment, assignment.folder / f'{module}.py')}, line {written[0].lineno}"
        )
        advice = "Replace its body with `raise NotImplementedError`"
        if all(test.status == "passed" for test in tests):
            message = f"{where}: the stub holds the solution of {name}. {advice}."
            yield Flaw("error", "secrets", message)
        elif name in given:
            message = f"{where}: {name} is graded, yet the stub has it as the reference does. "
            yield Flaw("warning", "secrets", f"{message}{advice}, unless it is meant as a gift.")
