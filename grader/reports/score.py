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
    from_tests = ""
    if has_points and view.max_score:
        tests = "The tests that you can see" if hidden else "The tests"
        from_tests = f"{tests} give {out_of(view.score, view.max_score)}."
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
    score, explanation = view.score, rule.note
    if view.score_rule and view.max_score and rule.applied_to(score) != score:
        score = rule.applied_to(score)
        so_far = " so far" if hidden else ""
        explanation = f"{from_tests} {rule.note} That makes {points(score)}{so_far}."
    return ScoreLine(
        score=points(score) if view.max_score else "",
        max_score=points(view.max_score),
        no_score=_no_score(view, hidden),
        hidden=_still_hidden(hidden, more=bool(view.max_score)),
        explanation=explanation,
    )


def _no_score(view: Result, hidden: float) -> str:
    still = _still_hidden(hidden, more=False)
    if view.tests:
        return f"These tests carry no points. {still}".rstrip()
    return still or "There are no tests to show."


def _still_hidden(hidden: float, more: bool) -> str:
    if not hidden:
        return ""
    noun = "point is" if hidden == 1 else "points are"
    return f"{points(hidden)} {'more ' if more else ''}{noun} still hidden."
