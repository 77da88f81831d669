"""Labels and weights reach the cases that they belong to."""

import io

import numpy as np
import pandas as pd
import pytest
from Bio import Align, AlignIO, SeqIO
from numpy.testing import assert_array_equal

import protoseq
from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.targets.pairing import pair_by_id, pair_steps, pair_targets
from tests.support.examples import BOTH, data, fitted, make, tagger

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
both = pytest.mark.parametrize("model", BOTH)
X, Y = data("channels")
IDS = [f"s{n}" for n in range(len(X))]
PANEL = pd.concat({name: pd.DataFrame(case.T) for name, case in zip(IDS, X, strict=True)})
LABELS = pd.Series(Y, IDS).sort_index()


@both
def test_fit_and_score_pair_labels_and_weights_by_id(model):
    weights = np.arange(len(X)) % 4
    by_id = pd.Series(weights, IDS)[::-1]
    clean = make(model, "channels").fit(X, Y, weights)
    clf = make(model, "channels").fit(PANEL, LABELS, by_id)
    assert_array_equal(clf.predict_proba(X), clean.predict_proba(X))
    expected = np.average(clean.predict(X) == Y, weights=weights)
    assert clf.score(PANEL, LABELS, by_id) == pytest.approx(expected)


def test_pruning_and_editing_pair_labels_and_weights_by_id():
    clf, weights = make("scnpro", "channels", max_epochs=1).fit(X, Y), 1 + np.arange(len(X)) % 4
    by_id = pd.Series(weights, IDS)[::-1]
    assert (LABELS.to_numpy() != Y).any()
    for edit in (
        lambda cases, y, w: clf.prune(cases, y, 1, w),
        lambda cases, y, w: clf.edit_prototypes(cases, y, [0], [(2, 5, 25)], w),
    ):
        edited, clean = edit(PANEL, LABELS, by_id), edit(X, Y, weights)
        assert_array_equal(edited.predict_proba(X), clean.predict_proba(X))
    assert (edited.prototypes_[-1].sample_id, edited.prototypes_[-1].label) == ("s2", Y[2])


def test_the_metrics_and_the_report_pair_by_id(tmp_path):
    clf = fitted("scnpro", "channels")
    quality = protoseq.metrics.prototype_quality
    pd.testing.assert_frame_equal(quality(clf, PANEL, LABELS), quality(clf, X, Y))
    page = protoseq.report(clf, PANEL, LABELS, tmp_path / "a.html", max_cases=0).read_text("utf-8")
    assert f"{(clf.predict(X) == Y).sum()} of 30 cases" in page


@pytest.mark.parametrize("form", ["panel", "nested"])
def test_the_sktime_adapter_pairs_by_id_and_keeps_the_ids(form):
    nested = pd.DataFrame([[pd.Series(channel) for channel in case] for case in X], IDS)
    cases = PANEL if form == "panel" else nested
    adapter = make("scnpro", "channels").to_sktime().fit(cases, LABELS)
    assert adapter.score(cases, LABELS) == fitted("scnpro", "channels").score(X, Y)
    assert all(p.sample_id == IDS[p.sample_index] for p in adapter.prototypes_)


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        (pd.Index([2, 0, 1]), pd.Series(list("bca"), pd.RangeIndex(3, name="id"))),
        (pd.Index([7, 10, 8]), pd.Series(list("bac"), ["10", "007", " 8"])),
        (pd.Index([7.0, 10.0, 8.0]), pd.Series(list("bac"), [10, 7, 8])),
        (pd.Index(["x", "y", "z"]), {"z": "c", "x": "a", "y": "b"}),
        (
            pd.Index(["x", "y", "z"]),
            pd.DataFrame({"y": list("cab")}, pd.CategoricalIndex([*"zxy"])),
        ),
        (
            pd.to_datetime(["2024-03-01", "2024-01-01", "2024-02-01"]),
            pd.Series(list("bca"), ["2024-01-01", "2024-02-01", "2024-03-01"]),
        ),
        (
            pd.MultiIndex.from_arrays([[*"ppq"], [2, 1, 1]], names=["who", "trial"]),
            pd.Series(
                list("bca"),
                pd.MultiIndex.from_arrays([[1, 1, 2], [*"pqp"]], names=["trial", "who"]),
            ),
        ),
        (pd.Index(["x", "y", "z"]), pd.Series(list("abc"))),
        (pd.Index([1, 2, 3]), pd.Series(list("abc"))),
    ],
)
def test_forms_of_ids(ids, labels):
    assert np.ravel(pair_by_id(labels, ids)).tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("ids", "index", "message"),
    [
        (pd.Index([2, 0, 1]), pd.RangeIndex(3), "that of y may be only row numbers"),
        (pd.RangeIndex(3), pd.Index([2, 0, 1]), "that of X may be only row numbers"),
        (pd.Index([*"xyz"]), pd.Index([*"yxw"]), "it lacks z"),
        (pd.Index([*"xxy"]), pd.Index([*"yxx"]), "some ids repeat"),
    ],
)
def test_a_doubtful_index_goes_by_position_with_a_warning(ids, index, message):
    with pytest.warns(UserWarning, match=message):
        assert pair_by_id(pd.Series([*"abc"], index), ids).tolist() == ["a", "b", "c"]


def test_a_panel_whose_cases_are_only_counted_goes_by_id_with_a_warning():
    with pytest.warns(UserWarning, match="paired by id"):
        paired = pair_by_id(pd.Series([*"cab"], [2, 0, 1]), pd.Index([0, 1, 2], name="instances"))
    assert paired.tolist() == ["a", "b", "c"]


def test_the_tagger_takes_a_shuffled_long_table_of_events_and_tags():
    lists = [["open", "read", "close"], ["open", "fail"]] * 3
    tags = [["bad" if event == "fail" else "fine" for event in case] for case in lists]
    events, by_row = (pd.concat(map(pd.Series, each), keys=IDS[:6]) for each in (lists, tags))
    events, by_row = events.sort_index(ascending=[True, False]), by_row[::-1]
    clf, clean = tagger().fit(events, by_row), tagger().fit(lists, tags)
    assert clf.automaton_ == clean.automaton_
    assert clf.score(events, by_row) == clean.score(lists, tags)


def test_events_of_one_second_keep_their_equal_tags():
    log = pd.DataFrame({"id": "p", "t": [1, 0, 0], "event": [*"cab"], "tag": [*"yxx"]})
    log = log.set_index(["id", "t"])
    with pytest.warns(UserWarning, match="different rows for the time 0"):
        events = unwrap(log["event"], is_long=True)
    for tags in (log["tag"], log[["tag"]]):
        assert list(map(list, pair_steps(tags, events))) == [[*"xxy"]]


def test_row_numbers_are_no_concern_when_both_readings_agree():
    assert pair_by_id(pd.Series([*"aab"]), pd.Index([1, 0, 2])).tolist() == ["a", "a", "b"]


def test_weights_follow_the_ids_of_the_labels_where_the_cases_have_none():
    _, weights = pair_targets(pd.Series({"a": 0, "b": 1}), pd.Series({"b": 5, "a": 2}), None)
    assert weights.tolist() == [2, 5]


def test_step_labels_follow_their_rows():
    days = pd.date_range("2024", periods=3)[::-1]
    newest_first = unwrap([pd.Series([3.0, 2.0, 1.0], days)])
    for labels in ([*"cba"], "cba", pd.Series([*"cba"], days), pd.Series([*"abc"], days[::-1])):
        with pytest.warns(UserWarning, match="predictions are in time order"):
            assert list(pair_steps([labels], newest_first)[0]) == ["a", "b", "c"]

    rows = pd.DataFrame({"id": [*"qpqp"], "t": [1, 1, 0, 0], "x": 0.0, "tag": [*"bdac"]})
    rows = rows.set_index(["id", "t"])
    paired = pair_steps(rows["tag"].sort_index(), unwrap(rows[["x"]]))
    assert list(map(list, paired)) == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize("read", [SeqIO.parse, AlignIO.read, Align.read])
def test_biopythons_readers_and_alignments_keep_their_record_ids(read, tmp_path):
    def records():
        return read(io.StringIO(">b\nMKV-AW\n>a\nGGAPPE\n"), "fasta")

    labels = pd.Series({"a": "first", "b": "second"})
    assert protoseq.as_cases(records()) == ["MKV-AW", "GGAPPE"]
    clf = make("scnpro", "protein")
    assert len(clf.fit_transform(records(), labels)) == 2
    assert {(p.sample_id, p.label) for p in clf.prototypes_} == set(labels.items())
    assert clf.score(records(), labels) == clf.score(["MKV-AW", "GGAPPE"], ["second", "first"])
    assert protoseq.report(clf, records(), labels, tmp_path / "a.html", max_cases=0).exists()
