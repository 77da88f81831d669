"""Get out of a local minimum by running a small machine beside the table, and editing the pair.

No single edit can add a memory that pays only several steps later. A product adds it at once.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, zip_longest

import numpy as np

from protoseq.automata.reduction import keep_states, product
from protoseq.vqrnn.induction.patterns import Runs, Spreads, association, residuals
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.induction.search import Search
from protoseq.vqrnn.tuning import Tuning

_SAME_COST = 0.5


def grow(table: np.ndarray, search: Search) -> np.ndarray:
    """The shortest description found before the products stop paying, or the effort is spent."""
    sample, tuning = search.sample, search.tuning
    kinds = {"counting": _counter, "detecting": _detectors}
    machines = (make(sample, table, tuning) for k, make in kinds.items() if k not in tuning.without)
    cost = sample.description_length(table) - _SAME_COST
    for machine in islice(chain.from_iterable(machines), 0 if search.is_spent else tuning.growths):
        if len(pairs := _visited_product(table, machine, sample)) <= 2 * search.max_states:
            edited = search.improve(pairs)
            if len(edited) <= search.max_states and sample.description_length(edited) < cost:
                return grow(edited, search)
        if search.is_spent:
            break
    return table


def _counter(sample: Sample, table: np.ndarray, tuning: Tuning) -> Iterator[np.ndarray]:
    """The count of one common symbol, modulo a small number, that says most about the labels.

    Gradients cannot find such a count in long strings: a slightly soft cycle forgets its phase.
    """
    uses = np.bincount(sample.strings.symbols, minlength=sample.n_symbols)
    counters = [
        (np.arange(modulus)[:, None] + (np.arange(len(uses)) == symbol)) % modulus
        for modulus in range(2, tuning.max_modulus + 1)
        for symbol in np.argsort(-uses, kind="stable")[: tuning.beam]
    ]
    costs = [sample.outcome_cost(product(table, counter)) for counter in counters]
    if min(costs) < sample.outcome_cost(table):
        yield counters[np.argmin(costs)]


def _detectors(sample: Sample, table: np.ndarray, tuning: Tuning) -> Iterator[np.ndarray]:
    """For the patterns that go most with the table's mistakes, taking each kind in turn."""
    walk, strings, ends = sample.walk(table), sample.strings, sample.ends
    weights = sample.weights[ends, 0]
    shares = walk.counts / walk.counts.sum(axis=1, keepdims=True).clip(min=1e-9)
    truth = sample.outcomes[ends, :1] == np.arange(shares.shape[1])
    values = np.zeros((len(strings.lengths), shares.shape[1] + 1))
    values[strings.lengths > 0] = residuals(truth, shares[walk.after[ends]], weights)
    score = partial(association, total=values[:, -1].sum())

    def best(holders: np.ndarray) -> np.ndarray:
        return np.argsort(-score(holders @ values), kind="stable")[: tuning.growths]

    # A run may also be blind to the symbols that the table has no use for.
    is_idle = (table == np.arange(len(table))[:, None]).all(axis=0)
    kinds, none = [], np.zeros_like(is_idle)
    for is_skipped in [none, is_idle] if is_idle.any() else [none]:
        runs = Runs(strings, tuning.pattern_length, is_skipped)
        kinds.append([runs[number].detector(is_skipped) for number in best(runs.holders)])
    spread, holders = Spreads(strings, tuning.pattern_length, tuning.beam).search(values, score)
    kinds.append([spread[number].detector(none) for number in best(holders)])
    yield from (d for d in chain.from_iterable(zip_longest(*kinds)) if d is not None)


def _visited_product(table: np.ndarray, machine: np.ndarray, sample: Sample) -> np.ndarray:
    pairs = product(table, machine)
    is_visited = np.bincount(sample.walk(pairs).after, minlength=len(pairs)) > 0
    is_visited[0] = True
    # An edge into an unvisited pair goes to a visited one with the same state of the table.
    twins = is_visited.reshape(-1, len(table)).argmax(axis=0) * len(table) + np.arange(len(table))
    pairs = np.where(is_visited[pairs], pairs, twins[pairs % len(table)])
    return keep_states(pairs, np.flatnonzero(is_visited))
