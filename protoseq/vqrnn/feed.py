"""Strings as the recurrent networks read them, in training and from a user's input."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.containers import unwrap
from protoseq.sequences.reader import reader_from_state
from protoseq.sequences.series import SeriesCases
from protoseq.training.feeds import Feed
from protoseq.training.modules import State
from protoseq.vqrnn.network import RecurrentNetwork, Steps, read_steps
from protoseq.vqrnn.patches import Patcher


class StringFeed(Feed):
    """In training, each batch comes from a random one of the ``versions``."""

    def __init__(self, network: RecurrentNetwork, versions: list[Strings]) -> None:
        self.network, self.versions, self.lengths = network, versions, versions[0].lengths

    def inputs(self, rows: np.ndarray, training: bool = False) -> Steps:
        rng = self.network.rng
        version = (
            rng.integers(len(self.versions)) if training and self.network.training and rng else 0
        )
        return read_steps(self.versions[version], rows, self.network.embedding)

    def target_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.versions[0].places(rows) if self.network.is_tagger else rows


@dataclass(frozen=True)
class FeedMaker:
    reader: State
    patcher: State | None

    def __call__(self, network: RecurrentNetwork, X: Any) -> StringFeed:
        cases = reader_from_state(self.reader).read(unwrap(X))
        if isinstance(cases, SeriesCases):
            assert self.patcher is not None
            strings = Patcher(self.patcher).double().read(cases, np.arange(len(cases)))
        else:
            strings = Strings(cases.numbers, cases.offsets, cases.lengths)
        return StringFeed(network, [strings])
