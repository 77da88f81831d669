"""Long tables: a row for each step, indexed by case and then by time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.columns import is_record_name
from protoseq.sequences.containers.times import (
    CLOCK_INDEXES,
    first_unread_time,
    is_text,
    is_time_name,
    time_ranks,
    warn_if_clock_turns,
    without_repeats,
)


class PanelRows(NamedTuple):
    ids: pd.Index  # in order of first appearance
    rows: list[np.ndarray]  # each case's row numbers, in time order


def is_panel(frame: pd.DataFrame, is_numeric: bool, is_long: bool | None) -> bool:
    """Whether the last level of the index counts time, and is not part of a case's name.

    Numbers at numeric or clock times are a panel, as in sktime. Text, in the times or the values,
    leaves a doubt that ``is_long`` settles, or failing that the shape.
    """
    if frame.index.nlevels < 2:
        return False
    times = frame.index.get_level_values(-1)
    if is_numeric and not is_text(times):
        return True
    is_known = is_long is not None
    if is_long is None:
        n_cases = len(_case_names(frame.index).unique())
        is_long = is_numeric and len(frame) > n_cases * frame.shape[1]
    if not is_long or not all(map(pd.api.types.is_scalar, frame.head(1).to_numpy().flat)):
        return False
    # Where only a table of steps makes sense, times that cannot be read are an error.
    if (is_known and is_time_name(times.name)) or time_ranks(times) is not None:
        return True
    if is_time_name(times.name):
        warn(
            f"The time {first_unread_time(times)!r:.60} of X cannot be read, so each row is read "
            "as a case. If the rows are steps, convert the times with pd.to_datetime."
        )
    return False


def group_rows(index: pd.Index, values: np.ndarray, keeps_repeats: bool) -> PanelRows:
    """Sort the rows into cases, without the blank ones. Events may repeat, but not readings."""
    first, times = index.get_level_values(0), index.get_level_values(-1)
    ranks = time_ranks(times)
    if ranks is None:
        raise ValueError(
            f"The time {first_unread_time(times)!r:.60} of X cannot be read, or is not written as "
            "the others are. Mend it, or convert the times with pd.to_datetime(..., format=...)."
        )
    _warn_of_swapped_levels(first, times)
    is_placed = ranks >= 0
    for level in range(index.nlevels - 1):
        is_placed &= index.get_level_values(level).notna()
    if is_text(first):
        is_placed &= first != ""
    if not is_placed.all():
        _refuse_stray_values(index, values, np.flatnonzero(~is_placed))
    rows = np.flatnonzero(is_placed)
    names = _case_names(index)
    case_of_row = np.full(len(index), -1)
    case_of_row[rows], ids = names[rows].factorize()
    rows = rows[np.lexsort((ranks[rows], case_of_row[rows]))]
    if not keeps_repeats:
        rows = without_repeats(rows, case_of_row, ranks, values, times, ids)
    elif len(ties := rows[1:][(np.diff(ranks[rows]) == 0) & (np.diff(case_of_row[rows]) == 0)]):
        warn(
            f"Case {ids[case_of_row[ties[0]]]} has several events at the time {times[ties[0]]}. "
            "They are all read, in row order. If that is wrong, give each a time of its own."
        )
    stops = np.cumsum(np.bincount(case_of_row[rows]))
    own_rows = np.split(rows, stops)[:-1]
    warn_if_clock_turns(times, own_rows, ids)
    return PanelRows(ids.set_names(names.names), own_rows)


def _case_names(index: Any) -> Any:
    return index.droplevel(-1)


def _warn_of_swapped_levels(first: pd.Index, last: pd.Index) -> None:
    is_first_time = isinstance(first, CLOCK_INDEXES) or is_time_name(first.name)
    if is_first_time and is_record_name(last.name) and not is_time_name(last.name):
        warn(
            f"The last level of the index of X, {last.name!r}, is read as time, and the first as "
            "the id of a case. If it is the other way round, pass X.swaplevel()."
        )


def _refuse_stray_values(index: pd.Index, values: np.ndarray, unplaced: np.ndarray) -> None:
    cells = pd.DataFrame(values[unplaced])
    has_values = ~(cells.isna() | (cells == "")).all(axis=1).to_numpy()
    if has_values.any():
        row = unplaced[has_values.argmax()]
        raise ValueError(
            f"Row {row} of X has values, but its id or time is missing: "
            f"({', '.join(map(str, index[row]))}). Fill that in, with ffill() if an id is "
            "written only once, or drop the row."
        )
