"""Say which functions lose their points to `forbid`, and why."""

from collections.abc import Mapping, Sequence

from grader.course.stubs import FunctionName
from grader.feedback.notices import frame_at, place_of
from grader.grading.forbid.rules import Rule
from grader.grading.forbid.uses import StudentFiles
from grader.results.model import Diagnosis, Failure
from grader.sandbox import StudentCode


def forbidden_uses(
    rules: Sequence[Rule],
    student: StudentCode,
    functions: Mapping[str, FunctionName],
) -> list[Diagnosis]:
    """Return a diagnosis for each of `functions` that uses something banned."""
    submission = student.submission
    texts = {
        f"{n}.py": submission.files[f"{n}.py"].decode(errors="replace") for n in student.own_modules
    }
    files, found = StudentFiles(texts, rules), []
    for function, name in functions.items():
        use = files.first_use(name, list(functions.values()))
        if use is None:
            continue
        frame = frame_at(submission, use.file, use.line, use.within.name)
        through = "" if use.within == name else f", through {use.within.name[:100]}"
        what = f"`.{use.rule.method}` (as in {use.rule.name})" if use.rule.owner else use.rule.name
        message = (
            f"{function} uses {what} in {frame.file}, {place_of(frame)}{through}. "
            "This assignment forbids that."
        )
        hint = f"It uses {use.rule.name}, which is forbidden here. Do that step with your own code."
        example = Failure(message, frames=[frame])
        found.append(Diagnosis(function, "finding", hint, name="forbidden", example=example))
    return found
