"""Windows of series compared by shape, and by a learned map of shape, level and texture."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from protoseq.features.window_features import Kernels, Reading, window_features
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE, Found, Matcher, Places
from protoseq.scnpro.encoders.series.branch import Branch, summarise
from protoseq.scnpro.encoders.series.reading import WindowReader
from protoseq.scnpro.encoders.series.scanning import Matches, Scanner, match_windows
from protoseq.scnpro.encoders.slices import places_by_slices
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader, SeriesReader
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import Shapes, State, require


@dataclass(frozen=True, eq=False, repr=False)
class SeriesMatcher(WindowReader, Matcher):
    kind = "series"
    channels: np.ndarray  # those that are read
    n_channels: int
    kernels: Kernels
    parts: tuple[Branch, ...]

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts = tuple(map(Branch.from_state, state["branches"]))
        return cls(state["channels"], state["n_channels"], Kernels(**state["kernels"]), parts)

    def to_state(self) -> State:
        return {
            "kind": self.kind,
            "channels": self.channels,
            "n_channels": self.n_channels,
            "kernels": self.kernels._asdict(),
            "branches": [branch.to_state() for branch in self.parts],
        }

    def __len__(self) -> int:
        return sum(len(branch.anchors) for branch in self.parts)

    def check(self) -> None:
        Shapes().indices("channels", self.channels, None, below=self.n_channels)
        self.kernels.check(len(self.channels))
        for branch in self.parts:
            require(branch.n_channels == len(self.channels), "a branch reads other channels")
            require(len(branch.anchors), "a branch has no prototype")
            branch.check_kernels(self.kernels)

    def check_reader(self, reader: Reader) -> None:
        is_same = isinstance(reader, SeriesReader) and len(reader.center) == self.n_channels
        require(is_same, "it reads other channels than its input has")

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        assert isinstance(cases, SeriesCases)
        scanners = self._scanners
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
            distances, best_starts = map(np.hstack, zip(*best, strict=True))
            yield chunk, Found(distances, best_starts, self._widths)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        strides = np.array([branch.stride for branch in self.parts])[self.branches()]
        anchors = np.vstack([branch.anchors for branch in self.parts])
        return places_by_slices(self, cases, radii, self._widths, strides, anchors)

    @cached_property
    def _scanners(self) -> list[Scanner]:
        return list(map(Scanner.of_features, self.parts))

    @cached_property
    def _widths(self) -> np.ndarray:
        return np.array([branch.width for branch in self.parts])[self.branches()]

    def branches(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.parts)), [len(b.anchors) for b in self.parts])

    def describe(self, reader: Reader) -> list[State]:
        channels = tuple(self.channels.tolist()) if len(self.channels) < self.n_channels else None
        return [
            {
                "vector": vector,
                "anchor": None if anchor == ANYWHERE else anchor,
                "channels": channels,
            }
            for b in self.parts
            for vector, anchor in zip(b.vectors, map(tuple, b.anchors.tolist()), strict=True)
        ]

    def keeping(self, is_kept: np.ndarray) -> Self:
        state, numbers = self.to_state(), self.branches()
        branches = [
            own | {name: own[name][is_kept[numbers == n]] for name in ("prototypes", "anchors")}
            for n, own in enumerate(state["branches"])
        ]
        return self.from_state(
            state | {"branches": [own for own in branches if len(own["anchors"])]}
        )

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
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
        values = data.cases.slices(*np.array([segment]).T)[:, self.channels]
        reading, at_start = Reading(width, own["n_taps"], own["groups"]), np.zeros((1, 1), int)
        (features,) = window_features(
            values, np.array([width]), [at_start], [reading], self.kernels
        )
        own |= {"prototypes": summarise(own, features[0]), "anchors": np.array([ANYWHERE])}
        return self.from_state(state | {"branches": [*state["branches"], own]})
