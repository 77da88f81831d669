"""A scan against windows cut by hand, and its picture."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.backend_bases import MouseEvent
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

import protoseq
from protoseq import plots
from protoseq.inspection import scanning
from tests.support.examples import BOTH, data, fitted, tagger


def probabilities(windows):
    return windows.filter(like="proba_").to_numpy()


@pytest.mark.parametrize("model", BOTH)
@pytest.mark.parametrize("kind", ["series", "channels", "multilabel"])
def test_each_window_gets_what_it_would_get_alone(model, kind, monkeypatch):
    monkeypatch.setattr(scanning, "_WINDOWS_PER_BATCH", 4)
    clf, case = fitted(model, kind), np.concatenate(data(kind)[0][:4], axis=-1)
    windows = protoseq.scan(clf, case, 30, 25)
    assert windows["start"].tolist() == [0, 25, 50, 75, 100, 125, 130]
    cut = [case[..., start:stop] for start, stop in windows[["start", "stop"]].to_numpy()]
    assert_allclose(probabilities(windows), clf.predict_proba(cut), atol=1e-5)
    assert_array_equal(windows["prediction"].tolist(), clf.predict(cut))
    for same in (pd.DataFrame(case.T), case.tolist()):
        assert_allclose(probabilities(protoseq.scan(clf, same, 30, 25)), probabilities(windows))


def test_texts_are_cut_between_tokens_and_events_between_items():
    clf, text = fitted("scnpro", "text"), "The food was awful,  and service GREAT!"
    windows = protoseq.scan(clf, text, 5)
    cut = [text[a:b] for a, b in windows[["char_start", "char_stop"]].to_numpy()]
    assert cut == ["The food was awful,", "was awful,  and service", ",  and service GREAT!"]
    assert_allclose(probabilities(windows), clf.predict_proba(cut))
    clf = fitted("vqrnn", "events")
    windows = protoseq.scan(clf, np.array([0, 7, 1, 8, 2]), 2, 3)
    assert_allclose(probabilities(windows), clf.predict_proba([[0, 7], [8, 2]]))


def test_a_column_of_events_is_read_by_its_rows_which_must_be_in_time_order():
    clf, events = fitted("scnpro", "events"), [0, 7, 1, 8]
    log = pd.DataFrame({"event": events}, pd.date_range("2024", periods=4))
    expected = clf.predict_proba([events[:2], events[2:]])
    assert_allclose(probabilities(protoseq.scan(clf, log, 2, 2)), expected)
    with pytest.raises(ValueError, match="not in order of time"):
        protoseq.scan(clf, log["event"][::-1], 2)
    with pytest.raises(ValueError, match="2 columns"):
        protoseq.scan(clf, log.assign(user=1), 2)


def test_dates_as_text_are_in_order_by_their_times_and_not_their_spelling():
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    case = pd.Series(X[0], pd.date_range("2023-12-10", periods=40).strftime("%d/%m/%Y"))
    assert_allclose(probabilities(protoseq.scan(clf, case, 40)), clf.predict_proba(X[:1]))
    with pytest.raises(ValueError, match="Convert its text to dates"):
        protoseq.scan(clf, case.sort_index(), 40)


def test_a_window_of_gaps_has_no_prediction_and_a_short_case_is_one_window():
    clf, case = fitted("scnpro", "series"), data("series")[0][:3].ravel()
    case[40:80] = np.nan
    windows = protoseq.scan(clf, case, 40, 40)
    assert windows["prediction"].isna().tolist() == [False, True, False]
    assert windows["is_unfamiliar"][1]
    assert protoseq.scan(clf, case[:25], 40)[["start", "stop"]].to_numpy().tolist() == [[0, 25]]
    assert plots.plot_scan(clf, case, windows).child_axes


def test_a_mapped_recording_is_never_loaded_whole(tmp_path):
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    case = np.memmap(tmp_path / "day.f32", np.float32, "w+", shape=20_000_000)
    case[-1_000_000:][:40] = X[0]
    peaks = []
    for own in (X[0], case):
        tracemalloc.start()
        windows = protoseq.scan(clf, own, 40, 1_000_000)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < case.nbytes / 10
    assert_allclose(probabilities(windows)[-1:], clf.predict_proba(X[:1]), atol=1e-4)
    times, heights = plots.plot_scan(clf, case, windows).child_axes[1].lines[0].get_data()
    assert heights.max() == case.max()
    assert times[heights.argmax()] == pytest.approx(19_000_000, rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "case", "window", "words"),
    [
        ("series", np.zeros(50), 0, "window"),
        ("series", np.zeros(0), 5, "empty"),
        ("series", "some text", 5, "takes series"),
        ("series", np.zeros((3, 50)), 5, "Pass one case"),
        ("series", pd.Series([1.0, 2, 3], index=[2, 1, 0]), 2, "sort_index"),
        ("series", pd.DataFrame({"at": pd.to_datetime([0, 1]), "x": 1}), 2, "Column 'at'"),
        ("channels", np.zeros((50, 2)), 5, "Transpose"),
    ],
)
def test_bad_input_is_named(kind, case, window, words):
    with pytest.raises(ValueError, match=words):
        protoseq.scan(fitted("scnpro", kind), case, window)


def test_a_tagger_is_refused():
    with pytest.raises(ValueError, match="needs a classifier"):
        protoseq.scan(tagger().fit(["a b"], [[0, 1]]), "a b a b", 2)


@pytest.mark.parametrize("model", BOTH)
def test_the_timeline_leads_to_each_windows_explanation(model):
    clf, (X, _) = fitted(model, "series"), data("series")
    windows = protoseq.scan(clf, X[:5].ravel(), 40, 40)
    ax = plots.plot_scan(clf, X[:5].ravel(), windows, explain=1, sampling_rate=10)
    strip = ax.child_axes[0]
    lanes = np.array([mesh.get_array().ravel()[20::40] for mesh in strip.collections[:3]])
    assert_allclose(lanes.T, probabilities(windows))

    def shows(row):
        texts = [text.get_text() for text in ax.figure.findobj(Text)]
        captions = [text.split(",")[0] for text in texts if text.startswith("Window")]
        return captions == [f"Window {row}"] and repr(clf.explain(X)[row]).split("\n")[0] in texts

    assert shows(1)
    canvas = ax.figure.canvas
    canvas.draw()
    click = MouseEvent("button_press_event", canvas, *strip.transData.transform((14, 1)), 1)
    canvas.callbacks.process(click.name, click)
    assert shows(3)
    with pytest.raises(ValueError, match="explain must label a row"):
        plots.plot_scan(clf, X[:5].ravel(), windows, explain=9)


@pytest.mark.parametrize("library", [pl, pa])
def test_polars_and_arrow_are_scanned_as_pandas_is(library):
    frame = pl.DataFrame if library is pl else pa.table
    first, second = np.concatenate(data("channels")[0][:3], axis=-1).tolist()
    first[5] = None
    for kind, columns in [
        ("channels", {"a": first, "b": second}),
        ("series", {"a": first}),
        ("events", {"a": [0, 7, 1, 8] * 15}),
    ]:
        clf = fitted("scnpro", kind)
        expected = protoseq.scan(clf, pd.DataFrame(columns), 40)
        assert protoseq.scan(clf, frame(columns), 40).equals(expected)
        if len(columns) == 1:
            assert protoseq.scan(clf, frame(columns)["a"], 40).equals(expected)


def test_a_spreadsheets_error_in_a_recording_is_placed():
    with pytest.raises(ValueError, match="Row 2, column 'v' of the case holds '#NUM!'"):
        protoseq.scan(fitted("scnpro", "series"), pl.DataFrame({"v": ["1", "2", "#NUM!"]}), 2)
