"""Say what happened while a submission was being loaded, and why a name is missing from it."""

import ast
import difflib
import functools
import re
from collections import Counter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from grader.course.assignment import Submission
from grader.course.questions import CodeQuestions, statements_of
from grader.course.stubs import FunctionName
from grader.results.model import Frame, Notice
from grader.sandbox import Loaded, LoadProblem, TracebackLine
from grader.source import Flow, bound_names, is_main_guard, parse_statements
from grader.text import clip, shortened, some_of

_MOST_NOTICES = 12
_MOST_ALIKE = 3  # notes on top-level statements that went wrong in the same way
_MOST_PLACES = 10
_MOST_PROBLEMS = 200
_MOST_VARIABLES = 6
_WIDEST = 160  # of a line that is shown as it is
_TAB = "<tab>"


class Missing(NamedTuple):
    """Why a submission does not define a function."""

    text: str
    is_absent: bool = False  # nothing in the file looks like an attempt at it
    lines: tuple[Frame, ...] = ()  # the one to blame


def frame_at(submission: Submission, file: str, line: int, function: str = "") -> Frame:
    """Return a line of the submission, read from our copy so that a worker cannot forge it."""
    lines = _text_of(submission, file).split("\n")
    source = ""
    if 0 < line <= len(lines):
        source = clip(lines[line - 1].strip(), 300)
    line = min(max(line, 1), len(lines))
    starts = [start for start in submission.cells.get(file, ()) if start[0] <= line]
    first, cell = max(starts, default=(1, None))
    file = _notebook_of(file, submission) or file
    return Frame(clip(file, 200), line - first + 1, clip(function, 100), source, cell)


def frame_of_problem(submission: Submission, problem: LoadProblem) -> Frame:
    """Return the line of a statement that failed. A syntax error shows its indentation too."""
    frame = frame_at(submission, problem.file, problem.line)
    lines = _text_of(submission, problem.file).split("\n")[: max(problem.line, 1)]
    text = lines.pop().rstrip()
    if problem.kind != "syntax" or not frame.source or len(text) > _WIDEST:
        return frame
    margin = " " * len(str(frame.line))
    rows = [f"{frame.line} | {text}"]
    column = 0
    for statement in statements_of(submission, problem.file):
        if statement.broken and statement.broken.line == problem.line:
            column = statement.broken.column
    if problem.message.startswith(("IndentationError", "TabError")):
        above = [line.rstrip() for line in lines[len(lines) - frame.line + 1 :] if line.strip()]
        if above:
            rows.insert(0, f"{margin} | {above[-1][:_WIDEST]}")
        column = len(text) - len(text.lstrip()) + 1
    if 0 < column <= len(text) + 1:
        before = text[: column - 1].replace("\t", _TAB)
        rows.append(f"{margin} | {' ' * len(before)}^")
    return replace(frame, excerpt="\n".join(rows).replace("\t", _TAB))


def syntax_error_behind(
    name: str, file: str, loaded: Loaded, submission: Submission
) -> LoadProblem | None:
    """Return the error in the statement that would have given `file` a name that it lacks."""
    for problem in loaded.problems[:_MOST_PROBLEMS]:
        if problem.file != file or problem.kind != "syntax":
            continue
        source = frame_at(submission, file, problem.line).source
        # As in `deff recall(`, `import numpy as np)` or `LIMIT = 3 +`, which define nothing.
        word = re.escape(name)
        defines = rf"(import|from)\b.*\b{word}\b|(\w+\s+)?{word}\s*(\(.*\)\s*(:|->)|=)"
        if name in problem.names or re.match(defines, source):
            return problem
    return None


def not_loaded(name: str, problem: LoadProblem, submission: Submission) -> Missing:
    """Say that a name is missing because its statement failed."""
    frame = frame_of_problem(submission, problem)
    text = clip(f"{name} could not be loaded: {place_of(frame)} has {problem.message}", 600)
    return Missing(text, lines=(frame,))


def _notebook_of(file: str, submission: Submission) -> str:
    """Return `hw.ipynb` for the `hw.py` that holds its code, if the assignment is that notebook."""
    name = file.removesuffix(".py") + ".ipynb"
    return name if submission.notebook and name in submission.files else ""


def _text_of(submission: Submission, file: str) -> str:
    return submission.files.get(file, b"").decode(errors="replace")


def frame_of(submission: Submission, place: TracebackLine) -> Frame:
    """Return a line of a traceback, with its variables. Those that it mentions come first."""
    file, line, function, variables = place
    frame = frame_at(submission, file, line, function)
    words = re.findall(r"\w+", frame.source)
    ordered = sorted(variables[:100], key=lambda pair: pair[0] not in words)
    shown = []
    for name, value in ordered[:_MOST_VARIABLES]:
        shown.append((shortened(name, 40), shortened(value, 160)))
    return replace(frame, variables=tuple(shown))


def place_of(frame: Frame) -> str:
    """Say where a line is in its file."""
    if frame.cell:
        return f"cell {frame.cell}, line {frame.line}"
    return f"line {frame.line}"


def why_missing(
    function: FunctionName, loaded: Loaded, submission: Submission, questions: CodeQuestions
) -> Missing:
    """Explain why the submission does not define `function`."""
    name = function.name
    file = f"{function.module}.py"
    if submission.notebook:
        return Missing(f"No cell above this test sets {name}.", is_absent=True)
    if file not in submission.files:
        return Missing(submission.problems.get(file, f"{file} was not submitted. Submit it too."))
    if loaded.failure:
        return Missing(f"{file} could not be loaded: its top-level code {loaded.failure}")
    for problem in loaded.problems:
        if problem.file == file and name in problem.names:
            return not_loaded(name, problem, submission)
    broken = syntax_error_behind(name, file, loaded, submission)
    if broken:
        return not_loaded(name, broken, submission)
    behind = failure_behind(function, loaded, submission)
    if behind:
        return Missing(behind)
    graded = [question.target for question in questions.values()]
    others = {}
    for other in loaded.definitions:
        if other.module == function.module and other not in graded and not other.method:
            others[_simplified(other.name)] = other.name
    close = difflib.get_close_matches(_simplified(name), others, n=1)
    if close:
        misspelt = clip(others[close[0]], 100)
        return Missing(f"{file} has no {name}, but it has {misspelt}. Rename that.")
    advice = "Define it at the top level, not indented, as in the stub."
    return Missing(f"{file} has no {name}. {advice}", is_absent=True)


def quoted(frame: Frame) -> str:
    """Return a line of the student's with its place, for use in a sentence."""
    return f"`{shortened(frame.source, 80)}` ({place_of(frame)})"


def flow_of(submission: Submission, file: str) -> Flow:
    """Return the top-level statements of a student's file, to follow variables through."""
    return _flow(tuple(statements_of(submission, file)))


_flow = functools.lru_cache(maxsize=8)(Flow)


def _problems_behind(
    value: FunctionName, loaded: Loaded, submission: Submission
) -> list[LoadProblem]:
    """Return the failures of the statements that a variable needs, from the top down."""
    file = f"{value.module}.py"
    by_line: dict[int, LoadProblem] = {}
    for problem in loaded.problems[:_MOST_PROBLEMS]:
        if problem.file == file and problem.kind != "rebound":
            by_line.setdefault(problem.line, problem)
    found = []
    if by_line:
        for statement in flow_of(submission, file).needed_for([value.name]):
            found += [by_line[line] for line in statement.lines if line in by_line]
    return found


def failure_behind(value: FunctionName, loaded: Loaded, submission: Submission) -> str:
    """Name the first failed statement that a variable needs, or return ""."""
    problems = _problems_behind(value, loaded, submission)
    if not problems or submission.notebook:  # `cells.py` explains a notebook's
        return ""
    first = problems[0]
    statement = quoted(frame_at(submission, first.file, first.line))
    verb = {"ended": "", "syntax": "has "}.get(first.kind, "raised ")
    return f"{value.name} needs {statement}, which {verb}{message_of(first)}. Fix that first."


def _values_needing(
    loaded: Loaded, submission: Submission, questions: CodeQuestions
) -> dict[tuple[str, int], list[str]]:
    """Return the variables that need each failed statement, by its file and line."""
    needing: dict[tuple[str, int], list[str]] = {}
    for question in questions.values():
        if question.kind == "value":
            for problem in _problems_behind(question.target, loaded, submission):
                needing.setdefault((problem.file, problem.line), []).append(question.target.name)
    return needing


def _simplified(name: str) -> str:
    return name.lower().replace("_", "")


def failed_import(name: str, file: str, loaded: Loaded, submission: Submission) -> str:
    """Say which import should have given `file` the name, and why it did not; or return ""."""
    for statement in statements_of(submission, file):
        if statement.defines or is_main_guard(statement.node):
            continue
        for node in statement.nodes:
            if not isinstance(node, ast.Import | ast.ImportFrom) or name not in bound_names(node):
                continue
            frame = frame_at(submission, file, node.lineno)
            failed = f"`{frame.source}` ({place_of(frame)}) failed"
            for problem in loaded.problems:
                if problem.file == file and problem.line == statement.lines.start:
                    link = ": it" if problem.kind == "ended" else " with"
                    return f"{failed}{link} {message_of(problem)}."
            if isinstance(statement.node, ast.Try):
                return f"{failed}, and the `try` around it hid why. Remove the `try` to see."
    return ""


def failed_star_import(loaded: Loaded, submission: Submission) -> str:
    """Name a failed `from module import *`, the likely reason why a name is not defined."""
    for problem in loaded.problems:
        if problem.kind != "import":
            continue
        frame = frame_at(submission, problem.file, problem.line)
        for statement in parse_statements(frame.source):
            if "*" in statement.binds:
                return f"`{frame.source}` ({place_of(frame)}) failed. {clip(problem.message, 600)}"
    return ""


def load_notices(loaded: Loaded, submission: Submission, questions: CodeQuestions) -> list[Notice]:
    """Return the notices about files and top-level statements, errors first."""
    notices = []
    for problem in submission.problems.values():
        notices.append(Notice("error", clip(problem, 2000)))
    if loaded.failure:
        notices.append(Notice("error", f"Nothing was loaded: the top-level code {loaded.failure}"))
    for origin, encoding in submission.assumed_encodings.items():
        message = (
            f"{clip(origin, 200)} is not valid UTF-8, so it was read as {encoding}. That may have "
            "changed letters and signs in its strings. Save it as UTF-8, and check them."
        )
        notices.append(Notice("note", message))
    if submission.notebook:  # `cells.py` tells of its cells
        others = [each for each in loaded.problems if not _notebook_of(each.file, submission)]
        loaded = replace(loaded, problems=others)
    needing = _values_needing(loaded, submission, questions)
    others = []
    for failed in loaded.problems[:_MOST_PROBLEMS]:
        values = needing.get((failed.file, failed.line))
        if values and not failed.names:
            notices.append(_charged_notice(failed, values, submission))
        else:
            others.append(failed)
    notices += _statement_notices(others, submission)
    if loaded.skipped_script_code:
        notices.append(Notice("note", "The rest of the top-level script code was left out."))
    notices.sort(key=lambda notice: notice.severity != "error")
    if len(notices) > _MOST_NOTICES:
        more = Notice("note", f"{len(notices) - _MOST_NOTICES} more like these are not shown.")
        notices[_MOST_NOTICES:] = [more]
    return notices


def _statement_notices(problems: list[LoadProblem], submission: Submission) -> list[Notice]:
    """Return every error and the first notes of each kind, then one note for the rest."""
    notices = []
    rest = []
    counts: Counter[str] = Counter()
    for problem in problems:
        notice = _notice(problem, submission)
        if notice.severity == "note":
            counts[problem.kind] += 1
            if counts[problem.kind] > _MOST_ALIKE:
                rest.append(problem)
                continue
        notices.append(notice)
    if len(rest) == 1:
        notices.append(_notice(rest[0], submission))
    elif rest:
        files = {problem.file for problem in problems}
        notices.append(_one_note_for(rest, submission, name_files=len(files) > 1))
    return notices


def _one_note_for(problems: list[LoadProblem], submission: Submission, name_files: bool) -> Notice:
    places = []
    for problem in problems[:_MOST_PLACES]:
        frame = frame_at(submission, problem.file, problem.line)
        place = place_of(frame)
        if name_files:
            place = f"{frame.file}, {place}"
        places.append(place)
    if len(problems) > _MOST_PLACES:
        places.append("and others")
    message = (
        f"{len(problems)} more top-level statements went wrong ({'; '.join(places)}). Start with "
        "the first note, as one failure often causes the next."
    )
    return Notice("note", message)


def _charged_notice(problem: LoadProblem, values: list[str], submission: Submission) -> Notice:
    frame = frame_of_problem(submission, problem)
    message = message_of(problem)
    if problem.kind != "syntax":
        verb = "" if problem.kind == "ended" else "raised "
        message = f"This statement {verb}{message}"
    text = f"{message}. It is needed for {some_of(values)}. The rest was graded."
    kind: Literal["syntax", "other"] = "syntax" if problem.kind == "syntax" else "other"
    return Notice("error", text, frame, kind, lost=tuple(values))


def _notice(problem: LoadProblem, submission: Submission) -> Notice:
    frame = frame_of_problem(submission, problem)
    message = message_of(problem)
    if problem.names or problem.kind == "syntax":
        lost = tuple(clip(name, 100) for name in problem.names[:100])
        subject = clip(", ".join(problem.names), 200) or "This statement"
        text = (
            f"{message}. {subject} could not be loaded, and Python itself cannot import this file "
            "until you fix it. The rest was graded."
        )
        if problem.kind == "syntax":
            return Notice("error", text, frame, kind="syntax", lost=lost)
        return Notice("error", text, frame, lost=lost)
    if problem.only_draws:
        return Notice("note", f"{message}. Its plotting calls do nothing here.", frame)
    if problem.kind == "import":
        text = f"This import failed. {message}. Only code that uses it fails."
        return Notice("note", text, frame)
    if problem.kind == "raised":
        message = f"raised {message}"
    elif problem.kind == "rebound":
        message = f"replaces the function {message} with a value; the function was graded"
    if not message.endswith("?"):
        message += "."
    text = (
        f"This top-level statement {message} The rest was graded. "
        'Put script code under `if __name__ == "__main__":`.'
    )
    return Notice("note", text, frame)


def message_of(problem: LoadProblem) -> str:
    """Return its text, ready to stand inside a sentence."""
    return clip(problem.message, 600).rstrip(".")
