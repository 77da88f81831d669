"""Find words in a large table of vectors: by their spellings, and by nearness."""

from collections.abc import Callable
from typing import Any

import numpy as np

_ROWS_PER_BLOCK = 4_096


def spellings(word: Any, any_case: bool) -> list[Any]:
    """The keys under which to look for ``word``, in that order."""
    if not any_case or not isinstance(word, str):
        return [word]
    return list(dict.fromkeys([word, word.lower(), word.upper(), word.capitalize()]))


def nearest_rows(
    queries: np.ndarray, rows_at: Callable[[slice], np.ndarray], n_rows: int, count: int
) -> list[int]:
    """The rows that are among the ``count`` with the largest product for any query, in order.

    The table is read a block at a time, as it may hold millions of words.
    """
    best = np.zeros((len(queries), 0), np.float32)
    rows = np.zeros(best.shape, np.int64)
    for first in range(0, n_rows, _ROWS_PER_BLOCK):
        products = queries @ rows_at(slice(first, first + _ROWS_PER_BLOCK)).T
        numbers = np.broadcast_to(first + np.arange(products.shape[1]), products.shape)
        best, rows = np.hstack([best, products]), np.hstack([rows, numbers])
        if best.shape[1] > count:
            kept = np.argpartition(best, -count, axis=1)[:, -count:]
            best, rows = np.take_along_axis(best, kept, 1), np.take_along_axis(rows, kept, 1)
    return np.unique(rows).tolist()
