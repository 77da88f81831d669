"""Compiled inner loops of the search over tables. Costs are in nats, and state 0 is the start."""

from math import lgamma, log
from typing import NamedTuple

import numpy as np

from protoseq.compiled import kernel

# The Dirichlet prior on where one symbol's edges lead. Small values favour few targets.
TARGET_PRIOR = 0.3
# An edit is dropped once a part of the strings makes it this much worse.
_HOPELESS = 40.0
_FIRST_CHECK = 128


class Outcomes(NamedTuple):
    """What the state after each step should predict. -1 is nothing."""

    values: np.ndarray
    weights: np.ndarray
    at_start: np.ndarray  # the weight of each outcome before any step
    prior: float


class Walk(NamedTuple):
    """Strings on a table: the state after each step, and what each state saw."""

    symbols: np.ndarray
    is_last: np.ndarray
    before: np.ndarray
    after: np.ndarray
    label_counts: np.ndarray
    next_counts: np.ndarray


@kernel
def walk_table(table: np.ndarray, symbols: np.ndarray, is_last: np.ndarray) -> np.ndarray:
    """The states before and after each step."""
    states, state = np.empty((2, len(symbols)), np.int32), 0
    for place in range(len(symbols)):
        states[0, place] = state
        states[1, place] = state = table[state, symbols[place]]
        if is_last[place]:
            state = 0
    return states


@kernel
def count_outcomes(after: np.ndarray, outcomes: Outcomes, n_states: int) -> np.ndarray:
    counts = np.zeros((n_states, len(outcomes.at_start)))
    for outcome in range(counts.shape[1]):
        counts[0, outcome] = outcomes.at_start[outcome]
    values, weights, _, _ = outcomes
    for place in range(len(values)):
        if values[place] >= 0:
            counts[after[place], values[place]] += weights[place]
    return counts


def counts_cost(counts: np.ndarray, prior: float) -> float:
    """The cost of the outcomes, with a Dirichlet prior on their shares in each state."""
    return _added_cost(np.zeros_like(counts), counts, prior)


@kernel
def edit_costs(
    table: np.ndarray,
    walk: Walk,
    labels: Outcomes,
    following: Outcomes,
    places: np.ndarray,
    cells: np.ndarray,
    choices: np.ndarray,
) -> tuple[np.ndarray, int]:
    """What each row of ``choices``, written into ``cells``, adds to the cost of the outcomes.

    ``places`` are the steps that take those cells, in order. A string is walked again only from
    such a step until it is back on its old path. The number of steps walked is returned too.
    """
    trial, costs = table.copy(), np.zeros(len(choices))
    label_changes, next_changes = np.zeros_like(walk.label_counts), np.zeros_like(walk.next_counts)
    n_steps = 0
    for choice in range(len(choices)):
        for cell in range(len(cells)):
            trial.reshape(-1)[cells[cell]] = choices[choice, cell]
        label_changes.fill(0)
        next_changes.fill(0)
        done, reached = 0, -1
        while done < len(places) and costs[choice] < _HOPELESS:
            part = places[done : 4 * done + _FIRST_CHECK]
            reached, walked = _rewalk(
                trial, walk, labels, following, part, reached, label_changes, next_changes
            )
            done, n_steps = (
                done + len(part),
                n_steps + walked + label_changes.size + next_changes.size // 2,
            )
            costs[choice] = _added_cost(walk.label_counts, label_changes, labels.prior)
            costs[choice] += _added_cost(walk.next_counts, next_changes, following.prior)
        costs[choice] *= len(places) / max(done, 1)
    return costs, n_steps


@kernel
def _rewalk(
    table: np.ndarray,
    walk: Walk,
    labels: Outcomes,
    following: Outcomes,
    places: np.ndarray,
    reached: int,
    label_changes: np.ndarray,
    next_changes: np.ndarray,
) -> tuple[int, int]:
    """Move outcomes from their old states to their new ones. Return the last step, and how many."""
    symbols, is_last, before, after, _, _ = walk
    label_values, label_weights, _, _ = labels
    next_values, walked = following.values, 0
    for first in places:
        if first <= reached:
            continue
        state = before[first]
        for place in range(first, len(symbols)):
            reached, old, state = place, after[place], table[state, symbols[place]]
            walked += 1
            if state == old:
                break
            if label_values[place] >= 0:
                label_changes[old, label_values[place]] -= label_weights[place]
                label_changes[state, label_values[place]] += label_weights[place]
            if next_values[place] >= 0:
                next_changes[old, next_values[place]] -= 1
                next_changes[state, next_values[place]] += 1
            if is_last[place]:
                break
    return reached, walked


@kernel
def _added_cost(counts: np.ndarray, changes: np.ndarray, prior: float) -> float:
    cost = 0.0
    for state in range(len(counts)):
        total, added = prior * counts.shape[1], 0.0
        for outcome in range(counts.shape[1]):
            count, change = counts[state, outcome], changes[state, outcome]
            total, added = total + count, added + change
            if abs(change) > 1e-9:
                cost += lgamma(count + prior) - lgamma(count + change + prior)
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
    mass = TARGET_PRIOR * (n_states + 1)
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
                    cost -= lgamma(count + TARGET_PRIOR) - lgamma(TARGET_PRIOR)
    for size in sizes[:n_groups]:
        cost -= size * log(size / n_symbols)
    return cost


@kernel
def recoding_costs(column: np.ndarray, state: int) -> np.ndarray:
    """What leading one edge of a column to each target adds to ``table_cost``."""
    n_states = len(column)
    counts = np.full(n_states + 1, TARGET_PRIOR)
    for source in range(n_states):
        if source != state:
            counts[n_states if column[source] == source else column[source]] += 1
    own = counts[n_states if column[state] == state else column[state]]
    counts[state] = counts[n_states]
    costs = np.log(own / counts[:n_states])
    costs[column[state]] = np.inf
    return costs
