from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import calibration_error
from benchmarks.linear import LinearPeer, k_mers
from benchmarks.negation import negation_scores
from benchmarks.profiles import motif_correlation, weightiest


def one_hot(bases):
    return pd.DataFrame(
        [[float(base == own) for own in "TGCA"] for base in bases], columns=[*"TGCA"]
    )


def test_calibration_weighs_each_bin_by_its_cases():
    proba = np.array([[1.0, 0.0], [0.1, 0.9], [0.65, 0.35], [0.35, 0.65]])
    # The top bin is 0.95 sure and half right. The other is 0.65 sure and all right.
    assert calibration_error(proba, np.array([1, 0, 1, 1], bool)) == pytest.approx(0.4)
    is_right = np.array([[True, False]])
    assert calibration_error(np.array([[0.25, 0.95]]), is_right) == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("profile", "expected"), [("GGAACGT", 1), ("ACGTTA", 1), ("AA", np.sqrt(0.5))]
)
def test_a_motif_is_found_at_any_offset_and_strand_and_a_part_scores_less(profile, expected):
    assert motif_correlation(one_hot(profile), one_hot("AACG")) == pytest.approx(expected)


def test_weight_is_counted_from_the_floor():
    rows = [("1", 0.9, [0, 9]), ("1", 0, [0, 2]), ("0", 0, [5, 3])]
    prototypes = [SimpleNamespace(label=c, floor=f, weights=w) for c, f, w in rows]
    model = SimpleNamespace(classes_=["0", "1"], prototypes_=prototypes)
    assert weightiest(model, "1") is prototypes[1]


def test_both_strands_have_the_same_k_mers():
    assert k_mers("TTTTTGC") == ["CAAAAA", "GCAAAA"] == k_mers("GCAAAAA")[::-1]


def test_the_linear_peer_points_at_its_strongest_term():
    X, y = ["it is good", "so good", "it is awful", "so awful"], [1, 1, 0, 0]
    spans = LinearPeer().fit(X, y).top_spans(["Goodness, it is GOOD", "awful it is", "unseen"])
    assert spans == [(16, 20), (0, 5), None]


def test_a_model_that_ignores_negation_gets_no_pair_right():
    flatterer = SimpleNamespace(predict=lambda texts: np.full(len(texts), "up"))
    assert negation_scores(flatterer, "up") == {"plain": 0.5, "negated": 0.5, "pairs": 0}
