"""Traits of cases, and the ranges within which they are familiar."""

import numpy as np

Traits = dict[str, np.ndarray]  # each with a number per case
Limits = dict[str, tuple[float, float]]  # each trait's lowest and highest familiar value


def widened(values: np.ndarray, slack: float) -> tuple[float, float]:
    """The range of nearly all ``values``, with more room the fewer of them there are."""
    low, middle, high = np.quantile(values, [0.005, 0.5, 0.995])
    more, unsure = 0.1, (high - low) * 6 / len(values)
    below, above = (max(slack, more * reach + unsure) for reach in (middle - low, high - middle))
    return low - below, high + above
