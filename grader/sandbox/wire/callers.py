"""Ask whose code is using a proxy. Two behaviours of proxies depend on it.

This reads the stack and knows the names of pytest's private modules, so each use has a test of its
own in `tests/sandbox/wire/test_callers.py`.
"""

import sys

_ASSERTION_PACKAGES = ("unittest", "numpy", "_pytest", "grader", "math")


def pytest_is_looking(asker: str) -> bool:
    """Say whether pytest itself wants an attribute. `asker` is the `__name__` of who asks this.

    pytest searches every global of a test file for fixtures and marks, and every operand of a
    failed assertion for fields. That must not run student code.
    """
    caller = _caller_of(asker)
    return caller.startswith("_pytest.") and caller != "_pytest.monkeypatch"


def an_assertion_is_judging(asker: str) -> bool:
    """Say whether an operator is used by a function such as `assertAlmostEqual` or `approx`."""
    return _caller_of(asker).partition(".")[0] in _ASSERTION_PACKAGES


def _caller_of(module: str) -> str:
    """Return the nearest module on the stack that is neither `module` nor this one."""
    frame = sys._getframe(1)
    while (name := frame.f_globals.get("__name__")) in (module, __name__) and frame.f_back:
        frame = frame.f_back
    return str(name)
