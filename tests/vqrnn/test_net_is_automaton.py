"""After any fit, ``net_`` predicts what the automaton does, on strings that training never saw."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from protoseq import VQRNNClassifier
from protoseq.datasets import make_tomita
from tests.support.examples import data, fitted, make, tagger

SETTINGS = [
    {"merge_states": False, "max_epochs": 30},
    {"learning_rate": 1e-12, "early_stopping": True},
    {"solver": "grouped", "max_vocabulary": 5},
    {"solver": "straight-through"},
    {"cell": "elman", "codebook_init": "random"},
    {"cell": "gru", "merge_states": True},
    {"cell": "additive", "latent_dim": 5},
    {"n_layers": 3},
]


def random_cases(model, n_channels=1):
    """Of any length up to 3,000, with unknown tokens or with gaps."""
    rng, lengths = np.random.default_rng(0), [400 if model.cell_ else 3_000, *range(1, 40, 2)]
    if model.input_type_ == "tokens":
        tokens = [*model.automaton_.alphabet[1:], "?"]
        return [[tokens[n] for n in rng.integers(len(tokens), size=size)] for size in [0, *lengths]]
    cases = [50 + 3 * rng.normal(size=(n_channels, size)) for size in lengths]
    cases[0][:, 100:140] = np.nan
    return cases


def assert_agreement(model):
    X = random_cases(model)
    labels, proba = model.predict(X), model.predict_proba(X)
    if isinstance(labels, list):
        labels, proba = np.concatenate(labels), np.concatenate(proba)
    own = model.net_.predict(X)
    assert_array_equal(own if labels.ndim == 2 else model.classes_[own], labels)
    assert_allclose(pickle.loads(pickle.dumps(model)).net_.predict_proba(X), proba, atol=1e-4)
    assert len(np.unique(proba, axis=0)) > 1


pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("kind", ["ragged", "text", "protein", "multilabel"])
def test_with_the_defaults(kind):
    assert_agreement(fitted("vqrnn", kind))


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_a_classifier_of_tokens(settings):
    X, y = make_tomita(4, 150, random_state=0)
    assert_agreement(make("vqrnn", "protein", **settings).fit(X, y))


@pytest.mark.parametrize(
    "settings",
    [{"solver": "annealed"}, {"cell": "gru"}, {"quantize_patches": False, "n_layers": 2}],
    ids=str,
)
def test_a_classifier_of_series(settings):
    assert_agreement(make("vqrnn", "ragged", **settings).fit(*data("ragged", 90)))


@pytest.mark.parametrize("settings", [{}, {"cell": "gru"}], ids=str)
def test_a_tagger(settings):
    words, _ = make_tomita(4, 100, random_state=0)
    tags = [np.cumsum(list(map(int, word))) % 2 for word in words]
    assert_agreement(tagger(**settings).fit(words, tags))
    X, _ = data("series")
    assert_agreement(tagger(**settings).fit(X, X > 50))


def test_several_labels_on_tokens():
    X, y = data("text", 90)
    assert_agreement(make("vqrnn", "text").fit(X, np.column_stack([y == "good", y != "bad"]) * 1))


def test_a_tie_between_labels_goes_the_same_way():
    clf = VQRNNClassifier(max_epochs=1, random_state=0).fit(["ab"] * 12, [0, 1, 2] * 4)
    assert clf.classes_[clf.net_.predict(["ab"])] == clf.predict(["ab"])


def test_the_papers_net_is_still_an_elman_cell():
    clf = VQRNNClassifier.from_paper(max_epochs=2, random_state=0).fit(*data("protein"))
    assert clf.net_.module_.cell == clf.cell_ == "elman"
