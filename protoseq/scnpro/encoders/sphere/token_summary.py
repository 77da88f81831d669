"""Tokens in stored format 1: a learned map of the sum of a window's n-gram vectors."""

import torch
from torch.nn import functional

from protoseq.scnpro.encoders.sphere.branch import Branch, Embedded, Steps, Windows
from protoseq.state import State


class TokenSummary(Branch):
    trained = ("linear", "bias")
    linear: torch.Tensor
    bias: torch.Tensor

    def resized(self, width: int) -> State:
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
        sums = functional.embedding_bag(rows, vectors.float(), mode="sum").to(vectors.dtype)
        latent = torch.addmm(self.bias, sums, self.linear, alpha=self.width**-0.5)
        # Squaring lets the leading class stand out from the noise in all the others.
        latent = latent.relu_().square()
        return latent.view(n_cases, -1, len(self.bias))
