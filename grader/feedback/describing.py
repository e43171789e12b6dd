"""Add to a diagnosis when the function is wrong, or what its wrong answers have in common."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.feedback.cases import Case
from grader.feedback.conditions import condition_of
from grader.feedback.failures import Explainer
from grader.feedback.formatting import format_value
from grader.feedback.patterns import pattern_in
from grader.feedback.properties import ANSWER
from grader.feedback.source import named_arguments, special_case_in
from grader.results.model import Diagnosis

BY_HAND = "Work through the failing case by hand."
FROM_THE_LAST_LINE = "Start from the line where it stopped."
NO_NAME = f"This matches no mistake that we know. {BY_HAND}"
_PARTIAL_FINDINGS = ("returns_none", "not_a_number", "wrong_shape")  # the others hold everywhere


def with_condition(found: Diagnosis, cases: Sequence[Case], explainer: Explainer) -> Diagnosis:
    """Return the diagnosis with its condition, if there is one, also at the start of its hint."""
    if found.kind == "finding" and found.name not in _PARTIAL_FINDINGS:
        return found
    try:
        return _described(found, cases, explainer)
    except Exception:  # an answer may be anything, and a hint must not cost the student a grade
        return found


def _described(found: Diagnosis, cases: Sequence[Case], explainer: Explainer) -> Diagnosis:
    # What a method returns depends on its object too, so its arguments would mislead.
    is_method = explainer.functions[found.function].method
    definition = None if is_method else explainer.definition(found.function)
    arguments = [
        named_arguments(definition, case.call.args, case.call.kwargs) if definition else {}
        for case in cases
    ]
    pattern = "" if found.kind == "finding" else pattern_in(cases, arguments)
    when = ""
    if not pattern or pattern.startswith("Where"):
        axes = _axes(found.function, list(arguments[0]), explainer)
        when = condition_of(cases, arguments, axes)
    if not (condition := f"{when} {pattern}".strip()):
        return found
    hint = BY_HAND if found.hint == NO_NAME else found.hint
    first, _, rest = hint.partition(". ")
    deed = first.partition(", it ")[2] or first.removeprefix("It ")  # "returns None", say
    if f" {deed} " in when:
        hint = rest
    if when and (asked := _what_is_asked(found.function, cases, explainer)):
        hint = f"{asked} {hint}" if "docstring" not in hint else asked
    return replace(found, condition=condition, hint=f"{condition} {hint}")


def without_general_advice(hint: str) -> str:
    """Return a hint without its last words on where to start, for when we know better."""
    return hint.removesuffix(NO_NAME).removesuffix(BY_HAND).removesuffix(FROM_THE_LAST_LINE).strip()


def _axes(function: str, arguments: list[str], explainer: Explainer) -> dict[str, tuple[str, ...]]:
    """Return the names of axes. An argument `loss` has those of the function `zero_one_loss`."""
    declared = {name: each.axes for name, each in explainer.config.functions.items() if each.axes}
    # The student may have renamed a parameter.
    own, stub = explainer.definition(function), explainer.stub_definition(function)
    pairs = zip(own.args.args, stub.args.args, strict=False) if own and stub else ()
    in_stub = {theirs.arg: ours.arg for theirs, ours in pairs}
    axes = {ANSWER: declared.get(function, ())}
    for argument in arguments:
        word = f"_{in_stub.get(argument, argument)}_"
        found = {names for name, names in declared.items() if word in f"_{name}_"}
        if len(found) == 1:
            axes[argument] = found.pop()
    return axes


def _what_is_asked(function: str, cases: Sequence[Case], explainer: Explainer) -> str:
    """Quote the docstring on a special case, if every wrong answer should have been that one."""
    rights = [case.right for case in cases if not case.is_right]
    answers = {format_value(r.value) if r and not r.raised else "" for r in rights}
    answer = answers.pop().removesuffix(".0")
    if answers or not answer or len(answer) > 10:
        return ""
    sentence = special_case_in(explainer.stub_definition(function), answer)
    return f'The docstring asks for {answer}: "{sentence}"' if sentence else ""
