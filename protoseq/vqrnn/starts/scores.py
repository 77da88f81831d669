"""A running score: each symbol adds its logits from a linear model, and the state is their sum.

States are clustered by their probabilities and not by their logits, so that none is spent on
telling one hopeless class from another.
"""

from dataclasses import dataclass
from functools import cached_property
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
        # How often each symbol comes since the target before.
        cells = task.readout.next_targets(task.strings), task.strings.symbols
        shape, folds = (len(task.truth), task.n_inputs), task.target_folds
        counts = sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape)
        labels, weights = task.targets.codes[task.target_rows], task.weights
        settings = task.n_classes, task.vectors, tuning.bayes_share
        models = [
            symbol_logits(counts[kept], labels[kept], weights[kept], *settings)
            for kept in ((folds != fold) | (fold == 0) for fold in range(tuning.folds + 1))
        ]
        logits = np.concatenate([logits for logits, _ in models]).astype(float)
        return cls(task, logits, models[0][1].astype(float))

    @cached_property
    def strings(self) -> Strings:
        return self.task.in_folds().take(self.task.rows)

    def codes(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to ``count`` usual values of the score. The first is zero."""
        task = self.task
        strings = self.strings.take(task.some_rows(_STEPS_TO_CLUSTER, rng))
        sums = np.pad(self.logits[strings.symbols], ((1, 0), (0, 0)))
        if not task.readout.labels_each_step:
            sums = np.cumsum(sums, axis=0)
            sums[1:] -= np.repeat(sums[strings.offsets], strings.lengths, axis=0)
        points = self._place(sums)
        members = nearest(points, cluster(points, count, rng, first=points[0]))
        used, members = np.unique(members, return_inverse=True)
        codes = means(sums, members, sums[: len(used)], np.ones(len(sums)))
        codes[0] = 0
        return codes

    def table(
        self, codes: np.ndarray, n_groups: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A table over groups of symbols, and each symbol's group.

        Group 0 adds nothing. The last group halves the score, and has no symbol yet.
        """
        uses = np.bincount(self.strings.symbols, minlength=len(self.logits))
        steps = cluster(self.logits[uses > 0], n_groups, rng, codes[0], uses[uses > 0])
        kept = 0 * codes if self.task.readout.labels_each_step else codes
        moved = [*(kept + step for step in steps), kept / 2]
        targets = [nearest(self._place(sums), self._place(codes)) for sums in moved]
        return np.column_stack(targets), nearest(self.logits, steps)

    def proba(self, codes: np.ndarray) -> np.ndarray:
        return self.task.targets.objective.response(codes + self.intercept)

    def _place(self, sums: np.ndarray) -> np.ndarray:
        return root_proba(sums + self.intercept, self.task.targets.is_multilabel, np)
