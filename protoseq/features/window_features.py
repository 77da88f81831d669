"""The shape, level, roughness and texture of windows of series, compiled.

Texture is how often each of many small kernels fires, as in MiniRocket (Dempster, Schmidt and
Webb, 2021). Here a kernel counts only where all its taps are inside the window. Firing is
counted in integers, so a window's features do not depend on where in a series it stands.
"""

from typing import NamedTuple

import numpy as np

from protoseq.compiled import kernel
from protoseq.features.firing import LANES, LEVELS, TAPS, count_firing
from protoseq.features.sums import dot
from protoseq.state import Shapes, require

# Of a window, that a kernel may span.
_MAX_SPAN = 0.8
_MAX_DILATIONS = 6
# The width of a kernel's soft threshold, as a share of the spread of its responses.
_SOFTNESS = 0.1
_RESPONSES_FOR_THRESHOLDS = 1_024
_MAX_MIXED_CHANNELS = 3
# In training standard deviations. It keeps the noise in a flat window from looking like a shape.
_SPREAD_FLOOR = 0.03
# Likewise for the size of a change.
_CHANGE_FLOOR = 0.003


class Kernels(NamedTuple):
    """Groups of kernels. A group reads one mix of channels, or its slope, at one dilation."""

    mixes: np.ndarray  # (groups, channels)
    dilations: np.ndarray
    is_slope: np.ndarray
    weights: np.ndarray  # (groups, taps + 1, kernels): the taps, and then the bias

    def check(self, n_channels: int) -> None:
        shapes = Shapes()
        shapes.floats("mixes", self.mixes, "groups", n_channels)
        shapes.indices("dilations", self.dilations, "groups", low=1, below=2**24)
        shapes.flags("is_slope", self.is_slope, "groups")
        shapes.floats("weights", self.weights, "groups", TAPS + 1, "kernels")
        require(shapes["kernels"] % LANES == 0, "its kernels do not fill their blocks")

    def reach(self) -> np.ndarray:
        """The steps from each group's first tap to its last."""
        return (TAPS - 1) * self.dilations + self.is_slope

    def inside(self, width: int) -> np.ndarray:
        """Which groups are narrow enough to be read in windows of this width."""
        return self.reach() + 1 <= _MAX_SPAN * width + 2

    def take(self, groups: np.ndarray) -> "Kernels":
        return Kernels(*(part[groups] for part in self))


class Reading(NamedTuple):
    """What is read from windows of one width."""

    width: int
    n_taps: int  # of each channel's outline
    kernels: Kernels
    n_scales: int = 0  # of roughness: changes over 1, 2, 4 and more steps

    def size(self, n_channels: int) -> int:
        """The number of features."""
        n_groups, _, n_kernels = self.kernels.weights.shape
        return n_channels * (self.n_taps + 2 + 3 * self.n_scales) + n_groups * n_kernels


def no_kernels(n_channels: int) -> Kernels:
    mixes, weights = np.zeros((0, n_channels), np.float32), np.zeros((0, TAPS + 1, 0), np.float32)
    return Kernels(mixes, np.zeros(0, np.int64), np.zeros(0, bool), weights)


def draw_kernels(values: np.ndarray, widest: int, count: int, rng: np.random.Generator) -> Kernels:
    """About ``count`` random kernels, more for several channels, for windows up to ``widest``.

    Their thresholds are at random quantiles of their responses to ``values``.
    """
    n_cases, n_channels, n_steps = values.shape
    if (is_missing := np.isnan(values)).any():
        # Regular gaps would leave no response to set a threshold by. Padding stays out.
        is_padding = np.logical_and.accumulate(is_missing[:, :, ::-1], axis=2)[:, :, ::-1]
        bridged = [_filled(case, 0, n_steps, n_steps) for case in values.astype(np.float32)]
        values = np.where(is_padding, np.nan, bridged)
    most = int(_MAX_SPAN * min(widest, n_steps)) // (TAPS - 1)
    spread = np.geomspace(1, max(most, 1), int(np.clip(count // (2 * LANES), 1, _MAX_DILATIONS)))
    repeats = min(n_channels, _MAX_MIXED_CHANNELS) * (most > 0)
    kinds = [
        (d, is_slope) for d in np.unique(spread.round()).astype(int) for is_slope in (False, True)
    ] * repeats
    per_group = LANES * int(np.clip(round(count * repeats**0.5 / LANES / max(len(kinds), 1)), 1, 4))
    mixes = np.zeros((len(kinds), n_channels), np.float32)
    weights = np.zeros((len(kinds), TAPS + 1, per_group), np.float32)
    leads = np.resize(rng.permutation(n_channels), len(kinds))
    for mix, own, lead, (dilation, is_slope) in zip(mixes, weights, leads, kinds, strict=True):
        others = rng.integers(n_channels, size=rng.integers(_MAX_MIXED_CHANNELS))
        mix[others], mix[lead] = rng.choice([-1, 1], len(others)), 1
        patterns = rng.permuted(np.tile([2.0] * 3 + [-1.0] * 6, (per_group, 1)), axis=1).T
        cases = rng.integers(n_cases, size=(_RESPONSES_FOR_THRESHOLDS, 1))
        places = rng.integers(max(n_steps - (TAPS - 1) * dilation - 1, 1), size=cases.shape)
        places = np.minimum(places + dilation * np.arange(TAPS), n_steps - 2)
        taps = values[cases, :, places] @ mix
        taps = values[cases, :, places + 1] @ mix - taps if is_slope else taps
        if len(taps := taps[~np.isnan(taps).any(axis=1)]):
            responses = np.sort((taps @ patterns).T)
            ranks = (rng.uniform(0.02, 0.98, size=per_group) * len(taps)).astype(int)
            spreads = responses[:, -1 - len(taps) // 10] - responses[:, len(taps) // 10]
            gain = LEVELS / (_SOFTNESS * spreads + 1e-4)
            own[:] = np.vstack([patterns, -responses[np.arange(per_group), ranks]]) * gain
    dilation_of, is_slope_of = np.array(kinds, dtype=np.int64).reshape(-1, 2).T
    return Kernels(mixes, dilation_of.copy(), is_slope_of > 0, weights)


def window_features(
    values: np.ndarray, lengths: np.ndarray, starts: np.ndarray, reading: Reading
) -> np.ndarray:
    """``(cases, windows, features)``: outlines, log spreads, levels, roughness and texture.

    ``values`` is ``(cases, channels, steps)``. ``starts`` is ``(cases, windows)``, with -1 for no
    window. A gap is bridged by a straight line between the window's own steps. At a window's
    ends, and past the end of a short case, the nearest step is repeated.
    """
    features = np.empty((*starts.shape, reading.size(values.shape[1])), np.float32)
    mixes, dilations, is_slope, weights = reading.kernels
    kernels = Kernels(mixes, dilations.astype(np.int64), is_slope, weights)
    _read_cases(
        np.ascontiguousarray(values, np.float32),
        lengths.astype(np.int64),
        np.ascontiguousarray(starts, np.int64),
        Reading(int(reading.width), int(reading.n_taps), kernels, int(reading.n_scales)),
        features,
    )
    return features


def with_gaps_bridged(values: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Series as they would be read if a random share of their steps were missing."""
    is_lost = rng.random((len(values), 1, values.shape[2])) < rate
    size = values.shape[2]
    bridged = [
        _filled(case, 0, size, size) for case in np.where(is_lost, np.float32(np.nan), values)
    ]
    return np.where(np.isnan(values), values, np.reshape(bridged, values.shape)).astype(np.float32)


@kernel
def _read_cases(
    values: np.ndarray, lengths: np.ndarray, starts: np.ndarray, reading: Reading, out: np.ndarray
) -> None:
    n_cases, n_channels, n_steps = values.shape
    missing, at_zero = np.zeros(n_steps + 1, np.int64), np.zeros(1, np.int64)
    for case in range(n_cases):
        series, whole = values[case], starts[case].copy()
        for step in range(lengths[case]):
            missing[step + 1] = missing[step]
            for channel in range(n_channels):
                missing[step + 1] += np.isnan(series[channel, step])
        for n in range(len(whole)):
            start, stop = whole[n], whole[n] + reading.width
            if start < 0:
                out[case, n] = 0
            elif stop > lengths[case] or missing[stop] > missing[start]:
                filled = _filled(series, start, min(stop, lengths[case]), reading.width)
                _read_windows(filled, at_zero, reading, out[case, n : n + 1])
                whole[n] = -1
        _read_windows(series, whole, reading, out[case])


@kernel
def _read_windows(
    series: np.ndarray, starts: np.ndarray, reading: Reading, out: np.ndarray
) -> None:
    """Of windows without gaps. Work that they share is done once, on the steps that they span."""
    first, stop = series.shape[1], 0
    for start in starts:
        if start >= 0:
            first, stop = min(first, start), max(stop, start + reading.width)
    if stop:
        _read_shapes(series, starts, reading, out)
        _read_roughness(series, starts, first, stop, reading, out)
        _read_texture(series, starts, first, stop, reading, out)


@kernel
def _filled(series: np.ndarray, start: int, stop: int, width: int) -> np.ndarray:
    """A channel with no step in the window reads as its training mean."""
    filled = np.zeros((len(series), width), np.float32)
    for channel in range(len(series)):
        row, last = filled[channel], -1
        for step in range(stop - start):
            value = series[channel, start + step]
            if not np.isnan(value):
                for gap in range(last + 1, step):
                    row[gap] = (
                        value
                        if last < 0
                        else row[last] + (value - row[last]) * (gap - last) / (step - last)
                    )
                row[step], last = value, step
        for gap in range(last + 1, width if last >= 0 else 0):
            row[gap] = row[last]
    return filled


@kernel
def _read_shapes(series: np.ndarray, starts: np.ndarray, reading: Reading, out: np.ndarray) -> None:
    n_channels, width, n_taps = len(series), reading.width, reading.n_taps
    shifted, ones = np.empty(width), np.ones(width)
    # Unsigned indices need no check for counting from the end.
    bounds, shares = np.empty((n_taps, 2), np.uint64), np.empty(n_taps)
    for tap in range(n_taps):
        first = tap * width // n_taps
        stop = max((tap + 1) * width // n_taps, first + 1)
        bounds[tap, 0], bounds[tap, 1], shares[tap] = first, stop, 1 / (stop - first)
    for n in range(len(starts)):
        for channel in range(n_channels if starts[n] >= 0 else 0):
            steps = series[channel, starts[n] : starts[n] + width]
            origin = np.float64(steps[0])
            for step in range(width):
                shifted[step] = steps[step] - origin
            total, squares = dot(shifted, ones), dot(shifted, shifted)
            mean = origin + total / width
            spread = np.sqrt(squares / width - (total / width) ** 2 + _SPREAD_FLOOR**2)
            gain = 1 / spread
            for tap in range(n_taps):
                total, at = 0.0, bounds[tap, 0]
                while at < bounds[tap, 1]:
                    total += steps[at]
                    at += np.uint64(1)
                out[n, channel * n_taps + tap] = (total * shares[tap] - mean) * gain
            out[n, n_channels * n_taps + channel] = np.log(spread)
            out[n, n_channels * (n_taps + 1) + channel] = np.arcsinh(mean)


@kernel
def _read_roughness(
    series: np.ndarray, starts: np.ndarray, first: int, stop: int, reading: Reading, out: np.ndarray
) -> None:
    """A change is from the mean of some steps to the mean of as many after them.

    At each scale: the log of the mean change, and how far the largest rise and fall stand out.
    Texture would miss a single jump, which is one firing among hundreds.
    """
    place, one = len(series) * (reading.n_taps + 2), np.float32(1)
    changes = np.empty(stop - first, np.float32)
    for channel in range(len(series)):
        means = series[channel, first:stop].copy()
        for scale in range(reading.n_scales):
            size = 1 << scale
            later = means[size:]
            for step in range(len(means) - 2 * size + 1):
                changes[step] = later[step] - means[step]
                means[step] = (later[step] + means[step]) / np.float32(2)
            for n in range(len(starts)):
                if starts[n] >= 0:
                    # Neighbouring changes share most of their steps, so some are skipped.
                    own = changes[starts[n] - first :][: reading.width - 2 * size + 1]
                    own = own[:: max(size // 2, 1)]
                    total = rise = fall = np.float32(0)
                    for change in own:
                        total += abs(change)
                        rise, fall = max(rise, change), max(fall, -change)
                    usual = total / np.float32(len(own)) + np.float32(_CHANGE_FLOOR)
                    out[n, place] = np.log(usual)
                    out[n, place + 1] = np.log(one + rise / usual)
                    out[n, place + 2] = np.log(one + fall / usual)
            place += 3


@kernel
def _read_texture(
    series: np.ndarray, starts: np.ndarray, first: int, stop: int, reading: Reading, out: np.ndarray
) -> None:
    mixes, dilations, is_slope, weights = reading.kernels
    size, n_kernels = stop - first, weights.shape[2]
    mixed, spare = np.empty(size, np.float32), np.empty((size + 1) * n_kernels + 16, np.int32)
    # The counts start on a cache line, so that no vector straddles two.
    counts = spare[(64 - np.int64(spare.ctypes.data) % 64) // 4 :][: (size + 1) * n_kernels]
    fired = counts.reshape(size + 1, n_kernels)
    fired[0] = 0
    for group in range(len(dilations)):
        mixed[:] = 0
        for channel in range(len(series)):
            share, steps = mixes[group, channel], series[channel, first:stop]
            for step in range(size if share else 0):
                mixed[step] += share * steps[step]
        for step in range(size - 1 if is_slope[group] else 0):
            mixed[step] = mixed[step + 1] - mixed[step]
        reach = (TAPS - 1) * dilations[group] + is_slope[group]
        for block in range(0, n_kernels, LANES):
            count_firing(mixed, weights[group], block, dilations[group], size - reach, fired)
        count, place = reading.width - reach, out.shape[1] - (len(dilations) - group) * n_kernels
        scale = np.float32(1 / (LEVELS * count))
        for n in range(len(starts)):
            if starts[n] >= 0:
                before, after = fired[starts[n] - first], fired[starts[n] - first + count]
                rates = out[n, place:]
                for k in range(n_kernels):
                    rates[k] = np.float32(np.int32(after[k] - before[k])) * scale
