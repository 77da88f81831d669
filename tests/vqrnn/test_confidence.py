"""Probabilities are as sure as new cases bear out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from protoseq import VQRNNClassifier
from protoseq.datasets import make_tomita
from protoseq.vqrnn.task import deal_folds


def noise(kind, rng):
    if kind == "series":
        return rng.normal(size=(400, 24)).cumsum(axis=1)
    if kind == "symbols":
        return ["".join(rng.choice(list("abcd"), 20)) for _ in range(400)]
    size = {"words": 300, "rare words": 5_000}[kind]
    return [" ".join(f"w{n}" for n in rng.integers(size, size=20)) for _ in range(400)]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("words", {}),
        ("rare words", {}),
        ("symbols", {}),
        ("series", {}),
        ("words", {"merge_states": False}),
        ("words", {"cell": "gru"}),
    ],
    ids=str,
)
def test_random_labels_leave_the_prior(kind, settings):
    rng = np.random.default_rng(0)
    X, y = noise(kind, rng), rng.random(200) < 0.3
    clf = VQRNNClassifier(max_epochs=15, n_restarts=1, random_state=0, **settings).fit(X[:200], y)
    # Where the model has to be a net's own, only the 40 cases of one fold calibrate it.
    assert np.abs(clf.predict_proba(X[200:])[:, 1] - y.mean()).mean() < (0.12 if settings else 0.08)


@pytest.mark.parametrize("rate", [0, 0.2])
def test_confidence_is_the_share_of_right_labels(rate):
    X, y = make_tomita(4, 800, label_noise=rate, random_state=0)
    clf = VQRNNClassifier(max_epochs=1, n_restarts=1, random_state=0).fit(X, y)
    assert_allclose(clf.predict_proba(X).max(axis=1).mean(), 1 - rate, atol=0.04)


def test_folds_are_even_and_spare_a_class_of_one():
    strata = np.repeat([0, 1, 2], [10, 1, 6])
    folds = deal_folds(np.arange(16), strata, 5, np.random.default_rng(0))
    assert np.bincount(folds[:10]).tolist() == [0, 2, 2, 2, 2, 2]
    assert sorted(folds[10:]) == [0, 0, 1, 2, 3, 4, 5]
