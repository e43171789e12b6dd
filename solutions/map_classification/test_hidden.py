"""Hidden tests. Each draws on generated inputs, so that hard-coded answers earn nothing."""

import cases

from grader.testing import compare_with_reference, weight


@weight(3)
@compare_with_reference("joint_distribution")
def test_joint_distribution_two_classes(rng):
    """Is right on generated tables of two classes."""
    yield from cases.models(rng, cases.TWO_CLASSES)


@weight(2)
@compare_with_reference("joint_distribution")
def test_joint_distribution_generated(rng):
    """Is right on generated tables of up to six classes."""
    yield from cases.models(rng, cases.MORE_CLASSES)


@weight(1)
@compare_with_reference("joint_distribution")
def test_joint_distribution_extremes(rng):
    """Is right with tiny probabilities and with zeros."""
    for n_classes in (2, 4):
        yield cases.rare_values(rng, n_classes)
        yield cases.zeros(rng, n_classes)


@weight(3)
@compare_with_reference("evidence")
def test_evidence_two_classes(rng):
    """Is right on generated tables of two classes."""
    yield from cases.models(rng, cases.TWO_CLASSES)


@weight(2)
@compare_with_reference("evidence")
def test_evidence_generated(rng):
    """Is right on generated tables of up to six classes."""
    yield from cases.models(rng, cases.MORE_CLASSES)


@weight(1)
@compare_with_reference("evidence")
def test_evidence_extremes(rng):
    """Is right with tiny probabilities and with zeros."""
    for n_classes in (2, 4):
        yield cases.rare_values(rng, n_classes)
        yield cases.zeros(rng, n_classes)


@weight(4)
@compare_with_reference("posterior")
def test_posterior_two_classes(rng):
    """Is right on generated tables of two classes."""
    yield from cases.models(rng, cases.TWO_CLASSES)


@weight(2.5)
@compare_with_reference("posterior")
def test_posterior_generated(rng):
    """Is right on generated tables of up to six classes."""
    yield from cases.models(rng, cases.MORE_CLASSES)


@weight(1)
@compare_with_reference("posterior")
def test_posterior_rare_values(rng):
    """A very rare value still has a posterior."""
    for n_classes in (2, 4):
        yield cases.rare_values(rng, n_classes)


@weight(1.5)
@compare_with_reference("posterior")
def test_posterior_zeros(rng):
    """Is right with zeros in the prior and in the likelihood."""
    for n_classes in (2, 3, 5):
        yield cases.zeros(rng, n_classes)


@weight(4.5)
@compare_with_reference("map_rule")
def test_map_rule_two_classes(rng):
    """Picks the more probable of two classes in generated tables."""
    yield from cases.models(rng, cases.TWO_CLASSES)


@weight(2.5)
@compare_with_reference("map_rule")
def test_map_rule_generated(rng):
    """Picks the most probable of up to six classes in generated tables."""
    yield from cases.models(rng, cases.MORE_CLASSES)


@weight(1)
@compare_with_reference("map_rule")
def test_map_rule_extremes(rng):
    """Is right with tiny probabilities and with zeros."""
    for n_classes in (2, 3, 4, 5):
        yield cases.rare_values(rng, n_classes)
        yield cases.zeros(rng, n_classes)


@weight(1)
@compare_with_reference("map_rule")
def test_map_rule_twins(rng):
    """The lowest class wins a tie, wherever the tied classes stand."""
    for pairs in (2, 2, 3, 4):
        yield cases.twins(rng, pairs)


@weight(4)
@compare_with_reference("estimate_model")
def test_estimate_model_generated(rng):
    """Counts generated samples."""
    yield from cases.samples(rng, [0.0])


@weight(4)
@compare_with_reference("estimate_model")
def test_estimate_model_any_smoothing(rng):
    """Smooths by any amount, whole or not."""
    yield from cases.samples(rng, [1, rng.uniform(0.1, 0.9), 2.5])


@weight(1.5)
@compare_with_reference("estimate_model")
def test_estimate_model_absences(rng):
    """Is right when classes or values never occur."""
    yield from cases.unseen(rng)


@weight(0.5)
@compare_with_reference("estimate_model")
def test_estimate_model_large_counts(rng):
    """Counts into the hundreds."""
    for _ in range(2):
        yield cases.many_samples(rng, 0.0)


@weight(3.5)
@compare_with_reference("classify_sequence")
def test_classify_sequence_two_classes(rng):
    """Weighs the prior against a few observations, for two classes."""
    for length in (1, 2, 3, 4, 6, 8):
        yield cases.short_sequence(rng, length, 2)
        yield cases.outweighed_prior(rng, 2 * length, 2)


@weight(3.5)
@compare_with_reference("classify_sequence")
def test_classify_sequence_generated(rng):
    """Weighs the prior against a few observations, for up to five classes."""
    for length, n_classes in [(1, 3), (1, 5), (3, 3), (3, 4), (8, 4), (8, 5)]:
        yield cases.short_sequence(rng, length, n_classes)
        yield cases.outweighed_prior(rng, 2 * length, n_classes)


@weight(1)
@compare_with_reference("classify_sequence")
def test_classify_sequence_thousands(rng):
    """Uses all of 5,000 observations."""
    yield from cases.long_sequences(rng)


@weight(0.5)
@compare_with_reference("classify_sequence")
def test_classify_sequence_far_behind(rng):
    """Keeps a class in the running, however far it has fallen behind."""
    for winner in (0, 1):
        yield cases.comeback(rng, winner)


@weight(1)
@compare_with_reference("classify_sequence")
def test_classify_sequence_ruled_out(rng):
    """A zero rules a class out for good, and a tiny probability does not."""
    yield from cases.ruled_out(rng, 3)
    for n_classes in (3, 3, 5):
        yield cases.rare_observation(rng, n_classes)


@weight(0.5)
@compare_with_reference("classify_sequence")
def test_classify_sequence_undecided(rng):
    """Is right with ties, with no observations and with impossible ones."""
    for size in (2, 3, 4, 5):
        yield cases.tied_sequence(rng, size)
        yield cases.no_observations(rng, size)
        yield cases.impossible_sequence(rng, size)
