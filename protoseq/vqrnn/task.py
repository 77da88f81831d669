"""What the loop is given: strings, their targets, and the folds that keep its judgement honest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protoseq.automata.walking import Strings, step_states
from protoseq.sequences.targets.labels import Targets
from protoseq.state import State
from protoseq.vqrnn.readouts import Readout


@dataclass(frozen=True)
class Task:
    """``strings`` and the arrays below it hold the training ``rows`` of the ``cases``."""

    cases: Strings
    n_inputs: int  # symbols, or the length of a patch vector plus 1
    targets: Targets
    readout: Readout
    rows: np.ndarray
    folds: np.ndarray  # of each case, from 1; 0 for one that is in no fold
    patcher: State | None = None
    vectors: np.ndarray | None = None  # one for each symbol; near symbols act alike

    @property
    def n_symbols(self) -> int:
        """0 if patches stay unquantised."""
        return self.n_inputs if self.cases.symbols.ndim == 1 else 0

    @property
    def n_classes(self) -> int:
        return len(self.targets.classes)

    @cached_property
    def strings(self) -> Strings:
        return self.cases.take(self.rows)

    @cached_property
    def target_rows(self) -> np.ndarray:
        return self.readout.target_rows(self.cases, self.rows)

    @cached_property
    def truth(self) -> np.ndarray:
        return self.targets.indicator(self.target_rows)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.targets.weights[self.target_rows]

    @cached_property
    def prior(self) -> np.ndarray:
        return np.average(self.truth, axis=0, weights=self.weights)

    @cached_property
    def uses(self) -> np.ndarray:
        return np.bincount(self.strings.symbols, minlength=self.n_inputs)

    @cached_property
    def target_folds(self) -> np.ndarray:
        return self.folds[self.rows][self.readout.owners(self.strings)]

    def deciding_states(self, table: np.ndarray) -> np.ndarray:
        """The state of ``table`` that answers for each target."""
        return self.readout.deciding_states(self.strings, step_states(table, 0, self.strings))

    def in_folds(self) -> Strings:
        """The cases, where each fold has its own copy of the alphabet, after the true one."""
        shifts = np.repeat(self.folds.astype(np.int64) * self.n_inputs, self.cases.lengths)
        return self.cases._replace(symbols=self.cases.symbols + shifts)

    def some_rows(self, n_steps: int, rng: np.random.Generator) -> np.ndarray:
        """Positions in ``rows`` of random strings with about ``n_steps`` steps in all."""
        order = rng.permutation(len(self.rows))
        return order[: np.searchsorted(np.cumsum(self.strings.lengths[order]), n_steps) + 1]


def deal_folds(
    rows: np.ndarray, strata: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Deal ``rows`` out class by class. A class's only case is in no fold, so all models see it."""
    rows = rng.permutation(rows[np.bincount(strata[rows])[strata[rows]] > 1])
    folds = np.zeros(len(strata), dtype=np.int64)
    # Counting down leaves the first fold, which nets do not train on, empty for the fewest cases.
    folds[rows[np.argsort(strata[rows], kind="stable")]] = n_folds - np.arange(len(rows)) % n_folds
    return folds
