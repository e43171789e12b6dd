"""What `check` makes of a result, in a terminal, a notebook or a student's pipeline."""

from grader.errors import GraderError, InputError
from grader.results.model import Result
from grader.results.visibility import student_view


def public_view(result: Result) -> Result:
    """Return what the student may see. Raise if there is no grade, as that is not their fault."""
    if result.status == "grader_fault":
        raise (InputError if result.course_at_fault else GraderError)(result.fault)
    return student_view(result)
