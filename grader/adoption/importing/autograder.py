"""Read an existing autograder: its files, and what its scripts say."""

import ast
import contextlib
import inspect
import posixpath
import re
import shlex
import zipfile
import zlib
from collections.abc import Collection, Iterator
from importlib.metadata import entry_points
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
from msgspec.structs import replace

from grader.adoption.running.settings import Adopted, discovered
from grader.course.python_files import python_among
from grader.course.requirements import project_of
from grader.errors import InputError
from grader.files.folders import is_clutter, read_folder
from grader.files.text import decode
from grader.results.visibility import ORDER
from grader.source import ParsedFile, defined_names, imported_names, name_called, strings_in

_SCRIPTS = ("run_autograder", "setup.sh", "requirements.txt")
_MOST_BYTES = 1 << 30


class Autograder(NamedTuple):
    """An autograder, without the scripts that priorgrade replaces."""

    files: dict[str, bytes]
    discovery: Adopted
    visibility: str | None  # of a test that names none, if a runner says so
    requirements: list[str]
    submitted: set[str]  # the Python files that it expects of students, as far as it says
    copied_to: set[str]  # where `run_autograder` puts them, as folders or files
    warnings: list[str]


def read_autograder(path: Path) -> Autograder:
    """Return the autograder in a folder or a zip."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the folder that holds run_tests.py.")
    files = read_folder(path) if path.is_dir() else _read_zip(path)
    files = _unwrapped(files)
    scripts = _take_scripts(files)
    sources = python_among(files)
    runner_file = _runner_among(sources, scripts["run_autograder"])
    runner = sources.get(runner_file, ParsedFile("", ast.parse("")))
    discovery = _discovery(runner_file, runner, files)
    tests = discovered(files, discovery)
    if not tests:
        raise InputError(
            f"{path}: no file in '{discovery.start}' matches '{discovery.pattern}', so there is no "
            "test to adopt. Give the folder that holds run_tests.py and tests/. For plain pytest "
            "or unittest tests, use --from-pytest."
        )
    if runner_file not in tests:
        files.pop(runner_file, None)
    if "post_processor" in _runner_options(runner):
        raise InputError(
            f"{path}: {runner_file} has a post_processor, which can change any score, and "
            "priorgrade does not run it. Nothing was written. Take that argument out, and try "
            "again. Late penalties and limits on submissions go in solutions/course.yaml."
        )
    _refuse_other_scoring(path, sources, tests)

    visibility = _visibility(runner) if runner_file else None
    warnings = []
    if runner_file and visibility is None:
        warnings.append(
            f"{runner_file}: its visibility could not be read, so tests without @visibility are "
            "hidden until published. Set 'default_visibility' in assignment.yaml."
        )
    copies = _copies(scripts["run_autograder"])
    submitted = _submitted(sources, copies)
    copied_to = {target for _, target in copies}
    requirements = _requirements(scripts)
    return Autograder(files, discovery, visibility, requirements, submitted, copied_to, warnings)


def read_pytest_folder(path: Path) -> Autograder:
    """Return the plain pytest or unittest tests in a folder or a zip."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give the folder in which you run pytest.")
    files = read_folder(path) if path.is_dir() else _unwrapped(_read_zip(path))
    package = path.resolve().name
    if "__init__.py" in files and _is_used_as_a_package(package, files):
        files = {f"{package}/{name}": data for name, data in files.items()}
    files.pop("__init__.py", None)
    requirements = _requirements(_take_scripts(files))
    sources = python_among(files)
    if any("mocker" in source.text for source in sources.values()):
        requirements.insert(0, "pytest-mock")  # a line of their own comes later, and wins
    discovery = Adopted(runner="pytest", start=".", plugins=_plugins_among(requirements))
    tests = discovered(files, discovery)
    if not tests:
        raise InputError(
            f"{path}: no file is named test*.py or *_test.py, so there is no test to adopt. "
            "Give the folder in which you run pytest."
        )
    _refuse_other_scoring(path, sources, tests)
    return Autograder(files, discovery, None, requirements, set(), set(), [])


def _take_scripts(files: dict[str, bytes]) -> dict[str, str]:
    """Remove the scripts from `files`, and return the text of each."""
    scripts = {}
    for name in _SCRIPTS:
        scripts[name] = decode(files.pop(name, b"")) or ""
    return scripts


def _runner_among(sources: dict[str, ParsedFile], script: str) -> str:
    """Return the file that starts JSONTestRunner. Of several, take one that the script names."""
    runners = [name for name in sources if _calls(sources[name], "JSONTestRunner")]
    named = [name for name in runners if name in script]
    return min(named or runners, key=len, default="")


def _plugins_among(requirements: list[str]) -> tuple[str, ...]:
    projects = set(map(project_of, requirements))
    plugins = []
    for entry in entry_points(group="pytest11"):
        if entry.dist and project_of(entry.dist.name) in projects:
            plugins.append(entry.module)
    return tuple(sorted(plugins))


def _submitted(sources: dict[str, ParsedFile], copies: list[tuple[str, str]]) -> set[str]:
    paths = [origin for origin, _ in copies]
    for source in sources.values():
        for call in _calls(source, "check_submitted_files"):
            paths += strings_in(ast.walk(call))
    names = map(posixpath.basename, paths)
    return {name for name in names if name.endswith(".py") and name[:-3].isidentifier()}


def _is_used_as_a_package(folder: str, files: dict[str, bytes]) -> bool:
    """Tell a package of tests from a project that only happens to have an `__init__.py`."""
    if folder.startswith("test"):
        return True
    for file, source in python_among(files).items():
        up_to_the_folder = "." * (file.count("/") + 1)
        for dotted in imported_names(ast.walk(source.tree)):
            if dotted.startswith(up_to_the_folder):
                return True
            if dotted.partition(".")[0] == folder and f"{folder}.py" not in files:
                return True
    return False


def _read_zip(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise InputError(f"{path} unpacks to over 1 GB. Unpack it, and give the folder.")
            return _files_in(archive)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
        raise InputError(
            f"{path} is neither a folder nor a zip that can be read ({error}). "
            "Give the folder that holds run_tests.py."
        ) from None


def _files_in(archive: zipfile.ZipFile) -> dict[str, bytes]:
    names = {}
    for name in archive.namelist():
        place = PurePosixPath(name.replace("\\", "/"))
        is_folder = name.endswith(("/", "\\"))
        is_outside = place.is_absolute() or ":" in name
        if not (is_folder or is_outside or any(map(is_clutter, place.parts))):
            names[place] = name
    return {str(place): archive.read(names[place]) for place in sorted(names)}


def _unwrapped(files: dict[str, bytes]) -> dict[str, bytes]:
    """Step into a lone folder, such as `source/`."""
    tops = {name.partition("/")[0] for name in files}
    if len(tops) != 1 or tops == {"tests"} or tops & files.keys():
        return files
    inside = {name.partition("/")[2]: data for name, data in files.items()}
    return _unwrapped(inside)


def _calls(source: ParsedFile, function: str) -> list[ast.Call]:
    calls = []
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Call) and name_called(node) == function:
            calls.append(node)
    return calls


def _text(node: ast.expr | None, source: ParsedFile) -> str | None:
    """Return a string that is written out, or is the one value of a variable."""
    values = [node]
    if isinstance(node, ast.Name):
        values = []
        for other in ast.walk(source.tree):
            if isinstance(other, ast.Assign) and ast.unparse(other.targets[0]) == node.id:
                values.append(other.value)
    match values:
        case [ast.Constant(str(text))]:
            return text
    return None


def _runner_options(runner: ParsedFile) -> dict[str | None, ast.expr]:
    """Return JSONTestRunner's arguments by name. Those given with stars are under None."""
    options: dict[str | None, ast.expr] = {}
    parameters = inspect.signature(JSONTestRunner).parameters
    for call in _calls(runner, "JSONTestRunner"):
        for name, node in zip(parameters, call.args, strict=False):
            key = None if isinstance(node, ast.Starred) else name
            options[key] = node
        for keyword in call.keywords:
            options[keyword.arg] = keyword.value
    return {name: node for name, node in options.items() if ast.unparse(node) != "None"}


def _visibility(runner: ParsedFile) -> str | None:
    """Return what the runner makes of a test that names no visibility, if that can be read."""
    options = _runner_options(runner)
    if "visibility" not in options and None not in options:
        return "visible"
    visibility = _text(options.get("visibility"), runner)
    return visibility if visibility in ORDER else None


def _refuse_other_scoring(
    path: Path, sources: dict[str, ParsedFile], tests: Collection[str]
) -> None:
    """Running the tests on a right solution would show neither of these."""
    for file, source in sources.items():
        is_loaded = file in tests or file.endswith("__init__.py")
        if is_loaded and "load_tests" in defined_names(source):
            raise InputError(
                f"{path}: {file} has a load_tests, which can add or drop tests, and priorgrade "
                "does not run it. Nothing was written. Make each test that counts a method of a "
                "TestCase, take load_tests out, and try again."
            )
        for call in _calls(source, "set_score"):
            if call.args and _is_negative(call.args[0]):
                raise InputError(
                    f"{path}: {file}, line {call.lineno} takes points away, and here no test "
                    "scores below 0. Nothing was written. Give that test a weight that students "
                    "lose by failing it, and try again."
                )


def _is_negative(score: ast.expr) -> bool:
    """`-2` and `-2 * late` are, but `-errors + 5` need not be."""
    match score:
        case ast.UnaryOp(ast.USub()):
            return True
        case ast.BinOp(factor, ast.Mult() | ast.Div()):
            return _is_negative(factor)
        case ast.IfExp(_, one, other):
            return _is_negative(one) or _is_negative(other)
    return False


def _in_source(path: str) -> str:
    return posixpath.normpath(re.sub(r"^/autograder/source/?", "./", path))


def _discovery(runner_file: str, runner: ParsedFile, files: dict[str, bytes]) -> Adopted:
    has_tests_folder = any(name.startswith("tests/") for name in files)
    start = "tests" if has_tests_folder else "."
    usual = Adopted(start=start)
    calls = _calls(runner, "discover")
    if calls:
        return _as_discover_says(calls[0], runner, usual)
    if "TestCase" in runner.text:  # the tests and the runner in one file
        folder, name = posixpath.split(runner_file)
        return Adopted(start=folder or ".", pattern=name)
    # Without discovery, a runner imports its tests by their full names.
    if "tests/__init__.py" in files and "tests." in runner.text:
        return replace(usual, top=".")
    return usual


def _as_discover_says(call: ast.Call, runner: ParsedFile, usual: Adopted) -> Adopted:
    given = dict(zip(("start_dir", "pattern", "top_level_dir"), call.args, strict=False))
    for keyword in call.keywords:
        given[str(keyword.arg)] = keyword.value
    start = _text(given.get("start_dir"), runner) or usual.start
    pattern = _text(given.get("pattern"), runner) or usual.pattern
    found = Adopted(start=_in_source(start), pattern=pattern)
    top = _text(given.get("top_level_dir"), runner) or "."
    if "top_level_dir" in given and _in_source(top) == ".":
        return replace(found, top=".")
    return found


def _commands(script: str) -> Iterator[list[str]]:
    for line in re.split(r"\n|&&|\|\||;", script.replace("\\\n", " ")):
        with contextlib.suppress(ValueError):
            yield shlex.split(re.split(r"\s[\d&]?>(?!=)", line)[0], comments=True)


def _copies(script: str) -> list[tuple[str, str]]:
    """Return from where to where the script copies the student's files."""
    copies = []
    for words in _commands(script):
        match words:
            case ["cp" | "mv", *origins, target]:
                for origin in origins:
                    if "submission" in origin:
                        copies.append((origin, _in_source(target)))
    return copies


def _requirements(scripts: dict[str, str]) -> list[str]:
    lines = []
    for line in scripts["requirements.txt"].splitlines():
        without_comment = line.partition("#")[0]
        lines.append(without_comment.strip())
    for words in _commands(scripts["setup.sh"]):
        if "install" in words and any(re.search(r"pip[\d.]*$", word) for word in words):
            lines += words[words.index("install") + 1 :]
    # `pip install -r more.txt` and `pip install x.whl` name files, which look like projects.
    return [line for line in lines if project_of(line) and not line.endswith((".txt", ".whl"))]
