"""Axes and columns that are not what they are read as."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.support.examples import BOTH, data, fitted, make

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
both = pytest.mark.parametrize("model", BOTH)
X, Y = data("series")
WIDE = pd.DataFrame(X).add_prefix("t")
FRAMES = [pd.DataFrame(case.T, columns=["acc x", "gyro"]) for case in data("channels")[0]]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        (X[:, :, None], "40 channels of 1 steps"),
        (np.random.default_rng(0).normal(size=(30, 40, 25)).cumsum(axis=1), "40 channels of 25"),
        (WIDE.assign(weight=X[:, 0]), "Column 'weight'"),
        (WIDE.reset_index(), "Column 'index'"),
        (np.column_stack([Y, X]), "Column 0"),
        (WIDE.sort_index(axis=1), r"\(t0, t1, t10, .* not in time order"),
        (WIDE.set_axis(pd.date_range("2024", periods=40)[::-1].astype(str), axis=1), "time order"),
        (pd.DataFrame(X).iloc[:, ::-1], r"numbered \[39, 38"),
        (np.stack([X, np.tile(np.arange(40), (30, 1))], axis=1), "Row 1 .* count time"),
        (pd.DataFrame({"id": [*"abc"] * 10, "text": "good one"}), "Column 'id'"),
        (np.round(X).astype(int).astype(str), "numbers as text"),
        ([frame.assign(time=np.arange(40) / 10) for frame in FRAMES], "'time'.* count time"),
        ([frame.assign(age=n) for n, frame in enumerate(FRAMES)], "'age'.* constant in each"),
    ],
)
def test_fit_names_what_looks_misplaced(cases, message):
    with pytest.warns(UserWarning, match=message):
        make("scnpro", "series").fit(cases, Y)


@pytest.mark.parametrize(
    "cases", [WIDE, np.round(WIDE), np.random.default_rng(0).normal(size=(30, 30, 20)).cumsum(2)]
)
def test_ordinary_shapes_raise_no_alarm(cases):
    assert len(make("scnpro", "series").fit(cases, Y).predict(cases)) == len(Y)


@both
def test_one_case_is_not_taken_for_many(model):
    clf = make(model, "series").fit(X[:, None], Y)
    with pytest.warns(UserWarning, match="40 cases of one step"):
        clf.predict(pd.DataFrame({"v": X[0]}))
    with pytest.warns(UserWarning, match="Column 'id'.*set_index"):
        clf.predict(pd.DataFrame({"id": 1, "t": range(40), "v": X[0]}))
    with pytest.raises(ValueError, match="one case in a column"):
        fitted(model, "series").predict(X[:1].T)
    with pytest.raises(ValueError, match=r"single case as \[X\]"):
        fitted(model, "channels").predict(FRAMES[0])


@both
def test_channels_are_matched_by_name(model):
    clf = make(model, "channels").fit([*FRAMES[:-1], FRAMES[-1].iloc[:, ::-1]], Y)
    expected = fitted(model, "channels").predict_proba(FRAMES)
    respelled = [frame.set_axis(["ACC_X", " Gyro"], axis=1).iloc[:, ::-1] for frame in FRAMES]
    assert_array_equal(clf.predict_proba(respelled), expected)
    with pytest.warns(UserWarning, match="'heat'.* matched by position"):
        clf.predict([FRAMES[0].rename(columns={"gyro": "heat"})])
