"""Strings as the recurrent networks read them, in training and from a user's input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.reader import reader_from_state
from protoseq.state import State
from protoseq.training.feeds import Feed
from protoseq.vqrnn.model import read_strings
from protoseq.vqrnn.network import RecurrentLoss, RecurrentNetwork, Steps, read_steps
from protoseq.vqrnn.patches import patcher_from_state
from protoseq.vqrnn.readouts import Readout


class StringFeed(Feed):
    """In training, each batch comes from a random one of the ``versions``."""

    def __init__(
        self, network: RecurrentNetwork, versions: list[Strings], readout: Readout
    ) -> None:
        self.readout = readout
        self.network, self.versions, self.lengths = network, versions, versions[0].lengths

    def inputs(self, rows: np.ndarray, training: bool = False) -> Steps:
        rng = self.network.rng
        version = rng.integers(len(self.versions)) if training and rng else 0
        return read_steps(self.versions[version], rows, self.network.embedding)

    def target_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.readout.target_rows(self.versions[0], rows)


@dataclass(frozen=True)
class FeedMaker:
    reader: State
    patcher: State | None
    readout: Readout

    def __call__(self, network: RecurrentNetwork, X: Any) -> StringFeed:
        cases = reader_from_state(self.reader).read(unwrap(X))
        strings = read_strings(cases, patcher_from_state(self.patcher) if self.patcher else None)
        return StringFeed(network, [strings], self.readout)


def net_recipe(
    network: type[RecurrentNetwork],
    state: State,
    make_feed: Callable[[Any, Any], Feed],
    rng: np.random.Generator | None = None,
) -> State:
    """The arguments from which skorch builds the module and its criterion."""
    module = {"module": network, "module__state": state, "module__rng": rng}
    return module | {"criterion": RecurrentLoss, "make_feed": make_feed}
