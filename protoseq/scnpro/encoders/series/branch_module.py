"""A branch in training."""

import numpy as np
import torch
from torch.nn import functional

from protoseq.scnpro.encoders.series.branch import SPREAD_WEIGHT, TINY, Grid
from protoseq.training.modules import PlainModule


class BranchModule(PlainModule, Grid):
    trained = ("linear", "hidden_in", "hidden_bias", "hidden_out")
    number: int  # among the branches that the fit began with
    width: int
    stride: int
    n_channels: int
    n_taps: int
    groups: torch.Tensor
    shape_share: float
    center: torch.Tensor
    basis: torch.Tensor  # (features, components): fixed, so that training can keep the components
    noise: torch.Tensor  # the spread that training adds to each number of a summary
    linear: torch.Tensor  # (components, dims)
    hidden_in: torch.Tensor
    hidden_bias: torch.Tensor
    hidden_out: torch.Tensor
    prototypes: torch.Tensor  # the summary of each one's segment
    anchors: torch.Tensor  # each one's first and last start

    @property
    def vectors(self) -> torch.Tensor:
        """The prototypes'. They follow the map as it trains."""
        return self(self.prototypes)

    def summarise(self, features: np.ndarray) -> torch.Tensor:
        """All that training leaves unchanged about windows: their shape, then their components."""
        given = torch.from_numpy(features).to(self.basis)
        size = self.n_channels * self.n_taps
        outline, spreads = given[..., :size], given[..., size : size + self.n_channels]
        shape = [outline * size**-0.5, spreads * (SPREAD_WEIGHT * self.n_channels**-0.5)]
        return torch.cat([*shape, (given - self.center) @ self.basis], dim=-1)

    def forward(self, summaries: torch.Tensor) -> torch.Tensor:
        """The vectors of some summaries."""
        shape, components = summaries.tensor_split([self.n_shape], dim=-1)
        latent = components @ self.linear
        if len(self.hidden_bias):
            hidden = functional.linear(components, self.hidden_in.T, self.hidden_bias).relu_()
            latent = latent + hidden @ self.hidden_out
        squares = torch.linalg.vector_norm(latent, dim=-1, keepdim=True).square() + TINY
        scale = squares.rsqrt() * (1 - self.shape_share) ** 0.5
        return torch.cat([shape * self.shape_share**0.5, latent * scale], dim=-1)

    @torch.no_grad()
    def distances(self, summaries: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
        """``(cases, windows, vectors)``."""
        found = self(summaries)
        lengths = torch.linalg.vector_norm(found, dim=2, keepdim=True).square_()
        return functional.linear(found, -2 * vectors, vectors.square().sum(dim=1)).add_(lengths)
