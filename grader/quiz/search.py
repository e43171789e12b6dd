"""Draw figures again and again, until they make a fair problem for one question.

The order of the calls to `random` decides what a seed gives, so it must never change. Format 2
adds rules, which apply only when there is a `QuestionForm`.
"""

from random import Random
from typing import NamedTuple

import msgspec

from grader.quiz import problems, wording
from grader.quiz.draw import DISTRACTORS, between, draw_figures, pick
from grader.quiz.model import Kind, QuizProblem, Style
from grader.quiz.numbers import margin
from grader.quiz.rates import Figures
from grader.quiz.scenarios import scenario_words
from grader.quiz.spec import Question
from grader.quiz.strategies import CELLS, QUANTITIES

# The search asks for less as it goes on. These are numbers of draws.
_NEW_SCENARIO = 20  # after this, a scenario may appear twice on a sheet
_SAME_TARGET = 60  # after each so many, aim for another rank or decision
_BALANCED_COSTS = 180  # after this, a cost decision may have any result and costs
_STRICT = 300  # after this, only the distractors must lie far from the answer
_NO_SHORTCUT = 1500  # after this, a printed figure may be the answer
_GIVE_UP = 4000

# The share of problems that may have a printed figure as the answer. It is above 0 because a Bayes
# error that equals the prevalence is worth seeing: the MAP rule then ignores the test.
_SHORTCUT_SHARE = 1 / 8
_CHANCE_SHARE = 0.3  # of problems in percentages that word the prevalence as a chance


class QuestionForm(NamedTuple):
    """How a question is worded and answered. In format 2, all versions share it."""

    style: Style
    in_counts: bool
    as_chance: bool


def draw_form(random: Random, question: Question) -> QuestionForm:
    """Return a form for the question, settling whatever the spec leaves `mixed`."""
    style, in_counts = _style(random, question), _in_counts(random, question)
    return QuestionForm(style, in_counts, as_chance=random.random() < _CHANCE_SHARE)


def find_problem(
    random: Random, question: Question, form: QuestionForm | None, used: set[str], seen: set[object]
) -> QuizProblem | None:
    """Return a problem that is not in `seen`, and add it. Scenarios not yet `used` come first."""
    kind = question.kind
    style = form.style if form else _style(random, question)
    in_counts = form.in_counts if form else _in_counts(random, question)
    avoid_shortcut = form is not None and random.random() >= _SHORTCUT_SHARE
    balance_costs = form is not None and kind == "cost_decision"
    names = [name for name in question.scenarios if name not in used]
    for attempt in range(_GIVE_UP):
        if attempt % _SAME_TARGET == 0:
            # The target comes first and the figures must suit it. The other way round, the answer
            # would nearly always be the second smallest choice.
            rank = between(random, 0, DISTRACTORS)
            if balance_costs:
                positive, miss_costs_more = random.random() < 0.5, random.random() < 0.5
        if attempt == _NEW_SCENARIO:
            names = list(question.scenarios)
        strict = attempt < _STRICT
        if form is None and question.wording == "mixed" and not strict:
            in_counts = not in_counts
        name = pick(random, names)
        scenario = question.scenarios[name]
        figures = draw_figures(random, kind, scenario, in_counts)
        if figures and balance_costs and attempt < _BALANCED_COSTS:
            figures = _for_cost_target(figures, positive, miss_costs_more)
        if figures is None or (kind, scenario, figures) in seen:
            continue
        unwanted_shortcut = avoid_shortcut and answer_is_printed(kind, figures)
        if unwanted_shortcut and attempt < _NO_SHORTCUT:
            continue
        terms = scenario_words(scenario)
        if style == "table":
            parts = problems.joint_table(figures, terms)
        elif style == "decision":
            parts = problems.decision(random, kind, figures, terms, act=rank < 2, strict=strict)
        else:
            parts = problems.one_number(random, kind, figures, terms, rank=rank, strict=strict)
        if parts is None:
            continue
        as_chance = form.as_chance if form else random.random() < _CHANCE_SHARE
        setting = wording.setting(kind, figures, parts.rates, terms, as_chance)
        asked = wording.question(kind, figures, terms)
        if (setting, asked) in seen:  # two scenarios may share their words
            continue
        seen.update([(kind, scenario, figures), (setting, asked)])
        choices = parts.choices
        if style == "multiple_choice":
            choices = problems.numbered_choices(random, parts.blanks[0])
        return QuizProblem(
            kind=kind,
            style=style,
            points=question.points,
            scenario_name=name,
            scenario=scenario,
            figures=figures,
            rates=parts.rates,
            setting=setting,
            question=asked,
            blanks=parts.blanks,
            choices=choices,
            forced_shortcut=unwanted_shortcut,
        )
    return None


def _for_cost_target(figures: Figures, positive: bool, miss_costs_more: bool) -> Figures | None:
    """Return the figures with this result, or None if the wrong error is the costlier one.

    The result and the costlier error are drawn apart from the right action, so neither reveals it.
    After a negative result there is only something to decide if a miss costs more.
    """
    if positive and (figures.miss_cost > figures.false_alarm_cost) != miss_costs_more:
        return None
    return msgspec.structs.replace(figures, positive=positive)


def answer_is_printed(kind: Kind, figures: Figures) -> bool:
    """Return whether copying a figure from the text, or 1 minus it, would earn points."""
    if kind in ("map_decision", "cost_decision"):
        return False
    rates = figures.rough()
    if kind in ("precision", "recall", "specificity"):
        printed = [float(cell) for cell in (rates.tp, rates.fn, rates.fp, rates.tn)]
    else:
        printed = [top / bottom for top, bottom in figures.ratios]
    if kind == "break_even_prevalence":
        del printed[0]  # the prevalence, which the text leaves out
    printed += [1 - figure for figure in printed]
    asked = CELLS.values() if kind == "joint_table" else [QUANTITIES[kind]]
    answers = [float(quantity.formula(rates)) for quantity in asked]
    return any(abs(figure - answer) <= margin(answer) for answer in answers for figure in printed)


def _in_counts(random: Random, question: Question) -> bool:
    if question.wording == "mixed":
        return random.random() < 0.5
    return question.wording == "counts"


def _style(random: Random, question: Question) -> Style:
    if question.kind == "joint_table":
        return "table"
    if question.kind in ("map_decision", "cost_decision"):
        return "decision"
    if question.answer == "mixed":
        return "numeric" if random.random() < 0.5 else "multiple_choice"
    return question.answer
