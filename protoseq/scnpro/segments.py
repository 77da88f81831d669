"""Windows of training cases, from which prototypes are chosen."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases


class Segment(NamedTuple):
    case: int
    start: int
    stop: int


def count_windows(lengths: Any, width: int, stride: int) -> Any:
    return -(-np.maximum(lengths - width, 0) // stride) + 1


def window_starts(numbers: Any, lengths: Any, width: int, stride: int) -> Any:
    """Where the windows with these numbers start.

    They start every ``stride`` steps, and the last is moved back to end with its case. A case
    shorter than ``width`` has one window, cut short.
    """
    return np.minimum(numbers * stride, np.maximum(lengths - width, 0))


def random_windows(
    cases: Cases, rows: np.ndarray, width: int, stride: int, count: int, rng: np.random.Generator
) -> list[Segment]:
    """Windows from ``rows``, spread over the cases. None of them is all gap."""
    chosen = np.resize(rng.permutation(rows), count)
    lengths = cases.lengths[chosen]
    numbers = rng.integers(count_windows(lengths, width, stride))
    starts = window_starts(numbers, lengths, width, stride)
    stops = np.minimum(starts + width, lengths)
    segments = map(Segment, chosen.tolist(), starts.tolist(), stops.tolist())
    return [
        s if is_observed(cases, s) else next(all_windows(cases, [s.case], width, stride), s)
        for s in segments
    ]


def all_windows(cases: Cases, rows: Iterable[int], width: int, stride: int) -> Iterator[Segment]:
    for case in rows:
        length = int(cases.lengths[case])
        numbers = np.arange(count_windows(length, width, stride))
        for start in window_starts(numbers, length, width, stride).tolist():
            segment = Segment(int(case), start, min(start + width, length))
            if is_observed(cases, segment):
                yield segment


def sources(cases: Cases, members: np.ndarray, width: int, needed: int) -> np.ndarray:
    """The members that fill a window, if there are enough of them, and else all."""
    lengths = cases.lengths[members]
    if (lengths >= width).sum() >= max(needed, 0.2 * len(members)):
        return members[lengths >= width]
    return members


def is_observed(cases: Cases, segment: Segment) -> bool:
    case, start, stop = segment
    if isinstance(cases, SeriesCases):
        values = cases.source[case]
        return not math.isnan(values[0, start]) or not np.isnan(values[:, start:stop]).all()
    return stop > start
