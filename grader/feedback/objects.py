"""Show a use of one of the student's objects, after the calls that built the object."""

from grader.feedback.formatting import format_call, format_value
from grader.sandbox import Call, Step

_OBJECT = "obj"


def call_text(call: Call) -> str:
    """Return lines that the student can run to repeat a call."""
    if not call.earlier or call.step is None:
        return format_call(call.name, call.args, call.kwargs)
    first, *later = call.earlier
    last = call.step._replace(args=call.args, kwargs=call.kwargs)
    made = f"{_OBJECT} = {format_call(first.name, first.args, first.kwargs or {})}"
    return "\n".join([made, *map(_line, (*later, last))])


def _line(step: Step) -> str:
    member = f"{_OBJECT}.{step.name}"
    if step.kind == "gap":
        return "# some calls are left out here"
    if step.kind == "set":
        return f"{member} = {format_value(step.args[0])}"
    return member if step.kind == "get" else format_call(member, step.args, step.kwargs or {})
