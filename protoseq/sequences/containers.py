"""Unwrap arrays, frames, panels and lists into a plain collection of cases."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_MAX_WORDS_IN_TOKEN = 4


@dataclass(frozen=True)
class Unwrapped:
    """Cases out of their container, not yet read as series or tokens."""

    cases: Any  # a numeric array with cases on its first axis, or a list
    ids: Any = None  # each case's pandas index label
    channel_names: tuple[str, ...] | None = None
    is_table: bool = False  # scikit-learn's fixed width applies


def as_cases(X: Any) -> list[Any]:
    """Turn any supported container into a list with one entry per case.

    scikit-learn's splitters count the rows of a multi-index panel, not its cases. They index
    this list correctly.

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
    return list(unwrap(X).cases)


def unwrap(X: Any) -> Unwrapped:
    """Take the cases out of ``X``. A numeric array, mapped or not, is never copied."""
    _refuse_non_collections(X)
    X = _from_other_libraries(X)
    if isinstance(X, pd.DataFrame):
        return _unwrap_frame(X)
    if isinstance(X, pd.Series):
        if _is_panel_index(X.index) and pd.api.types.is_numeric_dtype(X):
            return _unwrap_panel(X.to_frame())
        return replace(_unwrap_list(X.tolist()), ids=X.index)
    if hasattr(X, "__array__"):
        return _unwrap_array(_unmasked(X))
    return _unwrap_list(list(X))


def is_missing(value: Any) -> bool:
    """Whether ``value`` is None, NaN or pandas' NA."""
    return (
        value is None
        or value is pd.NA
        or (isinstance(value, float | np.floating) and bool(np.isnan(value)))
    )


def to_numpy_if_foreign(values: Any) -> Any:
    """Return a torch, polars or Arrow vector as numpy or a list, and anything else as it is."""
    converted = _from_other_libraries(values)
    return (
        converted.to_numpy()
        if converted is not values and _library(converted) == "pandas"
        else converted
    )


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _refuse_non_collections(X: Any) -> None:
    if isinstance(X, str | bytes) or _is_biopython_sequence(X):
        raise ValueError("X is a single string. Pass a list of cases, such as [text].")
    if sparse.issparse(X):
        raise ValueError(
            "X is a sparse matrix, which holds no order. Remove the vectoriser and pass the "
            "texts or token lists themselves."
        )
    is_collection = isinstance(X, Iterable) or hasattr(X, "__array__")
    if isinstance(X, Mapping | Set) or not is_collection:
        raise ValueError(f"X must be an ordered collection of cases, not {type(X).__name__}.")


def _is_biopython_sequence(value: Any) -> bool:
    return _library(value) == "Bio"


def _from_other_libraries(X: Any) -> Any:
    """Convert by duck typing, so that none of these libraries is a dependency."""
    if hasattr(X, "detach"):
        tensor = X.detach().cpu()
        return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()
    if _library(X) == "polars":
        if hasattr(X, "columns"):
            return pd.DataFrame({name: X[name].to_list() for name in X.columns})
        return X.to_list()
    if _library(X) == "pyarrow":
        return X.to_pandas() if hasattr(X, "columns") else X.to_pylist()
    return X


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
    if array.ndim == 2 and array.size:
        first: Any = next((cell for cell in array.flat if not is_missing(cell)), None)
        is_text = isinstance(first, str | bytes) or _is_biopython_sequence(first)
        is_nested = not is_text and np.ndim(first) > 0
        if array.shape[1] == 1 and (is_text or is_nested):
            return _unwrap_list(array[:, 0].tolist())
        if is_text:
            return _unwrap_list(array.tolist())
        if is_nested:
            return Unwrapped([_stack_channels(row) for row in array])
    numbers = np.where(pd.isna(array), np.nan, array).astype(float)
    return Unwrapped(numbers, is_table=array.ndim == 2)


def _unwrap_frame(frame: pd.DataFrame) -> Unwrapped:
    is_numeric = all(pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes)
    if _is_panel_index(frame.index) and is_numeric:
        return _unwrap_panel(frame)
    if not is_numeric and frame.shape[1] > 1:
        _refuse_records(frame)
    unwrapped = _unwrap_array(_frame_values(frame))
    is_nested = frame.size > 0 and isinstance(frame.iloc[0, 0], pd.Series | np.ndarray)
    return replace(unwrapped, ids=frame.index, channel_names=_names(frame) if is_nested else None)


def _refuse_records(frame: pd.DataFrame) -> None:
    """Refuse a table whose columns are different things, and not the steps of a sequence."""
    is_numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    has_numbers = frame.loc[:, is_numeric].notna().any(axis=None)
    for name, column in frame.head(100).items():
        texts = [cell for cell in column if isinstance(cell, str)]
        is_prose = any(len(text.split()) > _MAX_WORDS_IN_TOKEN for text in texts)
        if is_prose or (has_numbers and (texts or column.dtype.kind in "mM")):
            raise ValueError(
                f"Column {name!r} of X holds text or dates, beside other columns. Move it to the "
                "index or drop it. To classify text, pass one column."
            )


def _is_panel_index(index: pd.Index) -> bool:
    """Whether the last level counts time, as in sktime, and is not part of a case's name."""
    if index.nlevels < 2:
        return False
    return index.get_level_values(-1).inferred_type not in ("string", "categorical")


def _unwrap_panel(frame: pd.DataFrame) -> Unwrapped:
    if not len(frame):
        return Unwrapped([])
    index: Any = frame.index
    case_of_row, ids = index.droplevel(-1).factorize()
    time_rank, _ = index.get_level_values(-1).factorize(sort=True)
    values = _frame_values(frame)[np.lexsort((time_rank, case_of_row))]
    pieces = np.split(values, np.cumsum(np.bincount(case_of_row))[:-1])
    return Unwrapped([piece.T for piece in pieces], ids=ids, channel_names=_names(frame))


def _frame_values(frame: pd.DataFrame) -> np.ndarray:
    values = frame.to_numpy()
    if values.dtype == object and all(pd.api.types.is_numeric_dtype(d) for d in frame.dtypes):
        return frame.to_numpy(dtype=float, na_value=np.nan)
    return values


def _names(frame: pd.DataFrame) -> tuple[str, ...] | None:
    return tuple(frame.columns) if all(isinstance(name, str) for name in frame.columns) else None


def _stack_channels(channels: Iterable[Any]) -> np.ndarray:
    """Stack one case's channels, padding the shorter ones with NaN."""
    rows = [pd.Series(channel).to_numpy(dtype=float, na_value=np.nan) for channel in channels]
    stacked = np.full((len(rows), max(map(len, rows))), np.nan)
    for target, row in zip(stacked, rows, strict=True):
        target[: len(row)] = row
    return stacked


def _unwrap_list(items: list[Any]) -> Unwrapped:
    if items and all(type(item) is str for item in items):
        return Unwrapped(items)
    names = _names(items[0]) if items and isinstance(items[0], pd.DataFrame) else None
    for position, item in enumerate(items if names else ()):
        if isinstance(item, pd.DataFrame) and _names(item) != names:
            raise ValueError(
                f"Case {position} has channels {list(item.columns)}, but case 0 has "
                f"{list(names or ())}. Give every frame the same columns, in one order."
            )
    is_table = all(
        isinstance(item, list | tuple)
        and len(item) == len(items[0])
        and not (item and hasattr(item[0], "__len__"))
        for item in items
    )
    return Unwrapped([_unwrap_case(item) for item in items], None, names, is_table)


def _unwrap_case(case: Any) -> Any:
    if isinstance(case, np.ndarray):
        return _unmasked(case)
    if isinstance(case, bytes):
        return case.decode()
    if isinstance(case, str):
        return str(case)
    if _is_biopython_sequence(case):
        return str(getattr(case, "seq", case))
    case = _from_other_libraries(case)
    if isinstance(case, pd.DataFrame):
        if not all(map(pd.api.types.is_numeric_dtype, case.dtypes)) and case.shape[1] > 1:
            _refuse_records(case)
        return _frame_values(case).T
    return case.to_numpy() if isinstance(case, pd.Series) else case
