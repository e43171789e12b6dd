"""Judge one typed response. templates/quiz/practice.js follows the same rules in the browser."""

import re
from typing import Literal, NamedTuple

from grader.quiz.key import KeyCell, KeyEntry
from grader.quiz.model import LETTERS, NO_DIAGNOSIS, Choice
from grader.quiz.numbers import margin, readings, tidy

_SLACK = 1e-12  # floats are inexact, and an answer exactly at the tolerance must pass
_BLANKS = ("", "-", "–", "—", "n/a")


class Judgement(NamedTuple):
    """What a response comes to. An `unclear` one is for a person to settle."""

    outcome: Literal["right", "wrong", "blank", "unclear"]
    mistake: str | None = None
    feedback: str = ""


def judge_number(cell: KeyCell, response: str) -> Judgement:
    """Judge a number. It is unclear if only a second reading makes it right."""
    if tidy(response) in _BLANKS:
        return Judgement("blank")
    values = [float(value) for value in readings(response)]
    if not values:
        return Judgement("unclear", feedback="That is not one number. Write 0.25, 25% or 1/4.")
    right = [_near(value, cell.answer, cell.tolerance) for value in values]
    if right[0]:
        return Judgement("right")
    if any(right):
        return Judgement(
            "unclear",
            feedback="That can be read in two ways. Add a % sign if it is a percentage, and leave "
            "out thousands separators.",
        )
    value = next((value for value in values if value <= 1), values[0])
    for wrong in cell.mistakes:
        if _near(value, wrong.value, wrong.tolerance):
            return Judgement("wrong", wrong.mistake, wrong.feedback)
    return Judgement("wrong", feedback=NO_DIAGNOSIS)


def judge_choice(entry: KeyEntry, response: str) -> Judgement:
    """Judge a choice, given by its letter, its words or its value."""
    text = tidy(response)
    if text in _BLANKS:
        return Judgement("blank")
    chosen = _named(entry.choices, text)
    if lettered := re.fullmatch(r"\(?([a-d])(?:[.):] ?(.*))?", text):
        index = LETTERS.index(lettered[1])
        chosen = list(entry.choices[index : index + 1])
        if lettered[2] and _named(entry.choices, lettered[2]) != chosen:
            chosen = []
    if len(chosen) != 1:
        last = LETTERS[len(entry.choices) - 1]
        return Judgement(
            "unclear", feedback=f"That is not one choice. Give a letter from a to {last}."
        )
    if chosen[0].mistake is None:
        return Judgement("right")
    return Judgement("wrong", chosen[0].mistake, chosen[0].feedback)


def _named(choices: tuple[Choice, ...], text: str) -> list[Choice]:
    typed = [float(value) for value in readings(text)[:1]]
    return [
        choice
        for choice in choices
        if tidy(choice.text) == text
        or any(
            _near(value, float(shown), margin(float(shown)))
            for value in typed
            for shown in readings(choice.text)[:1]
        )
    ]


def _near(value: float, target: float, allowed: float) -> bool:
    return abs(value - target) <= allowed + _SLACK
