"""The default encoder for series: a learned map of a window's shape, level and texture."""

import numpy as np
import torch
from scipy import linalg

from protoseq.scnpro.texture import draw_kernels, firing_rates
from protoseq.scnpro.windows import Encoder, Steps, Windows
from protoseq.training.modules import State, to_numpy

MAX_TAPS = 24
_MAX_SHAPE_FEATURES = 256
# In training standard deviations. It keeps the noise in a flat window from looking like a shape.
SPREAD_FLOOR = 0.03
SHAPE = 0.5
LEVEL = 0.1
LDA = 1.0
SHRINK = 0.5
WHITEN = 0.0
BIAS = 0.0


class SeriesSummary(Encoder):
    """Only the map from summary to latent vector is trained, so summaries can be cached."""

    trained = ("linear", "bias", "hidden_in", "hidden_bias", "hidden_out")
    n_taps: int
    dilations: tuple[int, ...]
    spacing: int
    kernels: torch.Tensor
    thresholds: torch.Tensor
    center: torch.Tensor
    gain: torch.Tensor
    linear: torch.Tensor
    bias: torch.Tensor
    hidden_in: torch.Tensor
    hidden_bias: torch.Tensor
    hidden_out: torch.Tensor

    def numbers_per_step(self) -> float:
        per_window = 3 * len(self.center) + self.width * self.kernels.shape[1] / 4
        return per_window / self.stride + self.kernels.shape[2] / self.spacing

    def prepare(self, steps: Steps) -> Windows:
        starts, valid = self.place(steps)
        values = self.at_least_one_window(steps.values)
        has_gaps = bool(values.isnan().any())
        if has_gaps:
            is_observed = ~values.isnan().all(dim=1)
            valid = valid & is_observed.unfold(1, self.width, self.stride).any(dim=2)
        features = self.summarise(values, has_gaps)
        return Windows(starts, valid, features.sub_(self.center).mul_(self.gain))

    def summarise(self, values: torch.Tensor, has_gaps: bool) -> torch.Tensor:
        """``(cases, windows, features)``: shape, then level and spread, then texture."""
        parts = _shape_and_level(values.unfold(2, self.width, self.stride), self.n_taps, has_gaps)
        # Texture is a mean of many bounded terms, so float32 is precise enough.
        values = values.float()
        geometry = {"spacing": self.spacing, "width": self.width, "stride": self.stride}
        for dilation, kernels, thresholds in zip(
            self.dilations, self.kernels.float(), self.thresholds.float(), strict=True
        ):
            parts.append(
                firing_rates(values, has_gaps, kernels, thresholds, dilation=dilation, **geometry)
            )
        return torch.cat(parts, dim=2)

    def forward(self, windows: Windows, embedded: None) -> torch.Tensor:
        features = windows.features.to(self.linear.dtype)
        latent = features @ self.linear + self.bias
        if len(self.hidden_bias):
            hidden = (features @ self.hidden_in + self.hidden_bias).relu()
            latent = latent + hidden @ self.hidden_out
        return latent


def starting_state(
    examples: Steps,
    memberships: np.ndarray,
    stride: int,
    latent_dim: int,
    hidden_dim: int,
    texture_share: float,
    rng: np.random.Generator,
) -> State:
    """An encoder that is useful before any training, from example windows and their classes."""
    values = examples.values.cpu()
    _, n_channels, width = values.shape
    n_taps = min(width, MAX_TAPS, max(2, _MAX_SHAPE_FEATURES // n_channels))
    state = {"kind": "series_summary", "width": width, "stride": stride, "n_taps": n_taps}
    state |= draw_kernels(to_numpy(values), width, stride, texture_share, rng)
    summarise = SeriesSummary(state).summarise
    parts = values.split(max(1, 2**15 // width))
    features = to_numpy(torch.cat([summarise(p, bool(p.isnan().any())) for p in parts])[:, 0])

    center = features.mean(axis=0)
    gain = _balanced_gain(features.std(axis=0), n_channels * n_taps, 2 * n_channels)
    n_features = len(center)
    linear = _starting_map((features - center) * gain, memberships, latent_dim, rng)
    return state | {
        "center": center,
        "gain": gain,
        "linear": linear,
        "bias": rng.normal(scale=(BIAS + 0.01) * latent_dim**-0.5, size=latent_dim),
        "hidden_in": rng.normal(size=(n_features, hidden_dim)) * 0.3,
        "hidden_bias": np.zeros(hidden_dim),
        "hidden_out": np.zeros((hidden_dim, latent_dim)),
    }


def _shape_and_level(windows: torch.Tensor, n_taps: int, has_gaps: bool) -> list[torch.Tensor]:
    """Each channel's z-normalised outline, mean and log spread, over the observed steps."""
    width = windows.shape[3]
    tap_of_step = torch.arange(width, device=windows.device) * n_taps // width
    pooling = torch.nn.functional.one_hot(tap_of_step).to(windows.dtype)
    windows = windows.transpose(1, 2)
    if has_gaps:
        is_observed = (~windows.isnan()).to(windows.dtype)
        per_tap = is_observed @ pooling
        count = per_tap.sum(dim=3, keepdim=True).clamp(min=1)
        mean = windows.nansum(dim=3, keepdim=True) / count
        centred = (windows - mean).nan_to_num_()
    else:
        per_tap = pooling.sum(dim=0)
        count, mean = per_tap.sum(), windows.mean(dim=3, keepdim=True)
        centred = windows - mean
    variance = torch.linalg.vector_norm(centred, dim=3, keepdim=True).square_() / count
    spread = (variance + SPREAD_FLOOR**2).sqrt_()
    outline = (centred.contiguous() @ pooling).div_(per_tap.clamp(min=1)).div_(spread)
    return [outline.flatten(2), mean.flatten(2), spread.log().flatten(2)]


def _balanced_gain(spreads: np.ndarray, n_shape: int, n_level: int) -> np.ndarray:
    """Scale shape, level and texture to fixed shares of the variance, whatever their sizes."""
    gains = []
    for group, share in zip(np.split(spreads, [n_shape, n_shape + n_level]), (SHAPE, LEVEL, 1), strict=True):
        if len(group):
            floor = 0.3 * group.mean() + 1e-3
            gains.append(np.sqrt(16 * share / len(group)) / np.hypot(group, floor))
    return np.concatenate(gains)


def _starting_map(
    features: np.ndarray, memberships: np.ndarray, latent_dim: int, rng: np.random.Generator
) -> np.ndarray:
    """Directions of high variance, beside directions that separate the classes (shrunk LDA)."""
    features = features.astype(np.float64)
    total = features.T @ features / len(features)
    counts = memberships.sum(axis=0)
    means = memberships.T @ features / np.maximum(counts, 1)[:, None]
    means *= np.sqrt(counts / max(counts.sum(), 1))[:, None]
    variances, axes = linalg.eigh(total)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]

    n_separating = min(len(means) - 1, latent_dim // 2, len(total))
    whitening = axes / np.sqrt(variances + SHRINK * (variances[0] ** 0 * variances.mean()) + 1e-9)
    _, _, directions = linalg.svd(means @ whitening, full_matrices=False)
    separating = whitening @ directions[:n_separating].T
    n_principal = latent_dim - n_separating
    principal = (axes * (variances + variances.mean() + 1e-9) ** -WHITEN)[:, :n_principal]

    blocks = [
        share * block / np.sqrt(np.trace(block.T @ total @ block) + 1e-9)
        for block, share in ((principal, 1.0), (separating, LDA))
    ]
    linear = np.hstack(blocks)
    spare = rng.normal(scale=1e-3, size=(len(total), latent_dim - linear.shape[1]))
    return np.hstack([linear, spare])
