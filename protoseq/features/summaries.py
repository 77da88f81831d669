"""The window features that older stored models read. Nothing fits these any more.

They are a window's outline, level and texture. New models use ``window_features`` instead.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from protoseq.state import Shapes, Value, require, require_whole

_TAPS = 9
# In training standard deviations. It keeps the noise in a flat window from looking like a shape.
_SPREAD_FLOOR = 0.03


@dataclass(frozen=True, eq=False, repr=False)
class WindowSummary(Value):
    """Standardised features of every window, each read from that window's observed steps alone."""

    width: int
    stride: int
    n_taps: int
    dilations: tuple[int, ...]
    spacing: int  # between the places where kernels are read
    kernels: np.ndarray  # (dilations, taps times channels and then a threshold, kernels)
    center: np.ndarray
    gain: np.ndarray

    @property
    def n_channels(self) -> int:
        return (self.kernels.shape[1] - 1) // _TAPS

    def check(self) -> None:
        for name in ("width", "stride", "n_taps", "spacing"):
            require_whole(name, getattr(self, name), 1)
        for dilation in self.dilations:
            require_whole("a dilation", dilation, 1)
        require(self.stride % self.spacing == 0, "spacing does not divide stride")
        shapes = Shapes()
        shapes.floats("kernels", self.kernels, len(self.dilations), None, "kernels")
        require(self.kernels.shape[1] % _TAPS == 1, "kernels have the wrong number of taps")
        size = self.n_channels * (self.n_taps + 2) + len(self.dilations) * shapes["kernels"]
        shapes.floats("center", self.center, size)
        shapes.floats("gain", self.gain, size)

    def summarise(self, values: np.ndarray) -> np.ndarray:
        """``(cases, channels, steps)``, at least one window long, to ``(cases, windows, n)``."""
        parts = self._outline_and_level(values)
        size = sum(part.shape[2] for part in parts)
        for dilation, kernels in zip(self.dilations, self.kernels, strict=True):
            if (_TAPS - 1) * dilation < self.width:
                parts.append(self._texture(values, kernels, dilation))
            else:
                # A kernel that is wider than the window says what it says on average.
                usual = self.center[size : size + kernels.shape[1]]
                parts.append(np.broadcast_to(usual, (*parts[0].shape[:2], len(usual))))
            size += kernels.shape[1]
        features = np.concatenate(parts, axis=2)
        features -= self.center
        features *= self.gain
        return features

    def _outline_and_level(self, values: np.ndarray) -> list[np.ndarray]:
        """Each channel's z-normalised outline, mean and log spread."""
        windows = sliding_window_view(values, self.width, axis=2)[:, :, :: self.stride]
        centred = windows.transpose(0, 2, 1, 3).reshape(-1, self.width).copy()
        taps = np.arange(self.width) * self.n_taps // self.width
        pooling = np.eye(self.n_taps, dtype=values.dtype)[taps]
        per_tap, is_gap = pooling.sum(axis=0, keepdims=True), np.zeros((), bool)
        if np.isnan(values).any():
            is_gap = np.isnan(centred)
            per_tap, centred[is_gap] = ~is_gap @ pooling, 0
        count = per_tap.sum(axis=1).clip(min=1)
        mean = centred.sum(axis=1) / count
        centred -= mean[:, None]
        centred[is_gap] = 0
        spread = np.sqrt(np.einsum("ij,ij->i", centred, centred) / count + _SPREAD_FLOOR**2)
        outline = centred @ pooling / per_tap.clip(min=1) / spread[:, None]
        shape = len(values), windows.shape[2], -1
        return [part.reshape(shape) for part in (outline, mean, np.log(spread))]

    def _texture(self, values: np.ndarray, kernels: np.ndarray, dilation: int) -> np.ndarray:
        """The mean soft response, from -1 to 1, of one dilation's kernels in every window."""
        span = (_TAPS - 1) * dilation + 1
        taps = sliding_window_view(values, span, axis=2)[:, :, :: self.spacing, ::dilation]
        # Places come first, so that the running totals below add whole rows.
        inputs = taps.transpose(2, 0, 3, 1).reshape(-1, len(kernels) - 1)
        responses = np.clip(inputs @ kernels[:-1] + kernels[-1], -1, 1)
        is_read = ~np.isnan(responses[:, :1])
        responses[~is_read[:, 0]] = 0
        firsts = np.arange(0, values.shape[2] - self.width + 1, self.stride) // self.spacing
        stops = firsts + (self.width - span) // self.spacing + 1

        def window_sums(rows: np.ndarray) -> np.ndarray:
            totals = np.zeros((taps.shape[2] + 1, len(values), rows.shape[1]))
            np.cumsum(rows.reshape(totals[1:].shape), axis=0, dtype=float, out=totals[1:])
            return totals[stops] - totals[firsts]

        rates = window_sums(responses) / window_sums(is_read).clip(min=1)
        return rates.transpose(1, 0, 2).astype(values.dtype)
