"""Draw training cases by their weights."""

import numpy as np

from protoseq.scnpro.data import TrainingData


def shuffled(rows: np.ndarray, data: TrainingData, rng: np.random.Generator) -> np.ndarray:
    """``rows`` as they would be drawn one by one, with chances in proportion to their weights."""
    return rows[np.argsort(rng.exponential(size=len(rows)) / data.targets.weights[rows])]


def stratified(data: TrainingData, size: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``size`` training rows: the first drawn of every class, then the second, and so on."""
    rows = shuffled(data.rows, data, rng)
    strata = data.targets.strata()[rows]
    by_stratum = np.argsort(strata, kind="stable")
    ranks = np.arange(len(rows)) - np.searchsorted(strata[by_stratum], strata[by_stratum])
    return rows[by_stratum[np.argsort(ranks, kind="stable")[:size]]]


def within_classes(data: TrainingData) -> np.ndarray:
    """Each case's weight over its class's mean, which says nothing of where a pattern is."""
    weights, strata = data.targets.weights, data.targets.strata()
    means = np.bincount(strata, weights) / np.bincount(strata, weights > 0).clip(min=1)
    return weights / np.where(means > 0, means, 1)[strata]
