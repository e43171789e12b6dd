"""Exceptions cross the pipe as copies, because `except` needs a real one."""

from typing import Any

from grader.sandbox.wire.frames import ProtocolError

# Exceptions of these packages are the same on both sides. Never unittest's: SkipTest is a verdict.
COMMON_PACKAGES = ("builtins", "copy", "decimal", "json", "queue", "re", "statistics", "numpy")
_TEXT = "_text"  # the attribute in which a copy keeps the original's message


def text_of(error: BaseException) -> str:
    """Return an exception's message, however it behaves."""
    try:
        return str(vars(error).get(_TEXT) or error)[:10_000]
    except Exception:
        return ""


def recorded_text(error: BaseException) -> str:
    """Be the `__str__` of a class whose own one lives on the other side."""
    return str(vars(error).get(_TEXT, ""))


def exception_parts(error: BaseException) -> tuple[str, tuple[Any, ...], dict[str, Any]]:
    """Return the message, the arguments and the public attributes."""
    args = error.args
    if isinstance(error, OSError) and error.filename is not None:
        args = (*args, error.filename)
    return text_of(error), args, _public(vars(error))


def rebuild_exception(kind: Any, text: str, args: Any, attributes: Any) -> BaseException:
    """Return a copy from `exception_parts`, without running any constructor but Python's own."""
    if not issubclass(kind, BaseException) or not isinstance(text, str):
        raise ProtocolError
    if issubclass(kind, KeyboardInterrupt):  # a real one would stop the whole run
        kind = type(kind.__name__, (Exception,), {})
    error: BaseException
    try:
        error = kind(*args) if kind.__module__ == "builtins" else kind.__new__(kind)
    except Exception:
        error = Exception(text)
    if kind.__module__ != "builtins":
        error.args = tuple(args)
    vars(error).update({**_public(attributes), _TEXT: text})
    return error


def _public(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if not name.startswith("_")}
