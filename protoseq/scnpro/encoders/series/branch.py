"""The windows of one width: their map to vectors, and the prototypes among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from protoseq.features.window_features import Kernels, Reading
from protoseq.limits import MAX_CASE_LENGTH
from protoseq.scnpro.encoders.series.windows import grid
from protoseq.state import Shapes, Weights, require, require_whole

# Doubling a window's spread moves it about as far as a correlation of 0.97 does.
SPREAD_WEIGHT = 0.35
TINY = 1e-6


class Grid:
    """Which windows a branch reads, and what it reads from them."""

    width: int
    stride: int
    n_channels: int
    n_taps: int
    groups: Any

    @property
    def reading(self) -> Reading:
        return Reading(self.width, self.n_taps, np.array(self.groups.tolist(), bool))

    @property
    def n_shape(self) -> int:
        """How many numbers of a summary are its shape."""
        return self.n_channels * (self.n_taps + 1)

    def starts(self, lengths: np.ndarray) -> np.ndarray:
        return grid(lengths, self.width, self.stride)

    def last_starts(self, lengths: np.ndarray) -> np.ndarray:
        return np.maximum(lengths - self.width, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Branch(Weights, Grid):
    """A window's vector is its shape beside a learned direction, each with a fixed share.

    The distance is the squared one between vectors. So no training can make two unlike shapes
    a perfect match.
    """

    number: int  # among the branches that the fit began with
    width: int
    stride: int
    n_channels: int
    n_taps: int
    groups: np.ndarray
    shape_share: float
    center: np.ndarray
    basis: np.ndarray  # (features, components): fixed, so that training can keep the components
    noise: np.ndarray  # the spread that training adds to each number of a summary
    linear: np.ndarray  # (components, dims)
    hidden_in: np.ndarray
    hidden_bias: np.ndarray
    hidden_out: np.ndarray
    prototypes: np.ndarray  # the summary of each one's segment
    anchors: np.ndarray  # each one's first and last start

    def check(self) -> None:
        for name in ("width", "stride", "n_channels", "n_taps"):
            require_whole(name, getattr(self, name), 1, MAX_CASE_LENGTH + 1)
        require(0 <= self.shape_share <= 1, "the share of the shape is not from 0 to 1")
        shapes = Shapes()
        shapes.flags("groups", self.groups, None)
        shapes.floats("center", self.center, "features")
        shapes.floats("basis", self.basis, "features", "components")
        shapes.floats("linear", self.linear, "components", "dims")
        shapes.floats("hidden_in", self.hidden_in, "components", "hidden")
        shapes.floats("hidden_bias", self.hidden_bias, "hidden")
        shapes.floats("hidden_out", self.hidden_out, "hidden", "dims")
        size = self.n_shape + shapes["components"]
        shapes.floats("noise", self.noise, size)
        shapes.floats("prototypes", self.prototypes, "prototypes", size)
        shapes.indices("anchors", self.anchors, "prototypes", 2, below=2**31)

    def check_kernels(self, kernels: Kernels) -> None:
        Shapes().flags("groups", self.groups, len(kernels.dilations))
        require((kernels.reach()[self.groups] < self.width).all(), "a kernel is too wide")
        n_texture = self.groups.sum() * kernels.weights.shape[2]
        Shapes().floats("center", self.center, self.n_channels * (self.n_taps + 2) + n_texture)

    @cached_property
    def vectors(self) -> np.ndarray:
        """The prototypes'."""
        shape, components = np.hsplit(self.prototypes, [self.n_shape])
        hidden = np.maximum(components @ self.hidden_in + self.hidden_bias, 0)
        latent = components @ self.linear + hidden @ self.hidden_out
        squares = np.square(latent).sum(axis=1, keepdims=True) + TINY
        scale = (1 - self.shape_share) ** 0.5 / np.sqrt(squares)
        return np.hstack([shape * self.shape_share**0.5, latent * scale])


def summarise(branch: Any, features: np.ndarray) -> np.ndarray:
    """All that training leaves unchanged about windows: their shape, then their components."""
    size = branch["n_channels"] * branch["n_taps"]
    outline, spreads = features[:, :size], features[:, size : size + branch["n_channels"]]
    shape = [outline * size**-0.5, spreads * (SPREAD_WEIGHT * branch["n_channels"] ** -0.5)]
    return np.hstack([*shape, (features - branch["center"]) @ branch["basis"]])
