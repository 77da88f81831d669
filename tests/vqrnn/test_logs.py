"""On logs the automaton reads as "these events, in this order, mean trouble"."""

import re

import numpy as np
import pytest

from protoseq import VQRNNClassifier


def traces(n_cases, rng, plant):
    X, y = rng.integers(150, size=(n_cases, 60)), np.arange(n_cases) % 2
    for trace, is_trouble in zip(X, y, strict=True):
        plant(trace, is_trouble)
    return [" ".join(f"e{event}" for event in trace) for trace in X], y


def fit(X, y):
    return VQRNNClassifier(max_epochs=1, n_restarts=1, random_state=0).fit(X, y)


def test_any_of_some_rare_events_decides():
    rng = np.random.default_rng(0)

    def plant(trace, is_trouble):
        trace[rng.integers(60)] = rng.integers(150, 153) if is_trouble else 0

    clf = fit(*traces(200, rng, plant))
    assert (clf.n_states_, clf.score(*traces(100, rng, plant))) == (2, 1)
    assert re.search(r"\[e15\d\] = e15\d, e15\d, e15\d\n", str(clf.automaton_))


@pytest.mark.parametrize("is_spread", [False, True])
def test_the_order_of_events_decides(is_spread):
    rng = np.random.default_rng(1)

    def plant(trace, is_trouble):
        places = np.sort(rng.choice(60, 3, False)) if is_spread else rng.integers(57) + np.arange(3)
        others = [(1, 0, 2), (0, 2, 1), (2, 1, 0), (1, 2, 0), (2, 0, 1)]
        trace[places] = 200 + np.array((0, 1, 2) if is_trouble else others[rng.integers(5)])

    X, y = traces(300, rng, plant)
    y[:9] = 1 - y[:9]
    clf = fit(X, y)
    assert clf.score(*traces(200, rng, plant)) >= (0.98 if is_spread else 1)
    assert clf.n_states_ <= 5


def test_a_loop_walked_often_does_not_hide_the_deciding_step():
    rng = np.random.default_rng(0)
    X = [list(rng.choice(["flip", "idle", "fail"], 8, p=[0.5, 0.45, 0.05])) for _ in range(300)]
    y = ["fail" in trace or trace.count("flip") % 2 == 1 for trace in X]
    explanation = fit(X, y).explain([["flip"] * 6 + ["fail"]])[0]
    assert "'fail'" in repr(explanation) and "step 0," not in repr(explanation)
