"""A fitted VQ-RNN: plain arrays, checked against each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protoseq.automata.walking import Strings, final_states, step_states
from protoseq.limits import MAX_CODES
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import Shapes, State, Value, require
from protoseq.vqrnn.cells import Cell, second_order_cell
from protoseq.vqrnn.patches import Patcher, patcher_from_state
from protoseq.vqrnn.readouts import AT_END


@dataclass(frozen=True, eq=False, repr=False)
class Model(Value):
    """State 0 is the start. There is no table if patches stay unquantised."""

    patcher: State | None
    patches: list[State]  # the real patch behind each symbol of a series
    network: State
    codes: np.ndarray  # (states, layers): each state in the network
    transitions: np.ndarray | None
    proba: np.ndarray
    state_counts: np.ndarray
    edge_counts: np.ndarray | None
    prototypes: list[State]  # a shortest training prefix that ends in each state

    @cached_property
    def series_reader(self) -> Patcher | None:
        return None if self.patcher is None else patcher_from_state(self.patcher)

    @cached_property
    def cell(self) -> Cell | None:
        """None if the codes are one-hot, and the table is all there is to know."""
        if self.network["kind"] == "straight-through":
            return Cell.from_state(self.network)
        if self.transitions is None:
            return Cell.from_state(second_order_cell(self.network))
        return None

    def check(self) -> None:
        shapes, patcher, cell = Shapes(), self.series_reader, self.cell
        shapes.floats("proba", self.proba, "states", "classes")
        require(((self.proba >= 0) & (self.proba <= 1)).all(), "proba holds no probabilities")
        require(len(self.prototypes) == shapes["states"] > 0, "a state has no prototype")
        shapes.indices("state_counts", self.state_counts, "states", below=np.inf)
        n_layers, n_codes = (1, MAX_CODES) if cell is None else cell.codebooks.shape[:2]
        shapes.indices("codes", self.codes, "states", n_layers, below=n_codes + 1)
        if patcher is not None:
            shapes.sizes["symbols"] = len(patcher.centroids)
            require(len(self.patches) == shapes["symbols"], "a symbol has no patch")
        if self.transitions is not None:
            n_states = shapes["states"]
            shapes.indices("transitions", self.transitions, "states", "symbols", below=n_states)
            shapes.indices("edge_counts", self.edge_counts, "states", "symbols", below=np.inf)
        else:
            require(patcher is not None and not self.patches, "the table is missing")
        if cell is None and "head" in self.network:
            # Of an older net with one-hot codes, nothing else is read.
            shapes.floats("head", self.network["head"], None, "classes")
        if cell is not None:
            n_inputs = shapes["symbols"] or (patcher.projection.shape[1] + 1 if patcher else 0)
            shapes.floats("embedding", cell.embedding, n_inputs, None)
            shapes.floats("head", self.network["head"], cell.codebooks.shape[2], "classes")
            shapes.floats("intercept", cell.intercept, "classes")

    def visited(self, strings: Strings) -> np.ndarray:
        """The state after each step."""
        if self.transitions is not None:
            return step_states(self.transitions, 0, strings)
        assert self.cell is not None
        return self.cell.walk(self.codes, strings)

    def final_states(self, strings: Strings) -> np.ndarray:
        if self.transitions is not None:
            return final_states(self.transitions, 0, strings)
        return AT_END.deciding_states(strings, self.visited(strings))

    def vectors(self) -> np.ndarray:
        """Each state's place in the net's latent space."""
        if self.cell is not None:
            return self.cell.vectors(self.codes)
        size = max(len(self.network.get("head", ())), self.codes.max() + 1)
        return (self.codes == np.arange(size)).astype(float)


def read_strings(cases: Cases, patcher: Patcher | None) -> Strings:
    """Token numbers, or the symbols or vectors of a series' patches."""
    if isinstance(cases, SeriesCases):
        assert patcher is not None
        return patcher.read(cases)
    return Strings.of(cases)
