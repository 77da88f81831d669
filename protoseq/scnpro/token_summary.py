"""The default encoder for tokens: a learned map of the sum of a window's n-gram vectors."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from protoseq.scnpro.windows import Encoder, Steps, Windows
from protoseq.training.modules import State

BIAS = 0.3


class RunningSums(NamedTuple):
    """Sums of n-gram vectors, ``(cases, steps + 1, dims)``, shared by windows of every width."""

    ended_before: torch.Tensor
    begun_before: torch.Tensor
    embedded: torch.Tensor

    @classmethod
    def of(cls, embedded: torch.Tensor) -> "RunningSums":
        by_order = embedded.unbind(dim=2)
        ended = functional.pad(sum(by_order[1:], by_order[0]).cumsum(dim=1), (0, 0, 1, 0))
        begun = ended
        for order, vectors in enumerate(by_order):
            for lead in range(order):
                begun = begun + functional.pad(vectors[:, lead:], (0, 0, 0, min(lead, vectors.shape[1]) + 1))
        return cls(ended, begun, embedded)


class TokenSummary(Encoder):
    trained = ("linear", "bias")
    linear: torch.Tensor
    bias: torch.Tensor

    @staticmethod
    def starting_state(
        width: int, stride: int, embedding_dim: int, latent_dim: int, rng: np.random.Generator
    ) -> State:
        linear = np.eye(embedding_dim, latent_dim)
        if embedding_dim != latent_dim:
            linear = rng.normal(scale=latent_dim**-0.5, size=linear.shape)
        bias = rng.normal(scale=BIAS * latent_dim**-0.5, size=latent_dim)
        layout = {"kind": "token_summary", "width": width, "stride": stride}
        return layout | {"linear": linear, "bias": bias}

    def numbers_per_step(self) -> float:
        return 8 * len(self.linear)

    def prepare(self, steps: Steps) -> Windows:
        """The last window is moved back to end with the case, so that no token is missed."""
        lengths = steps.lengths[:, None]
        last = (lengths - self.width).clamp(min=0)
        grid = torch.arange(0, int(last.max()) + self.stride, self.stride, device=last.device)
        starts = torch.minimum(grid, last)
        stops = torch.minimum(starts + self.width, lengths)
        return Windows(starts, (grid < last + self.stride) & (lengths > 0), stops)

    def forward(self, windows: Windows, sums: RunningSums) -> torch.Tensor:
        if self.width == 1:
            inside = _take(sums.embedded[:, :, 0], windows.starts)
        else:
            stops = windows.features
            inside = _take(sums.ended_before, stops) - _take(sums.begun_before, windows.starts)
        return functional.linear(inside, self.linear.T * self.width**-0.5, self.bias)


def _take(vectors: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    n_cases, n_steps, n_dims = vectors.shape
    first_rows = torch.arange(n_cases, device=places.device)[:, None] * n_steps
    return functional.embedding(places + first_rows, vectors.reshape(-1, n_dims))
