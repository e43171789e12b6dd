"""Notice a test that reads a support module's variable while student code changes it.

Each process has its own copy of a support module, so this would pass whatever the student did:

    toy.total(items)
    assert parts.CALLS <= 1

The change is not carried over, since student code could then set a tolerance that tests rely on.
"""

import contextlib
import inspect
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any

from grader.sandbox import CallLog, StudentCode
from grader.source import reachable


@contextlib.contextmanager
def watching_variables(test: Any, student: StudentCode, log: CallLog) -> Iterator[None]:
    """Put a fault of ours in the log if a variable that the test reads changes in the worker."""
    variables = variables_read_by(test, student.sandbox.config.support)
    before = {key: student.fingerprint(key) for key in variables}
    yield
    if log.lost_the_worker:  # the test has failed already
        return
    for key in variables:
        if student.fingerprint(key) != before[key]:
            log.our_fault = (
                f"The test reads {key.replace(':', '.')}, which the student's code changed in its "
                "own process. Staff can count in an object that the test passes, or run the test "
                "in process: mark it `@in_process`, or list it in adopted.yaml."
            )


def variables_read_by(test: Any, support: Iterable[str]) -> dict[str, Any]:
    """Return the variables of support modules and their classes, by `module:dotted.name`."""
    namespaces = {}  # by the start of their keys
    for module in filter(sys.modules.__contains__, support):
        namespaces[f"{module}:"] = vars(sys.modules[module])
        for name, value in vars(sys.modules[module]).items():
            if isinstance(value, type) and value.__module__ == module:
                namespaces[f"{module}:{name}."] = dict(vars(value))
    if not namespaces:
        return {}
    test = inspect.unwrap(test)
    if not hasattr(test, "__code__"):
        return {}
    names = _names_used_by(test, list(namespaces.values()))
    variables = {}
    for start, namespace in namespaces.items():
        owner = start.partition(":")[2].removesuffix(".")
        if owner and owner not in names:  # `items.count` is not `Node.count`
            continue
        for name in names:
            if name in namespace and _is_variable(name, namespace[name]):
                variables[start + name] = namespace[name]
    return variables


def _is_variable(name: str, value: object) -> bool:
    is_code = callable(value) or inspect.ismodule(value) or hasattr(type(value), "__get__")
    return not is_code and not name.startswith("__")


def _names_used_by(test: Any, support: Sequence[dict[str, Any]]) -> list[str]:
    """Follow the test into its file's helpers and fixtures, and into support modules' getters."""
    own = [test.__globals__]
    if inspect.ismethod(test):
        own.append(vars(type(test.__self__)))

    def names_behind(name: str) -> Iterator[str]:
        for code in _functions_called(name, own):
            if code.co_filename == test.__code__.co_filename:
                yield from _names_in(code)
        for code in _functions_called(name, support):
            if _is_getter(code):
                yield from code.co_names

    return reachable(_names_in(test.__code__), names_behind)


def _functions_called(name: str, namespaces: Sequence[Any]) -> Iterator[CodeType]:
    for namespace in namespaces:
        function = inspect.unwrap(namespace.get(name, len))
        if isinstance(function, FunctionType):
            yield function.__code__


def _is_getter(code: CodeType) -> bool:
    """Say whether a function is like `def calls(): return _calls`, rather than a cached loader."""
    lines = {line for _, _, line in code.co_lines() if line and line > code.co_firstlineno}
    takes_only_its_class = code.co_varnames[: code.co_argcount] in ((), ("cls",))
    return takes_only_its_class and len(lines) <= 1


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from code.co_varnames[: code.co_argcount]  # fixtures
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
