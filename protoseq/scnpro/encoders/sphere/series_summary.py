"""Series in stored format 1: a learned map of a window's shape, level and texture."""

import torch
from torch.nn import functional

from protoseq.features.summaries import WindowSummary
from protoseq.scnpro.encoders.sphere.branch import Branch, Steps, Windows
from protoseq.state import State
from protoseq.training.modules import to_numpy


class SeriesSummary(Branch):
    trained = ("linear", "bias", "hidden_in", "hidden_bias", "hidden_out")
    linear: torch.Tensor
    bias: torch.Tensor
    hidden_in: torch.Tensor
    hidden_bias: torch.Tensor
    hidden_out: torch.Tensor

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.summary = WindowSummary.from_state(state)

    def resized(self, width: int) -> State:
        """The features are means over a window, so the learned map serves other widths too."""
        return self.to_state() | {"width": width, "stride": 1, "spacing": 1}

    def summarise(self, values: torch.Tensor) -> torch.Tensor:
        features = self.summary.summarise(to_numpy(values.to(self.linear.dtype)))
        return torch.from_numpy(features).to(self.linear)

    def for_prediction(self) -> None:
        """Texture is most of the work, and its float32 errors average out over many features."""
        if not self.summary.dilations:
            self.double()

    def numbers_per_step(self) -> float:
        summary = self.summary
        per_window = 3 * len(summary.center) + self.width * summary.kernels.shape[1] / 4
        return per_window / self.stride + summary.kernels.shape[2] / summary.spacing

    def prepare(self, steps: Steps) -> Windows:
        starts, valid = self.place(steps)
        missing = max(self.width - steps.values.shape[-1], 0)
        values = functional.pad(steps.values, (0, missing), value=torch.nan)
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
