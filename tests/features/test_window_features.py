from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from protoseq.features.window_features import Reading, draw_kernels, window_features


def plain_features(window, n_taps, kernels):
    window = pd.DataFrame(window.T).interpolate(limit_direction="both").to_numpy().T
    spreads = np.sqrt(window.var(axis=1) + 0.03**2)
    outline = (window.reshape(2, n_taps, -1).mean(axis=2).T - window.mean(axis=1)) / spreads
    parts = [outline.T.ravel(), np.log(spreads), np.arcsinh(window.mean(axis=1))]
    for channel, size in product(window, (1, 2, 4)):
        means = np.convolve(channel, np.ones(size) / size, "valid")
        changes = (means[size:] - means[:-size])[:: max(size // 2, 1)]
        usual = np.abs(changes).mean() + 0.003
        largest = np.maximum([changes.max(), -changes.min()], 0)
        parts.append([np.log(usual), *np.log1p(largest / usual)])
    for mix, dilation, is_slope, weights in zip(*kernels, strict=True):
        mixed = np.diff(mix @ window) if is_slope else mix @ window
        taps = np.lib.stride_tricks.sliding_window_view(mixed, 8 * dilation + 1)[:, ::dilation]
        parts.append(np.trunc(np.clip(taps @ weights[:9] + weights[9], -32, 32)).mean(axis=0) / 32)
    return np.concatenate(parts)


@pytest.mark.parametrize("length", [70, 19])
def test_features_follow_their_definition_with_gaps_bridged_from_inside_the_window(length):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 2, 70)).astype(np.float32)
    kernels = draw_kernels(values, 24, 128, rng)
    values[1, 0, [3, 4, 30]] = values[1, :, 21] = values[1, :, length:] = np.nan
    starts = np.array([0, 4, 7, 40, 46][: 5 if length > 24 else 1])
    reading = Reading(24, 6, kernels, n_scales=3)
    found = window_features(values[1:2], np.array([length]), starts[None], reading)
    assert kernels.inside(24).all()
    for start, features in zip(starts, found[0], strict=True):
        assert_allclose(
            features, plain_features(values[1, :, start : start + 24], 6, kernels), atol=5e-3
        )


def test_regular_gaps_leave_no_kernel_without_a_threshold():
    rng = np.random.default_rng(0)
    values = np.where(np.arange(100) % 5 == 4, np.nan, rng.normal(size=(5, 1, 100)))
    assert draw_kernels(values, 40, 256, rng).weights[:, :-1].all()
