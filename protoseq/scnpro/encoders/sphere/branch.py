"""Windows of a batch of cases, and the branch that maps those of one width to vectors."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from protoseq.scnpro.encoders.sphere.ngrams import Ngrams
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.modules import PlainModule


class Steps(NamedTuple):
    """Padded cases: ``(cases, channels, steps)`` with NaN, or ``(cases, steps)`` token numbers."""

    values: torch.Tensor
    lengths: torch.Tensor


class Windows(NamedTuple):
    """``(cases, windows)`` places, and whatever part of their encoding is never trained."""

    starts: torch.Tensor
    valid: torch.Tensor
    features: torch.Tensor


class Inputs(NamedTuple):
    """A batch as the matcher reads it: windows by branch number, and n-gram rows for tokens."""

    windows: dict[int, Windows]
    ngrams: Ngrams | None


class Embedded(NamedTuple):
    """A batch's distinct n-gram vectors, and which of them end at each ``(case, step, order)``."""

    vectors: torch.Tensor
    places: torch.Tensor


class Branch(PlainModule):
    """Maps each window of one width to a vector, reading nothing outside that window."""

    kind: str
    width: int
    stride: int

    def prepare(self, steps: Steps) -> Windows:
        raise NotImplementedError

    def numbers_per_step(self) -> float:
        """About how many numbers are alive at once for each step of input."""
        raise NotImplementedError

    def resized(self, width: int) -> State:
        """A branch of this kind for windows of ``width`` steps, at every position."""
        raise NotImplementedError

    def for_prediction(self) -> None:
        self.double()

    def place(self, steps: Steps) -> tuple[torch.Tensor, torch.Tensor]:
        """The starts of ``window_starts`` for a batch, and which windows hold an observed step."""
        lengths = steps.lengths[:, None]
        last = (lengths - self.width).clamp(min=0)
        grid = torch.arange(0, int(last.max()) + self.stride, self.stride, device=last.device)
        starts, valid = torch.minimum(grid, last), (grid < last + self.stride) & (lengths > 0)
        if steps.values.ndim == 3 and steps.values.isnan().any():
            seen = functional.pad((~steps.values.isnan().all(dim=1)).cumsum(dim=1), (1, 0))
            stops = torch.minimum(starts + self.width, lengths)
            valid &= seen.gather(1, stops) > seen.gather(1, starts)
        return starts, valid


def read_steps(cases: Cases, rows: np.ndarray, like: torch.Tensor) -> Steps:
    return _as_steps(cases.padded(rows), cases.lengths[rows], like)


def read_segments(cases: Cases, segments: list[Segment], like: torch.Tensor) -> Steps:
    """Each segment as a case of its own."""
    rows, starts, stops = np.array(segments).T
    return _as_steps(cases.slices(rows, starts, stops), stops - starts, like)


def _as_steps(values: np.ndarray, lengths: np.ndarray, like: torch.Tensor) -> Steps:
    dtype = like.dtype if values.dtype.kind == "f" else torch.int64
    return Steps(
        torch.from_numpy(values).to(like.device, dtype), torch.from_numpy(lengths).to(like.device)
    )
