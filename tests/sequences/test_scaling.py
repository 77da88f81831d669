"""Fill values do not set the scaling, and real spikes do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.reader import fit_reader
from tests.support.examples import BOTH, data, fitted, make

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning"
)
SETTINGS = {"tokenizer": "auto", "lowercase": "auto", "max_vocabulary": None, "pad_token": None}


def read(X):
    return fit_reader(unwrap(X), None, input_type="auto", **SETTINGS)[1]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize(
    ("fill", "cases", "steps"),
    [
        (9.97e36, [3], [7]),
        (-1.7e308, [3], [7]),
        (12345.6, [3], [7]),
        (1e20, slice(3, None), [7, 20]),
        (-9999, slice(3, None), slice(7, None)),
        (np.float32(999.9), slice(3, None, 2), [7]),
    ],
)
def test_fill_values_are_named_and_tamed(fill, cases, steps):
    X, is_fill = noise(30, 40), np.zeros((30, 40), bool)
    is_fill[cases, steps] = True
    with pytest.warns(UserWarning, match="Case 3 holds .* at step 7,"):
        series = read(np.where(is_fill, fill, X))
    assert_allclose([*series.center, *series.scale], [X[~is_fill].mean(), X[~is_fill].std()])
    assert np.abs(series.padded(np.arange(30))).max() < 15
    assert series.values(3)[0, 7] == fill


@pytest.mark.parametrize(
    "X",
    [
        noise(30, 40) + 5000 * np.eye(30, 40) * (np.arange(30) % 2)[:, None],
        np.eye(30, 40) * (np.arange(30) == 3)[:, None],
        np.exp(-np.square(np.arange(40) - noise(30, 1))),
        np.exp(3 * noise(30, 40)),
        999 + np.round(noise(30, 40)),
        1e12 * (noise(30, 40) > 0),
    ],
    ids=["spikes", "one pulse", "bells", "heavy tail", "near a fill value", "large switch"],
)
def test_ordinary_data_is_standardised(X):
    assert_allclose(read(X).padded(np.arange(30))[:, 0], (X - X.mean()) / X.std(), atol=1e-9)


def test_alternating_rows_do_not_bias_the_scaling():
    assert read(np.tile([[0.0], [1.0]], (5_000, 1))).center == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("model", BOTH)
def test_a_fill_value_harms_neither_a_fit_nor_a_prediction(model):
    X, y = data("channels")
    spoiled = X.copy()
    spoiled[3, 1, 7] = 1e37
    with pytest.warns(UserWarning, match=r"Case 3 holds 1e\+37 at step 7 of channel 1"):
        clf = make(model, "channels").fit(spoiled, y)
    assert clf.score(X, y) > fitted(model, "channels").score(X, y) - 0.2
    with pytest.warns(UserWarning, match="Case 3 holds"):
        assert np.isfinite(clf.predict_proba(list(spoiled))).all()
