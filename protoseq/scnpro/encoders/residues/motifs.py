"""A motif during the search, and the cases on which its enrichment is measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from protoseq.automata.walking import Strings
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.residues.alphabet import NEUTRAL, Alphabet
from protoseq.scnpro.encoders.residues.profiles import Best, best_windows, with_neutral

_THRESHOLDS = 64


@dataclass(frozen=True, eq=False)
class Motif:
    """A *site* is a window that scores at least ``threshold``."""

    scores: np.ndarray  # (width, letters): log odds against the background
    anchor: tuple[int, int] = ANYWHERE
    is_composition: bool = False
    threshold: float = 0.0
    enrichment: float = -np.inf
    information: float = 0.0  # in nats, of all its sites together
    optimism: float = 0.0  # the nats that a site gains from being one of those it was made from

    def __len__(self) -> int:
        return len(self.scores)


def stacked(motifs: Sequence[Motif]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their scores, filled up with zeros to the widest, their widths and their anchors."""
    widths = np.array([len(motif) for motif in motifs])
    scores = np.zeros((len(motifs), widths.max(), motifs[0].scores.shape[1]))
    for row, motif in zip(scores, motifs, strict=True):
        row[: len(motif)] = motif.scores
    return scores, widths, np.array([motif.anchor for motif in motifs])


@dataclass(frozen=True, eq=False)
class Sample:
    """Cases of one class and controls to compare them with, as codes."""

    strings: Strings
    is_own: np.ndarray
    weights: np.ndarray
    alphabet: Alphabet
    both_strands: bool

    @property
    def sizes(self) -> tuple[float, float]:
        """The weight of the class's cases, and that of the controls."""
        return self.weights @ self.is_own, self.weights @ ~self.is_own

    def take(self, rows: np.ndarray) -> Self:
        strings = self.strings.take(rows)
        return replace(self, strings=strings, is_own=self.is_own[rows], weights=self.weights[rows])

    def scan(self, motifs: Sequence[Motif]) -> Best:
        scores, widths, anchors = stacked(motifs)
        table = with_neutral(scores, self.alphabet.background)
        return best_windows(self.strings, table, widths, anchors, self.both_strands)

    def judged(self, motifs: Sequence[Motif], best: Best) -> list[Motif]:
        """Each motif with the threshold under which it is most enriched, given its best windows."""
        scores = best.scores - np.outer(self.is_own, [motif.optimism for motif in motifs])
        lowest = np.sort(scores[:: 1 + len(scores) // 200], axis=0)
        lowest = lowest[len(lowest) // 10] - 1e-3
        steps = (scores.max(axis=0) - lowest) / _THRESHOLDS
        levels = ((scores - lowest) / steps).clip(0, _THRESHOLDS - 1).astype(int)
        shape = (2, len(motifs), _THRESHOLDS)
        cells = (self.is_own[:, None] * len(motifs) + np.arange(len(motifs))) * _THRESHOLDS + levels
        counts = np.bincount(cells.ravel(), np.repeat(self.weights, len(motifs)), np.prod(shape))
        controls, own = counts.reshape(shape)[:, :, ::-1].cumsum(axis=2)[:, :, ::-1]
        nats = enrichment(own, controls, *self.sizes)
        thresholds = lowest + steps * nats.argmax(axis=1)
        return [
            replace(motif, threshold=float(threshold), enrichment=float(most))
            for motif, threshold, most in zip(motifs, thresholds, nats.max(axis=1), strict=True)
        ]

    def enrichment_of(self, motif: Motif) -> float:
        """Under the threshold that the motif has."""
        hits = self.weights * (self.scan([motif]).scores[:, 0] >= motif.threshold)
        return float(enrichment(hits @ self.is_own, hits @ ~self.is_own, *self.sizes))

    def without(self, motif: Motif) -> Self:
        """With the motif's sites erased, so that no later motif is found in them."""
        erased = replace(self, strings=self.strings._replace(symbols=self.strings.symbols.copy()))
        symbols, offsets, lengths = erased.strings
        while len(lengths):
            best = replace(self, strings=Strings(symbols, offsets, lengths)).scan([motif])
            steps = np.minimum(best.starts + np.arange(len(motif)), lengths[:, None] - 1)
            places = offsets[:, None] + steps
            is_site = (best.scores[:, 0] >= motif.threshold) & symbols[places].any(axis=1)
            symbols[places[is_site]] = NEUTRAL
            offsets, lengths = offsets[is_site], lengths[is_site]
        return erased

    def composition(self, is_counted: np.ndarray) -> np.ndarray:
        """Each letter's share in some of the cases."""
        background = self.alphabet.background
        symbols = self.strings.take(np.flatnonzero(is_counted)).symbols
        counts = np.bincount(symbols, minlength=len(background) + 1)[1:] + 100 * background
        return counts / counts.sum()


def enrichment(own: Any, controls: Any, n_own: float, n_controls: float) -> np.ndarray:
    """Half the G statistic for so many hits among so many cases. It is negative for depletion."""

    def log_likelihood(hits: Any, size: float) -> np.ndarray:
        misses, size = np.maximum(size - hits, 0), max(size, 1e-9)
        return xlogy(hits, hits / size) + xlogy(misses, misses / size)

    apart = log_likelihood(own, n_own) + log_likelihood(controls, n_controls)
    nats = apart - log_likelihood(own + controls, n_own + n_controls)
    return nats * np.sign(own * n_controls - controls * n_own)
