"""Have pytest collect a course's test files, with none of the machine's settings or plugins."""

import contextlib
import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import pytest

from grader.errors import InputError

T = TypeVar("T")

_UNUSED_PLUGINS = (
    *("cacheprovider", "doctest", "faulthandler", "junitxml", "logging", "pastebin"),
    *("setuponly", "setupplan", "stepwise", "terminal", "terminalprogress", "warnings"),
    *("threadexception", "unraisableexception"),
)


class Collected(NamedTuple):
    """The tests found, and the files that could not be imported."""

    items: list[pytest.Function]
    errors: dict[Path, BaseException]


class _Handover(Generic[T]):
    def __init__(self, use: Callable[[Collected], T]) -> None:
        self.use = use
        self.errors: dict[Path, BaseException] = {}
        self.returned: list[T] = []
        self.raised: BaseException | None = None

    def pytest_exception_interact(self, node: pytest.Collector, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            wrapped = isinstance(error, pytest.Collector.CollectError) and error.__cause__
            self.errors[node.path] = wrapped or error

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:  # its tests would vanish from the maximum
            self.errors[Path(report.fspath)] = RuntimeError("the whole file is skipped")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = [item for item in session.items if isinstance(item, pytest.Function)]
        try:
            self.returned.append(self.use(Collected(items, self.errors)))
        except BaseException as error:  # pytest would turn it into an exit status
            self.raised = error
        return True


def with_collected(
    files: Sequence[Path], root: Path, plugins: Sequence[object], use: Callable[[Collected], T]
) -> T:
    """Collect `files` and return `use(tests)`. Tests can be run only until that returns."""
    handover = _Handover(use)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for variable in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
        os.environ.pop(variable, None)
    arguments = [
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
        *("-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"),
        *("--import-mode=importlib", "--capture=no"),
        *map(str, files),
    ]
    with contextlib.redirect_stderr(io.StringIO()) as complaints:
        status = pytest.main(arguments, plugins=[handover, *plugins])
    if handover.raised:
        raise handover.raised
    if not handover.returned:
        raise InputError(
            f"{files[0].parent}: pytest could not collect the tests (status {int(status)}). Look "
            f"for a broken conftest.py, or a test file that exits.\n{complaints.getvalue()}".strip()
        )
    return handover.returned[0]
