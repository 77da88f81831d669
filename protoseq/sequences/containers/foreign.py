"""Objects of torch, polars, Arrow and Biopython, known by duck typing: none is a dependency."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

_NO_RECORD_ID = "<unknown id>"
_TABLE_LIBRARIES = ("polars", "pyarrow")


def from_other_libraries(X: Any) -> Any:
    """A tensor as an array, a table as a pandas frame, a column as a list; else ``X`` itself."""
    if hasattr(type(X), "detach"):
        tensor = X.detach().cpu()
        return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()
    if _library(X) not in _TABLE_LIBRARIES:
        return X
    if hasattr(type(X), "columns"):
        return as_pandas(X)
    return X.to_list() if _library(X) == "polars" else X.to_pylist()


def as_pandas(X: Any) -> Any:
    """A table or a column of polars or Arrow as one of pandas; else ``X`` itself."""
    if _library(X) not in _TABLE_LIBRARIES:
        return X
    if _library(X) == "pyarrow":
        return X.to_pandas()
    if hasattr(X, "collect"):
        raise ValueError("X is a LazyFrame, which holds no values yet. Pass X.collect().")
    if hasattr(X, "columns"):
        return pd.DataFrame({name: as_pandas(X[name]) for name in X.columns})
    # Polars' own to_pandas needs pyarrow.
    if X.dtype.is_decimal() or X.dtype.is_float():
        return pd.Series(X.cast(float).to_numpy(), name=X.name)
    # Python's own times have no nanoseconds.
    return pd.Series(X.to_numpy() if X.dtype.is_temporal() else X.to_list(), name=X.name)


def to_numpy_if_foreign(values: Any) -> Any:
    """Return a torch, polars or Arrow vector as numpy or a list, and anything else as it is."""
    converted = from_other_libraries(values)
    is_new_frame = converted is not values and isinstance(converted, pd.DataFrame)
    return converted.to_numpy() if is_new_frame else converted


def is_biopython(value: Any) -> bool:
    return _library(value) == "Bio"


def is_biopython_sequence(value: Any) -> bool:
    """Whether ``value`` is one ``Seq`` or ``SeqRecord``, and not a reader or an alignment."""
    return is_biopython(value) and hasattr(value, "reverse_complement") and hasattr(value, "upper")


def record_ids(records: Sequence[Any]) -> pd.Index | None:
    """The ids of Biopython records, or None unless each has one."""
    if not records or not is_biopython(records[0]):
        return None
    ids = [getattr(record, "id", None) for record in records]
    return None if None in ids or _NO_RECORD_ID in ids else pd.Index(ids)


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]
