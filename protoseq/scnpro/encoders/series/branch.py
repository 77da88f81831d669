"""A filter with its prototypes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.series.filters import Filter
from protoseq.scnpro.encoders.series.searching import Patterns
from protoseq.state import Shapes, State, Weights, require

# A reach is a little wider than it need be, so that rounding never leaves a prototype outside it.
_SLACK = 1.001
_PER_PROTOTYPE = ("shapes", "latents", "shifts", "anchors")


@dataclass(frozen=True, eq=False, repr=False)
class Branch(Weights):
    """A window's shape is compared with the prototype's own, which training never changes.

    Its latent vector is compared with the prototype's *center*, which training shifts towards
    what the prototype's matches have in common. Only what lies beyond the prototype's own distance
    from that center counts. So a prototype matches itself perfectly, and no unlike shape does.
    """

    filter: Filter
    shapes: np.ndarray  # of each prototype's segment
    latents: np.ndarray
    shifts: np.ndarray
    anchors: np.ndarray  # each one's first and last start
    spreads: np.ndarray  # of the latent vectors of training windows, for the noise in training

    @classmethod
    def untrained(
        cls, filter: Filter, shapes: np.ndarray, latents: np.ndarray, spreads: np.ndarray
    ) -> Self:
        anchors = np.tile(ANYWHERE, (len(shapes), 1))
        return cls(filter, shapes, latents, np.zeros_like(latents), anchors, spreads)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return super().from_state(state | {"filter": Filter.from_state(state["filter"])})

    def to_state(self) -> State:
        return super().to_state() | {"filter": self.filter.to_state()}

    def __len__(self) -> int:
        return len(self.anchors)

    def check(self) -> None:
        shapes = Shapes(dims=self.filter.n_latent)
        shapes.indices("anchors", self.anchors, "prototypes", 2, below=2**31)
        require(len(self), "a filter has no prototype")
        shapes.floats("shapes", self.shapes, "prototypes", self.filter.n_shape)
        for name in ("latents", "shifts"):
            shapes.floats(name, getattr(self, name), "prototypes", "dims")
        shapes.floats("spreads", self.spreads, "dims")

    @cached_property
    def patterns(self) -> Patterns:
        return self.patterns_at(self.shifts)

    def patterns_at(self, shifts: np.ndarray) -> Patterns:
        centers = self.filter.at_length(self.latents + shifts)
        reaches = np.float32(_SLACK) * np.square(self.latents - centers).sum(axis=1)
        return Patterns(self.shapes, centers, reaches)

    @cached_property
    def limits(self) -> np.ndarray:
        """The anchors, as the search takes them."""
        return np.ascontiguousarray(self.anchors.T[None], np.int32)

    def keeping(self, kept: np.ndarray) -> Self:
        return self.changed(**{name: getattr(self, name)[kept] for name in _PER_PROTOTYPE})
