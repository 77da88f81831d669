"""The paper's encoder: stacked, optionally dilated convolutions with stride 1."""

import numpy as np
import torch
from torch.nn import functional

from protoseq.scnpro.encoders.sphere.branch import Branch, Embedded, Steps, Windows
from protoseq.state import State
from protoseq.training.modules import to_numpy


def receptive_field(filter_size: int, n_layers: int, dilation: int) -> int:
    return n_layers * dilation * (filter_size - 1) + 1


class Convolution(Branch):
    """Gaps, and steps past the end of a short case, read as zero: a channel's training mean."""

    trained = ("first", "deeper", "biases")
    dilation: int
    first: torch.Tensor  # (latent, channels, filter size)
    deeper: torch.Tensor  # (layers - 1, latent, latent, filter size)
    biases: torch.Tensor  # (layers, latent)

    @staticmethod
    def starting_state(
        n_channels: int,
        filter_size: int,
        n_layers: int,
        dilation: int,
        latent_dim: int,
        rng: np.random.Generator,
    ) -> State:
        def draw(*shape: int) -> np.ndarray:
            return rng.normal(scale=(shape[-2] * shape[-1]) ** -0.5, size=shape)

        return {
            "kind": "convolution",
            "width": receptive_field(filter_size, n_layers, dilation),
            "stride": 1,
            "dilation": dilation,
            "first": draw(latent_dim, n_channels, filter_size),
            "deeper": draw(n_layers - 1, latent_dim, latent_dim, filter_size),
            "biases": rng.normal(scale=0.1, size=(n_layers, latent_dim)),
        }

    def resized(self, width: int) -> State:
        """At another width it has one layer: the first filters, stretched to that many taps."""
        state = self.to_state()
        if width == self.width:
            return state
        filters = functional.interpolate(self.first.detach(), width, mode="linear")
        return state | {
            "width": width,
            "dilation": 1,
            "first": to_numpy(filters) * (self.first.shape[2] / width) ** 0.5,
            "deeper": np.zeros((0, len(filters), len(filters), width)),
            "biases": state["biases"][:1],
        }

    def numbers_per_step(self) -> float:
        return self.first[0].numel() + 2 * len(self.first)

    def prepare(self, steps: Steps) -> Windows:
        starts, valid = self.place(steps)
        if steps.values.ndim == 2:
            return Windows(starts, valid, steps.values)
        return Windows(starts, valid, steps.values.nan_to_num().transpose(1, 2))

    def forward(self, windows: Windows, embedded: Embedded | None) -> torch.Tensor:
        hidden = windows.features
        if embedded is not None:
            hidden = functional.embedding(embedded.places[:, :, 0], embedded.vectors)
        hidden = functional.pad(hidden, (0, 0, 0, max(self.width - hidden.shape[1], 0)))
        if hidden.shape[2] == 1 and not len(self.deeper):
            # For one channel, a matrix product is much faster than torch's convolution.
            taps = hidden[:, :, 0].unfold(1, self.width, 1)[:, :, :: self.dilation]
            return functional.linear(taps.contiguous(), self.first[:, 0], self.biases[0])
        # As a channels-last image, the output needs no copy to become (cases, windows, latent).
        hidden = hidden[:, None].permute(0, 3, 1, 2)
        for layer, weight in enumerate([self.first, *self.deeper]):
            hidden = functional.conv2d(
                hidden.relu() if layer else hidden,
                weight[:, :, None].contiguous(memory_format=torch.channels_last),
                self.biases[layer],
                dilation=(1, self.dilation),
            )
        return hidden[:, :, 0].transpose(1, 2)
