"""Which cases are unfamiliar, and the warning of cases that are far too long."""

import pickle
import warnings
from functools import cache

import numpy as np
import pytest
from sktime.datasets import load_basic_motions, load_gunpoint

import protoseq
from tests.support.examples import BOTH, ROOT, data, fitted, make

both = pytest.mark.parametrize("model", BOTH)
pytestmark = pytest.mark.filterwarnings("ignore:The model knows")


def flagged(clf, X):
    return np.mean([explanation.is_unfamiliar for explanation in clf.explain(X)])


@cache
def real_series(model, load):
    (X, y), (X_test, _) = (load(part, return_type="numpy3D") for part in ("train", "test"))
    return make(model, "series", max_epochs=1).fit(X, y), X_test


@pytest.mark.parametrize(
    ("model", "load"), [("scnpro", load_gunpoint), ("vqrnn", load_basic_motions)]
)
def test_noise_shuffles_and_flat_lines_are_unfamiliar_and_test_cases_are_not(model, load):
    (clf, X), rng = real_series(model, load), np.random.default_rng(0)
    assert flagged(clf, X) <= 0.1
    assert flagged(clf, np.where(rng.random(X.shape) < 0.2, np.nan, X)) <= 0.15
    assert flagged(clf, rng.normal(X.mean(), X.std(), X.shape)) >= 0.9
    assert flagged(clf, rng.permutation(X, axis=2)) >= 0.9
    assert flagged(clf, 0 * X + X.mean(axis=2, keepdims=True)) == 1
    assert flagged(clf, X + 10 * X.std()) == 1


def test_the_flag_is_stored_and_does_not_depend_on_the_other_cases(tmp_path):
    clf, X = real_series("scnpro", load_gunpoint)
    cases = [X[0], np.ones((1, 200)), X[1] + 9, X[2][:, :20], X[3]]
    protoseq.save(clf, tmp_path / "model")
    together = protoseq.load(tmp_path / "model").explain(cases)
    assert [e.is_unfamiliar for e in together] == [False, True, True, True, False]
    assert [e._doubt for e in together] == [clf.explain([case])[0]._doubt for case in cases]
    for explanation, words in zip(
        together[1:4], ["flat", "far higher", "far shorter"], strict=True
    ):
        assert words in repr(explanation)
        assert words in explanation.to_html()


def test_flat_cases_are_familiar_where_training_has_them():
    X, y = data("series")
    X[y == 0] = 50
    assert flagged(make("scnpro", "series", max_epochs=1).fit(X, y), X[y == 0]) == 0


@both
def test_unknown_words_and_one_repeated_word_are_unfamiliar(model):
    clf = fitted(model, "text")
    assert flagged(clf, data("text", 90)[0][30:]) <= 0.1
    assert flagged(clf, ["zxq vbn plok.", "qwerty", "food " * 12]) == 1
    assert flagged(clf, ["The food was awful and zxq"]) == 0


def test_events_in_an_unseen_order_are_unfamiliar():
    rng = np.random.default_rng(0)
    X = [[(first + n) % 6 for n in range(20)] for first in rng.integers(6, size=60).tolist()]
    clf = make("vqrnn", "events").fit(X, [case[0] % 2 for case in X])
    assert flagged(clf, X) == 0
    assert flagged(clf, [rng.permutation(case).tolist() for case in X]) == 1


@pytest.mark.parametrize("name", ["scnpro-ragged", "vqrnn-ragged", "scnpro-text", "vqrnn-text"])
def test_a_format_1_model_still_doubts_the_plainest_cases(name):
    clf = pickle.loads((ROOT / f"tests/stored/format1/{name}.pickle").read_bytes())
    kind = name.split("-")[1]
    assert flagged(clf, data(kind)[0]) <= 0.1
    assert flagged(clf, ["zxq vbn", ""] if kind == "text" else [np.ones(30)]) == 1


@both
def test_a_far_longer_series_warns_of_scan(model):
    clf, (X, _) = fitted(model, "series"), data("series")
    with pytest.warns(UserWarning, match=r"Case 1 has 1,200 steps.*had 40\..*protoseq\.scan"):
        assert clf.explain([X[0], X.ravel()])[1].is_unfamiliar
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        clf.predict([X[:2].ravel()])


def test_an_automaton_reads_long_strings_of_symbols_without_a_warning():
    long = [[0, 1, 2, 3, 4] * 100 + [7]]
    with pytest.warns(UserWarning, match="longest training case"):
        fitted("scnpro", "events").predict(long)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted("vqrnn", "events").predict(long)
