"""The score at the head of a report, and how it came about."""

from functools import lru_cache

from msgspec import Struct

from grader.results.model import Result, ScoreRule, total

OUR_FAULT = (
    "No grade was given, because something went wrong on the course's side. "
    "This is not your fault. Please tell the course staff."
)
UNDECIDED = (
    "There is no grade here yet, because no work was found under your name. "
    "If you or your group handed some in, the course staff can match it to you."
)
_WITHHELD = "The course staff set your score. It is shown here once the grades are published."


class ScoreLine(Struct, frozen=True, kw_only=True):
    """The fields of the same names in `Outline`, and a note that explains the score."""

    no_grade: str = ""
    score: str = ""
    max_score: str = ""
    no_score: str = ""
    hidden: str = ""
    explanation: str = ""


@lru_cache(maxsize=256)
def points(value: float) -> str:
    """Round points for display."""
    return f"{round(value, 2) + 0.0:.12g}"  # adding 0.0 turns -0 into 0


def out_of(score: float, most: float) -> str:
    """Return `2 / 5`, or nothing if no points are on offer."""
    return f"{points(score)} / {points(most)}" if most else ""


def score_line(view: Result) -> ScoreLine:
    """Return the final score, as far as `view` holds it."""
    rule = view.score_rule or ScoreRule()
    has_points = view.status != "grader_fault" and not view.undecided
    hidden = total(list(view.hidden_points.values()))
    by_hand = total([part.max_score for part in view.unmarked])
    score, most = view.score_with_marks, total([view.max_with_marks, -by_hand])
    from_tests = ""
    if has_points and most:
        tests = "The tests that you can see" if hidden else "The tests"
        marks = " and the marks by hand" if len(view.manual) > len(view.unmarked) else ""
        from_tests = f"{tests}{marks} give {out_of(score, most)}."
    if rule.withheld:
        return ScoreLine(no_score=_WITHHELD, explanation=from_tests)
    if rule.set_score is not None:
        return ScoreLine(
            score=points(rule.set_score),
            max_score=points(rule.maximum),
            explanation=f"{rule.note} {from_tests}".strip(),
        )
    if not has_points:
        return ScoreLine(no_grade=UNDECIDED if view.undecided else OUR_FAULT)
    explanation = rule.note
    if view.score_rule and most and rule.applied_to(score) != score:
        score, outcome = _adjusted(rule, score, most, is_final=not (hidden or by_hand))
        explanation = f"{from_tests} {rule.note} {outcome}"
    return ScoreLine(
        score=points(score) if most else "",
        max_score=points(most),
        no_score=_no_score(view, _to_come(hidden, by_hand, more=False)),
        hidden=_to_come(hidden, by_hand, more=bool(most)),
        explanation=explanation,
    )


def _adjusted(rule: ScoreRule, score: float, most: float, is_final: bool) -> tuple[float, str]:
    """Return the score under `rule`, and a sentence that gives it."""
    adjusted = rule.applied_to(score)
    # Added points belong to the whole assignment, so they must not overfill the part in view.
    limit = max(most, score)
    if is_final or adjusted <= limit:
        return adjusted, f"That makes {points(adjusted)}{'' if is_final else ' so far'}."
    return limit, f"Until the other points are shown, the score stops at {points(limit)}."


def _no_score(view: Result, still: str) -> str:
    if view.tests:
        return f"These tests carry no points. {still}".rstrip()
    return still or "There are no tests to show."


def _to_come(hidden: float, by_hand: float, more: bool) -> str:
    """Say which points the score leaves out."""
    sentences = []
    for amount, state in ((hidden, "still hidden"), (by_hand, "marked by hand")):
        if amount:
            noun = "point is" if amount == 1 else "points are"
            sentences.append(f"{points(amount)} {'more ' if more else ''}{noun} {state}.")
    return " ".join(sentences)
