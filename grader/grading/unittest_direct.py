"""Run a unittest test directly when it needs nothing of pytest, whose set-up costs more than it."""

import unittest
from collections.abc import Callable
from typing import Any

import pytest

# pytest gives these to every unittest test. If it renames them, tests only run more slowly.
_NEUTRAL_FIXTURES = ("_unittest_setUpClass_fixture", "request")


def needs_pytest(item: pytest.Function) -> bool:
    """Say whether a test uses a fixture, a mark, or set-up beyond its own `setUp`."""
    kind = item.cls
    if kind is None or not issubclass(kind, unittest.TestCase):
        return True
    return (
        any(not name.startswith(_NEUTRAL_FIXTURES) for name in item.fixturenames)
        or next(item.iter_markers(), None) is not None
        or any(
            name in vars(base)
            for base in kind.__mro__[: kind.__mro__.index(unittest.TestCase)]
            for name in ("setUpClass", "tearDownClass")
        )
    )


class Listener(unittest.TestResult):
    """Passes whatever a test raises to `note`."""

    def __init__(self, note: Callable[[BaseException], None]) -> None:
        super().__init__()
        self._note = note

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._note(err[1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self._note(err[1])

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self._note(unittest.SkipTest(reason))

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._note(unittest.SkipTest("expected to fail"))

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._note(AssertionError("Unexpected success"))


def run_directly(item: pytest.Function, note: Callable[[BaseException], None]) -> None:
    """Run the test, passing whatever it raises to `note`."""
    item.cls(item.name)(Listener(note))
