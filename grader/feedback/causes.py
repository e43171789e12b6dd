"""Tell a function that is wrong from one that only calls a wrong one, and put causes first."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.feedback.diagnosis import agrees_throughout, outcomes_of, practise, recognise
from grader.feedback.practice import Table
from grader.results.model import Diagnosis
from grader.sandbox.connection import WorkerEnded
from grader.sandbox.link import Link, Refused
from grader.sandbox.loading import Loaded


def trace_causes(
    diagnoses: Sequence[Diagnosis],
    keys: Mapping[str, str],
    tables: Mapping[str, Table],
    link: Link,
    reference: Link | None,
) -> list[Diagnosis]:
    """Return the diagnoses in the order in which to fix them.

    With a `reference`, a caller is tried again with right callees. Student code could then ask the
    reference anything, so nothing that it returns or prints from here on is shown.
    """
    reach = {found.function: _reachable(keys[found.function], link.loaded) for found in diagnoses}
    callees = {
        caller: [f for f in reach if keys[f] in reach[caller] and keys[caller] not in reach[f]]
        for caller in reach
    }
    traced = []
    for found in diagnoses:
        wrong = callees[found.function]
        if not wrong or found.kind == "not_started":
            traced.append(found)
            continue
        cause = min(wrong, key=lambda callee: len(callees[callee]))
        table = tables.get(found.function)
        if reference and table:
            mended = [keys[callee] for callee in wrong]
            traced.append(
                _retry(found, cause, keys[found.function], mended, table, link, reference)
            )
        else:
            hint = f"It calls {cause}, which is not right yet. Fix that first, then check again."
            traced.append(Diagnosis(found.function, "caused", hint, "", cause, found.example))
    causes = {found.cause for found in traced}
    return sorted(
        traced, key=lambda d: (bool(d.cause), d.function not in causes, d.kind == "not_started")
    )


def _reachable(start: str, loaded: Loaded) -> set[str]:
    module = start.partition(":")[0]
    seen: set[str] = set()
    waiting = [start]
    while waiting:
        definition = loaded.definitions.get(waiting.pop())
        fresh = {f"{module}:{name}" for name in definition.uses} - seen if definition else set()
        seen |= fresh
        waiting.extend(fresh)
    return seen | {start}


def _retry(
    found: Diagnosis,
    cause: str,
    key: str,
    callees: list[str],
    table: Table,
    link: Link,
    reference: Link,
) -> Diagnosis:
    link.close()
    link.account = reference.account = found.function
    link.time_outs[link.account] = 0
    try:
        for callee in callees:
            module, _, name = callee.partition(":")
            right = reference.function(callee)
            link.request("setattr", link.module(module), name, _as_callback(right))
        tried = practise(link, found.function, key, table)
    except (Exception, WorkerEnded, Refused):
        tried = []
    if not link.has_time():
        hint = f"It calls {cause}, which is not right yet. Fix that first, then check again."
        return Diagnosis(found.function, "caused", hint, "", cause, found.example)
    if agrees_throughout(outcomes_of(tried), table.right, table.tolerance):
        hint = f"It fails only because it calls {cause}, which is not right yet. Fix that first."
        return Diagnosis(found.function, "caused", hint, "", cause, found.example)
    also = f"It also calls {cause}, which is not right yet: fix that first."
    if named := recognise(tried, table):
        name, hint = named
        return replace(found, kind="misconception", name=name, hint=f"{hint} {also}", cause=cause)
    if found.kind == "finding":
        return replace(found, hint=f"{found.hint} {also}", cause=cause)
    hint = f"It has a mistake of its own. {also}"
    return replace(found, kind="unrecognised", name="", hint=hint, cause=cause)


def _as_callback(function: object) -> object:
    assert callable(function)
    return lambda *args, **kwargs: function(*args, **kwargs)
