"""A fitted VQ-RNN, which reads and writes its stored dict."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from protoseq.state import State


@dataclass(frozen=True)
class Model:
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

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state)

    def to_state(self) -> State:
        return dict(vars(self))
