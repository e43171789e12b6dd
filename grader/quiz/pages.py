"""Render a quiz for paper and for the browser."""

import hashlib
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import msgspec

from grader.quiz import escaping
from grader.quiz.key import KeyEntry, entries
from grader.quiz.layout import PaperOptions, page_breaks, pages_of
from grader.quiz.marking import blank_sheet
from grader.quiz.model import LETTERS, NO_DIAGNOSIS, Quiz, Version
from grader.quiz.numbers import exact, rounded
from grader.quiz.pictures import icon_array, tree
from grader.quiz.scenarios import scenario_words
from grader.quiz.solution import answer_text, short_answers, worked
from grader.quiz.wording import instruction, sentence
from grader.templating import render
from grader.text import markdown_verbatim

SUFFIXES = {"html": ".html", "md": ".md", "latex": ".tex"}


def _points(points: float) -> str:
    return f"{exact(Fraction(str(round(points, 6))))} point{'' if points == 1 else 's'}"


# What every quiz template may call.
_HELPERS = {
    "answer_text": answer_text,
    "icon_array": icon_array,
    "instruction": instruction,
    "letters": LETTERS,
    "md": markdown_verbatim,
    "points": _points,
    "rounded": rounded,
    "short_answers": short_answers,
    "sentence": sentence,
    "tex": escaping.latex,
    "thousands": "{:,}".format,
    "tree": tree,
    "without_gaps": escaping.without_gaps,
    "words": scenario_words,
    "worked": worked,
}


def render_page(name: str, course: Path | None, /, **values: object) -> str:
    """Render `templates/quiz/<name>.j2`."""
    return render(f"quiz/{name}.j2", course, **_HELPERS, **values)


def key_json(key: list[KeyEntry], course: Path | None) -> str:
    """Return the key as JSON, a problem to a line."""
    encode = msgspec.json.Encoder().encode
    return render_page("key.json", course, problems=[encode(entry).decode() for entry in key])


def paper(
    quiz: Quiz, form: str, out: Path, course: Path | None, options: PaperOptions
) -> dict[Path, str]:
    """Return the students' sheets, then the files for staff: three keys and a sheet for answers.

    They go into the folder `out`, or beside it if it names the students' file.
    """
    suffix = SUFFIXES[form]
    if out.suffix.lower() == suffix:
        sheets, folder, prefix = out, out.parent, f"{out.stem}-"
    else:
        sheets, folder, prefix = out / f"quiz{suffix}", out, ""
    key = entries(quiz)
    for_staff = {
        f"key{suffix}": render_page(f"key{suffix}", course, quiz=quiz, paper=options),
        f"key.short{suffix}": render_page(f"key.short{suffix}", course, quiz=quiz, paper=options),
        "key.json": key_json(key, course),
        "answers.csv": blank_sheet(key),
    }
    return {
        sheets: students_sheets(quiz.title, quiz.versions, form, course, options),
        **{folder / f"{prefix}{name}": text for name, text in for_staff.items()},
    }


def students_sheets(
    title: str, versions: Sequence[Version], form: str, course: Path | None, options: PaperOptions
) -> str:
    """Return the file that students get. Its template is not given the seed."""
    breaks = page_breaks(versions, options)
    return render_page(
        f"quiz{SUFFIXES[form]}",
        course,
        title=title,
        versions=versions,
        paper=options,
        pages_of=lambda version: pages_of(version, breaks, options),
    )


def practice_page(quiz: Quiz, course: Path | None) -> str:
    """Return one page that marks answers to every problem of the quiz."""
    problems = [problem for version in quiz.versions for problem in version.problems]
    key = entries(quiz)
    marking = [
        {"blanks": entry.blanks() if not entry.choices else (), "choices": entry.choices}
        for entry in key
    ]
    # Pages share the browser's storage, so each keeps its progress under a name of its own.
    asked = [[entry.text, [choice.text for choice in entry.choices]] for entry in key]
    data = {
        "problems": msgspec.to_builtins(marking),
        "no_diagnosis": NO_DIAGNOSIS,
        "id": hashlib.sha256(msgspec.json.encode(asked)).hexdigest()[:16],
    }
    return render_page("practice.html", course, title=quiz.title, problems=problems, data=data)
