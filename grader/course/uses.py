"""Compare `uses` in assignment.yaml with the stub."""

from collections.abc import Mapping

from grader.course.assignment import Assignment
from grader.course.stubs import FunctionName, Stub
from grader.errors import InputError, did_you_mean


def check_uses(
    assignment: Assignment, functions: Mapping[str, FunctionName], stubs: Mapping[str, Stub]
) -> None:
    """Raise InputError unless `uses` names only what can be replaced."""
    if assignment.solutions is None:  # a student's copy replaces nothing, and may lack the stub
        return
    where = assignment.folder / "assignment.yaml"
    for caller, callees in assignment.config.uses.items():
        for name in (caller, *callees):
            if name not in functions:
                raise InputError(
                    f"{where}: '{caller}' uses {', '.join(callees)}, but the stub has no "
                    f"'{name}'. {did_you_mean(name, functions)}"
                )
        for name in callees:
            if functions[name].name not in stubs[functions[name].module].functions:
                raise InputError(
                    f"{where}: '{caller}' uses '{name}', which is a class or a method. Only a "
                    "plain function can be replaced by the reference's. Remove it from 'uses'."
                )
