"""Steps are read in the order of their times, whatever the order of the rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from protoseq import as_cases
from tests.support.examples import BOTH, data, fitted, make

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
both = pytest.mark.parametrize("model", BOTH)
STEPS = np.arange(40)
DAYS = pd.date_range("2023-12-10", periods=40)
HOURS = pd.date_range("2024-10-26 20:00", periods=40, freq="h", tz="Europe/Oslo")
TIMES = {
    "steps": STEPS,
    "seconds": STEPS / 4 - 3,
    "dates": DAYS,
    "periods": DAYS.to_period("D"),
    "date objects": DAYS.date,
    "digits": STEPS.astype(str),
    "decimal commas": [f"{step / 4}".replace(".", ",") for step in STEPS],
    "numbered": [f"t{step}" for step in STEPS],
    "ISO": DAYS.astype(str),
    "across a change of clocks": HOURS.astype(str),
    "day first": DAYS.strftime("%d/%m/%Y"),
    "dotted": DAYS.strftime("%d.%m.%y %H:%M"),
    "month first": [f"{day.month}/{day.day}/{day.year}" for day in DAYS],
    "month names": DAYS.strftime("%b %d, %Y"),
    "times of day": [f"{9 + step // 20}:{step % 20:02}" for step in STEPS],
    "categories": pd.Categorical(DAYS.astype(str)),
}


def long_table(cases, ids, times):
    frames = [pd.DataFrame(case.T, pd.Index(times, name="t")[: case.shape[1]]) for case in cases]
    return pd.concat(frames, keys=ids, names=["id"])


def frames_of(table):
    return [rows.droplevel(0) for _, rows in table.groupby("id", sort=False)]


CONTAINERS = [
    lambda table: table,
    lambda table: table.convert_dtypes(),
    lambda table: table.astype(str),
    lambda table: pd.concat({"site": table}),
    frames_of,
    lambda table: [rows for _, rows in table.groupby("id", sort=False)],
    lambda table: pd.DataFrame([[frame[0], frame[1]] for frame in frames_of(table)]),
]


@both
@pytest.mark.parametrize("seed", range(len(TIMES)))
def test_rows_ids_times_and_containers_leave_each_prediction_the_same(model, seed):
    rng, clf = np.random.default_rng(seed), fitted(model, "channels")
    cases = [case[:, : rng.integers(30, 41)] for case in rng.permutation(data("channels")[0])[:5]]
    numbers = rng.choice(1000, len(cases), replace=False)
    ids = [numbers, numbers.astype(str), DAYS[0] + pd.to_timedelta(numbers, "D")][rng.integers(3)]
    expected = pd.DataFrame(clf.predict_proba(cases), ids)
    table = long_table(cases, ids, list(TIMES.values())[seed]).sample(frac=1, random_state=rng)
    for hold in CONTAINERS:
        proba = clf.predict_proba(hold(table))
        assert_allclose(proba, expected.loc[table.index.unique("id")], atol=1e-5)


@both
def test_a_fit_on_text_times_newest_first_with_a_blank_row_is_the_clean_fit(model):
    X, y = data("channels")
    rows = long_table(X[:, :, ::-1], range(len(X)), TIMES["day first"][::-1]).reset_index()
    rows.loc[len(rows)] = np.nan
    clf = make(model, "channels").fit(rows.set_index(["id", "t"]), y)
    assert_array_equal(clf.predict_proba(X), fitted(model, "channels").predict_proba(X))


def test_a_wide_table_with_dates_in_its_index_keeps_a_case_per_row():
    X, y = data("series")
    table = pd.DataFrame(X, pd.MultiIndex.from_product([["a", "b"], TIMES["ISO"][:15]]))
    expected = fitted("scnpro", "series").predict_proba(X)
    assert_array_equal(make("scnpro", "series").fit(table, y).predict_proba(table), expected)
    assert_array_equal(as_cases(table), X)


def test_a_wide_table_is_read_in_the_order_of_its_dated_columns():
    X, _ = data("series")
    assert_array_equal(as_cases(pd.DataFrame(X, columns=DAYS).iloc[:, ::-1]), X)


def test_a_long_table_of_events_is_a_list_of_tokens_for_each_case():
    lists = [["open", "read", "close"], ["open", "fail"]] * 3
    events = pd.concat(map(pd.Series, lists), keys=range(6)).sort_index(ascending=[True, False])
    clf, clean = (make("vqrnn", "text").fit(X, [0, 1] * 3) for X in (events, lists))
    assert clf.automaton_ == clean.automaton_
    assert clf.encode(events) == lists


@pytest.mark.parametrize("hold", [lambda table: table, frames_of])
def test_repeated_rows(hold):
    table = long_table([np.array([[1.0, np.nan, 3.0]])], ["a"], DAYS)
    with pytest.warns(UserWarning, match="repeats its row for the time 2023-12-10"):
        assert_array_equal(as_cases(hold(pd.concat([table, table]))), [[[1, np.nan, 3]]])
    coarse = long_table([np.array([[1.0, 1.0, 3.0, 2.0]])], ["a"], [0, 0, 1, 1])
    with pytest.warns(UserWarning, match="different rows for the time 1"):
        assert_array_equal(as_cases(hold(coarse)), [[[1, 1, 3, 2]]])


def test_row_numbers_are_not_taken_for_times():
    assert_array_equal(as_cases([pd.Series([1, 2, 3], [17, 4, 9])]), [[1, 2, 3]])
    with pytest.warns(UserWarning, match="index of case 0 counts down"):
        assert_array_equal(as_cases([pd.Series([3, 2, 1])[::-1]]), [[1, 2, 3]])


def test_hours_that_pass_midnight_are_not_sorted():
    hours = pd.Index([22, 23, 0, 1], name="hour")
    by_day = pd.MultiIndex.from_arrays([[1, 1, 2, 2], hours])
    assert_array_equal(as_cases([pd.Series([1, 2, 3, 4], by_day)]), [[1, 2, 3, 4]])
    with pytest.warns(UserWarning, match="start again after 23"):
        assert_array_equal(as_cases([pd.Series([1, 2, 3, 4], hours)]), [[1, 2, 3, 4]])


def test_the_hours_of_several_days_are_not_interleaved():
    for n_hours in (48, 60):
        case = pd.Series(range(n_hours), pd.Index(np.arange(n_hours) % 24, name="hour"))
        with pytest.warns(UserWarning, match="start again after 23"):
            assert_array_equal(as_cases([case]), [range(n_hours)])
    with pytest.warns(UserWarning, match="repeats its row"):
        assert_array_equal(as_cases([pd.concat([case.iloc[:24]] * 2)]), [range(24)])


def test_doubtful_tables_are_named():
    case = [np.ones((1, 3))]
    with pytest.raises(ValueError, match="day or its month first"):
        as_cases(long_table(case, ["a"], ["01/02/2024", "02/01/2024", "03/01/2024"]))
    with pytest.raises(ValueError, match="Row 1 of X has values, but its id or time is missing"):
        as_cases(long_table(case, ["a"], [0, np.nan, 2]))
    with pytest.warns(UserWarning, match="swaplevel"):
        as_cases(long_table(case, [7], DAYS).swaplevel())


def test_a_format_1_model_reads_rows_as_they_stand():
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    state, old = clf.__getstate__(), type(clf)()
    keys = ("kind", "center", "scale", "channel_names")
    reader = {key: state["fitted"]["reader"][key] for key in keys}
    old.__setstate__(state | {"fitted": state["fitted"] | {"reader": reader}})
    with warnings.catch_warnings(record=True, action="always") as told:
        proba = old.predict_proba([pd.Series(case, DAYS[::-1]) for case in X])
    assert_array_equal(proba, clf.predict_proba(X))
    assert "reads them as they stand" in str(told[0].message)
    assert told[0].filename == __file__


def test_dates_with_a_short_year_first_are_not_silently_read_day_first():
    days = pd.date_range("2024-01-30", periods=4).strftime("%y-%m-%d")
    frame = pd.DataFrame({"v": np.arange(4.0)}, index=days)
    with pytest.warns(UserWarning, match="short year"):
        assert as_cases([frame])[0].tolist() == [[0, 1, 2, 3]]


def test_unreadable_times_do_not_silently_make_each_row_a_case():
    times = [f"2024-01-01 10:0{minute} CET" for minute in range(3)]
    index = pd.MultiIndex.from_product([["a", "b"], times], names=["id", "time"])
    with pytest.warns(UserWarning, match="CET.* cannot be read"):
        assert len(as_cases(pd.DataFrame({"x": range(6)}, index))) == 6
