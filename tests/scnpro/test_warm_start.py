import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import protoseq
from protoseq import SCNProClassifier
from protoseq.datasets import make_planted_tokens
from tests.support.examples import QUICK, ROOT, data, fitted, make
from tests.support.guarantees import (
    assert_contributions_are_exact,
    assert_is_slice,
    assert_matches_are_local,
)

KINDS = ["series", "text", "protein", "events"]


def place(prototype):
    return prototype.label, prototype.sample_index, prototype.start, prototype.stop


def strengths(clf, X):
    floors = np.array([own.floor for own in clf.prototypes_])
    return (clf.transform(X) - floors) / (1 - floors).clip(1e-9)


def again(clf, X, y):
    return copy.deepcopy(clf).set_params(warm_start=True).fit(X, y)


@cache
def before_and_after(kind):
    """A model of the last two classes, and the same after a warm start on all three."""
    X, y = data(kind, 90)
    rows = np.flatnonzero(y != min(y))[:30]
    first = make("scnpro", kind, n_prototypes="auto").fit([X[row] for row in rows], y[rows])
    return first, again(first, X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_the_old_prototypes_stay_and_a_new_class_gets_its_own(kind):
    (first, second), (X, y) = before_and_after(kind), data(kind, 90)
    n_kept = len(first.prototypes_)
    kept, added = second.prototypes_[:n_kept], second.prototypes_[n_kept:]
    assert list(map(place, kept)) == list(map(place, first.prototypes_))
    assert_allclose(*(strengths(clf, X)[:, :n_kept] for clf in (first, second)), atol=1e-5)
    assert [{own.fit_index for own in part} for part in (kept, added)] == [{0}, {1}]
    assert min(y) in {own.label for own in added}
    assert second.score(X, y) > 0.9
    similarities = second.transform(X)
    for number, prototype in enumerate(added, start=n_kept):
        assert_is_slice(prototype, X[prototype.sample_index])
        assert similarities[prototype.sample_index, number] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_an_updated_model_is_like_any_other(kind, tmp_path):
    clf, (X, y) = before_and_after(kind)[1], data(kind, 90)
    assert_contributions_are_exact(clf, X, y)
    assert_matches_are_local(clf, X)
    assert_allclose(clf.net_.predict_proba(X), clf.predict_proba(X), atol=1e-4)
    best = protoseq.occurrences(clf, X[:1]).groupby("prototype")["similarity"].max().to_dict()
    assert best == pytest.approx({m.prototype: m.similarity for m in clf.explain(X)[0].cited})
    protoseq.save(clf.prune(X, y, n_keep=2).edit_prototypes(X, y, add=[(0, 0, 3)]), tmp_path / "m")
    assert_contributions_are_exact(protoseq.load(tmp_path / "m"), X, y)


@pytest.mark.parametrize("kind", ["series", "protein"])
def test_nothing_is_added_for_what_is_explained(kind):
    X, y = data(kind, 90)
    clf = SCNProClassifier(random_state=0).fit(X, y)
    assert clf.score(X, y) == 1
    assert len(again(clf, X, y).prototypes_) == len(clf.prototypes_)


def test_a_new_class_brings_the_old_ones_no_chance_motifs():
    X, y, _ = make_planted_tokens(180, n_classes=3, length=40, random_state=0)
    rows = np.flatnonzero(y[:90] < 2)
    first = SCNProClassifier(random_state=0).fit([X[row] for row in rows], y[rows])
    added = again(first, X[90:], y[90:]).prototypes_[len(first.prototypes_) :]
    assert {own.label for own in added} == {2}


@pytest.mark.parametrize(("old", "new"), [("read", "disk.full"), ("Disk.Read", "Halt")])
def test_new_events_are_cut_and_folded_as_the_old_ones_were(old, new):
    X, y = [f"open {old} close", "open fail close"] * 10, [0, 1] * 10
    first = SCNProClassifier(random_state=0).fit(X, y)
    X = [case.replace(old, "read") for case in X] + [f"open {new} close"] * 10
    clf = again(first, X, y + [2] * 10)
    assert clf.predict([new, "fail"]).tolist() == [2, 1]


def test_another_tokenizer_is_warned_of():
    first = copy.deepcopy(fitted("scnpro", "text")).set_params(tokenizer="space")
    with pytest.warns(UserWarning, match="tokenizer has no effect on a warm start"):
        again(first, *data("text"))


def test_numbered_events_do_not_update_a_model_of_named_ones():
    X, y = data("events")
    first = make("scnpro", "events").fit([list(map(str, case)) for case in X], y)
    with pytest.raises(ValueError, match="lists of strings, but X is read as lists of numbers"):
        again(first, X, y)


def test_a_new_class_whose_words_were_all_pruned_is_named():
    X, y = ["refund please", "refund now", "broken box", "broken lid"] * 10, [0, 0, 1, 1] * 10
    clf = SCNProClassifier(random_state=0).fit(X, y).prune(X, y, n_keep=1)
    with pytest.warns(UserWarning, match="Class 2 gets no prototype"):
        again(clf, X + ["please"] * 10, y + [2] * 10)


def test_a_dropped_shape_stays_out_though_its_class_needs_it():
    X, y = data("series", 60)
    first = make("scnpro", "series", n_prototypes="auto").fit(X, y)
    useless = [(np.argmax(y == label), 0, 2) for label in range(3)]
    later = again(first.edit_prototypes(X, y, range(len(first.prototypes_)), useless), X, y)
    for dropped in first.prototypes_:
        is_new = [own.fit_index == 1 and own.label == dropped.label for own in later.prototypes_]
        assert strengths(later, [dropped.values])[:, is_new].max(initial=0) <= 0.5


def test_a_dropped_word_stays_out_of_every_later_fit():
    X = ["acme superb", "acme", "acme fine", "dire", "poor", "poor dire"] * 10
    y = np.array([1, 1, 1, 0, 0, 0] * 10)
    clf = SCNProClassifier(filter_sizes=1, random_state=0).fit(X, y)
    (number,) = [n for n, own in enumerate(clf.prototypes_) if own.text == "acme"]
    edited = clf.edit_prototypes([*X, "lovely"], [*y, 1], drop=[number], add=[(60, 0, 1)])
    later = again(again(edited, X, y), X + ["splendid"] * 10, [*y, *[1] * 10])
    words = {own.text: own.fit_index for own in later.prototypes_}
    assert "acme" not in words
    assert (words["lovely"], words["splendid"]) == (0, 2)


@pytest.mark.parametrize(("hold", "order"), [(np.array, "azm"), (pd.DataFrame, "amz")])
def test_a_label_can_be_added_to_several(hold, order):
    X, y = data("multilabel", 60)
    labels = pd.DataFrame({"a": y[:, 0], "z": y[:, 1], "m": 1 - y[:, 1]})
    first = make("scnpro", "multilabel").fit(X, hold(labels[["a", "z"]]))
    clf = again(first, X, hold(labels[list(order)]))
    assert clf.score(X, labels[list(order)]) > 0.8
    assert all(labels[order[own.label]][own.sample_index] for own in clf.prototypes_)
    assert clf.prototypes_.to_frame()["fit_index"].iloc[[0, -1]].tolist() == [0, 1]


def test_channels_may_move_but_not_change():
    X, y = data("channels")
    first = make("scnpro", "channels").fit([pd.DataFrame(c.T, columns=["p", "q"]) for c in X], y)
    moved = [pd.DataFrame(case[::-1].T, columns=["q", "p"]) for case in X]
    assert again(first, moved, y).score(X, y) > 0.9
    with pytest.raises(ValueError, match=r"channels \['p', 'q'\] with \['q', 'r'\]"):
        again(first, [frame.rename(columns={"p": "r"}) for frame in moved], y)


@pytest.mark.parametrize(("name", "value"), [("encoder", "convolution"), ("n_prototypes", 4)])
def test_a_setting_that_cannot_change_is_warned_of_and_not_reported(name, value):
    first = fitted("scnpro", "series")
    with pytest.warns(UserWarning, match=f"{name} has no effect on a warm start"):
        clf = again(copy.deepcopy(first).set_params(**{name: value}), *data("series"))
    assert getattr(clf, f"{name}_") == getattr(first, f"{name}_")
    assert clf.filter_sizes_ == tuple(sorted(first.filter_sizes_))


@pytest.mark.parametrize(
    ("model", "kind", "other", "message"),
    [
        ("scnpro", "series", "channels", "1 channel, but X is read as series with 2 channels"),
        ("scnpro", "series", "text", "read as words"),
        ("scnpro", "series", "multilabel", "predicts one label"),
        ("scnpro", "text", "protein", "words, but X is read as letters"),
        ("scnpro", "protein", "dna", "with ACGT"),
        ("convolution", "series", "series", "convolution"),
    ],
)
def test_other_data_is_refused_and_the_model_stays(model, kind, other, message):
    clf, X = copy.deepcopy(fitted(model, kind)).set_params(warm_start=True), data(kind)[0]
    with pytest.raises(ValueError, match=message):
        clf.fit(*data(other))
    assert clf.explain(X) == fitted(model, kind).explain(X)
    assert_array_equal(clf.classes_, fitted(model, kind).classes_)


def test_an_old_class_needs_cases():
    X, y = data("series")
    with pytest.raises(ValueError, match="no case of the class 0"):
        again(fitted("scnpro", "series"), X[y > 0], y[y > 0])
    with pytest.raises(ValueError, match="no case of the class 0"):
        copy.deepcopy(fitted("scnpro", "series")).set_params(warm_start=True).fit(X, y, y > 0)


@pytest.mark.parametrize("kind", ["ragged", "text", "dna"])
def test_a_model_of_0_2_goes_on_and_one_of_0_1_says_why_not(kind):
    (X, y), stored = data(kind), ROOT / "tests/stored"
    old = protoseq.load(stored / f"format2/scnpro-{kind}.protoseq")
    y = np.where(np.arange(len(y)) % 5 == 1, max(y) * 2 if kind != "text" else "new", y)
    new = again(old, X, y)
    assert list(map(place, new.prototypes_[: len(old.prototypes_)])) == list(
        map(place, old.prototypes_)
    )
    assert len(new.classes_) == len({own.label for own in new.prototypes_}) == 4
    if kind != "dna":
        with pytest.raises(ValueError, match=r"protoseq 0\.1"):
            again(protoseq.load(stored / f"format1/scnpro-{kind}.protoseq"), X, y)


def test_an_unfitted_estimator_starts_afresh():
    clf = SCNProClassifier(n_prototypes=2, warm_start=True, **QUICK).fit(*data("text"))
    assert clf.prototypes_ == fitted("scnpro", "text").prototypes_
