"""Compiled inner loops of the search over tables. Costs are in nats, and state 0 is the start."""

from math import lgamma, log
from typing import NamedTuple

import numpy as np

from protoseq.compiled import kernel

# Dirichlet priors. They are small, because a symbol tends to lead to few states, and a state to
# have one label and to be left by few symbols.
_TARGET_PRIOR, _OUTCOME_PRIOR = 0.3, 0.1
# An edit is dropped once a part of the strings makes it this much worse.
_HOPELESS = 40.0
_FIRST_CHECK = 128


class Walk(NamedTuple):
    """A sample on a table: the states around each step, and the outcomes that each state saw."""

    symbols: np.ndarray
    is_last: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray
    before: np.ndarray
    after: np.ndarray
    counts: np.ndarray  # (states, outcomes)
    n_labels: int


@kernel
def walk_table(
    table: np.ndarray,
    symbols: np.ndarray,
    is_last: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    at_start: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    states, counts = np.empty((2, len(symbols)), np.int32), np.zeros((len(table), len(at_start)))
    state = 0
    for outcome in range(len(at_start)):
        counts[0, outcome] = at_start[outcome]
    for place in range(len(symbols)):
        states[0, place] = state
        states[1, place] = state = table[state, symbols[place]]
        for kind in range(2):
            if outcomes[place, kind] >= 0:
                counts[state, outcomes[place, kind]] += weights[place, kind]
        state = 0 if is_last[place] else state
    return states[0], states[1], counts


@kernel
def edit_costs(
    table: np.ndarray, walk: Walk, places: np.ndarray, cells: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, int]:
    """What each of ``targets``, written into ``cells``, adds to the cost of the outcomes.

    ``places`` are the steps that take those cells, in order. A string is walked again only from
    such a step until it is back on its old path. The number of steps walked is returned too.
    """
    symbols, is_last, outcomes, weights, before, after, counts, n_labels = walk
    trial, costs, changes, n_steps = table.copy(), np.zeros(len(targets)), counts.copy(), 0
    for choice in range(len(targets)):
        for cell in cells:
            trial.reshape(-1)[cell] = targets[choice]
        changes.fill(0)
        done, reached = 0, -1
        while done < len(places) and costs[choice] < _HOPELESS:
            for first in places[done : 4 * done + _FIRST_CHECK]:
                done, state = done + 1, before[first]
                for place in range(first, len(symbols) if first > reached else 0):
                    reached, n_steps, state = place, n_steps + 1, trial[state, symbols[place]]
                    if state == after[place]:
                        break
                    for kind in range(2):
                        if outcomes[place, kind] >= 0:
                            changes[after[place], outcomes[place, kind]] -= weights[place, kind]
                            changes[state, outcomes[place, kind]] += weights[place, kind]
                    if is_last[place]:
                        break
            costs[choice] = added_cost(counts, changes, n_labels)
            n_steps += changes.size // 2 + len(changes)
        costs[choice] *= len(places) / max(done, 1)
    return costs, n_steps


@kernel
def added_cost(counts: np.ndarray, changes: np.ndarray, n_labels: int) -> float:
    """Of more outcomes, under a Dirichlet prior on each state's labels and one on its symbols."""
    cost = 0.0
    for state in range(len(counts)):
        for first, stop in ((0, n_labels), (n_labels, counts.shape[1])):
            total, added = 0.0, 0.0
            for outcome in range(first, stop):
                count, change = counts[state, outcome] + _OUTCOME_PRIOR, changes[state, outcome]
                total, added = total + count, added + change
                if abs(change) > 1e-9:
                    cost += lgamma(count) - lgamma(count + change)
            if abs(added) > 1e-9:
                cost += lgamma(total + added) - lgamma(total)
    return cost


@kernel
def table_cost(table: np.ndarray) -> float:
    """The cost of each symbol's group, and of each group's edges, over the reachable states."""
    n_symbols = table.shape[1]
    order, is_seen, n_states = np.zeros(len(table), np.int64), np.zeros(len(table), np.bool_), 1
    is_seen[0] = True
    hashes = np.zeros(n_symbols, np.int64)
    for position in range(len(table)):
        if position < n_states:
            for symbol in range(n_symbols):
                target = table[order[position], symbol]
                hashes[symbol] = hashes[symbol] * 1_000_003 + target
                if not is_seen[target]:
                    order[n_states], is_seen[target] = target, True
                    n_states += 1
    mass = _TARGET_PRIOR * (n_states + 1)
    cost, sizes = 0.0, np.zeros(n_symbols)
    firsts, n_groups = np.zeros(n_symbols, np.int64), 0
    for symbol in range(n_symbols):
        group = 0
        while group < n_groups and hashes[firsts[group]] != hashes[symbol]:
            group += 1
        sizes[group] += 1
        if group == n_groups:
            firsts[group], n_groups = symbol, n_groups + 1
            # "Stays where it is" is one more target.
            counts = np.zeros(len(table) + 1)
            for state in order[:n_states]:
                counts[-1 if table[state, symbol] == state else table[state, symbol]] += 1
            cost += lgamma(n_states + mass) - lgamma(mass)
            for count in counts:
                if count:
                    cost -= lgamma(count + _TARGET_PRIOR) - lgamma(_TARGET_PRIOR)
    for size in sizes[:n_groups]:
        cost -= size * log(size / n_symbols)
    return cost


@kernel
def recoding_costs(column: np.ndarray, state: int) -> np.ndarray:
    """What leading one edge of a column to each target adds to ``table_cost``."""
    n_states = len(column)
    counts = np.full(n_states + 1, _TARGET_PRIOR)
    for source in range(n_states):
        if source != state:
            counts[n_states if column[source] == source else column[source]] += 1
    own = counts[n_states if column[state] == state else column[state]]
    counts[state] = counts[n_states]
    costs = np.log(own / counts[:n_states])
    costs[column[state]] = np.inf
    return costs
