"""Worked solutions: Bayes' rule with its four parts named, then the same in counts."""

from fractions import Fraction
from typing import NamedTuple

from grader.errors import InputError
from grader.quiz.model import LETTERS, Kind, QuizProblem
from grader.quiz.numbers import equals, exact, rounded
from grader.quiz.rates import Counts, Figures, Rates, whole_counts
from grader.quiz.scenarios import built_in, words
from grader.quiz.strategies import AFTER_POSITIVE, QUANTITIES
from grader.quiz.wording import Words, sentence

Step = tuple[str, str]  # its name and its text


class Solution(NamedTuple):
    """The steps, and what the pictures need."""

    steps: list[Step]
    counts: Counts
    words: Words
    two_tests: bool


def worked(problem: QuizProblem) -> Solution:
    """Return the solution of a problem."""
    return _solution(problem.kind, problem.figures, problem.rates, words(problem.scenario))


def after_positive_test(
    prevalence: Fraction, sensitivity: Fraction, specificity: Fraction
) -> Solution:
    """Return the solution for one positive test, whatever the numbers."""
    rates = Rates(prevalence, sensitivity, specificity)
    if not rates.tp + rates.fp:
        raise InputError(
            "with these numbers the test is never positive, so a positive result has no "
            "posterior. Lower --specificity, or raise --prevalence and --sensitivity above 0."
        )
    return _solution(
        "positive_predictive_value", Figures(()), rates, words(built_in()["screening"])
    )


def measures(rates: Rates) -> dict[str, float | None]:
    """Return everything that follows from a test's rates; None where a result never occurs."""
    negative = rates.fn + rates.tn
    values = {
        "prevalence": rates.prevalence,
        "sensitivity": rates.sensitivity,
        "specificity": rates.specificity,
        "positive_predictive_value": AFTER_POSITIVE.formula(rates),
        "negative_predictive_value": rates.tn / negative if negative else None,
        "after_negative": rates.fn / negative if negative else None,
        "evidence": rates.tp + rates.fp,
        "accuracy": rates.tp + rates.tn,
        "bayes_error": QUANTITIES["bayes_error"].formula(rates),
        "true_positive": rates.tp,
        "false_negative": rates.fn,
        "false_positive": rates.fp,
        "true_negative": rates.tn,
    }
    return {name: None if value is None else float(value) for name, value in values.items()}


def answer_text(problem: QuizProblem) -> str:
    """Return the right answer as a key prints it."""
    if problem.choices:
        return f"({LETTERS[problem.right_choice]}) {problem.choices[problem.right_choice].text}"
    values = [f"{rounded(blank.answer)} ± {exact(blank.tolerance)}" for blank in problem.blanks]
    if len(values) == 1:
        return values[0]
    return ", ".join(f"({letter}) {value}" for letter, value in zip(LETTERS, values, strict=True))


def _solution(kind: Kind, figures: Figures, r: Rates, terms: Words) -> Solution:
    own = figures.in_counts and kind != "break_even_prevalence"
    counts = whole_counts(r, figures.ratios[0][1] if own else None)
    if kind == "break_even_prevalence":
        steps = _break_even(r, counts)
    elif kind == "two_tests":
        steps = _bayes(figures, r, True) + _second_result(figures, r, counts)
    elif kind in ("precision", "recall", "specificity"):
        steps = _metric(kind, figures, r, counts)
    elif kind == "joint_table":
        steps = _joint_table(figures, r, counts)
    else:
        positive = figures.positive and kind != "after_negative"
        steps = _bayes(figures, r, positive) + _ending(kind, figures, r, counts, positive)
    steps = [(name, sentence(text.format_map(terms))) for name, text in steps]
    return Solution(steps, counts, terms, kind == "two_tests")


def _rate(figures: Figures, index: int, value: Fraction, *, rest: bool = False) -> str:
    """Return a rate, or with `rest` its complement, in the problem's own numbers."""
    if not figures.in_counts:
        return exact(1 - value if rest else value)
    part, whole = figures.ratios[index]
    return f"{whole - part if rest else part:,}/{whole:,}"


def _term(value: Fraction) -> str:
    text = exact(value)
    return f"({text})" if "/" in text else text


def _bayes(figures: Figures, r: Rates, positive: bool) -> list[Step]:
    result, joint, other = ("{pos}", r.tp, r.fp) if positive else ("{neg}", r.fn, r.tn)
    prior, rest, evidence = exact(r.prevalence), exact(r.healthy), joint + other
    if_ill = _rate(figures, 1, r.sensitivity, rest=not positive)
    if_well = _rate(figures, 2, r.specificity, rest=positive)
    return [
        ("Prior", f"P({{ill}}) = {prior}, so P({{well}}) = {rest}."),
        (
            "Likelihood",
            f"P({result} | {{ill}}) = {if_ill}, and P({result} | {{well}}) = {if_well}.",
        ),
        ("Evidence", f"P({result}) = {prior} × {if_ill} + {rest} × {if_well} = {exact(evidence)}."),
        (
            "Posterior",
            f"P({{ill}} | {result}) = prior × likelihood ÷ evidence = {_term(joint)} ÷ "
            f"{_term(evidence)} {equals(joint / evidence)}.",
        ),
    ]


def _verb(count: int, verb: str) -> str:
    return f"{{{verb}}}" if count == 1 else f"{{{verb}_pl}}"


def _among(counts: Counts, part: int, rest: int, group: str, verb: str, times: str = "") -> Step:
    whole = part + rest
    ratio = f" {equals(Fraction(part, whole))}" if counts.exact else ""
    return (
        "In counts",
        f"Of {counts.total:,} {{many}}, {'' if counts.exact else 'about '}{part:,} + {rest:,} = "
        f"{whole:,} {_verb(whole, group)}{times}, and {part:,} of those {_verb(part, verb)}: "
        f"{part:,}/{whole:,}{ratio}.",
    )


def _ending(kind: Kind, figures: Figures, r: Rates, c: Counts, positive: bool) -> list[Step]:
    if kind == "accuracy_gap":
        return _accuracy(r, c)
    if kind == "bayes_error":
        return _bayes_error(r, c)
    ill, well, result = (c.tp, c.fp, "pos") if positive else (c.fn, c.tn, "neg")
    in_counts = _among(c, ill, well, result, "ill")
    posterior = r.after(positive)
    if kind == "map_decision":
        side, state = ("above", "{ill}") if 2 * posterior > 1 else ("below", "{well}")
        verdict = f"The posterior is {side} 0.5, so it is more probable that the {{noun}} {state}."
        return [("Decision", verdict), in_counts]
    if kind != "cost_decision":
        return [in_counts]
    miss, alarm = figures.miss_cost, figures.false_alarm_cost
    waiting, acting = miss * posterior, alarm * (1 - posterior)
    return [
        (
            "Expected costs",
            f"To {{wait}}: {miss:,} × posterior {equals(waiting)}. To {{act}}: {alarm:,} × "
            f"(1 − posterior) {equals(acting)}. It is cheaper to "
            f"{'{act}' if acting < waiting else '{wait}'}.",
        ),
        (
            "In counts",
            f"{in_counts[1].rpartition(':')[0]}. Over that group, to {{wait}} costs {ill:,} × "
            f"{miss:,} = {ill * miss:,}, and to {{act}} costs {well:,} × {alarm:,} = "
            f"{well * alarm:,}.",
        ),
    ]


def _accuracy(r: Rates, c: Counts) -> list[Step]:
    accuracy, baseline = r.tp + r.tn, r.healthy
    winner = "the fixed rule" if baseline > accuracy else "{test}"
    right, fixed = c.tp + c.tn, c.fp + c.tn
    return [
        (
            "Accuracy",
            f"{{test}} is right with probability P({{ill}} and {{pos}}) + P({{well}} and {{neg}}) "
            f"= {exact(r.tp)} + {exact(r.tn)} = {exact(accuracy)}. The fixed rule is right with "
            f"probability P({{well}}) = {exact(baseline)}. So {winner} is ahead by "
            f"{exact(abs(accuracy - baseline))}. The fixed rule wins on accuracy whenever the "
            "posterior is below 0.5, although it never finds a single case.",
        ),
        (
            "In counts",
            f"Of {c.total:,} {{many}}, {{test}} is right about {c.tp:,} + {c.tn:,} = {right:,} and "
            f"the fixed rule about {fixed:,}. The gap is {abs(right - fixed):,}/{c.total:,}.",
        ),
    ]


def _bayes_error(r: Rates, c: Counts) -> list[Step]:
    first, second = min(r.tp, r.fp), min(r.fn, r.tn)
    wrong = min(c.tp, c.fp), min(c.fn, c.tn)
    return [
        (
            "Bayes error",
            "For each result, the rule picks the larger joint probability and is wrong with the "
            f"smaller. For {{one}} {{who}} {{pos}}, they are {exact(r.tp)} ({{ill}}) and "
            f"{exact(r.fp)} ({{well}}). For one {{who}} {{neg}}, they are {exact(r.fn)} and "
            f"{exact(r.tn)}. The error is {exact(first)} + {exact(second)} = "
            f"{exact(first + second)}.",
        ),
        (
            "In counts",
            f"Of {c.total:,} {{many}}, the rule is wrong about {wrong[0]:,} of the {c.tp + c.fp:,} "
            f"{{who}} {{pos_pl}} and {wrong[1]:,} of the {c.fn + c.tn:,} {{who}} {{neg_pl}}: "
            f"{sum(wrong):,}/{c.total:,}.",
        ),
    ]


def _second_result(figures: Figures, r: Rates, c: Counts) -> list[Step]:
    ill, well = r.tp * r.second_sensitivity, r.fp * r.second_false_positive_rate
    hit, alarm = (
        _rate(figures, 3, r.second_sensitivity),
        _rate(figures, 4, 1 - r.second_false_positive_rate, rest=True),
    )
    return [
        (
            "Second result",
            f"That posterior is the new prior, so the two groups start in the ratio {exact(r.tp)} "
            f"to {exact(r.fp)}. Weight them by the second likelihoods: {exact(r.tp)} × {hit} = "
            f"{exact(ill)}, and {exact(r.fp)} × {alarm} = {exact(well)}. The new posterior is "
            f"{exact(ill)} ÷ {exact(ill + well)} {equals(ill / (ill + well))}.",
        ),
        _among(c, c.tp_again, c.fp_again, "pos", "ill", " both times"),
    ]


def _joint_table(figures: Figures, r: Rates, c: Counts) -> list[Step]:
    prior, likelihood, evidence, posterior = _bayes(figures, r, True)
    ill, well = exact(r.prevalence), exact(r.healthy)
    hit, miss = _rate(figures, 1, r.sensitivity), _rate(figures, 1, r.sensitivity, rest=True)
    clear, alarm = _rate(figures, 2, r.specificity), _rate(figures, 2, r.specificity, rest=True)
    return [
        prior,
        likelihood,
        (
            "Joint",
            f"Each cell is prior × likelihood: (a) {ill} × {hit} = {exact(r.tp)}; (b) {ill} × "
            f"{miss} = {exact(r.fn)}; (c) {well} × {alarm} = {exact(r.fp)}; (d) {well} × {clear} "
            f"= {exact(r.tn)}. They add up to 1.",
        ),
        (evidence[0], f"A column adds up to the evidence. {evidence[1]}"),
        (posterior[0], f"A cell's share of its column is a posterior. {posterior[1]}"),
        (
            "In counts",
            f"Of {c.total:,} {{many}}, the four cells hold {c.tp:,}; {c.fn:,}; {c.fp:,}; and "
            f"{c.tn:,}. Divide each by {c.total:,}.",
        ),
    ]


def _metric(kind: Kind, figures: Figures, r: Rates, c: Counts) -> list[Step]:
    part, rest, group, verb, role, value = {
        "precision": (c.tp, c.fp, "pos", "ill", "posterior", r.after(True)),
        "recall": (c.tp, c.fn, "ill", "pos", "likelihood", r.sensitivity),
        "specificity": (c.tn, c.fp, "well", "neg", "likelihood", r.specificity),
    }[kind]
    meaning = (
        f"Among the {{many}} {{who}} {{{group}_pl}}, the share {{who}} {{{verb}_pl}}. In Bayes' "
        f"rule it is the {role} P({{{verb}}} | {{{group}}}) {equals(value)}."
    )
    return [(kind.title(), meaning), _among(c, part, rest, group, verb), *_bayes(figures, r, True)]


def _break_even(r: Rates, c: Counts) -> list[Step]:
    hit, alarm = exact(r.sensitivity), exact(r.false_positive_rate)
    return [
        ("Prior", "Call the prevalence p, so P({ill}) = p and P({well}) = 1 − p."),
        ("Likelihood", f"P({{pos}} | {{ill}}) = {hit}, and P({{pos}} | {{well}}) = {alarm}."),
        ("Evidence", f"P({{pos}}) = {hit} × p + {alarm} × (1 − p)."),
        (
            "Posterior",
            f"P({{ill}} | {{pos}}) = {hit} × p ÷ evidence. It passes 0.5 when the two terms of the "
            f"evidence are equal, at p = {alarm} ÷ ({hit} + {alarm}) {equals(r.prevalence)}.",
        ),
        (
            "In counts",
            f"Suppose that {c.tp + c.fn:,} of {c.total:,} {{many}} {_verb(c.tp + c.fn, 'ill')}. "
            f"Then the true positives ({c.tp:,}) just match the false positives ({c.fp:,}).",
        ),
    ]
