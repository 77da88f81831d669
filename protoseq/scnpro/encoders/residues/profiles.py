"""Scoring profiles as arrays: their best windows on either strand, and the letters in those."""

from typing import NamedTuple

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel
from protoseq.scnpro.encoders.residues.alignment import align
from protoseq.scnpro.encoders.residues.alphabet import NEUTRAL


class Best(NamedTuple):
    """``(strings, profiles)``. Starts count along the string as it is written."""

    scores: np.ndarray
    starts: np.ndarray
    is_reverse: np.ndarray


def seed_scores(codes: np.ndarray, substitutions: np.ndarray, background: np.ndarray) -> np.ndarray:
    return np.log(np.vstack([background, substitutions])[codes] / background)


def best_windows(
    strings: Strings, table: np.ndarray, widths: np.ndarray, anchors: np.ndarray, both_strands: bool
) -> Best:
    """Each profile's highest-scoring window. ``table`` is as ``ResidueMatcher.table`` gives it."""
    shape = (len(strings.lengths), len(widths))
    best = Best(np.empty(shape, table.dtype), np.empty(shape, np.int32), np.zeros(shape, bool))
    for width in np.unique(widths):
        same = np.flatnonzero(widths == width)
        costs, allowed = -table[same, :width], anchors[same]
        if both_strands:
            costs = np.vstack([costs, costs[:, ::-1][:, :, [NEUTRAL, 4, 3, 2, 1]]])
            allowed = np.vstack([allowed, allowed])
        distances, starts = align(strings, costs, allowed)
        if both_strands:
            forward, reverse = np.hsplit(distances, 2)
            best.is_reverse[:, same] = is_reverse = reverse < forward
            distances = np.minimum(forward, reverse)
            starts = np.where(is_reverse, *np.hsplit(starts, 2)[::-1])
        best.scores[:, same], best.starts[:, same] = -distances, starts
    return best


def count_letters(
    strings: Strings, best: Best, widths: np.ndarray, weights: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """``(profiles, widest, codes)``: the ``weights`` of the windows with each letter there."""
    counts = np.zeros(shape, dtype=np.float32)
    symbols, weights = (
        np.array(strings.symbols, dtype=np.int32),
        np.ascontiguousarray(weights, dtype=np.float32),
    )
    _count_letters(
        symbols,
        strings.offsets,
        strings.lengths,
        best.starts,
        best.is_reverse,
        widths,
        weights,
        counts,
    )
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
    for j in range(len(widths)):
        for case in range(len(lengths)):
            start = starts[case, j]
            for step in range(widths[j] if weights[case, j] else 0):
                code = (
                    symbols[offsets[case] + start + step]
                    if start + step < lengths[case]
                    else NEUTRAL
                )
                if is_reverse[case, j]:
                    counts[j, widths[j] - 1 - step, (5 - code) % 5] += weights[case, j]
                else:
                    counts[j, step, code] += weights[case, j]
