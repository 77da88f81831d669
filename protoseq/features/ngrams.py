"""Runs of tokens as numbers, with the places where they stand."""

from typing import NamedTuple

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.tokens.cases import UNKNOWN

# Odd and large: two runs get one key about once in 2^64 pairs.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Occurrences(NamedTuple):
    keys: np.ndarray
    owners: np.ndarray  # the string in which each stands
    places: np.ndarray  # in ``strings.symbols``


def occurrences(strings: Strings, width: int) -> Occurrences:
    """Every run of ``width`` known tokens. ``strings`` must lie end to end."""
    owners = strings.owners()
    unknown = np.append(0, np.cumsum(strings.symbols == UNKNOWN))
    count = max(len(owners) - width + 1, 0)
    is_whole = owners[:count] == owners[width - 1 :][:count]
    places = np.flatnonzero(is_whole & (unknown[:count] == unknown[width:][:count]))
    keys = np.full(len(places), width, dtype=np.uint64)
    for step in range(width):
        keys = (keys ^ (keys >> np.uint64(29))) * _MULTIPLIER
        keys += strings.symbols[places + step].astype(np.uint64)
    return Occurrences(keys, owners[places], places)
