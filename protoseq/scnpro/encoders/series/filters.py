"""A filter: the windows of one width on some channels, and the vectors that describe them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protoseq.compiled import kernel
from protoseq.features.sums import dot
from protoseq.features.window_features import Kernels, Reading, window_features
from protoseq.limits import MAX_CASE_LENGTH
from protoseq.scnpro.encoders.series.windows import Windows, observed_starts
from protoseq.scnpro.segments import Segment
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import Shapes, Weights, require, require_whole

# Doubling a window's spread moves it about as far as a correlation of 0.97 does.
SPREAD_WEIGHT = 0.35
TINY = 1e-6
# So many features stay in the processor's cache between being read and being projected.
_FEATURES_PER_CHUNK = 2**17
# Windows are projected so many at a time. BLAS rounds the rows of a partly filled tile in another
# way, which would make a case's result depend on its batch. Every usual tile divides this.
_BLOCK = 96


@dataclass(frozen=True, eq=False, repr=False)
class Filter(Weights):
    """A window has two vectors, each with a fixed share of the distance.

    Its *shape* is its z-normalised outline and its spread. Its *latent* vector is a projection of
    all its features, scaled to a fixed length.
    """

    channels: np.ndarray
    width: int
    stride: int
    n_taps: int
    n_scales: int
    mixes: np.ndarray  # these four are the kernels
    dilations: np.ndarray
    is_slope: np.ndarray
    weights: np.ndarray
    shape_share: float
    center: np.ndarray
    basis: np.ndarray  # (features, latent dimensions and then hidden units)
    # Only a model that 0.2 fitted to 2,000 cases or more has hidden units.
    hidden_bias: np.ndarray
    hidden_out: np.ndarray

    def check(self) -> None:
        for name in ("width", "stride", "n_taps"):
            require_whole(name, getattr(self, name), 1, MAX_CASE_LENGTH + 1)
        require_whole("n_scales", self.n_scales, 0, int(self.width).bit_length())
        require(0 <= self.shape_share <= 1, "the share of the shape is not from 0 to 1")
        shapes = Shapes()
        shapes.indices("channels", self.channels, None, below=2**31)
        require(len(self.channels), "a filter reads no channel")
        self.reading.kernels.check(len(self.channels))
        require((self.reading.kernels.reach() < self.width).all(), "a kernel is too wide")
        shapes.floats("center", self.center, self.reading.size(len(self.channels)))
        shapes.floats("hidden_bias", self.hidden_bias, "hidden")
        shapes.floats("hidden_out", self.hidden_out, "hidden", "dims")
        shapes.floats("basis", self.basis, len(self.center), shapes["dims"] + shapes["hidden"])

    @cached_property
    def reading(self) -> Reading:
        kernels = Kernels(self.mixes, self.dilations, self.is_slope, self.weights)
        return Reading(self.width, self.n_taps, kernels, self.n_scales)

    @property
    def n_shape(self) -> int:
        return len(self.channels) * (self.n_taps + 1)

    @property
    def n_latent(self) -> int:
        return self.hidden_out.shape[1]

    def starts(self, values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Here and below, ``values`` are scaled cases with only this filter's channels."""
        return observed_starts(values, lengths, self.width, self.stride)

    def windows(
        self, values: np.ndarray, lengths: np.ndarray, starts: np.ndarray | None = None
    ) -> Windows:
        starts = self.starts(values, lengths) if starts is None else starts
        shapes = np.empty((*starts.shape, self.n_shape), np.float32)
        latents = np.empty((*starts.shape, self.n_latent), np.float32)
        n_windows = _BLOCK * max(_FEATURES_PER_CHUNK // len(self.center) // _BLOCK, 1)
        n_cases = max(n_windows // starts.shape[1], 1)
        for first in range(0, len(starts), n_cases):
            rows = slice(first, first + n_cases)
            for window in range(0, starts.shape[1], n_windows):
                own = rows, slice(window, window + n_windows)
                features = window_features(values[rows], lengths[rows], starts[own], self.reading)
                shapes[own], latents[own] = self.vectors(features)
        return Windows.of(shapes, latents, starts, lengths - self.width)

    def vectors(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shapes and latent vectors of some features."""
        flat = features.reshape(-1, len(self.center))
        latents = _centered_blocks(flat, self.center) @ self.basis
        if len(self.hidden_bias):
            latents, hidden = np.split(latents, [self.n_latent], axis=2)
            latents = latents + np.maximum(hidden + self.hidden_bias, 0) @ self.hidden_out
        latents = self.at_length(latents.reshape(len(latents) * _BLOCK, self.n_latent)[: len(flat)])
        shapes = features[..., : self.n_shape] * self._shape_scales
        return shapes, latents.reshape(*features.shape[:-1], self.n_latent)

    def at_length(self, latents: np.ndarray) -> np.ndarray:
        latents = np.ascontiguousarray(latents, np.float32)
        return _at_length(latents, np.float32(1 - self.shape_share))

    def of_slices(self, slices: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shapes and latent vectors of single windows, ``(slices, channels, steps)``."""
        windows = self.windows(slices, widths, np.zeros((len(slices), 1), int))
        return windows.shapes[:, 0], windows.latents[:, 0]

    def of_segments(
        self, cases: SeriesCases, segments: list[Segment]
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, starts, stops = np.array(segments).T
        return self.of_slices(cases.slices(rows, starts, stops)[:, self.channels], stops - starts)

    @cached_property
    def _shape_scales(self) -> np.ndarray:
        return self.shape_share**0.5 * shape_scales(len(self.channels), self.n_taps)


def shape_scales(n_channels: int, n_taps: int) -> np.ndarray:
    """For outlines and log spreads, so that unrelated shapes are about 2 apart."""
    scales = np.array([n_taps**-0.5, SPREAD_WEIGHT]) * n_channels**-0.5
    return np.repeat(scales, [n_channels * n_taps, n_channels]).astype(np.float32)


@kernel
def _centered_blocks(features: np.ndarray, center: np.ndarray) -> np.ndarray:
    """``(blocks, _BLOCK, features)``, with zeros after the last row."""
    rows = np.empty((-(-len(features) // _BLOCK) * _BLOCK, len(center)), np.float32)
    for n in range(len(features)):
        for k in range(len(center)):
            rows[n, k] = features[n, k] - center[k]
    rows[len(features) :] = 0
    return rows.reshape(len(rows) // _BLOCK, _BLOCK, len(center))


@kernel
def _at_length(vectors: np.ndarray, square: np.float32) -> np.ndarray:
    scaled = np.empty_like(vectors)
    for n in range(len(vectors)):
        factor = np.sqrt(square / (dot(vectors[n], vectors[n]) + np.float32(TINY)))
        for k in range(vectors.shape[1]):
            scaled[n, k] = vectors[n, k] * factor
    return scaled
