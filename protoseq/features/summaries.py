"""Fixed summaries of series windows: their shape, level and texture."""

import numpy as np
import torch
from scipy import linalg

from protoseq.features.texture import draw_kernels, firing_rates
from protoseq.state import State
from protoseq.training.modules import PlainModule, to_numpy

_MAX_SHAPE_FEATURES = 256
# In training standard deviations. It keeps the noise in a flat window from looking like a shape.
_SPREAD_FLOOR = 0.03
# Beside 1 for texture.
_SHAPE_VARIANCE = 0.35
_LEVEL_VARIANCE = 0.1
_SHRINKAGE = 0.5
_WHITENING_POWER = 0.25
# A feature that varies less than this share of its kind is not blown up to match them.
_QUIET_SHARE = 0.3


class WindowSummary(PlainModule):
    """Standardised features of every window, each read from that window's observed steps alone."""

    width: int
    stride: int
    n_taps: int
    dilations: tuple[int, ...]
    spacing: int
    kernels: torch.Tensor
    center: torch.Tensor
    gain: torch.Tensor

    def summarise(self, values: torch.Tensor) -> torch.Tensor:
        """``(cases, channels, steps)``, at least one window long, to ``(cases, windows, n)``."""
        return self.raw_features(values).sub_(self.center).mul_(self.gain)

    def raw_features(self, values: torch.Tensor) -> torch.Tensor:
        values, has_gaps = values.to(self.kernels.dtype), bool(values.isnan().any())
        parts = _shape_and_level(values.unfold(2, self.width, self.stride), self.n_taps, has_gaps)
        geometry = {"spacing": self.spacing, "width": self.width, "stride": self.stride}
        for dilation, kernels in zip(self.dilations, self.kernels, strict=True):
            parts.append(firing_rates(values, has_gaps, kernels, dilation=dilation, **geometry))
        return torch.cat(parts, dim=2)


def fit_summary(
    examples: torch.Tensor, stride: int, max_taps: int, n_kernels: int, rng: np.random.Generator
) -> tuple[State, np.ndarray]:
    """A summary's state from ``(n, channels, width)`` example windows, and their features."""
    _, n_channels, width = examples.shape
    n_taps = min(width, max_taps, max(2, _MAX_SHAPE_FEATURES // n_channels))
    state = {"width": width, "stride": stride, "n_taps": n_taps}
    state |= draw_kernels(to_numpy(examples), width, stride, n_kernels, rng)
    parts = map(WindowSummary(state).raw_features, examples.split(max(1, 2**15 // width)))
    features = to_numpy(torch.cat(list(parts))[:, 0])
    center = features.mean(axis=0)
    gain = _balanced_gain(features.std(axis=0), n_channels * n_taps, 2 * n_channels)
    return state | {"center": center, "gain": gain}, (features - center) * gain


def separating_map(
    features: np.ndarray,
    memberships: np.ndarray,
    latent_dim: int,
    emphasis: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Directions of high variance, beside directions that separate the classes (shrunk LDA)."""
    features = features.astype(np.float64) / np.sqrt(len(features))
    counts = memberships.sum(axis=0)
    means = memberships.T @ features / np.sqrt(np.maximum(counts, 1))[:, None]
    mean_variance = np.square(features).sum() / features.shape[1]
    if len(features) >= features.shape[1]:
        variances, axes = np.linalg.eigh(features.T @ features)
    else:
        variances, axes = np.linalg.eigh(features @ features.T)
        axes = features.T @ axes / np.sqrt(np.maximum(variances, 1e-9))
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]

    n_separating = min(len(means) - 1, latent_dim // 2, len(variances))
    whitening = axes / np.sqrt(variances + _SHRINKAGE * mean_variance + 1e-9)
    _, _, directions = linalg.svd(means @ whitening, full_matrices=False)
    separating = whitening @ directions[:n_separating].T
    n_principal = latent_dim - n_separating
    principal = (axes * (variances + mean_variance + 1e-9) ** -_WHITENING_POWER)[:, :n_principal]

    blocks = [
        share * block / (np.linalg.norm(features @ block) + 1e-4)
        for block, share in ((principal, 1.0), (separating, emphasis))
    ]
    linear = np.hstack(blocks)
    spare = rng.normal(scale=1e-3, size=(len(axes), latent_dim - linear.shape[1]))
    return np.hstack([linear, spare])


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
        centred = windows.clone(memory_format=torch.contiguous_format)
        count, mean = per_tap.sum(), centred.mean(dim=3, keepdim=True)
        centred -= mean
    variance = torch.linalg.vector_norm(centred, dim=3, keepdim=True).square_() / count
    spread = (variance + _SPREAD_FLOOR**2).sqrt_()
    if n_taps < width:
        centred = (centred.contiguous() @ pooling).div_(per_tap.clamp(min=1))
    outline = centred.div_(spread)
    return [outline.flatten(2), mean.flatten(2), spread.log().flatten(2)]


def _balanced_gain(spreads: np.ndarray, n_shape: int, n_level: int) -> np.ndarray:
    """Scale shape, level and texture to fixed shares of the variance, whatever their sizes."""
    gains = []
    for group, share in zip(
        np.split(spreads, [n_shape, n_shape + n_level]),
        (_SHAPE_VARIANCE, _LEVEL_VARIANCE, 1),
        strict=True,
    ):
        if len(group):
            floor = _QUIET_SHARE * group.mean() + 1e-3
            gains.append(np.sqrt(16 * share / len(group)) / np.hypot(group, floor))
    return np.concatenate(gains)
