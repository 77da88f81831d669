"""Texture of a window: how often each of many small, fixed kernels fires inside it.

The kernels follow MiniRocket (Dempster, Schmidt and Webb, 2021). Here a kernel counts only
where all of its taps lie inside the window, which keeps a match local.
"""

import numpy as np
import torch
from torch.nn import functional

from protoseq.state import State

_TAPS = 9
_KERNELS_PER_STEP = 6
_MAX_DILATIONS = 6
# As a share of the window.
_MAX_SPAN = 0.75
# The width of a kernel's soft threshold, in standard deviations of its response.
_SOFTNESS = 0.3
_READINGS_PER_WINDOW = 64
_MAX_MIXED_CHANNELS = 4
_RESPONSES_FOR_THRESHOLDS = 1_024


def spacing_for(width: int, stride: int) -> int:
    """Steps between the places where kernels are read. It divides the stride."""
    widest = max(1, min(stride, width // _READINGS_PER_WINDOW))
    return max(spacing for spacing in range(1, widest + 1) if stride % spacing == 0)


def draw_kernels(
    examples: np.ndarray, width: int, stride: int, n_kernels: int, rng: np.random.Generator
) -> State:
    """Random kernels, with thresholds at random quantiles of their responses to ``examples``.

    ``examples`` is ``(n, channels, width)`` and may hold NaN. A kernel's last weight is its
    threshold, which multiplies a constant 1.
    """
    n_channels = examples.shape[1]
    widest = int(_MAX_SPAN * width - 1) // (_TAPS - 1)
    spread = np.geomspace(1, max(widest, 1), _MAX_DILATIONS).round()
    dilations = tuple(int(dilation) for dilation in np.unique(spread) if dilation <= widest)
    total = min(n_kernels, _KERNELS_PER_STEP * width * n_channels)
    count = 8 * max(1, round(total / 8 / max(len(dilations), 1)))
    kernels = np.zeros((len(dilations), _TAPS * n_channels + 1, count))
    for group, dilation in enumerate(dilations):
        weights = _sparse_kernels(n_channels, count, rng)
        cases = rng.integers(len(examples), size=(_RESPONSES_FOR_THRESHOLDS, 1))
        places = rng.integers(width - (_TAPS - 1) * dilation, size=cases.shape)
        taps = examples[cases, :, places + dilation * np.arange(_TAPS)].reshape(len(cases), -1)
        taps = taps[~np.isnan(taps).any(axis=1)]
        if len(taps):
            responses = np.sort((taps @ weights).T)
            gain = 1 / (_SOFTNESS * responses.std(axis=1) + 1e-4)
            ranks = (rng.uniform(0.03, 0.97, size=count) * len(taps)).astype(int)
            kernels[group] = np.vstack([weights, -responses[np.arange(count), ranks]]) * gain
    spacing = spacing_for(width, stride)
    return {"dilations": dilations, "spacing": spacing, "kernels": kernels}


def firing_rates(
    values: torch.Tensor,
    has_gaps: bool,
    kernels: torch.Tensor,
    *,
    dilation: int,
    spacing: int,
    width: int,
    stride: int,
) -> torch.Tensor:
    """The mean soft response, from -1 to 1, of one dilation's kernels in every window."""
    span = (_TAPS - 1) * dilation + 1
    n_windows = (values.shape[2] - width) // stride + 1
    values = values[:, :, : (n_windows - 1) * stride + width]
    taps = values.unfold(2, span, spacing)[..., ::dilation].permute(0, 2, 3, 1)
    inputs = taps.new_ones(*taps.shape[:2], len(kernels))
    inputs[:, :, :-1].view(taps.shape).copy_(taps)
    responses = (inputs @ kernels).clamp_(-1, 1)
    pooling = ((width - span) // spacing + 1, stride // spacing)
    if not has_gaps:
        return _pool(responses, *pooling)
    coverage = _pool((~responses[:, :, :1].isnan()).to(responses.dtype), *pooling)
    return _pool(responses.nan_to_num_(), *pooling) / coverage.clamp(min=1e-9)


def _pool(responses: torch.Tensor, size: int, step: int) -> torch.Tensor:
    as_image = responses[:, None].permute(0, 3, 1, 2)
    return functional.avg_pool2d(as_image, (1, size), (1, step))[:, :, 0].transpose(1, 2)


def _sparse_kernels(n_channels: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Zero-sum patterns of 2 and -1, each applied to a few channels."""
    patterns = rng.permuted(np.tile([2.0] * 3 + [-1.0] * 6, (count, 1)), axis=1)
    n_mixed = rng.integers(1, min(n_channels, _MAX_MIXED_CHANNELS) + 1, size=(count, 1))
    is_mixed = rng.permuted(np.arange(n_channels) < n_mixed, axis=1)
    return (patterns[:, :, None] * is_mixed[:, None, :]).reshape(count, -1).T
