"""A dense model of series, for a student to copy."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from protoseq.objectives import Number, Objective

_PENALTIES = np.geomspace(0.003, 10, 8)
# Logits per unit of score, beyond those that make up for the number of rival classes.
_LEAST_SLOPE = 3.0


class RidgeFit(NamedTuple):
    proba: np.ndarray  # for every example
    skill: float  # from 0 at chance to 1, on cases that were left out


def fit_ridge(
    features: np.ndarray,
    known: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    objective: Objective,
) -> RidgeFit:
    """Ridge regression on the ``known`` rows. Leave-one-out picks its penalty."""
    spreads = features[known].std(axis=0)
    features = (features - features[known].mean(axis=0)) / (spreads + 0.1 * spreads.mean() + 1e-9)
    products = (features @ features[known].T).astype(np.float64) / features.shape[1]
    roots, prior = (
        np.sqrt(weights / weights.mean())[:, None],
        np.average(truth, axis=0, weights=weights),
    )
    # The constant stands for an intercept.
    variances, axes = np.linalg.eigh(roots * (products[known] + 10) * roots.T)
    # Left out, the only case of a class is wrong under any penalty.
    is_judged = truth @ (truth.sum(axis=0) == 1) == 0
    turned, fits = axes.T @ (roots * (truth - prior)), []
    for penalty in _PENALTIES:
        shrink = 1 / (np.maximum(variances, 0) + penalty)
        duals = axes @ (shrink[:, None] * turned)
        errors = duals / (np.square(axes) @ shrink)[:, None]
        fits.append((np.square(errors[is_judged]).sum(), duals * roots, truth - errors / roots))
    _, duals, left_out = min(fits, key=lambda fit: fit[0])
    scores = (products + 10) @ duals + prior
    if isinstance(objective, Number):
        return RidgeFit(scores, _skill(left_out, truth, weights))
    return _calibrated(scores, left_out, truth, weights * is_judged + 1e-9, objective)


def consensus(fits: list[RidgeFit]) -> np.ndarray:
    """The fits' mean, in which one that does far worse than another has little say."""
    say = [(fit.skill + 1e-2) ** 3 for fit in fits]
    return np.average([fit.proba for fit in fits], axis=0, weights=say).astype(np.float32)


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
    objective: Objective,
) -> RidgeFit:
    is_multilabel = objective.has_intercept
    # As in Platt scaling, the targets are softened so that a perfect fit has a finite slope.
    doubt = 1 / (len(truth) + 2)
    softened = truth * (1 - doubt) + doubt / (2 if is_multilabel else truth.shape[1])

    def proba_at(values: np.ndarray, log_slope: float) -> np.ndarray:
        return objective.response(np.exp(log_slope) * (values - 0.5)).clip(1e-9, 1 - 1e-9)

    def loss(log_slope: float) -> float:
        proba = proba_at(left_out, log_slope)
        absent = (1 - softened) * np.log1p(-proba) if is_multilabel else 0
        return -weights @ (softened * np.log(proba) + absent).sum(axis=1)

    log_slope = optimize.minimize_scalar(loss, bounds=(1, 3.5), options={"xatol": 0.05}).x
    # With few cases a class, leaving one out makes the model look far worse than it is.
    n_rivals = 1 if is_multilabel else max(truth.shape[1] - 1, 1)
    least = np.log(np.log(n_rivals) + _LEAST_SLOPE)
    skill = _skill(proba_at(left_out, log_slope), truth, weights)
    return RidgeFit(proba_at(scores, max(log_slope, least)), skill)


def _skill(guesses: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
    prior = np.average(truth, axis=0, weights=weights)
    errors, spreads = (np.sum(weights @ np.square(truth - own)) for own in (guesses, prior))
    return float(np.sqrt(max(1 - errors / (spreads + 1e-9), 0)))
