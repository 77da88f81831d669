"""The columns of a frame: their names, and those that are no part of the sequence."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from protoseq.sequences.alerts import warn
from protoseq.sequences.times import NUMBERED_NAME, is_time_name

_MAX_WORDS_IN_TOKEN = 4
_MIN_NUMBERED_SHARE = 0.6
_RECORD_NAME = re.compile(
    r"(?:.*[\W_])?(?:id|index|label|class|target|age|subject|patient)|Unnamed: 0", re.IGNORECASE
)
# What sktime calls the channels of an array.
_MADE_UP_NAME = re.compile(r"(?:var|dim)_\d+")


def is_record_name(name: Any) -> bool:
    """Whether a column or a level so named says something about a whole case."""
    return isinstance(name, str) and _RECORD_NAME.fullmatch(name) is not None


def is_numeric(frame: pd.DataFrame) -> bool:
    return all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes)))


def channel_names(frame: pd.DataFrame) -> tuple[str, ...] | None:
    names = tuple(frame.columns.tolist())
    return names if all(isinstance(name, str) for name in names) else None


def in_columns_of(names: tuple[str, ...], case: Any, position: int) -> Any:
    """A frame with its columns in the order of the first case's."""
    if not isinstance(case, pd.DataFrame) or (own := channel_names(case)) == names:
        return case
    order = _order_by_name(own or (), names)
    if order is None:
        raise ValueError(
            f"Case {position} has channels {list(case.columns)}, but case 0 has {list(names)}. "
            "Give every frame the same columns."
        )
    return case.iloc[:, order]


def match_channels(names: tuple[str, ...], known: tuple[str, ...]) -> list[int] | None:
    """Where each of the model's channels is among ``names``, or None to go by position."""
    order = _order_by_name(names, known)
    if order is not None:
        return order
    pairs = list(zip(_plain(names), _plain(known), strict=True))
    if any(name != own and name in _plain(known) for name, own in pairs):
        raise ValueError(f"X has channels {list(names)}. Order them as in fit: {list(known)}.")
    if not any(all(map(_MADE_UP_NAME.fullmatch, side)) for side in (names, known)):
        warn(
            f"X has channels {list(names)}, but the model was fitted on {list(known)}. They are "
            "matched by position. Rename them if that is right, or pass the same channels."
        )
    return None


def refuse_records(frame: pd.DataFrame) -> None:
    """Refuse a table whose columns are different things, and not the steps of a sequence."""
    holds_numbers = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    has_numbers = frame.loc[:, holds_numbers].notna().any(axis=None)
    for name, column in frame.head(100).items():
        texts = [cell for cell in column if isinstance(cell, str)]
        is_prose = any(len(text.split()) > _MAX_WORDS_IN_TOKEN for text in texts)
        if is_prose or (has_numbers and (texts or column.dtype.kind in "mM")):
            raise ValueError(
                f"Column {name!r} of X holds text or dates, beside other columns. Move it to the "
                "index or drop it. To classify text, pass one column."
            )


def warn_of_odd_steps(columns: Sequence[Any], values: np.ndarray | None) -> None:
    """Warn of a table's column that, by its name or its ``values``, is no step of a series."""
    odd = _oddly_named(columns)
    if odd is None and values is not None:
        odd = _whole_among_fractions(values)
    if odd is not None:
        warn(
            f"Column {columns[odd]!r} of X is read as a step of each series, but looks like an "
            "id, a time or another fact about the case. Drop it or move it to the index. A table "
            "with a row for each step needs set_index([id, time])."
        )
    elif _is_sorted_as_text(columns):
        warn(
            f"The columns of X are sorted as text ({', '.join(columns[:4])}, ...), and are read "
            "as steps in that order. Sort them by their numbers."
        )


def warn_of_odd_channels(names: Sequence[str], cases: Sequence[np.ndarray]) -> None:
    """Warn of a named channel that counts time, or never changes within a case."""
    cases = [case for case in cases if case.shape[1] > 2]
    for channel, name in enumerate(names if len(names) > 1 and cases else ()):
        rows = [case[channel] for case in cases]
        is_clock = is_time_name(name) and all(
            (row[1:] >= row[:-1]).all() or (row[1:] <= row[:-1]).all() for row in rows
        )
        is_fact = all((row == row[0]).all() for row in rows) and len({row[0] for row in rows}) > 1
        if is_clock or is_fact:
            warn(
                f"Column {name!r} of X is read as a channel, but "
                f"{'is constant in each case, like an id or a label' if is_fact else 'counts time'}"
                ". Drop it or move it to the index, or pass arrays if it is meant as a channel."
            )


def _plain(names: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s_\ufeff]", "", name).casefold() for name in names]


def _order_by_name(names: Sequence[str], known: Sequence[str]) -> list[int] | None:
    for given, wanted in ((list(names), list(known)), (_plain(names), _plain(known))):
        if len(set(given)) == len(given) and sorted(given) == sorted(wanted):
            return [given.index(name) for name in wanted]
    return None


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


def _is_sorted_as_text(columns: Sequence[Any]) -> bool:
    """Whether names run ``t1, t10, t2``, as a pivot leaves them."""
    found = [isinstance(name, str) and NUMBERED_NAME.fullmatch(name) for name in columns]
    if not all(found) or len({name[1] for name in found if name}) > 1:
        return False
    numbers = [float(name[2]) for name in found if name]
    return list(columns) == sorted(columns) and numbers != sorted(numbers)
