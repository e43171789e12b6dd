"""Write the code that draws a list, a record, a dict or a graph."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grader.authoring.from_solution.arrays import (
    DISTINCT,
    MAY_LACK,
    array_code,
    as_list,
    is_sorted,
    must_be_distinct,
    numbers_code,
)
from grader.authoring.from_solution.drawing import (
    Drawing,
    are_distinct,
    as_shown,
    items_of,
    literal,
    one_of,
    plain_list,
    sums_to_one,
)
from grader.authoring.from_solution.evidence import Parameter, is_number, variable
from grader.authoring.from_solution.sizes import NO_CHANCE, is_record
from grader.authoring.from_solution.texts import FORMATTED, vocabulary
from grader.testing.fair import leaves


def value_code(drawing: Drawing, part: Parameter, length: str = "") -> str:
    """Return code for any value like the examples'. A container has `length` items."""
    values = part.values
    present = [value for value in values if value is not None]
    if present and len(present) < len(values):
        code = value_code(drawing, replace(part, values=present), length)
        return one_of([code, code, "None"])
    if all(map(is_number, values)):
        return numbers_code(drawing, part, "")
    if part.all_are(str):
        return f"draw.one_of(rng, {vocabulary(drawing, part, values)})"
    if _is_a_nest(values):
        cells = leaves(values)
        code = f"draw.nest(rng, {min(*cells, 1)}, {max(*cells, 9)})"
        return one_of([code, code, *(literal(each) for each in values if type(each) is int)][:3])
    if is_record(part):
        return _record(drawing, part, {})
    if not part.all_are(dict) and not part.all_are(list, tuple, set, np.ndarray):
        return as_shown(values)
    if not items_of(values) or any(getattr(value, "ndim", 1) != 1 for value in values):
        return drawing.leave_unvaried(part)
    if not length:
        lengths = set(map(len, values))
        is_even = len(lengths) == 1 and len(values) > 1
        length = str(max(lengths)) if is_even else f"rng.randint({min(1, *lengths)}, 5)"
    if part.all_are(dict):
        return _dictionary(drawing, part, length)
    code = _list(drawing, part, length)
    kinds = {list: "list", tuple: "tuple", set: "set", np.ndarray: "np.array"}
    makers = list(dict.fromkeys(kinds[type(value)] for value in values))
    return code if makers == ["list"] else f"{one_of(makers)}({code})"


def _list(drawing: Drawing, part: Parameter, length: str) -> str:
    evidence = drawing.evidence
    lists = replace(part, values=[plain_list(value) for value in part.values])
    items = replace(part, values=items_of(lists.values), annotation=_inner(part.annotation))
    sizes = drawing.sizes.of(part.name) if part in evidence.parameters else []
    holder = drawing.holder_of(lists.values) if sizes else None
    is_distinct = part.all_are(set) or must_be_distinct(drawing, lists, DISTINCT + "|names")
    if are_distinct(lists.values) and max(map(len, lists.values)) >= NO_CHANCE:
        is_distinct = True
    distinct = ", distinct=True" * is_distinct
    is_keys = holder and (holder.all_are(dict) or items.all_are(str))
    if holder and is_keys and not evidence.own.says(MAY_LACK):
        return f"draw.some_of(rng, {variable(holder.name)}, {length}{distinct})"
    if all(map(is_number, items.values)):
        return as_list(array_code(drawing, lists, sizes, length))
    if items.all_are(str):
        is_formatted = evidence.is_described_as(part, FORMATTED + "|postfix|rpn|operators?")
        if is_formatted and not all(item.isalpha() for item in items.values):
            return drawing.leave_unvaried(lists)
        words = vocabulary(drawing, part, items.values)
        code = f"draw.some_of(rng, {words}, {length}{distinct})"
        held = drawing.held_by(lists) if sizes else None
        if held:
            code = f"draw.including(rng, {variable(held.name)}, {code})"
    elif part.name in drawing.sizes.limits and {len(item) for item in items.values} == {2}:
        nodes = drawing.size(drawing.sizes.limits[part.name])
        pairs = f"[(a, b) for b in range({nodes}) for a in range(b)]"
        code = f"draw.some_of(rng, {pairs}, {length}, distinct=True)"
    elif items.all_are(list) and _hold_other_kinds(items.values):  # such as [words, their sounds]
        return drawing.leave_unvaried(lists)
    elif is_record(items) or _has_fields(drawing, items):
        code = _records(drawing, lists, items, length)
    else:
        code = f"[{value_code(drawing, items)} for _ in range({length})]"
    return f"sorted({code})" if is_sorted(drawing, lists, reverse=False) else code


def _hold_other_kinds(lists: list[list[Any]]) -> bool:
    kinds = {frozenset(isinstance(item, str) for item in each) for each in lists}
    return {frozenset([True]), frozenset([False])} <= kinds


def _has_fields(drawing: Drawing, part: Parameter) -> bool:
    """Say whether the values are dicts whose keys are always the same."""
    if not part.all_are(dict) or len({frozenset(value) for value in part.values}) > 1:
        return False
    is_inner = part not in drawing.evidence.parameters and len(part.values) > 1
    return is_inner or bool(drawing.evidence.constants.intersection(part.values[0]) - {0, 1})


def _records(drawing: Drawing, lists: Parameter, items: Parameter, length: str) -> str:
    """Text that never repeats in the examples stays distinct, and shares still sum to 1."""
    first = items.values[0]
    given: dict[Any, str] = {}
    names = ""
    for key in first if isinstance(first, dict) else range(len(first)):
        columns = [[record[key] for record in value] for value in lists.values]
        cells = items_of(columns)
        if all(type(cell) is str for cell in cells) and are_distinct(columns) and not names:
            words = vocabulary(drawing, lists, cells)
            names = f"draw.some_of(rng, {words}, {length}, distinct=True)"
            given[key] = "name"
        elif all(map(is_number, cells)) and sums_to_one(columns):
            if "share" in given.values():
                return drawing.leave_unvaried(lists)
            given[key] = "share"
    loop = f"name in {names}" if names else f"_ in range({length})"
    if "share" in given.values():
        loop = f"name, share in draw.with_shares(rng, {names or f'range({length})'})"
    return f"[{_record(drawing, items, given)} for {loop}]"


def _record(drawing: Drawing, part: Parameter, given: Mapping[Any, str]) -> str:
    first = part.values[0]
    fields = {}
    for key in first if isinstance(first, dict) else range(len(first)):
        name = key if isinstance(key, str) else part.name
        column = Parameter(name, [value[key] for value in part.values], is_a_field=True)
        if not isinstance(first, dict) and len(set(map(type, leaves(part.values)))) == 1:
            column = replace(column, annotation=part.annotation)
        fields[key] = given.get(key) or value_code(drawing, column)
    if isinstance(first, dict):
        return "{" + ", ".join(f"{literal(key)}: {fields[key]}" for key in fields) + "}"
    is_pair = len(first) == 2 and all(map(is_number, leaves(part.values)))
    if is_pair and drawing.evidence.is_described_as(part, "intervals?|ranges?|start|bounds"):
        return f"tuple(np.cumsum([{fields[0]}, 1 + abs({fields[1]}) // 3]).tolist())"
    if isinstance(first, list):
        return f"[{', '.join(fields.values())}]"
    return f"({', '.join(fields.values())}{',' * (len(fields) == 1)})"


def _dictionary(drawing: Drawing, part: Parameter, length: str) -> str:
    values = part.values
    entries = [list(value.values()) for value in values]
    inner = replace(part, values=items_of(entries), annotation=_inner(part.annotation))
    is_distribution = all(map(is_number, inner.values)) and sums_to_one(entries)
    if _has_fields(drawing, part) and not is_distribution:
        return _record(drawing, part, {})
    keys = _keys(drawing, part, length)
    if is_distribution:
        shares = "draw.probabilities(rng, len(keys)).tolist()"
        if part not in drawing.evidence.parameters:
            return f"dict(zip({keys}, {shares.replace('len(keys)', length)}))"
        drawing.lines.append(f"keys = {keys}")
        return f"dict(zip(keys, {shares}))"
    if inner.all_are(list, set, dict) and _is_graph(values):
        return _graph(drawing, part, inner, keys)
    is_flat = all(isinstance(each, Hashable) for each in inner.values)
    if (
        is_flat
        and are_distinct(entries)
        and drawing.evidence.may_have_to_be(part, DISTINCT + "|invert")
    ):
        code = _list(drawing, replace(inner, values=[set(each) for each in entries]), length)
        return f"dict(zip({keys}, dict.fromkeys({code})))"
    sizes = drawing.sizes.of(part.name) if part in drawing.evidence.parameters else []
    width = drawing.size(sizes[1]) if sizes[1:] else ""
    return f"{{key: {value_code(drawing, inner, width)} for key in {keys}}}"


def _keys(drawing: Drawing, part: Parameter, length: str) -> str:
    keys = [list(value) for value in part.values]
    holder = drawing.holder_of(keys)
    if holder and list(map(len, holder.values)) == list(map(len, keys)):
        return f"list({variable(holder.name)})"
    if _has_fields(drawing, part):
        return literal(keys[0])
    every = items_of(keys)
    if all(type(key) is str for key in every):
        options = vocabulary(drawing, part, every)
    elif all(type(key) is int for key in every):
        if all(sorted(each) == list(range(len(each))) for each in keys):
            return f"list(range({length}))"
        options = f"range({min(every)}, {max(every) + 6})"
    else:
        options = literal(list(dict.fromkeys(every)))
    return f"draw.some_of(rng, {options}, {length}, distinct=True)"


def _graph(drawing: Drawing, part: Parameter, neighbours: Parameter, nodes: str) -> str:
    described = drawing.evidence.is_described_as
    if described(part, "tree|connected graph|is connected"):
        return drawing.leave_unvaried(part)
    is_undirected = described(part, "undirected|symmetric|mutual|friends")
    is_acyclic = described(part, r"acyclic|dag|no cycles|topological\w*")
    options = ", undirected=True" * is_undirected + ", acyclic=True" * is_acyclic
    code = f"draw.graph(rng, {nodes}{options})"
    if neighbours.all_are(list) and not any(type(n) is tuple for n in items_of(neighbours.values)):
        return code
    if neighbours.all_are(set):
        return f"{{node: set(others) for node, others in {code}.items()}}"
    weights = items_of([list(dict(each).values()) for each in neighbours.values])
    if is_undirected or not all(map(is_number, weights)) or not weights:
        return drawing.leave_unvaried(part)
    edges = "[(other, rng.randint(1, 1000)) for other in others]"  # so that paths seldom tie
    if neighbours.all_are(dict):
        edges = f"dict({edges})"
    return f"{{node: {edges} for node, others in {code}.items()}}"


def _is_a_nest(values: list[Any]) -> bool:
    """Say whether whole numbers and lists of them stand side by side, at more than one depth."""
    if not all(type(cell) is int for cell in leaves(values)):
        return False
    level = values
    depths = 0
    while level and set(map(type, level)) <= {int, list}:
        depths += int in map(type, level)
        level = items_of([item for item in level if type(item) is list])
    return depths > 2 and not level


def _inner(annotation: str) -> str:
    return annotation.partition("[")[2].removesuffix("]").removesuffix(", ...")


def _is_graph(dicts: list[dict[Any, Any]]) -> bool:
    """Say whether the values only name the keys, alone or with a weight."""
    for graph in dicts:
        for neighbour in items_of(list(graph.values())):
            node = neighbour[0] if type(neighbour) is tuple and len(neighbour) == 2 else neighbour
            if node not in list(graph):
                return False
    is_table_of_nodes = all(len(each) == len(dicts[0]) for each in dicts[0].values())
    return not is_table_of_nodes
