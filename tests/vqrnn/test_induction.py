import re
from itertools import product

import numpy as np
import pytest

from protoseq import VQRNNClassifier
from protoseq.automata.walking import Strings, final_states
from protoseq.vqrnn.induction.growth import grow
from protoseq.vqrnn.induction.kernels import edit_costs
from protoseq.vqrnn.induction.patterns import Pattern, Runs, Spreads
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.induction.search import Search
from protoseq.vqrnn.readouts import AT_EACH_STEP, AT_END
from protoseq.vqrnn.tuning import AnnealedTuning


def sample_of(rows, labels, n_symbols, readout=None, weights=None):
    strings = Strings.joined(np.concatenate(rows).astype(int), np.array([len(r) for r in rows]))
    weights = np.ones(len(labels)) if weights is None else weights
    places = (readout or AT_END).places(strings)
    return Sample(strings, n_symbols, places, np.array(labels, dtype=int), weights)


@pytest.mark.parametrize("kind", ["end", "each step", "next symbols"])
def test_the_cost_of_an_edit_is_that_of_walking_everything_again(kind):
    rng = np.random.default_rng(0)
    rows = [rng.integers(3, size=length) for length in (5, 0, 3, 7, 9, 1)]
    readout, size = (AT_EACH_STEP, 25) if kind == "each step" else (AT_END, 6)
    sample = sample_of(rows, rng.integers(2, size=size), 3, readout, rng.random(size))
    sample = sample.predicting(1) if kind == "next symbols" else sample
    table, targets = rng.integers(4, size=(4, 3), dtype=np.int32), np.arange(4, dtype=np.int32)
    walk = sample.walk(table)
    for state, symbol in product(range(4), range(3)):
        places = np.flatnonzero((walk.before == state) & (walk.symbols == symbol))
        edit = places, np.array([state * 3 + symbol]), targets
        costs, _ = edit_costs(table, walk, *edit)
        for target, cost in enumerate(costs):
            edited = table.copy()
            edited[state, symbol] = target
            assert cost == pytest.approx(sample.outcome_cost(edited) - sample.outcome_cost(table))


@pytest.mark.parametrize("pattern", ["0120", "0.*1.*2.*2"])
def test_a_table_grows_to_detect_a_pattern(pattern):
    rng = np.random.default_rng(0)
    rows = rng.integers(3, size=(400, 30 if pattern == "0120" else 10))
    sample = sample_of(rows, [bool(re.search(pattern, "".join(map(str, r)))) for r in rows], 3)
    table = grow(np.zeros((1, 3), dtype=np.int32), Search(sample, 16, 1e8, AnnealedTuning()))
    assert len(table) == 5
    assert not sample.walk(table).counts.min(axis=1).any()


def test_patterns_are_found_and_detected_as_regular_expressions_do():
    rng = np.random.default_rng(0)
    rows = [rng.integers(3, size=length) for length in rng.integers(9, size=40)]
    strings, values = sample_of(rows, [0] * 40, 3).strings, rng.normal(size=(40, 1))
    runs = Runs(strings, 4, np.zeros(3, dtype=bool))
    spread, holders = Spreads(strings, 4, 5).search(values, lambda sums: sums[:, 0])
    found = [*zip(runs, runs.holders.toarray() > 0), *zip(spread, holders)]  # noqa: B905
    assert len(spread) == 15 and Pattern((0, 1)) in list(runs)

    def holds(symbols, is_spread):
        expression = (".*" * is_spread).join(map(str, symbols))
        return np.array([bool(re.search(expression, "".join(map(str, row)))) for row in rows])

    for pattern, own in found:
        ends = final_states(pattern.detector(np.zeros(3, dtype=bool)), 0, strings)
        assert own.tolist() == (ends == len(pattern.symbols)).tolist() == holds(*pattern).tolist()
    assert spread[0].symbols == max(
        product(range(3), repeat=2), key=lambda p: holds(p, True) @ values
    )


def test_a_rule_that_no_label_needs_is_learned_from_the_members():
    rng = np.random.default_rng(0)
    members = ["0" * a + "1" * b + "2" * c for a, b, c in rng.integers(1, 8, size=(150, 3))]
    others = ["".join(rng.choice(list("012"), len(member))) + "21" for member in members]
    clf = VQRNNClassifier(max_epochs=1, random_state=0).fit(members + others, [1] * 150 + [0] * 150)
    assert clf.predict(["0012", "01012"]).tolist() == [1, 0]


def test_a_language_of_forty_states_is_learned_from_its_walks():
    rng = np.random.default_rng(0)
    edges = [
        dict(zip(rng.choice(10, 3, replace=False).tolist(), rng.integers(40, size=3), strict=True))
        for _ in range(40)
    ]
    for state, own in enumerate(edges):
        own[next(iter(own))] = (state + 1) % 40

    def is_walk(symbols):
        state = 0
        return all((state := edges[state].get(symbol)) is not None for symbol in symbols)

    def draw():
        state, symbols = 0, []
        for _ in range(rng.integers(5, 20)):
            symbols.append(int(rng.choice(list(edges[state]))))
            state = edges[state][symbols[-1]]
        if rng.random() < 0.5:
            symbols[rng.integers(len(symbols))] = int(rng.integers(10))
        return symbols

    X = [draw() for _ in range(1_500)]
    y = list(map(is_walk, X))
    clf = VQRNNClassifier(input_type="tokens", n_restarts=1, max_epochs=1, random_state=0)
    assert clf.fit(X[:1_200], y[:1_200]).score(X[1_200:], y[1_200:]) > 0.95
    assert 24 < clf.n_states_ <= clf.n_prototypes_
    assert clf.set_params(n_prototypes=5).fit(X[:300], y[:300]).n_states_ <= 6
