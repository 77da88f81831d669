"""Propose: every word, and every phrase that recurs."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from protoseq.automata.walking import Strings
from protoseq.features.ngrams import occurrences
from protoseq.scnpro.segments import Segment
from protoseq.sequences.tokens.cases import TokenCases

# Runs times classes. The screening keeps a few arrays of this size.
_MAX_WEIGHTS = 10_000_000
_SPELLINGS_TO_READ = 5


class _Uses(NamedTuple):
    runs: np.ndarray
    owners: np.ndarray  # the string in which each stands
    places: np.ndarray  # in ``strings.symbols``


@dataclass(frozen=True)
class Runs:
    """Distinct runs of tokens in ``strings``, and where they stand."""

    strings: Strings
    widths: np.ndarray
    keys: np.ndarray
    uses: _Uses  # sorted by run

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def present(self) -> sparse.csr_array:
        """``(strings, runs)``: 1 where a string holds a run."""
        return _presence(self.uses, len(self.strings.lengths), len(self.widths))

    def find(self, phrases: Strings) -> np.ndarray:
        """The run that each of ``phrases`` is, or -1."""
        return pd.Index(self.keys).get_indexer(pd.Index(_whole_keys(phrases)))

    def numbers(self, chosen: np.ndarray) -> np.ndarray:
        """``(len(chosen), widest)`` token numbers, then zeros."""
        steps, firsts = np.arange(self.widths[chosen].max(initial=1)), self._bounds[chosen]
        numbers = self.strings.symbols.take(self.uses.places[firsts, None] + steps, mode="clip")
        return (numbers * (steps < self.widths[chosen, None])).astype(np.int64)

    def segments(
        self, chosen: np.ndarray, is_member: np.ndarray, cases: TokenCases, rows: np.ndarray
    ) -> list[Segment]:
        """For each, a use in its usual spelling: "waste" and not "WASTE".

        The strings are ``rows`` of ``cases``, and each use is from one for which the run's column
        of ``is_member`` is true.
        """
        tokens_of, segments = cache(cases.values), []
        for run, is_allowed in zip(chosen, is_member, strict=True):
            uses = np.arange(self._bounds[run], self._bounds[run + 1])
            uses = uses[is_allowed[self.uses.owners[uses]]]
            uses = uses[:: -(-len(uses) // _SPELLINGS_TO_READ)]
            owners, width = self.uses.owners[uses], int(self.widths[run])
            starts = self.uses.places[uses] - self.strings.offsets[owners]
            places = zip(rows[owners].tolist(), starts.tolist(), strict=True)
            options = [Segment(row, start, start + width) for row, start in places]
            spellings = [tokens_of(row)[start:stop] for row, start, stop in options]
            segments.append(options[spellings.index(Counter(spellings).most_common(1)[0][0])])
        return segments

    @cached_property
    def _bounds(self) -> np.ndarray:
        return self.uses.runs.searchsorted(np.arange(len(self.widths) + 1))


def usable_widths(strings: Strings, truth: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    """``(sizes, classes)``: each size, or a class's longest run of known tokens if that is less."""
    owners, steps = strings.owners(), np.arange(len(strings.symbols))
    breaks = np.maximum(strings.offsets[owners], (steps + 1) * (strings.symbols == 0))
    longest = np.zeros(len(strings.lengths), np.int64)
    np.maximum.at(longest, owners, steps + 1 - np.maximum.accumulate(breaks))
    return np.minimum.outer(sizes, (truth * longest[:, None]).max(axis=0))


def propose(
    strings: Strings,
    truth: np.ndarray,
    widths: np.ndarray,
    tokens: tuple[object, ...],
    least: int,
    least_lift: float,
    kept: Strings,
    dropped: Strings,
) -> Runs:
    """The runs of ``widths``, which are by size and class. A class gets ``least`` if it can.

    A phrase must recur, have a word at each end, and say more than the narrower runs at its ends:
    "not good" does, and "was wonderful" does not. A class with too few such phrases takes others.
    Those of ``kept`` are always among them, and none holds one of ``dropped``.
    """
    is_word = np.array([False, *(not _is_punctuation(token) for token in tokens)])
    sizes: list[int] = []
    keys, kept_keys = [], _whole_keys(kept)
    parts, distinct = [], np.setdiff1d(widths, 0).tolist()
    room, by_width = _MAX_WEIGHTS // (truth.shape[1] * len(distinct)), {}
    reach = _reach(strings, dropped, max(distinct))
    for width in distinct:
        own = by_width[width] = _RunCounts(strings, truth, width, reach)
        is_good = np.ones(len(own.n_cases), bool)
        if width > 1:
            ends = strings.symbols[[own.firsts, own.firsts + width - 1]]
            is_good = (own.n_cases > 1) & is_word[ends].all(axis=0)
        if width - 1 in by_width:
            is_good[is_good] = own.lift_over(by_width[width - 1], is_good) > least_lift
        is_good[np.argsort(-own.n_cases * is_good, kind="stable")[room:]] = False
        for label in np.flatnonzero((widths == width).any(axis=0)):
            held = np.flatnonzero(own.by_class[:, [label]].toarray())
            is_good[held[np.lexsort((-own.n_cases[held], ~is_good[held]))[:least]]] = True
        is_good |= np.isin(own.keys, kept_keys)
        uses = np.flatnonzero(is_good[own.uses.runs])
        uses = uses[np.argsort(own.uses.runs[uses], kind="stable")]
        runs, owners, places = (column[uses] for column in own.uses)
        keys.append(own.keys[is_good])
        parts.append(((np.cumsum(is_good) - 1 + len(sizes))[runs], owners, places))
        sizes += [width] * is_good.sum()
    all_uses = _Uses(*map(np.concatenate, zip(*parts, strict=True)))
    return Runs(strings, np.array(sizes, np.int64), np.concatenate(keys), all_uses)


def _whole_keys(phrases: Strings) -> np.ndarray:
    keys = np.zeros(len(phrases.lengths), np.uint64)
    for width in np.setdiff1d(phrases.lengths, 0).tolist():
        rows = np.flatnonzero(phrases.lengths == width)
        found = occurrences(phrases.take(rows), width)
        keys[rows[found.owners]] = found.keys
    return keys


def _reach(strings: Strings, dropped: Strings, widest: int) -> np.ndarray:
    """For each place, the last stop of a run from there that holds none of ``dropped``."""
    stops, barred = np.full(len(strings.symbols), len(strings.symbols)), _whole_keys(dropped)
    for width in np.intersect1d(dropped.lengths, range(1, widest + 1))[::-1].tolist():
        keys, _, places = occurrences(strings, width)
        places = places[pd.Index(keys).isin(barred)]
        stops[places] = places + width - 1
    return np.minimum.accumulate(stops[::-1])[::-1]


class _RunCounts:
    """Every distinct run of one width, with the number of each class's cases that hold it."""

    def __init__(self, strings: Strings, truth: np.ndarray, width: int, reach: np.ndarray) -> None:
        found = occurrences(strings, width)
        is_allowed = found.places + width <= reach[found.places]
        keys, owners, places = (column[is_allowed] for column in found)
        runs, self.keys = pd.factorize(keys)
        self.uses, self.firsts = _Uses(runs, owners, places), np.zeros(len(self.keys), np.int64)
        self.firsts[runs] = places
        present = _presence(self.uses, len(truth), len(self.keys))
        self.n_cases, self.usual = present.sum(axis=0), truth.mean(axis=0).clip(1e-6, 1 - 1e-6)
        self.by_class = sparse.csr_array(present.T @ sparse.csr_array(truth, dtype=np.float32))

    def odds(self, runs: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Of each class given its run, with one imagined case that is like any."""
        shares = (self.by_class[runs, labels] + self.usual[labels]) / (self.n_cases[runs] + 1)
        return shares / (1 - shares)

    def lift_over(self, narrower: "_RunCounts", is_asked: np.ndarray) -> np.ndarray:
        """The most by which each run multiplies a class's odds, over the runs at its ends."""
        asked = np.flatnonzero(is_asked)
        cells, lifts = self.by_class[asked].tocoo(), np.zeros(len(asked))
        if cells.nnz:
            runs, starts = asked[cells.row], self.firsts[asked[cells.row]]
            ends = narrower.uses.runs[narrower.uses.places.searchsorted([starts, starts + 1])]
            theirs = np.maximum(*(narrower.odds(end, cells.col) for end in ends))
            np.maximum.at(lifts, cells.row, self.odds(runs, cells.col) / theirs)
        return lifts


def _presence(uses: _Uses, n_strings: int, n_runs: int) -> sparse.csr_array:
    cells = (np.ones(len(uses.runs), np.float32), (uses.owners, uses.runs.astype(np.int32)))
    return sparse.csr_array(cells, shape=(n_strings, n_runs)).sign()


def _is_punctuation(token: object) -> bool:
    return isinstance(token, str) and all(unicodedata.category(c)[0] in "PZ" for c in token)
