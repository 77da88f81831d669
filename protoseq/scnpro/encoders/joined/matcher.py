"""Each fit's prototypes under that fit's own matcher, one after the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from protoseq.explanations.match_sum import Details
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Found, Matcher, Places
from protoseq.scnpro.encoders.registry import matcher_from_state
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader
from protoseq.state import State, require
from protoseq.training.batches import in_chunks

_NUMBERS_PER_CHUNK = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class JoinedMatcher(Matcher):
    kind = "joined"
    parts: tuple[Matcher, ...]

    @classmethod
    def of(cls, old: Matcher, new: Matcher) -> Self:
        return cls((*old.parts, new) if isinstance(old, JoinedMatcher) else (old, new))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(map(matcher_from_state, state["parts"])))

    def to_state(self) -> State:
        return {"kind": self.kind, "parts": [part.to_state() for part in self.parts]}

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def check(self) -> None:
        require(self.parts, "it has no matcher")

    def check_reader(self, reader: Reader) -> None:
        for part in self.parts:
            part.check_reader(reader)

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        for chunk in in_chunks(len(rows), _NUMBERS_PER_CHUNK // len(self)):
            kinds = (np.float64, np.int32, np.int32, bool)
            tables = [np.zeros((len(chunk), len(self)), kind) for kind in kinds]
            for part, own in self._slices:
                for places, found in part.scan(cases, rows[chunk]):
                    for table, values in zip(tables, found, strict=True):
                        table[places, own] = False if values is None else values
            yield chunk, Found(*tables)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        for part, own in self._slices:
            for found in part.places(cases, radii[own]):
                yield found._replace(prototypes=found.prototypes + own.start)

    def branches(self) -> np.ndarray:
        numbers = [part.branches() + own.start for part, own in self._slices]
        return np.unique(np.concatenate(numbers), return_inverse=True)[1]

    def describe(self, reader: Reader) -> list[State]:
        return [fields for part in self.parts for fields in part.describe(reader)]

    def describe_all(self) -> State:
        return self.parts[0].describe_all()

    def details(
        self, cases: Cases, row: int, prototypes: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> Details:
        whole = Details({}, {})
        for part, own in self._slices:
            is_own = (own.start <= prototypes) & (prototypes < own.stop)
            numbers = prototypes[is_own] - own.start
            found = part.details(cases, row, numbers, starts[is_own], stops[is_own])
            whole.shares.update({own.start + n: value for n, value in found.shares.items()})
        return whole

    def keeping(self, is_kept: np.ndarray) -> Self:
        kept = (part.keeping(is_kept[own]) for part, own in self._slices if is_kept[own].any())
        return self.changed(parts=tuple(kept))

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        return self.changed(parts=(*self.parts[:-1], self.parts[-1].adding(data, segment, rng)))

    @cached_property
    def _slices(self) -> list[tuple[Matcher, slice]]:
        """Each part, with the numbers of its prototypes."""
        ends = np.cumsum([len(part) for part in self.parts]).tolist()
        return [
            (own, slice(end - len(own), end)) for own, end in zip(self.parts, ends, strict=True)
        ]
