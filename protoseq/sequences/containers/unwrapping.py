"""Unwrap arrays, frames, panels and lists into a plain collection of cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from protoseq.sequences.containers.cells import refuse_text_in_cases
from protoseq.sequences.containers.columns import (
    channel_names,
    in_columns_of,
    is_numeric,
    refuse_records,
    warn_of_moved_columns,
)
from protoseq.sequences.containers.events import (
    as_long_table,
    holds_events,
    is_event_table,
    warn_if_time_is_unnamed,
)
from protoseq.sequences.containers.foreign import (
    from_other_libraries,
    is_biopython,
    is_biopython_sequence,
    record_ids,
)
from protoseq.sequences.containers.panels import group_rows, is_panel
from protoseq.sequences.containers.times import CLOCK_INDEXES, step_order


@dataclass(frozen=True)
class Unwrapped:
    """Cases out of their container, not yet read as series or tokens."""

    cases: Any  # a numeric array with cases on its first axis, or a list
    ids: Any = None  # a pandas index with each case's label
    channel_names: tuple[str, ...] | None = None
    is_table: bool = False  # scikit-learn's fixed width applies
    # For each case whose steps were put in time order, the places from which they were taken.
    step_orders: Mapping[int, np.ndarray] = field(default_factory=dict)
    # The cases before that. None for a long table, whose order of rows means nothing.
    as_given: Any = None
    # Of a long table: its index, and the rows that each case was read from.
    long_index: pd.Index | None = None
    long_rows: Sequence[np.ndarray] = ()


def as_cases(X: Any) -> list[Any]:
    """Turn any supported container into a list with one entry per case.

    scikit-learn's splitters count the rows of a multi-index panel or an event table, not its
    cases. They index this list correctly.

    Parameters
    ----------
    X : container of series or tokens
        Anything that ``fit`` accepts. It is not changed.

    Returns
    -------
    list
        Strings, lists of tokens, 1D arrays or ``(n_channels, n_steps)`` arrays.

    Examples
    --------
    >>> import pandas as pd
    >>> from protoseq import as_cases
    >>> index = pd.MultiIndex.from_tuples([("a", 0), ("a", 1), ("b", 0)])
    >>> [case.shape for case in as_cases(pd.DataFrame({"x": [1.0, 2.0, 3.0]}, index=index))]
    [(1, 2), (1, 1)]
    """
    unwrapped = unwrap(X, holds_events(X))
    cases = list(unwrapped.cases)
    is_long = unwrapped.long_index is not None and bool(cases)
    if is_long and cases[0].dtype == object and len(cases[0]) == 1:
        return [case[0].tolist() for case in cases]
    return cases


def unwrap(X: Any, is_long: bool | None = None) -> Unwrapped:
    """Take the cases out of ``X``. A numeric array, mapped or not, is never copied.

    ``is_long`` says whether a multi-index frame with text in it has a row for each step.
    """
    if isinstance(X, Unwrapped):
        return X
    _refuse_non_collections(X)
    if is_biopython(X):
        rows = list(X)
        # The rows of an Alignment are bare strings, and its records have no gaps.
        return replace(_unwrap_list(rows), ids=record_ids(getattr(X, "sequences", rows)))
    X = from_other_libraries(X)
    if isinstance(X, pd.DataFrame):
        return _unwrap_frame(X, is_long)
    if isinstance(X, pd.Series):
        if has_multi_index(X) and is_panel(X.to_frame(), is_numeric(X.to_frame()), is_long):
            return _unwrap_panel(X.to_frame())
        return replace(_unwrap_list(X.tolist()), ids=X.index)
    if hasattr(X, "__array__"):
        return _unwrap_array(_unmasked(X))
    return _unwrap_list(list(X))


def has_multi_index(X: Any) -> bool:
    return isinstance(X, pd.DataFrame | pd.Series) and X.index.nlevels > 1


def may_have_row_per_step(X: Any) -> bool:
    return has_multi_index(X) or is_event_table(X)


def rereadable(X: Any) -> Any:
    """``X``, or a list of its items if it can be read only once."""
    return list(X) if isinstance(X, Iterator) else X


def is_missing(value: Any) -> bool:
    """Whether ``value`` is None, NaN or pandas' NA."""
    return (
        value is None
        or value is pd.NA
        or (isinstance(value, float | np.floating) and bool(np.isnan(value)))
    )


def _refuse_non_collections(X: Any) -> None:
    if isinstance(X, str | bytes) or is_biopython_sequence(X):
        raise ValueError("X is a single string. Pass a list of cases, such as [text].")
    if sparse.issparse(X):
        raise ValueError(
            "X is a sparse matrix, which holds no order. Remove the vectoriser and pass the "
            "texts or token lists themselves."
        )
    is_collection = isinstance(X, Iterable) or hasattr(X, "__array__")
    if isinstance(X, Mapping | Set) or not is_collection:
        raise ValueError(f"X must be an ordered collection of cases, not {type(X).__name__}.")


def _unmasked(X: Any) -> np.ndarray:
    return np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)


def _unwrap_array(array: np.ndarray) -> Unwrapped:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass real and imaginary parts as channels.")
    if array.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Convert them to numbers first.")
    if not 1 <= array.ndim <= 3:
        raise ValueError(
            f"X has {array.ndim} dimensions. Pass (n_cases, n_steps) or "
            "(n_cases, n_channels, n_steps)."
        )
    if array.ndim == 1:
        return _unwrap_list(array.tolist())
    if array.dtype.kind in "biuf":
        return Unwrapped(array, is_table=array.ndim == 2)
    if array.ndim == 3 and array.dtype.kind in "SUT":
        return Unwrapped(list(array))
    if array.ndim == 2 and array.size:
        first: Any = next((cell for cell in array.flat if not is_missing(cell)), None)
        is_text = isinstance(first, str | bytes) or is_biopython_sequence(first)
        is_nested = not is_text and np.ndim(first) > 0
        if array.shape[1] == 1 and (is_text or is_nested):
            return _unwrap_list(array[:, 0].tolist())
        if is_text:
            return _unwrap_list(array.tolist())
        if is_nested:
            return _unwrap_nested(array)
    try:
        numbers = np.where(pd.isna(array), np.nan, array).astype(float)
    except ValueError:
        refuse_text_in_cases(array)
        raise
    return Unwrapped(numbers, is_table=array.ndim == 2)


def _unwrap_frame(frame: pd.DataFrame, is_long: bool | None) -> Unwrapped:
    if is_event_table(frame):
        events = _unwrap_panel(as_long_table(frame), keeps_repeats=True)
        return replace(events, long_index=frame.index)
    has_only_numbers = is_numeric(frame)
    if not has_only_numbers and frame.shape[1] > 1:
        refuse_records(frame)
    warn_of_moved_columns(frame.columns)
    if is_panel(frame, has_only_numbers, is_long):
        return _unwrap_panel(frame)
    if not has_only_numbers:
        warn_if_time_is_unnamed(frame)
    values = _frame_values(frame)
    unwrapped = _unwrap_array(values)
    is_nested = values.size > 0 and isinstance(values[0, 0], pd.Series | np.ndarray)
    is_dated = isinstance(frame.columns, CLOCK_INDEXES)
    if unwrapped.is_table and is_dated and not frame.columns.is_monotonic_increasing:
        order = frame.columns.argsort(kind="stable")
        unwrapped = replace(
            _unwrap_array(values[:, order]),
            step_orders=dict.fromkeys(range(len(frame)), order),
            as_given=unwrapped.cases,
        )
    names = channel_names(frame) if is_nested else None
    return replace(unwrapped, ids=frame.index, channel_names=names)


def _unwrap_panel(frame: pd.DataFrame, keeps_repeats: bool = False) -> Unwrapped:
    if not len(frame):
        return Unwrapped([])
    values = _frame_values(frame)
    ids, rows = group_rows(frame.index, values, keeps_repeats)
    orders = {
        case: own.argsort().argsort() for case, own in enumerate(rows) if (own[1:] < own[:-1]).any()
    }
    cases, names = [values[own].T for own in rows], channel_names(frame)
    return Unwrapped(cases, ids, names, step_orders=orders, long_index=frame.index, long_rows=rows)


def _frame_values(frame: pd.DataFrame) -> np.ndarray:
    values = frame.to_numpy()
    if values.dtype == object and is_numeric(frame):
        return frame.to_numpy(dtype=float, na_value=np.nan)
    return values


def _unwrap_nested(cells: np.ndarray) -> Unwrapped:
    """A table with a whole channel in each cell."""
    try:
        given = [_stack_channels(row) for row in cells]
    except ValueError:
        refuse_text_in_cases(pd.DataFrame(map(list, row)).to_numpy(object) for row in cells)
        raise
    cases, step_orders = list(given), {}
    for position, row in enumerate(cells):
        orders = [step_order(cell, position) for cell in row]
        if moved := [order for order in orders if order is not None]:
            step_orders[position] = moved[0]
            cases[position] = _stack_channels(
                cell if order is None else cell.iloc[order]
                for cell, order in zip(row, orders, strict=True)
            )
    return Unwrapped(cases, step_orders=step_orders, as_given=given)


def _stack_channels(channels: Iterable[Any]) -> np.ndarray:
    """Stack one case's channels, padding the shorter ones with NaN."""
    rows = [pd.Series(channel).to_numpy(dtype=float, na_value=np.nan) for channel in channels]
    stacked = np.full((len(rows), max(map(len, rows))), np.nan)
    for target, row in zip(stacked, rows, strict=True):
        target[: len(row)] = row
    return stacked


def _unwrap_list(items: list[Any]) -> Unwrapped:
    if set(map(type, items)) == {str}:
        return Unwrapped(items)
    ids = record_ids(items)
    items = [from_other_libraries(item) if hasattr(item, "columns") else item for item in items]
    names = channel_names(items[0]) if items and isinstance(items[0], pd.DataFrame) else None
    if names:
        items = [in_columns_of(names, item, position) for position, item in enumerate(items)]
    is_table = all(
        isinstance(item, list | tuple)
        and len(item) == len(items[0])
        and not (item and hasattr(item[0], "__len__"))
        for item in items
    )
    given = list(map(_unwrap_case, items))
    cases, step_orders = list(given), {}
    for position, item in enumerate(items):
        if (order := step_order(item, position)) is not None:
            cases[position], step_orders[position] = given[position][..., order], order
    return Unwrapped(cases, ids, names, is_table, step_orders, given)


def _unwrap_case(case: Any) -> Any:
    if isinstance(case, np.ndarray):
        return _unmasked(case)
    if isinstance(case, bytes):
        return case.decode()
    if isinstance(case, str):
        return str(case)
    if is_biopython_sequence(case):
        return str(getattr(case, "seq", case))
    case = from_other_libraries(case)
    if isinstance(case, pd.DataFrame):
        if case.shape[1] > 1 and not is_numeric(case):
            refuse_records(case)
        warn_of_moved_columns(case.columns)
        return _frame_values(case).T
    return case.to_numpy() if isinstance(case, pd.Series) else case
