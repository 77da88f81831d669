"""A number for each case."""

from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from protoseq.objectives import Number
from protoseq.sequences.containers.cells import refuse_text_in_array
from protoseq.sequences.containers.foreign import to_numpy_if_foreign
from protoseq.sequences.targets.labels import Targets, read_targets, refuse_none
from protoseq.sequences.targets.pairing import pair_targets

# Prototypes from the lower half of the cases lower a prediction, and the others raise it.
HALVES = np.array(["lower", "higher"])


@dataclass(frozen=True)
class NumericTargets(Targets):
    """Numbers, with the half that each lies in as its class."""

    values: np.ndarray
    scaling: Number

    @property
    def objective(self) -> Number:
        return self.scaling

    @property
    def answers(self) -> np.ndarray:
        return self.values

    def wanted(self, rows: np.ndarray) -> np.ndarray:
        return self.scaling.wanted(self.values[rows], np.array([0, 1]))

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), values=self.values[rows])


def read_numbers(
    y: Any, n_cases: int, sample_weight: Any, ids: Any = None, scaling: Number | None = None
) -> NumericTargets:
    """Check one number per case. ``scaling`` is a fitted model's, and by default that of ``y``."""
    y, sample_weight = pair_targets(y, sample_weight, ids)
    refuse_none(y)
    values = _as_floats(y)
    weights = read_targets(np.zeros(len(values), int), n_cases, sample_weight, None).weights
    counted, shares = values[weights > 0], weights[weights > 0]
    if scaling is None:
        center = float(np.average(counted, weights=shares))
        # Dividing first keeps the squares of very large or very small units in range.
        unit = np.abs(counted - center).max() or 1.0
        spread = unit * np.sqrt(np.average(((counted - center) / unit) ** 2, weights=shares))
        # A constant gets a scale so small that no match can move it.
        scaling = Number(center, float(spread) or 1e-9 * (abs(center) or 1))
    middle = np.median(counted)
    # Ties at the median, as among five-star ratings, go to the side that evens the halves.
    splits = (values > middle, values >= middle)
    is_higher = min(splits, key=lambda own: abs(own[weights > 0].mean() - 0.5))
    return NumericTargets(HALVES, is_higher.astype(np.int64), weights, values, scaling)


def _as_floats(y: Any) -> np.ndarray:
    y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else to_numpy_if_foreign(y)
    given = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if given.ndim == 2 and given.shape[1] > 1:
        raise ValueError(f"y has {given.shape[1]} columns. Fit one regressor for each target.")
    if given.dtype.kind in "mM":
        raise ValueError("y holds times. Convert them to numbers, as in y / pd.Timedelta(days=1).")
    given = column_or_1d(given, warn=True)
    # One failed formula makes a whole column text, so the cell to name is not the first.
    if given.dtype.kind not in "biuf":
        refuse_text_in_array(given, "y", "Mend that cell, or use SCNProClassifier for labels.")
    for case, value in enumerate(given.tolist() if given.dtype.kind not in "biuf" else ()):
        if not (isinstance(value, Real | np.bool_ | Decimal) or pd.isna(value) is True):
            raise ValueError(
                f"y[{case}] is {value!r:.40}, and not a number. Convert numbers with "
                "pd.to_numeric, or use SCNProClassifier for labels."
            )
    values = np.where(pd.isna(given), np.nan, given).astype(np.float64)
    for case in np.flatnonzero(~np.isfinite(values))[:1]:
        what = "missing (None or NaN)" if np.isnan(values[case]) else "infinity"
        raise ValueError(f"y[{case}] is {what}. Give that case a number or remove it.")
    return values
