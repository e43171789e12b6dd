"""Decide which function, class or method of the stub a test is about."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pytest

from grader.course.stubs import FunctionName
from grader.results.model import OTHER


def function_under_test(
    item: pytest.Function,
    named: Sequence[str],
    functions: Mapping[str, FunctionName],
    listed: Collection[str],
) -> str:
    """Return the first of `named` that is in the stub, or else guess from the test's name and code.

    `listed` are the names under `functions` in assignment.yaml.
    """
    if exact := [name for name in named if name in functions]:
        return exact[0]
    tops = [name for name, function in functions.items() if not function.method]
    words = f"_{item.originalname}_".lower()
    in_name = [name for name in tops if f"_{functions[name].name.lower()}_" in words]
    mentioned = _mentions(item.function, *_set_up(item))
    chosen = max(in_name, key=len, default=None) or next((n for n in mentioned if n in tops), OTHER)
    methods = _separate_methods(functions, listed)
    owners = {functions[name].owner for name in methods}
    if not methods or (in_name and functions[chosen] not in owners):
        return chosen
    if len(owners) > 1:
        near = [*in_name, *mentioned, *_mentions_of_helpers(item, mentioned)]
        owner = next((functions[n] for n in near if functions.get(n) in owners), None)
        methods = [name for name in methods if functions[name].owner == owner]
    own = {functions[name].method: name for name in methods}
    found = [m for m in own if m in named] or [
        m for m in own if f"_{m.strip('_').lower()}_" in words
    ]
    found = [m for m in found if not any(m != other and m in other for other in found)]
    if not found and (chosen == OTHER or functions[chosen] in owners):
        found = [method for method in own if method in _mentions(item.function)]
    # A test that needs `fit` and `predict` is about the later one.
    return own[found[-1]] if found else chosen


def _separate_methods(functions: Mapping[str, FunctionName], listed: Collection[str]) -> list[str]:
    """Return the methods of each class of which the course lists a method.

    A class with `fit` counts too, unless the course lists the class itself.
    """
    methods = {name: function for name, function in functions.items() if function.method}
    split = {f.owner for f in methods.values() if f.method == "fit"}
    split -= {functions.get(name) for name in listed}
    split |= {f.owner for name, f in methods.items() if name in listed}
    return [name for name, function in methods.items() if function.owner in split]


def _set_up(item: pytest.Function) -> list[Any]:
    return [getattr(item.cls, name, None) for name in ("setUp", "setUpClass")]


def _mentions(test: Any, *others: Any) -> list[str]:
    sources = (inspect.unwrap(test), *others)
    return [name for s in sources for name in getattr(getattr(s, "__code__", None), "co_names", ())]


def _mentions_of_helpers(item: pytest.Function, mentioned: Sequence[str]) -> list[str]:
    """A test often gets its object from a fixture or a helper in its own file."""
    in_file = vars(item.module)
    helpers = [in_file[name] for name in (*item.fixturenames, *mentioned) if name in in_file]
    return [name for helper in helpers if callable(helper) for name in _mentions(helper)]
