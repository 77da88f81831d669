"""The recurrent cell whose state snaps to a codebook, written once for numpy and for torch."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.state import Shapes, State, Value, require
from protoseq.vqrnn.clustering import nearest

# The gates of each cell. "second-order" is how an older stored net over patch vectors is read.
GATES = {"elman": 1, "gru": 3, "additive": 0, "second-order": 0}
_STEPS_PER_CHUNK = 4_096


class CellEquations:
    """A state is one code for each layer. ``xp`` is the module whose arrays hold the weights."""

    xp: ClassVar[Any]
    cell: str
    embedding: Any  # a row for each symbol, or a bias and then a linear map of patch vectors
    input_weights: Any  # (layers, dims, gates * dims)
    state_weights: Any
    biases: Any
    codebooks: Any  # (layers, codes, dims)
    intercept: Any
    is_multilabel: bool
    # For a running score, whose state plus the intercept is the logits.
    snaps_by_proba = False

    def embed(self, values: Any) -> Any:
        """Of patch vectors. Each kind of array looks symbols up in its own way."""
        return values @ self.embedding[1:] + self.embedding[0]

    def drive(self, layer: int, below: Any) -> Any:
        if not GATES[self.cell]:
            return below
        return below @ self.input_weights[layer] + self.biases[layer]

    def advance(self, layer: int, drive: Any, state: Any) -> Any:
        """The next state, before it snaps."""
        xp, dim = self.xp, state.shape[1]
        if self.cell == "additive":
            return state + drive
        if self.cell == "second-order":
            return xp.einsum("nd,ndj->nj", drive, xp.tensordot(state, self.state_weights, 1))
        memory = state @ self.state_weights[layer]
        if self.cell == "elman":
            return xp.tanh(drive + memory)
        gates = (1 + xp.tanh((drive[:, : 2 * dim] + memory[:, : 2 * dim]) / 2)) / 2  # a sigmoid
        new = xp.tanh(drive[:, 2 * dim :] + gates[:, :dim] * memory[:, 2 * dim :])
        return new + gates[:, dim:] * (state - new)

    def snap(self, points: Any, codes: Any) -> Any:
        if self.snaps_by_proba:
            points, codes = (
                root_proba(own + self.intercept, self.is_multilabel, self.xp)
                for own in (points, codes)
            )
        return nearest(points, codes)

    def vectors(self, codes: Any) -> Any:
        """Each state's codes side by side. The number after the last code is the zero vector."""
        n_codes = self.codebooks.shape[1]
        layers = zip(self.codebooks, codes.T, strict=True)
        parts = [book[own % n_codes] * (own < n_codes)[:, None] for book, own in layers]
        return self.xp.concatenate(parts, 1)

    def step(self, codes: Any, values: Any) -> tuple[Any, Any]:
        """The next ``(n, layers)`` codes, and the vectors that were snapped to them."""
        below, states, dim = self.embed(values), self.vectors(codes), self.codebooks.shape[2]
        next_codes, unsnapped = [], []
        for layer, book in enumerate(self.codebooks):
            state = states[:, layer * dim : (layer + 1) * dim]
            unsnapped.append(self.advance(layer, self.drive(layer, below), state))
            next_codes.append(self.snap(unsnapped[-1], book))
            below = book[next_codes[-1]]
        return self.xp.stack(next_codes, 1), self.xp.concatenate(unsnapped, 1)

    def step_among(self, known: Any, states: Any, values: Any) -> Any:
        """The next of the ``known`` states: that of the new codes, or else the nearest one."""
        codes, unsnapped = self.step(known[states], values)
        is_same = (codes[:, None] == known).all(2)
        found, is_new = (is_same * 1).argmax(1), ~is_same.any(1)
        if is_new.any():
            found[is_new] = self.snap(unsnapped[is_new], self.vectors(known))
        return found


@dataclass(frozen=True, eq=False, repr=False)
class Cell(CellEquations, Value):
    """A trained cell, in float64, so that a transition does not depend on how it was batched."""

    xp: ClassVar[Any] = np
    cell: str
    embedding: np.ndarray
    input_weights: np.ndarray
    state_weights: np.ndarray
    biases: np.ndarray
    codebooks: np.ndarray
    intercept: np.ndarray
    is_multilabel: bool = False
    snaps_by_proba: bool = False

    @classmethod
    def from_state(cls, state: State) -> Self:
        return super().from_state(
            {k: v.astype(float) if isinstance(v, np.ndarray) else v for k, v in state.items()}
        )

    def check(self) -> None:
        require(self.cell in GATES, f"the cell is {self.cell!r:.40}")
        shapes = Shapes()
        shapes.floats("codebooks", self.codebooks, "layers", "codes", "dims")
        require(self.codebooks.size, "the codebook is empty")
        shapes.floats("intercept", self.intercept, "dims" if self.snaps_by_proba else None)
        if self.cell == "second-order":
            shapes.floats("embedding", self.embedding, None, "rank")
            shapes.floats("bases", self.state_weights, "dims", "rank", "dims")
            return
        size = GATES[self.cell] * shapes["dims"]
        shapes.floats("embedding", self.embedding, None, "dims")
        shapes.floats("input_weights", self.input_weights, "layers", "dims", size)
        shapes.floats("state_weights", self.state_weights, "layers", "dims", size)
        shapes.floats("biases", self.biases, "layers", size)

    def embed(self, values: np.ndarray) -> np.ndarray:
        return self.embedding[values] if values.ndim == 1 else super().embed(values)

    def explore(self, strings: Strings) -> tuple[np.ndarray, np.ndarray]:
        """The zero vector's codes and those that ``strings`` visit, and each step's row of them."""
        n_layers, n_codes, _ = self.codebooks.shape
        visited = np.empty((len(strings.symbols), n_layers), dtype=np.int64)
        codes = start = np.full((len(strings.lengths), n_layers), n_codes)
        for rows, places in strings.rounds():
            visited[places] = codes = self.step(codes[: len(rows)], strings.symbols[places])[0]
        known, numbers = np.unique(visited, axis=0, return_inverse=True)
        return np.vstack([start[:1], known]), numbers.ravel() + 1

    def table(self, known: np.ndarray) -> np.ndarray:
        size, remedy = len(known) * len(self.embedding), "Lower n_prototypes or n_layers."
        check_limit("Visited states times symbols", size, MAX_TABLE_CELLS, remedy)
        cells = np.divmod(np.arange(size), len(self.embedding))
        return self._in_chunks(known, *cells).reshape(len(known), -1)

    def walk(self, known: np.ndarray, strings: Strings) -> np.ndarray:
        """The state after each step, as a row of ``known``."""
        visited = np.empty(len(strings.symbols), dtype=np.int64)
        states = np.zeros(len(strings.lengths), dtype=np.int64)
        for rows, places in strings.rounds():
            states = self._in_chunks(known, states[: len(rows)], strings.symbols[places])
            visited[places] = states
        return visited

    def _in_chunks(self, known: np.ndarray, states: np.ndarray, values: np.ndarray) -> np.ndarray:
        firsts = range(0, len(states), _STEPS_PER_CHUNK)
        parts = (slice(first, first + _STEPS_PER_CHUNK) for first in firsts)
        return np.concatenate([self.step_among(known, states[p], values[p]) for p in parts])


def root_proba(logits: Any, is_multilabel: bool, xp: Any) -> Any:
    """The roots of the probabilities. Euclid's distance between those is Hellinger's."""
    if is_multilabel:
        sure = xp.tanh(logits / 2)
        return xp.sqrt(xp.concatenate([1 + sure, 1 - sure], 1) / 2)
    roots = xp.exp((logits - xp.amax(logits, 1)[:, None]) / 2)
    return roots / xp.sqrt((roots * roots).sum(1))[:, None]


def second_order_cell(annealed: State) -> State:
    """A stored annealed net over patch vectors, as a cell whose codes are one-hot."""
    embedding, n_codes = annealed["embedding"], len(annealed["head"])
    # The logits that all inputs share become one more basis, which always has the weight 1.
    bases = np.concatenate([annealed["bases"], annealed["shared"][None]])
    return {
        "kind": "straight-through",
        "cell": "second-order",
        "embedding": np.column_stack([embedding, np.arange(len(embedding)) == 0]),
        "input_weights": np.zeros(0),
        "state_weights": bases.transpose(1, 0, 2),
        "biases": np.zeros(0),
        "codebooks": np.eye(n_codes)[None],
        "head": annealed["head"],
        "intercept": np.zeros(annealed["head"].shape[1]),
    }
