"""Shorten a table's description by greedy moves, using training data only.

A move replaces one state by another, redirects the edge of a class of symbols, or makes a symbol
act like another. Each round estimates the gain of every move at once, from what would happen if
a string jumped to another state. It then checks the promising ones exactly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from protoseq.automata.reduction import keep_states, reachable, restrict
from protoseq.automata.walking import states_before
from protoseq.vqrnn.induction.sample import (
    PRIOR,
    Sample,
    symbol_classes,
    table_cost,
    target_codes,
    target_counts,
)

_MOVES_TO_CHECK = 60
_STRICTNESS = (30.0, 4.0, 1.0)
_MAX_ROUNDS = 60
# In nats. An estimate may be this much too gloomy and still be checked.
_SLACK = 2.0
_MIN_GAIN = 1e-6


class Replace(NamedTuple):
    state: int
    by: int

    def apply(self, table: np.ndarray) -> np.ndarray:
        moved = np.where(table == self.state, self.by, table)
        if self.state == 0:
            # The start keeps its number, so it takes over the other state's edges.
            moved[0] = moved[self.by]
            moved[moved == self.by] = 0
        return moved


class Redirect(NamedTuple):
    state: int
    symbols: np.ndarray
    to: int

    def apply(self, table: np.ndarray) -> np.ndarray:
        moved = table.copy()
        moved[self.state, self.symbols] = self.to
        return moved


class Imitate(NamedTuple):
    symbols: np.ndarray
    like: int

    def apply(self, table: np.ndarray) -> np.ndarray:
        moved = table.copy()
        moved[:, self.symbols] = table[:, [self.like]]
        return moved


def merge_states(table: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """A shorter table, and the old number of each of its states. State 0 is the start."""
    origins = np.arange(len(table))
    # Harmless moves go first: a state that is merged too early cannot be split again.
    for strictness in _STRICTNESS:
        sample.strictness = strictness
        table, kept = _descend(table, sample)
        origins = origins[kept]
    kept = np.union1d(0, sample.visited(table))
    return keep_states(table, kept).astype(np.int32), origins[kept]


def _descend(table: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    origins, best = np.arange(len(table)), sample.description_length(table)
    for _ in range(_MAX_ROUNDS):
        before = best
        for move in list(_promising_moves(table, sample)):
            moved = move.apply(table)
            if np.array_equal(moved, table):
                continue
            if (length := sample.description_length(moved)) < best - _MIN_GAIN:
                table, best = moved, length
        kept = reachable(table, 0)
        table, origins = restrict(table, kept), origins[kept]
        if best == before:
            break
    return table, origins


def _promising_moves(table: np.ndarray, sample: Sample) -> Iterator[Replace | Redirect | Imitate]:
    n_states, strings = len(table), sample.strings
    visited = sample.visited(table)
    counts = sample.label_counts(visited, n_states)
    errors = counts.sum() - counts.max(axis=1).sum()
    changes = sample.errors_after_jump(table, counts.argmax(axis=1))
    changes -= np.take_along_axis(changes, visited[:, None], axis=1)
    owners = np.repeat(np.arange(len(strings.lengths)), strings.lengths)

    def cost_of_jumping(events: np.ndarray, n_events: int) -> np.ndarray:
        """``(n_events, states)``: nats lost if strings jump when each event first happens."""
        _, firsts = np.unique(owners * n_events + events, return_index=True)
        ones = np.ones(len(firsts), dtype=np.float32)
        picks = sparse.csr_array((ones, (events[firsts], firsts)), shape=(n_events, len(events)))
        return sample.error_cost(errors + picks @ changes) - sample.error_cost(errors)

    replacing = cost_of_jumping(visited, n_states) - table_cost(table) / n_states
    # States with the same edges are the safest to merge, so they go first among equals.
    replacing += (table[:, None] != table).mean(axis=2)
    np.fill_diagonal(replacing, np.inf)
    yield from (Replace(*move) for move in _cheapest(replacing, np.inf))

    classes = symbol_classes(table)
    members = [np.flatnonzero(classes == number) for number in range(classes.max() + 1)]
    columns = table[:, [symbols[0] for symbols in members]]
    sources = states_before(visited, 0, strings)
    edges = sources * len(members) + classes[strings.symbols]
    jumping = cost_of_jumping(edges, columns.size).reshape(*columns.shape, n_states)

    imitating = np.take_along_axis(jumping, columns[:, None, :], axis=2).sum(axis=0)
    np.fill_diagonal(imitating, np.inf)
    for own, other in _cheapest(imitating, np.inf):
        yield Imitate(members[own], members[other][0])
    for state, own, target in _cheapest(jumping + _recoding_cost(columns), _SLACK):
        yield Redirect(state, members[own], target)


def _recoding_cost(columns: np.ndarray) -> np.ndarray:
    """``(states, columns, targets)``: how much redirecting one edge adds to ``table_cost``."""
    counts, numbers = target_counts(columns), np.arange(columns.shape[1])
    states = np.arange(len(columns))
    old = counts[numbers, target_codes(columns)]
    new = counts[:, target_codes(np.tile(states, (len(states), 1)))].transpose(1, 0, 2)
    cost = np.log((old[:, :, None] - 1 + PRIOR) / (new + PRIOR))
    return np.where(columns[:, :, None] == states, np.inf, cost)


def _cheapest(costs: np.ndarray, below: float) -> list[list[int]]:
    order = np.argsort(costs, axis=None, kind="stable")[:_MOVES_TO_CHECK]
    order = order[costs.ravel()[order] < below]
    return np.column_stack(np.unravel_index(order, costs.shape)).tolist()
