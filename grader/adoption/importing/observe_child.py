"""Run an autograder's tests under their own runner, and note what they and the solution do.

This runs in a helper process, in a copy of the autograder, and only on the instructor's own code.
Four hooks do the noting: an audit hook sees files and programs, a trace function sees the arguments
of calls, an import hook sees the student's modules, and a wrapper sees each `mock.patch`.
"""

import importlib
import inspect
import io
import itertools
import linecache
import os
import re
import sys
import tempfile
import time
import traceback
import unittest
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from numbers import Real
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any
from unittest import mock

import gradescope_utils.autograder_utils.files as gradescope_files
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

from grader.adoption.importing.observations import SHARED, Observations, ObservedRun
from grader.adoption.importing.observe_pytest import run_under_pytest
from grader.adoption.running.patches import ALWAYS_WATCHED, can_travel
from grader.adoption.running.settings import import_folders
from grader.course.python_source import module_file

_START_EVENTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_MOST_CALLS = 200_000  # beyond this, merely trying a test across the pipe could take many minutes
_SHOW_SOURCE = ("traceback", "warnings")  # these modules read a file only to show a line of it


class Observer:
    """Takes the notes."""

    def __init__(self, run: ObservedRun) -> None:
        self.run, self.seen, self.folder = run, Observations(), os.getcwd()
        self.test = ""  # the file, class or test that is running
        self.solution = {os.path.abspath(f"{module}.py") for module in run.modules}
        self.solution |= {os.path.abspath(module_file(a)) for a in run.adopted.aliases}
        self._started = self._cpu_at_start = time.perf_counter()
        self._failed: set[str] = set()
        self._calls = 0  # of the solution, by this test
        self._state_before: dict[str, str] = {}

    def name_of(self, path: object) -> str:
        """Return the name of a path inside the folder, or nothing."""
        if not isinstance(path, str | os.PathLike):
            return ""
        full = Path(os.path.abspath(path))
        return full.relative_to(self.folder).as_posix() if full.is_relative_to(self.folder) else ""

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            self._opened(self.name_of(args[0]), bool(args[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event in _START_EVENTS:
            words = "|".join(map(re.escape, self.run.modules))
            if re.search(rf"python|\.(py|sh)\b|\b({words}|make)\b", str(args[:2])):
                self.seen.start_a_program.add(self.test)
                self.seen.ran_the_solution.add(self.test)
                for word in re.findall(r"[\w./-]+", str(args[:2])):
                    self._note_use(self.name_of(word))

    def _note_use(self, name: str, is_shared: bool = False) -> None:
        if name and os.path.isfile(os.path.join(self.folder, name)):
            self.seen.opened.setdefault(SHARED if is_shared else self.test, set()).add(name)

    def _opened(self, name: str, writes: bool) -> None:
        if not name or "__pycache__" in name or os.path.isdir(name):
            return
        frames = [frame for frame, _ in traceback.walk_stack(inspect.currentframe())]
        by_solution = any(map(self._is_solution, frames))
        if name.endswith(".py"):
            to_show = any(frame.f_globals.get("__name__") in _SHOW_SOURCE for frame in frames)
            if str(Path(self.folder, name)) in self.solution and not (by_solution or to_show):
                self.seen.read_the_source.add(self.test)
                self.seen.ran_the_solution.add(self.test)
            return
        if not writes:
            self._note_use(name, is_shared=any(map(self._is_loading_a_helper, frames)))
        if by_solution and not writes:
            self.seen.opened_by_solution.setdefault(self.test, set()).add(name)
        if any(self._is_solution(f) and f.f_code.co_name == "<module>" for f in frames):
            self.seen.read_on_import.add(name)
        if by_solution:
            (self.seen.written_by_solution if writes else self.seen.read_by_solution).add(name)
        elif writes:
            self.seen.written_by_tests.add(name)

    def _is_loading_a_helper(self, frame: FrameType) -> bool:
        file = self.name_of(frame.f_code.co_filename)
        is_helper = file.endswith(".py") and file != self.test.partition("::")[0]
        return is_helper and frame.f_code.co_name == "<module>" and not self._is_solution(frame)

    def _is_solution(self, frame: FrameType) -> bool:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        loading_support = package in self.run.support and frame.f_code.co_name == "<module>"
        return loading_support or frame.f_code.co_filename in self.solution

    def trace(self, frame: FrameType, *_: object) -> None:
        """Note what tests pass to the solution's functions."""
        caller = frame.f_back.f_code.co_filename if frame.f_back else ""
        enters_solution = frame.f_code.co_filename in self.solution and caller not in self.solution
        if not enters_solution:
            if frame.f_code.co_name in self.run.graded and caller not in self.solution:
                self._note_copy(frame.f_code.co_filename)
            return
        if self.test.count("::") or frame.f_code.co_name != "<module>":
            self.seen.ran_the_solution.add(self.test)
        if frame.f_code.co_name == "<module>":
            return
        self._calls += 1
        if self._calls > _MOST_CALLS:
            self.seen.make_many_calls.add(self.test)
            sys.settrace(None)  # until the next test, since this slows each call
        for value in list(frame.f_locals.values()):
            if isinstance(value, str | Path) and len(str(value)) < 256 and "\0" not in str(value):
                self.seen.passed_names.add(self.name_of(value))
            if self.test not in self.seen.less_visible:
                parts = itertools.islice(value, 3) if type(value) in (list, tuple, set) else ()
                self.seen.passed_classes |= {type(part).__module__ for part in (value, *parts)}

    def _note_copy(self, path: str) -> None:
        if path not in self.solution and (name := self.name_of(path)).endswith(".py"):
            self.seen.ran_a_copy[self.test] = name

    def watch_patches(self) -> None:
        """Note each name that a test replaces outside the student's modules."""
        # mock offers no hook. This relies on a patch's undocumented `target` and `attribute`.
        patch_class: Any = type(mock.patch.object(os, "name"))
        enter = patch_class.__enter__

        def enter_and_note(patch: Any) -> Any:
            entered, owner = enter(patch), patch.target
            if isinstance(owner, ModuleType) and owner.__name__ not in self.run.modules:
                target = f"{owner.__name__}.{patch.attribute}"
                if not target.startswith("sys.std") and target not in ALWAYS_WATCHED:
                    self.seen.patched.add(target)
                    if not can_travel(target, getattr(owner, patch.attribute)):
                        self.seen.refused_patches[self.test] = target
            return entered

        patch_class.__enter__ = enter_and_note

    def _support_state(self, test: Any) -> dict[str, str]:
        """Return the variables of support modules and their classes that `test` mentions."""
        method = inspect.unwrap(test)
        mentioned = getattr(getattr(method, "__code__", None), "co_names", ())
        modules: list[Any] = [sys.modules[name] for name in self.run.support if name in sys.modules]
        classes = [kind for m in modules for kind in vars(m).values() if isinstance(kind, type)]
        return {
            f"{owner.__name__}.{name}": repr(value)
            for owner in (*modules, *classes)
            for name, value in vars(owner).items()
            if name in mentioned and not callable(value)
        }

    def missing_files(self, paths: Sequence[str], base: str = "") -> list[str]:
        self.seen.checked_files |= {self.name_of(path) for path in paths} - {""}
        return []

    def note_time(self) -> None:
        """Note how long it has been since the last time."""
        before, self._started = self._started, time.perf_counter()
        self.seen.slowest_seconds = max(self.seen.slowest_seconds, self._started - before)

    def start_test(self, name: str, function: Any, visibility: str | None) -> None:
        """Put what happens from now on down to this test."""
        self.note_time()
        self.test, self._cpu_at_start = name, time.process_time()
        self._calls = 0
        sys.settrace(self.trace)
        self._state_before = self._support_state(function)
        if (visibility or self.run.visibility) != "visible" or hasattr(function, "__hide_errors__"):
            self.seen.less_visible.add(name)
        linecache.clearcache()  # or only the first test to read the source would open it

    def stop_test(self, function: Any, passed: bool) -> None:
        """Note how the test, or one of its cases, has ended."""
        seen, test = self.seen, self.test
        for name, _ in sorted(self._support_state(function).items() - self._state_before.items()):
            seen.shared_variables[test] = name
        seen.times[test] = max(seen.times.get(test, 0), time.process_time() - self._cpu_at_start)
        if isinstance(score := getattr(function, "__score__", None), Real):
            seen.scores[test] = float(score)
        if not passed:
            self._failed.add(test)
        seen.passed = seen.times.keys() - self._failed
        self.note_time()

    def note_import_error(self, error: BaseException, file: str) -> None:
        """Keep the first reason why a test file could not be imported."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if self.name_of(f.filename) and f.filename[0] != "<"]
        where = f"{own[-1].filename}, line {own[-1].lineno}" if own else file
        message = f"{where}: {type(error).__name__}: {error}"
        self.seen.import_error = self.seen.import_error or message


class _SolutionLoader(SourceFileLoader):
    """Imports a file without opening it again, so that any later opening is a test's doing."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self._source = Path(path).read_bytes()

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._source, self.path, "exec", dont_inherit=True), vars(module))


class _SolutionFinder:
    """Gives the solution to each import of a student's module, by its own name or by an alias."""

    def __init__(self, observer: Observer) -> None:
        self._observer, run = observer, observer.run
        names = {module: module for module in run.modules} | run.adopted.aliases
        self._loaders = {
            name: _SolutionLoader(name, os.path.abspath(f"{module}.py"))
            for name, module in names.items()
        }

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if (loader := self._loaders.get(name)) is None:
            return None
        if name in self._observer.run.modules and (usual := PathFinder.find_spec(name)):
            file = self._observer.name_of(usual.origin)
            if file not in ("", f"{name}.py"):
                self._observer.seen.same_named_files.add(file)
        return spec_from_file_location(name, loader.path, loader=loader)


def _method_name(test: unittest.TestCase) -> str:
    return unittest.TestCase.id(test).rpartition(".")[2]


def _each_test(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for part in suite:
        if isinstance(part, unittest.TestSuite):
            yield from _each_test(part)
        else:
            yield part


def _load(observer: Observer) -> list[tuple[str, unittest.TestCase]]:
    """Return each test after its `file::Class`. Stop at a file that cannot be imported."""
    tests = []
    for file, name in observer.run.test_modules.items():
        observer.test = file
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit) as error:
            observer.note_import_error(error, file)
            break
        vars(module).pop("load_tests", None)
        found = _each_test(unittest.defaultTestLoader.loadTestsFromModule(module))
        tests += [(f"{file}::{type(test).__name__}", test) for test in found]
    return tests


def _run_tests(observer: Observer, tests: list[tuple[str, unittest.TestCase]]) -> None:
    class Suite(unittest.TestSuite):
        def __iter__(self) -> Iterator[unittest.TestCase]:
            # unittest takes the next test, and then runs its class's set-up if that is due.
            for class_name, test in tests:
                observer.test = class_name
                yield test

    class Result(JSONTestRunner.resultclass):  # type: ignore[misc]
        def startTest(self, test: unittest.TestCase) -> None:
            self.function = getattr(test, _method_name(test), lambda: None)
            self.troubles = len(self.failures) + len(self.errors)
            visibility = getattr(self.function, "__visibility__", None)
            observer.start_test(f"{observer.test}::{_method_name(test)}", self.function, visibility)
            super().startTest(test)

        def stopTest(self, test: unittest.TestCase) -> None:
            super().stopTest(test)
            observer.stop_test(
                self.function, self.troubles == len(self.failures) + len(self.errors)
            )

        def processResult(self, test: Any, err: Any = None) -> None:
            if isinstance(test, unittest.TestCase):  # on a failed setUpClass it would crash
                super().processResult(test, err)

    suite = Suite(test for _, test in tests)
    runner = JSONTestRunner(stream=io.StringIO())
    runner.resultclass = Result
    runner.run(suite)
    observer.seen.score = float(runner.json_data["score"])


def observe_here(run: ObservedRun) -> Observations:
    """Run the tests in the working folder. The hooks stay, so this process is of no further use."""
    observer, started = Observer(run), time.perf_counter()
    seen, folder = observer.seen, Path.cwd()
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*.py")]
    sys.path[:0] = [str(folder / name) for name in import_folders(files, run.adopted)]
    sys.dont_write_bytecode = True
    tempfile.tempdir = tempfile.mkdtemp(dir=folder)
    gradescope_files.check_submitted_files = observer.missing_files
    sys.meta_path.insert(0, _SolutionFinder(observer))
    observer.watch_patches()
    sys.addaudithook(observer.audit)
    sys.settrace(observer.trace)
    if run.adopted.runner == "pytest":
        run_under_pytest(observer)
    else:
        tests = _load(observer)
        observer.note_time()
        if not seen.import_error:
            _run_tests(observer, tests)
    seen.seconds = time.perf_counter() - started
    if sys.platform != "win32":
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        seen.memory_mb = peak // (1024**2 if sys.platform == "darwin" else 1024)  # bytes, or kB
    return seen
