"""Matchers under which a case matches few prototypes, so that its matches are a list."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from protoseq.compiled import kernel
from protoseq.scnpro.encoders.base import Found, Matcher, Places
from protoseq.sequences.reader import Cases
from protoseq.training.batches import in_chunks

_NUMBERS_PER_CHUNK, _TOKENS_PER_BLOCK = 2**18, 2**19


@dataclass(frozen=True, eq=False, repr=False)
class SparseMatcher(Matcher):
    """Its subclasses list the windows that match, and all else follows from that list."""

    @abstractmethod
    def windows(self, cases: Cases, rows: np.ndarray) -> Places:
        """Every window that counts for some prototype. Their cases are positions in ``rows``."""

    @abstractmethod
    def idle_widths(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        """``(len(rows), prototypes)``: the width to report where a prototype does not match."""

    def matches(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Places]]:
        for block in _blocks(cases.lengths[rows]):
            yield block, best_windows(self.windows(cases, rows[block]))

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        for block, found in self.matches(cases, rows):
            for chunk in self.chunks(len(block)):
                best = found.take(slice(*found.cases.searchsorted([chunk[0], chunk[-1] + 1])))
                shape, cells = (len(chunk), len(self)), (best.cases - chunk[0], best.prototypes)
                distances, starts = np.full(shape, np.inf), np.zeros(shape, np.int32)
                widths = self.idle_widths(cases, rows[block[chunk]])
                distances[cells], starts[cells] = best.distances, best.starts
                widths[cells] = best.stops - best.starts
                yield block[chunk], Found(distances, starts, widths)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        for block in _blocks(cases.lengths):
            found = self.windows(cases, block)
            near = found.take(found.distances < radii[found.prototypes])
            yield near._replace(cases=block[near.cases])

    def chunks(self, n_rows: int) -> Iterator[np.ndarray]:
        return in_chunks(n_rows, _NUMBERS_PER_CHUNK // max(len(self), 1))


def best_windows(windows: Places) -> Places:
    """Each prototype's nearest window in each case, by case. Of equals, the first."""
    order = np.argsort(windows.cases, kind="stable")
    cases, prototypes, starts = (np.asarray(own, np.int64) for own in windows[:3])
    return windows.take(_nearest(order, cases, prototypes, starts, windows.distances))


def _blocks(lengths: np.ndarray) -> list[np.ndarray]:
    """Runs of positions in ``lengths``, with about so many tokens in each."""
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths + 1) // _TOKENS_PER_BLOCK)) + 1
    return np.split(np.arange(len(lengths)), cuts)


@kernel
def _nearest(
    order: np.ndarray,
    cases: np.ndarray,
    prototypes: np.ndarray,
    starts: np.ndarray,
    distances: np.ndarray,
) -> np.ndarray:
    best, count = np.empty(len(order), np.int64), 0
    slots = np.full(prototypes.max() + 1 if len(order) else 0, -1)
    for n in order:
        slot = slots[prototypes[n]]
        if slot < 0 or cases[best[slot]] != cases[n]:
            slots[prototypes[n]], best[count] = count, n
            count += 1
        elif (distances[n], starts[n]) < (distances[best[slot]], starts[best[slot]]):
            best[slot] = n
    return best[:count]
