"""Share each output sequence out among its input's symbols, in order, by EM.

A symbol writes a *chunk* of zero or more output tokens, with a probability that depends on the
symbol (Jiampojamarn, Kondrak and Sherif, 2007). Its two neighbours then settle the ties.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel
from protoseq.limits import MAX_TABLE_CELLS, check_limit

_ROUNDS, _ROUNDS_IN_CONTEXT = 12, 4
_USUAL_LONGEST = 3
# For each token by which a chunk's length is off the mean. Without it, EM favours long chunks.
_LENGTH_PENALTY = 0.3
_FLOOR = 1e-12
Chunk = tuple[Hashable, ...]


class _Pairs(NamedTuple):
    symbols: np.ndarray  # of the inputs, end to end
    lengths: np.ndarray
    starting: np.ndarray  # the chunk of each length that starts at each place of each output
    sizes: np.ndarray  # of the outputs


def align(
    inputs: Strings, outputs: list[Chunk], n_symbols: int, weights: np.ndarray
) -> tuple[list[Chunk], np.ndarray]:
    """The chunks in use, and the number of each step's. Every input ends in the last symbol.

    That end marker writes what no real symbol accounts for.
    """
    sizes = np.array([len(output) for output in outputs])
    size, remedy = (inputs.lengths * sizes).max(), "Cut the pairs shorter."
    check_limit("An input's length times its output's", size, MAX_TABLE_CELLS, remedy)
    longest = max(_USUAL_LONGEST, int(np.ceil(sizes / inputs.lengths).max()) + 1)
    numbers: dict[Chunk, int] = {(): 0}
    starting = [
        [numbers.setdefault(output[first : first + n], len(numbers)) for n in range(longest + 1)]
        for output in outputs
        for first in range(len(output) + 1)
    ]
    size, remedy = n_symbols * len(numbers), "Lower max_vocabulary, or use smaller tokens."
    check_limit("Input symbols times runs of output tokens", size, MAX_TABLE_CELLS, remedy)

    usual = np.full((n_symbols, 1), sizes.sum() / max((inputs.lengths - 1).sum(), 1))
    usual[-1] = 0
    prior = _LENGTH_PENALTY ** abs(np.array([len(chunk) for chunk in numbers]) - usual)
    pairs = _Pairs(inputs.symbols.astype(np.int64), inputs.lengths, np.array(starting), sizes)
    scores = prior
    for _ in range(_ROUNDS):
        counts = _expected_counts(pairs, scores, weights)
        scores = prior * (counts / (counts.sum(axis=1, keepdims=True) + _FLOOR) + _FLOOR)
    chosen = _best_chunks(pairs, np.log(scores))
    chosen = _settle_ties(pairs, scores, np.union1d(0, chosen), weights)
    used, codes = np.unique(chosen, return_inverse=True)
    chunks = list(numbers)
    return [chunks[number] for number in used], codes


def _settle_ties(
    pairs: _Pairs, scores: np.ndarray, used: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Align again with the ``used`` chunks, given the symbol before and the symbol after.

    If "ab" writes one token, then in "abb" either "b" could be the silent one. Only the one
    after the "a" gives a rule that needs no long wait.
    """
    triples = np.column_stack([np.roll(pairs.symbols, shift) for shift in (1, 0, -1)])
    triples, contexts = np.unique(triples, axis=0, return_inverse=True)
    size, remedy = len(triples) * len(used), "Lower max_vocabulary, or use fewer pairs."
    check_limit("Distinct runs of three symbols times chunks", size, MAX_TABLE_CELLS, remedy)
    # One more chunk, which is impossible, stands for all that are not used.
    renumbered = np.full(scores.shape[1], len(used))
    renumbered[used] = np.arange(len(used))
    pairs = pairs._replace(symbols=contexts.ravel(), starting=renumbered[pairs.starting])
    scores = alone = np.pad(scores[:, used], ((0, 0), (0, 1)))[triples[:, 1]]
    sides = [
        np.unique(side, axis=0, return_inverse=True)[1].ravel()
        for side in (triples[:, :2], triples[:, 1:])
    ]
    for _ in range(_ROUNDS_IN_CONTEXT):
        counts, scores = _expected_counts(pairs, scores, weights), np.ones_like(alone)
        for side in sides:
            totals = np.zeros((side.max() + 1, counts.shape[1]))
            np.add.at(totals, side, counts)
            scores *= (totals[side] + alone) / (totals.sum(axis=1)[side, None] + 1)
    with np.errstate(divide="ignore"):
        return used[_best_chunks(pairs, np.log(scores))]


@kernel
def _expected_counts(pairs: _Pairs, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Forward and backward over each pair's lattice, with every row scaled to add up to 1."""
    symbols, lengths, starting, sizes = pairs
    counts, first, place = np.zeros_like(scores), 0, 0
    for case in range(len(lengths)):
        length, size = lengths[case], sizes[case]
        forward, scales = np.zeros((length + 1, size + 1)), np.ones(length)
        forward[0, 0] = 1
        for step in range(length):
            own = scores[symbols[first + step]]
            for done in range(size + 1):
                for n in range(min(starting.shape[1], size - done + 1)):
                    chunk = starting[place + done, n]
                    forward[step + 1, done + n] += forward[step, done] * own[chunk]
            scales[step] = forward[step + 1].sum()
            forward[step + 1] /= scales[step]
        later = np.zeros(size + 1)
        later[size] = weights[case] / max(forward[length, size], 1e-200)
        for step in range(length - 1, -1, -1):
            symbol, backward = symbols[first + step], np.zeros(size + 1)
            for done in range(size + 1):
                longest = min(starting.shape[1], size - done + 1)
                for n in range(longest if forward[step, done] > 1e-100 else 0):
                    chunk = starting[place + done, n]
                    share = scores[symbol, chunk] * later[done + n] / scales[step]
                    backward[done] += share
                    counts[symbol, chunk] += forward[step, done] * share
            later = backward
        first, place = first + length, place + size + 1
    return counts


@kernel
def _best_chunks(pairs: _Pairs, log_scores: np.ndarray) -> np.ndarray:
    """Viterbi's path through each lattice. Of equal paths, the one that writes earliest."""
    symbols, lengths, starting, sizes = pairs
    chunks, first, place = np.zeros(len(symbols), np.int64), 0, 0
    for case in range(len(lengths)):
        length, size = lengths[case], sizes[case]
        best = np.full((length + 1, size + 1), -np.inf)
        taken = np.zeros((length, size + 1), np.int64)
        best[length, size] = 0
        for step in range(length - 1, -1, -1):
            own = log_scores[symbols[first + step]]
            for done in range(size + 1):
                for n in range(min(starting.shape[1], size - done + 1)):
                    score = own[starting[place + done, n]] + best[step + 1, done + n]
                    if score > best[step, done] - 1e-9:
                        best[step, done], taken[step, done] = score, n
        done = 0
        for step in range(length):
            chunks[first + step] = starting[place + done, taken[step, done]]
            done += taken[step, done]
        first, place = first + length, place + size + 1
    return chunks
