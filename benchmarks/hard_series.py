"""Series as they come outside the archives: long, wide, gappy, padded or with a wild value."""

from functools import partial

import numpy as np

from benchmarks.data import Split, load
from benchmarks.models import make_model
from benchmarks.readability import Reading
from benchmarks.timing import timed, warm_up
from protoseq.datasets import make_planted_series

_N_TRAIN = _N_TEST = 200
_FILL_VALUE = 1e37


def hit_rate(found, planted):
    """A hit covers half of the shorter span, and is at most three times the motif's length."""
    found = np.asarray(found)
    overlap = np.minimum(found[:, 1], planted[:, 1]) - np.maximum(found[:, 0], planted[:, 0])
    length, motif = np.diff(found)[:, 0], np.diff(planted)[:, 0]
    return np.mean((overlap >= np.minimum(length, motif) / 2) & (length <= 3 * motif))


def top_cited_spans(model, X):
    """In steps or tokens. A case that cites nothing gets a span outside it, which is a miss."""
    cited = (Reading(*both).top for both in zip(X, model.explain(X), strict=True))
    return [(own[0].start, own[0].stop) if own else (-2, -1) for own in cited]


def fit_and_score(model, split, seed):
    estimator = make_model(model, split, seed)
    warm_up(estimator, split)
    _, fit_s = timed(estimator.fit, *split[:2])
    return estimator, {"accuracy": estimator.score(*split[2:]), "fit_s": fit_s}


def planted_motif(model, seed, folder, length, n_channels=1):
    """A 20-step motif in one channel. The others are noise of the same spread."""
    X, y, planted = make_planted_series(_N_TRAIN + _N_TEST, length=length, random_state=seed)
    rng = np.random.default_rng(seed + 1)
    channels = rng.normal(scale=X.std(), size=(len(X), n_channels, length))
    channels[:, rng.integers(n_channels)] = X
    split = Split(channels[:_N_TRAIN], y[:_N_TRAIN], channels[_N_TRAIN:], y[_N_TRAIN:])
    estimator, result = fit_and_score(model, split, seed)
    return result | {"hits": hit_rate(top_cited_spans(estimator, split.X_test), planted[_N_TRAIN:])}


def without_every_fifth(X, rng):
    return np.where(np.arange(X.shape[-1]) % 5 == 4, np.nan, X)


def without_a_quarter(X, rng):
    return np.where(rng.random(X.shape) < 0.25, np.nan, X)


def gaps(model, seed, folder, dataset):
    """Accuracy with no gaps, with gaps at test time only, and with gaps in training too."""
    split, rng = load(dataset, folder), np.random.default_rng(seed)
    whole, result = fit_and_score(model, split, seed)
    for name, remove in {"fifth": without_every_fifth, "quarter": without_a_quarter}.items():
        gappy = split._replace(X_train=remove(split.X_train, rng), X_test=remove(split.X_test, rng))
        result[f"{name}_in_test"] = whole.score(*gappy[2:])
        result[f"{name}_in_both"] = fit_and_score(model, gappy, seed)[1]["accuracy"]
    return result


def fill_value(model, seed, folder):
    """GunPoint, with one training value replaced by a file format's mark for "missing"."""
    split = load("GunPoint", folder)
    X = split.X_train.copy()
    X[0, 0, X.shape[-1] // 2] = _FILL_VALUE
    return fit_and_score(model, split._replace(X_train=X), seed)[1]


def zero_padding(model, seed, folder):
    """Gestures of 29 to 361 steps. ``on_padding``: the share of prototypes mostly of padding."""
    split = load("PickupGestureWiimoteZ", folder)
    lengths = np.isfinite(split.X_train[:, 0]).sum(axis=1)
    split = split._replace(X_train=np.nan_to_num(split.X_train), X_test=np.nan_to_num(split.X_test))
    estimator, result = fit_and_score(model, split, seed)
    is_padding = [(p.start + p.stop) / 2 > lengths[p.sample_index] for p in estimator.prototypes_]
    return result | {"on_padding": np.mean(is_padding)}


TRIALS = {
    "gaps-GunPoint": partial(gaps, dataset="GunPoint"),
    "gaps-OSULeaf": partial(gaps, dataset="OSULeaf"),
    "fill-value": fill_value,
    "motif-in-600": partial(planted_motif, length=600),
    "motif-in-5000": partial(planted_motif, length=5_000),
    "one-channel-of-60": partial(planted_motif, length=150, n_channels=60),
    "zero-padding": zero_padding,
}


def measure_hard_series(dataset, model, seed, folder):
    return TRIALS[dataset](model, seed, folder)
