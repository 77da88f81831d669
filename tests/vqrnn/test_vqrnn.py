import html
import re

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import get_scorer, roc_auc_score

from protoseq import VQRNNClassifier, VQRNNTagger, VQRNNTransducer
from protoseq.datasets import make_planted_series, make_tomita, tomita_automaton
from protoseq.vqrnn.network import Steps
from protoseq.vqrnn.solvers.annealed import Annealed
from protoseq.vqrnn.solvers.straight_through import StraightThrough
from tests.support.examples import data, fitted, make, tagger
from tests.support.languages import binary_addition, running_parity, same_language

PLAIN = {"is_multilabel": False, "is_tagger": False}


def small_batch():
    symbols = torch.from_numpy(np.random.default_rng(0).integers(3, size=(4, 6)))
    return Steps(symbols, torch.arange(6) < torch.tensor([6, 0, 1, 4])[:, None])


def assert_same_gradients(first, second, network):
    parameters = list(network.parameters())
    fast, plain = (torch.autograd.grad(loss, parameters) for loss in (first, second))
    for one, other in zip(fast, plain, strict=True):
        assert_allclose(one, other, atol=1e-8)


def test_the_straight_through_network_follows_the_slides():
    state = StraightThrough.starting_state("elman", 3, 2, (1, 5, 4), np.random.default_rng(0))
    network = StraightThrough(state | PLAIN).double()
    steps, finals, errors = small_batch(), [], []
    for symbols, is_step in zip(*steps, strict=True):
        h = torch.zeros(4, dtype=torch.float64)
        for symbol in symbols[is_step]:
            drive = network.embedding[symbol] @ network.input_weights[0] + network.biases[0]
            x = torch.tanh(drive + h @ network.state_weights[0])
            e = min(network.codebooks[0], key=lambda code, x=x: (code - x).norm().item())
            errors.append(((x.detach() - e) ** 2).mean() + ((x - e.detach()) ** 2).mean())
            h = x + (e - x).detach()
        finals.append(h)
    logits, penalty = (
        torch.stack(finals) @ network.head + network.intercept,
        torch.stack(errors).mean(),
    )
    output = network(steps)
    assert_allclose(output[0].detach(), logits.detach(), atol=1e-10)
    assert_same_gradients(output[0].sin().sum() + output[1], logits.sin().sum() + penalty, network)


def test_the_gru_is_torchs():
    state = StraightThrough.starting_state("gru", 3, 2, (1, 5, 4), np.random.default_rng(0))
    network, gru = StraightThrough(state | PLAIN), torch.nn.utils.skip_init(torch.nn.GRUCell, 4, 4)
    gru.weight_ih.data, gru.weight_hh.data = network.input_weights[0].T, network.state_weights[0].T
    gru.bias_ih.data, gru.bias_hh.data = network.biases[0], torch.zeros(12)
    inputs, states = network.embedding, network.codebooks[0, :3]
    own = network.advance(0, network.drive(0, inputs), states)
    assert_allclose(own.detach(), gru(inputs, states).detach(), atol=1e-6)


def test_the_annealed_network_multiplies_its_transition_matrices():
    rng = np.random.default_rng(0)
    state = {"groups": np.array([1, 0, 1]), "rows": np.array([2, 0, 1]), "certainty": 1.5}
    shapes = {"embedding": (3, 2), "edges": (2, 4, 4), "head": (4, 2)}
    state |= {name: rng.normal(size=shape) for name, shape in shapes.items()}
    network, steps, beliefs = Annealed(state | PLAIN).double(), small_batch(), []
    network.temperature = 0.7
    for symbols, is_step in zip(*steps, strict=True):
        belief = torch.eye(4, dtype=torch.float64)[0]
        for symbol in symbols[is_step]:
            learned = network.embedding[network.rows[symbol]]
            logits = 1.5 * torch.eye(2)[network.groups[symbol]]
            shares = ((logits + (learned.detach() if symbol == 1 else learned)) / 0.7).softmax(0)
            belief = belief @ torch.tensordot(shares, (network.edges / 0.7).softmax(dim=2), 1)
        beliefs.append(belief)
    expected, logits = (torch.stack(beliefs) @ network.head.softmax(dim=1)).log(), network(steps)[0]
    assert_allclose(logits.detach(), expected.detach(), atol=1e-9)
    assert_same_gradients(logits.sin().sum(), expected.sin().sum(), network)


@pytest.mark.parametrize("language", [3, 5])
def test_a_language_is_recovered_from_noisy_labels(language):
    X, y = make_tomita(language, label_noise=0.05, random_state=0)
    clf = VQRNNClassifier(n_restarts=1, random_state=0).fit(X, y)
    assert same_language(clf.automaton_, tomita_automaton(language))
    assert clf.n_states_ == tomita_automaton(language).n_states


def test_a_modular_count_is_found_without_short_strings():
    X = np.random.default_rng(0).integers(3, size=(200, 30))
    y = (X == 1).sum(axis=1) % 3 == 0
    clf = make("vqrnn", "events", max_epochs=10).fit(X[:150], y[:150])
    assert (clf.n_states_, clf.score(X[150:], y[150:])) == (3, 1)


def test_series_get_a_true_automaton_whose_symbols_are_real_patches():
    X, y, _ = make_planted_series(150, length=30, random_state=0)
    clf = VQRNNClassifier(random_state=0).fit(X[:100], y[:100])
    assert clf.score(X[100:], y[100:]) >= 0.8
    assert len(clf.symbols_) == len(clf.automaton_.alphabet)
    for symbol, patch in enumerate(clf.symbols_):
        assert_array_equal(patch.values[0], X[patch.sample_index, patch.start : patch.stop])
        assert clf.encode([patch.values]) == [[symbol]]


def test_unquantised_patches_have_a_path_but_no_automaton():
    X, y = data("ragged")
    with pytest.warns(UserWarning, match="solver has no effect with quantize_patches=False"):
        clf = make("vqrnn", "ragged", quantize_patches=False, solver="annealed").fit(X, y)
    assert clf.solver_ == "straight-through"
    with pytest.raises(AttributeError, match="quantize_patches=False"):
        _ = clf.automaton_
    with pytest.raises(ValueError, match="quantize_patches=False"):
        clf.encode(X)
    assert {state for e in clf.explain(X) for state in e.states} == set(range(clf.n_states_))
    other, _ = data("ragged", 50)
    assert_array_equal([e.confidence[-1] for e in clf.explain(other)], clf.predict_proba(other))


def test_transform_and_usage_count_the_steps_in_each_state():
    clf, (X, _) = fitted("vqrnn", "protein"), data("protein")
    visits = np.array([np.bincount(e.states[1:], minlength=clf.n_states_) for e in clf.explain(X)])
    assert_allclose(clf.transform(X), visits / visits.sum(axis=1, keepdims=True))
    visits[:, 0] += 1
    assert_allclose(clf.state_usage_, visits.sum(axis=0) / visits.sum())


def test_the_top_step_is_the_word_that_decides():
    clf = VQRNNClassifier(cell="additive", n_restarts=1, random_state=0).fit(*data("text", 120))
    explanation = clf.explain(["The food was awful and really"])[0]
    assert explanation.prediction == "bad"
    assert explanation.symbols[explanation.top_steps(1)[0]] == "awful"
    assert explanation.shifts.sum() == pytest.approx(
        explanation.proba[0] - explanation.confidence[0, 0]
    )


@pytest.mark.parametrize("task", [running_parity, binary_addition])
def test_the_tagger_is_exact_on_strings_ten_times_longer(task):
    rng = np.random.default_rng(0)
    X, y = zip(*(task(rng.integers(1, 11), rng) for _ in range(300)), strict=True)
    model = VQRNNTagger(n_restarts=2, max_epochs=40, random_state=0).fit(X, y)
    X, y = zip(*(task(100, rng) for _ in range(20)), strict=True)
    assert model.score(X, y) == 1
    automaton = model.automaton_
    assert_array_equal(automaton.labels[automaton.run(model.encode(X)[0])[1:]], y[0])
    assert_array_equal(model.explain(X)[0].prediction, y[0])


def test_the_tagger_labels_each_step_of_a_series_and_of_an_empty_text():
    X = np.random.default_rng(0).normal(size=(40, 15))
    y = np.where(X > 0, "up", "down")
    assert tagger(max_epochs=40).fit(X, y).score(X, y) > 0.9
    model = tagger().fit(["a b", "", "b a a"], [["x", "y"], [], ["y", "x", "x"]])
    assert [len(labels) for labels in model.predict(["", "a new b"])] == [0, 3]
    with pytest.raises(ValueError, match="Case 1 has 2 steps but 1 labels"):
        tagger().fit(["a b", "b a"], [[0, 1], [1]])


def test_the_tagger_forgets_cases_of_weight_zero():
    X, y = [["a", "b"], ["b", "a"], ["secret", "a"]], [[1, 0], [0, 1], [0, 1]]
    assert tagger().fit(X, y, [1, 1, 0]).automaton_ == tagger().fit(X[:2], y[:2]).automaton_


def test_two_label_columns_are_scored_as_two_labels():
    X, y = data("multilabel")
    clf = make("vqrnn", "multilabel").fit(X, y[:, :2])
    expected = roc_auc_score(y[:, :2], clf.predict_proba(X))
    assert get_scorer("roc_auc")(clf, X, y[:, :2]) == pytest.approx(expected)
    assert not hasattr(fitted("vqrnn", "series"), "decision_function")


@pytest.mark.parametrize("kind", ["ragged", "text", "protein"])
def test_torchs_default_dtype_changes_nothing(kind):
    X, y = data(kind)
    expected = fitted("vqrnn", kind).predict_proba(X)
    torch.set_default_dtype(torch.float64)
    try:
        assert_allclose(make("vqrnn", kind).fit(X, y).predict_proba(X), expected, atol=1e-5)
    finally:
        torch.set_default_dtype(torch.float32)


def test_the_net_alone_learns_a_language():
    X, y = make_tomita(4, 400, random_state=0)
    settings = {"merge_states": False, "n_restarts": 1, "max_epochs": 40, "random_state": 0}
    assert VQRNNClassifier(**settings).fit(X, y).score(X, y) == 1
    # Untrained, it keeps its start, which is right on most strings.
    assert VQRNNClassifier(learning_rate=1e-9, **settings).fit(X, y).score(X, y) < 0.9


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("protein", {"latent_dim": 5}),
        ("protein", {"patch_size": 3}),
        ("protein", {"quantize_patches": False}),
        ("series", {"n_symbols": 5, "quantize_patches": False}),
    ],
    ids=str,
)
def test_a_parameter_without_effect_is_warned_of(kind, settings):
    name = next(iter(settings))
    with pytest.warns(UserWarning, match=f"{name} has no effect"):
        clf = make("vqrnn", kind, max_epochs=1, **settings).fit(*data(kind))
    assert getattr(clf, f"{name}_", None) is None


def test_unknown_symbols_and_new_edges_are_marked_in_every_view():
    X = ["open read close", "open read read close", "open fail", "open read fail"] * 10
    clf = make("vqrnn", "text", tokenizer="space").fit(X, [0, 0, 1, 1] * 10)
    usual, odd = clf.explain([X[1], "open read KERNEL_PANIC fail read"])
    assert not (usual.is_unknown | usual.is_new_edge).any()
    assert odd.to_frame()["is_unknown"].tolist() == [False, False, True, False, False]
    assert odd.to_frame()["is_new_edge"].tolist() == [False, False, False, False, True]
    drawn = " ".join(text.get_text() for text in odd.plot().texts)
    for view in (repr(odd), html.unescape(odd.to_html()), drawn):
        assert "Unknown to the model: 'KERNEL_PANIC' at step 2" in view
        assert "never took: 'read' at step 4" in view


@pytest.mark.parametrize("estimator", [VQRNNClassifier, VQRNNTagger, VQRNNTransducer])
def test_every_parameter_is_described(estimator):
    section = estimator.__doc__.split("Parameters")[1].split("Attributes")[0]
    names = re.findall(r"^    (\w+(?:, \w+)*)", section, re.MULTILINE)
    assert set(", ".join(names).split(", ")) == set(estimator().get_params())
