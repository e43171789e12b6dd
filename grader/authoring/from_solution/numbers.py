"""Choose the range from which a number, or the cells of a list, are drawn."""

import ast
import math
from typing import NamedTuple

import numpy as np

from grader.authoring.from_solution.evidence import Evidence, Parameter, is_table
from grader.testing.fair import leaves

LABELS = (
    r"labels?|class(es)?|ys?|rule|decisions?|pred\w*|true|truth|actual|targets|assignments?"
    r"|clusters?|outcomes?|states?|bits|mask|grid|board|ratings?|rolls|dice"
)
# Nothing in these names keeps a number from being negative.
_ANY_NUMBER = (
    r"xs?|ys|[abuvw]|values?|numbers|nums|data|lst|list|tup|seq|sequence|items|arr|array|matrix|mat"
    r"|points?|logits|log|features|means?|mu|vec|vector|samples|target|query|centroids|centers"
    r"|coeffs|coefficients|z|theta|left|right|first|second|signal|series"
    r"|payoffs?|utility|utilities|rewards?"
)
_NOT_SIGNED = "[ab]|left|right|n|num"  # as a lone whole number
_NO_NEGATIVES = (
    r"positive|non-?negative|(not|never|n't|no|none is|neither \w+ is)( be)? negative|natural"
    r"|probabilit|counts\b|digit|>=? ?0|≥ ?0|0 <|(at least|above|than) (0|zero)|frequenc|prices?\b"
    r"|whole number|\bages?\b|lengths|heights|weights|amounts?\b"
)
_NEGATIVES = (
    r"\b((may|can|might) (be|contain|hold|include)|possibly|including|positive,? (\w+ )?(or|and))"
    r"( \w+ or)? negative\b(?! class)|\bnegative (\w+ )?(is|are) (allowed|fine|possible)"
    r"|^a negative \w+ \w+s\b"
)
ZEROS = (
    r"non-?negative|not negative|>= ?0|≥ ?0|0 <=|at least (0|zero)|(or|be|exactly) (0|zero)\b"
    r"|\b(0|zero) or more"
)
_AMOUNTS = r"costs?|smoothing|scale|sigma|stds?|delta|lam|lambda|price|radius|temperature|penalty"
_LARGEST = {"months?": 12, "days?": 28, "hours?": 23, "minutes?|seconds?": 59, "base": 10}


class Span(NamedTuple):
    """Where numbers may lie."""

    low: float
    high: float
    is_whole: bool
    has_ends: bool = False  # floats may be just `low` or `high`


def span_of(part: Parameter, evidence: Evidence, is_lone: bool) -> Span:
    """Return a range that holds the examples' numbers, and goes only where the docstring allows."""
    cells = [cell for cell in leaves(part.values) if math.isfinite(cell)]
    is_whole = all(isinstance(cell, int) for cell in cells)
    says_float = "float" in part.annotation and "int" not in part.annotation.replace("point", "")
    if says_float and not (part.is_called(LABELS) and set(cells) <= {-1, 0, 1}):
        is_whole = False
    elif not is_lone and set(cells) == {0, 1} and (part.is_called(LABELS) or len(cells) > 5):
        is_whole = True
    span = _around(cells, part, evidence, is_whole, is_lone)
    return _as_stated(span, cells, part, evidence, is_lone)


def _around(
    cells: list[float], part: Parameter, evidence: Evidence, is_whole: bool, is_lone: bool
) -> Span:
    least = min(cells)
    most = max(cells)
    about = evidence.wording.about(part.name)
    if is_whole and not is_lone and (part.is_called(LABELS) or set(cells) <= {0, 1}):
        return Span(min(least, 0) if most <= 1 else least, max(most, 1), True)
    reach = max(abs(least), abs(most), *_limits_in_code(part, evidence))
    high = min(10 ** math.ceil(math.log10(reach or 1)), max(10, math.ceil(3 * reach)))
    is_free = part.is_called(_ANY_NUMBER) and not (evidence.own + about).says(_NO_NEGATIVES)
    has_a_sign = evidence.applies("f?abs|sign", part) and not about.says(_NO_NEGATIVES)
    if is_whole and is_lone and part.is_called("n") and evidence.uses("random|default_rng"):
        return Span(min(max(least, 2), 10), max(high, 50), True)  # enough for chance to show
    if is_whole and is_lone:
        is_free = is_free and len(evidence.parameters) > 1 and not part.is_called(_NOT_SIGNED)
    is_signed = least < 0 or is_free or has_a_sign
    is_signed = is_signed or (about.says(_NEGATIVES) and not about.says("raise"))
    if about.says(rf"\b{part.name} (is|may be|can be) any (integer|real|number)"):
        is_signed = True
        high = max(high, 60)
    if is_whole or is_signed or (most >= 1 and part.is_called(_AMOUNTS)):
        high = max(high, 10)
    if most < 0 or (least < 0 == most and part.is_called("log")):
        return Span(-high, -1 if is_whole else 0, is_whole)
    if is_signed:
        return Span(-high, high, is_whole)
    if not is_whole:
        return Span(0, max(high, 1), False)
    for words, largest in _LARGEST.items():
        if part.is_called(words) and most <= largest:
            return Span(min(least, 2 if words == "base" else 1), largest, True)
    has_zero = least == 0 or _may_be_zero(part, evidence)
    is_counts = not is_lone and is_table(part.values) and np.ndim(part.values[0]) > 1
    if has_zero or (is_counts and not about.says("positive (int|num|entr)")):
        return Span(0, high, True)
    if is_lone and len(evidence.parameters) == 1 and not evidence.own.says(r"positive|natural"):
        return Span(min(least, 2), high, True)  # 1 has no proper divisor, no prime factor, ...
    return Span(least // 2 if least > 1000 else 1, high, True)


def _may_be_zero(part: Parameter, evidence: Evidence) -> bool:
    """Where anything is said to be positive, the words for zero must stand next to this name."""
    name = part.name
    wording = evidence.own + evidence.wording.about(name)
    if wording.says(rf"\b{name}\S* (is|are|lies?) (between|from) 0 "):
        return True
    if not evidence.own.says(r"(?<!false )(?<!true )\bpositive\b(?! class)"):
        return wording.says(ZEROS)
    others = "|".join(each.name for each in evidence.parameters)
    between = rf"(?:(?!\b(?:{others}|positive)\b)[^.;]){{0,30}}"
    return wording.says(rf"\b{name}\b{between}(?:{ZEROS})|(?:{ZEROS}) (\w+ )?{name}\b")


def _as_stated(
    span: Span, cells: list[float], part: Parameter, evidence: Evidence, is_lone: bool
) -> Span:
    """A range that is said of this parameter is taken. Any other can only narrow."""
    about = evidence.wording.about(part.name)
    if is_lone and len(evidence.parameters) == 1:
        about += evidence.own
    low, high, is_whole, has_ends = span
    for stated in (about + evidence.own).ranges():
        if not stated.low <= min(cells) <= max(cells) <= stated.high:
            continue
        margin = 1 if is_whole and stated.is_open else 0
        low = max(low, min(stated.low + margin, *cells))
        high = min(high, max(stated.high - margin, *cells))
        if is_lone and stated in about.ranges() and stated.high <= 100 * high:
            low = min(stated.low + margin, *cells)
            high = max(stated.high - margin, *cells)
        is_closed = (about + evidence.own).says(r"inclusive|included|\[0, ?1\]|<= \w+ <=")
        has_ends = is_closed and not stated.is_open and (low, high) == stated[:2]
        break
    least, most, is_allowed = about.bounds_of(part.name)
    if least is not None and least <= min(cells):
        low = least + (is_whole and not is_allowed)
    if most is not None and max(cells) <= most:
        high = min(high, max(most - is_whole, *cells))
    return Span(low, max(high, low + 1) if high <= low else high, is_whole, has_ends)


def _limits_in_code(part: Parameter, evidence: Evidence) -> list[float]:
    """Return a little more than each number with which the solution compares the parameter."""
    limits = []
    for node in evidence.nodes:
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            if part.name in map(ast.unparse, sides):
                limits += [1.01 * number for number in _constants(sides) if 1 < number != 100]
    return limits


def special_values(part: Parameter, evidence: Evidence) -> list[float]:
    """Return 1 for `if rho == 1`."""
    found = []
    for node in evidence.nodes:
        match node:
            case ast.Compare(ast.Name(part.name), [ast.Eq()], others):
                found += _constants(others)
    return found


def landmarks(evidence: Evidence) -> list[int]:
    """Return the whole numbers at which the solution's answer may change, as 90 or 400."""
    found = set()
    for node in evidence.nodes:
        match node:
            case ast.Compare(left, _, others):
                found.update(_constants([left, *others]))
            case ast.BinOp(_, ast.Mod(), right):
                found.update(_constants([right]))
            case ast.Tuple(parts):
                found.update(_constants(parts))
    return sorted(int(number) for number in found if number > 2 and number % 1 == 0)


def _constants(nodes: list[ast.expr]) -> list[float]:
    values = [node.value for node in nodes if isinstance(node, ast.Constant)]
    return [value for value in values if isinstance(value, int | float)]
