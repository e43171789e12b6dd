"""Write the code that draws a number, or an array of them."""

import ast
import re

import numpy as np

from grader.authoring.from_solution.drawing import (
    Drawing,
    are_distinct,
    as_shown,
    items_of,
    literal,
    one_of,
    sums_to_one,
)
from grader.authoring.from_solution.evidence import Parameter, is_number, variable
from grader.authoring.from_solution.numbers import LABELS, ZEROS, landmarks, span_of, special_values
from grader.authoring.from_solution.sizes import Size, whole_numbers
from grader.testing.fair import NoAnswer, leaves, outcome_of

_SOUGHT = "x|target|value|val|item|element|elem|key|threshold|cutoff|query|needle|pivot|old"
_INDEXES = (
    "index|idx|i|j|pos|position|positive|label|cls|start|source|src|goal|dst|node|row|col|column"
    "|feature"
)
_PORTIONS = "k|m|n|window|width|size|lag|folds|count|top|batch"
_SORTED = (
    r"sorted|ascending|descending|(non-?)?(in|de)creas\w+|ordered|in order|chronological|monoton\w+"
    r"|never (falls?|rises?|grows?)|binary search|edges|bins"
)
DISTINCT = (
    r"distinct|unique|different|no (duplicates?|repeats?)|strictly \w+creasing|coins|ids|edges"
    r"|vocab\w*|no two|(at most|only) once"
)
MAY_LACK = r"missing|absent|unknown|unseen|not (in|found|occur|appear|present)|never (occur|pred)"


def number_code(drawing: Drawing, parameter: Parameter) -> str:
    """Return code for an argument that is one number. It may be an index or an item of another."""
    evidence = drawing.evidence
    name = parameter.name
    values = parameter.values
    if name in drawing.largest:
        return str(drawing.largest[name])
    alternatives = evidence.wording.about(name).alternatives()
    if set(values) <= set(alternatives):
        return as_shown([type(values[0])(each) for each in alternatives])
    holder = drawing.holder_of([[value] for value in values])
    if holder and holder.all_are(dict):
        return f"draw.one_of(rng, {variable(holder.name)})"
    limit = drawing.sizes.limits.get(name)
    if not limit and parameter.all_are(int) and parameter.is_called("label|cls|y_true"):
        return drawing.leave_unvaried(parameter)  # it may be 0 or 1, or just as well -1 or 1
    is_index = parameter.all_are(int) and parameter.is_called(_INDEXES) and drawing.sizes.all
    if drawing.forced and parameter.all_are(int):
        return as_shown([min(values, key=abs)])
    if is_index or (limit and 0 in values):
        limit = limit or _size_above(drawing, parameter, 1)
        if limit:
            return f"rng.randint({drawing.size(limit)})"
        return drawing.leave_unvaried(parameter)
    least = max(min(1, *values), int(span_of(parameter, evidence, True).low))
    if limit or (parameter.all_are(int) and parameter.is_called(_PORTIONS)):
        limit = limit or _size_above(drawing, parameter, 0)
        may_exceed = evidence.own.about(name).says(r"\b(fewer|shorter|exceeds?|(larg|great)er)")
        if limit:
            most = drawing.size(limit) + " + 2" * may_exceed
            if evidence.own.says(r"\bodd\b"):
                return f"draw.one_of(rng, range({least | 1}, {most} + 1, 2))"
            return f"draw.integers(rng, {least}, {most})"
    code = numbers_code(drawing, parameter, "")
    for other in drawing.drawn:
        is_alike = set(map(type, leaves(other.values))) == set(map(type, values))
        is_flat = len(drawing.sizes.of(other.name)) == 1 and not other.all_are(dict)
        if parameter.is_called(_SOUGHT) and is_alike and is_flat:
            items = variable(other.name) + ".tolist()" * other.all_are(np.ndarray)
            if not all(map(is_number, items_of(other.values))):
                continue
            if holder and evidence.own.says(r"\b(occurs|appears|is present|is) in \w+\."):
                return f"draw.one_of(rng, {items})"
            return f"draw.one_of(rng, [{code}] * (len({items}) + 1) + list({items}))"
    return code


def _size_above(drawing: Drawing, parameter: Parameter, margin: int) -> Size | None:
    """Return the longest size that, in every example, is at least the number plus `margin`."""
    found = []
    for size in drawing.sizes.all:
        pairs = zip(parameter.values, size.seen, strict=True)
        if all(0 <= value <= seen - margin for value, seen in pairs):
            found.append(size)
    return max(found, key=lambda size: size.seen, default=None)


def numbers_code(drawing: Drawing, part: Parameter, shape: str) -> str:
    """Return code for one number, or for an array of them."""
    evidence = drawing.evidence
    cells = leaves(part.values)
    more = f", {shape}" if shape else ""
    if all(type(cell) is bool for cell in cells):
        return f"rng.random_sample({shape}) < 0.5"
    low, high, is_whole, has_ends = span_of(part, evidence, is_lone=not shape)
    if not is_whole:
        shares = [each for each in evidence.parameters if each.all_are(float)]
        shares = [each for each in shares if max(each.values) < 1]
        is_share = part in shares and len(shares) > 1
        is_share = is_share and evidence.wording.about(part.name).says(r"\b(sum|add up)")
        if is_share or (part in shares and part.is_called("frac|fraction|ratio|size")):
            high = round(1 / (len(shares) + 1), 2)  # so that all can be rounded up
        code = f"draw.reals(rng, {low:g}, {high:g}{more}{', ends=True' * has_ends})"
        if low < 0 and evidence.own.says(r"overflow|\bstab(le|ility)|very large|thousands"):
            return f"{code} * draw.one_of(rng, [1, 1, 100])"
        special = [each for each in special_values(part, evidence) if low < each <= high]
        if special and not shape:
            return one_of([code, code, *map(repr, map(float, special))])
        near = [number for number in landmarks(evidence) if low < number < high]
        if near and not shape:
            return one_of([code, f"draw.integers(rng, {low + 1:.0f}, {high:.0f}, near={near})"])
        may_be_zero = evidence.wording.about(part.name).says(ZEROS) or 0 in cells
        if low == 0 and may_be_zero and not shape and not has_ends:
            return f"{code} if rng.rand() < 0.8 else 0.0"
        return code
    if shape and set(cells) == {-1, 1}:
        return f"rng.choice([-1, 1], {shape})"
    if not shape and part in evidence.parameters:
        high = _affordable(drawing, part, int(high))
        near = [number for number in landmarks(evidence) if number <= high]
        more = f", near={near}" if near else ""
    code = f"draw.integers(rng, {low:.0f}, {high:.0f}{more})"
    return code if all(type(cell) is int for cell in cells) else f"{code} * 1.0"


def _affordable(drawing: Drawing, parameter: Parameter, high: int) -> int:
    """Return how far a number can go before a slower right method, or int64, might give out."""
    evidence = drawing.evidence
    place = evidence.parameters.index(parameter)
    example = evidence.examples[0]
    shown = max(parameter.values)
    is_open = high == 10 and len(example) == 1 and not evidence.own.says(r"\b(10|ten)\b")
    for number in range(shown + 1, 51 if is_open else min(high, 50) + 1):
        try:
            case = (*example[:place], number, *example[place + 1 :])
            cells = leaves(outcome_of(evidence.function, case).answer)
        except NoAnswer as reason:
            if "long" in str(reason):
                return number - 1
            continue
        if len(cells) > 60 or any(type(cell) is int and cell > 50_000 for cell in cells):
            return max(number - 1, min(high, 6))
    return 50 if is_open else high


def table_code(drawing: Drawing, parameter: Parameter, sizes: list[Size]) -> str:
    """Return code for an array, or for a list of lists of numbers."""
    name = variable(parameter.name)
    code = array_code(drawing, parameter, sizes)
    tables = [np.array(value) for value in parameter.values if np.size(value)]
    described = drawing.evidence.may_have_to_be
    is_square = len(sizes) == 2 and sizes[0] is sizes[1]
    if is_square and all((table == table.T).all() for table in tables):
        is_definite = all(np.linalg.eigvalsh(table * 1.0).min() > -1e-9 for table in tables)
        if is_definite and described(parameter, r"cov\w*|sigma|(semi-?)?definite"):
            drawing.lines.append(f"{name} = {code}")
            code = f"{name} @ {name}.T + np.eye(len({name}), dtype=int)"
        elif described(parameter, r"symmetric|undirected|dist(ance)?s?|adj\w*|similarity"):
            drawing.lines.append(f"{name} = {code}")
            code = f"np.triu({name}) + np.triu({name}, 1).T"
    for half in ("triu", "tril"):
        is_half = is_square and all((getattr(np, half)(each) == each).all() for each in tables)
        if is_half and described(parameter, "triangular"):
            code = f"np.{half}({code})"
    has_ones = len(sizes) == 2 and all((table[:, 0] == 1).all() for table in tables)
    if has_ones and described(parameter, "bias|intercept|ones|1s"):
        drawing.lines.append(f"{name} = {code}")
        drawing.lines.append(f"{name}[:, 0] = 1")
        code = name
    is_hollow = is_square and not any(table.diagonal().any() for table in tables)
    if is_hollow and described(parameter, r"dist(ance)?s?|adj\w*|graph|diagonal"):
        drawing.lines.append(f"{name} = {code}")
        code = f"{name} - np.diag(np.diag({name}))"
    return code if parameter.all_are(np.ndarray) else as_list(code)


def array_code(drawing: Drawing, part: Parameter, sizes: list[Size], length: str = "") -> str:
    """Return code for an array of numbers with these sizes, or else of this length."""
    evidence = drawing.evidence
    values = part.values
    shape = ", ".join(map(drawing.size, sizes)) or length
    if len(sizes) > 1:
        shape = f"({shape})"
    about = evidence.wording.about(part.name)
    axes: list[int | None] = [None]
    if len(sizes) > 1:
        axes = [0, -1] if about.says("columns? (sum|of zeros)") else [-1, 0]
        axes.insert(0 if part.is_called("joint") else 2, None)
        is_one_hot = set(leaves(values)) == {0, 1} and about.says("one.hot")
        if is_one_hot and len(sizes) == 2:
            rows, columns = map(drawing.size, sizes)
            return f"np.eye({columns}, dtype=int)[rng.randint({columns}, size={rows})]"
    is_said = about.says(r"probab|distribution|stochastic|sums? to")
    is_said = is_said and float in map(type, leaves(values))
    for axis in axes:
        if sums_to_one(values, axis, is_said) and not about.says("need not (sum|add)|unnormali"):
            drawing.at_least_two.update(sizes if axis is None else [sizes[axis]])
            has_zeros = 0 in leaves(values) or evidence.wording.says(
                r"(exactly|be|probability|hold|contain) (0|zeros?)\b|zero[- ](prob|entr)"
                r"|zeros (are|can|may)|\b0 ?\*? ?log"
            )
            has_zeros = has_zeros and not about.says("positive|above 0|strictly")
            along = "" if axis is None else f", axis={axis}"
            return f"draw.probabilities(rng, {shape}{along}{', zeros=True' * has_zeros})"
    if part.name in drawing.largest:
        return f"np.minimum(rng.randint(9, size={shape}), {drawing.largest[part.name]})"
    if drawing.forced and whole_numbers(values) and max(leaves(values)) < 9 and len(sizes) == 1:
        return f"np.resize({literal(sorted(set(leaves(values))))}, {shape})"
    limit = drawing.sizes.limits.get(part.name)
    is_whole = whole_numbers(values)
    if len(sizes) == 1 and is_whole and evidence.may_have_to_be(part, "permutation|perm"):
        first = min(leaves(values))
        if all(sorted(value) == list(range(first, first + len(value))) for value in values):
            return f"rng.permutation({shape}) + {first}"
    if limit and part.is_called("indices|indexes|positions") and are_distinct(values):
        return f"np.unique(rng.randint({drawing.size(limit)}, size={shape}))"
    is_labels = part.is_called(LABELS) and whole_numbers(values) and min(leaves(values)) == 0
    if len(sizes) == 1 and (limit or is_labels):
        classes = drawing.size(limit) if limit else max(*leaves(values), 1) + 1
        return f"draw.labels(rng, {classes}, {shape}{_each_class(drawing, part)})"
    if limit:
        return f"rng.randint({drawing.size(limit)}, size={shape})"
    code = numbers_code(drawing, part, shape)
    if len(sizes) > 1:
        return code
    if must_be_distinct(drawing, part, DISTINCT):
        code = re.sub(r"^(draw.*)", r"rng.permutation(np.unique(\1))", code)
    if is_sorted(drawing, part, reverse=False):
        return f"np.sort({code})"
    if is_sorted(drawing, part, reverse=True):
        return f"np.sort({code})[::-1].copy()"
    return code


def _each_class(drawing: Drawing, part: Parameter) -> str:
    """Every class occurs, as in the examples, unless the docstring says that one may not."""
    wording = drawing.evidence.own
    if wording.says(r"(both|every|each|all) \w+ (occur|appear|(is|are) present|has at least)"):
        return ", each=True"
    has_all = all(len(set(value)) > max(value, default=0) > 0 for value in part.values)
    if not has_all or wording.says(MAY_LACK):
        return ""
    return ", each=low > 0"


def must_be_distinct(drawing: Drawing, part: Parameter, words: str) -> bool:
    """Where the solution leaves out the repeats itself, "distinct" is said of the answer."""
    evidence = drawing.evidence
    if part.name not in evidence.unclear and evidence.applies("set|unique|fromkeys", part):
        return False
    return are_distinct(part.values) and evidence.may_have_to_be(part, words)


def is_sorted(drawing: Drawing, part: Parameter, reverse: bool) -> bool:
    """Say whether the examples are sorted, and not by chance."""
    evidence = drawing.evidence
    try:
        if any(list(value) != sorted(value, reverse=reverse) for value in part.values):
            return False
    except (TypeError, ValueError):
        return False
    if evidence.uses("bisect.*|searchsorted|interp|digitize") and not evidence.uses("sort.*"):
        return True
    sorts_it = evidence.applies("sorted|sort", part)
    for callee in evidence.code[1:]:  # it may be handed on to a function that needs it so
        if not sorts_it and re.search(_SORTED, ast.get_docstring(callee) or ""):
            return True
    is_sorted_here = evidence.uses("sort|sorted|argsort|unique")
    is_said = evidence.own.says(
        rf"(two|a|the|is|are) sorted|\b(already|each|both|{part.name}( is| are)?|given"
        rf"|comes?|must be)(,| is| are)? (in )?({_SORTED})"
    )
    is_sorted_here = is_sorted_here and part.name not in evidence.unclear
    if is_sorted_here or sorts_it:
        return is_said and not evidence.own.says("not (be |necessarily )?sorted|unsorted|any order")
    if max(map(len, part.values)) < 3:  # two items are always in one order or the other
        return evidence.is_described_as(part, _SORTED)
    return evidence.may_have_to_be(part, _SORTED)


def as_list(array: str) -> str:
    """Return code that turns an array into lists."""
    is_call = isinstance(ast.parse(array, mode="eval").body, ast.Call | ast.Name)
    return f"{array}.tolist()" if is_call else f"({array}).tolist()"
