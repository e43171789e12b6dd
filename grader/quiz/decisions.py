"""The choices of a decision.

A guess between two decisions is right half the time. So format 2 also asks for the figure behind
the decision, and pairs each decision with the right figure and with one wrong one.
"""

from fractions import Fraction
from random import Random
from typing import NamedTuple

from grader.quiz.draw import shuffled
from grader.quiz.model import Choice, Kind
from grader.quiz.numbers import rounded
from grader.quiz.rates import Figures, Rates, share
from grader.quiz.wording import Words, sentence

_CLEAR_LEAD = 1.1  # the better decision wins by this factor, so rounding cannot change it
_FIGURES_APART = 1.05  # the same, for the two figures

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


class _Slip(NamedTuple):
    """A slip in Bayes' rule, and the posterior that it gives."""

    name: str
    posterior: Fraction
    feedback: str


def decision_choices(
    random: Random, kind: Kind, figures: Figures, words: Words, *, rank: int, strict: bool
) -> tuple[Choice, ...] | None:
    """Return the choices, or None if the figures do not clearly give the answer that `rank` names.

    Ranks 0 and 1 favour acting, or the condition. With an odd rank, the right figure is the larger.
    When `strict`, neither the costs nor the probabilities alone may settle a question of cost.
    """
    act = rank < 2
    mistake = _other_decision(kind, figures, act, strict)
    if mistake is None:
        return None
    texts = ["The {noun} {ill}", "The {noun} {well}"]
    if kind == "cost_decision":
        texts = ["{act}", "{wait}"]
    right, wrong = (sentence(text.format_map(words)) for text in (texts if act else texts[::-1]))
    feedback = _FEEDBACK[mistake].format_map(words)
    if not figures.asks_figure:
        decisions = [Choice(f"{right}."), Choice(f"{wrong}.", mistake, feedback)]
        return tuple(shuffled(random, decisions))

    slip = _nearest_slip(kind, figures, act, smaller=rank % 2 == 1)
    if slip is None:
        return None
    label = "expected cost" if kind == "cost_decision" else "probability"
    true, false = (
        f"({label} {rounded(_figure(kind, figures, act, posterior))})."
        for posterior in (figures.exact().after(figures.positive), slip.posterior)
    )
    pairs = [
        [
            Choice(f"{right} {true}"),
            Choice(f"{right} {false}", slip.name, slip.feedback.format_map(words)),
        ],
        [Choice(f"{wrong} {figure}", mistake, feedback) for figure in (true, false)],
    ]
    step = -1 if rank % 2 else 1  # the smaller figure comes first
    return tuple(choice for pair in shuffled(random, pairs) for choice in pair[::step])


def _other_decision(kind: Kind, figures: Figures, act: bool, strict: bool) -> str | None:
    """Return the mistake that leads to the other decision, or None if this is no fair problem."""
    rates = figures.rough()
    ill, well = (rates.tp, rates.fp) if figures.positive else (rates.fn, rates.tn)
    for_acting, against = ill * (figures.miss_cost or 1), well * (figures.false_alarm_cost or 1)
    winner, loser = (for_acting, against) if act else (against, for_acting)
    if winner <= loser * _CLEAR_LEAD:
        return None
    if kind == "map_decision":
        return "result_ignored" if act else "base_rate_ignored"
    costs_agree = (figures.miss_cost > figures.false_alarm_cost) == act
    if figures.miss_cost != figures.false_alarm_cost and not costs_agree:
        return "probabilities_ignored"
    if (ill > well) != act:
        return "costs_ignored"
    return None if strict else "comparison_reversed"


def _figure(kind: Kind, figures: Figures, act: bool, posterior: Fraction) -> Fraction:
    """Return the probability of the chosen state, or the expected cost of the chosen action."""
    if kind == "map_decision":
        return posterior if act else 1 - posterior
    return figures.false_alarm_cost * (1 - posterior) if act else figures.miss_cost * posterior


def _nearest_slip(kind: Kind, figures: Figures, act: bool, smaller: bool) -> _Slip | None:
    """Return the slip whose figure is the hardest to rule out by its size."""
    rates = figures.exact()
    right = _figure(kind, figures, act, rates.after(figures.positive))
    # No working is needed to rule out a figure beyond these.
    least, most = 0.0, min(figures.miss_cost, figures.false_alarm_cost)
    if kind == "map_decision":
        least, most = 0.5, 1
    found = []
    for slip in _slips(rates, figures.positive):
        figure = _figure(kind, figures, act, slip.posterior)
        if least < figure < most:
            factor = right / figure if smaller else figure / right
            if factor > _FIGURES_APART:
                found.append((factor, slip))
    return min(found)[1] if found else None


def _slips(r: Rates, positive: bool) -> list[_Slip]:
    """Return the slips. None gives a printed rate, which a student could rule out at sight."""
    if_ill = r.sensitivity if positive else r.miss_rate
    if_well = r.false_positive_rate if positive else r.specificity
    ill, well = r.prevalence * if_ill, r.healthy * if_well
    if not ill or not well:
        return []
    result = "{pos}" if positive else "{neg}"
    # fmt: off
    return [
        _Slip("prior_left_out", share(ill, if_well),
              f"That figure adds P({result} | {{well}}) to the evidence without its prior. Which "
              "group is that rate a share of?"),
        _Slip("likelihood_left_out", share(r.prevalence, well),
              f"That figure leaves out P({result} | {{ill}}). Do all the {{many}} {{who}} "
              "{ill_pl} get this result?"),
        _Slip("joint_not_divided", ill,
              "That figure takes the joint probability for the posterior. You already know the "
              "result, so which group should you divide by?"),
        _Slip("odds_as_probability", ill / well,
              "That figure takes the posterior odds for a probability. What belongs in the "
              "denominator?"),
        _Slip("even_prior", share(if_ill, if_well),
              "That figure would be right if the two groups were the same size. How many really "
              "{ill_pl}?"),
    ]
    # fmt: on
