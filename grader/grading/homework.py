"""A homework is graded part by part; this splits the submission and joins the results."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.course.assignment import Assignment
from grader.course.submission import Submission
from grader.results.model import Protections, Result


def submission_for(part: Assignment, submission: Submission) -> Submission:
    """Return the submission as one part sees it. Other parts' files stay, to be imported."""
    submission = submission.parts.get(part.name, submission)
    problems = {n: why for n, why in submission.problems.items() if n in part.expected_files}
    status = submission.status
    if status == "readable" and not any(f"{m}.py" in submission.files for m in part.modules):
        status = "missing"
    return replace(submission, problems=problems, status=status)


def join_parts(
    homework: Assignment, results: Sequence[Result], blanks: Sequence[Result] = ()
) -> Result:
    """Return one result on the homework's scale, from one for each of its parts.

    `blanks` are needed if the results leave out some of the parts' tests.
    """
    worth = {
        part.name: part.config.points or whole.max_with_marks
        for part, whole in zip(homework.parts, blanks or results, strict=True)
    }
    shares = [homework.config.parts[name] or points for name, points in worth.items()]
    functions = [function for result in results for function in result.functions]
    repeated = {function for function in functions if functions.count(function) > 1}
    parts = []
    for index, (part, result) in enumerate(zip(homework.parts, results, strict=True)):
        scale = 1.0
        if worth[part.name]:
            points = (homework.config.points or sum(shares)) * shares[index] / sum(shares)
            scale = points / worth[part.name]
        parts.append(_as_part(result, part.name, index + 1, repeated, scale))
    statuses = [part.status for part in parts]
    blamed = {part.course_at_fault for part in parts if part.status == "grader_fault"}
    return Result(
        assignment=homework.name,
        title=homework.config.title,
        status=min(statuses, key=("grader_fault", "graded", "unreadable", "missing").index),
        fault="\n".join(part.fault for part in parts if part.fault),
        course_at_fault=blamed == {True},
        files={name: origin for part in parts for name, origin in part.files.items()},
        passed_over={name: others for part in parts for name, others in part.passed_over.items()},
        notices=list(dict.fromkeys(notice for part in parts for notice in part.notices)),
        functions=[function for part in parts for function in part.functions],
        tests=[test for part in parts for test in part.tests],
        manual=[marked for part in parts for marked in part.manual],
        diagnoses=sorted(
            (found for part in parts for found in part.diagnoses),
            key=lambda found: found.visibility != "visible",
        ),
        leaderboard=[entry for part in parts for entry in part.leaderboard],
        protections=Protections(
            parts[0].protections.layers, all(p.protections.solutions_protected for p in parts)
        ),
    )


def _as_part(result: Result, name: str, position: int, repeated: set[str], scale: float) -> Result:
    def unique(function: str) -> str:
        return f"{name}.{function}" if function in repeated else function

    tests = [
        replace(
            test,
            id=f"{name}/{test.id}",
            function=unique(test.function),
            number=test.number and f"{position}.{test.number}",
            score=test.score * scale,
            max_score=test.max_score * scale,
        )
        for test in result.tests
    ]
    diagnoses = [
        replace(found, function=unique(found.function), cause=unique(found.cause))
        for found in result.diagnoses
    ]
    functions = [unique(function) for function in result.functions]
    manual = [
        replace(marked, name=f"{name}.{marked.name}", max_score=marked.max_score * scale)
        for marked in result.manual
    ]
    return replace(result, functions=functions, tests=tests, diagnoses=diagnoses, manual=manual)
