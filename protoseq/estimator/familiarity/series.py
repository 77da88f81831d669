"""The traits by which a series is compared with the training data."""

from typing import Any

import numpy as np
from scipy.stats import chi2

from protoseq.estimator.familiarity.traits import Limits, Traits, widened

# Each trait's doubt when it is too low, and when it is too high. The first that applies is given.
DOUBTS = {
    "flat channels": (None, "it is flat"),
    "length": ("it is far shorter than the training cases", None),
    "order": ("it looks like noise", None),
    "level": (
        "its values are far lower than in training",
        "its values are far higher than in training",
    ),
    "spread": (
        "it varies far less than the training cases",
        "it varies far more than the training cases",
    ),
    "roughness": (
        "it is far smoother than the training cases",
        "it is far rougher than the training cases",
    ),
    "spikiness": (
        "it lacks the sharp moves of the training cases",
        "it jumps far more sharply than the training cases",
    ),
}
# The least that a range is widened by: in standard deviations for the level, and else in logs.
_SLACK = {"level": 0.5, "spread": np.log(1.5), "roughness": np.log(1.3), "spikiness": np.log(1.15)}
_LAGS = 4
_TINY = 1e-9


def measure(batch: np.ndarray) -> Traits:
    """The traits of scaled series, ``(cases, channels, steps)`` with NaN for gaps and padding."""
    is_seen = ~np.isnan(batch)
    counts = np.maximum(is_seen.sum(axis=2), 1)
    level = np.where(is_seen, batch, 0).sum(axis=2) / counts
    centred = np.where(is_seen, batch - level[..., None], 0)
    variance = _products(centred, 0) / counts
    is_flat = variance < _TINY**2

    # Ljung and Box's statistic, which for noise of any scale follows a chi-squared law.
    order = np.zeros_like(level)
    for lag in range(1, min(_LAGS + 1, batch.shape[2])):
        n_pairs = np.maximum((is_seen[..., lag:] & is_seen[..., :-lag]).sum(axis=2), 1)
        order += (_products(centred, lag) / (variance + _TINY**2)) ** 2 / n_pairs
    is_paired = is_seen[..., 1:] & is_seen[..., :-1]
    n_moves = np.maximum(is_paired.sum(axis=2), 1)
    moves = np.where(is_paired, np.abs(np.diff(centred)), 0)
    usual_move, spread = moves.sum(axis=2) / n_moves + _TINY, np.sqrt(variance) + _TINY
    of_movement = {
        "order": order,
        "spread": np.log(spread),
        "roughness": np.log(usual_move / spread),
        "spikiness": np.log((np.sqrt(_products(moves, 0) / n_moves) + _TINY) / usual_move),
    }
    # A flat case has none of these traits, and NaN is beyond no limit.
    n_moving = np.where(is_flat.all(axis=1), np.nan, (~is_flat).sum(axis=1))
    traits = {name: (own * ~is_flat).sum(axis=1) / n_moving for name, own in of_movement.items()}
    return traits | {"flat channels": is_flat.mean(axis=1), "level": level.mean(axis=1)}


def fit_limits(traits: Traits) -> Limits:
    known = {name: own[~np.isnan(own)] for name, own in traits.items() if not np.isnan(own).all()}
    limits = {name: widened(known[name], slack) for name, slack in _SLACK.items() if name in known}
    if "order" in known:
        # Where training cases look like noise themselves, only the most aimless are doubted.
        least = np.quantile(known["order"], 0.02)
        beyond_noise = np.clip(least / 2, *chi2.ppf([0.95, 0.999], _LAGS))
        limits["order"] = (min(beyond_noise, 0.8 * least), np.inf)
    return limits | {
        "flat channels": (0, np.quantile(known["flat channels"], 0.98, method="higher")),
        "length": (known["length"].min() / 3, np.inf),
    }


def guess_limits(prototypes: Any) -> Limits:
    """Wide limits for a model that was stored without any. Its prototypes are all there is."""
    limits: Limits = {
        "flat channels": (0, 0.99),
        "level": (-10, 10),
        "spread": (-np.inf, np.log(20)),
    }
    segments = [own.values for own in prototypes if np.shape(own.values)[-1] > _LAGS]
    roughness = [measure(values[None])["roughness"][0] for values in segments]
    # White noise moves by 1.13 of its spread at each step.
    if 2 * np.sum(np.less(roughness, np.log(0.75))) > len(roughness):
        limits["order"] = (chi2.ppf(0.95, _LAGS), np.inf)
    return limits


def _products(values: np.ndarray, lag: int) -> np.ndarray:
    return np.einsum("ijk,ijk->ij", values[..., lag:], values[..., : values.shape[2] - lag])
