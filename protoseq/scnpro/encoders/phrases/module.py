"""The torch twin of a matcher that training leaves as it is."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.encoders.module import MatcherModule
from protoseq.scnpro.encoders.registry import matcher_from_state
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.feeds import Feed


@dataclass
class _CaseFeed(Feed):
    cases: Cases

    def __post_init__(self) -> None:
        self.lengths = self.cases.lengths

    def inputs(self, rows: np.ndarray) -> tuple[Cases, np.ndarray]:
        return self.cases, rows


class FixedModule(MatcherModule):
    """What matches what is settled before training, which learns only what a match is worth."""

    _like: torch.Tensor  # follows the net to its device and precision

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.plain = matcher_from_state(state)
        self.register_buffer("_like", torch.zeros(()), persistent=False)

    def to_state(self) -> State:
        return self.plain.to_state()

    def feed(self, cases: Cases) -> Feed:
        return _CaseFeed(cases)

    def forward(self, inputs: tuple[Cases, np.ndarray]) -> tuple[torch.Tensor, ...]:
        return (torch.from_numpy(self.plain.distances(*inputs)).to(self._like),)

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return []
