"""The guarantees of an SCNPro model, as assertions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from tests.support.examples import values_of


def assert_is_slice(prototype, case):
    if isinstance(case, str):
        assert case[prototype.char_start : prototype.char_stop] == prototype.text
        assert "".join(prototype.values) == "".join(prototype.text.split())
        assert len(prototype.values) == prototype.stop - prototype.start
    elif isinstance(case, list):
        assert prototype.values == tuple(case[prototype.start : prototype.stop])
    else:
        assert_array_equal(prototype.values, values_of(case)[:, prototype.start : prototype.stop])


def assert_prototypes_are_real(clf, X, y):
    similarities = clf.transform(X)
    for number, prototype in enumerate(clf.prototypes_):
        row = prototype.sample_index
        assert_is_slice(prototype, X[row])
        assert y[row, prototype.label] if y.ndim == 2 else y[row] == prototype.label
        assert similarities[row, number] == pytest.approx(1, abs=1e-6)


def assert_contributions_are_exact(clf, X, y):
    assert (clf.coef_ >= 0).all()
    assert clf.intercept_.any() == (y.ndim == 2)
    for explanation, proba, label in zip(
        clf.explain(X), clf.predict_proba(X), clf.predict(X), strict=True
    ):
        logits = sum(match.contribution for match in explanation.matches) + clf.intercept_
        assert_allclose(logits, explanation.logits, atol=1e-10)
        assert_allclose(expit(logits) if y.ndim == 2 else softmax(logits), proba, atol=1e-10)
        assert_array_equal(explanation.prediction, label)
        above = sum(
            (m.similarity - clf.prototypes_[m.prototype].floor) * clf.coef_[:, m.prototype]
            for m in explanation.cited
        )
        assert_allclose(explanation.baseline + above, explanation.logits, atol=1e-10)
        for match in explanation.matches:
            assert clf.prototypes_[match.prototype].floor <= match.similarity <= 1
            assert_allclose(match.contribution, match.similarity * clf.coef_[:, match.prototype])


def assert_matches_are_local(clf, X):
    for case, explanation in zip(X[:8], clf.explain(X[:8]), strict=True):
        matches = explanation.matches
        if isinstance(case, str):
            slices = [case[match.char_start : match.char_stop] for match in matches]
        elif isinstance(case, list):
            slices = [case[match.start : match.stop] for match in matches]
        else:
            slices = [values_of(case)[:, match.start : match.stop] for match in matches]
        alone = clf.transform(slices)[np.arange(len(matches)), [m.prototype for m in matches]]
        assert_allclose(alone, [match.similarity for match in matches], atol=1e-5)
