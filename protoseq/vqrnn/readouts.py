"""Where along a string its labels stand: at the end, or at each step."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.targets.labels import Targets


class Readout(ABC):
    """Pairs the rows of the targets with the states that answer for them."""

    labels_each_step: ClassVar[bool]

    @abstractmethod
    def strata(self, targets: Targets, n_cases: int) -> np.ndarray:
        """Each case's group, for stratified sampling."""

    @abstractmethod
    def target_rows(self, strings: Strings, rows: np.ndarray) -> np.ndarray:
        """The rows of the targets that belong to some of the strings."""

    @abstractmethod
    def places(self, strings: Strings) -> np.ndarray:
        """The step after which each target is read, or -1 for before any step."""

    def deciding_states(self, strings: Strings, visited: np.ndarray) -> np.ndarray:
        """The state that answers for each target, given the state after each step."""
        return np.append(visited, 0)[self.places(strings)]

    def owners(self, strings: Strings) -> np.ndarray:
        """The string of each target."""
        return strings.owners() if self.labels_each_step else np.arange(len(strings.lengths))

    @abstractmethod
    def next_targets(self, strings: Strings) -> np.ndarray:
        """For each step, the first target that it can change."""


class AtEnd(Readout):
    labels_each_step = False

    def strata(self, targets: Targets, n_cases: int) -> np.ndarray:
        return targets.strata()

    def target_rows(self, strings: Strings, rows: np.ndarray) -> np.ndarray:
        return rows

    def places(self, strings: Strings) -> np.ndarray:
        return np.where(strings.lengths > 0, strings.offsets + strings.lengths - 1, -1)

    def next_targets(self, strings: Strings) -> np.ndarray:
        return np.repeat(np.arange(len(strings.lengths)), strings.lengths)


class AtEachStep(Readout):
    labels_each_step = True

    def strata(self, targets: Targets, n_cases: int) -> np.ndarray:
        return np.zeros(n_cases, dtype=int)

    def target_rows(self, strings: Strings, rows: np.ndarray) -> np.ndarray:
        return strings.places(rows)

    def places(self, strings: Strings) -> np.ndarray:
        return np.arange(len(strings.symbols))

    def next_targets(self, strings: Strings) -> np.ndarray:
        return np.arange(len(strings.symbols))
