import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sktime.datasets import load_gunpoint

from protoseq import VQRNNClassifier
from tests.support.examples import data, make, tagger


def test_scattered_gaps_cost_little():
    X, y = load_gunpoint(split="train", return_type="numpy2D")
    X_test, y_test = load_gunpoint(split="test", return_type="numpy2D")
    clf = VQRNNClassifier(random_state=0).fit(X, y)
    gappy = np.where(np.random.default_rng(0).random(X_test.shape) < 0.25, np.nan, X_test)
    assert clf.score(gappy, y_test) > clf.score(X_test, y_test) - 0.05


def test_a_gap_is_filled_from_its_own_patch_only():
    X, y = data("series")
    clf = make("vqrnn", "series", patch_size=10).fit(X, y)
    X[:, [3, 8, 9, 10, 11, 15, 16]] = np.nan
    assert [symbols[1:2] for symbols in clf.encode(X)] == clf.encode(X[:, None, 10:20])
    lines = X.copy()
    lines[:, 15:17] = np.linspace(X[:, 14], X[:, 17], 4).T[:, 1:3]
    assert clf.encode(lines) == clf.encode(X)


@pytest.mark.parametrize("model", ["quantised", "unquantised", "tagger"])
def test_every_prefix_replays_to_its_state_despite_long_gaps(model):
    X, y = data("series")
    X[::2, :5] = X[::3, 10:25] = np.nan
    if model == "tagger":
        clf = tagger(max_epochs=20).fit(X, np.isnan(X))
    else:
        settings = {"patch_size": 5, "n_prototypes": 32, "quantize_patches": model == "quantised"}
        clf = make("vqrnn", "series", **settings).fit(X, y)
    paths = clf.explain([prototype.values for prototype in clf.prototypes_[1:]])
    assert_array_equal([path.states[-1] for path in paths], np.arange(1, clf.n_states_))
