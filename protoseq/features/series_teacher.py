"""A dense model of series, and varied series on which a student can copy it."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from protoseq.training.losses import probabilities

_PENALTIES = np.geomspace(0.003, 10, 8)
# Knots move by up to this share of the length.
_KNOTS, _WARP = 5, 0.04
_SCALING, _MIXED_SHARE = 0.05, 0.5
_NEIGHBOURS = 10


class Opinion(NamedTuple):
    proba: np.ndarray  # for every example
    skill: float  # from 0 at chance to 1, on cases that were left out
    class_skills: np.ndarray


def ridge_opinion(
    features: np.ndarray, truth: np.ndarray, weights: np.ndarray, is_multilabel: bool
) -> Opinion:
    """Ridge regression on the first ``len(truth)`` rows. Leave-one-out picks its penalty."""
    n_cases = len(truth)
    spreads = features[:n_cases].std(axis=0)
    features = (features - features[:n_cases].mean(axis=0)) / (
        spreads + 0.1 * spreads.mean() + 1e-9
    )
    products = (features @ features[:n_cases].T).astype(np.float64) / features.shape[1]
    roots, prior = (
        np.sqrt(weights / weights.mean())[:, None],
        np.average(truth, axis=0, weights=weights),
    )
    # The constant stands for an intercept.
    variances, axes = np.linalg.eigh(roots * (products[:n_cases] + 10) * roots.T)
    turned, fits = axes.T @ (roots * (truth - prior)), []
    for penalty in _PENALTIES:
        shrink = 1 / (np.maximum(variances, 0) + penalty)
        duals = axes @ (shrink[:, None] * turned)
        errors = duals / (np.square(axes) @ shrink)[:, None]
        fits.append((np.square(errors).sum(), duals * roots, truth - errors / roots))
    _, duals, left_out = min(fits, key=lambda fit: fit[0])
    scores = (products + 10) @ duals + prior
    return _calibrated(scores, left_out, truth, weights, is_multilabel)


def consensus(opinions: list[Opinion]) -> np.ndarray:
    """The opinions' mean, in which one that does far worse than another has little say."""
    say = [(opinion.skill + 1e-2) ** 3 for opinion in opinions]
    return np.average([opinion.proba for opinion in opinions], axis=0, weights=say).astype(
        np.float32
    )


def pooled(features: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each feature's extremes over a case's windows, and its mean in all and in each third."""
    is_window = starts >= 0
    thirds = (
        3
        * (np.cumsum(is_window, axis=1) - 1)
        // np.maximum(is_window.sum(axis=1, keepdims=True), 1)
    )
    zones = np.stack([is_window, *(is_window & (thirds == n) for n in range(3))], axis=1).astype(
        np.float32
    )
    means = zones / np.maximum(zones.sum(axis=2, keepdims=True), 1) @ features
    filled = (
        features if is_window.all() else np.where(is_window[:, :, None], features, means[:, :1])
    )
    return np.hstack([means.reshape(len(features), -1), filled.max(axis=1), filled.min(axis=1)])


def _calibrated(
    scores: np.ndarray,
    left_out: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    is_multilabel: bool,
) -> Opinion:
    # As in Platt scaling, the targets are softened so that a perfect fit has a finite slope.
    doubt = 1 / (len(truth) + 2)
    softened = truth * (1 - doubt) + doubt / (2 if is_multilabel else truth.shape[1])

    def proba_at(values: np.ndarray, log_slope: float) -> np.ndarray:
        return probabilities(np.exp(log_slope) * (values - 0.5), is_multilabel).clip(1e-9, 1 - 1e-9)

    def loss(log_slope: float) -> float:
        proba = proba_at(left_out, log_slope)
        absent = (1 - softened) * np.log1p(-proba) if is_multilabel else 0
        return -weights @ (softened * np.log(proba) + absent).sum(axis=1)

    log_slope = optimize.minimize_scalar(loss, bounds=(1, 3.5), options={"xatol": 0.05}).x
    prior = np.average(truth, axis=0, weights=weights)
    errors, spreads = (
        weights @ np.square(truth - guess) for guess in (proba_at(left_out, log_slope), prior)
    )
    skill, class_skills = (
        np.sqrt(np.maximum(1 - e / (s + 1e-9), 0))
        for e, s in ((errors.sum(), spreads.sum()), (errors, spreads))
    )
    return Opinion(proba_at(scores, log_slope), float(skill), class_skills)


def varied(
    values: np.ndarray, lengths: np.ndarray, sources: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Copies of ``sources``: warped in time and scaled, or mixed with a near neighbour."""
    count, (_, _, n_steps) = len(sources), values.shape
    flat = np.nan_to_num(values).reshape(len(values), -1)
    gaps = np.square(flat).sum(axis=1) - 2 * flat @ flat.T
    nearest = np.argsort(gaps, axis=1)[:, : _NEIGHBOURS + 1]
    partners = nearest[
        sources, rng.integers(min(1, nearest.shape[1] - 1), nearest.shape[1], size=count)
    ]
    is_mixed = rng.random((count, 1, 1)) < _MIXED_SHARE
    shares = rng.uniform(0, 0.5, (count, 1, 1)).astype(np.float32) * is_mixed
    series = values[sources] + shares * np.nan_to_num(values[partners] - values[sources])

    steps, last = np.arange(n_steps), lengths[sources, None] - 1
    hats = np.maximum(
        1 - np.abs(np.linspace(0, _KNOTS - 1, n_steps) - np.arange(_KNOTS)[:, None]), 0
    )
    shifts = rng.uniform(-1, 1, (count, _KNOTS)) * _WARP * last * ~is_mixed[:, 0]
    places = np.clip(steps + shifts @ hats, 0, last)[:, None]
    left, right = (
        np.take_along_axis(series, side(places).astype(int), axis=2) for side in (np.floor, np.ceil)
    )
    series = left + (places % 1).astype(np.float32) * (right - left)
    series *= np.exp(rng.normal(size=(count, 1, 1)) * _SCALING * ~is_mixed).astype(np.float32)
    return np.where(steps <= last[:, None], series, np.nan)
