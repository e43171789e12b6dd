"""Run the reference, its examples and its misconceptions, in a helper process."""

import os
import tempfile
import types
from collections import Counter
from pathlib import Path

from grader.course.assignment import Assignment
from grader.course.importing import code_folders, course_code_importable, import_with_reference
from grader.course.stubs import function_names, read_stubs
from grader.course.submission import Submission
from grader.errors import InputError
from grader.feedback.formatting import format_exactly
from grader.feedback.practice import PracticeTable, load_tables
from grader.feedback.recognition import agrees_throughout
from grader.grading.native import NativeSuite
from grader.processes import ChildFailed, call_in_child
from grader.testing.markers import Misconception
from grader.verify.assignment_code import solution_file
from grader.verify.examples import run_examples
from grader.verify.flaws import in_course
from grader.verify.solution_info import SolutionInfo


def inspect_solutions(assignment: Assignment) -> SolutionInfo:
    """Return what was found, or raise InputError if the course's code breaks or hangs."""
    seconds = 3 * assignment.config.limits.wall_seconds + 10
    with tempfile.TemporaryDirectory(prefix="priorgrade-") as scratch:
        try:
            return call_in_child(_inspect_here, assignment, seconds=seconds, cwd=Path(scratch))
        except ChildFailed as failure:
            raise InputError(
                f"{in_course(assignment, assignment.solutions)}: a docstring's example, "
                f"practice.py or misconceptions.py {failure}. Run them to see which."
            ) from None


def _inspect_here(assignment: Assignment) -> SolutionInfo:
    NativeSuite(assignment, os.getcwd()).enter_folder(Submission({}))
    graded = function_names(read_stubs(assignment))
    tables = load_tables(assignment, graded)
    answers = {}
    for function, table in tables.items():
        texts = Counter(format_exactly(o.value) for o in table.right if not o.raised)
        answers[graded[function]] = [text for text, _ in texts.most_common(2)]
    path = solution_file(assignment, "misconceptions.py")
    namespace = vars(import_with_reference(assignment, [path])[0]) if path.is_file() else {}
    names = {f: name for name, f in namespace.items() if isinstance(f, types.FunctionType)}
    labels = {n: vars(f)["__misconception__"] for f, n in names.items() if _is_labelled(f)}
    with course_code_importable(assignment, code_folders(assignment)):
        count, false = run_examples(assignment, answers)
    return SolutionInfo(
        examples=count,
        false_examples=false,
        misconceptions=labels,
        practised=tuple(tables),
        lookalikes=_lookalikes(tables),
        likely_answers=answers,
    )


def _lookalikes(tables: dict[str, PracticeTable]) -> dict[Misconception, str]:
    found = {}
    for function, table in tables.items():
        for name, hint, answers in table.wrong:
            for other, _, theirs in [*table.wrong, ("the reference", "", table.right)]:
                if other != name and agrees_throughout(answers, theirs, table.tolerance):
                    found[Misconception(function, name, hint, False)] = other
    return found


def _is_labelled(function: types.FunctionType) -> bool:
    return "__misconception__" in vars(function)
