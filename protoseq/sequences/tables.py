"""Wide tables, with a row for each case: notice columns that are no steps, or out of order."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.columns import is_record_name
from protoseq.sequences.containers.times import (
    NUMBERED_NAME,
    AmbiguousDatesError,
    is_time_name,
    time_ranks,
)
from protoseq.sequences.containers.unwrapping import Unwrapped
from protoseq.sequences.reader import Cases
from protoseq.sequences.sampling import sample_rows
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.tokens.unknown import warn_of_numbers_in_table

_ROWS_TO_INSPECT = 200
_MIN_NUMBERED_SHARE = 0.6


def warn_of_odd_table(X: Any, unwrapped: Unwrapped, cases: Cases, input_type: str) -> None:
    """Inspect the training data, if it came as a wide table."""
    shape: Any = getattr(X, "shape", ())
    is_wide = len(shape) == 2 and shape[0] == len(cases) and shape[1] > 1
    if not (unwrapped.is_table or (is_wide and np.ndim(unwrapped.cases[0]) == 1)):
        return
    values = None
    if isinstance(cases, SeriesCases):
        rows = sample_rows(np.arange(len(cases)), _ROWS_TO_INSPECT)
        values = np.array([cases.source[row][0] for row in rows])
    elif input_type == "auto":
        warn_of_numbers_in_table(cases)
    columns = column_names(X) or list(range(len(unwrapped.cases[0])))
    warn_of_odd_steps(columns, values)
    _warn_of_unordered_steps(columns)


def column_names(X: Any) -> list[Any]:
    """Those of a pandas, polars or Arrow table, or none."""
    return list(getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", ()))


def warn_of_odd_steps(columns: Sequence[Any], values: np.ndarray | None) -> None:
    """Warn of a table's column that, by its name or its ``values``, is no step of a series."""
    odd = _oddly_named(columns) if columns else None
    if odd is None and values is not None:
        odd = _whole_among_fractions(values)
    if odd is not None:
        warn(
            f"Column {columns[odd]!r} of X is read as a step of each case, but looks like an "
            "id, a time or another fact about the case. Drop it or move it to the index. A table "
            "with a row for each step needs set_index([id, time])."
        )


def _warn_of_unordered_steps(columns: Sequence[Any]) -> None:
    """Warn of names that run ``t1, t10, t2``, as a pivot leaves them, or of dates out of order."""
    if len(columns) < 2 or not all(isinstance(name, str) for name in columns):
        return
    ranks = None
    with suppress(AmbiguousDatesError):
        ranks = time_ranks(pd.Index(columns))
    if ranks is None or (np.diff(ranks) >= 0).all():
        return
    # Lags and wavenumbers count down on purpose.
    if list(columns) == sorted(columns) or not NUMBERED_NAME.fullmatch(columns[0]):
        warn(
            f"The columns of X ({', '.join(columns[:4])}, ...) are not in time order, and are "
            "read as steps in the order given. Sort them by their numbers or dates."
        )


def _oddly_named(columns: Sequence[Any]) -> int | None:
    """A name outside the numbered family of the rest, or one such as ``id`` or ``time``."""
    stems = [re.sub(r"-?\d+(?:\.\d+)?", "0", str(name)) for name in columns]
    family, size = Counter(stems).most_common(1)[0]
    is_family = "0" in family and size >= max(3, _MIN_NUMBERED_SHARE * len(stems))
    for position, (name, stem) in enumerate(zip(columns, stems, strict=True)):
        if is_family and stem == family:
            continue
        has_number = "0" in stem
        if is_record_name(name) or (not has_number and (is_family or is_time_name(name))):
            return position
    return None


def _whole_among_fractions(values: np.ndarray) -> int | None:
    """A first or last column of varied whole numbers, where hardly any other value is whole."""
    if len(values) < 8 or values.shape[1] < 8 or values.dtype.kind != "f":
        return None
    is_whole = values == np.round(values)
    if is_whole[:, 2:-2].mean() > 0.2:
        return None
    for edge in (0, values.shape[1] - 1):
        if is_whole[:, edge].all() and values[:, edge].min() < values[:, edge].max():
            return edge
    return None
