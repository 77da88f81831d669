"""Windows of a batch of cases, and what every encoder of windows offers."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from protoseq.sequences.reader import Cases
from protoseq.training.modules import PlainModule


class Segment(NamedTuple):
    case: int
    start: int
    stop: int


class Steps(NamedTuple):
    """Padded cases: ``(cases, channels, steps)`` with NaN, or ``(cases, steps)`` token numbers."""

    values: torch.Tensor
    lengths: torch.Tensor


class Windows(NamedTuple):
    """``(cases, windows)`` places, and whatever part of their encoding is never trained."""

    starts: torch.Tensor
    valid: torch.Tensor
    features: torch.Tensor


class Embedded(NamedTuple):
    """A batch's distinct n-gram vectors, and which of them end at each ``(case, step, order)``."""

    vectors: torch.Tensor
    places: torch.Tensor


class Encoder(PlainModule):
    """Maps each window of one width to a vector, reading nothing outside that window."""

    kind: str
    width: int
    stride: int

    def prepare(self, steps: Steps) -> Windows:
        raise NotImplementedError

    def numbers_per_step(self) -> float:
        """About how many numbers are alive at once for each step of input."""
        raise NotImplementedError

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

    def at_least_one_window(self, values: torch.Tensor) -> torch.Tensor:
        missing = self.width - values.shape[-1]
        return functional.pad(values, (0, missing), value=torch.nan) if missing > 0 else values


def count_windows(lengths: Any, width: int, stride: int) -> Any:
    return -(-np.maximum(lengths - width, 0) // stride) + 1


def window_starts(numbers: Any, lengths: Any, width: int, stride: int) -> Any:
    """Where the windows with these numbers start.

    They start every ``stride`` steps, and the last is moved back to end with its case. A case
    shorter than ``width`` has one window, cut short.
    """
    return np.minimum(numbers * stride, np.maximum(lengths - width, 0))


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
