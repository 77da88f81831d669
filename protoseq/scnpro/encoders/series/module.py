"""The series matcher in training."""

from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.features.window_features import Kernels, window_features
from protoseq.scnpro.encoders.module import MatcherModule
from protoseq.scnpro.encoders.series.branch_module import BranchModule
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.reading import WindowReader
from protoseq.scnpro.encoders.series.searching import best_distances
from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.modules import to_numpy

_NUMBERS_TO_HOLD = 120_000_000
# A multiple of the learning rate.
_RATE = 0.9


class SeriesModule(WindowReader, MatcherModule):
    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.channels, self.n_channels = state["channels"], state["n_channels"]
        self.kernels = Kernels(**state["kernels"])
        self.parts: Any = nn.ModuleList(map(BranchModule, state["branches"]))
        self.rng = rng

    def to_state(self) -> State:
        return {
            "kind": "series",
            "channels": self.channels,
            "n_channels": self.n_channels,
            "kernels": self.kernels._asdict(),
            "branches": [branch.to_state() for branch in self.parts],
        }

    def feed(self, cases: Cases) -> SeriesFeed:
        assert isinstance(cases, SeriesCases)
        return SeriesFeed(self, cases, np.arange(len(cases)))

    def forward(self, inputs: list[Windows]) -> tuple[torch.Tensor, ...]:
        rng, pairs = self.rng if self.training else None, zip(self.parts, inputs, strict=True)
        return (torch.cat([best_distances(branch, own, rng) for branch, own in pairs], dim=1),)

    def cases_per_chunk(self, length: int) -> int:
        return max(1, self._steps_per_chunk() // length)

    def room(self, length: int) -> int:
        """How many cases of this length training can keep the summaries of."""
        counts = (
            b.starts(np.array([length])).size * (b.n_shape + b.basis.shape[1]) for b in self.parts
        )
        return _NUMBERS_TO_HOLD // sum(counts)

    def can_hold(self, lengths: np.ndarray) -> bool:
        return len(lengths) <= self.room(int(lengths.max()))

    def windows(
        self, values: np.ndarray, lengths: np.ndarray, starts: list[np.ndarray]
    ) -> list[Windows]:
        features, rows = self.features(values, lengths, starts), np.arange(len(values))
        return [
            Windows(to_numpy(branch.summarise(found)), own, branch.last_starts(lengths), rows)
            for branch, found, own in zip(self.parts, features, starts, strict=True)
        ]

    def summarise(
        self, cases: SeriesCases, branch: BranchModule, segments: list[Segment]
    ) -> torch.Tensor:
        rows, starts, stops = np.array(segments).T
        values = cases.slices(rows, starts, stops)[:, self.channels]
        (features,) = window_features(
            values, stops - starts, [0 * starts[:, None]], [branch.reading], self.kernels
        )
        return branch.summarise(features)[:, 0]

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.parameters()), _RATE)]
