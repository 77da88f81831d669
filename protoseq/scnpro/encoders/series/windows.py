"""Where the windows of series start, and which of them could be prototypes."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from protoseq.scnpro.segments import count_windows, window_starts
from protoseq.sequences.series.cases import SeriesCases

# The part of a prototype that may be padding, where a case has windows with so little.
_MAX_PADDING = 1 / 8
# Gaps count as padding beyond this part of a window.
_HARMLESS_GAPS = 0.4


class Windows(NamedTuple):
    """One filter's windows in some cases. ``rows`` picks cases, so that a batch copies nothing."""

    shapes: np.ndarray  # (cases, windows, dims)
    latents: np.ndarray
    squares: np.ndarray  # (cases, windows, 2): of the lengths of those two
    starts: np.ndarray  # -1 where there is no window, or nothing in it was observed
    last_starts: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, shapes: np.ndarray, latents: np.ndarray, starts: np.ndarray, last_starts: np.ndarray
    ) -> "Windows":
        squares = np.stack([np.einsum("ijk,ijk->ij", own, own) for own in (shapes, latents)], 2)
        starts = np.ascontiguousarray(starts, np.int64)
        last_starts = last_starts.clip(min=0).astype(np.int64)
        return cls(shapes, latents, squares, starts, last_starts, np.arange(len(starts)))


def observed_starts(values: np.ndarray, lengths: np.ndarray, width: int, stride: int) -> np.ndarray:
    """``(cases, windows)``, with -1 past a case's last window and for one that is all gap."""
    counts = count_windows(lengths, width, stride)[:, None]
    numbers = np.arange(counts.max())
    starts = window_starts(numbers, lengths[:, None], width, stride)
    is_window = numbers < counts
    if (is_gap := np.isnan(values).all(axis=1)).any():
        is_window &= _sums_inside(~is_gap, starts, width) > 0
    return np.where(is_window, starts, -1)


def as_given(cases: SeriesCases, rows: np.ndarray, channels: Any) -> np.ndarray:
    """Padded cases that are not centred, so that the user's zeros are still zeros."""
    return replace(cases, center=0 * cases.center).padded(rows)[:, channels]


def emptiness(values: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
    """How much of each window says nothing: zeros at a case's ends, steps beyond it, or long gaps.

    ``values`` are ``as_given``. It is 0 for a window that may be a prototype.
    """
    is_gap = np.isnan(values).all(axis=1)
    is_blank = ~np.nan_to_num(values).any(axis=1)
    is_padding = np.logical_and.accumulate(is_blank, axis=1)
    is_padding |= np.logical_and.accumulate(is_blank[:, ::-1], axis=1)[:, ::-1]
    padding = 1 - _sums_inside(~is_padding, starts, width) / width
    gaps = _sums_inside(is_gap & ~is_padding, starts, width) / width
    excess = np.maximum(padding + np.maximum(gaps - _HARMLESS_GAPS, 0) - _MAX_PADDING, 0)
    return np.where(starts < 0, np.inf, excess)


def activity(values: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
    """Each window's sum of squares about its case's median."""
    is_gap = np.isnan(values)
    ranks = (~is_gap).sum(axis=2, keepdims=True) // 2
    medians = np.take_along_axis(np.sort(values), ranks, axis=2)
    squares = np.square(np.nan_to_num(values - medians)).sum(axis=1)
    return _sums_inside(squares, starts, width) + 1e-9


def _sums_inside(amounts: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
    before = np.pad(np.cumsum(amounts, axis=1), ((0, 0), (1, 0)))
    stops = np.minimum(starts + width, amounts.shape[1])
    return np.take_along_axis(before, stops, 1) - np.take_along_axis(before, starts, 1)
