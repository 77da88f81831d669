"""Find short patterns that go with something about the strings, and machines that detect them."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel

_SYMBOLS_TO_SPREAD = 256
# Of the arrays that the first, widest step of the beam leads to.
_MAX_CELLS = 4_000_000
# From the sums of some values over the strings that hold each pattern, to each pattern's worth.
Score = Callable[[np.ndarray], np.ndarray]


class Pattern(NamedTuple):
    """Symbols in order: side by side, or spread out with anything between them."""

    symbols: tuple[int, ...]
    is_spread: bool = False

    def detector(self, is_skipped: np.ndarray) -> np.ndarray:
        """A table whose last state is reached, and kept, once the pattern is seen.

        For a run it is Knuth, Morris and Pratt's automaton, blind to the skipped symbols.
        """
        staying = np.arange(len(self.symbols) + 1)[:, None]
        table, fallback = np.zeros((len(staying), len(is_skipped)), dtype=np.int32), 0
        for matched, symbol in enumerate(self.symbols):
            table[matched] = matched if self.is_spread else table[fallback]
            fallback = table[fallback, symbol]
            table[matched, symbol] = matched + 1
        table[-1] = staying[-1]
        return np.where(is_skipped, staying, table)


class Runs:
    """Every run of up to ``longest`` symbols that several strings hold."""

    def __init__(self, strings: Strings, longest: int, is_skipped: np.ndarray) -> None:
        is_read = ~is_skipped[strings.symbols]
        self._symbols, owners = strings.symbols[is_read], strings.owners()[is_read]
        padded, shape = np.append(owners, np.full(longest, -1)), len(strings.lengths)
        starts, codes = np.arange(len(owners)), np.zeros(len(owners), dtype=np.int64)
        holders, places = [], []
        for extra in range(longest):
            fits = padded[starts + extra] == owners[starts]
            starts = starts[fits]
            keys = codes[fits] * len(is_skipped) + self._symbols[starts + extra]
            _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
            cells = np.ones(len(codes)), (codes, owners[starts])
            held = sparse.csr_array(cells, (len(firsts), shape)).minimum(1)
            recurs = np.diff(held.indptr) > 1
            holders.append(held[recurs])
            places.append(starts[firsts[recurs]])
            starts, codes = starts[recurs[codes]], codes[recurs[codes]]
        self.holders = sparse.vstack(holders, format="csr")  # (runs, strings)
        self.lengths = np.repeat(np.arange(longest) + 1, [len(own) for own in places])
        self._starts = np.concatenate(places)

    def __getitem__(self, run: int) -> Pattern:
        return Pattern(tuple(self._symbols[self._starts[run] :][: self.lengths[run]].tolist()))


class Spreads:
    """A beam search for spread-out patterns of the commoner symbols."""

    def __init__(self, strings: Strings, longest: int, beam: int) -> None:
        self.strings, self.longest, self.beam = strings, longest, beam
        uses = np.bincount(strings.symbols)
        self.symbols = np.argsort(-uses, kind="stable")[: min(_SYMBOLS_TO_SPREAD, (uses > 0).sum())]

    def search(self, values: np.ndarray, score: Score) -> tuple[list[Pattern], np.ndarray]:
        """The best patterns of each length from 2, and which strings hold each."""
        strings, found, holders = self.strings, [], []
        stops, patterns = strings.offsets + strings.lengths, [tuple[int, ...]()]
        # For each pattern and string, the step after the pattern's earliest end.
        cursors = strings.offsets[None].astype(np.int64)
        # Any symbol may come first: one that all strings hold says nothing on its own.
        n_firsts = _MAX_CELLS // max(len(stops), len(self.symbols) * values.shape[1], 1)
        for length in range(1, self.longest + 1 if len(self.symbols) else 0):
            last = self._last_places
            sums = _extension_sums(
                cursors, last.indptr, last.indices, last.data, values, last.shape[1]
            )
            best = np.argsort(-score(sums.reshape(-1, values.shape[1])), kind="stable")
            best = best[: self.beam if length > 1 else max(self.beam, n_firsts)]
            pairs = [divmod(int(number), len(self.symbols)) for number in best]
            patterns = [(*patterns[old], int(self.symbols[new])) for old, new in pairs]
            cursors = np.array([self._after(new, cursors[old]) for old, new in pairs])
            if length > 1:
                found += [Pattern(symbols, True) for symbols in patterns]
                holders += list(cursors <= stops)
        return found, np.reshape(holders, (len(found), len(stops))).astype(bool)

    def _after(self, symbol: int, cursors: np.ndarray) -> np.ndarray:
        places = self._places[symbol]
        return np.append(places, len(self.strings.symbols))[np.searchsorted(places, cursors)] + 1

    @cached_property
    def _places(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.strings.symbols == symbol) for symbol in self.symbols]

    @cached_property
    def _last_places(self) -> sparse.csr_array:
        """``(strings, symbols)``: the step after the last one of each symbol."""
        owners = self.strings.owners()
        lasts = [own[np.diff(owners[own], append=-1) != 0] for own in self._places]
        columns = np.repeat(np.arange(len(lasts)), [len(own) for own in lasts])
        places, shape = np.concatenate(lasts), (len(self.strings.lengths), len(lasts))
        return sparse.csr_array((places + 1, (owners[places], columns)), shape)


def association(sums: np.ndarray, total: float) -> np.ndarray:
    """A score test. ``sums`` are of residuals and, in the last column, of their variance."""
    variance = sums[:, -1] * (1 - sums[:, -1] / max(total, 1e-9))
    return np.square(sums[:, :-1]).sum(axis=1) / (variance + 1)


def residuals(truth: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The values whose sums ``association`` reads."""
    variances = (expected * (1 - expected)).sum(axis=1)
    return np.column_stack([truth - expected, variances]) * weights[:, None]


@kernel
def _extension_sums(
    cursors: np.ndarray,
    bounds: np.ndarray,
    symbols: np.ndarray,
    lasts: np.ndarray,
    values: np.ndarray,
    n_symbols: int,
) -> np.ndarray:
    """Add up ``values`` over the strings in which each symbol follows each pattern."""
    sums = np.zeros((len(cursors), n_symbols, values.shape[1]))
    for case in range(len(values)):
        for pattern in range(len(cursors) if values[case].any() else 0):
            for entry in range(bounds[case], bounds[case + 1]):
                if lasts[entry] > cursors[pattern, case]:
                    for column in range(values.shape[1]):
                        sums[pattern, symbols[entry], column] += values[case, column]
    return sums
