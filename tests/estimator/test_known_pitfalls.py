"""What users of similar libraries reported. Each test names the report that it answers.

Swapped axes (sktime 2374) are in test_errors, odd symbols in DOT (AALpy 43) in test_automaton,
wrong labels (AALpy 101) in test_vqrnn, and worker counts (aeon 1271) in test_sklearn.
"""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

from protoseq import SCNProClassifier, VQRNNClassifier
from tests.support.examples import BOTH, data, fitted, make

both = pytest.mark.parametrize("model", BOTH)
defaults = pytest.mark.parametrize("kind", [SCNProClassifier, VQRNNClassifier])


@defaults
def test_tslearn_277_short_ragged_series_as_a_list_or_padded(kind):
    cases = [[1, 2, 3, 4], [1, 2, 3], [2, 5, 6, 7, 8, 9]]
    padded = np.array([case + [np.nan] * (6 - len(case)) for case in cases])
    first, second = (
        kind(random_state=0).fit(X, [0, 0, 1]).predict_proba(X) for X in (cases, padded)
    )
    assert np.isfinite(first).all()
    assert_array_equal(first, second)


@defaults
def test_sktime_3649_one_step_beside_fourteen_thousand(kind):
    rng = np.random.default_rng(0)
    X = [rng.normal(size=length) + n % 2 * 3 for n, length in enumerate([1, 14_000, *[550] * 8])]
    y = np.arange(10) % 2
    assert kind(random_state=0).fit(X, y).score(X[2:], y[2:]) == 1


@both
def test_skorch_605_ragged_integer_ids_in_a_search(model):
    search = GridSearchCV(
        make(model, "events"), {"n_prototypes": [2, 3]}, cv=2, error_score="raise"
    )
    assert np.isfinite(search.fit(*data("events")).best_score_)


def test_pyts_157_every_pattern_has_a_real_place():
    clf, (X, _) = fitted("scnpro", "ragged"), data("ragged")
    lengths = np.array([len(case) for case in X])
    for frame, rows in (
        (clf.prototypes_.to_frame(), "sample_index"),
        (clf.explain(X).to_frame(), "case"),
    ):
        assert ((frame["start"] >= 0) & (frame["start"] < frame["stop"])).all()
        assert (frame["stop"] <= lengths[frame[rows]]).all()


@defaults
def test_tslearn_495_everything_works_after_a_default_fit(kind):
    X, y = data("series")
    clf = kind().fit(X, y)
    assert len(clf.prototypes_.to_frame()) == len(clf.prototypes_) == clf.transform(X).shape[1]
    assert clf.prototypes_.plot().child_axes
    assert clf.prototypes_[-1].plot().lines
    automatic = [name for name, value in clf.get_params().items() if value == "auto"]
    assert all(getattr(clf, f"{name}_") != "auto" for name in automatic)


def test_aeon_1970_no_repeats_and_positive_means_evidence_for():
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    assert len({p.values.tobytes() for p in clf.prototypes_}) == len(clf.prototypes_)
    for explanation in clf.explain(X):
        top = explanation.matches[0]
        assert top.contribution[explanation.prediction] == top.contribution.max() > 0


@both
def test_aeon_3193_a_multichannel_picture_is_the_same_twice(model):
    explanation = fitted(model, "channels").explain(data("channels")[0])[0]
    canvases = [explanation.plot().figure.canvas for _ in range(2)]
    first, second = (canvas.print_to_buffer()[0] for canvas in canvases)
    assert first == second


@pytest.mark.parametrize("cell", ["gru", "auto"])
def test_vector_quantize_205_many_codes_tiny_batches_and_padding(cell):
    lists = [[1] * (n % 3) + [2 + n % 2] for n in range(12)]
    padded = np.array([case + [0] * (40 - len(case)) for case in lists])
    settings = {"n_prototypes": 64, "batch_size": 2, "cell": cell, "pad_token": 0, "max_epochs": 12}
    first, second = (
        make("vqrnn", "events", **settings).fit(X, np.arange(12) % 2) for X in (lists, padded)
    )
    assert first.automaton_ == second.automaton_
    assert 0 not in first.automaton_.alphabet
    assert (first.state_usage_ > 0).all()
    assert len(first.state_usage_) <= 9


@both
def test_skorch_1096_a_model_from_a_missing_gpu_loads(model):
    clf, (X, _) = fitted(model, "series"), data("series")
    state, loaded = clf.__getstate__(), type(clf)()
    state["parameters"]["device"] = "cuda:7"
    loaded.__setstate__(state | {"fitted": state["fitted"] | {"device": "cuda:7"}})
    assert loaded.device_ == loaded.net_.device == "cpu"
    assert_array_equal(loaded.predict_proba(X), clf.predict_proba(X))
