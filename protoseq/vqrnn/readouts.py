"""Where along a string its labels stand: at the end, or at each step."""

from dataclasses import dataclass

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.targets.labels import Targets


@dataclass(frozen=True)
class Readout:
    """Pairs the rows of the targets with the states that answer for them."""

    labels_each_step: bool

    def strata(self, targets: Targets, n_cases: int) -> np.ndarray:
        """Each case's group, for stratified sampling."""
        return np.zeros(n_cases, dtype=int) if self.labels_each_step else targets.strata()

    def target_rows(self, strings: Strings, rows: np.ndarray) -> np.ndarray:
        """The rows of the targets that belong to some of the strings."""
        return strings.places(rows) if self.labels_each_step else rows

    def places(self, strings: Strings) -> np.ndarray:
        """The step after which each target is read, or -1 for before any step."""
        if self.labels_each_step:
            return np.arange(len(strings.symbols))
        return np.where(strings.lengths > 0, strings.offsets + strings.lengths - 1, -1)

    def deciding_states(self, strings: Strings, visited: np.ndarray) -> np.ndarray:
        """The state that answers for each target, given the state after each step."""
        return np.append(visited, 0)[self.places(strings)]

    def owners(self, strings: Strings) -> np.ndarray:
        """The string of each target."""
        return strings.owners() if self.labels_each_step else np.arange(len(strings.lengths))

    def next_targets(self, strings: Strings) -> np.ndarray:
        """For each step, the first target that it can change."""
        return np.arange(len(strings.symbols)) if self.labels_each_step else strings.owners()


AT_END, AT_EACH_STEP = Readout(False), Readout(True)
