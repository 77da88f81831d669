"""The default encoder for series: a learned map of a window's shape, level and texture."""

import numpy as np
import torch
from torch.nn import functional

from protoseq.features.summaries import WindowSummary, fit_summary, separating_map
from protoseq.scnpro.windows import Encoder, Steps, Windows
from protoseq.training.modules import State

_CLASS_EMPHASIS = 0.6
_HIDDEN_SPREAD = 0.3


class SeriesSummary(Encoder, WindowSummary):
    """Only the map from summary to latent vector is trained, so summaries can be cached."""

    trained = ("linear", "bias", "hidden_in", "hidden_bias", "hidden_out")
    linear: torch.Tensor
    bias: torch.Tensor
    hidden_in: torch.Tensor
    hidden_bias: torch.Tensor
    hidden_out: torch.Tensor

    @staticmethod
    def starting_state(
        examples: torch.Tensor,
        memberships: np.ndarray,
        stride: int,
        latent_dim: int,
        hidden_dim: int,
        max_taps: int,
        n_kernels: int,
        rng: np.random.Generator,
    ) -> State:
        """An encoder that is useful before training, from example windows and their classes."""
        summary, features = fit_summary(examples, stride, max_taps, n_kernels, rng)
        return summary | {
            "kind": "series_summary",
            "linear": separating_map(features, memberships, latent_dim, _CLASS_EMPHASIS, rng),
            "bias": rng.normal(scale=0.01 * latent_dim**-0.5, size=latent_dim),
            "hidden_in": rng.normal(scale=_HIDDEN_SPREAD, size=(features.shape[1], hidden_dim)),
            "hidden_bias": np.zeros(hidden_dim),
            "hidden_out": np.zeros((hidden_dim, latent_dim)),
        }

    def numbers_per_step(self) -> float:
        per_window = 3 * len(self.center) + self.width * self.kernels.shape[1] / 4
        return per_window / self.stride + self.kernels.shape[2] / self.spacing

    def prepare(self, steps: Steps) -> Windows:
        starts, valid = self.place(steps)
        values = self.at_least_one_window(steps.values)
        features = self.summarise(values)
        # A last window that was moved back is off the grid, so it is summarised on its own.
        (moved,) = (starts[:, -1] % self.stride).nonzero(as_tuple=True)
        if len(moved):
            last = starts[moved, -1]
            tails = values.unfold(2, self.width, 1)[moved, :, last]
            features = functional.pad(features, (0, 0, 0, starts.shape[1] - features.shape[1]))
            features[moved, last // self.stride + 1] = self.summarise(tails)[:, 0]
        return Windows(starts, valid, features)

    def forward(self, windows: Windows, embedded: None) -> torch.Tensor:
        features = windows.features
        latent = (features @ self.linear).add_(self.bias)
        if len(self.hidden_bias):
            hidden = (features @ self.hidden_in + self.hidden_bias).relu_()
            latent = latent + hidden @ self.hidden_out
        return latent
