"""Nearest codes and k-means.

scikit-learn's k-means sets the process's thread limits while it runs, and its sums depend on
thread scheduling. Either would break the promise that a fit is repeatable under threads.
"""

import numpy as np
import torch

_ROUNDS = 15
_POINTS_PER_CODE = 200


def nearest(points: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
    """Each point's nearest code. A tie goes to the lowest index."""
    return torch.addmm(codes.square().sum(dim=1), points, codes.T, alpha=-2).min(dim=1).indices


def cluster(points: torch.Tensor, count: int, rng: np.random.Generator) -> torch.Tensor:
    """``count`` k-means centres. Some repeat if there are too few distinct points."""
    points = points[rng.permutation(len(points))[: _POINTS_PER_CODE * count]]
    distinct = points.unique(dim=0)
    centres = distinct[np.resize(rng.permutation(len(distinct)), count)]
    if len(distinct) <= count:
        return centres
    for _ in range(_ROUNDS):
        members = nearest(points, centres)
        sizes = torch.bincount(members, minlength=count)[:, None]
        sums = torch.zeros_like(centres).index_add_(0, members, points)
        centres = torch.where(sizes > 0, sums / sizes.clamp(min=1), centres)
    return centres
