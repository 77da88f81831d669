"""Series in stored format 1: a learned map of a window's shape, level and texture."""

import numpy as np
import torch
from torch.nn import functional

from protoseq.features.summaries import WindowSummary, fit_summary, separating_map
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.sphere.branch import Branch, Steps, Windows, read_segments
from protoseq.scnpro.segments import (
    count_windows,
    random_windows,
)
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State

_CLASS_EMPHASIS = 0.6
_MAX_TAPS = 24
_EXAMPLE_WINDOWS = 800
_MAX_KERNELS = 768
_MIN_KERNELS = 32


class SeriesSummary(Branch, WindowSummary):
    trained = ("linear", "bias", "hidden_in", "hidden_bias", "hidden_out")
    linear: torch.Tensor
    bias: torch.Tensor
    hidden_in: torch.Tensor
    hidden_bias: torch.Tensor
    hidden_out: torch.Tensor

    def resized(self, width: int, data: TrainingData, rng: np.random.Generator) -> State:
        """A map that is useful without training, from example windows and their classes."""
        cases, rows, stride, latent_dim = data.cases, data.rows, 1, len(self.bias)
        assert isinstance(cases, SeriesCases)
        n_windows = int(count_windows(data.lengths, width, stride).sum())
        count = min(_EXAMPLE_WINDOWS, n_windows, max(8, 2**24 // (width * cases.n_channels)))
        segments = random_windows(cases, rows, width, stride, count, rng)
        examples = read_segments(cases, segments, torch.empty(0, dtype=torch.float32)).values
        examples = functional.pad(examples, (0, width - examples.shape[2]), value=torch.nan)
        memberships = data.targets.indicator(np.array([segment.case for segment in segments]))
        n_kernels = _MAX_KERNELS * min(1, 1_000 / len(rows))
        n_kernels *= min(1, width / np.median(data.lengths))
        summary, features = fit_summary(
            examples, stride, _MAX_TAPS, int(max(n_kernels, _MIN_KERNELS)), rng
        )
        return summary | {
            "kind": "series_summary",
            "linear": separating_map(features, memberships, latent_dim, _CLASS_EMPHASIS, rng),
            "bias": rng.normal(scale=0.01 * latent_dim**-0.5, size=latent_dim),
            "hidden_in": np.zeros((features.shape[1], 0)),
            "hidden_bias": np.zeros(0),
            "hidden_out": np.zeros((0, latent_dim)),
        }

    def for_prediction(self) -> None:
        """Texture is most of the work, and its float32 errors average out over many features."""
        if not self.dilations:
            self.double()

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
