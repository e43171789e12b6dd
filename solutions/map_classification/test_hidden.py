"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases
from gradescope_utils.autograder_utils.decorators import number, visibility, weight


@weight(4)
@number("1.2")
@visibility("after_published")
def test_joint_distribution_generated(matches_reference, rng):
    """Is right on generated tables of many shapes."""
    matches_reference("joint_distribution", cases.models(rng))


@weight(2)
@number("1.3")
@visibility("after_published")
def test_joint_distribution_extremes(matches_reference):
    """Is right with tiny probabilities and with zeros."""
    matches_reference("joint_distribution", cases.rare_values, sizes=(2, 4), repeats=2)
    matches_reference("joint_distribution", cases.zeros, sizes=(2, 4), repeats=2)


@weight(4)
@number("2.2")
@visibility("after_published")
def test_evidence_generated(matches_reference, rng):
    """Is right on generated tables of many shapes."""
    matches_reference("evidence", cases.models(rng))


@weight(2)
@number("2.3")
@visibility("after_published")
def test_evidence_extremes(matches_reference):
    """Is right with tiny probabilities and with zeros."""
    matches_reference("evidence", cases.rare_values, sizes=(2, 4), repeats=2)
    matches_reference("evidence", cases.zeros, sizes=(2, 4), repeats=2)


@weight(4)
@number("3.3")
@visibility("after_published")
def test_posterior_generated(matches_reference, rng):
    """Is right on generated tables of many shapes."""
    matches_reference("posterior", cases.models(rng))


@weight(2)
@number("3.4")
@visibility("after_published")
def test_posterior_rare_values(matches_reference):
    """A very rare value still has a posterior."""
    matches_reference("posterior", cases.rare_values, sizes=(2, 4), repeats=2)


@weight(3)
@number("3.5")
@visibility("after_published")
def test_posterior_zeros(matches_reference):
    """Is right with zeros in the prior and in the likelihood."""
    matches_reference("posterior", cases.zeros, sizes=(2, 3, 5), repeats=2)


@weight(4)
@number("4.3")
@visibility("after_published")
def test_map_rule_generated(matches_reference, rng):
    """Picks the most probable class in generated tables."""
    matches_reference("map_rule", cases.models(rng))


@weight(3)
@number("4.4")
@visibility("after_published")
def test_map_rule_extremes(matches_reference):
    """Is right with tiny probabilities and with zeros."""
    matches_reference("map_rule", cases.rare_values, sizes=(2, 4), repeats=2)
    matches_reference("map_rule", cases.zeros, sizes=(2, 3, 5))


@weight(2)
@number("4.5")
@visibility("after_published")
def test_map_rule_twins(matches_reference):
    """The lowest class wins a tie, wherever the tied classes stand."""
    matches_reference("map_rule", cases.twins, sizes=(2, 3, 4), repeats=2)


@weight(3)
@number("5.4")
@visibility("after_published")
def test_estimate_model_generated(matches_reference, rng):
    """Counts generated samples, few or many."""
    matches_reference("estimate_model", cases.samples(rng, [0.0]))


@weight(4)
@number("5.5")
@visibility("after_published")
def test_estimate_model_any_smoothing(matches_reference, rng):
    """Smooths by any amount, whole or not."""
    matches_reference("estimate_model", cases.samples(rng, [1, rng.uniform(0.1, 0.9), 2.5]))


@weight(3)
@number("5.6")
@visibility("after_published")
def test_estimate_model_absences(matches_reference, rng):
    """Is right when classes or values never occur."""
    matches_reference("estimate_model", cases.unseen(rng))


@weight(3)
@number("6.5")
@visibility("after_published")
def test_classify_sequence_generated(matches_reference):
    """Weighs the prior against a few observations."""
    matches_reference("classify_sequence", cases.short_sequence, sizes=(1, 3, 8), repeats=4)
    matches_reference("classify_sequence", cases.outweighed_prior, sizes=(2, 5, 20), repeats=4)


@weight(3)
@number("6.6")
@visibility("after_published")
def test_classify_sequence_thousands(matches_reference, rng):
    """Uses all of 5,000 observations."""
    matches_reference("classify_sequence", cases.long_sequences(rng))


@weight(2)
@number("6.7")
@visibility("after_published")
def test_classify_sequence_ruled_out(matches_reference, rng):
    """A zero rules a class out for good, and a tiny probability does not."""
    matches_reference("classify_sequence", list(cases.ruled_out(rng, 3)))
    matches_reference("classify_sequence", cases.rare_observation, sizes=(3, 5), repeats=2)


@weight(2)
@number("6.8")
@visibility("after_published")
def test_classify_sequence_undecided(matches_reference):
    """Is right with ties, with no observations and with impossible ones."""
    matches_reference("classify_sequence", cases.tied_sequence, sizes=(2, 3, 4))
    matches_reference("classify_sequence", cases.no_observations, sizes=(3, 5))
    matches_reference("classify_sequence", cases.impossible_sequence, sizes=(2, 4))
