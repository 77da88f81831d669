"""The cases from which a setting is judged, where reading all of them would be slow."""

import numpy as np


def sample_rows(rows: np.ndarray, size: int) -> np.ndarray:
    """At most ``size`` of ``rows``, in their order and the same each time.

    They are drawn at random, since a stride would take one class where labels alternate.
    """
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
