"""A running score: each symbol adds its logits from a linear model, and the state is their sum.

States are clustered by their probabilities and not by their logits, so that none is spent on
telling one hopeless class from another.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from protoseq.automata.walking import Strings
from protoseq.features.linear import symbol_logits
from protoseq.vqrnn.cells import root_proba
from protoseq.vqrnn.clustering import cluster, means, nearest
from protoseq.vqrnn.task import Task
from protoseq.vqrnn.tuning import Tuning

_STEPS_TO_CLUSTER = 100_000


@dataclass(frozen=True)
class Scores:
    """Each fold's copy of the alphabet has logits from the other folds alone.

    So a training case looks as a new one will, in which a rare word may mislead.
    """

    task: Task
    logits: np.ndarray  # (symbols of ``task.in_folds``, classes)
    intercept: np.ndarray

    @classmethod
    def fitted(cls, task: Task, tuning: Tuning) -> Self:
        parts = [_count_symbols(version.take(task.rows), task) for version in task.versions]
        counts, targets = sparse.vstack(parts, format="csr"), task.targets
        rows, folds = np.tile(task.target_rows, len(parts)), np.tile(task.target_folds, len(parts))
        models = [
            symbol_logits(
                counts[kept],
                targets.codes[rows[kept]],
                targets.weights[rows[kept]],
                task.n_classes,
                task.vectors,
                tuning.bayes_share,
            )
            for kept in ((folds != fold) | (fold == 0) for fold in range(tuning.folds + 1))
        ]
        logits = np.concatenate([logits for logits, _ in models]).astype(float)
        return cls(task, logits, models[0][1].astype(float))

    @property
    def strings(self) -> Strings:
        return self.task.in_folds(self.task.versions[0]).take(self.task.rows)

    def codes(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to ``count`` usual values of the score. The first is zero."""
        task = self.task
        rows = task.rows[task.some_rows(_STEPS_TO_CLUSTER // len(task.versions), rng)]
        parts = []
        for version in task.versions:
            strings = task.in_folds(version).take(rows)
            sums = self.logits[strings.symbols]
            if not task.readout.labels_each_step:
                sums = np.cumsum(np.pad(sums, ((1, 0), (0, 0))), axis=0)
                sums = sums[1:] - np.repeat(sums[strings.offsets], strings.lengths, axis=0)
            parts.append(sums)
        sums = np.concatenate([np.zeros((1, task.n_classes)), *parts])
        points = self._place(sums)
        members = nearest(points, cluster(points, count, rng, first=points[0]))
        used, members = np.unique(members, return_inverse=True)
        codes = means(sums, members, sums[: len(used)], np.ones(len(sums)))
        codes[0] = 0
        return codes

    def table(
        self, codes: np.ndarray, n_groups: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A table over groups of symbols, and each symbol's group. Group 0 adds nothing."""
        uses = np.bincount(self.strings.symbols, minlength=len(self.logits))
        steps = cluster(self.logits[uses > 0], n_groups, rng, codes[0], uses[uses > 0])
        kept = 0 * codes if self.task.readout.labels_each_step else codes
        targets = [nearest(self._place(kept + step), self._place(codes)) for step in steps]
        return np.column_stack(targets), nearest(self.logits, steps)

    def proba(self, codes: np.ndarray) -> np.ndarray:
        return self.task.targets.objective.response(codes + self.intercept)

    def _place(self, sums: np.ndarray) -> np.ndarray:
        return root_proba(sums + self.intercept, self.task.targets.is_multilabel, np)


def _count_symbols(strings: Strings, task: Task) -> sparse.csr_array:
    """``(targets, symbols)``: how often each symbol comes since the target before."""
    owners, ones = task.readout.next_targets(strings), np.ones(len(strings.symbols), np.float32)
    return sparse.csr_array((ones, (owners, strings.symbols)), (len(task.truth), task.n_inputs))
