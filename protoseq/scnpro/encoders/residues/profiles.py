"""Scoring profiles as arrays: their best windows on either strand, and the letters in those."""

from typing import NamedTuple

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel
from protoseq.scnpro.encoders.residues.alignment import align
from protoseq.scnpro.encoders.residues.alphabet import COMPLEMENTS, NEUTRAL

# Scores are whole multiples of this small a part of a nat. Their sums then mostly fit in 16 bits.
UNITS_PER_NAT = 128


class Best(NamedTuple):
    """``(strings, profiles)``. Starts count along the string as it is written."""

    scores: np.ndarray
    starts: np.ndarray
    is_reverse: np.ndarray


def seed_scores(codes: np.ndarray, substitutions: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Log odds that expect these letters, and their usual substitutions."""
    return np.log(np.vstack([background, substitutions])[codes] / background)


def rounded(scores: np.ndarray, units_per_nat: int = UNITS_PER_NAT) -> np.ndarray:
    return (scores * units_per_nat).round() / units_per_nat


def with_neutral(scores: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Scores by letter as a table by code. The neutral code scores as an average letter."""
    return np.dstack([scores @ background, scores])


def best_windows(
    strings: Strings,
    table: np.ndarray,
    widths: np.ndarray,
    anchors: np.ndarray,
    both_strands: bool,
    units_per_nat: int = UNITS_PER_NAT,
) -> Best:
    """Each profile's highest-scoring window.

    ``table`` is ``(profiles, widest, codes)``, with zeros beyond each profile's width.
    """
    # Whole numbers add up exactly, in any order and so on either strand.
    table = (table * units_per_nat).round()
    if not both_strands:
        costs, starts = align(strings, -table, widths, anchors)
        return Best(costs / -units_per_nat, starts, np.zeros(starts.shape, bool))
    backwards = (widths[:, None] - 1 - np.arange(table.shape[1]))[:, :, None]
    mirrored = np.take_along_axis(table, backwards, axis=1)[:, :, COMPLEMENTS]
    twice = np.tile(widths, 2), np.tile(anchors, (2, 1))
    costs, starts = align(strings, -np.vstack([table, mirrored]), *twice)
    forward, reverse = np.hsplit(costs, 2)
    is_reverse = reverse < forward
    starts = np.where(is_reverse, *np.hsplit(starts, 2)[::-1])
    return Best(np.minimum(forward, reverse) / -units_per_nat, starts, is_reverse)


def count_letters(
    strings: Strings,
    best: Best,
    widths: np.ndarray,
    weights: np.ndarray,
    shape: tuple[int, ...],
) -> np.ndarray:
    """``(profiles, widest, codes)``: the ``weights`` of the windows with each letter there.

    Steps beyond either end of a string count as neutral.
    """
    counts, symbols = np.zeros(shape, dtype=np.float32), np.array(strings.symbols, dtype=np.int32)
    windows = np.ascontiguousarray(best.starts, np.int32), np.ascontiguousarray(best.is_reverse)
    weights = np.ascontiguousarray(weights, dtype=np.float32)
    _count_letters(symbols, strings.offsets, strings.lengths, *windows, widths, weights, counts)
    return counts


@kernel
def _count_letters(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    is_reverse: np.ndarray,
    widths: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    for case in range(len(lengths)):
        for j in range(len(widths)):
            for step in range(widths[j] if weights[case, j] else 0):
                place = starts[case, j] + step
                code = symbols[offsets[case] + place] if 0 <= place < lengths[case] else NEUTRAL
                if is_reverse[case, j]:
                    counts[j, widths[j] - 1 - step, COMPLEMENTS[code]] += weights[case, j]
                else:
                    counts[j, step, code] += weights[case, j]
