from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import protoseq
from tests.support.examples import KINDS, ROOT, data, fitted, make
from tests.support.guarantees import (
    assert_contributions_are_exact,
    assert_matches_are_local,
    assert_prototypes_are_real,
)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["scnpro", "paper"])
def test_every_guarantee_survives_pruning_and_editing(model, kind, tmp_path):
    clf, (X, y) = fitted(model, kind), data(kind)
    before = clf.predict_proba(X)
    case = int(
        np.argmax(
            [
                len(case) * (np.sum(label) > 0 if y.ndim == 2 else 1)
                for case, label in zip(X, y, strict=True)
            ]
        )
    )
    addition = (case, 0, 2, 1 if y.ndim == 2 else y[case])
    pruned = clf.prune(X, y, n_keep=2)
    edited = pruned.edit_prototypes(X, y, drop=[0], add=[addition])

    assert set(Counter(p.label for p in pruned.prototypes_).values()) == {2}
    assert [p.source for p in edited.prototypes_] == ["fit"] * (len(pruned.prototypes_) - 1) + [
        "edit"
    ]
    added = edited.prototypes_[-1]
    assert (added.sample_index, added.start, added.stop, added.label) == addition
    assert_prototypes_are_real(edited, X, y)
    assert_contributions_are_exact(edited, X, y)
    assert_matches_are_local(edited, X)
    assert_array_equal(clf.predict_proba(X), before)
    protoseq.save(edited, tmp_path / "model")
    assert protoseq.load(tmp_path / "model").prototypes_ == edited.prototypes_


def test_a_pruned_model_still_classifies_and_a_clone_forgets_the_pruning():
    clf, (X, y) = fitted("scnpro", "series"), data("series")
    pruned = clf.prune(X, y, n_keep=3)
    assert pruned.score(X, y) >= 0.9
    assert clone(pruned).fit(X, y).prototypes_ == clf.prototypes_
    assert len(clf.prune(X, y, n_keep=1_000).prototypes_) == len(clf.prototypes_)


def test_an_added_segment_may_lie_off_the_models_grid_in_other_data():
    clf, (X, y) = fitted("scnpro", "series"), data("series", 9)
    edited = clf.edit_prototypes(X, y, add=[(7, 3, 39)])
    assert edited.transform(X)[7, -1] == pytest.approx(1, abs=1e-6)
    assert_array_equal(edited.prototypes_[-1].values[0], X[7, 3:39])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"drop": [999]}, "from 0 to"),
        ({"drop": [0.5]}, "prototype numbers"),
        ({"drop": range(18)}, "no prototype"),
        ({"add": [(99, 0, 5)]}, "30 cases"),
        ({"add": [(0, 30, 50)]}, "40 steps"),
        ({"add": (0, 1, 5)}, "triples"),
        ({"add": [(0, 1, 5), (0, 1, 5)]}, "already"),
        ({"add": [(0, 1, 5, "other")]}, "labels"),
    ],
)
def test_a_bad_edit_is_refused(edit, message):
    with pytest.raises(ValueError, match=message):
        fitted("scnpro", "series").edit_prototypes(*data("series"), **edit)


def test_pruning_needs_every_class_and_a_positive_count():
    clf, (X, y) = fitted("scnpro", "series"), data("series")
    with pytest.raises(ValueError, match="every class"):
        clf.prune(X[y > 0], y[y > 0], n_keep=1)
    with pytest.raises(ValueError, match="n_keep"):
        clf.prune(X, y, n_keep=0)


@pytest.mark.parametrize("kind", ["series", "text"])
@pytest.mark.parametrize("width", [2, 5, 7])
def test_a_prototype_added_to_a_convolution_gets_a_convolution(kind, width):
    clf, (X, y) = fitted("paper", kind), data(kind)
    edited = clf.edit_prototypes(X, y, add=[(0, 1, 1 + width)])
    assert {branch.kind for branch in edited.net_.module_.matcher.encoders} == {edited.encoder_}
    assert edited.transform(X)[0, -1] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("scnpro-ragged", "ragged"), ("scnpro-text", "text"), ("convolution-text", "text")],
)
def test_a_model_of_format_1_can_be_pruned_and_edited(name, kind):
    clf, (X, y) = protoseq.load(ROOT / f"tests/stored/format1/{name}.protoseq"), data(kind)
    edited = clf.prune(X, y, n_keep=1).edit_prototypes(X, y, add=[(1, 0, 2)])
    assert len(edited.prototypes_) == 4
    assert not edited.reverse_complement_
    assert {prototype.floor for prototype in edited.prototypes_} == {0}
    assert edited.transform(X)[1, -1] == pytest.approx(1, abs=1e-5)
    assert_contributions_are_exact(edited, X, y)


def test_an_edit_refuses_label_columns_that_have_moved():
    X, y = data("text")
    labels = pd.get_dummies(y)
    clf = make("scnpro", "text").fit(X, labels)
    with pytest.raises(ValueError, match="columns as in fit, in that order"):
        clf.prune(X, labels.iloc[:, ::-1], n_keep=1)
