"""Describe one failure from the student's side: their call, their lines, their prints."""

import errno
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader.course.config import AssignmentConfig, FunctionConfig
from grader.course.submission import Submission
from grader.feedback.formatting import clip, format_call, shown, side_by_side, tidy_picture
from grader.feedback.notices import failed_star_import, frame_at, why_missing
from grader.results.model import Failure, Shown
from grader.sandbox.connection import WorkerEnded
from grader.sandbox.launching import OutOfTime
from grader.sandbox.link import Call, Missing, Refused, call_behind
from grader.sandbox.loading import Loaded
from grader.sandbox.objects import text_of
from grader.testing.assertions import ChangedArguments, Mismatch, Mistake
from grader.testing.numbers import DEFAULT

_MOST_MESSAGE = 1500
_ADVICE = {
    "NameError": "Check the spelling, and that the file imports or defines it.",
    "RecursionError": "It calls itself without end: check when it should stop.",
    "SystemExit": "Return a value instead of calling exit().",
    "NotImplementedError": "Some of the code that it runs is not written yet.",
}


class Comparison(NamedTuple):
    """The two sides of a failed `assert left == right`."""

    operator: str
    left: Any
    right: Any


class Evidence(NamedTuple):
    """A failure, with the raw facts that a diagnosis needs."""

    failure: Failure
    error: BaseException
    call: Call | None


@dataclass(frozen=True)
class Explainer:
    """What is needed to explain the failures of one submission."""

    submission: Submission
    loaded: Loaded
    config: AssignmentConfig
    keys: Mapping[str, str]  # function: `module:name`
    drawings: Mapping[str, Callable[..., object]]

    def is_untouched(self, function: str) -> bool:
        """Say whether a function is still the stub's."""
        definition = self.loaded.definitions.get(self.keys.get(function, ""))
        return definition is not None and definition.untouched

    def why_missing(self, key: str) -> str:
        """Explain why `module:name` does not exist."""
        return why_missing(key, self.loaded, self.submission, list(self.keys.values()))

    def explain(
        self, error: BaseException, last_call: Call | None, comparison: Comparison | None
    ) -> Evidence:
        """Describe what a test raised. Nothing here comes from the test's source."""
        call = call_behind(error) or last_call
        if isinstance(error, Missing):
            return Evidence(Failure(self.why_missing(error.key)), error, None)
        if call and call.error is error:
            failure = Failure(self._raised(call, error))
            if call.expected:
                failure = replace(failure, expected=shown(call.expected[0]))
        elif isinstance(error, Mismatch):
            failure = self._mismatch(error, call)
        elif isinstance(error, ChangedArguments):
            failure = _changed_arguments(error, call)
        else:
            failure = _test_failure(error, call, comparison)
        if call:
            failure = replace(
                failure,
                call=format_call(call.name, call.args, call.kwargs),
                frames=[frame_at(self.submission, *frame) for frame in call.frames],
                printed=clip(call.printed, self.config.limits.output_characters),
            )
        message = clip(failure.message, _MOST_MESSAGE)
        return Evidence(replace(failure, message=message), error, call)

    def _raised(self, call: Call, error: BaseException) -> str:
        if isinstance(error, WorkerEnded):
            return f"{call.name} {error}"
        if isinstance(error, Refused):
            return str(error)
        kind = type(error).__name__
        text = clip(vars(error).get("_text") or text_of(error), 600).rstrip(".")
        advice = _ADVICE.get(kind, "")
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            limit = max(self.config.limits.memory_mb, self.config.limits.reply_mb)
            advice = f"Your files together have a limit of {limit} MB."
        undefined = re.match(r"name '(\w+)' is not defined", text)
        if undefined:
            advice = failed_star_import(self.loaded, self.submission) or advice
        for key in self.keys.values():
            if undefined and key.endswith(f":{undefined[1]}") and not self.loaded.defines(key):
                advice = self.why_missing(key)
        return f"{call.name} raised {kind}{': ' * bool(text)}{text}. {advice}".strip()

    def _mismatch(self, error: Mismatch, call: Call | None) -> Failure:
        found = error.found
        name = call.name if call else "Your code"
        message = f"{name} {found.problem}."
        if found.part:
            message = f"In part {found.part} of its result, {message}"
        if error.actual is None:
            message += _advice_on_none(call)
        actual, expected, differing = side_by_side(found.actual, found.expected, error.tolerance)
        axes = self.config.functions.get(name, FunctionConfig()).axes
        picture = None
        if call and call.value is error.actual and name in self.drawings:
            try:
                picture = tidy_picture(self.drawings[name](call.args, error.expected, error.actual))
            except Exception:  # a drawing need not cope with every wrong answer
                picture = None
        fits = expected.table is not None and len(axes) == _dimensions(found.expected)
        return Failure(
            message, "", expected, actual, differing, axes if fits else (), picture=picture
        )


def _dimensions(value: Any) -> int:
    return getattr(value, "ndim", None) or 1 + isinstance(value[0], list | tuple)


def _advice_on_none(call: Call | None) -> str:
    if call and call.printed:
        return " It prints, but printing is not returning: use `return`."
    return " Is a `return` missing?"


def _changed_arguments(error: ChangedArguments, call: Call | None) -> Failure:
    after, before, differing = side_by_side(error.found.actual, error.found.expected, DEFAULT)
    position = re.match(r"\[(\d+)", error.found.part)
    return Failure(
        f"{call.name if call else 'Your code'} gave the right answer but changed its argument "
        f"number {int(position[1]) + 1 if position else 1}, shown here as it was and as it was "
        "left. Work on a copy: `x /= 2` and `x[0] = 1` alter the caller's array.",
        expected=before,
        actual=after,
        differing=differing,
    )


def _test_failure(error: BaseException, call: Call | None, sides: Comparison | None) -> Failure:
    returned = shown(call.value) if call and call.error is None else None
    if isinstance(error, Mistake):
        return Failure(error.evidence, actual=returned, picture=tidy_picture(error.picture))
    if isinstance(error, OutOfTime):
        return Failure("The test could not finish in time with your code's answers.")
    text = text_of(error).strip()
    if not isinstance(error, AssertionError) and isinstance(error, Exception):
        message = f"The test stopped with {type(error).__name__}: {text}."
    else:
        # pytest appends the failed expression, which is the test's source.
        own_words, *expression = re.split(r"(?:^|\n)\s*assert ", text, maxsplit=1)
        message = own_words.strip() or "The result is not what this test expects."
        if sides and expression:
            return _compared(message, call, sides)
    if call and call.error is None and call.value is None:
        message += f"\n{call.name} returned None.{_advice_on_none(call)}"
    return Failure(message, actual=returned)


def _compared(message: str, call: Call | None, sides: Comparison) -> Failure:
    operator, theirs, ours = sides
    if call and call.value is ours and call.value is not theirs:
        theirs, ours = ours, theirs
        operator = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "in": "holding"}.get(
            operator, operator
        )
    if call and theirs is None:
        message += f"\n{call.name} returned None.{_advice_on_none(call)}"
    actual, expected, differing = side_by_side(theirs, ours, DEFAULT)
    if operator not in ("==", "is"):
        expected, differing = Shown(f"a value {operator} {expected.text}"), []
    return Failure(message, expected=expected, actual=actual, differing=differing)
