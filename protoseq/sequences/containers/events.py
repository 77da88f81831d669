"""Event tables of process mining: a row for each event, with its case, activity and time."""

import re
import unicodedata
from typing import Any

import pandas as pd

from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.columns import is_numeric
from protoseq.sequences.containers.times import may_be_times, time_ranks

# Names without their letter case and punctuation. Those of the XES standard come first, and a
# later pattern counts only if no column has an earlier one.
_NAMES = {
    "case": ("caseconceptname", "case(id|key)?", "(trace|session)(id)?"),
    "activity": ("conceptname", "activity(name)?", "(event|action|task)(name|type)?", "activityid"),
    "time": (
        "timetimestamp",
        ".*timestamp|(date|event|start|end|complete)?time|ts|date",
        "(event|start|end|complete)date(time)?|(created|occurred)at",
    ),
}


def is_event_table(X: Any) -> bool:
    """Whether ``X`` is a frame with columns so named. Of numbers alone, it has just those three."""
    if not isinstance(X, pd.DataFrame) or (X.shape[1] != len(_NAMES) and is_numeric(X)):
        return False
    return all(_named(role, X.columns) for role in _NAMES)


def warn_if_time_is_unnamed(table: pd.DataFrame) -> None:
    """For a frame that is no event table, though it may have been meant as one."""
    cases, activities = _named("case", table.columns), _named("activity", table.columns)
    if cases and activities and not _named("time", table.columns):
        warn(
            f"Each row of X is read as a case. If the rows are the events of each "
            f"{table.columns[cases[0]]!r}, name the column of their times 'timestamp'."
        )


def as_long_table(table: pd.DataFrame) -> pd.DataFrame:
    """The activities of an event table, indexed by case and time."""
    case, activity, time = used = [_only_column(role, table.columns) for role in _NAMES]
    if others := [name for name, own in table.items() if name not in used and own.notna().any()]:
        warn(
            f"X is read as an event table, with the events of each {case!r} in the order of "
            f"{time!r}. Only {activity!r} describes an event, and the columns {others} are not "
            "read. Drop them, or join what matters into the name of the activity."
        )
    events = table[used].copy()
    events[case], events[activity] = _tidied(table[case]), _tidied(table[activity])
    is_unnamed = events[activity].isna() & events[case].notna()
    if is_unnamed.any():
        raise ValueError(
            f"Row {table.index[is_unnamed].tolist()[0]!r} of X has no {activity!r}. Name that "
            "event, or drop the row."
        )
    # Numbered activities are names all the same, and no measurements.
    events[activity] = events[activity].convert_dtypes().astype("string").astype(object)
    return events.set_index([case, time])


def holds_events(X: Any) -> bool | None:
    """For ``as_cases``, which has neither labels nor a model to say whether a row is a step.

    True for a column named as activities are, under ids and times. None leaves it to the shape.
    """
    if not isinstance(X, pd.DataFrame | pd.Series) or X.index.nlevels < 2 or not len(X):
        return None
    frame, times = pd.DataFrame(X), X.index.get_level_values(-1)
    cells = frame.iloc[:, 0].dropna().astype(object) if frame.shape[1] == 1 else None
    if cells is None or pd.api.types.infer_dtype(cells) != "string":
        return None
    if frame.droplevel(-1).index.is_unique or not may_be_times(times):
        return None
    if _named("activity", frame.columns):
        return True
    if 2 * cells.nunique() <= len(cells) and time_ranks(times) is not None:
        warn(
            f"Each row of X, such as {cells.iloc[0]!r:.40}, is read as a case. If the rows are "
            "events, name their column 'activity'. If not, call reset_index(drop=True)."
        )
    return None


def _tidied(column: pd.Series) -> pd.Series:
    """Names without stray spaces, which would make two cases or events of one."""
    if column.dtype.kind != "O":
        return column
    codes, names = column.factorize()
    tidied = [
        (" ".join(unicodedata.normalize("NFC", name).split()) or None)
        if isinstance(name, str)
        else name
        for name in names
    ]
    # The last entry serves the code -1 of a blank.
    return pd.Series([*tidied, None], dtype=object).take(codes).set_axis(column.index)


def _named(role: str, columns: pd.Index) -> list[int]:
    """The places of the columns that may play ``role``."""
    names = [re.sub(r"[\W_]", "", str(name)).casefold() for name in columns]
    for pattern in _NAMES[role]:
        if places := [n for n, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return places
    return []


def _only_column(role: str, columns: pd.Index) -> Any:
    names = columns[_named(role, columns)].tolist()
    if len(names) > 1:
        raise ValueError(
            f"X looks like an event table, but each of the columns {names} may be its {role}. "
            "Keep one of them, or join them into one."
        )
    return names[0]
