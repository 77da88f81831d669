"""The default encoder for tokens: a learned map of the sum of a window's n-gram vectors."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.sphere.branch import Branch, Embedded, Steps, Windows
from protoseq.training.modules import State

_BIAS = 0.3


class TokenSummary(Branch):
    trained = ("linear", "bias")
    # Vectors that start from a linear model need only a nudge, and overfit with more.
    table_rate = 0.5
    linear: torch.Tensor
    bias: torch.Tensor

    @staticmethod
    def starting_state(
        width: int,
        stride: int,
        embedding_dim: int,
        latent_dim: int,
        n_classes: int,
        rng: np.random.Generator,
    ) -> State:
        linear = np.eye(embedding_dim, latent_dim)
        linear[latent_dim:] = rng.normal(scale=embedding_dim**-0.5, size=linear[latent_dim:].shape)
        bias = np.full(latent_dim, _BIAS / n_classes)
        layout = {"kind": "token_summary", "width": width, "stride": stride}
        return layout | {"linear": linear, "bias": bias}

    def resized(self, width: int, data: TrainingData, rng: np.random.Generator) -> State:
        return self.to_state() | {"width": width, "stride": 1}

    def numbers_per_step(self) -> float:
        return (3 * self.width + 3 * len(self.bias)) / self.stride

    def prepare(self, steps: Steps) -> Windows:
        return Windows(*self.place(steps), steps.values)

    def forward(self, windows: Windows, embedded: Embedded) -> torch.Tensor:
        vectors, places = embedded
        n_cases, n_steps, order = places.shape
        reach = min(self.width, n_steps)
        cases = torch.arange(n_cases, device=places.device)[:, None]
        inside = places.flatten(1).unfold(1, reach * order, order)[cases, windows.starts]
        # The longer n-grams that end at a window's first steps began before it.
        for step in range(min(order - 1, reach)):
            inside[:, :, step * order + step + 1 : (step + 1) * order] = 0
        rows = inside.flatten(0, 1)
        if vectors.requires_grad and vectors.is_cpu:
            sums = _RowSums.apply(vectors, rows)
        else:
            sums = functional.embedding_bag(rows, vectors.float(), mode="sum").to(vectors.dtype)
        latent = torch.addmm(self.bias, sums, self.linear, alpha=self.width**-0.5)
        # Squaring lets the leading class stand out from the noise in all the others.
        latent = latent.relu_().square()
        return latent.view(n_cases, -1, len(self.bias))


class _RowSums(torch.autograd.Function):
    """``embedding_bag``, with a backward pass that needs no sort of the row numbers."""

    @staticmethod
    def forward(ctx: Any, vectors: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        ctx.rows, ctx.n_rows = rows.numpy(), len(vectors)
        return functional.embedding_bag(rows, vectors.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[torch.Tensor, None]:
        gradient, rows = gradients[0].numpy(), ctx.rows
        is_used = rows > 0
        bounds = np.append(0, np.count_nonzero(is_used, axis=1).cumsum()).astype(rows.dtype)
        uses = (np.ones(bounds[-1], dtype=gradient.dtype), rows[is_used], bounds)
        return torch.from_numpy(sparse.csc_array(uses, (ctx.n_rows, len(rows))) @ gradient), None
