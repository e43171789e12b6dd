"""Call a test function directly when it needs nothing of pytest, whose set-up is slow."""

import inspect
from collections.abc import Callable, Sequence
from types import ModuleType

import pytest

from grader.grading.fixtures import FIXTURE_NAMES, Fixtures


def plain_functions(items: Sequence[pytest.Function], config: pytest.Config) -> set[pytest.Item]:
    """Return the tests that are functions with no mark, no parameters and no fixtures but ours.

    There are none in a suite with a conftest.py or a fixture of its own. Its hooks must see every
    test, and a fixture that tests share must stay set up between them.
    """
    modules = (p for p in config.pluginmanager.get_plugins() if isinstance(p, ModuleType))
    if any(not module.__name__.startswith("_pytest.") for module in modules):
        return set()
    if any(map(_has_other_fixtures, items)):
        return set()
    return {item for item in items if _is_plain(item)}


def _is_plain(item: pytest.Function) -> bool:
    has_set_up = item.cls or item.getparent(pytest.Package)  # a package's is no fixture
    return not (has_set_up or hasattr(item, "callspec") or any(item.iter_markers()))


def _has_other_fixtures(item: pytest.Function) -> bool:
    for name in item.fixturenames:
        definitions = item._fixtureinfo.name2fixturedefs.get(name, ())
        if len(definitions) != 1:
            return True
        # pytest makes a fixture of its own for each argument of `parametrize`.
        if name not in FIXTURE_NAMES and definitions[0].func.__module__ != "_pytest.python":
            return True
    return False


def call_directly(
    item: pytest.Function, fixtures: Fixtures, note: Callable[[BaseException], None]
) -> None:
    """Run the test, passing whatever it raises to `note`."""
    try:
        returned = item.obj(**fixtures.values_for(item, item._fixtureinfo.argnames))
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            pytest.fail("A test cannot be an `async def` function.")
    except BaseException as error:
        note(error)
