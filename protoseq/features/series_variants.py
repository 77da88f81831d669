"""Varied copies of series, on which a student can copy its teacher."""

import numpy as np

# Knots move by up to this share of the length.
_KNOTS, _WARP = 5, 0.04
_SCALING, _MIXED_SHARE, _SPLICED_SHARE = 0.05, 0.35, 0.25
_NEIGHBOURS = 10
_LOBES = 4
_VALUES_PER_CHUNK = 2**22


def varied(
    values: np.ndarray, lengths: np.ndarray, sources: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Copies of ``sources``: warped in time and scaled, or mixed or spliced with a neighbour."""
    flat = np.nan_to_num(values).reshape(len(values), -1)
    gaps = np.square(flat).sum(axis=1) - 2 * flat @ flat.T
    nearest = np.argsort(gaps, axis=1)[:, : _NEIGHBOURS + 1]
    ranks = rng.integers(min(1, nearest.shape[1] - 1), nearest.shape[1], size=len(sources))
    n_chunks = len(sources) * flat.shape[1] // _VALUES_PER_CHUNK + 1
    chunks = np.array_split(np.stack([sources, nearest[sources, ranks]]), n_chunks, axis=1)
    return np.concatenate([_varied(values[a], values[b], lengths[a], rng) for a, b in chunks])


def _varied(
    own: np.ndarray, partners: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    count, steps, last = len(own), np.arange(own.shape[2]), lengths[:, None] - 1
    kinds = rng.random((count, 1, 1))
    is_mixed, is_spliced = kinds < _MIXED_SHARE, kinds > 1 - _SPLICED_SHARE
    # A splice takes a stretch of the neighbour, and fades in and out of it.
    middles, reaches = rng.random((2, count, 1, 1)) * last[:, None]
    inside = ((reaches / 3 - np.abs(steps - middles)) / (0.03 * last[:, None] + 1)).clip(0, 1)
    shares = rng.uniform(0, 0.5, (count, 1, 1)) * is_mixed + inside * is_spliced
    series = own + shares.astype(np.float32) * np.nan_to_num(partners - own)

    knots = np.linspace(0, _KNOTS - 1, len(steps)) - np.arange(_KNOTS)[:, None]
    shifts = rng.uniform(-1, 1, (count, _KNOTS)) * _WARP * last * ~is_mixed[:, 0]
    places = np.clip(steps + shifts @ np.maximum(1 - np.abs(knots), 0), 0, last)
    # Between the steps of a series with gaps there is too little to read.
    has_gaps = (np.isnan(own) & (steps <= last[:, None])).any(axis=(1, 2))
    series = _resampled(series, np.where(has_gaps[:, None], places.round(), places), last)
    series *= np.exp(rng.normal(size=(count, 1, 1)) * _SCALING * ~is_mixed).astype(np.float32)
    return np.where(steps <= last[:, None], series, np.nan)


def _resampled(series: np.ndarray, places: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Read between steps with a Lanczos kernel. Straight lines would smooth the texture away."""
    total, weights, filled = np.zeros_like(series), np.float32(0), np.nan_to_num(series)
    whole, part = np.floor(places).astype(int)[:, None], (places % 1).astype(np.float32)[:, None]
    for offset in range(1 - _LOBES, _LOBES + 1):
        shares = np.sinc(part - offset) * np.sinc((part - offset) / _LOBES)
        total += shares * np.take_along_axis(filled, (whole + offset).clip(0, last[:, None]), 2)
        weights = weights + shares
    return np.where(np.isnan(np.take_along_axis(series, whole, 2)), np.nan, total / weights)
