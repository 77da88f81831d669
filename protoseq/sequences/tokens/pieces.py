"""Cut many texts at once into pieces that no token spans, so that each is looked up only once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from protoseq.compiled import kernel

_SPACE, _MARK, _LETTER, _FOREIGN = range(4)
_KINDS = np.full(256, _FOREIGN, np.uint8)
_KINDS[:128] = [
    _LETTER if c.isalnum() or c == "_" else _SPACE if c.isspace() else _MARK
    for c in map(chr, range(128))
]
_APOSTROPHE = ord("'")
# Of the 64-bit FNV-1a hash.
_BASIS, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class Pieces(NamedTuple):
    distinct: list[str]  # in the order in which they first stand
    numbers: np.ndarray  # into ``distinct``, for all the texts end to end
    bounds: np.ndarray  # of each text in ``numbers``


def cut_pieces(texts: Sequence[str], cuts_words: bool) -> Pieces:
    """Cut at ASCII white space. ``cuts_words`` also cuts runs of ASCII into words and marks."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    joined, ends = b"".join(encoded), np.cumsum(list(map(len, encoded)), dtype=np.int64)
    with np.errstate(over="ignore"):
        found = _cut(np.frombuffer(joined, np.uint8), ends, _KINDS, cuts_words)
    starts, stops, hashes, bounds = found
    numbers, keys = pd.factorize(hashes)
    uses = np.empty(len(keys), np.int64)
    uses[numbers] = np.arange(len(numbers))
    spans = zip(starts[uses].tolist(), stops[uses].tolist(), strict=True)
    return Pieces([joined[a:b].decode(errors="surrogatepass") for a, b in spans], numbers, bounds)


@kernel
def _cut(
    codes: np.ndarray, ends: np.ndarray, kinds: np.ndarray, cuts_words: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    starts, stops = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    hashes, bounds = np.empty(len(codes), np.uint64), np.zeros(len(ends) + 1, np.int64)
    at, count = 0, 0
    for text in range(len(ends)):
        while at < ends[text]:
            end, is_whole = at, not cuts_words
            while end < ends[text] and kinds[codes[end]] != _SPACE:
                is_whole |= kinds[codes[end]] == _FOREIGN
                end += 1
            if end == at:
                at += 1
            while at < end:
                stop = end if is_whole else at + 1
                while stop < end and kinds[codes[at]] == _LETTER:
                    # An apostrophe between two letters is part of the word.
                    ahead = stop + (codes[stop] == _APOSTROPHE)
                    if ahead == end or kinds[codes[ahead]] != _LETTER:
                        break
                    stop = ahead + 1
                key = _BASIS
                for place in range(at, stop):
                    key = (key ^ np.uint64(codes[place])) * _PRIME
                starts[count], stops[count], hashes[count] = at, stop, key
                at, count = stop, count + 1
        bounds[text + 1] = count
    return starts[:count], stops[:count], hashes[:count], bounds
