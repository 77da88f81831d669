"""Turn a trained network into a table over the states that training data visits.

All of it runs in float64, so that a transition does not depend on how it was batched.
"""

import numpy as np
import torch

from protoseq.automata.walking import Strings
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.objectives import objective_for
from protoseq.training.modules import to_numpy
from protoseq.vqrnn.clustering import nearest
from protoseq.vqrnn.network import RecurrentNetwork, as_input

_CELLS_PER_CHUNK = 2_048
_SMOOTHING = 1e-6


class HardNetwork:
    """A network as a step function over numbered states. State 0 is the start."""

    def __init__(
        self, network: RecurrentNetwork, codes: np.ndarray | None = None, device: str = "cpu"
    ) -> None:
        self.network = network.double().to(device).requires_grad_(False)
        self.codes = self.network.start_codes()[None] if codes is None else codes
        self._numbers = {tuple(row): number for number, row in enumerate(self.codes.tolist())}

    def vectors(self) -> np.ndarray:
        return to_numpy(self.network.state_vectors(self._tensor(self.codes)))

    def proba(self) -> np.ndarray:
        """The head's confidence in each state."""
        logits = to_numpy(self.network.state_logits(self._tensor(self.codes)))
        is_multilabel = self.network.is_multilabel
        return smooth(objective_for(is_multilabel).response(logits), is_multilabel)

    def compile(self, strings: Strings, n_symbols: int) -> np.ndarray:
        """Find the states that ``strings`` visit, and return the table over those."""
        table = np.full((1, n_symbols), -1, dtype=np.int32)
        states = np.zeros(len(strings.lengths), dtype=np.int64)
        for rows, places in strings.rounds():
            cells = states[: len(rows)] * n_symbols + strings.symbols[places]
            if len(new := np.unique(cells[table.ravel()[cells] < 0])):
                table.ravel()[new] = self.step(*np.divmod(new, n_symbols), discover=True)
            if (n_added := len(self.codes) - len(table)) > 0:
                size, remedy = len(self.codes) * n_symbols, "Lower n_prototypes or n_layers."
                check_limit("Visited states times symbols", size, MAX_TABLE_CELLS, remedy)
                table = np.pad(table, ((0, n_added), (0, 0)), constant_values=-1)
            states = table.ravel()[cells].astype(np.int64)
        unseen = np.flatnonzero(table < 0)
        table.ravel()[unseen] = self.step(*np.divmod(unseen, n_symbols))
        return table

    def walk(self, strings: Strings, discover: bool = False) -> np.ndarray:
        """The state after each step, for patch vectors that have no table."""
        visited = np.empty(len(strings.symbols), dtype=np.int64)
        states = np.zeros(len(strings.lengths), dtype=np.int64)
        for rows, places in strings.rounds():
            states = self.step(states[: len(rows)], strings.symbols[places], discover)
            visited[places] = states
        return visited

    def step(self, states: np.ndarray, values: np.ndarray, discover: bool = False) -> np.ndarray:
        """The next states. A new one is numbered, or else redirected to the nearest known one."""
        result = np.empty(len(states), dtype=np.int64)
        for first in range(0, len(states), _CELLS_PER_CHUNK):
            part = slice(first, first + _CELLS_PER_CHUNK)
            inputs = self._tensor(self.codes[states[part]]), self._tensor(values[part])
            codes, unsnapped = self.network.hard_step(*inputs)
            result[part] = found = self._number(to_numpy(codes), discover)
            if (found < 0).any():
                known = self.network.state_vectors(self._tensor(self.codes))
                result[part][found < 0] = to_numpy(nearest(unsnapped, known))[found < 0]
        return result

    def _number(self, codes: np.ndarray, discover: bool) -> np.ndarray:
        keys = (
            np.ascontiguousarray(codes).view(f"V{codes[0].nbytes}") if codes.shape[1] > 1 else codes
        )
        _, firsts, inverse = np.unique(keys.ravel(), return_index=True, return_inverse=True)
        distinct = list(map(tuple, codes[firsts].tolist()))
        if discover and (new := [row for row in distinct if row not in self._numbers]):
            self._numbers.update((row, len(self.codes) + i) for i, row in enumerate(new))
            self.codes = np.vstack([self.codes, new])
        return np.array([self._numbers.get(row, -1) for row in distinct])[inverse]

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return as_input(values, self.network.embedding)


def smooth(proba: np.ndarray, is_multilabel: bool) -> np.ndarray:
    """Move probabilities off 0 and 1, without changing any label."""
    even = 0.5 if is_multilabel else 1 / proba.shape[1]
    return (1 - _SMOOTHING) * proba + _SMOOTHING * even
