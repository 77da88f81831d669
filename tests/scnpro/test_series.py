import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from skorch.callbacks import Freezer

from protoseq import SCNProClassifier
from protoseq.datasets import make_planted_series
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.series.matcher import SeriesMatcher
from protoseq.scnpro.encoders.series.module import SeriesModule
from tests.support.examples import QUICK, data, fitted, make
from tests.support.guarantees import (
    assert_contributions_are_exact,
    assert_matches_are_local,
    assert_prototypes_are_real,
)


@pytest.mark.parametrize("n_hidden", [0, 5])
def test_the_compiled_searches_and_their_gradients_are_those_of_plain_distances(n_hidden):
    clf, rng = fitted("scnpro", "ragged"), np.random.default_rng(0)
    cases, rows, state = clf._read(data("ragged")[0]), np.arange(8), clf._predictor.network
    branches = [
        own
        | {
            "hidden_in": rng.normal(size=(len(own["linear"]), n_hidden)),
            "hidden_bias": rng.normal(size=n_hidden),
            "hidden_out": 0.1 * rng.normal(size=(n_hidden, own["linear"].shape[1])),
            "anchors": np.tile(ANYWHERE, (len(own["anchors"]), 1)),
        }
        for own in state["branches"]
    ]
    state = state | {"branches": branches}
    matcher = SeriesModule(state)
    inputs, parts = matcher.feed(cases).inputs(rows), []
    for branch, windows in zip(matcher.parts, inputs, strict=True):
        differences = branch(torch.from_numpy(windows.summaries))[:, :, None] - branch.vectors
        is_absent = torch.from_numpy(windows.starts < 0)[:, :, None]
        parts.append(differences.square().sum(dim=3).masked_fill(is_absent, torch.inf).amin(dim=1))
    (found,), expected = matcher(inputs), torch.cat(parts, dim=1)
    assert_allclose(found.detach(), expected.detach(), atol=1e-4)
    assert_allclose(
        SeriesMatcher.from_state(state).distances(cases, rows), expected.detach(), atol=1e-4
    )
    slopes = torch.from_numpy(rng.integers(-1, 2, found.shape))
    trained = [weights for weights in matcher.parameters() if weights.numel()]
    ours, plain = (torch.autograd.grad((d * slopes).sum(), trained) for d in (found, expected))
    for pair in zip(ours, plain, strict=True):
        assert pair[1].abs().max() > 0.01
        assert_allclose(*pair, atol=1e-3)


@pytest.mark.parametrize("pattern", ["*.linear", "*hidden*"])
def test_a_part_of_the_map_can_be_frozen(pattern):
    settings = [{"callbacks": [Freezer(pattern)]}, {"learning_rate": 1e-12}]
    frozen, untrained = (
        make("scnpro", "series", **own).fit(*data("series")).prototypes_[0].vector
        for own in settings
    )
    assert np.allclose(frozen, untrained, atol=1e-6) == (pattern == "*.linear")


def test_one_case_of_each_of_many_classes_is_enough():
    X, y, _ = make_planted_series(60, n_classes=12, length=60, noise=0.1, random_state=0)
    firsts = np.unique(y, return_index=True)[1]
    clf = SCNProClassifier(random_state=0).fit(X[firsts], y[firsts])
    assert clf.score(np.delete(X, firsts, axis=0), np.delete(y, firsts)) > 0.5


def test_a_short_event_in_a_long_recording_is_the_top_match():
    X, y, spans = make_planted_series(90, length=2_000, random_state=0)
    clf = SCNProClassifier(**QUICK).fit(X[:60], y[:60])
    assert clf.score(X[60:], y[60:]) >= 0.9
    tops = np.array([(e.matches[0].start, e.matches[0].stop) for e in clf.explain(X[60:])])
    assert (np.abs(tops - spans[60:]).max(axis=1) < 25).mean() >= 0.85


def test_one_telling_channel_is_the_only_one_read():
    signal, y, _ = make_planted_series(130, length=80, random_state=0)
    X = np.random.default_rng(0).normal(size=(130, 12, 80))
    X[:, 7] = signal
    clf = SCNProClassifier(**QUICK).fit(X[:90], y[:90])
    assert {prototype.channels for prototype in clf.prototypes_} == {(7,)}
    assert clf.score(X[90:], y[90:]) >= 0.9
    before = clf.predict_proba(X)
    X[:, :7] = np.nan
    assert_allclose(clf.predict_proba(X), before, atol=1e-9)


def test_position_decides_through_an_anchor():
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    X = 0.2 * rng.normal(size=(90, 100))
    for case, label in zip(X, y, strict=True):
        case[30 + 35 * label :][:6] += 3
    clf = SCNProClassifier(filter_sizes=(10,), **QUICK).fit(X[:60], y[:60])
    assert clf.score(X[60:], y[60:]) == 1
    for match in clf.explain(X[60:])[0].matches:
        first, last = clf.prototypes_[match.prototype].anchor or (0, 90)
        assert first <= match.start <= last
    assert any(prototype.anchor for prototype in clf.prototypes_)


@pytest.mark.parametrize("in_training", [False, True])
def test_scattered_gaps_cost_little(in_training):
    X, y, _ = make_planted_series(120, length=80, random_state=0)
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.25, np.nan, X)
    clf = SCNProClassifier(**QUICK).fit((gappy if in_training else X)[:60], y[:60])
    assert clf.score(gappy[60:], y[60:]) >= 0.9


def test_no_prototype_lies_in_padding_by_zeros():
    X, y, _ = make_planted_series(40, length=100, random_state=0)
    for case, label in zip(X, y, strict=True):
        case[50 + 25 * label :] = 0
    X[:6, 5:] = 0
    assert (
        max((p.values == 0).mean() for p in SCNProClassifier(**QUICK).fit(X, y).prototypes_) < 0.2
    )


def test_a_channel_that_picks_out_one_class_is_kept():
    rng, y = np.random.default_rng(0), np.arange(72) % 6
    X = 0.1 * rng.normal(size=(72, 4, 24))
    X[:, 0] += np.sin(np.outer(np.minimum(y, 4) + 1, np.arange(24)) / 4)
    X[y == 5, 1] += 2 * np.sin(np.arange(24))
    channels = SCNProClassifier(**QUICK).fit(X, y).prototypes_[0].channels
    assert channels is None or 1 in channels


def test_no_prototype_stands_on_a_gap_in_what_it_reads():
    rng, y = np.random.default_rng(0), np.arange(48) % 2
    wide, long = rng.normal(size=(48, 4, 40)), rng.normal(size=(48, 1, 420))
    wide[:, 0] += 5 * y[:, None]
    wide[:, 0, 10:30] = long[y == 1, :, 100:160] = np.nan
    for X in (long, wide):
        clf = SCNProClassifier(n_prototypes=3, max_epochs=1, random_state=0).fit(X, y)
        assert not any(np.isnan(prototype.values[0]).all() for prototype in clf.prototypes_)
        assert_prototypes_are_real(clf, X, y)
    with pytest.raises(ValueError, match="channels that the model reads"):
        clf.edit_prototypes(wide, y, add=[(0, 12, 20)])


def test_prototypes_of_constant_series_are_real():
    X, y = np.ones((8, 20)) * (np.arange(8) % 2)[:, None], np.arange(8) % 2
    assert_prototypes_are_real(SCNProClassifier(**QUICK).fit(X, y), X, y)


def test_the_mean_of_several_fits_keeps_the_guarantees():
    X, y = data("ragged")
    default, dense = (SCNProClassifier(sparsity=s, **QUICK).fit(X, y) for s in (1, 0))
    places = {(p.sample_index, p.start, p.stop) for p in dense.prototypes_}
    assert len(places) == len(dense.prototypes_) > 2 * len(default.prototypes_)
    pruned = copy.deepcopy(dense).prune(X, y, n_keep=3)
    for clf in (dense, pruned):
        assert_prototypes_are_real(clf, X, y)
        assert_contributions_are_exact(clf, X, y)
        assert_matches_are_local(clf, X)


def test_further_fits_stop_when_the_windows_run_out():
    X = np.array([[0.0, 1, 0, 2], [3, 0, 1, 1]])
    clf = SCNProClassifier(sparsity=0, **QUICK).fit(X, [0, 1])
    assert sorted(prototype.sample_index for prototype in clf.prototypes_) == [0, 1]


def test_a_class_without_further_windows_does_not_stop_the_other_fits():
    X, y = data("series")
    X, y = [X[0][:12], *X[1:]], np.append(3, y[1:])
    clf = SCNProClassifier(sparsity=0, callbacks=[Freezer("matcher*")], **QUICK).fit(X, y)
    assert len(set(clf.prototypes_.branches)) > 2 * 3
    assert_contributions_are_exact(clf, X, y)
    assert not any(own.requires_grad for own in clf.net_.module_.matcher.parameters())
