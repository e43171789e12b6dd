"""The student's lines in a traceback, and their variables. No code of theirs is run for this."""

import reprlib
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.sandbox.wire.messages import TracebackLine

_MOST_LINES = 8
_MOST_VARIABLES = 30
_MOST_CELLS = 12
_DEFINITIONS = (types.ModuleType, types.FunctionType, type)  # made by `import`, `def` or `class`


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring = 3, 60
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = _MOST_CELLS

    def repr1(self, x: Any, level: int) -> str:
        if isinstance(x, np.generic):
            x = x.item()
        if type(x) is np.ndarray:
            if 0 < x.size <= _MOST_CELLS:
                return f"np.array({self.repr1(x.tolist(), level)})"
            return f"an array of shape {x.shape}"
        if type(x) is float:
            return repr(float(f"{x:.6g}"))
        if type(x) in (int, bool, str, type(None), range, list, tuple, set, frozenset, dict):
            return super().repr1(x, level)
        if type(x) in (types.MethodType, types.BuiltinMethodType):  # `lst = new.copy`, with no ()
            return f"<function {x.__name__}, not called>"
        return f"<{type(x).__name__} object>"


def traceback_lines(
    stack: Sequence[tuple[types.FrameType, int]], has_raised: bool
) -> list[TracebackLine]:
    """Return each line once. Where code was stopped by the clock, its variables would vary."""
    *outer, last = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in stack]
    lines: list[TracebackLine] = [(*place, []) for place in dict.fromkeys(outer) if place != last]
    lines.append((*last, _variables([frame for frame, _ in stack]) if has_raised else []))
    return lines[-_MOST_LINES:]


def _variables(frames: Sequence[types.FrameType]) -> list[tuple[str, str]]:
    values: dict[str, Any] = {}
    for frame in reversed(frames):
        if frame.f_code.co_name == "<module>":
            break
        values = {**frame.f_locals, **values}
        if not frame.f_code.co_name.startswith("<"):  # a comprehension is part of its function
            break
    try:
        return [
            (name, _Brief().repr(value)[:200].encode(errors="backslashreplace").decode())
            for name, value in values.items()
            if name.isidentifier() and not issubclass(type(value), _DEFINITIONS)
        ][:_MOST_VARIABLES]
    except Exception:  # the crash must be reported, with or without them
        return []
