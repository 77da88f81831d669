"""A warm start from half of the classes and half of their cases, beside a fresh fit."""

import numpy as np

from benchmarks.data import load
from benchmarks.models import make_model
from benchmarks.timing import timed, warm_up

DATASETS = ["SwedishLeaf", "CricketX", "Trace", "trec", "banking77", "pfam/20000"]


def measure_update(dataset, model, seed, folder):
    split, rng = load(dataset, folder), np.random.default_rng(seed)
    X, y = split[:2]
    classes = rng.permutation(np.unique(y))[: max(len(np.unique(y)) // 2, 2)]
    members = (rng.permutation(np.flatnonzero(y == label)) for label in classes)
    rows = np.sort(np.concatenate([own[: -(-len(own) // 2)] for own in members]))
    fresh, updated = (make_model(model, split, seed, dataset) for _ in range(2))
    warm_up(fresh, split)
    n_kept = len(updated.fit([X[row] for row in rows], y[rows]).prototypes_)
    _, warm_s = timed(updated.set_params(warm_start=True).fit, X, y)
    _, fresh_s = timed(fresh.fit, X, y)
    return {
        "warm": updated.score(*split[2:]),
        "fresh": fresh.score(*split[2:]),
        "warm_s": warm_s,
        "fresh_s": fresh_s,
        "kept": n_kept,
        "warm_prototypes": len(updated.prototypes_),
        "fresh_prototypes": len(fresh.prototypes_),
    }
