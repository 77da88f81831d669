"""Get out of a local minimum by running a small machine beside the table, and editing the pair.

No single edit can add a memory that pays only several steps later. A product adds it at once.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from protoseq.automata.reduction import keep_states
from protoseq.vqrnn.induction.patterns import telling_detectors
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.induction.search import Search

_BITS_TO_COMPARE = 24
_PATIENCE = 12
_SAME_COST = 0.5


def grow(table: np.ndarray, search: Search, effort: float, rng: np.random.Generator) -> np.ndarray:
    """The shortest description found before the products stop paying or ``effort`` is spent."""
    sample, limit = search.sample, search.effort + effort
    cost = sample.description_length(table)
    products, misses = _products(table, sample, rng), 0
    while misses < _PATIENCE and search.effort < limit:
        product = next(products)
        misses += 1
        if len(product) > 2 * search.max_states:
            continue
        edited = search.improve(product)
        length = sample.description_length(edited)
        if length < cost - _SAME_COST and len(edited) <= search.max_states:
            table, cost = edited, length
            products, misses = _products(table, sample, rng), 0
    return table


def _products(table: np.ndarray, sample: Sample, rng: np.random.Generator) -> Iterator[np.ndarray]:
    detectors = telling_detectors(sample, table)
    for _ in count():
        if (detector := next(detectors, None)) is not None:
            yield _product(
                table, np.broadcast_to(detector[:, None], (len(detector), *table.shape)), sample
            )
        bits = [
            _product(table, _random_bit(table, sample, rng), sample)
            for _ in range(_BITS_TO_COMPARE)
        ]
        yield min(bits, key=sample.outcome_cost)


def _product(table: np.ndarray, machine: np.ndarray, sample: Sample) -> np.ndarray:
    """The visited pairs of states. ``machine[own state, table's state, symbol]`` is its next."""
    pairs = (machine * len(table) + table).reshape(-1, table.shape[1])
    is_visited = np.bincount(sample.walk(pairs).after, minlength=len(pairs)) > 0
    is_visited[0] = True
    # An edge into an unvisited pair goes to a visited one with the same state of the table.
    twins = is_visited.reshape(-1, len(table)).argmax(axis=0) * len(table) + np.arange(len(table))
    pairs = np.where(is_visited[pairs], pairs, twins[pairs % len(table)])
    return keep_states(pairs, np.flatnonzero(is_visited))


def _random_bit(table: np.ndarray, sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """A bit that one event sets, and that another clears, or all others, or none."""

    def event() -> np.ndarray:
        state, symbol = rng.integers(len(table)), rng.choice(sample.strings.symbols)
        symbols = np.arange(table.shape[1]) == symbol
        if rng.random() < 0.5:
            symbols = (table == table[:, [symbol]]).all(axis=0)
        states = (np.arange(len(table)) == state) | (rng.random() < 0.5)
        return states[:, None] & symbols

    sets = event()
    is_idle = table == np.arange(len(table))[:, None]
    clears = [event() & ~sets, ~sets, ~sets & ~is_idle.all(axis=0), sets & False, sets][
        rng.integers(5)
    ]
    return np.stack([sets, ~clears]).astype(np.int32)
