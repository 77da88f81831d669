"""Each default encoder and solver learns real data, and does worse if its net is not trained."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sktime.datasets import load_italy_power_demand

from protoseq import SCNProClassifier, VQRNNClassifier

N_TRAIN = 300


@cache
def days(form):
    """Italy's hourly power demand, in winter or summer: as numbers, letters or words."""
    X, y = load_italy_power_demand(split="test", return_type="numpy2D")
    letters = list(map("".join, np.array(list("bfjoxz"))[np.digitize(X, [-1, -0.5, 0, 0.5, 1])]))
    words = [" ".join(day[hour : hour + 3] for hour in range(22)) for day in letters]
    X = {"series": X, "letters": letters, "words": words}[form]
    return (X[:N_TRAIN], y[:N_TRAIN]), (X[N_TRAIN:], y[N_TRAIN:])


def error_rate(model, form):
    return 1 - model.score(*days(form)[1])


def cross_entropy(model, form):
    X, y = days(form)[1]
    return log_loss(y, model.predict_proba(X))


def trained_and_not(model, form, **settings):
    rates = ("auto", 1e-12)
    return [model(learning_rate=r, random_state=0, **settings).fit(*days(form)[0]) for r in rates]


@pytest.mark.parametrize(
    ("encoder", "form", "settings", "least"),
    [
        ("series", "series", {"n_prototypes": 1, "filter_sizes": 10}, 0.93),
        ("phrases", "words", {"n_prototypes": 2, "filter_sizes": 3, "max_epochs": 10}, 0.71),
        ("residues", "letters", {"n_prototypes": 2, "filter_sizes": 24, "max_epochs": 30}, 0.9),
    ],
)
def test_an_encoder_learns(encoder, form, settings, least):
    # With so few prototypes, the starting state cannot do the net's work.
    models = trained_and_not(SCNProClassifier, form, **settings)
    assert models[0].encoder_ == encoder
    assert models[0].score(*days(form)[1]) > least
    assert cross_entropy(models[0], form) < 0.97 * cross_entropy(models[1], form)


@pytest.mark.parametrize(
    ("solver", "form", "settings", "least", "loss"),
    [
        ("annealed", "letters", {"n_restarts": 2}, 0.8, error_rate),
        ("straight-through", "series", {"cell": "gru", "n_restarts": 1}, 0.8, cross_entropy),
    ],
)
def test_a_solver_learns(solver, form, settings, least, loss):
    models = trained_and_not(VQRNNClassifier, form, merge_states=False, **settings)
    assert models[0].solver_ == solver
    assert models[0].score(*days(form)[1]) > least
    assert loss(models[0], form) < 0.95 * loss(models[1], form)
