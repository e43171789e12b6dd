"""Turn drawn figures into the blanks and choices of a problem, in exact arithmetic."""

from random import Random
from typing import NamedTuple

from grader.quiz.draw import DISTRACTORS, Candidate, choose_distractors, rough_answers, shuffled
from grader.quiz.model import Blank, Choice, WrongAnswer
from grader.quiz.numbers import margin, rounded, tolerance
from grader.quiz.rates import Figures, Rates
from grader.quiz.strategies import CELLS, Quantity
from grader.quiz.wording import Words


class Parts(NamedTuple):
    """What a student answers."""

    rates: Rates
    blanks: tuple[Blank, ...]
    choices: tuple[Choice, ...] = ()


def one_number(
    random: Random, quantity: Quantity, figures: Figures, words: Words, *, rank: int, strict: bool
) -> Parts | None:
    """Return a blank whose answer has this rank among its distractors, if the figures allow.

    When `strict`, no wrong strategy at all may come near the answer, be it a distractor or not.
    """
    found = rough_answers(quantity, figures.rough())
    if found is None or (strict and found.some_too_close):
        return None
    chosen = choose_distractors(random, found.right, found.wrong, rank)
    if chosen is None:
        return None
    rates = figures.exact()
    rest = [way for way in found.wrong if way not in chosen]
    return Parts(rates, (_blank("", quantity, rates, chosen, rest, words),))


def numbered_choices(random: Random, blank: Blank) -> tuple[Choice, ...]:
    """Return the answer and its distractors in a random order, all rounded by one rule."""
    wrong = [Choice(rounded(m.value), m.mistake, m.feedback) for m in blank.mistakes[:DISTRACTORS]]
    return tuple(shuffled(random, [Choice(rounded(blank.answer)), *wrong]))


def joint_table(figures: Figures, words: Words) -> Parts | None:
    """Return the four cells of the joint table."""
    rough, rates = figures.rough(), figures.exact()
    blanks = []
    for label, quantity in CELLS.items():
        found = rough_answers(quantity, rough)
        if found is None and quantity.formula(rates):
            return None
        wrong = found.wrong if found else []
        blanks.append(_blank(label.format_map(words), quantity, rates, [], wrong, words))
    return Parts(rates, tuple(blanks))


def _blank(
    label: str,
    quantity: Quantity,
    rates: Rates,
    chosen: list[Candidate],
    rest: list[Candidate],
    words: Words,
) -> Blank:
    mistakes = []
    # -1 and 2 lie outside all probabilities, so that every value has two neighbours.
    ordered = [-1, *sorted(way.value for way in chosen + rest), 2]
    for index, (value, (name, formula, feedback)) in enumerate(chosen + rest):
        # Where two mistakes lie close, a response counts as the nearer one.
        place = ordered.index(value)
        gap = min(value - ordered[place - 1], ordered[place + 1] - value)
        reach = min(margin(value), gap / 2)
        shown = formula(rates) if index < len(chosen) else round(value, 12)
        mistakes.append(WrongAnswer(name, shown, round(reach, 12), feedback.format_map(words)))
    answer = quantity.formula(rates)
    return Blank(label, answer, tolerance(answer), tuple(mistakes))
