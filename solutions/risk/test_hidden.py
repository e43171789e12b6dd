"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases

from grader.testing import compare_with_reference, weight


@weight(5)
@compare_with_reference("zero_one_loss")
def test_zero_one_loss_any_size(rng):
    """Is right for any number of classes."""
    for least in (4, 8, 16):
        yield (int(rng.randint(least, 2 * least)),)


@weight(1)
@compare_with_reference("zero_one_loss")
def test_zero_one_loss_one_class(rng):
    """Is right for a single class too."""
    yield (1,)
    yield (int(rng.randint(3, 30)),)


@weight(5)
@compare_with_reference("risk_of_rule")
def test_risk_of_rule_two_classes(rng):
    """Prices generated rules for two classes, where only mistakes cost."""
    yield from cases.rules(rng, cases.TWO_BY_TWO, lowest=None)


@weight(2)
@compare_with_reference("risk_of_rule")
def test_risk_of_rule_generated(rng):
    """Prices generated rules for up to five classes, where any decision may cost."""
    yield from cases.rules(rng, cases.SQUARE)


@weight(2.5)
@compare_with_reference("risk_of_rule")
def test_risk_of_rule_other_decisions(rng):
    """Allows more or fewer decisions than classes."""
    yield from cases.rules(rng, cases.OBLONG)


@weight(1.5)
@compare_with_reference("risk_of_rule")
def test_risk_of_rule_extremes(rng):
    """Allows gains, and rare classes that cost a great deal."""
    yield from cases.rules(rng, cases.SQUARE[1:4], lowest=-15)
    yield from cases.rare_rules(rng)


@weight(5)
@compare_with_reference("conditional_risk")
def test_conditional_risk_two_classes(rng):
    """Is right for two classes, where only mistakes cost."""
    yield from cases.choices(rng, cases.TWO_BY_TWO, lowest=None)


@weight(2)
@compare_with_reference("conditional_risk")
def test_conditional_risk_generated(rng):
    """Is right for up to five classes, where any decision may cost."""
    yield from cases.choices(rng, cases.SQUARE)


@weight(2.5)
@compare_with_reference("conditional_risk")
def test_conditional_risk_other_decisions(rng):
    """Allows more or fewer decisions than classes."""
    yield from cases.choices(rng, cases.OBLONG)


@weight(1.5)
@compare_with_reference("conditional_risk")
def test_conditional_risk_extremes(rng):
    """Allows gains, rare classes and impossible values."""
    yield from cases.choices(rng, cases.SQUARE[1:4], lowest=-15)
    yield from cases.rare_choices(rng)


@weight(6)
@compare_with_reference("min_risk_rule")
def test_min_risk_rule_two_classes(rng):
    """Picks the cheaper of two decisions, where only mistakes cost."""
    yield from cases.choices(rng, cases.TWO_BY_TWO, lowest=None)


@weight(2)
@compare_with_reference("min_risk_rule")
def test_min_risk_rule_generated(rng):
    """Picks the cheapest of up to five decisions, any of which may cost."""
    yield from cases.choices(rng, cases.SQUARE)


@weight(2.5)
@compare_with_reference("min_risk_rule")
def test_min_risk_rule_other_decisions(rng):
    """Allows more or fewer decisions than classes."""
    yield from cases.choices(rng, cases.OBLONG)


@weight(1.5)
@compare_with_reference("min_risk_rule")
def test_min_risk_rule_extremes(rng):
    """Allows gains, rare classes and impossible values."""
    yield from cases.choices(rng, cases.SQUARE[1:4], lowest=-15)
    yield from cases.rare_choices(rng)


@weight(1)
@compare_with_reference("min_risk_rule")
def test_min_risk_rule_twins(rng):
    """The lowest decision wins a tie, wherever the tied ones stand."""
    for pairs in (2, 2, 3, 4):
        yield cases.tied_choice(rng, pairs)
    posterior, loss = cases.tied_choice(rng, 3)
    yield posterior, loss / 1024  # small differences are not ties


@weight(7.5)
@compare_with_reference("decision_threshold")
def test_decision_threshold_generated(rng):
    """Is right for generated costs."""
    for spread in (1, 1, 3, 3):
        yield cases.costs(rng, spread)


@weight(1.5)
@compare_with_reference("decision_threshold")
def test_decision_threshold_extremes(rng):
    """Is right for costs that are equal, tiny or 0."""
    yield from cases.extreme_costs(rng)
