"""Find candidate motifs: seed profiles from segments, and refine them on their class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from protoseq.automata.walking import Strings
from protoseq.features.ngrams import count_matrix, occurrences
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.residues.alphabet import NEUTRAL, Alphabet
from protoseq.scnpro.encoders.residues.profiles import (
    Best,
    best_windows,
    count_letters,
    seed_scores,
)

_REFINEMENTS = 3
# A profile is estimated from the best windows of one of these shares of its class's cases.
_SHARES = (0.25, 0.8)
_PSEUDOCOUNT = 10.0
_MOST_INFORMATION = 0.85
# Seeds stand on words about this improbable, which are long enough to be rare by chance.
_WORDS_IN_ALPHABET = 3_000
_WORDS_FOR_STRANDS = 40
_LEAST_SYMMETRY = 0.4
# In standard deviations of the G statistic, for a window's letters to depend on position.
_POSITIONAL = 8.0
_ANCHORED_PER_WIDTH = 6


@dataclass(frozen=True)
class Words:
    """Every short word of some strings, and how much more than by chance each class has it."""

    width: int
    keys: pd.Index
    surprise: np.ndarray  # (words, classes), in standard deviations

    @classmethod
    def count(cls, strings: Strings, truth: np.ndarray, n_letters: int) -> "Words":
        width = int(np.ceil(np.log(_WORDS_IN_ALPHABET) / np.log(max(n_letters, 2))))
        keys = pd.Index(pd.unique(occurrences(strings, width).keys))
        present = count_matrix(strings, (width,), keys).sign().T
        totals, shares = present.sum(axis=1)[:, None], truth.mean(axis=0)
        excess = present @ truth.astype(np.float32) - totals * shares
        return cls(width, keys, excess / np.sqrt((totals + 2) * (shares * (1 - shares) + 1e-6)))

    def are_alike_on_both_strands(self, strings: Strings) -> bool:
        """Whether the words that tell classes apart do so as their reverse complements, too."""
        found = occurrences(strings, self.width)
        places = found.places[
            np.unique(self.keys.get_indexer(pd.Index(found.keys)), return_index=True)[1]
        ]
        mirrored = 5 - strings.symbols[places[:, None] + np.arange(self.width)[::-1]]
        words = Strings.joined(mirrored.ravel(), np.full(len(places), self.width))
        twins = self.keys.get_indexer(pd.Index(occurrences(words, self.width).keys))
        own = self.surprise * (twins != np.arange(len(twins)))[:, None]
        top = np.argsort(-own, axis=None)[:_WORDS_FOR_STRANDS]
        own, other = (
            own.ravel()[top].clip(min=0) ** 2,
            (self.surprise[twins] * (twins >= 0)[:, None]).ravel()[top],
        )
        return bool(own @ other > _LEAST_SYMMETRY * own @ np.sqrt(own))


def refined_profiles(
    own: Strings,
    surprise: np.ndarray,
    words: Words,
    width: int,
    count: int,
    alphabet: Alphabet,
    both_strands: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """``(count, width, letters)`` log odds, for the class whose cases are ``own``."""
    scores = seed_scores(
        _seeds(own, surprise, words, width, count, rng), alphabet.substitutions, alphabet.background
    )
    widths, anchors = np.full(count, width), np.tile(ANYWHERE, (count, 1))
    n_best = np.ceil(np.resize(_SHARES, count) * len(own.lengths))
    for round_ in range(1, _REFINEMENTS + 1):
        best = best_windows(own, with_neutral(scores, alphabet), widths, anchors, both_strands)
        ranks = np.argsort(np.argsort(-best.scores, axis=0, kind="stable"), axis=0)
        scores = _estimate(own, best, ranks < n_best * round_ / _REFINEMENTS, width, alphabet)
    return scores


def positional_profiles(
    own: Strings, width: int, alphabet: Alphabet
) -> tuple[np.ndarray, np.ndarray]:
    """Profiles of the places whose letters are least like the class's mix, and their starts."""
    n_letters, length = len(alphabet.letters), int(np.median(own.lengths))
    positions = np.arange(len(own.symbols)) - np.repeat(own.offsets, own.lengths)
    cells = (positions * (n_letters + 1) + own.symbols)[positions < length]
    counts = np.bincount(cells, minlength=length * (n_letters + 1)).reshape(length, -1)[:, 1:]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    gains = 2 * (counts * np.log((counts + 1e-9) / (expected + 1e-9))).sum(axis=1) - (n_letters - 1)
    scores = np.convolve(gains, np.ones(width), "valid") / np.sqrt(
        2 * width * max(n_letters - 1, 1)
    )
    starts: list[int] = []
    for start in np.argsort(-scores, kind="stable") if length >= width else ():
        if scores[start] > _POSITIONAL and all(abs(start - other) > width // 3 for other in starts):
            starts.append(start)
    chosen = np.array(starts[:_ANCHORED_PER_WIDTH], dtype=np.int64)
    return _log_odds(counts[chosen[:, None] + np.arange(width)], alphabet), chosen


def narrowed(
    scores: np.ndarray, widths: tuple[int, ...], alphabet: Alphabet
) -> tuple[np.ndarray, np.ndarray]:
    """Cut each profile to the least of ``widths`` that holds most of its information."""
    information = (np.exp(scores) * alphabet.background * scores).sum(axis=2)
    totals = np.pad(information.cumsum(axis=1), ((0, 0), (1, 0)))
    result, own = scores.copy(), np.full(len(scores), scores.shape[1])
    for width in sorted((w for w in widths if w < scores.shape[1]), reverse=True):
        inside = totals[:, width:] - totals[:, :-width]
        for j in np.flatnonzero(inside.max(axis=1) > _MOST_INFORMATION * totals[:, -1]):
            result[j], own[j] = 0, width
            result[j, :width] = scores[j, inside[j].argmax() :][:width]
    return result, own


def with_neutral(scores: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    return np.concatenate([scores @ alphabet.background[:, None], scores], axis=2, dtype=np.float32)


def _seeds(
    own: Strings,
    surprise: np.ndarray,
    words: Words,
    width: int,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """``(count, width)`` codes: half around the most telling words, and the rest at random."""
    found = occurrences(own, words.width)
    order = rng.permutation(len(found.keys))
    numbers, firsts = np.unique(
        words.keys.get_indexer(pd.Index(found.keys[order])), return_index=True
    )
    telling = order[
        firsts[np.argsort(-np.append(surprise, 0)[numbers], kind="stable")[: count // 2]]
    ]
    middles = np.append(
        found.places[telling] + words.width // 2,
        rng.integers(len(own.symbols), size=count - len(telling)),
    )
    owners = np.searchsorted(own.offsets, middles, side="right") - 1
    lengths, offsets = own.lengths[owners, None], own.offsets[owners, None]
    steps = np.clip(
        middles[:, None] - offsets - width // 2, 0, np.maximum(lengths - width, 0)
    ) + np.arange(width)
    return np.where(steps < lengths, own.symbols.take(offsets + steps, mode="clip"), NEUTRAL)


def _estimate(
    own: Strings, best: Best, is_used: np.ndarray, width: int, alphabet: Alphabet
) -> np.ndarray:
    shape = (is_used.shape[1], width, len(alphabet.letters) + 1)
    return _log_odds(
        count_letters(own, best, np.full(shape[0], width), is_used, shape)[:, :, 1:], alphabet
    )


def _log_odds(counts: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """Pseudocounts follow the usual substitutions for the letters seen, as in PSI-BLAST."""
    smoothed = counts + 0.1 * alphabet.background
    totals = smoothed.sum(axis=2, keepdims=True)
    prior = _PSEUDOCOUNT + 0.05 * totals
    shares = (smoothed + prior * (smoothed / totals) @ alphabet.substitutions) / (totals + prior)
    return np.log(shares / alphabet.background)
