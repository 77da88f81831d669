"""Run a matcher over many cases in chunks of bounded size."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch

from protoseq.scnpro.encoders.base import Found
from protoseq.scnpro.encoders.sphere.branch import Inputs, Windows, read_segments, read_steps
from protoseq.scnpro.encoders.sphere.matching import nearest_windows
from protoseq.scnpro.segments import (
    Segment,
    count_windows,
)
from protoseq.sequences.reader import Cases
from protoseq.training.batches import by_length
from protoseq.training.feeds import Feed
from protoseq.training.modules import to_numpy

if TYPE_CHECKING:
    from protoseq.scnpro.encoders.sphere.matcher import SphereMatcher

NUMBERS_PER_CHUNK = 2**21
_MAX_CASES_PER_CHUNK = 1_024
_LARGE_BLOCK = 30 * 2**20
_MAX_CACHED_NUMBERS = 100_000_000

# Squared distances and starts, each (cases, prototypes).
_Found = tuple[torch.Tensor, torch.Tensor]


class Scanner(Feed):
    """A matcher's inputs for any rows of ``cases``."""

    def __init__(self, matcher: "SphereMatcher", cases: Cases) -> None:
        self.matcher, self.cases, self.lengths = matcher, cases, cases.lengths
        self._cached: dict[int, Windows] = {}
        # Freeing one large block makes glibc keep such memory, where it would otherwise return
        # every chunk's temporaries to the system and fault them in again.
        np.empty(_LARGE_BLOCK, dtype=np.uint8)

    def cache_summaries(self) -> None:
        """Keep as many branches' untrained features as fit in a fixed budget, widest first."""
        room, longest = _MAX_CACHED_NUMBERS, int(self.cases.lengths.max())
        for branch, encoder in sorted(enumerate(self.matcher.encoders), key=lambda e: -e[1].width):
            if encoder.n_cacheable():
                shape = (len(self.cases), self._n_windows(branch, longest), encoder.n_cacheable())
                room -= shape[0] * shape[1] * shape[2]
                if room >= 0:
                    self._cached[branch] = self._summarise_all(branch, shape)

    def inputs(
        self, rows: np.ndarray, training: bool = False, branches: list[int] | None = None
    ) -> Inputs:
        branches = list(range(len(self.matcher.encoders))) if branches is None else branches
        windows: dict[int, Windows] = {}
        ngrams = None
        if missing := [branch for branch in branches if branch not in self._cached]:
            steps = read_steps(self.cases, rows, self.matcher.like)
            windows, ngrams = self.matcher.prepare(steps, missing)
        index = torch.from_numpy(rows).to(self.matcher.like.device)
        for branch in set(branches) - set(missing):
            count = self._n_windows(branch, int(self.cases.lengths[rows].max()))
            parts = (part[:, :count].index_select(0, index) for part in self._cached[branch])
            windows[branch] = Windows(*parts)
        return Inputs({branch: windows[branch] for branch in branches}, ngrams)

    def chunks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in ``rows``, grouped so that each group's encoding is small."""
        # A short case costs as much as one window of the widest branch.
        sizes = np.maximum(self.cases.lengths[rows], max(e.width for e in self.matcher.encoders))
        return by_length(np.arange(len(rows)), sizes, _MAX_CASES_PER_CHUNK, self._steps_per_chunk())

    @torch.no_grad()
    def matches(
        self, rows: np.ndarray, vectors: list[torch.Tensor] | None = None
    ) -> Iterator[tuple[np.ndarray, Found]]:
        """For each chunk: its positions in ``rows``, and its matches."""
        vectors = list(self.matcher.vectors) if vectors is None else vectors
        for chunk in self.chunks(rows):
            if len(chunk) == 1 and self.cases.lengths[rows[chunk[0]]] > 4 * self._steps_per_chunk():
                found = [
                    self._match_in_pieces(rows[chunk[0]], *pair) for pair in enumerate(vectors)
                ]
            else:
                found = self._match(self.inputs(rows[chunk]), vectors)
            distances, starts = (torch.cat(parts, dim=1) for parts in zip(*found, strict=True))
            yield chunk, Found(to_numpy(distances.neg_().exp_()), to_numpy(starts))

    def similarities(
        self, rows: np.ndarray, vectors: list[torch.Tensor] | None = None
    ) -> np.ndarray:
        """``(len(rows), n_prototypes)`` in float32, for training."""
        n_prototypes = sum(map(len, self.matcher.vectors if vectors is None else vectors))
        table = np.empty((len(rows), n_prototypes), dtype=np.float32)
        for chunk, (similarities, *_) in self.matches(rows, vectors):
            table[chunk] = similarities
        return table

    def _steps_per_chunk(self) -> int:
        return int(NUMBERS_PER_CHUNK / max(e.numbers_per_step() for e in self.matcher.encoders))

    def _match(self, inputs: Inputs, vectors: list[torch.Tensor]) -> list[_Found]:
        found = []
        for latent, windows, prototypes in zip(
            self.matcher.encode(inputs), inputs.windows.values(), vectors, strict=True
        ):
            distances, winners = nearest_windows(latent, windows.valid, prototypes)
            found.append((distances, windows.starts.gather(1, winners)))
        return found

    def _match_in_pieces(self, case: int, branch: int, prototypes: torch.Tensor) -> _Found:
        """Windows are local, so a long case can be read in overlapping pieces."""
        encoder, length = self.matcher.encoders[branch], int(self.cases.lengths[case])
        hop = encoder.stride * max(1, self._steps_per_chunk() // encoder.stride)
        found = []
        for first in range(0, max(length - encoder.width, 0) + 1, hop):
            piece = Segment(case, first, min(first + hop + encoder.width, length))
            steps = read_segments(self.cases, [piece], self.matcher.like)
            ((distances, starts),) = self._match(
                self.matcher.prepare(steps, [branch]), [prototypes]
            )
            found.append((distances, starts + first))
        distances, starts = (torch.cat(parts) for parts in zip(*found, strict=True))
        best = distances.min(dim=0, keepdim=True)
        return best.values, starts.gather(0, best.indices)

    def _n_windows(self, branch: int, length: int) -> int:
        encoder = self.matcher.encoders[branch]
        return int(count_windows(length, encoder.width, encoder.stride))

    def _summarise_all(self, branch: int, shape: tuple[int, int, int]) -> Windows:
        like = self.matcher.like
        whole = Windows(
            like.new_zeros(shape[:2], dtype=torch.int64),
            like.new_zeros(shape[:2], dtype=torch.bool),
            like.new_zeros(shape),
        )
        for rows in self.chunks(np.arange(len(self.cases))):
            windows = self.inputs(rows, branches=[branch]).windows[branch]
            for target, part in zip(whole, windows, strict=True):
                target[rows, : part.shape[1]] = part
        return whole
