"""Run a matcher over many cases in chunks of bounded size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from protoseq.scnpro.encoders.sphere.branch import Inputs, read_segments, read_steps
from protoseq.scnpro.encoders.sphere.matching import nearest_windows
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.training.batches import by_length
from protoseq.training.feeds import Feed
from protoseq.training.modules import to_numpy

NUMBERS_PER_CHUNK = 2**21
_MAX_CASES_PER_CHUNK = 1_024

# Squared distances and starts, each (cases, prototypes).
_Found = tuple[torch.Tensor, torch.Tensor]


class Scanner(Feed):
    """A matcher's inputs for any rows of ``cases``."""

    def __init__(self, matcher: Any, cases: Cases) -> None:
        self.matcher, self.cases, self.lengths = matcher, cases, cases.lengths

    def inputs(self, rows: np.ndarray) -> Inputs:
        return self.matcher.prepare(read_steps(self.cases, rows, self.matcher.like))

    def chunks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in ``rows``, grouped so that each group's encoding is small."""
        # A short case costs as much as one window of the widest branch.
        sizes = np.maximum(self.cases.lengths[rows], max(e.width for e in self.matcher.encoders))
        return by_length(np.arange(len(rows)), sizes, _MAX_CASES_PER_CHUNK, self._steps_per_chunk())

    @torch.no_grad()
    def matches(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For each chunk: its positions in ``rows``, and its matches' distances and starts."""
        vectors = list(self.matcher.vectors)
        for chunk in self.chunks(rows):
            if len(chunk) == 1 and self.cases.lengths[rows[chunk[0]]] > 4 * self._steps_per_chunk():
                found = [
                    self._match_in_pieces(rows[chunk[0]], *pair) for pair in enumerate(vectors)
                ]
            else:
                found = self._match(self.inputs(rows[chunk]), vectors)
            distances, starts = (torch.cat(parts, dim=1) for parts in zip(*found, strict=True))
            yield chunk, to_numpy(distances), to_numpy(starts)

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
