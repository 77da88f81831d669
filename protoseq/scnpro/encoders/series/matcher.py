"""Windows of series compared by shape, and by a learned map of shape, level and texture."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.features.window_features import Kernels, window_features
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.alignment import ANYWHERE
from protoseq.scnpro.encoders.base import Found, Matcher
from protoseq.scnpro.encoders.series.branch import Branch, nearest
from protoseq.scnpro.encoders.series.feeds import SeriesFeed, Windows
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases
from protoseq.training.batches import by_length
from protoseq.training.modules import State, keep_freed_memory, to_numpy

NUMBERS_PER_CHUNK = 2**20
_NUMBERS_TO_HOLD = 120_000_000
# A multiple of the learning rate.
_RATE = 0.2


class SeriesMatcher(Matcher):
    kind = "series"

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.channels, self.n_channels = state["channels"], state["n_channels"]
        self.kernels = Kernels(**state["kernels"])
        self.parts: Any = nn.ModuleList(map(Branch, state["branches"]))
        self.rng = rng
        keep_freed_memory()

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
        parts = []
        for branch, (summaries, starts, last_starts) in zip(self.parts, inputs, strict=True):
            distances = branch.distances(
                summaries, branch.vectors, self.rng if self.training else None
            )
            least, winners = nearest(
                to_numpy(distances), starts, last_starts, to_numpy(branch.anchors)
            )
            index, is_lost = (
                torch.from_numpy(a).to(distances.device) for a in (winners, np.isinf(least))
            )
            parts.append(
                distances.gather(1, index[:, None].long())[:, 0].masked_fill(is_lost, torch.inf)
            )
        return (torch.cat(parts, dim=1),)

    @torch.no_grad()
    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        assert isinstance(cases, SeriesCases)
        for chunk in self.chunks(cases.lengths[rows]):
            values, lengths = self.values(cases, rows[chunk]), cases.lengths[rows[chunk]]
            starts = self.starts(values, lengths)
            # A very long case is read a part of its windows at a time.
            n_pieces = -(-values.shape[2] // (4 * self._steps_per_chunk()))
            padded = (
                np.pad(own, ((0, 0), (0, -own.shape[1] % n_pieces)), constant_values=-1)
                for own in starts
            )
            pieces = (
                [starts]
                if n_pieces == 1
                else zip(*(np.hsplit(own, n_pieces) for own in padded), strict=True)
            )
            found = [self._match(self.windows(values, lengths, list(piece))) for piece in pieces]
            if n_pieces == 1:
                yield chunk, Found(*found[0])
                continue
            distances, places = (np.stack(part) for part in zip(*found, strict=True))
            # A window past its anchor stands in only if no earlier piece had one.
            lasts = np.concatenate([to_numpy(branch.anchors)[:, 1] for branch in self.parts])
            is_later = np.isfinite(distances).cumsum(axis=0) > 1
            distances[is_later & (places > lasts)] = np.inf
            best = distances.argmin(axis=0)[None]
            yield (
                chunk,
                Found(*(np.take_along_axis(part, best, axis=0)[0] for part in (distances, places))),
            )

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
        features = self.features(values, lengths, starts)
        return [
            Windows(branch.summarise(found), own, np.maximum(lengths - branch.width, 0))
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
        # In float64 as at prediction, or the segment would not find itself exactly.
        return deepcopy(branch).double().summarise(features)[:, 0].to(branch.basis)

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
        for branch in self.parts:
            branch.for_prediction()

    def _match(self, inputs: list[Windows]) -> tuple[np.ndarray, np.ndarray]:
        found = []
        for branch, (summaries, starts, last_starts) in zip(self.parts, inputs, strict=True):
            anchors = to_numpy(branch.anchors)
            least, winners = nearest(
                to_numpy(branch.distances(summaries, branch.vectors)), starts, last_starts, anchors
            )
            places = np.take_along_axis(starts, winners, axis=1)
            fallback = np.minimum(anchors[:, 0], last_starts[:, None])
            found.append((least.clip(min=0), np.where(np.isinf(least), fallback, places)))
        distances, starts = (np.hstack(part) for part in zip(*found, strict=True))
        return distances, starts

    def _steps_per_chunk(self) -> int:
        per_step = sum((len(b.center) + len(b.prototypes)) / b.stride for b in self.parts)
        return max(1, int(NUMBERS_PER_CHUNK / per_step))
