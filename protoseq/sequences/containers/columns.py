"""The columns of a frame: the channels that they name, and those that are none."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.cells import refuse_text_in_column
from protoseq.sequences.containers.times import is_time_name

_MAX_WORDS_IN_TOKEN = 4
_MIN_STEPS_TO_JUDGE = 5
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
    if are_other_channels(names, known):
        warn(
            f"X has channels {list(names)}, but the model was fitted on {list(known)}. They are "
            "matched by position. Rename them if that is right, or pass the same channels."
        )
    return None


def are_other_channels(names: tuple[str, ...], known: tuple[str, ...]) -> bool:
    """Whether both are real names, and not the same ones in any order or spelling."""
    is_made_up = any(all(map(_MADE_UP_NAME.fullmatch, side)) for side in (names, known))
    return not is_made_up and names != known and _order_by_name(names, known) is None


def refuse_records(frame: pd.DataFrame) -> None:
    """Refuse a table whose columns are different things, and not the steps of a sequence."""
    holds_numbers = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    has_numbers = frame.loc[:, holds_numbers].notna().any(axis=None)
    for place, (name, column) in enumerate(frame.head(100).items()):
        texts = [cell for cell in column if isinstance(cell, str)]
        is_prose = any(len(text.split()) > _MAX_WORDS_IN_TOKEN for text in texts)
        if is_prose or (has_numbers and (texts or column.dtype.kind in "mM")):
            if not is_prose:
                refuse_text_in_column(frame.iloc[:, place])
            raise ValueError(
                f"Column {name!r} of X holds text or dates, beside other columns. Move it to the "
                "index or drop it. To classify text, pass one column. For a log with a row for "
                "each event, pass X.set_index([case, time])[activity]."
            )


def warn_of_moved_columns(columns: pd.Index) -> None:
    """Warn of pandas' own column numbers in another order. They are too weak a name to sort by."""
    is_moved = columns.dtype.kind == "i" and not columns.is_monotonic_increasing
    if is_moved and sorted(columns) == list(range(len(columns))):
        warn(
            f"The columns of X are numbered {columns[:4].tolist()}..., and are read in that order. "
            "Call sort_index(axis=1), or pass arrays if that order is meant."
        )


def warn_of_odd_channels(names: Sequence[str] | None, cases: Sequence[np.ndarray]) -> None:
    """Warn of a channel that counts time, or a named one that never changes within a case."""
    cases = [case for case in cases if case.shape[1] >= _MIN_STEPS_TO_JUDGE]
    if not cases or len(cases[0]) < 2:
        return
    for channel, name in enumerate(names or range(len(cases[0]))):
        changes = np.concatenate([np.diff(case[channel].astype(float)) for case in cases])
        is_even = changes[0] > 0 and np.allclose(changes, changes[0], rtol=1e-3, atol=0)
        if names and not changes.any() and len({case[channel, 0] for case in cases}) > 1:
            cause = "is constant in each case, like an id or a label"
        elif is_even or (is_time_name(name) and ((changes >= 0).all() or (changes <= 0).all())):
            cause = "seems to count time"
        else:
            continue
        warn(
            f"{'Column' if names else 'Row'} {name!r} of each case is read as a channel, but "
            f"{cause}. Unless the model should read it, drop it or move it to the index."
        )


def _plain(names: Sequence[str]) -> list[str]:
    return [re.sub(r"[\s_\ufeff]", "", name).casefold() for name in names]


def _order_by_name(names: Sequence[str], known: Sequence[str]) -> list[int] | None:
    for given, wanted in ((list(names), list(known)), (_plain(names), _plain(known))):
        if len(set(given)) == len(given) and sorted(given) == sorted(wanted):
            return [given.index(name) for name in wanted]
    return None
