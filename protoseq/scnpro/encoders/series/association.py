"""How well a window's distances follow a class."""

import numpy as np

# Fewer cases that share a window could do so by luck.
_LEAST_UNEXPLAINED = 4


def correlations(
    truth: np.ndarray, values: np.ndarray, weights: np.ndarray, least_spread: float = 0.0
) -> np.ndarray:
    """Weighted correlations of ``truth`` with the columns of ``values``.

    A column's spread counts as at least ``least_spread`` times the median one.
    """
    shares = (weights / weights.sum()).astype(np.float32)
    truth, values = (own - shares @ own for own in (truth.astype(np.float32), values))
    spreads = np.sqrt(shares @ np.square(values))
    spreads = np.maximum(spreads, least_spread * np.median(spreads)) if least_spread else spreads
    scales = np.multiply.outer(np.sqrt(shares @ np.square(truth)), spreads)
    return (truth.T * shares) @ values / (scales + 1e-6)


def effective_size(weights: np.ndarray) -> float:
    """The number of equally weighted cases that would say as much (Kish)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def unexplained(distances: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """Which cases of a class lack the pattern that most of it has. They may share another.

    ``distances`` are to that pattern. A case lacks it if it is no nearer than other classes come.
    """
    if is_own.all():
        return ~is_own
    is_left = is_own & (distances >= np.quantile(distances[~is_own], 0.1))
    return is_left & (_LEAST_UNEXPLAINED <= is_left.sum() <= is_own.sum() / 2)
