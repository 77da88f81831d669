"""Numeric cases: their checks, their lengths and their scaled batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from protoseq.limits import MAX_CASE_LENGTH, check_limit
from protoseq.sequences.containers.cells import refuse_text_in_cases
from protoseq.sequences.series.scaling import TAMED, WILD

_VALUES_PER_SCAN = 2_000_000
# In standard deviations. Squares of larger values would overflow float32.
_CLIP = 1e6


@dataclass(frozen=True)
class SeriesCases:
    """Series in the user's units, scaled a batch at a time so that ``source`` is never copied."""

    source: Any  # (n_cases, n_channels, n_steps), or a list of (n_channels, n_steps)
    lengths: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    ids: Sequence[Any] | None = None
    channel_names: tuple[str, ...] | None = None
    reach: np.ndarray | None = None  # None for a format 1 model

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def n_channels(self) -> int:
        return len(self.center)

    def values(self, case: int) -> np.ndarray:
        """A float64 copy of one case without its padding, ``(n_channels, n_steps)``."""
        return np.array(self.source[case][:, : self.lengths[case]], dtype=np.float64)

    def padded(self, cases: np.ndarray) -> np.ndarray:
        """Scaled values, ``(len(cases), n_channels, longest)``; gaps and padding are NaN."""
        if not isinstance(self.source, np.ndarray):
            return self.slices(cases, np.zeros_like(cases), self.lengths[cases])
        width = int(self.lengths[cases].max())
        return self._scaled(np.ascontiguousarray(self.source[cases, :, :width], dtype=np.float64))

    def slices(self, cases: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Like ``padded``, for one slice of each case."""
        batch = np.full((len(cases), self.n_channels, max(1, (stops - starts).max())), np.nan)
        for row, case, start, stop in zip(batch, cases, starts, stops, strict=True):
            row[:, : stop - start] = self.source[case][:, start:stop]
        return self._scaled(batch)

    def _scaled(self, batch: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            batch -= self.center[:, None]
            batch /= self.scale[:, None]
        if self.reach is None:
            return np.clip(batch, -_CLIP, _CLIP, out=batch)
        furthest = max(np.fmax.reduce(batch, axis=None), -np.fmin.reduce(batch, axis=None))
        if furthest > WILD * self.reach.min():
            reach = self.reach[:, None]
            np.copyto(batch, np.sign(batch) * TAMED * reach, where=np.abs(batch) > WILD * reach)
        return batch


def read_series(cases: Any) -> tuple[Any, np.ndarray]:
    """Check numeric cases. Return them with a channel axis, and their unpadded lengths."""
    if isinstance(cases, np.ndarray):
        if 0 in cases.shape[1:]:
            raise ValueError(
                f"Found array with 0 feature(s) (shape={cases.shape}) while a minimum of 1 is "
                "required. Every series needs a step."
            )
        source: Any = cases[:, None, :] if cases.ndim == 2 else cases
    else:
        source = [_read_case(case, position) for position, case in enumerate(cases)]
        _check_channels(source)
    lengths = [_unpadded_lengths(block, first) for first, block in _blocks(source)]
    return source, np.concatenate(lengths)


def _read_case(case: Any, position: int) -> np.ndarray:
    try:
        values = np.asarray(case)
        if values.dtype.kind == "O":
            values = np.where(pd.isna(values), np.nan, values).astype(float)
    except (TypeError, ValueError) as error:
        refuse_text_in_cases([case], first=position)
        raise ValueError(
            f"Case {position} is not an array of numbers with channels of one length. "
            "Pad shorter channels with NaN."
        ) from error
    if values.dtype.kind not in "biuf":
        refuse_text_in_cases([case], first=position)
        raise ValueError(f"Case {position} holds {values.dtype} values. Series are real numbers.")
    if values.ndim not in (1, 2):
        raise ValueError(
            f"Case {position} has shape {values.shape}. Pass (n_steps,) or (n_channels, n_steps)."
        )
    if not values.size:
        raise ValueError(f"Case {position} is an empty series. Remove it.")
    return np.atleast_2d(values)


def _check_channels(source: list[np.ndarray]) -> None:
    for position, case in enumerate(source):
        if len(case) != len(source[0]):
            looks_swapped = len({other.shape[1] for other in source}) == 1
            hint = "The axes look swapped: transpose each case" if looks_swapped else "Shape each"
            raise ValueError(
                f"Case {position} has {len(case)} channels, but case 0 has {len(source[0])}. "
                f"{hint} to (n_channels, n_steps)."
            )


def _blocks(source: Any) -> Iterator[tuple[int, np.ndarray]]:
    if isinstance(source, np.ndarray):
        step = max(1, _VALUES_PER_SCAN // source[0].size)
        for first in range(0, len(source), step):
            yield first, source[first : first + step]
    else:
        for first, case in enumerate(source):
            yield first, case[None]


def _unpadded_lengths(block: np.ndarray, first: int) -> np.ndarray:
    width = block.shape[2]
    check_limit(f"The length of case {first}", width, MAX_CASE_LENGTH, "Cut or downsample it.")
    if np.isfinite(block).all():
        return np.full(len(block), width)
    if np.isinf(block).any():
        case, _, step = np.argwhere(np.isinf(block))[0]
        raise ValueError(
            f"Case {first + case} holds infinity at step {step}. Replace it with a number, or "
            "with NaN to mark a gap."
        )
    observed = ~np.isnan(block).all(axis=1)
    if not observed.any(axis=1).all():
        case = np.argmin(observed.any(axis=1))
        raise ValueError(f"Case {first + case} is all NaN. Remove it or fill in its values.")
    return width - observed[:, ::-1].argmax(axis=1)
