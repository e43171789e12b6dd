"""A failure in plain text, for every view but the HTML."""

from grader.reports.pictures import caption_and_facts
from grader.reports.tables import sides, tables_text
from grader.results.model import Failure, Frame, Notice, TestResult
from grader.text import one_line, without_middle

_BRIEF, _FULL = (8, 800), (100, 8000)  # lines and characters of one message, value or print
_UNEXPLAINED = {
    "passed": "",
    "failed": "This test failed.",
    "not_started": "Not started.",
    "skipped": "This test was skipped.",
    "broken": "This test is broken.",
}


def place(frame: Frame) -> str:
    """Say where a line is."""
    cell = "" if frame.cell is None else f", cell {frame.cell}"
    inside = f", in {frame.function}" if frame.function not in ("", "<module>") else ""
    return one_line(f"{frame.file}{cell}, line {frame.line}{inside}")


def headline(failure: Failure) -> str:
    """Return the first line of the message."""
    return without_middle(failure.message.strip().partition("\n")[0], characters=600)


def small_print(failure: Failure) -> str:
    """Return the rest of the message."""
    return without_middle(failure.message.strip().partition("\n")[2].lstrip("\n"))


def reason(test: TestResult) -> str:
    """Say in one line why a test did not pass."""
    if test.failure and test.status != "not_started":
        return headline(test.failure)
    return _UNEXPLAINED[test.status]


def evidence(failure: Failure | None, test: TestResult | None = None, brief: bool = False) -> str:
    """Return all but the headline: the call, the values, the student's lines and prints."""
    most = _BRIEF if brief else _FULL
    lines: list[str] = []
    pictures = test.pictures if test else []

    def add(label: str, text: str) -> None:
        if text:
            lines.append(f"{label:10}" + without_middle(text, *most).replace("\n", "\n" + " " * 10))

    if failure:
        if rest := small_print(failure):
            lines.append(without_middle(rest, *most))
        add("Call:", failure.call)
        values = sides(failure)
        if len(values) == 2 and values[0].rows and values[1].rows:
            lines += tables_text(*values)
        else:
            for side in values:
                add(f"{side.label}:", side.text)
        add("At:", "\n".join(map(frame_text, failure.frames)))
        add("With:", "\n".join(variables_text(frame) for frame in failure.frames[-1:]))
        add("Printed:", failure.printed)
        pictures = [failure.picture, *pictures] if failure.picture else pictures
    if test:
        add("Output:", test.output)
    for picture in pictures:
        add("Picture:", caption_and_facts(picture))
    return "\n".join(lines)


def notice_line(notice: Notice) -> str:
    """Return the line that a notice is about, if any."""
    return frame_text(notice.frame) if notice.frame else ""


def variables_text(frame: Frame) -> str:
    """Return the variables at a line that raised an exception, one to a line."""
    return "\n".join(one_line(f"{name} = {value}") for name, value in frame.variables)


def frame_text(frame: Frame) -> str:
    """Return where a line is, and what it says."""
    source = without_middle(frame.source.strip(), characters=400)
    return f"{place(frame)}\n    {source}" if source else place(frame)
