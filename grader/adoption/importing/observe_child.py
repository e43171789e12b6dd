"""The child process of a trial. It runs only the instructor's own code, in a copy of it."""

import importlib
import importlib.util
import inspect
import io
import linecache
import os
import re
import sys
import tempfile
import time
import traceback
import unittest
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any
from unittest import mock

import gradescope_utils.autograder_utils.files as gradescope_files
import msgspec
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

from grader.adoption.importing.observe import Findings, Plan
from grader.sandbox.surroundings import ALWAYS_WATCHED, can_travel

_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_IMPORTERS = ("_load_unlocked", "_exec")  # importlib's, for an import by name and a reload
_QUOTERS = ("traceback", "warnings")  # they read source only to show a line of it


class _Watcher:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.found, self.folder = plan, Findings(), os.getcwd()
        self.test = ""
        self.solution = {os.path.abspath(f"{module}.py") for module in plan.modules}

    def place(self, path: object) -> str:
        """Return the name of a path inside the folder, or nothing."""
        if not isinstance(path, str | os.PathLike):
            return ""
        full = Path(os.path.abspath(path))
        return full.relative_to(self.folder).as_posix() if full.is_relative_to(self.folder) else ""

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            self._opened(self.place(args[0]), bool(args[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event in _STARTS:
            words = "|".join(map(re.escape, self.plan.modules))
            if re.search(rf"python|\.(py|sh)\b|\b({words}|make)\b", str(args[:2])):
                self.found.starts.add(self.test)
                raise PermissionError("tests may not start Python programs")

    def _opened(self, name: str, writes: bool) -> None:
        if not name or "__pycache__" in name or os.path.isdir(name):
            return
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]
        by_solution = any(map(self._is_solution, frames))
        if name.endswith(".py"):
            callers = [frame.f_globals.get("__name__", "") for frame in frames]
            imports = [
                f.f_locals["spec"].name for f in frames[:4] if f.f_code.co_name in _IMPORTERS
            ]
            if imports and imports[0] in self.plan.modules and name != f"{imports[0]}.py":
                self.found.impostors.add(name)
            harmless = imports or by_solution or any(caller in _QUOTERS for caller in callers)
            if os.path.join(self.folder, name) in self.solution and not harmless:
                self.found.reads.add(self.test)
                raise PermissionError("tests may not read the student's file")
        elif by_solution:
            (self.found.written_by_solution if writes else self.found.read_by_solution).add(name)
        else:
            (self.found.written_by_tests if writes else self.found.read_by_tests).add(name)

    def _is_solution(self, frame: FrameType) -> bool:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        loading_support = package in self.plan.support and frame.f_code.co_name == "<module>"
        return loading_support or frame.f_code.co_filename in self.solution

    def trace(self, frame: FrameType, *_: object) -> None:
        """Note what tests pass to the solution."""
        caller = frame.f_back.f_code.co_filename if frame.f_back else ""
        if frame.f_code.co_filename not in self.solution or caller in self.solution:
            return
        for value in list(frame.f_locals.values()) if frame.f_code.co_name != "<module>" else ():
            if isinstance(value, str | Path) and len(str(value)) < 256 and "\0" not in str(value):
                self.found.passed_names.add(self.place(value))
            parts = list(value)[:3] if type(value) in (list, tuple, set) else ()
            self.found.passed_classes |= {type(part).__module__ for part in (value, *parts)}

    def watch_patches(self) -> None:
        patcher: Any = mock._patch
        enter = patcher.__enter__

        def watched(patch: Any) -> Any:
            entered, owner = enter(patch), patch.target
            if isinstance(owner, ModuleType) and owner.__name__ not in self.plan.modules:
                target = f"{owner.__name__}.{patch.attribute}"
                if not target.startswith("sys.std") and target not in ALWAYS_WATCHED:
                    self.found.patched.add(target)
                    if not can_travel(target, getattr(owner, patch.attribute)):
                        self.found.stranded[self.test] = target
            return entered

        patcher.__enter__ = watched

    def support_state(self, test: unittest.TestCase) -> dict[str, str]:
        """Return the variables of support modules and their classes that `test` mentions."""
        method = inspect.unwrap(getattr(test, test._testMethodName))
        mentioned = getattr(getattr(method, "__code__", None), "co_names", ())
        modules: list[Any] = [
            sys.modules[name] for name in self.plan.support if name in sys.modules
        ]
        classes = [kind for m in modules for kind in vars(m).values() if isinstance(kind, type)]
        return {
            f"{owner.__name__}.{name}": repr(value)
            for owner in (*modules, *classes)
            for name, value in vars(owner).items()
            if name in mentioned and not callable(value)
        }

    def missing_files(self, paths: Sequence[str], base: str = "") -> list[str]:
        self.found.checked |= {self.place(path) for path in paths} - {""}
        return []


class _Aliases:
    """Gives the solution to tests that import it from where `run_autograder` used to copy it."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths

    def find_spec(self, name: str, *_: object) -> Any:
        if name not in self._paths:
            return None
        return importlib.util.spec_from_file_location(name, self._paths[name])


def _each_test(suite: Any) -> Iterator[unittest.TestCase]:
    for part in suite:
        yield from _each_test(part) if isinstance(part, unittest.TestSuite) else [part]


def _load(watcher: _Watcher) -> unittest.TestSuite:
    suite = unittest.TestSuite()
    for file, name in watcher.plan.tests.items():
        watcher.test = file
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [f for f in frames if watcher.place(f.filename) and f.filename[0] != "<"]
            where = f"{own[-1].filename}, line {own[-1].lineno}" if own else file
            watcher.found.broken = f"{where}: {type(error).__name__}: {error}"
            break
        vars(module).pop("load_tests", None)
        for test in _each_test(unittest.defaultTestLoader.loadTestsFromModule(module)):
            vars(test)["_known_as"] = f"{file}::{type(test).__name__}::{test._testMethodName}"
            suite.addTest(test)
    return suite


def _run(watcher: _Watcher, suite: unittest.TestSuite) -> None:
    found = watcher.found

    class Result(JSONTestRunner.resultclass):  # type: ignore[misc]
        def startTest(self, test: unittest.TestCase) -> None:
            watcher.test, self.started = vars(test)["_known_as"], time.perf_counter()
            self.before = watcher.support_state(test)
            linecache.clearcache()
            super().startTest(test)

        def stopTest(self, test: unittest.TestCase) -> None:
            super().stopTest(test)
            for name, _ in sorted(watcher.support_state(test).items() - self.before.items()):
                found.shared[watcher.test] = name
            found.slowest_seconds = max(found.slowest_seconds, time.perf_counter() - self.started)

        def processResult(self, test: Any, err: Any = None) -> None:
            if isinstance(test, unittest.TestCase):  # on a failed setUpClass it would crash
                super().processResult(test, err)

    class Suite(unittest.TestSuite):
        def _handleClassSetUp(self, test: unittest.TestCase, result: Any) -> None:
            watcher.test, started = vars(test)["_known_as"].rpartition("::")[0], time.perf_counter()
            super()._handleClassSetUp(test, result)  # type: ignore[misc]
            found.slowest_seconds = max(found.slowest_seconds, time.perf_counter() - started)

    runner = JSONTestRunner(stream=io.StringIO())
    runner.resultclass = Result
    runner.run(Suite(suite))
    found.score = float(runner.json_data["score"])


def main() -> None:
    """Run the plan that the command line holds, and write the findings beside the folder."""
    plan = msgspec.json.decode(sys.argv.pop(), type=Plan)
    watcher, started = _Watcher(plan), time.perf_counter()
    found, folder = watcher.found, Path.cwd()
    sys.path[:0] = [str(folder / (plan.adopted.top or plan.adopted.start)), str(folder)]
    sys.dont_write_bytecode = True
    tempfile.tempdir = tempfile.mkdtemp(dir=folder)
    gradescope_files.check_submitted_files = watcher.missing_files
    sys.meta_path.append(_Aliases({a: folder / f"{m}.py" for a, m in plan.adopted.aliases.items()}))
    watcher.watch_patches()
    sys.addaudithook(watcher.audit)
    sys.settrace(watcher.trace)
    suite = _load(watcher)
    found.slowest_seconds = time.perf_counter() - started
    if not found.broken:
        _run(watcher, suite)
    found.seconds = time.perf_counter() - started
    if sys.platform != "win32":
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        found.memory_mb = peak >> (20 if sys.platform == "darwin" else 10)
    (folder.parent / "findings.json").write_bytes(msgspec.json.encode(found))
    os._exit(0)  # a test may have left a thread running
