"""Each channel's scaling, which a fill value such as 1e37 or -9999 must not set."""

from typing import Any, NamedTuple

import numpy as np

from protoseq.sequences.alerts import warn
from protoseq.sequences.sampling import sample_rows

# A value is wild if it lies this many times further out than every ordinary one.
WILD = 100
# It is then read at this many times their reach, so that a real spike still stands out.
TAMED = 3
_CASES_FOR_SCALING = 5_000
_VALUES_PER_SCAN = 2_000_000
_RARE_SHARE = 0.02
_HUGE = 1e9
_MAX_HUGE_FILLS = 3
# In single precision, as a file may have held them.
_USUAL_FILLS = np.array(
    [999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 9999999, 32767, 32768, 65535], np.float32
)


class Scaling(NamedTuple):
    center: np.ndarray
    scale: np.ndarray
    reach: np.ndarray  # of the furthest ordinary value, in units of ``scale``


def fit_scaling(source: Any, lengths: np.ndarray, rows: np.ndarray) -> Scaling:
    """Each channel's mean and standard deviation over the ordinary values in ``rows``."""
    rows = sample_rows(rows, _CASES_FOR_SCALING)
    pieces = [source[case][:, : lengths[case]] for case in rows]
    owners = np.repeat(np.arange(len(rows)), lengths[rows])
    center, scale, reach = (np.full(len(pieces[0]), start) for start in (0.0, 1.0, 1.0))
    for channel in range(len(center)):
        values = np.concatenate([piece[channel] for piece in pieces], dtype=np.float64)
        is_observed = ~np.isnan(values)
        if is_observed.any():
            values = _ordinary(values[is_observed], owners[is_observed])
            # Dividing first keeps the squares of very large or very small units in range.
            unit = np.abs(values).max() or 1.0
            values = values / unit
            mean, lowest, highest = values.mean(), values.min(), values.max()
            deviation = 1.0 if lowest == highest else values.std()
            center[channel], scale[channel] = mean * unit, deviation * unit
            reach[channel] = max(1.0, (highest - mean) / deviation, (mean - lowest) / deviation)
    return Scaling(center, scale, reach)


def warn_of_wild_values(source: Any, lengths: np.ndarray, scaling: Scaling) -> None:
    with np.errstate(over="ignore"):
        margin = WILD * scaling.reach * scaling.scale
        low, high = scaling.center - margin, scaling.center + margin
    step = max(1, _VALUES_PER_SCAN // (len(margin) * int(lengths.max())))
    for first in range(0, len(lengths), step):
        block = source[first : first + step]
        if not isinstance(block, np.ndarray):
            block = np.concatenate(block, axis=1)[None]
        if block.dtype == np.float16:
            block = block.astype(np.float32)  # numpy compares half floats slowly
        lowest, highest = np.fmin.reduce(block, (0, 2)), np.fmax.reduce(block, (0, 2))
        if ((lowest < low) | (highest > high)).any():
            return _warn_of_first(source, first, low, high)


def _warn_of_first(source: Any, first: int, low: np.ndarray, high: np.ndarray) -> None:
    for case in range(first, len(source)):
        values = source[case]
        for channel, step in np.argwhere((values < low[:, None]) | (values > high[:, None]))[:1]:
            where = f" of channel {channel}" if len(values) > 1 else ""
            return warn(
                f"Case {case} holds {values[channel, step]:.6g} at step {step}{where}, over {WILD} "
                "times further out than the ordinary training values. Such values are read as "
                "modest spikes. Replace a fill value with NaN, and check the units."
            )


def _ordinary(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The values below a wide gap, if all above it are fill values or lie in very few cases.

    Spikes that recur across the cases are signal, however high.
    """
    sizes = np.abs(values)
    is_fill = np.zeros(len(values), bool)
    if sizes.max() >= _USUAL_FILLS.min():
        is_fill = np.isin(sizes.clip(max=_HUGE).astype(np.float32), _USUAL_FILLS)
        if len(np.unique(values[sizes >= _HUGE])) <= _MAX_HUGE_FILLS:
            is_fill |= sizes >= _HUGE
    if is_fill.all():
        return values
    distances = np.abs(values / 2 - np.median(values[~is_fill] / 2))
    if distances.max() / WILD <= np.median(distances[~is_fill]):
        return values
    levels = np.unique(distances[distances > 0])
    rare = max(1, _RARE_SHARE * (owners[-1] + 1))
    kept = values
    for level in levels[:-1][levels[1:] / WILD > levels[:-1]][::-1]:
        is_beyond = distances > level
        is_odd = is_beyond & ~is_fill
        if len(np.unique(owners[is_odd])) > rare or is_odd.mean() > _RARE_SHARE:
            break
        kept = values[~is_beyond]
    return kept
