"""The best ungapped alignment of many patterns with each case, compiled."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens import TokenCases
from protoseq.training.feeds import Feed

ANYWHERE = (0, 2**31 - 1)
_LANES = 32
_FAR = 1e9


class Aligned(NamedTuple):
    distances: np.ndarray
    starts: np.ndarray


@dataclass
class StringFeed(Feed):
    strings: Strings

    def __post_init__(self) -> None:
        self.lengths = self.strings.lengths

    def inputs(self, rows: np.ndarray, training: bool = False) -> Strings:
        return self.strings.take(rows)


def strings_of(cases: Cases) -> Strings:
    assert isinstance(cases, TokenCases)
    return Strings(cases.numbers, cases.offsets, cases.lengths)


def joined(parts: list[Strings]) -> Strings:
    symbols, _, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Strings.joined(symbols, lengths)


def align(
    strings: Strings, costs: np.ndarray, anchors: np.ndarray | None = None, lead: float = np.inf
) -> Aligned:
    """Each pattern's cheapest window in each string, as ``(strings, patterns)`` arrays.

    ``costs`` is ``(symbols, width, patterns)``, and steps past a string's end cost as symbol 0.
    ``anchors`` is each pattern's first and last start. A window counts only for the patterns that
    are within ``lead`` of its cheapest. An empty string is infinitely far from all.
    """
    n_symbols, width, count = costs.shape
    # Compiled loops handle a last, partial run of patterns one at a time, which is far slower.
    spare = -count % _LANES
    padded = np.full((n_symbols * width + 1, count + spare), _FAR, costs.dtype)
    padded[:-1, :count], padded[-1] = costs.reshape(-1, count), 0
    firsts, lasts = np.full((2, count + spare), np.array(ANYWHERE)[:, None], np.int32)
    if anchors is not None:
        firsts[:count], lasts[:count] = anchors.T
    distances = np.full((len(strings.lengths), count + spare), np.inf, costs.dtype)
    starts, symbols = np.zeros(distances.shape, np.int32), np.array(strings.symbols, np.int32)
    limits = (firsts, lasts, costs.dtype.type(lead))
    _align(symbols, strings.offsets, strings.lengths, padded, width, *limits, distances, starts)
    return Aligned(distances[:, :count], starts[:, :count])


@numba.njit(cache=True, nogil=True)
def _align(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    costs: np.ndarray,
    width: int,
    firsts: np.ndarray,
    lasts: np.ndarray,
    lead: float,
    distances: np.ndarray,
    starts: np.ndarray,
) -> None:
    """``costs`` has a row for each symbol and step, and then one of zeros."""
    count = costs.shape[1]
    sums, rows = np.empty(count, costs.dtype), np.full(width + 3, len(costs) - 1, np.uint64)
    for case in range(len(lengths)):
        length, best, places = lengths[case], distances[case], starts[case]
        last = np.int32(max(length - width, 0))
        for position in range(last + 1 if length else 0):
            for step in range(width):
                symbol = symbols[offsets[case] + position + step] if position + step < length else 0
                rows[step] = symbol * width + step
            a, b, c, d = rows[0], rows[1], rows[2], rows[3]
            for j in range(count):
                sums[j] = (costs[a, j] + costs[b, j]) + (costs[c, j] + costs[d, j])
            for step in range(4, width, 4):
                a, b, c, d = rows[step], rows[step + 1], rows[step + 2], rows[step + 3]
                for j in range(count):
                    sums[j] += (costs[a, j] + costs[b, j]) + (costs[c, j] + costs[d, j])
            bound = lead
            if lead < np.inf:
                bound = _least(sums) + lead
            start, at_end = np.int32(position), position == last
            for j in range(count):
                is_allowed = ((firsts[j] <= start) | at_end) & (start <= lasts[j])
                if is_allowed & (sums[j] < best[j]) & (sums[j] <= bound):
                    best[j], places[j] = sums[j], start


@numba.njit(cache=True, nogil=True, fastmath=True)
def _least(values: np.ndarray) -> float:
    least = values[0]
    for j in range(len(values)):
        least = values[j] if values[j] < least else least
    return least
