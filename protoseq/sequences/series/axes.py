"""Notice cases, channels and steps that have changed places."""

from collections.abc import Sequence

import numpy as np

from protoseq.sequences.alerts import warn

_FEW_STEPS = 12
_MANY_CHANNELS = 5


def check_channel_count(shape: tuple[int, int], expected: int, is_table: bool) -> None:
    n_channels, n_steps = shape
    if n_channels == expected:
        return
    remedy = "Shape each case to (n_channels, n_steps)."
    if n_steps == expected:
        remedy = "Steps and channels look swapped: transpose each case to (n_channels, n_steps)."
    if is_table:
        remedy += " Each row of a table is read as a case, so pass a single case as [X]."
    raise ValueError(
        f"X has {n_channels} channels, but the model was fitted on {expected}. {remedy}"
    )


def warn_of_one_step(lengths: np.ndarray) -> None:
    if len(lengths) > 1 and lengths.max() == 1:
        warn(
            f"X is read as {len(lengths)} cases of one step each, unlike the training data. Pass "
            "a single case as [X], and index a long table by id and by numbers or dates."
        )


def warn_of_swapped_axes(cases: Sequence[np.ndarray]) -> None:
    """Warn of training cases that look like ``(n_steps, n_channels)``."""
    n_channels, n_steps = len(cases[0]), max(case.shape[1] for case in cases)
    if n_channels <= n_steps or n_channels < _MANY_CHANNELS:
        return
    is_narrow = n_steps <= min(_FEW_STEPS, n_channels / 2)
    # A recording changes less from step to step than from channel to channel.
    if is_narrow or _typical_change(cases, axis=0) < _typical_change(cases, axis=1) / 2:
        warn(
            f"Each case is read as {n_channels} channels of {n_steps} steps. If X is "
            "(n_cases, n_steps, n_channels), as in Keras and tslearn, pass X.transpose(0, 2, 1). "
            "If it is meant so, pass frames with named channels."
        )


def _typical_change(cases: Sequence[np.ndarray], axis: int) -> float:
    changes = np.concatenate([np.diff(case.astype(float), axis=axis).ravel() for case in cases])
    changes = np.abs(changes[~np.isnan(changes)])
    return float(changes.mean()) if changes.size else 0.0
