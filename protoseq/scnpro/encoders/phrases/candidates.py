"""Words and phrases that recur in a class, and are more common there than elsewhere."""

import unicodedata
import warnings
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from protoseq.automata.walking import Strings
from protoseq.features.ngrams import count_matrix, occurrences
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.strings import strings_of
from protoseq.scnpro.segments import Segment
from protoseq.sequences.tokens.cases import TokenCases

_CANDIDATES_PER_PROTOTYPE = 6
# The odds of its class, given a run, against those given nothing and given either end of the run.
_LIFT_OVER_CHANCE, _LIFT_OVER_PARTS = 1.1, 1.7
_SPELLINGS_TO_READ = 9


class Phrases(NamedTuple):
    numbers: np.ndarray  # (phrases, widest) token numbers, then zeros
    keys: np.ndarray
    labels: np.ndarray
    branches: np.ndarray  # the number of each one's filter size
    cases: np.ndarray  # (phrases, uses): some places where each stands in its class
    starts: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        return np.count_nonzero(self.numbers, axis=1)

    def take(self, chosen: np.ndarray) -> "Phrases":
        return Phrases(*(array[chosen] for array in self))

    def segments(self, cases: TokenCases) -> list[Segment]:
        """For each, a use in its usual spelling: "waste" and not "WASTE"."""
        tokens_of, segments = cache(cases.values), []
        for rows, starts, width in zip(
            self.cases.tolist(), self.starts.tolist(), self.widths.tolist(), strict=True
        ):
            uses = [
                Segment(row, start, start + width) for row, start in zip(rows, starts, strict=True)
            ]
            spellings = [tokens_of(case)[start:stop] for case, start, stop in uses]
            segments.append(uses[spellings.index(Counter(spellings).most_common(1)[0][0])])
        return segments


def candidate_phrases(
    config: Config,
    data: TrainingData,
    rows: np.ndarray,
    negators: np.ndarray,
    rng: np.random.Generator,
) -> Phrases:
    """By filter size and class. With a fixed count, each of those has at least that many."""
    assert isinstance(data.cases, TokenCases)
    rows, parts = rng.permutation(rows), []
    strings, tokens = strings_of(data.cases).take(rows), data.cases.vocabulary.tokens
    is_word = np.array([False, *(not _is_punctuation(token) for token in tokens)])
    ngrams = _NgramCounts(strings, data.targets.indicator(rows), is_word, negators)
    for branch, size in enumerate(config.filter_sizes):
        least = config.n_prototypes if config.has_fixed_count else int(branch == 0)
        for label in data.members:
            width, keys, places = ngrams.best(
                size, label, least, _CANDIDATES_PER_PROTOTYPE * config.n_prototypes
            )
            parts.append((keys, places, *(np.full(len(keys), n) for n in (width, label, branch))))
    keys, places, widths, labels, branches = map(np.concatenate, zip(*parts, strict=True))
    if not len(keys):
        raise ValueError("No labelled case has a token of the vocabulary. Raise max_vocabulary.")
    for label in np.setdiff1d(list(data.members), labels):
        name = data.targets.classes[label]
        warnings.warn(
            f"Class {name} has only rare tokens, and so no prototype. Raise max_vocabulary.",
            stacklevel=2,
        )
    owners, steps = (
        np.searchsorted(strings.offsets, places, side="right") - 1,
        np.arange(widths.max()),
    )
    numbers = strings.symbols.take(places[:, :1] + steps, mode="clip") * (steps < widths[:, None])
    return Phrases(
        numbers.astype(np.int64),
        keys,
        labels,
        branches,
        rows[owners],
        places - strings.offsets[owners],
    )


class _Runs:
    """Every distinct run of one width, with the number of each class's cases that hold it."""

    def __init__(self, strings: Strings, truth: np.ndarray, width: int) -> None:
        self.found = occurrences(strings, width)
        self.numbers, self.keys = pd.factorize(self.found.keys)
        present = count_matrix(strings, (width,), pd.Index(self.keys)).sign().T.tocsr()
        self.totals = present.sum(axis=1)
        self.by_class = (present @ sparse.csr_array(truth.astype(np.float32))).tocsc()
        # A run is offered to one class only, so that two prototypes never stand on one phrase.
        cells, sizes = self.by_class.tocoo(), truth.sum(axis=0)
        expected = self.totals[cells.row] * sizes[cells.col] / len(truth)
        order = np.argsort((cells.data - expected) / np.sqrt(sizes[cells.col]), kind="stable")
        self.owners = np.zeros(len(self.keys), dtype=np.int64)
        self.owners[cells.row[order]] = cells.col[order]

    def counts(self, label: int) -> np.ndarray:
        return self.by_class[:, [label]].toarray()[:, 0]

    def odds(self, label: int, share: float) -> np.ndarray:
        return _odds((self.counts(label) + share) / (self.totals + 1))


class _NgramCounts:
    def __init__(
        self, strings: Strings, truth: np.ndarray, is_word: np.ndarray, negators: np.ndarray
    ) -> None:
        self.negators = negators
        self.strings, self.truth, self.is_word = strings, truth, is_word
        self.runs = cache(lambda width: _Runs(strings, truth, width))

    def best(
        self, width: int, label: int, least: int, most: int
    ) -> tuple[int, np.ndarray, np.ndarray]:
        """A class's best runs: their width, their keys, and some of the places of each.

        If it must have some, and its cases are too short for ``width``, they are narrower.
        """
        if least:
            width = min(width, int(self.strings.lengths[self.truth[:, label]].max(initial=1)))
        runs = self.runs(width)
        own = np.flatnonzero(self.truth[runs.found.owners, label])
        if not len(own) and least and width > 1:
            return self.best(width - 1, label, least, most)
        own = own[np.argsort(runs.numbers[own], kind="stable")]
        numbers, firsts, n_uses = np.unique(
            runs.numbers[own], return_index=True, return_counts=True
        )
        counts, totals, share = (
            runs.counts(label)[numbers],
            runs.totals[numbers],
            self.truth[:, label].mean(),
        )
        is_good = (counts >= 2) & (runs.owners[numbers] == label)
        is_good &= self._says_more(width, label, numbers, runs.found.places[own[firsts]])
        ranked = np.lexsort(((share * totals - counts) / np.sqrt(totals + 2), ~is_good))
        ranked = np.resize(ranked, max(min(is_good.sum(), most), least) if len(own) else 0)
        uses = firsts[ranked, None] + np.arange(_SPELLINGS_TO_READ) % n_uses[ranked, None]
        return width, runs.keys[numbers[ranked]], runs.found.places[own[uses]]

    def _says_more(
        self, width: int, label: int, numbers: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        """Whether each run beats chance, and a phrase has words at its ends and beats its parts."""
        share = self.truth[:, label].mean()
        odds = self.runs(width).odds(label, share)[numbers]
        is_good = odds > _LIFT_OVER_CHANCE * _odds(share)
        for shift in (0, 1) if width > 1 else ():
            shorter = self.runs(width - 1)
            parts = shorter.numbers[np.searchsorted(shorter.found.places, places + shift)]
            # A negated word only has to beat the word itself.
            is_excused = (
                np.isin(self.strings.symbols[places], self.negators) & (shift == 0) & (width == 2)
            )
            is_good &= is_excused | (odds > _LIFT_OVER_PARTS * shorter.odds(label, share)[parts])
            is_good &= self.is_word[self.strings.symbols[places + shift * (width - 1)]]
        return is_good


def _odds(share: np.ndarray) -> np.ndarray:
    return share / np.maximum(1 - share, 1e-9)


def _is_punctuation(token: object) -> bool:
    return isinstance(token, str) and all(unicodedata.category(c)[0] in "PZ" for c in token)
