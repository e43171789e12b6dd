"""Write the function that draws one function's arguments, as source code for `cases.py`.

Each argument is drawn like its examples, and keeps what holds of all of them. Whatever has a form
that cannot be told from examples, such as a date, is only ever one of the examples' values.
"""

import ast
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from grader.authoring.from_solution.arrays import (
    MAY_LACK,
    number_code,
    table_code,
)
from grader.authoring.from_solution.conditions import always_holds
from grader.authoring.from_solution.containers import value_code
from grader.authoring.from_solution.drawing import (
    Drawing,
    are_distinct,
    as_shown,
    literal,
)
from grader.authoring.from_solution.evidence import (
    CannotDraft,
    Evidence,
    Parameter,
    is_table,
    variable,
)
from grader.authoring.from_solution.numbers import span_of
from grader.authoring.from_solution.sizes import Axis, whole_numbers
from grader.authoring.from_solution.texts import text_code

SEEDS = "seed|rng|random_state|generator"
_TOLERANCES = "tol|tolerance|eps|epsilon|atol|rtol"
_SETTINGS = r"max_iter\w*|axis|ddof|h|dx|sep|separator|delimiter"
_DROPPED = "This case is dropped."


def generator_source(
    drawing: Drawing, conditions: Sequence[str] = (), kept: Mapping[str, str] | None = None
) -> str:
    """Return `def NAME(rng, low, high)`, which draws one case with sizes in that range.

    It drops a case that breaks a condition. The parameters in `kept` take their examples'
    values, each for the reason given.
    """
    parameters = drawing.evidence.parameters
    kept = kept or {}
    # A lone value may be one of a container's, so containers come first.
    in_turn = sorted(parameters, key=_turn)
    shown = [each for each in in_turn if each.name in kept]
    _draw(drawing, shown)
    if shown:
        _keep(drawing, shown, dict.fromkeys(kept.values()))
    _draw(drawing, [each for each in in_turn if each not in shown])
    _keep_order(drawing, kept)
    for condition in conditions:
        broken = ast.unparse(ast.parse(f"not ({condition})"))  # without needless brackets
        drawing.lines += [f"if {broken}:", f'    raise ValueError("{_DROPPED}")']
    names = [variable(parameter.name) for parameter in parameters]
    result = f"({names[0]},)" if len(names) == 1 else ", ".join(names)
    lines = []
    for size, name in drawing.size_names.items():
        if re.search(rf"\b{name}\b", " ".join([*drawing.lines, result])):
            lines.append(f"{name} = {drawing.drawn_size(size)}")
    lines += [*drawing.lines, f"return {result}"]
    heading = f"def {function_name(drawing.evidence.name)}(rng, low, high):"
    if conditions:
        heading = f"@draw.again_if_dropped\n{heading}"
    return "\n    ".join([heading, *lines])


def _draw(drawing: Drawing, parameters: list[Parameter]) -> None:
    for parameter in parameters:
        try:
            code = _argument(drawing, parameter)
        except CannotDraft as kind:
            raise CannotDraft(f"`{parameter.name}` takes {kind}, which is no plain data") from None
        if code != variable(parameter.name):
            drawing.lines.append(f"{variable(parameter.name)} = {code}")
        drawing.drawn.append(parameter)


def _keep(drawing: Drawing, shown: list[Parameter], reasons: Iterable[str]) -> None:
    """Replace what was drawn, in a way that staff can undo by deleting one line."""
    drawing.lines += [f"# The docstring says: {reason}" for reason in reasons]
    drawing.lines.append("# If what is drawn above is always like that, delete the next line.")
    values = list(zip(*(each.values for each in shown), strict=True))
    code = as_shown(values if len(shown) > 1 else shown[0].values)
    drawing.lines.append(f"{', '.join(variable(each.name) for each in shown)} = {code}")
    names = {each.name for each in shown}
    others_follow = len(shown) < len(drawing.evidence.parameters)
    for size in drawing.sizes.all:
        ours = [axis for axis in size.axes if axis.parameter in names]
        is_needed = others_follow or size in drawing.sizes.limits.values()
        if ours and is_needed and size.fixed is None and ours[0].number >= 0:
            name = variable(ours[0].parameter)
            length = f"np.shape({name})[{ours[0].number}]" if ours[0].number else f"len({name})"
            drawing.lines.append(f"{drawing.size(size)} = {length}")


def needed_by(drawing: Drawing, name: str) -> list[str]:
    """Return the parameters without whose values this one's mean nothing."""
    found = []
    own = _lines_that_set(drawing, variable(name))
    for other in drawing.evidence.parameters:
        if re.search(rf"\b{variable(other.name)}\b", own):
            found.append(other.name)
    if name in drawing.sizes.limits:
        found += [axis.parameter for axis in drawing.sizes.limits[name].axes]
    return found


def _argument(drawing: Drawing, parameter: Parameter) -> str:
    values = parameter.values
    sizes = drawing.sizes.of(parameter.name)
    if parameter.is_called(SEEDS):
        return _seed(parameter)
    is_a_setting = parameter.is_called(_SETTINGS) or is_a_tolerance(parameter)
    if is_a_setting and not sizes:
        return as_shown(values)
    if sizes and Axis(parameter.name, -1) in sizes[0].axes:
        return drawing.size(sizes[0])
    if parameter.all_are(str):
        return text_code(drawing, parameter, drawing.size(sizes[0]))
    if parameter.is_a_number:
        return number_code(drawing, parameter)
    if is_table(values):
        return table_code(drawing, parameter, sizes)
    return value_code(drawing, parameter, drawing.size(sizes[0]) if sizes else "")


def _keep_order(drawing: Drawing, kept: Mapping[str, str]) -> None:
    """Keep `lower <= upper` or `successes <= trials`, where every example has it."""
    evidence = drawing.evidence
    numbers = [each for each in evidence.parameters if each.is_a_number]
    numbers = [each for each in numbers if not drawing.sizes.of(each.name)]
    for small, large in itertools.permutations(numbers, 2):
        if not all(a <= b for a, b in zip(small.values, large.values, strict=True)):
            continue
        is_said = evidence.wording.says(
            rf"\b{small.name} (<=?|≤|is (at most|less than|below)) {large.name}\b"
            rf"|\b{small.name}\b.{{0,20}} (out of|of|in|from) (the )?{large.name}\b"
        )
        is_range = small.is_called("lo|low|lower|min|start|left|a|begin") and large.is_called(
            "hi|high|upper|max|end|stop|right" + "|b" * evidence.own.says("interval|from a")
        )
        is_part = large.all_are(int) and (large.name == "n" or large.is_called("total|trials"))
        one = variable(small.name)
        other = variable(large.name)
        if small.name in kept or (large.name in kept and not is_part):
            continue
        if is_part and small.all_are(int) and not small.is_called(SEEDS + "|base|x"):
            least = min(1, *small.values) if not evidence.own.says("0 <=") else 0
            drawing.lines = [line for line in drawing.lines if not line.startswith(f"{one} = ")]
            drawing.lines.append(f"{one} = draw.integers(rng, {least}, {other})")
        elif is_said or is_range:
            drawing.lines.append(f"{one}, {other} = sorted([{one}, {other}])")


def own_conditions(drawing: Drawing) -> list[str]:
    """Return code for what every example meets, and what the draws above may yet break."""
    evidence = drawing.evidence
    proposed = []
    for one, other in itertools.permutations(evidence.parameters, 2):
        first = variable(one.name)
        second = variable(other.name)
        sizes = drawing.sizes.of(one.name)
        # A number that is always one more than the largest label may count the classes.
        largest = [max(whole_numbers(value) or [-2]) + 1 for value in one.values]
        is_free = len(sizes) == 1 and one.name not in drawing.sizes.limits
        if is_free and other.all_are(int) and other.values == largest:
            proposed.append(f"max({first}, default=0) < {second}")
        is_as_long = is_free and sizes == drawing.sizes.of(other.name)[:1]
        if is_as_long and _may_change_length(drawing, first):
            proposed.append("len({}) == len({})".format(*sorted([first, second])))
        if _are_classes(one, other, evidence):
            proposed.append("set({}) == set({})".format(*sorted([first, second])))
    least = evidence.own.least_size()
    for parameter in evidence.parameters:
        if least > 1 and _may_change_length(drawing, variable(parameter.name)):
            proposed.append(f"len({variable(parameter.name)}) >= {least}")
        if parameter.all_are(str) and evidence.uses("r?(split|partition|find|index)"):
            marks = sorted(each for each in evidence.constants if isinstance(each, str) and each)
            proposed += [f"{literal(mark)} in {variable(parameter.name)}" for mark in marks]
        sizes = drawing.sizes.of(parameter.name)
        if sizes and not parameter.is_a_number and not drawing.may_be_empty(sizes[0]):
            proposed.append(f"len({variable(parameter.name)}) > 0")
        if parameter.is_a_number and span_of(parameter, evidence, is_lone=True).low >= 0:
            proposed.append(f"{variable(parameter.name)} >= 0")
    return [code for code in proposed if always_holds(code, evidence)]


def _are_classes(one: Parameter, other: Parameter, evidence: Evidence) -> bool:
    """If the solution lists the classes itself, it is open which count where only one has them."""
    for each in (one, other):
        if not each.all_are(list, tuple, np.ndarray) or are_distinct(each.values):
            return False
    return evidence.uses("set|unique|union1d") and not evidence.own.says(MAY_LACK)


def _may_change_length(drawing: Drawing, name: str) -> bool:
    """Distinct items are drawn by leaving out the repeats, for example."""
    return bool(re.search(r"unique|distinct|including|\bset\(", _lines_that_set(drawing, name)))


def _lines_that_set(drawing: Drawing, name: str) -> str:
    return " ".join(line for line in drawing.lines if line.startswith(f"{name} = "))


def is_a_tolerance(parameter: Parameter) -> bool:
    """A risk tolerance of 200 is none."""
    is_small = parameter.all_are(float) and max(parameter.values) <= 0.01
    return is_small and parameter.is_called(_TOLERANCES)


def function_name(name: str) -> str:
    """Return the name of a function's generator."""
    return f"for_{name}"


def _seed(parameter: Parameter) -> str:
    seed = "rng.randint(1000)"
    kind = type(parameter.values[0]).__name__
    if kind == "Generator":
        return f"np.random.default_rng({seed})"
    if kind == "RandomState":
        return f"np.random.RandomState({seed})"
    if kind == "Random":
        return f"random.Random({seed})"
    if "Generator" in parameter.annotation and "int" not in parameter.annotation:
        return f"np.random.default_rng({seed})"
    return f"draw.one_of(rng, [0, {seed}, {seed}])"


def _turn(parameter: Parameter) -> int:
    if parameter.all_are(dict):
        return 0
    return 2 if parameter.all_are(int, float, str, bool) else 1
