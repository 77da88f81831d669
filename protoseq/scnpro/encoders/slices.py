"""Every matching window, for a matcher that only finds the best.

A match is local, so a window can be scanned as a case of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from protoseq.scnpro.encoders.base import ANYWHERE, Matcher, Places
from protoseq.scnpro.segments import count_windows, window_starts
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.batches import in_chunks

_WINDOWS_PER_CHUNK = 4_096


def places_by_slices(
    matcher: Matcher,
    cases: Cases,
    radii: np.ndarray,
    widths: np.ndarray,
    strides: Any = 1,
    anchors: Any = ANYWHERE,
) -> Iterator[Places]:
    """``widths``, ``strides`` and ``anchors`` say which windows each prototype is tried on."""
    grids = np.column_stack(np.broadcast_arrays(widths, strides))
    firsts, lasts = np.broadcast_to(anchors, (len(widths), 2)).T
    for width, stride in np.unique(grids, axis=0).tolist():
        is_own = (grids == (width, stride)).all(axis=1)
        for rows, starts, stops in _windows(cases.lengths, width, stride):
            at_end = (stops == cases.lengths[rows])[:, None]
            is_tried = is_own & ((firsts <= starts[:, None]) | at_end) & (starts[:, None] <= lasts)
            slices = _as_cases(cases, rows, starts, stops)
            for chunk, found in matcher.scan(slices, np.arange(len(rows))):
                cells = windows, prototypes = np.nonzero(
                    is_tried[chunk] & (found.distances < radii)
                )
                is_reverse = windows < 0 if found.is_reverse is None else found.is_reverse[cells]
                own = chunk[windows]
                where = (rows[own], prototypes, starts[own], stops[own])
                yield Places(*where, found.distances[cells], is_reverse)


def _windows(lengths: np.ndarray, width: int, stride: int) -> Iterator[tuple[np.ndarray, ...]]:
    """The case, start and stop of every window, in chunks."""
    counts = count_windows(lengths, width, stride) * (lengths > 0)
    ends = np.cumsum(counts)
    for numbers in in_chunks(ends[-1], _WINDOWS_PER_CHUNK):
        rows = np.searchsorted(ends, numbers, side="right")
        starts = window_starts(numbers - (ends - counts)[rows], lengths[rows], width, stride)
        yield rows, starts, np.minimum(starts + width, lengths[rows])


def _as_cases(cases: Cases, rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Cases:
    if isinstance(cases, SeriesCases):
        source = [cases.source[row][:, a:b] for row, a, b in zip(rows, starts, stops, strict=True)]
        return replace(cases, source=source, lengths=stops - starts, ids=None)
    offsets = cases.offsets[rows] + starts
    return replace(cases, source=(), offsets=offsets, lengths=stops - starts, ids=None)
