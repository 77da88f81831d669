"""Which steps and channels of a match make it like its prototype."""

import numpy as np

from protoseq.scnpro.encoders.series.branch import Branch

# A fade reaches this many parts of the window each way. Fades stand half a reach apart.
_PARTS = 4
# Keeps the shares defined where nothing stands out, or no fade matters.
_EVEN = 1e-6


def shares_of_steps(
    branch: Branch, prototypes: np.ndarray, series: np.ndarray, starts: np.ndarray
) -> list[np.ndarray]:
    """For some matches in one scaled case, ``(channels, steps)`` shares that add up to 1.

    A stretch of the window, or one channel, is faded to the case's median. A step's share is what
    the fades over it add to the distance, times how far it stands from that median.
    """
    channels, width = branch.filter.channels, min(branch.filter.width, series.shape[1])
    read, stretches, found = series[channels], _stretches(width), []
    usual = np.array([np.median(own[own == own]) if (own == own).any() else 0 for own in read])
    # The window as it is, without each stretch, and without each channel if there are several.
    n_alone = len(channels) * (len(channels) > 1)
    kept = np.ones((1 + len(stretches) + n_alone, len(channels), width), np.float32)
    kept[1 : 1 + len(stretches)] -= stretches[:, None]
    kept[1 + len(stretches) + np.arange(n_alone), np.arange(n_alone)] = 0

    for prototype, start in zip(prototypes, starts, strict=True):
        deviations = read[:, start : start + width] - usual[:, None]
        slices = usual[:, None] + kept * deviations
        shapes, latents = branch.filter.of_slices(slices, np.full(len(kept), width))
        distances = np.square(shapes - branch.shapes[prototype]).sum(axis=1)
        distances += np.square(latents - branch.patterns.centers[prototype]).sum(axis=1)
        losses = np.maximum(distances[1:] - distances[0], 0) + _EVEN
        moves = np.nan_to_num(np.abs(deviations) + _EVEN)
        own = moves * (losses[: len(stretches)] @ stretches)
        if n_alone:
            own *= losses[len(stretches) :, None] / (own.sum(axis=1, keepdims=True) + _EVEN**3)
        shares = np.zeros((len(series), width))
        shares[channels] = own / own.sum()
        found.append(shares)
    return found


def _stretches(width: int) -> np.ndarray:
    """``(stretches, steps)``: how far each step is faded. A sharp edge would be a new pattern."""
    middles = np.linspace(0, width - 1, min(width, 2 * _PARTS + 1))[:, None]
    nearness = 1 - np.abs(np.arange(width) - middles) / max(width / _PARTS, 1)
    return np.sin(np.pi / 2 * nearness.clip(0, 1)) ** 2
