"""Where the windows of series start, and which of them is a prototype's match."""

from typing import NamedTuple

import numpy as np

from protoseq.compiled import kernel
from protoseq.scnpro.segments import count_windows, window_starts


class Windows(NamedTuple):
    """One branch's windows in some cases. ``rows`` picks cases, so that a batch copies nothing."""

    summaries: np.ndarray
    starts: np.ndarray  # -1 where there is no window, or nothing in it was observed
    last_starts: np.ndarray
    rows: np.ndarray


def grid(lengths: np.ndarray, width: int, stride: int) -> np.ndarray:
    """``(cases, windows)`` starts, with -1 past a case's last window."""
    counts = count_windows(lengths, width, stride)[:, None]
    numbers = np.arange(counts.max())
    return np.where(numbers < counts, window_starts(numbers, lengths[:, None], width, stride), -1)


def nearest(
    distances: np.ndarray, starts: np.ndarray, last_starts: np.ndarray, anchors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each prototype's least distance within its anchor, which may be infinite, and that window."""
    shape = (len(distances), len(anchors))
    least, winners = np.full(shape, np.inf, distances.dtype), np.zeros(shape, np.int32)
    limits = np.ascontiguousarray(anchors.T, dtype=np.int32)
    _nearest(distances, starts.astype(np.int64), last_starts, limits, least, winners)
    return least, winners


@kernel
def _nearest(
    distances: np.ndarray,
    starts: np.ndarray,
    last_starts: np.ndarray,
    limits: np.ndarray,
    least: np.ndarray,
    winners: np.ndarray,
) -> None:
    for case in range(len(distances)):
        improve(
            distances[case], starts[case], last_starts[case], limits, least[case], winners[case]
        )


@kernel
def improve(
    distances: np.ndarray,
    starts: np.ndarray,
    last_start: int,
    limits: np.ndarray,
    least: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Update ``least`` and ``winners`` with the next windows of one case.

    ``limits`` has the anchors' first and last starts. The case's last window stands in for any
    later one. If an anchor holds only gaps, the next window stands in.
    """
    firsts, lasts = limits[0], limits[1]
    for window in range(len(distances)):
        start, row, number = np.int32(starts[window]), distances[window], np.int32(window)
        at_end = start == last_start
        for j in range(len(firsts) if start >= 0 else 0):
            is_reached, is_passed = (firsts[j] <= start) | at_end, start > lasts[j]
            is_better = is_reached & (row[j] < least[j]) & (~is_passed | (least[j] == np.inf))
            least[j] = row[j] if is_better else least[j]
            winners[j] = number if is_better else winners[j]
