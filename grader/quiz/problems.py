"""Turn drawn figures into the blanks and choices of a problem, in exact arithmetic."""

from random import Random
from typing import NamedTuple

from grader.quiz.draw import DISTRACTORS, Candidate, choose_distractors, rough_answers, shuffled
from grader.quiz.model import Blank, Choice, Kind, WrongAnswer
from grader.quiz.numbers import margin, rounded, tolerance
from grader.quiz.rates import Figures, Rates
from grader.quiz.strategies import CELLS, QUANTITIES, Quantity
from grader.quiz.wording import Words, sentence

_CLEAR_LEAD = 1.1  # the better decision wins by this factor, so rounding cannot change it


class Parts(NamedTuple):
    """What a student answers."""

    rates: Rates
    blanks: tuple[Blank, ...]
    choices: tuple[Choice, ...] = ()


def one_number(
    random: Random, kind: Kind, figures: Figures, words: Words, *, rank: int, strict: bool
) -> Parts | None:
    """Return a blank whose answer has this rank among its distractors, if the figures allow.

    When `strict`, no wrong strategy at all may come near the answer, be it a distractor or not.
    """
    quantity = QUANTITIES[kind]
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


def decision(
    random: Random, kind: Kind, figures: Figures, words: Words, *, act: bool, strict: bool
) -> Parts | None:
    """Return two choices if the figures clearly favour `act` (or the condition) as asked.

    When `strict`, neither the costs nor the probabilities alone may settle a question of cost.
    """
    rates = figures.rough()
    ill, well = (rates.tp, rates.fp) if figures.positive else (rates.fn, rates.tn)
    for_acting, against = ill * (figures.miss_cost or 1), well * (figures.false_alarm_cost or 1)
    winner, loser = (for_acting, against) if act else (against, for_acting)
    if winner <= loser * _CLEAR_LEAD:
        return None
    if kind == "map_decision":
        texts = ["The {noun} {ill}.", "The {noun} {well}."]
        mistake = "result_ignored" if act else "base_rate_ignored"
    else:
        texts = ["{act}.", "{wait}."]
        costs_agree = (figures.miss_cost > figures.false_alarm_cost) == act
        if figures.miss_cost != figures.false_alarm_cost and not costs_agree:
            mistake = "probabilities_ignored"
        elif (ill > well) != act:
            mistake = "costs_ignored"
        elif strict:
            return None
        else:
            mistake = "comparison_reversed"
    right, wrong = (sentence(text.format_map(words)) for text in (texts if act else texts[::-1]))
    choices = [Choice(right), Choice(wrong, mistake, _FEEDBACK[mistake].format_map(words))]
    return Parts(figures.exact(), (), tuple(shuffled(random, choices)))


_FEEDBACK = {
    "base_rate_ignored": "That follows the result alone. Among the {many} {who} {pos_pl}, are "
    "there more true positives or more false ones?",
    "result_ignored": "That gives the result too little weight. Among the {many} {who} {pos_pl}, "
    "are there more true positives or more false ones?",
    "probabilities_ignored": "That avoids the costlier error, however unlikely it is. Weight each "
    "cost by the posterior probability of paying it.",
    "costs_ignored": "That follows the more probable state, but the two errors differ in cost. "
    "Weight each cost by the posterior probability of paying it.",
    "comparison_reversed": "That action risks the likelier error, which is no cheaper. Weight each "
    "cost by the posterior probability of paying it, and take the smaller.",
}
