"""What `filter_emails` must achieve. Any method may be used, so it is judged by its results."""

import numpy as np

from grader.testing import Mistake

MOST_COST = {1.0: 0.18, 5.0: 0.35}  # per email, for each cost of a false positive


def decisions_of(filter_emails, rows, new_rows, false_positive_cost):
    """Call the filter without the new rows' labels, and return its decisions as an array."""
    given = rows.copy(), new_rows[:, :-1].copy()
    answer = filter_emails(*given, false_positive_cost)
    if not (np.array_equal(given[0], rows) and np.array_equal(given[1], new_rows[:, :-1])):
        raise Mistake(
            "changes_arguments",
            "An array that was passed in is different after the call.",
            "The caller still needs it. Which of your steps works in place?",
        )
    try:
        decisions = np.asarray(answer, dtype=float)
    except (TypeError, ValueError):
        decisions = np.array(np.nan)
    if decisions.shape != (len(new_rows),):
        raise Mistake(
            "not_one_decision_per_email",
            f"There are {len(new_rows)} new emails, but the answer has shape {decisions.shape}.",
            "Does every new email get a decision of its own, in its own place?",
        )
    if not np.isin(decisions, (0, 1)).all():
        raise Mistake(
            "scores_for_decisions",
            "The answer holds values other than 0 and 1.",
            "A mail program must keep each email or flag it. Which step turns a score into that?",
        )
    return decisions


def cost_per_email(labels, decisions, false_positive_cost):
    lost, seen = np.sum(decisions > labels), np.sum(decisions < labels)
    return float(false_positive_cost * lost + seen) / len(labels)


def check_cost(labels, decisions, false_positive_cost):
    cost, most = (
        cost_per_email(labels, decisions, false_positive_cost),
        MOST_COST[false_positive_cost],
    )
    if cost <= most:
        return
    evidence = (
        f"When a false positive costs {false_positive_cost:g}, your decisions cost {cost:.3f} per "
        f"email. The limit is {most}."
    )
    if np.mean(decisions != labels) > 0.75:
        hint = "Nearly every decision is wrong. Which class is 1?"
        raise Mistake("classes_swapped", evidence, hint)
    hint = "Count both kinds of mistake on your own dev set. Which kind makes up most of the cost?"
    raise Mistake("costs_too_much", evidence, hint)


def check_caution(bold, careful):
    """`bold` are the decisions at a cost of 1, and `careful` those at a cost of 50."""
    evidence = f"You flag {bold.sum():g} emails at a cost of 1, and {careful.sum():g} at 50."
    if careful.sum() == bold.sum():
        raise Mistake("ignores_costs", evidence, "Where does your filter use the cost?")
    if careful.sum() > bold.sum():
        hint = "When losing good mail gets dearer, should it take more evidence to flag, or less?"
        raise Mistake("costs_swapped", evidence, hint)
