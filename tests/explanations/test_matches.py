"""Floors, strands and attribution, on records whose answers are worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import records
from tests.support.examples import KINDS, data, fitted


def test_only_matches_above_their_floors_are_cited_by_their_evidence():
    explanation = records.review()
    assert [match.prototype for match in explanation.cited] == [0, 3, 2, 1]
    assert len(explanation.matches) == 5
    assert_allclose(explanation.baseline, [1.4, 0.5, 1])
    assert_allclose(explanation.attribution, [0, 1, 1, 1, 0, -0.8, 0, 0, 0, 0.6])
    frame = explanation.to_frame().set_index("prototype").sort_index()
    assert_allclose(frame["cited_evidence"], [3, -0.8, 0, 0.6, 0])
    assert_allclose(frame["evidence"], [4, -1.8, 0, 0.8, 0.2])
    assert explanation.cited[0].strand is None


@pytest.mark.parametrize("text", ["", "zzz qqq"])
def test_a_case_that_matches_nothing_gets_the_baseline(text):
    explanation = records.review({}, text)
    assert explanation.cited == ()
    assert_allclose(explanation.logits, explanation.baseline)
    assert explanation.attribution.tolist() == [0] * len(text.split())


@pytest.mark.parametrize("alphabet", ["ACGT", "ACGU"])
def test_evidence_goes_to_the_letters_that_a_profile_wants_on_either_strand(alphabet):
    explanation = records.binding_site(alphabet)
    assert [(m.start, m.stop, m.strand) for m in explanation.cited] == [(4, 10, "-"), (12, 16, "+")]
    assert explanation.to_frame()["strand"].tolist() == ["-", "+"]
    expected = np.zeros(20)
    expected[[4, 5, 6, 8, 9]], expected[[12, 13, 15]] = 3 / 5, -0.5 / 3
    assert_allclose(explanation.attribution, expected, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_attribution_and_baseline_add_up_to_the_margin(kind):
    for explanation in fitted("scnpro", kind).explain(data(kind)[0]):
        first, second = explanation.contrast
        gains = explanation.logits - explanation.baseline
        gain = gains[first] - (0 if second is None else gains[second])
        assert explanation.attribution.sum() == pytest.approx(gain, abs=1e-9)
        assert all(match in explanation.matches for match in explanation.cited)
