"""The labelled cases that a fit or an edit learns from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from protoseq.explanations.cases import excerpt
from protoseq.scnpro.selection import SoftTargets
from protoseq.sequences.reader import Cases
from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.targets.numbers import NumericTargets
from protoseq.state import State
from protoseq.training.batches import balanced_sample


class Sample(NamedTuple):
    """Some training rows, weighted to stand for all of them."""

    rows: np.ndarray
    targets: SoftTargets


@dataclass(frozen=True)
class TrainingData:
    cases: Cases
    targets: Targets
    rows: np.ndarray  # those that carry weight and are not held out

    @property
    def n_classes(self) -> int:
        return len(self.targets.classes)

    @property
    def lengths(self) -> np.ndarray:
        return self.cases.lengths[self.rows]

    def sample(self, size: int, rng: np.random.Generator) -> Sample:
        """All the rows, or about ``size`` that spare the rare classes."""
        rows, stands_for = balanced_sample(self.rows, self.targets.strata(), size, rng)
        return Sample(rows, SoftTargets.of(self.targets, rows, stands_for))

    def record(self, segment: tuple[int, int, int], source: str) -> State:
        """The stored fields of a prototype that stands on ``segment``."""
        fields = excerpt(self.cases, *segment) | {"source": source}
        if isinstance(self.targets, NumericTargets):
            fields["label"] = float(self.targets.values[segment[0]])
        return fields

    @cached_property
    def members(self) -> dict[int, np.ndarray]:
        """The non-empty rows of each class that has any."""
        rows = self.rows[self.lengths > 0]
        found = (np.intersect1d(self.targets.members(c), rows) for c in range(self.n_classes))
        return {label: own for label, own in enumerate(found) if len(own)}
