"""What all records share: frozen arrays and comparison by value."""

import sys
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """A frozen dataclass whose arrays are read-only too."""

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, np.ndarray):
                vars(self)[name] = read_only(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(
            _same(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)
        )

    __hash__ = None  # type: ignore[assignment]


class FrozenFrame:
    """A record's field that holds a frame or None.

    pandas has no immutable frame, and its pickles depend on its version. So the record keeps the
    numbers and labels, and each read gets a new frame over the same read-only numbers.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, record: Any, owner: type | None = None) -> pd.DataFrame | None:
        parts = None if record is None else vars(record).get(self._name)
        if parts is None:
            return None
        values, axes = parts
        index, columns = (pd.Index(labels, name=name, tupleize_cols=False) for labels, name in axes)
        return pd.DataFrame(read_only(values), index, columns, copy=False)

    def __set__(self, record: Any, frame: pd.DataFrame | None) -> None:
        parts = None
        if frame is not None:
            parts = frame.to_numpy(copy=True), [(axis.tolist(), axis.name) for axis in frame.axes]
        vars(record)[self._name] = parts


class WholeArray(np.ndarray):
    """An array in a frame's cell. A CSV holds its ``str``, which here leaves out no digit."""

    def __str__(self) -> str:
        whole: dict[str, Any] = {"threshold": sys.maxsize, "max_line_width": sys.maxsize}
        return np.array2string(np.asarray(self), floatmode="unique", **whole).replace("\n", "")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)


def as_cell(values: Any) -> Any:
    """A segment's values, fit for a frame."""
    return values.view(WholeArray) if isinstance(values, np.ndarray) else values


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def plain(value: Any) -> Any:
    """A numpy scalar as its Python value, which prints without its type."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_same(first[k], second[k]) for k in first)
    if isinstance(first, pd.DataFrame) or isinstance(second, pd.DataFrame):
        return isinstance(first, pd.DataFrame) and first.equals(second)
    return first is second or bool(first == second)
