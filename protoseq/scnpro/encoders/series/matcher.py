"""Windows of series compared by shape, and by a learned map of shape, level and texture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.features.window_features import Kernels, window_features
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE, Found, Matcher
from protoseq.scnpro.encoders.series.branch import Branch
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.scanning import Matches, Scanner, match_windows
from protoseq.scnpro.encoders.series.searching import best_distances
from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.batches import by_length
from protoseq.training.modules import to_numpy

NUMBERS_PER_CHUNK = 2**21
_NUMBERS_TO_HOLD = 120_000_000
# A multiple of the learning rate.
_RATE = 0.9


class SeriesMatcher(Matcher):
    kind = "series"

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.channels, self.n_channels = state["channels"], state["n_channels"]
        self.kernels = Kernels(**state["kernels"])
        self.parts: Any = nn.ModuleList(map(Branch, state["branches"]))
        self.rng = rng
        self._scanners: list[Scanner] = []

    def to_state(self) -> State:
        return {
            "kind": self.kind,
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

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        assert isinstance(cases, SeriesCases)
        scanners = self._scanners or list(map(Scanner.of_features, self.parts))
        for chunk in self.chunks(cases.lengths[rows]):
            values, lengths = self.values(cases, rows[chunk]), cases.lengths[rows[chunk]]
            starts = self.starts(values, lengths)
            ends = [branch.last_starts(lengths) for branch in self.parts]
            best = list(map(Matches.none, scanners, ends))
            # A very long case is read a part of its windows at a time.
            n_pieces = -(-values.shape[2] // (4 * self._steps_per_chunk()))
            for piece in zip(*(np.array_split(own, n_pieces, 1) for own in starts), strict=True):
                own = list(map(np.ascontiguousarray, piece))
                features = self.features(values, lengths, own)
                for arguments in zip(scanners, features, own, ends, best, strict=True):
                    match_windows(*arguments)
            yield chunk, Found(*map(np.hstack, zip(*best, strict=True)))

    def chunks(self, lengths: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in ``lengths``, grouped so that each group's features are few."""
        # A short case costs as much as one window of the widest branch.
        sizes = np.maximum(lengths, max(branch.width for branch in self.parts))
        return by_length(np.arange(len(sizes)), sizes, 1_024, self._steps_per_chunk())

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

    def values(self, cases: SeriesCases, rows: np.ndarray) -> np.ndarray:
        return cases.padded(rows)[:, self.channels].astype(np.float32)

    def starts(self, values: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
        starts = [branch.starts(lengths) for branch in self.parts]
        if (is_gap := np.isnan(values).all(axis=1)).any():
            seen = np.pad(np.cumsum(~is_gap, axis=1), ((0, 0), (1, 0)))
            for branch, own in zip(self.parts, starts, strict=True):
                stops = np.minimum(own + branch.width, lengths[:, None])
                own[np.take_along_axis(seen, stops, 1) <= np.take_along_axis(seen, own, 1)] = -1
        return starts

    def features(
        self, values: np.ndarray, lengths: np.ndarray, starts: list[np.ndarray]
    ) -> list[np.ndarray]:
        return window_features(
            values, lengths, starts, [b.reading for b in self.parts], self.kernels
        )

    def windows(
        self, values: np.ndarray, lengths: np.ndarray, starts: list[np.ndarray]
    ) -> list[Windows]:
        features, rows = self.features(values, lengths, starts), np.arange(len(values))
        return [
            Windows(to_numpy(branch.summarise(found)), own, branch.last_starts(lengths), rows)
            for branch, found, own in zip(self.parts, features, starts, strict=True)
        ]

    def summarise(
        self, cases: SeriesCases, branch: Branch, segments: list[Segment]
    ) -> torch.Tensor:
        rows, starts, stops = np.array(segments).T
        values = cases.slices(rows, starts, stops)[:, self.channels]
        (features,) = window_features(
            values, stops - starts, [0 * starts[:, None]], [branch.reading], self.kernels
        )
        return branch.summarise(features)[:, 0]

    def widths(self) -> np.ndarray:
        return np.array([branch.width for branch in self.parts])[self.branches()]

    def branches(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.parts)), [len(b.anchors) for b in self.parts])

    @torch.no_grad()
    def describe(self) -> list[State]:
        channels = tuple(self.channels.tolist()) if len(self.channels) < self.n_channels else None
        return [
            {
                "vector": vector,
                "anchor": None if anchor == ANYWHERE else anchor,
                "channels": channels,
            }
            for b in self.parts
            for vector, anchor in zip(
                to_numpy(b.vectors), map(tuple, b.anchors.tolist()), strict=True
            )
        ]

    def keeping(self, is_kept: np.ndarray) -> State:
        state, numbers = self.to_state(), self.branches()
        branches = [
            own | {name: own[name][is_kept[numbers == n]] for name in ("prototypes", "anchors")}
            for n, own in enumerate(state["branches"])
        ]
        return state | {"branches": [own for own in branches if len(own["anchors"])]}

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> State:
        """It gets the map of the nearest width, in a branch that reads every position."""
        assert isinstance(data.cases, SeriesCases)
        case, start, stop = segment
        if np.isnan(data.cases.source[case][self.channels, start:stop]).all():
            raise ValueError(
                f"add names {start}:{stop} of case {case}, which is all NaN in the "
                f"channels that the model reads: {self.channels.tolist()}."
            )
        state, width = self.to_state(), stop - start
        own = min(state["branches"], key=lambda branch: abs(np.log(branch["width"] / width)))
        fits = self.kernels.inside(width)
        is_kept = np.repeat(fits[own["groups"]], self.kernels.weights.shape[2])
        is_kept = np.append(np.ones(len(own["center"]) - len(is_kept), bool), is_kept)
        own = own | {name: own[name][is_kept] for name in ("center", "basis")}
        own |= {"width": width, "stride": 1, "groups": own["groups"] & fits}
        summary = self.summarise(data.cases, Branch(own), [segment])
        own |= {"prototypes": to_numpy(summary), "anchors": np.array([ANYWHERE])}
        return state | {"branches": [*state["branches"], own]}

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.parameters()), _RATE)]

    def for_prediction(self) -> None:
        self._scanners = list(map(Scanner.of_features, self.parts))

    def _steps_per_chunk(self) -> int:
        per_step = sum((len(b.center) + len(b.prototypes)) / b.stride for b in self.parts)
        return max(1, int(NUMBERS_PER_CHUNK / per_step))
