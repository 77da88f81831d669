"""The prototypes of series, each with a width and channels of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from protoseq.explanations.match_sum import Details
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE, Found, Matcher, Places
from protoseq.scnpro.encoders.series.attribution import shares_of_steps
from protoseq.scnpro.encoders.series.branch import Branch
from protoseq.scnpro.encoders.series.projection import make_filter
from protoseq.scnpro.encoders.series.released import upgraded
from protoseq.scnpro.encoders.series.screening import View, channels_of
from protoseq.scnpro.encoders.series.searching import (
    all_distances,
    distance_parts,
    nearest_windows,
    starts_of,
)
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader, SeriesReader
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State, require, require_whole
from protoseq.training.batches import by_length

_NUMBERS_PER_CHUNK, _CASES_PER_CHUNK = 2**20, 1_024


@dataclass(frozen=True, eq=False, repr=False)
class SeriesMatcher(Matcher):
    kind = "series"
    n_channels: int
    parts: tuple[Branch, ...]

    @classmethod
    def from_state(cls, state: State) -> Self:
        state = upgraded(state) if "kernels" in state else state
        return cls(state["n_channels"], tuple(map(Branch.from_state, state["branches"])))

    def to_state(self) -> State:
        branches = [branch.to_state() for branch in self.parts]
        return {"kind": self.kind, "n_channels": self.n_channels, "branches": branches}

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def check(self) -> None:
        require_whole("n_channels", self.n_channels, 1)
        for branch in self.parts:
            require(branch.filter.channels.max() < self.n_channels, "it reads an unknown channel")

    def check_reader(self, reader: Reader) -> None:
        is_same = isinstance(reader, SeriesReader) and len(reader.center) == self.n_channels
        require(is_same, "it reads other channels than its input has")

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        assert isinstance(cases, SeriesCases)
        for chunk in self.chunks(cases.lengths[rows]):
            found = map(_best, self.parts, self.windows(cases, rows[chunk]))
            distances, starts = map(np.hstack, zip(*found, strict=True))
            yield chunk, Found(distances, starts, self.widths)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        assert isinstance(cases, SeriesCases)
        for rows in self.chunks(cases.lengths):
            for number, windows in enumerate(self.windows(cases, rows)):
                own = np.flatnonzero(self.branches() == number)
                branch = self.parts[number]
                at, found, starts, distances = _places(branch, windows, radii[own])
                stops = np.minimum(starts + branch.filter.width, cases.lengths[rows[at]])
                yield Places(rows[at], own[found], starts, stops, distances, at < 0)

    def details(
        self, cases: Cases, row: int, prototypes: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> Details:
        assert isinstance(cases, SeriesCases)
        series, numbers = cases.padded(np.array([row]))[0], self.branches()
        shares: dict[int, np.ndarray] = {}
        for number in np.unique(numbers[prototypes]):
            is_own = numbers[prototypes] == number
            own = prototypes[is_own] - np.searchsorted(numbers, number)
            found = shares_of_steps(self.parts[number], own, series, starts[is_own])
            shares.update(zip(prototypes[is_own].tolist(), found, strict=True))
        return Details(shares, {})

    def chunks(self, lengths: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in ``lengths``, grouped so that each group's vectors are few."""
        filters = [branch.filter for branch in self.parts]
        per_step = self.n_channels + max((f.n_shape + f.n_latent) / f.stride for f in filters)
        # A short case costs as much as one window of the widest filter.
        sizes, n_steps = np.maximum(lengths, self.widths.max()), _NUMBERS_PER_CHUNK // per_step
        return by_length(np.arange(len(sizes)), sizes, _CASES_PER_CHUNK, max(int(n_steps), 1))

    def windows(self, cases: SeriesCases, rows: np.ndarray) -> Iterator[Windows]:
        values, lengths = cases.padded(rows).astype(np.float32), cases.lengths[rows]
        return (b.filter.windows(values[:, b.filter.channels], lengths) for b in self.parts)

    @cached_property
    def widths(self) -> np.ndarray:
        return np.array([branch.filter.width for branch in self.parts])[self.branches()]

    @cached_property
    def reads(self) -> np.ndarray:
        """``(branches, channels)``: whether each branch reads each channel."""
        every = np.arange(self.n_channels)
        return np.array([np.isin(every, branch.filter.channels) for branch in self.parts])

    def branches(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.parts)), list(map(len, self.parts)))

    def describe(self, reader: Reader) -> list[State]:
        return [
            {
                "vector": np.append(shape, center),
                "anchor": None if tuple(anchor) == ANYWHERE else tuple(anchor),
                "channels": None if reads.all() else tuple(np.flatnonzero(reads).tolist()),
            }
            for branch, reads in zip(self.parts, self.reads, strict=True)
            for shape, center, anchor in zip(
                branch.shapes, branch.patterns.centers, branch.anchors.tolist(), strict=True
            )
        ]

    def keeping(self, is_kept: np.ndarray) -> Self:
        masks = (is_kept[self.branches() == number] for number in range(len(self.parts)))
        pairs = zip(self.parts, masks, strict=True)
        return self.changed(parts=tuple(branch.keeping(own) for branch, own in pairs if own.any()))

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """It gets a filter of its own, on the channels where it stands out, at every step."""
        assert isinstance(data.cases, SeriesCases)
        tuning, width = SeriesTuning().for_cases(len(data.rows)), segment.stop - segment.start
        view = View(width, channels_of(data, segment, tuning, rng), {})
        size = width / max(width, self.widths.max())
        made, spreads = make_filter(view, size, tuning.latent_dim, data, tuning, rng)
        made = made.changed(stride=1)
        added = Branch.untrained(made, *made.of_segments(data.cases, [segment]), spreads)
        return self.changed(parts=(*self.parts, added))


def _best(branch: Branch, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """``(cases, prototypes)``: distances and starts. With no window, the anchor's first start."""
    winners = nearest_windows(windows, branch.patterns, branch.limits)[1][:, 0]
    by_shape, beyond = distance_parts(windows, branch.patterns, winners)
    unseen = np.minimum(branch.anchors[:, 0], windows.last_starts[:, None])
    starts = np.where(winners < 0, unseen, starts_of(windows, winners))
    return by_shape + np.maximum(beyond, 0), starts


def _places(branch: Branch, windows: Windows, radii: np.ndarray) -> tuple[np.ndarray, ...]:
    """The case, prototype, start and distance of every window that matches."""
    cases, numbers = np.nonzero(windows.starts >= 0)
    starts, (firsts, lasts) = windows.starts[cases, numbers][:, None], branch.anchors.T
    table = all_distances(windows, (cases, numbers), branch.patterns)
    # The best window has its exact distance, and may stand in for an anchor that the case lacks.
    distances, best_starts = _best(branch, windows)
    is_best = starts == best_starts[cases]
    table = np.where(is_best, distances[cases], np.maximum(table, distances[cases] + 1e-6))
    at, found = np.nonzero((is_best | ((firsts <= starts) & (starts <= lasts))) & (table < radii))
    return cases[at], found, starts[at, 0], table[at, found]
