"""What `setup.sh` and `run_autograder` run: `python -m ... {rehearse,grade} FOLDER NAME`."""

import json
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader.course.assignment import Assignment, reference_submission
from grader.course.late import (
    ADJUSTMENTS_FILE,
    FinalScore,
    adjustment_for,
    final_score,
    read_adjustments,
    time_zone,
)
from grader.course.loading import CourseConfig, load_assignment, load_course_config
from grader.errors import InputError
from grader.files.wording import counted
from grader.files.writing import write_atomically
from grader.grading.suite import grade_once
from grader.publish.attempts import WINDOW, Attempts, count_attempts, record, results_of
from grader.publish.submission_metadata import Metadata, as_object, read_metadata
from grader.publish.unattended import grade_folder, log_fault
from grader.reports.gradescope import FORMAT_VERSION, results_json
from grader.reports.outline import points
from grader.results.model import Notice, Result

Document = dict[str, Any]

_UP_TO_THE_MINUTE = timedelta(minutes=1, microseconds=-1)
_LIMITED = "This submission was not graded"
_EARLIER = "\n\nFrom your last graded submission:\n\n"


def no_grade(fault: str) -> Document:
    """Return results that give no score and show no test."""
    document = results_json(Result(assignment="", title="", status="grader_fault", fault=fault))
    return document | {"output": f"{document['output'].strip()} It has used no attempt."}


def grade(root: Path, name: str) -> None:
    """Grade `root/submission`. Whenever this stops, the results that are in place are true."""
    metadata = read_metadata(root / "submission_metadata.json")
    now = metadata.time
    attempts = count_attempts(metadata.earlier, now) if now else Attempts([], [])
    if now is None:
        print(
            "The submission's time is not known: no late policy or limit applies.", file=sys.stderr
        )

    def write(document: Document, used: bool = False, shows: datetime | None = None) -> None:
        if now:
            document["extra_data"]["attempts"] = record(attempts, now, used=used, shows=shows)
        text = json.dumps(document, indent=2, allow_nan=False)
        write_atomically(root / "results" / "results.json", text + "\n")

    write(no_grade("The grader was stopped before it had finished."))
    try:
        course = root / "source" / "course"
        config, assignment = load_course_config(course), load_assignment(course, name)
        limit = config.submissions_per_day if now else None
        if limit and len(attempts.used) >= limit:
            document, shows = _over_the_limit(attempts, limit, metadata, config)
            return write(document, shows=shows)
        result = grade_folder(assignment, root / "submission", config.seed)
        used = result.status == "graded"  # otherwise no test has run
        final = _final_score(result, assignment, config, metadata)
        notes = [final.note, _attempts_note(len(attempts.used), limit, used) if limit else ""]
        notices = [*(Notice("note", note) for note in notes if note), *result.notices]
        document = results_json(replace(result, notices=notices), course)
        document["score"] = final.score
        document["extra_data"] |= {"raw_score": result.score, "seconds_late": final.seconds_late}
        write(document, used, now)
    except Exception as error:
        write(no_grade(log_fault(error)))


def _final_score(
    result: Result, assignment: Assignment, config: CourseConfig, metadata: Metadata
) -> FinalScore:
    assert assignment.solutions
    adjustments = read_adjustments(assignment.solutions / ADJUSTMENTS_FILE)
    scores = [
        final_score(
            result.score,
            result.max_score,
            policy=config.late,
            due=_local(student.due, config) if student.due else config.due_time(assignment.name),
            submitted=metadata.time,
            adjustment=adjustment_for(adjustments, student.names),
        )
        for student in metadata.submitters
    ]
    return max(scores, key=lambda final: final.score)  # a group has one score


def _attempts_note(before: int, limit: int, used: bool) -> str:
    left = f"You have {limit - before - used} of {counted(limit, 'attempt')} in 24 hours left."
    return left if used else f"No test was run, so this used no attempt. {left}"


def _over_the_limit(
    attempts: Attempts, limit: int, metadata: Metadata, config: CourseConfig
) -> tuple[Document, datetime | None]:
    """Return results that keep the last grade, as the latest submission is the one that counts."""
    again = attempts.used[-limit].time + WINDOW + _UP_TO_THE_MINUTE
    message = (
        f"{_LIMITED}: the course allows {counted(limit, 'attempt')} in 24 hours. You can submit "
        f"again from {_clock(again, config)}. `priorgrade check` has no limit."
    )
    document: Document = {"output_format": "text", "stdout_visibility": "hidden", "tests": []}
    last = attempts.used[-1]
    if last.score is None:
        message += (
            " Your last attempt was still being graded. To make it count, activate it under "
            "Submission History."
        )
        extra = {"version": FORMAT_VERSION, "status": "over_limit"}
        return document | {"output": message, "extra_data": extra}, None
    message += f" You keep the score of your submission of {_clock(last.time, config)}."
    kept = results_of(last, metadata.earlier)
    summary = str(kept.get("output", ""))
    if summary.startswith(_LIMITED):  # a copy, which an earlier refusal carried forward
        summary = summary.partition(_EARLIER)[2]
    if summary:
        message += _EARLIER + summary
    if not kept.get("tests"):
        # Without a test that is out of view, Gradescope would show the total.
        name = "Your last graded submission"
        kept = {"tests": [{"name": name, "score": last.score, "visibility": "after_published"}]}
    extra = as_object(kept.get("extra_data")) | {"version": FORMAT_VERSION, "status": "over_limit"}
    return document | kept | {
        "score": last.score,
        "output": message,
        "extra_data": extra,
    }, last.time


def _local(time: datetime, config: CourseConfig) -> datetime:
    return time.astimezone(time_zone(config.timezone) or time.tzinfo)


def _clock(time: datetime, config: CourseConfig) -> str:
    return f"{_local(time, config):%Y-%m-%d %H:%M %Z}"


def rehearse(root: Path, name: str) -> None:
    """Stop the image's build unless the reference gets full marks in it."""
    course = root / "source" / "course"
    try:
        assignment, seed = load_assignment(course, name), load_course_config(course).seed
        result = grade_once(assignment, reference_submission(assignment), seed=seed)
    except InputError as error:
        sys.exit(
            f"{error}\nIf a package is missing, list it under 'requirements' and export again."
        )
    verdict = f"The reference scores {points(result.score)} / {points(result.max_score)} here."
    if result.status != "graded" or result.score < result.max_score:
        sys.exit(f"{verdict} {result.fault}")
    print(verdict)


if __name__ == "__main__":
    {"grade": grade, "rehearse": rehearse}[sys.argv[1]](Path(sys.argv[2]).resolve(), sys.argv[3])
