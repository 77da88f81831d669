"""Read the labels of an index as times, and put one case's rows in their order."""

import datetime
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from dateutil import parser

from protoseq.sequences.alerts import warn

CLOCK_INDEXES = (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)
NUMBERED_NAME = re.compile(r"(\D*?)((?:(?<![^\W_])-)?\d+(?:\.\d+)?)(\D*)")
_TIME_NAME = re.compile(
    r"(?:.*[\W_])?(?:t|ts|(?:date)?time(?:stamp|point|step)?s?|date|steps?|frame|tick|elapsed"
    r"|ms|sec(?:ond)?s?|minutes?|hours?|days?|weeks?|months?|years?)(?:[\W_].*)?",
    re.IGNORECASE,
)
_YEAR_MAY_BE_FIRST = re.compile(r"\d\d-\d\d-\d\d\b")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-])(\d\d?)\2\d\d")
_TIME_OF_DAY = re.compile(r"(?:\d+ days? )?\d+:\d\d(:\d\d(?:\.\d+)?)?")
# The Common Log Format of Apache and nginx, and the date without a year of syslog or logcat.
_LOG_FORMAT, _LOG_DATE = "%d/%b/%Y:%H:%M:%S %z", re.compile(r"^(\d\d?/[A-Za-z]{3}/\d{4}):")
_NO_YEAR = re.compile(
    r"(?:[A-Za-z]{3} +\d\d?|\d\d? [A-Za-z]{3}|[01]\d[-/][0-3]\d),? "
    r"\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?"
)
# The date that pandas gives to a time of day that it parses without one.
_NO_DAY = datetime.date(1900, 1, 1)
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$")
# Left in, it makes the parser reverse the offset's sign, as POSIX does.
_UTC_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")


class AmbiguousDatesError(ValueError):
    """Dates whose order depends on whether the day or the month comes first."""


def is_time_name(name: Any) -> bool:
    return isinstance(name, str) and _TIME_NAME.fullmatch(name) is not None


def is_text(labels: pd.Index) -> bool:
    if isinstance(labels, pd.CategoricalIndex):
        return True
    return labels.dtype.kind in "OU" and pd.api.types.infer_dtype(labels) == "string"


def may_be_times(labels: pd.Index) -> bool:
    """Numbers need a name such as "t": sorting by row numbers of a larger table would do harm."""
    if isinstance(labels, CLOCK_INDEXES) or is_time_name(labels.name):
        return True
    if is_text(labels):
        return not NUMBERED_NAME.fullmatch(str(labels[0]))
    return labels.inferred_type in ("date", "datetime", "time")


def time_ranks(labels: pd.Index) -> np.ndarray | None:
    """Each label's place in time, or -1 if it is blank. None for text that is no time."""
    is_ordered = isinstance(labels.dtype, pd.CategoricalDtype) and labels.dtype.ordered
    # Numbers or dates with some text among them have no order until all are read as text.
    is_mixed = labels.inferred_type.startswith("mixed") and any(isinstance(t, str) for t in labels)
    if is_ordered or not (is_text(labels) or is_mixed):
        try:
            return labels.factorize(sort=True)[0]
        except TypeError as error:
            raise ValueError(
                f"The times have no order: {error}. Convert them all to one kind, as with "
                "pd.to_datetime(..., utc=True)."
            ) from error
    codes, distinct = labels.factorize()
    texts = _texts(distinct)
    is_written = texts != ""
    times = _parse(texts[is_written]) if is_written.any() else None
    if times is None:
        return None
    # The last entry serves the code -1 of a missing label.
    ranks = np.full(len(texts) + 1, -1)
    ranks[:-1][is_written] = times.factorize(sort=True)[0]
    return ranks[codes]


def first_unread_time(labels: pd.Index) -> Any:
    """A label that keeps ``time_ranks`` from reading the others, found by halving."""
    distinct = labels.dropna().unique()
    low, high = 0, len(distinct)
    while high - low > 1:
        middle = (low + high) // 2
        is_read = True
        with suppress(AmbiguousDatesError):
            is_read = time_ranks(distinct[:middle]) is not None
        low, high = (middle, high) if is_read else (low, middle)
    return distinct[low]


def warn_if_clock_turns(times: pd.Index, rows: Sequence[np.ndarray], ids: Any) -> None:
    """Warn of the first case that may pass midnight or New Year, which its times cannot show.

    ``rows`` has each case's rows in the order of the clock. Such a case has a pause of over half
    a turn, or its rows as they stand go forward, fall back by over half a turn and go on.
    """
    if (clock := _clock(times)) is None:
        return
    turns, turning_point, is_surely_clock = clock
    for case, own in enumerate(rows):
        steps = np.diff(turns[np.sort(own)])
        goes_round = (steps < 0).any() and (steps % 1 < 0.5).all()
        if goes_round or (is_surely_clock and (np.diff(turns[own]) > 0.5).any()):
            warn(
                f"Case {ids[case]} may pass {turning_point}, but its times do not say so, and it "
                f"is read from {times[own[0]]} to {times[own[-1]]}. If that is wrong, give it "
                "full dates, or number its steps in place of the times."
            )
            return


def step_order(case: Any, position: int) -> np.ndarray | None:
    """The rows of one case in time order, or None if they are to be read as they stand."""
    if not isinstance(case, pd.DataFrame | pd.Series) or len(case) < 2:
        return None
    times = case.index.get_level_values(-1)
    if not is_text(times) and times.is_monotonic_increasing and times.is_unique:
        return None
    # Under (day, hour), the last level alone is not the time.
    if any(case.index.unique(level).size > 1 for level in range(case.index.nlevels - 1)):
        return None
    ranks = _ranks_if_times(times, position)
    if ranks is None or not ranks.any():
        return None
    values = case.to_numpy()
    if _wraps_round(times, ranks, values):
        warn(
            f"The times of case {position} start again after {times[int(ranks.argmax())]}, as at "
            "midnight, so it is read in row order. Index it by full dates, or sort it."
        )
        return None
    rows = np.flatnonzero(ranks >= 0)
    if not pd.isna(values[ranks < 0]).all():
        warn(
            f"Row {ranks.argmin()} of case {position} has values but no time, so the case is "
            "read in row order. Fill in the time, or drop the row."
        )
        return None
    rows = rows[np.argsort(ranks[rows], kind="stable")]
    rows = without_repeats(rows, np.zeros(len(case), int), ranks, values, times, [position])
    warn_if_clock_turns(times, [rows], [position])
    return None if np.array_equal(rows, np.arange(len(case))) else rows


def without_repeats(
    rows: np.ndarray,
    case_of_row: np.ndarray,
    ranks: np.ndarray,
    values: np.ndarray,
    times: pd.Index,
    ids: Any,
) -> np.ndarray:
    """Drop the copies among ``rows``, which are sorted by case and time.

    A case with different rows at one time has a coarse clock, and keeps every row.
    """
    repeats = np.flatnonzero((np.diff(ranks[rows]) == 0) & (np.diff(case_of_row[rows]) == 0)) + 1
    if not len(repeats):
        return rows
    later, earlier = (pd.DataFrame(values[rows[at]]) for at in (repeats, repeats - 1))
    is_copy = ((later == earlier) | (later.isna() & earlier.isna())).all(axis=1).to_numpy()
    conflicts = rows[repeats[~is_copy]]
    copies = repeats[~np.isin(case_of_row[rows[repeats]], case_of_row[conflicts])]
    if len(conflicts):
        warn(
            f"Case {ids[case_of_row[conflicts[0]]]} has different rows for the time "
            f"{times[conflicts[0]]}, which are read in row order. Give each row a time of its "
            "own, or each recording an id of its own."
        )
    if len(copies):
        first = rows[copies[0]]
        warn(
            f"Case {ids[case_of_row[first]]} repeats its row for the time {times[first]}. "
            "Repeated rows are read once. Drop them, or give each a time of its own."
        )
    return np.delete(rows, copies)


def _ranks_if_times(labels: pd.Index, position: int) -> np.ndarray | None:
    if may_be_times(labels):
        try:
            return time_ranks(labels)
        except AmbiguousDatesError as error:
            warn(f"Case {position} is read in row order. {error}")
    elif labels.name is None and labels.dtype.kind in "iuf" and (np.diff(labels) < 0).all():
        warn(
            f"The index of case {position} counts down, and the case is read in row order. Call "
            "sort_index() if the index is time, and else reset_index(drop=True)."
        )
    return None


def _wraps_round(times: pd.Index, ranks: np.ndarray, values: np.ndarray) -> bool:
    """Whether the times go round as hours do: for part of a turn, or for several turns."""
    if isinstance(times, CLOCK_INDEXES) or len(ranks) < 4 or ranks.min() < 0:
        return False
    moves = np.diff(ranks)
    falls = -moves[moves < 0]
    if len(falls) == 1 and ranks[-1] < ranks[0]:
        return True
    if not len(falls) or falls.min() <= ranks.max() / 2:
        return False
    # A table that was appended to itself starts again too, but with the same values.
    first_at_time = np.unique(ranks, return_index=True)[1][ranks]
    return not pd.DataFrame(values[first_at_time]).equals(pd.DataFrame(values))


def _clock(times: pd.Index) -> tuple[np.ndarray, str, bool] | None:
    """Times that go round as shares of a turn, where they do, and whether they surely do."""
    day = pd.Timedelta(days=1)
    if isinstance(times, pd.DatetimeIndex):
        has_no_date = times.min().date() == times.max().date() == _NO_DAY
        return (np.asarray((times - times.min()) / day), "midnight", True) if has_no_date else None
    # Durations and hours may also count from the start of a case.
    turns = np.full(1, np.inf)
    if isinstance(times, pd.TimedeltaIndex):
        turns = np.asarray(times / day)
    elif times.dtype.kind in "iuf" and str(times.name).lower() == "hour":
        turns = times.to_numpy(float, na_value=np.nan) / 24
    if not ((turns < 0) | (turns >= 1)).any():
        return turns, "midnight", False
    is_ordered = isinstance(times.dtype, pd.CategoricalDtype) and times.dtype.ordered
    if is_ordered or not (is_text(times) or times.dropna().inferred_type == "time"):
        return None
    codes, distinct = times.factorize()
    texts = _texts(distinct)
    written = texts[texts != ""]
    turn = _unwritten_turn(written[0]) if len(written) else None
    parsed = _parse(written) if turn else None
    if turn is None or parsed is None or parsed.dtype.kind not in "mM":
        return None
    turning_point, days = turn
    turns = np.full(len(texts) + 1, np.nan)
    turns[:-1][texts != ""] = (parsed - parsed.min()) / pd.Timedelta(days=days)
    return (turns[codes], turning_point, True) if np.nanmax(turns) < 1 else None


def _unwritten_turn(text: str) -> tuple[str, int] | None:
    """Where a time without a date or a year starts again, and after how many days."""
    # What the text leaves out comes from the default, and so differs.
    defaults = datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 1)
    try:
        one, other = (parser.parse(text, default=own, ignoretz=True) for own in defaults)
    except (ValueError, OverflowError):
        return None
    if one.year == other.year:
        return None
    return ("New Year", 366) if one.month == other.month else ("midnight", 1)


def _texts(labels: Iterable[Any]) -> pd.Index:
    # Web servers write their times in square brackets.
    texts = (str(label).strip().strip("[]") for label in labels)
    return pd.Index([_UTC_BEFORE_OFFSET.sub("", text) for text in texts], dtype=object)


def _parse(texts: pd.Index) -> pd.Index | None:
    """Numbers, numbered names such as ``t10``, times of day or dates."""
    numbers = pd.Index(pd.to_numeric([text.replace(",", ".") for text in texts], errors="coerce"))
    has_thousands = any(re.search(r"[1-9]\d*,\d{3}$", text) for text in texts)
    if not numbers.hasnans:
        return None if has_thousands else numbers
    numbered = [NUMBERED_NAME.fullmatch(text) for text in texts]
    if len({found and (found[1], found[3]) for found in numbered}) == 1 and numbered[0]:
        return pd.Index(pd.to_numeric([found[2] for found in numbered if found]))
    clocks = [_TIME_OF_DAY.fullmatch(text) for text in texts]
    if all(clocks):
        return pd.to_timedelta(
            [found[0] + ("" if found[1] else ":00") for found in clocks if found]
        )
    return _parse_dates(texts)


def _parse_dates(texts: pd.Index) -> pd.Index | None:
    for usual in ("ISO8601", _LOG_FORMAT):
        dates = pd.to_datetime(texts, format=usual, errors="coerce", utc=True)
        if not dates.hasnans:
            _warn_of_missing_offsets(texts)
            return dates
    # A leap year has room for every date.
    texts = texts.map(lambda t: f"2000 {t}" if _NO_YEAR.fullmatch(t) else _LOG_DATE.sub(r"\1 ", t))
    # The parser below would make a date of almost anything.
    if not all(re.search(r"\d.*\D.*\d", text) for text in texts):
        return None
    day_first = [False]
    if parts := [found for found in map(_DAY_AND_MONTH.match, texts) if found]:
        may_be_month_first = all(int(part[1]) <= 12 and part[2] != "." for part in parts)
        may_be_day_first = all(int(part[3]) <= 12 for part in parts)
        day_first = [False] * may_be_month_first + [True] * may_be_day_first
    readings = [
        pd.to_datetime(texts, format="mixed", dayfirst=first, errors="coerce", utc=True)
        for first in day_first
    ]
    if all(map(_YEAR_MAY_BE_FIRST.match, texts)):
        readings.append(pd.to_datetime("20" + texts, format="ISO8601", errors="coerce", utc=True))
    readings = [reading for reading in readings if not reading.hasnans]
    for other in readings[1:]:
        if (differ := readings[0].argsort() != other.argsort()).any():
            raise AmbiguousDatesError(
                f"The date {texts[readings[0].argsort()[differ.argmax()]]!r} may have its day or "
                "its month first, or a short year, which changes the order of the steps. Convert "
                "the dates with pd.to_datetime(..., format=...)."
            )
    return readings[0] if readings else None


def _warn_of_missing_offsets(texts: pd.Index) -> None:
    bare = [text for text in texts if not _OFFSET.search(text)]
    if 0 < len(bare) < len(texts):
        warn(
            f"The time {bare[0]!r} has no offset from UTC, as others have, and is read as UTC. "
            "Add its offset."
        )
