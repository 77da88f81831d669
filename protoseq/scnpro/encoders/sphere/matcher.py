"""The stored form of the convolution and of format 1. It predicts through its torch module."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from protoseq.limits import MAX_CASE_LENGTH
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Found, Matcher, Places
from protoseq.scnpro.encoders.slices import places_by_slices
from protoseq.scnpro.encoders.sphere.module import SphereModule
from protoseq.scnpro.encoders.sphere.scanning import Scanner
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader, SeriesReader
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import Shapes, State, require, require_whole
from protoseq.training.modules import to_numpy


@dataclass(frozen=True, eq=False, repr=False)
class SphereMatcher(Matcher):
    """A branch and its prototypes for each filter size. Distances are squared ones."""

    kind, needs_torch = "sphere", True
    radius: float
    table: State | None
    encoders: list[State]
    vectors: list[np.ndarray]
    device: str = field(default="cpu", metadata={"is_stored": False})

    def __len__(self) -> int:
        return sum(map(len, self.vectors))

    def check(self) -> None:
        require(len(self.encoders) == len(self.vectors) > 0, "its branches lack prototypes")
        for branch, vectors in zip(self.encoders, self.vectors, strict=True):
            Shapes().floats("vectors", vectors, None, None)
            require(len(vectors), "a branch has no prototype")
            for name in ("width", "stride"):
                require_whole(name, branch[name], 1, MAX_CASE_LENGTH + 1)

    def check_reader(self, reader: Reader) -> None:
        """Torch checks every shape and index that it reads, so one trial case finds the rest."""
        # Long enough for several windows, as a single one would broadcast against any number.
        length, trial = 3 * int(self.widths().max()) + 2, np.zeros(1, int)
        require((self.table is None) == isinstance(reader, SeriesReader), "it reads other input")
        cases: Any
        if isinstance(reader, SeriesReader):
            values = np.zeros((1, len(reader.center), length))
            cases = SeriesCases(values, trial + length, reader.center, reader.scale)
        else:
            assert self.table is not None
            n_rows, n_keys = self.table["n_token_rows"], len(self.table["keys"])
            require_whole("n_token_rows", n_rows, 2)
            require_whole("order", self.table["order"], 1, 16)
            Shapes().floats("the table", self.table["vectors"], n_rows + n_keys, None)
            cases = reader.vocabulary.encode([reader.vocabulary.tokens[:1] * length])
        try:
            require(np.isfinite(self.distances(cases, trial)).all(), "its map is not finite")
        except RuntimeError as error:
            raise ValueError(f"The model is damaged: {error}") from error

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        for chunk, distances, starts in Scanner(self._module, cases).matches(rows):
            yield chunk, Found(distances, starts, self.widths())

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        return places_by_slices(self, cases, radii, self.widths(), self._of_branch("stride"))

    def widths(self) -> np.ndarray:
        return self._of_branch("width")

    def branches(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.vectors)), [len(v) for v in self.vectors])

    def describe(self, reader: Reader) -> list[State]:
        return [{"vector": vector} for own in self.vectors for vector in own.astype(np.float64)]

    def keeping(self, is_kept: np.ndarray) -> Self:
        branches = self.branches()
        used = np.unique(branches[is_kept])
        vectors = [self.vectors[b][is_kept[branches == b]] for b in used]
        return self.changed(encoders=[self.encoders[b] for b in used], vectors=vectors)

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """A branch of its own reads every position, so the segment finds itself exactly."""
        width, branches = segment.stop - segment.start, SphereModule(self.to_state()).encoders
        closest = min(branches, key=lambda branch: abs(np.log(branch.width / width)))
        encoders = [*self.encoders, closest.resized(width)]
        module = SphereModule(self.to_state() | {"encoders": encoders})
        vector = to_numpy(module.encode_segments(data.cases, -1, [segment]))
        encoders = module.to_state()["encoders"]
        return self.changed(encoders=encoders, vectors=[*self.vectors, vector])

    def on(self, device: str) -> Self:
        return replace(self, device=device)

    def _of_branch(self, name: str) -> np.ndarray:
        return np.array([branch[name] for branch in self.encoders])[self.branches()]

    @cached_property
    def _module(self) -> SphereModule:
        module = SphereModule(self.to_state()).to(self.device).requires_grad_(False)
        module.for_prediction()
        return module
