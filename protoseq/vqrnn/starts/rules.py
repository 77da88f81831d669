"""A decision list (Rivest, 1987): "if these events occur, in this order", the surest rule first.

The state is the surest rule that has fired so far, with the progress of the surer ones.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from protoseq.automata.reduction import minimal, product
from protoseq.vqrnn.induction.patterns import Pattern, Runs, Spreads, association, residuals
from protoseq.vqrnn.judging import Candidate, calibrated, count_labels
from protoseq.vqrnn.task import Task
from protoseq.vqrnn.tuning import AnnealedTuning


class _Rules(NamedTuple):
    patterns: list[Pattern]
    ranks: np.ndarray  # from 1; rules in a row that give one label share a rank
    fired: np.ndarray  # each string's first rule, or a number past the last

    def ranks_of_strings(self, n_rules: int) -> np.ndarray:
        """Under the first ``n_rules`` alone. 0 where none of them fires."""
        ranks = np.append(self.ranks[:n_rules], 0)
        return ranks[np.minimum(self.fired, len(ranks) - 1)]


def rule_list(
    task: Task, rows: np.ndarray, longest: int, max_states: int, tuning: AnnealedTuning
) -> Candidate:
    """A list for the strings ``rows``, as long as lists from the other folds do best on each."""
    strings, folds, truth = task.strings.take(rows), task.target_folds[rows], task.truth[rows]
    runs = Runs(strings, longest, np.zeros(task.n_inputs, dtype=bool))
    spreads = Spreads(strings, longest, tuning.beam) if longest > 1 else None
    # List 0 learns from all the strings, and each other one without its fold.
    are_seen = [(folds != fold) | (fold == 0) for fold in range(tuning.folds + 1)]
    lists = [_learn(runs, spreads, truth, task.weights[rows] * seen, tuning) for seen in are_seen]
    symbols, machines = _machines(lists[0], max_states)

    def shares(fold: int, n_rules: int) -> np.ndarray:
        ranks, seen = lists[fold].ranks_of_strings(n_rules), are_seen[fold]
        counts, totals = count_labels(ranks[seen], rows[seen], n_rules + 1, task)
        return (counts + task.prior) / (totals + 1)

    def held_out(n_rules: int) -> np.ndarray:
        predicted = np.zeros(truth.shape)
        for fold, own in enumerate(lists):
            ranks = own.ranks_of_strings(n_rules)[folds == fold]
            predicted[folds == fold] = shares(fold, n_rules)[ranks]
        return predicted

    briers = [task.weights[rows] @ np.square(held_out(n) - truth) for n in range(len(machines))]
    n_rules = int(np.argmin(np.sum(briers, axis=1)))
    table, ranks = machines[n_rules]
    columns = np.zeros(task.n_inputs, dtype=np.intp)
    columns[symbols] = np.arange(len(symbols)) + 1
    proba, predicted = shares(0, n_rules)[ranks], held_out(n_rules)[folds > 0]
    source = "rules" if spreads is None else "patterns"
    found = calibrated(source, proba, predicted, rows[folds > 0], task, tuning)
    return replace(found, table=table[:, columns]).charged(tuning.state_charge * max(n_rules, 1))


def _learn(
    runs: Runs,
    spreads: Spreads | None,
    truth: np.ndarray,
    weights: np.ndarray,
    tuning: AnnealedTuning,
) -> _Rules:
    """Take the surest rule on the strings that are left, until those have one label."""
    n_rules = tuning.rules if spreads is None else tuning.ordered_rules
    patterns, labels, fired = list[Pattern](), [], np.full(len(truth), n_rules)
    while len(patterns) < n_rules and np.count_nonzero(weights @ truth) > 1:
        left, spread = truth * weights[:, None], list[Pattern]()
        holders = np.zeros((0, len(truth)), dtype=bool)
        if spreads is not None:
            values = residuals(truth, left.sum(axis=0) / weights.sum(), weights)
            spread, holders = spreads.search(
                values, partial(association, total=values[:, -1].sum())
            )
        counts = np.vstack([runs.holders @ left, holders @ left])
        doubts = tuning.rule_prior * np.append(runs.lengths, [len(p.symbols) for p in spread])
        totals = counts.sum(axis=1)
        if not totals.any():
            break
        sureness = (counts.max(axis=1) + doubts / truth.shape[1]) / (totals + doubts)
        best = int(np.argmax(sureness * (totals > 0)))
        if (number := best - len(runs.lengths)) < 0:
            pattern, holds = runs[best], runs.holders[[best]].toarray()[0] > 0
        else:
            pattern, holds = spread[number], holders[number]
        fired[holds] = np.minimum(fired[holds], len(patterns))
        weights = np.where(holds, 0, weights)
        patterns.append(pattern)
        labels.append(counts[best].argmax())
    return _Rules(patterns, np.cumsum(np.diff(labels, prepend=-1) != 0), fired)


def _machines(
    rules: _Rules, max_states: int
) -> tuple[list[int], list[tuple[np.ndarray, np.ndarray]]]:
    """The rules' symbols, and a table with each state's rank for every list that is small enough.

    A table's column 0 is for all other symbols.
    """
    symbols = sorted({symbol for pattern in rules.patterns for symbol in pattern.symbols})
    width = len(symbols) + 1
    machines = [(np.zeros((1, width), dtype=np.int32), np.zeros(1, dtype=np.int64))]
    for pattern, rank in zip(rules.patterns, rules.ranks, strict=True):
        columns = tuple(symbols.index(symbol) + 1 for symbol in pattern.symbols)
        detector = pattern._replace(symbols=columns).detector(np.zeros(width, dtype=bool))
        table, ranks = machines[-1]
        ranks = np.append(np.tile(ranks, len(columns)), np.where(ranks > 0, ranks, rank))
        table, kept = minimal(product(table, detector), ranks)
        if len(table) > max_states:
            break
        machines.append((table, ranks[kept]))
    return symbols, machines
