"""Runs of tokens as numbers, and which cases hold them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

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


def count_matrix(strings: Strings, widths: tuple[int, ...], keys: pd.Index) -> sparse.csr_array:
    """``(strings, keys)``: how often each run occurs."""
    found = [occurrences(strings, width) for width in widths]
    columns = keys.get_indexer(pd.Index(np.concatenate([part.keys for part in found])))
    owners = np.concatenate([part.owners for part in found])[columns >= 0]
    cells = (np.ones(len(owners), np.float32), (owners, columns[columns >= 0].astype(np.int32)))
    return sparse.csr_array(cells, shape=(len(strings.lengths), len(keys)))
