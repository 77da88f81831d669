"""A decision list (Rivest, 1987): "if this event occurs", the surest rule first.

The state is the rank of the surest rule that has fired so far, or 0 for none.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from protoseq.vqrnn.judging import Candidate, calibrated, count_labels
from protoseq.vqrnn.task import Task
from protoseq.vqrnn.tuning import AnnealedTuning


class _Rules(NamedTuple):
    symbols: list[int]
    ranks: np.ndarray  # from 1; rules in a row that give one label share a rank
    fired: np.ndarray  # each string's first rule, or a number past the last

    def ranks_of_strings(self, n_rules: int) -> np.ndarray:
        """Under the first ``n_rules`` alone."""
        ranks = np.append(self.ranks[:n_rules], 0)
        return ranks[np.minimum(self.fired, len(ranks) - 1)]

    def table(self, n_rules: int, n_symbols: int) -> np.ndarray:
        ranks = np.zeros(n_symbols, dtype=np.int32)
        ranks[self.symbols[:n_rules]] = self.ranks[:n_rules]
        states = np.arange(ranks.max() + 1, dtype=np.int32)[:, None]
        return np.where((ranks > 0) & ((states == 0) | (ranks < states)), ranks, states)


def rule_list(task: Task, max_states: int, tuning: AnnealedTuning) -> Candidate:
    """As long as lists from the other folds do best on each fold."""
    strings, folds, truth = task.strings, task.target_folds, task.truth
    cells = np.ones(len(strings.symbols)), (strings.symbols, strings.owners())
    holders = sparse.csr_array(cells, (task.n_inputs, len(truth))).minimum(1)
    # List 0 learns from all the strings, and each other one without its fold.
    are_seen = [(folds != fold) | (fold == 0) for fold in range(tuning.folds + 1)]
    lists = [_learn(holders, truth, task.weights * seen, tuning) for seen in are_seen]

    def shares(fold: int, n_rules: int) -> np.ndarray:
        ranks, seen = lists[fold].ranks_of_strings(n_rules), np.flatnonzero(are_seen[fold])
        counts, totals = count_labels(ranks[seen], seen, n_rules + 1, task)
        return (counts + task.prior) / (totals + 1)

    def held_out(n_rules: int) -> np.ndarray:
        predicted = np.zeros(truth.shape)
        for fold, own in enumerate(lists):
            ranks = own.ranks_of_strings(n_rules)[folds == fold]
            predicted[folds == fold] = shares(fold, n_rules)[ranks]
        return predicted

    lengths = range((lists[0].ranks < max_states).sum() + 1)
    n_rules = min(lengths, key=lambda n: (task.weights @ np.square(held_out(n) - truth)).sum())
    table, judges = lists[0].table(n_rules, task.n_inputs), np.flatnonzero(folds)
    proba, predicted = shares(0, n_rules)[: len(table)], held_out(n_rules)[judges]
    found = calibrated("rules", proba, predicted, judges, task, tuning)
    return replace(found, table=table).charged(tuning.state_charge * max(n_rules, 1))


def _learn(
    holders: sparse.csr_array, truth: np.ndarray, weights: np.ndarray, tuning: AnnealedTuning
) -> _Rules:
    """Take the surest rule on the strings that are left, until those have one label."""
    symbols, labels, fired = list[int](), [], np.full(len(truth), tuning.rules)
    recurs = np.diff(holders.indptr) > 1
    while len(symbols) < tuning.rules and np.count_nonzero(weights @ truth) > 1:
        counts = holders @ (truth * weights[:, None])
        totals = counts.sum(axis=1) * recurs
        if not totals.any():
            break
        doubt = tuning.rule_prior
        sureness = (counts.max(axis=1) + doubt / truth.shape[1]) / (totals + doubt)
        best = int(np.argmax(sureness * (totals > 0)))
        holds = holders[[best]].indices
        fired[holds] = np.minimum(fired[holds], len(symbols))
        weights[holds] = 0
        symbols.append(best)
        labels.append(counts[best].argmax())
    return _Rules(symbols, np.cumsum(np.diff(labels, prepend=-1) != 0), fired)
