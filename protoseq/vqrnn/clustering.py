"""Nearest codes and k-means.

scikit-learn's k-means sets the process's thread limits while it runs, and its sums depend on
thread scheduling. Either would break the promise that a fit is repeatable under threads.
"""

from typing import Any

import numpy as np
from scipy import sparse

_ROUNDS = 10
_MAX_POINTS = 10_000


def nearest(points: Any, codes: Any) -> Any:
    """Each point's nearest code, for arrays or tensors. A tie goes to the lowest index."""
    return (points @ (-2 * codes.T) + (codes * codes).sum(1)).argmin(1)


def cluster(
    points: np.ndarray,
    count: int,
    rng: np.random.Generator,
    first: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Up to ``count`` centres, seeded by k-means++. Centre 0 stays at ``first``, if given."""
    if weights is None:
        points = points[rng.permutation(len(points))[:_MAX_POINTS]]
        weights = np.ones(len(points))
    seeds = [points[0] if first is None else first]
    gaps = np.square(points - seeds[0]).sum(axis=1)
    while len(seeds) < count and (chances := np.cumsum(gaps * weights)).any():
        seeds.append(points[np.searchsorted(chances, rng.random() * chances[-1], side="right")])
        gaps = np.minimum(gaps, np.square(points - seeds[-1]).sum(axis=1))
    centres = np.array(seeds)
    for _ in range(_ROUNDS):
        centres = means(points, nearest(points, centres), centres, weights)
        centres[0] = centres[0] if first is None else first
    return centres


def means(
    points: np.ndarray, members: np.ndarray, otherwise: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each cluster's weighted mean, or its row of ``otherwise`` if it is empty."""
    shape = len(otherwise), len(points)
    belongs = sparse.csr_array((weights, (members, np.arange(len(points)))), shape)
    sizes = belongs.sum(axis=1)[:, None]
    return np.where(sizes > 0, belongs @ points / sizes.clip(min=1e-30), otherwise)
