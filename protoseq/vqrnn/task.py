"""What a solver is given: strings, their targets, and which of them to train on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protoseq.automata.walking import Strings, step_states
from protoseq.sequences.targets.labels import Targets
from protoseq.state import State
from protoseq.vqrnn.induction.compiling import smooth
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.readouts import Readout

_STEPS_PER_SAMPLE = 200_000


@dataclass(frozen=True)
class Task:
    """Series come in several shifted ``versions``, of which the first is the true one."""

    versions: list[Strings]
    n_inputs: int
    targets: Targets
    readout: Readout
    rows: np.ndarray
    patcher: State | None = None
    word_vectors: np.ndarray | None = None  # pretrained, one for each symbol

    @cached_property
    def strings(self) -> Strings:
        """The training strings."""
        return self.versions[0].take(self.rows)

    @cached_property
    def target_rows(self) -> np.ndarray:
        return self.readout.target_rows(self.versions[0], self.rows)

    @property
    def has_symbols(self) -> bool:
        return self.versions[0].symbols.ndim == 1

    def sample(self, rng: np.random.Generator, n_steps: int = _STEPS_PER_SAMPLE) -> Sample:
        """Random training strings, few enough to score many tables on."""
        strings, rows = self.versions[0], rng.permutation(self.rows)
        rows = rows[: np.searchsorted(np.cumsum(strings.lengths[rows]), n_steps) + 1]
        chosen = self.readout.target_rows(strings, rows)
        labels, weights = self.targets.codes[chosen], self.targets.weights[chosen]
        taken = strings.take(rows)
        return Sample.labelled(taken, self.n_inputs, self.readout.places(taken), labels, weights)

    def label_shares(self, table: np.ndarray) -> np.ndarray:
        """Each state's shares of the labels that it decides, smoothed towards those passing by."""
        visited, n_states = step_states(table, 0, self.strings), len(table)
        deciding = self.readout.deciding_states(self.strings, visited)
        truth = self.targets.indicator(self.target_rows)
        weights = self.targets.weights[self.target_rows]

        def shares(states: np.ndarray, of: np.ndarray, prior: np.ndarray) -> np.ndarray:
            counts = [np.bincount(states, (weights * column)[of], n_states) for column in truth.T]
            totals = np.bincount(states, weights[of], n_states)
            return (np.column_stack(counts) + 0.5 * prior) / (totals[:, None] + 0.5)

        overall = np.average(truth, axis=0, weights=weights)
        passing = shares(visited, self.readout.next_targets(self.strings), overall)
        proba = shares(deciding, np.arange(len(deciding)), passing)
        return smooth(proba, self.targets.is_multilabel)
