"""Matchers under which a case matches few prototypes, so that its matches are a list."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from protoseq.scnpro.encoders.base import Found, Matcher, Places
from protoseq.sequences.reader import Cases

_NUMBERS_PER_CHUNK = 2**18


@dataclass(frozen=True, eq=False, repr=False)
class SparseMatcher(Matcher):
    """Its subclasses list the windows that match, and all else follows from that list."""

    @abstractmethod
    def windows(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Places]]:
        """Chunks of positions in ``rows``, with every window that counts for some prototype.

        The windows' cases are positions in the chunk.
        """

    @abstractmethod
    def idle_widths(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        """``(len(rows), prototypes)``: the width to report where a prototype does not match."""

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        for chunk, windows in self.windows(cases, rows):
            best, shape = best_windows(windows), (len(chunk), len(self))
            distances, starts = np.full(shape, np.inf), np.zeros(shape, np.int32)
            widths, cells = self.idle_widths(cases, rows[chunk]), (best.cases, best.prototypes)
            distances[cells], starts[cells] = best.distances, best.starts
            widths[cells] = best.stops - best.starts
            yield chunk, Found(distances, starts, widths)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        for chunk, found in self.windows(cases, np.arange(len(cases))):
            near = take(found, found.distances < radii[found.prototypes])
            yield near._replace(cases=chunk[near.cases])

    def chunks(self, n_rows: int) -> list[np.ndarray]:
        step = max(1, _NUMBERS_PER_CHUNK // max(len(self), 1))
        return [np.arange(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def best_windows(windows: Places) -> Places:
    """Each prototype's nearest window in each case. Of equals, the first."""
    order = np.lexsort((windows.starts, windows.distances, windows.prototypes, windows.cases))
    pairs = np.stack([windows.cases[order], windows.prototypes[order]])
    return take(windows, order[np.diff(pairs, prepend=-1).any(axis=0)])


def take(windows: Places, chosen: np.ndarray) -> Places:
    return Places(*(column[chosen] for column in windows))


def together(parts: list[Places]) -> Places:
    return Places(*map(np.concatenate, zip(*parts, strict=True)))
