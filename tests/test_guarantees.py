"""The five guarantees, for each kind of model on each kind of input."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info

from tests.support.examples import BOTH, KINDS, MODELS, data, fitted, make, values_of
from tests.support.guarantees import (
    assert_contributions_are_exact,
    assert_is_slice,
    assert_matches_are_local,
    assert_prototypes_are_real,
)

every_kind = pytest.mark.parametrize("kind", KINDS)
every_model = pytest.mark.parametrize("model", MODELS)
scnpro_models = pytest.mark.parametrize("model", ["scnpro", "paper", "convolution"])
vqrnn_models = pytest.mark.parametrize("model", ["vqrnn", "stacked"])


@every_kind
@scnpro_models
def test_prototypes_are_real_segments_of_their_class(model, kind):
    assert_prototypes_are_real(fitted(model, kind), *data(kind))


@every_kind
@vqrnn_models
def test_each_state_is_reached_by_its_training_prefix(model, kind):
    clf, (X, _) = fitted(model, kind), data(kind)
    explanations = clf.explain(X)
    assert len(clf.prototypes_) == clf.n_states_ == clf.automaton_.n_states
    for state, prototype in enumerate(clf.prototypes_):
        assert prototype.start == 0
        assert_is_slice(prototype, X[prototype.sample_index])
        path = explanations[prototype.sample_index]
        assert path.states[(path.spans[:, 1] <= prototype.stop).sum()] == state
    assert clf.prototypes_[clf.automaton_.start].stop == 0


@every_kind
@scnpro_models
def test_contributions_add_up_to_the_logits(model, kind):
    assert_contributions_are_exact(fitted(model, kind), *data(kind))


@every_kind
@vqrnn_models
def test_the_automaton_gives_the_predictions(model, kind):
    clf, (X, _) = fitted(model, kind), data(kind, 60)
    automaton, encoded = clf.automaton_, clf.encode(X)
    assert_array_equal(automaton.predict(encoded), clf.predict(X))
    assert_array_equal(automaton.minimize().predict(encoded), clf.predict(X))
    assert ((automaton.proba > 0) & (automaton.proba < 1)).all()
    for symbols, explanation, proba in zip(
        encoded, clf.explain(X), clf.predict_proba(X), strict=True
    ):
        assert_array_equal(explanation.states, automaton.run(symbols))
        assert_array_equal(explanation.confidence, automaton.proba[explanation.states])
        assert_array_equal(explanation.proba, proba)


@every_kind
@scnpro_models
def test_a_similarity_follows_from_its_slice_alone(model, kind):
    assert_matches_are_local(fitted(model, kind), data(kind)[0])


@pytest.mark.parametrize("kind", ["series", "channels", "ragged"])
def test_a_symbol_follows_from_its_patch_alone(kind):
    clf, (X, _) = fitted("vqrnn", kind), data(kind)
    for explanation in clf.explain(X[:3]):
        for symbol, (start, stop) in zip(explanation.symbols, explanation.spans, strict=True):
            patch = explanation.case.values[:, start:stop]
            assert np.isnan(patch).all() or clf.encode([patch]) == [[symbol]]


@every_kind
@every_model
def test_a_result_ignores_the_other_cases_and_padding(model, kind):
    clf, (X, _) = fitted(model, kind), data(kind)
    together = clf.predict_proba(X)
    assert_allclose([clf.predict_proba([case])[0] for case in X[:8]], together[:8], atol=1e-5)
    assert_allclose(clf.predict_proba(X[::-1]), together[::-1], atol=1e-5)
    if isinstance(X[0], np.ndarray):
        padded = [np.pad(values_of(case), ((0, 0), (0, 17)), constant_values=np.nan) for case in X]
        assert_allclose(clf.predict_proba(padded), together, atol=1e-5)
    else:
        assert_allclose(clf.predict_proba([*X, X[0] * 50])[:-1], together, atol=1e-5)


@every_kind
@every_model
def test_one_seed_gives_one_model_and_leaves_global_state_alone(model, kind):
    def global_state():
        generators = (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            np.random.get_state()[2],
        )
        threads = (torch.get_num_threads(), [pool["num_threads"] for pool in threadpool_info()])
        return generators, torch.get_rng_state().tolist(), threads

    first, (X, y) = fitted(model, kind), data(kind)
    torch.rand(1), np.random.rand()
    before = global_state()
    second = make(model, kind).fit(X, y)
    assert_array_equal(second.predict_proba(X), first.predict_proba(X))
    assert second.prototypes_ == first.prototypes_
    assert global_state() == before


@pytest.mark.parametrize("model", BOTH)
def test_another_seed_gives_another_model(model):
    X, y = data("series")
    assert (
        make(model, "series", random_state=1).fit(X, y).prototypes_
        != fitted(model, "series").prototypes_
    )


@pytest.mark.parametrize("kind", ["series", "text"])
@pytest.mark.parametrize("model", BOTH)
def test_threads_neither_disturb_fits_nor_a_shared_model(model, kind):
    X, y = data(kind)
    shared = fitted(model, kind)
    with ThreadPoolExecutor(4) as pool:
        fits = pool.map(lambda _: make(model, kind).fit(X, y).predict_proba(X), range(2))
        served = pool.map(lambda _: [e.proba for e in shared.explain(X)], range(6))
        for proba in [*fits, *served]:
            assert_array_equal(proba, shared.predict_proba(X))


@pytest.mark.parametrize(
    ("model", "kind"), [("scnpro", "series"), ("scnpro", "protein"), ("stacked", "protein")]
)
def test_one_seed_gives_one_model_on_two_threads(model, kind):
    """Batches have to be large, or torch does not split the work."""
    X, y = data(kind, 150)
    torch.set_num_threads(2)
    try:
        fits = [make(model, kind, batch_size=-1).fit(X, y) for _ in range(2)]
    finally:
        torch.set_num_threads(1)
    assert fits[0].prototypes_ == fits[1].prototypes_
