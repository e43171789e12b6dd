"""Run a folder's tests under pytest, for the observer in `observe_child.py`."""

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from grader.adoption.running.pytest_style import given_weight
from grader.grading.decorators import decoration
from grader.grading.in_process.marks import classes_around

if TYPE_CHECKING:
    from grader.adoption.importing.observe_child import Observer


def run_under_pytest(observer: "Observer") -> None:
    """Run the tests in the working folder."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    arguments = [
        *(f"-p{name}" for name in (*observer.run.adopted.plugins, "no:cacheprovider")),
        *("-c", os.devnull, f"--rootdir={observer.folder}", f"--confcutdir={observer.folder}"),
        *("--capture=no", "--tb=no", *observer.run.test_modules),
    ]
    os.environ.pop("PYTEST_ADDOPTS", None)
    status = pytest.main(arguments, plugins=[_Watcher(observer)])
    if status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        observer.seen.import_error = observer.seen.import_error or "pytest cannot run these tests"


class _Watcher:
    def __init__(self, observer: "Observer") -> None:
        self._observer = observer

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except Exception as error:
            self._observer.note_import_error(error.__cause__ or error, "conftest.py")
            raise

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._observer.test = self._observer.name_of(collector.path)

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            if isinstance(error, pytest.Collector.CollectError):
                error = error.__cause__ or error
            self._observer.note_import_error(error, self._observer.test)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tests = (item for item in session.items if isinstance(item, pytest.Function))
        self._observer.seen.has_weights = any(given_weight(item) is not None for item in tests)
        self._observer.note_time()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Function) -> Generator[None, Any, Any]:
        observer = self._observer
        name = "::".join([observer.name_of(item.path), *classes_around(item), item.originalname])
        self._passed = True
        observer.start_test(name, item.function, decoration(item, "__visibility__"))
        outcome = yield
        observer.stop_test(item.function, self._passed)
        return outcome

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._passed &= not report.failed
