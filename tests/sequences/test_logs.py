"""Logs as servers write them, and the event tables of process mining."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from protoseq import as_cases
from tests.support.examples import make, tagger

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
TRACES = [["open", "write", "close"], ["open", "close", "write"]] * 3
IDS = [f"s{n}" for n in range(6)]
DATES = pd.date_range("2024-01-31 23:59:58", periods=3, freq="2s", tz="UTC")
XES = ["case:concept:name", "time:timestamp", "concept:name"]


def log(times=DATES, columns=("case", "time", "event")):
    rows = [
        (name, time, event)
        for name, trace in zip(IDS, TRACES, strict=True)
        for time, event in zip(times, trace, strict=True)
    ]
    return pd.DataFrame(rows, columns=list(columns))


def mixed(table):
    """The last event of every case comes first, and the cases keep their order."""
    return table.iloc[np.arange(len(table)).reshape(-1, 3).T[[2, 0, 1]].ravel()]


@pytest.mark.parametrize(
    "times",
    [
        DATES.strftime("%d/%b/%Y:%H:%M:%S %z"),
        DATES.strftime("[%d/%b/%Y:%H:%M:%S %z]"),
        DATES.strftime("[%d/%b/%Y:%H:%M:%S"),
        DATES.strftime("%d/%b/%Y:%H:%M:%S.%f"),
        ["27/Oct/2024:02:59:58 +0200", "27/Oct/2024:02:00:01 +0100", "27/Oct/2024:02:00:07 +0100"],
        [f"2024-10-27 {own}" for own in ("02:40 UTC+02:00", "02:10 UTC+01:00", "01:20 UTC+00:00")],
        [f"Sun Oct 27 2024 02:{own}" for own in ("40 GMT+0200", "10 GMT+0100", "20 GMT+0100")],
        DATES.strftime("[%a %b %d %H:%M:%S.%f %Y]"),
        DATES.strftime("%a, %d %b %Y %H:%M:%S GMT"),
        DATES.strftime("%Y/%m/%d %H:%M:%S"),
        DATES.strftime("%Y-%m-%d %H:%M:%S,000"),
        ["Feb 28 23:59:58", "Feb 29 00:00:01", "Mar  1 00:00:07"],
        ["28 Feb 23:59:58", "29 Feb 00:00:01", "01 Mar 00:00:07"],
        ["02/28 23:59:58", "02/29 00:00:01", "03/01 00:00:07"],
        ["11:59:58 AM", "12:00:01 PM", "1:00:07 PM"],
        ["23:59:58", "24:00:01", "40:00:07"],
    ],
    ids=lambda times: times[0],
)
def test_events_are_ordered_by_times_as_servers_write_them(times):
    assert as_cases(mixed(log(times)).set_index(["case", "time"])) == TRACES


@pytest.mark.parametrize("hold", [lambda rows: rows, mixed, lambda rows: rows.sort_values("time")])
@pytest.mark.parametrize(
    ("times", "passed"),
    [
        (["23:59:58", "00:00:01", "00:00:07"], "midnight"),
        (["11:59:58 PM", "12:00:01 AM", "12:00:07 AM"], "midnight"),
        (["23:59:58 UTC", "00:00:01 UTC", "00:00:07 UTC"], "midnight"),
        (["11:59 p.m.", "12:01 a.m.", "12:07 a.m."], "midnight"),
        (["23h58", "00h01", "00h07"], "midnight"),
        (["12/31 23:59:58", "01/01 00:00:01", "01/01 00:00:07"], "New Year"),
        (["31 Dec 23:59:58", "01 Jan 00:00:01", "01 Jan 00:00:07"], "New Year"),
        ([datetime.time(22), datetime.time(23), datetime.time(1)], "midnight"),
        (pd.to_datetime(["23:59", "00:01", "00:02"], format="%H:%M"), "midnight"),
        (["12-31 23:59:58.100", "01-01 00:00:01.100", "01-01 00:00:07.100"], "New Year"),
        (["Dec 31 23:59:58", "Jan  1 00:00:01", "Jan  1 00:00:07"], "New Year"),
    ],
)
def test_a_short_case_that_may_pass_midnight_is_named_in_any_order_of_rows(times, passed, hold):
    with pytest.warns(UserWarning, match=f"Case s. may pass {passed}"):
        as_cases(hold(log(times)))


def test_a_long_case_passes_midnight_if_its_rows_go_round():
    for times in ([20, 4, 12], ["20:00", "04:00", "12:00"], pd.to_timedelta([20, 4, 12], "h")):
        with pytest.warns(UserWarning, match=r"Case s0 may pass midnight.*from .*4.* to .*20"):
            as_cases(log(times, ["case", "hour", "event"]).set_index(["case", "hour"]))
    with pytest.warns(UserWarning, match="Case 0 may pass midnight"):
        as_cases([pd.Series([1.0, 2.0], ["23:59", "00:01"])])
    day = pd.Series(range(24), [["a"] * 24, [f"{hour}:00" for hour in range(24)]])
    for rows in (day, day[::-1], day.sample(frac=1, random_state=0)):
        assert_array_equal(as_cases(rows), [[range(24)]])


@pytest.mark.parametrize("times", [DATES.astype(str), DATES, range(3)])
def test_a_time_that_cannot_be_read_is_named(times):
    table = log(times).astype({"time": object})
    table.loc[10, "time"] = "#VALUE!"
    with pytest.raises(ValueError, match="The time '#VALUE!'"):
        as_cases(table)
    with pytest.raises(ValueError, match="The time '#VALUE!'"):
        make("vqrnn", "text").fit(table.set_index(["case", "time"]), [0, 1] * 3)


@pytest.mark.parametrize(
    "columns",
    [
        XES,
        ["Case ID", "Complete Timestamp", "Activity"],
        ["\ufeffcase_id", "timestamp", "activity"],
        ["_CASE_KEY", "EVENTTIME", "ACTIVITY_NAME"],
        ["session_id", "ts", "event_type"],
        ["case_id", "created_at", "activity"],
    ],
)
def test_an_event_table_is_known_by_the_names_of_its_columns(columns):
    table = mixed(log(columns=columns)).iloc[:, ::-1]
    assert as_cases(table) == TRACES
    assert as_cases(table.astype("category")) == TRACES
    assert as_cases(pl.from_pandas(table)) == TRACES


def test_a_model_of_an_event_table_is_that_of_its_traces():
    table, labels = mixed(log(columns=XES)), pd.Series([0, 1] * 3, IDS)
    clf, clean = make("vqrnn", "text").fit(table, labels[::-1]), make("vqrnn", "text")
    assert clf.automaton_ == clean.fit(TRACES, labels).automaton_
    assert clf.encode(table) == TRACES
    assert clf.score(table, labels[::-1]) == clean.score(TRACES, labels)


def test_a_tagger_takes_a_column_of_the_event_table():
    table, tags = mixed(log(columns=XES)), [[event[0] for event in trace] for trace in TRACES]
    clf = tagger().fit(table, table["concept:name"].str[0])
    assert clf.automaton_ == tagger().fit(TRACES, tags).automaton_


def test_other_columns_of_an_event_table_are_named_and_rival_ones_refused():
    table = log(columns=XES).assign(activity="other", cost=1.5)
    with pytest.warns(UserWarning, match=r"\['activity', 'cost'\] are not read"):
        assert as_cases(table) == TRACES
    two_times = log(columns=["case", "Start Timestamp", "activity"])
    with pytest.raises(ValueError, match=r"'Start Timestamp', 'End Timestamp'\] may be its time"):
        as_cases(two_times.assign(**{"End Timestamp": DATES[0]}))


def test_as_cases_takes_strings_for_events_only_by_the_name_of_their_column():
    column = log().set_index(["case", "time"])["event"].rename("peptide")
    with pytest.warns(UserWarning, match="'open', is read as a case"):
        assert as_cases(column) == column.tolist()
    distinct = column + np.arange(18).astype(str)
    assert as_cases(distinct) == distinct.tolist()


@pytest.mark.parametrize(
    "columns", [["case", "duration_ms", "activity"], ["id", "timestamp", "event"]]
)
def test_a_table_with_other_names_is_told_how_to_become_a_log(columns):
    with pytest.raises(ValueError, match=r"set_index\(\[case, time\]\)\[activity\]"):
        as_cases(log([30, 10, 20], columns))


def test_a_table_of_strings_whose_time_has_another_name_is_warned_of():
    with pytest.warns(UserWarning, match="events of each 'case', name the column of their times"):
        as_cases(log(DATES.astype(str), ["case", "when", "event"]))


def test_times_with_and_without_a_zone_are_refused():
    times = [own.to_pydatetime() for own in (*DATES[:2], DATES[2].tz_localize(None))]
    with pytest.raises(ValueError, match="The times have no order"):
        as_cases(log(times))


def test_events_at_one_time_are_all_kept():
    table = pd.DataFrame({"case": 1, "activity": ["lock", *["fail"] * 3], "ts": [1, 0, 0, 0]})
    with pytest.warns(UserWarning, match="Case 1 has several events at the time 0"):
        assert as_cases(table) == [["fail", "fail", "fail", "lock"]]


def test_numbered_activities_are_names():
    table = pd.DataFrame({"CaseID": [7, 7], "ActivityID": [8.0, 1.0], "CompleteTimestamp": [2, 1]})
    assert as_cases(table) == [["1", "8"]]


def test_polars_times_keep_their_nanoseconds():
    times = np.array([2, 1], "datetime64[ns]")
    table = pl.DataFrame({"case": [1, 1], "activity": ["x", "y"], "timestamp": times})
    assert as_cases(table) == [["y", "x"]]


def test_a_time_without_the_offset_that_others_have_is_named():
    with pytest.warns(UserWarning, match="'2024-01-01 13:00:00' has no offset"):
        as_cases(log(["2024-01-01 14:00:00+02:00", "2024-01-01 13:00:00", "2024-01-02T00:00Z"]))


def test_an_event_table_as_people_type_it():
    table = log(columns=XES)
    table.iloc[1, [0, 2]] = ["s0 ", " write\u00a0"]
    assert as_cases(table.reindex(range(19)).assign(unnamed=np.nan)) == TRACES
    table.iloc[4, 2] = " "
    with pytest.raises(ValueError, match="Row 4 of X has no 'concept:name'"):
        as_cases(table)
