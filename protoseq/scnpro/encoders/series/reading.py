"""From series to the features of their windows, for the matcher and its module alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from protoseq.features.window_features import Kernels, window_features
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.batches import by_length

NUMBERS_PER_CHUNK = 2**21


class WindowReader:
    channels: np.ndarray
    kernels: Kernels
    parts: Any  # the branches

    def chunks(self, lengths: np.ndarray) -> Iterator[np.ndarray]:
        """Positions in ``lengths``, grouped so that each group's features are few."""
        # A short case costs as much as one window of the widest branch.
        sizes = np.maximum(lengths, max(branch.width for branch in self.parts))
        return by_length(np.arange(len(sizes)), sizes, 1_024, self._steps_per_chunk())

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

    def _steps_per_chunk(self) -> int:
        per_step = sum((len(b.center) + len(b.prototypes)) / b.stride for b in self.parts)
        return max(1, int(NUMBERS_PER_CHUNK / per_step))
