"""Shuffled cases: what a class would look like if it had no motif."""

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel


def shuffled(strings: Strings, keeps_pairs: bool, rng: np.random.Generator) -> Strings:
    """Each string's letters in a new order. ``keeps_pairs`` keeps the count of each pair, too."""
    noise = rng.random(len(strings.symbols))
    if keeps_pairs:
        return strings._replace(symbols=_walk(*strings, noise))
    return strings._replace(symbols=strings.symbols[np.lexsort((noise, strings.owners()))])


@kernel
def _walk(
    symbols: np.ndarray, offsets: np.ndarray, lengths: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Walk from letter to letter, taking each letter's successors in a random order.

    Its last successor stays last, which keeps the walk from ending early. Each string is first
    rotated, so that nothing stays in its place. That changes one pair.
    """
    walked, n_codes = np.empty_like(symbols), symbols.max() + 1
    for case in range(len(lengths)):
        first, length = offsets[case], lengths[case]
        turn = int(noise[first + length - 1] * length)
        own = symbols[first + (np.arange(length) + turn) % length]
        keys, n_exits = np.empty(length - 1), np.zeros(n_codes, np.int64)
        for step in range(length - 2, -1, -1):
            keys[step] = 2 * own[step] + (noise[first + step] if n_exits[own[step]] else 1)
            n_exits[own[step]] += 1
        successors, cursors = own[1:][np.argsort(keys)], np.cumsum(n_exits) - n_exits
        walked[first] = own[0]
        for place in range(first + 1, first + length):
            walked[place] = successors[cursors[walked[place - 1]]]
            cursors[walked[place - 1]] += 1
    return walked
