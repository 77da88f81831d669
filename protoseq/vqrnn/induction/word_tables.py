"""Small tables over groups of symbols, from which a net over a large alphabet starts."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from protoseq.vqrnn.induction.sample import Sample

_WORDS_THAT_MAY_TURN = 30
_MAX_TURNS = 2
# What a turning word may multiply the lead by, and the nats that it has to gain.
_TURNS = (0.5, 0.25, 0.0, -0.5)
_TURN_COST = 8.0
# A rule's precision is judged as if this many more cases, of all classes, had matched it.
_RULE_PRIOR = 5.0
_MAX_RULES = 100


class GroupTable(NamedTuple):
    """A table over groups, each symbol's group, and how many choices were fitted to the labels."""

    table: np.ndarray
    groups: np.ndarray
    n_choices: int = 0

    def expanded(self) -> np.ndarray:
        return self.table[:, self.groups]

    def cost(self, sample: Sample) -> float:
        """Akaike's estimate of the loss on as many new cases."""
        return sample.outcome_cost(self.expanded()) + self.n_choices


class Tally(NamedTuple):
    """A state is the leading class and its lead. A group adds to one class, or to none.

    A rival's points first use up the lead, as in Boyer and Moore's majority vote. For two classes
    this is a counter that stops at ``max_lead``.
    """

    n_classes: int
    max_lead: int
    max_points: int

    @property
    def n_groups(self) -> int:
        return 1 + self.n_classes * self.max_points

    def groups(self, logits: np.ndarray, unit: float) -> np.ndarray:
        """The group of each row of logits: its best class, and its margin in whole units."""
        best = logits.max(axis=-1)
        margins = best - (logits.sum(axis=-1) - best) / max(self.n_classes - 1, 1)
        points = np.minimum(np.round(margins / unit), self.max_points).astype(np.int32)
        return _number(logits.argmax(axis=-1), points, self.max_points)

    def table(self) -> np.ndarray:
        leaders, leads = (column[:, None] for column in self._pairs(self.max_lead))
        classes, points = self._pairs(self.max_points)
        leads = leads + np.where(leaders == classes, points, -points)
        leaders = np.where(leads > 0, leaders, classes)
        return _number(leaders, np.minimum(abs(leads), self.max_lead), self.max_lead)

    def with_turning_words(self, start: GroupTable, sample: Sample) -> GroupTable:
        """Give a group of its own to a common word, such as "but", that shrinks the lead."""
        leaders, leads = self._pairs(self.max_lead)
        turns = [
            _number(
                (leaders + (factor < 0)) % self.n_classes,
                (abs(factor) * leads).astype(int),
                self.max_lead,
            )
            for factor in _TURNS
            if factor >= 0 or self.n_classes == 2
        ]
        uses = np.bincount(sample.strings.symbols)[self.n_groups :]
        words = self.n_groups + np.argsort(-uses, kind="stable")[:_WORDS_THAT_MAY_TURN]
        for _ in range(_MAX_TURNS):
            trials = [start]
            for word in words:
                groups = np.where(
                    np.arange(len(start.groups)) == word, start.table.shape[1], start.groups
                )
                tables = (np.column_stack([start.table, turn]) for turn in turns)
                trials += [GroupTable(table, groups, start.n_choices + 1) for table in tables]
            costs = [trial.cost(sample) + _TURN_COST * (trial is not start) for trial in trials]
            if (best := trials[np.argmin(costs)]) is start:
                break
            start = best
        return start

    def _pairs(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        classes, amounts = np.divmod(np.arange(self.n_classes * most), most)
        return np.append(0, classes), np.append(0, amounts + 1)


def decision_list(sample: Sample, max_states: int) -> GroupTable:
    """Rules "if this symbol occurs anywhere", the surest first (Rivest, 1987).

    The state is the rank of the surest rule so far. Neighbouring rules for one label share a rank.
    """
    ends, symbols = sample.ends, sample.strings.symbols
    owners = np.searchsorted(ends, np.arange(len(symbols)))
    shape = (sample.n_symbols, len(ends))
    occurs = sparse.csr_array((np.ones(len(symbols)), (symbols, owners)), shape).minimum(1)
    n_labels = len(sample.labels.at_start)
    left = np.eye(n_labels)[sample.labels.values[ends]] * sample.labels.weights[ends, None]
    depths, depth, last_label = np.zeros(sample.n_symbols, dtype=np.int32), 0, -1
    for _ in range(_MAX_RULES):
        counts = occurs @ left
        shares = (counts + _RULE_PRIOR / n_labels) / (counts.sum(axis=1) + _RULE_PRIOR)[:, None]
        symbol, label = divmod(int(shares.argmax()), n_labels)
        if not counts[symbol].any() or depth + (label != last_label) == max_states:
            break
        depth, last_label = depth + (label != last_label), label
        depths[symbol], left[occurs[[symbol]].indices] = depth, 0
    ranks = np.arange(depth + 1, dtype=np.int32)
    groups = np.where(depths > 0, depth + 1 - depths, 0)
    return GroupTable(np.maximum.outer(ranks, ranks), groups, 2 * int(np.count_nonzero(depths)))


def _number(classes: np.ndarray, amounts: np.ndarray, most: int) -> np.ndarray:
    return np.where(amounts > 0, classes * most + amounts, 0).astype(np.int32)
