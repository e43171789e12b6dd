"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
from gradescope_utils.autograder_utils.decorators import number, visibility, weight


@weight(6)
@number("1.2")
@visibility("after_published")
def test_zero_one_loss_any_size(matches_reference, rng):
    """Is right for any number of classes."""
    matches_reference("zero_one_loss", [(1,), *((int(rng.randint(n, 2 * n)),) for n in (4, 8, 16))])


@weight(4)
@number("2.3")
@visibility("after_published")
def test_risk_of_rule_generated(matches_reference, rng):
    """Prices generated rules, good or bad."""
    matches_reference("risk_of_rule", cases.rules(rng, cases.SQUARE))


@weight(4)
@number("2.4")
@visibility("after_published")
def test_risk_of_rule_other_decisions(matches_reference, rng):
    """Allows more or fewer decisions than classes."""
    matches_reference("risk_of_rule", cases.rules(rng, cases.OBLONG))


@weight(3)
@number("2.5")
@visibility("after_published")
def test_risk_of_rule_extremes(matches_reference, rng):
    """Allows gains, and rare classes that cost a great deal."""
    matches_reference("risk_of_rule", cases.rules(rng, cases.SQUARE, lowest=-15))
    matches_reference("risk_of_rule", cases.rare_rules(rng))


@weight(4)
@number("3.3")
@visibility("after_published")
def test_conditional_risk_generated(matches_reference, rng):
    """Is right on generated tables."""
    matches_reference("conditional_risk", cases.choices(rng, cases.SQUARE))


@weight(4)
@number("3.4")
@visibility("after_published")
def test_conditional_risk_other_decisions(matches_reference, rng):
    """Allows more or fewer decisions than classes."""
    matches_reference("conditional_risk", cases.choices(rng, cases.OBLONG))


@weight(3)
@number("3.5")
@visibility("after_published")
def test_conditional_risk_extremes(matches_reference, rng):
    """Allows gains, rare classes and impossible values."""
    matches_reference("conditional_risk", cases.choices(rng, cases.SQUARE, lowest=-15))
    matches_reference("conditional_risk", cases.rare_choices(rng))


@weight(4)
@number("4.4")
@visibility("after_published")
def test_min_risk_rule_generated(matches_reference, rng):
    """Picks the cheapest decision in generated tables."""
    matches_reference("min_risk_rule", cases.choices(rng, cases.SQUARE * 2))


@weight(4)
@number("4.5")
@visibility("after_published")
def test_min_risk_rule_other_decisions(matches_reference, rng):
    """Allows more or fewer decisions than classes."""
    matches_reference("min_risk_rule", cases.choices(rng, cases.OBLONG * 2))


@weight(3)
@number("4.6")
@visibility("after_published")
def test_min_risk_rule_extremes(matches_reference, rng):
    """Allows gains, rare classes and impossible values."""
    matches_reference("min_risk_rule", cases.choices(rng, cases.SQUARE, lowest=-15))
    matches_reference("min_risk_rule", cases.rare_choices(rng))


@weight(2)
@number("4.7")
@visibility("after_published")
def test_min_risk_rule_twins(matches_reference):
    """The lowest decision wins a tie, wherever the tied ones stand."""
    matches_reference("min_risk_rule", cases.tied_choice, sizes=(2, 3, 4))


@weight(6)
@number("5.3")
@visibility("after_published")
def test_decision_threshold_generated(matches_reference):
    """Is right for generated costs."""
    matches_reference("decision_threshold", cases.costs, sizes=(1, 3))


@weight(3)
@number("5.4")
@visibility("after_published")
def test_decision_threshold_extremes(matches_reference, rng):
    """Is right for costs that are equal, tiny or 0."""
    matches_reference("decision_threshold", cases.extreme_costs(rng))
