"""The torch twin of the joined matcher."""

from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.encoders.module import MatcherModule
from protoseq.scnpro.encoders.registry import module_type
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.feeds import Feed


class JoinedModule(MatcherModule):
    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        parts = (module_type(own["kind"])(own, rng) for own in state["parts"])
        self.parts: Any = nn.ModuleList(parts)

    def to_state(self) -> State:
        return {"kind": "joined", "parts": [part.to_state() for part in self.parts]}

    def feed(self, cases: Cases) -> Feed:
        return _Feeds([part.feed(cases) for part in self.parts])

    def forward(self, inputs: list[Any]) -> tuple[torch.Tensor, ...]:
        pairs = zip(self.parts, inputs, strict=True)
        return (torch.cat([part(own)[0] for part, own in pairs], dim=1),)

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [group for part in self.parts for group in part.parameter_groups()]

    def after_step(self, progress: float) -> None:
        for part in self.parts:
            part.after_step(progress)


class _Feeds(Feed):
    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds, self.lengths = feeds, feeds[0].lengths

    def inputs(self, rows: np.ndarray) -> list[Any]:
        return [feed.inputs(rows) for feed in self.feeds]
