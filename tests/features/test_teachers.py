import numpy as np
from numpy.testing import assert_array_equal

from protoseq.features.negation import Negation
from protoseq.features.series_variants import varied
from protoseq.scnpro.encoders.strings import strings_of
from protoseq.sequences.tokens.cases import Vocabulary


def negation_of(texts, labels):
    vocabulary = Vocabulary.fit(texts, "word", True, None)
    strings = strings_of(vocabulary.encode(texts))
    return Negation.fit(
        strings, vocabulary.tokens, np.eye(2)[labels], np.ones(len(texts))
    ), vocabulary


def test_negation_counts_only_where_the_labels_bear_it_out():
    texts = ["fine", "poor", "isn't fine", "isn't poor"] * 20
    opinion, vocabulary = negation_of(texts, [1, 0, 0, 1] * 20)
    assert opinion.factor < -0.5
    new = strings_of(vocabulary.encode(["fine isn't", "poor isn't fine fine fine fine"]))
    assert_array_equal(opinion.scope(new), [0, 0, 0, 0, 1, 1, 1, 0])
    topic, _ = negation_of(texts, [1, 0, 1, 0] * 20)
    assert (topic.factor, len(topic.negators)) == (1, 0)


def test_a_warped_series_keeps_its_texture():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(1, 1, 400)).astype(np.float32)
    copies = varied(noise, np.array([400]), np.zeros(50, dtype=int), rng)
    # Straight lines between the steps would leave under three quarters.
    assert np.diff(copies).var() > 0.8 * np.diff(noise).var()


def test_a_series_with_gaps_is_warped_by_whole_steps():
    rng = np.random.default_rng(0)
    signs = np.where(np.arange(100) % 5 == 4, np.nan, rng.choice([-1, 1], 100)).astype(np.float32)
    copies = varied(signs[None, None], np.array([100]), np.zeros(20, dtype=int), rng)
    assert np.nanstd(np.abs(copies), axis=2).max() < 1e-5
    assert 0.15 < np.isnan(copies).mean() < 0.25
