import copy
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from skorch.callbacks import Freezer
from torch.nn.functional import normalize

from protoseq import SCNProClassifier
from protoseq.datasets import make_planted_series
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.series import feeds
from protoseq.scnpro.encoders.series.encoder import SeriesEncoder
from protoseq.scnpro.encoders.series.module import SeriesModule
from protoseq.scnpro.encoders.slices import places_by_slices
from tests.support.examples import QUICK, data, fitted, make
from tests.support.guarantees import (
    assert_contributions_are_exact,
    assert_matches_are_local,
    assert_prototypes_are_real,
)


def plain_distances(branch, windows, shifts):
    """``(cases, windows, prototypes)``, from the manual's equation."""
    shapes, latents = (torch.from_numpy(own)[:, :, None] for own in windows[:2])
    own_shapes, own_latents = map(torch.from_numpy, (branch.shapes, branch.latents))
    centers = normalize(own_latents + shifts) * (1 - branch.filter.shape_share) ** 0.5
    beyond = (latents - centers).square().sum(3) - 1.001 * (own_latents - centers).square().sum(1)
    distances = (shapes - own_shapes).square().sum(3) + beyond.relu()
    return distances.masked_fill(torch.from_numpy(windows.starts < 0)[:, :, None], torch.inf)


def test_the_compiled_search_and_its_gradient_are_those_of_the_plain_equation():
    clf, rng = fitted("scnpro", "ragged"), np.random.default_rng(0)
    cases, rows, matcher = clf._read(data("ragged")[0]), np.arange(8), clf._predictor.matcher
    parts = [
        own.changed(
            anchors=np.tile(ANYWHERE, (len(own), 1)), shifts=0.1 * rng.normal(size=own.shifts.shape)
        )
        for own in matcher.parts
    ]
    matcher = matcher.changed(parts=tuple(parts))
    module = SeriesModule(matcher.to_state())
    inputs = module.feed(cases).inputs(rows)
    found = module(inputs)[0]
    expected = torch.cat(
        [own.amin(1) for own in map(plain_distances, parts, inputs, module.shifts)], 1
    )
    assert_allclose(found.detach(), expected.detach(), atol=1e-4)
    assert_allclose(matcher.distances(cases, rows), expected.detach(), atol=1e-4)
    slopes = torch.from_numpy(rng.integers(-1, 2, found.shape))
    ours, plain = (
        torch.autograd.grad((d * slopes).sum(), module.shifts) for d in (found, expected)
    )
    for pair in zip(ours, plain, strict=True):
        assert pair[1].abs().max() > 0.1
        assert_allclose(*pair, atol=0.01)


def test_the_centers_move_in_training_unless_they_are_frozen():
    settings = [{}, {"callbacks": [Freezer("matcher*")]}]
    fits = [make("scnpro", "series", **own).fit(*data("series")) for own in settings]
    assert [clf._predictor.matcher.parts[0].shifts.any() for clf in fits] == [True, False]


def test_places_are_the_windows_within_the_radius_and_the_anchor():
    clf, (X, _) = fitted("scnpro", "ragged"), data("ragged")
    cases, matcher, radii = clf._read(X[:8]), clf._predictor.matcher, clf._predictor.head.radii
    strides = np.array([own.filter.stride for own in matcher.parts])[matcher.branches()]
    anchors = np.vstack([own.anchors for own in matcher.parts])
    slow = places_by_slices(matcher, cases, radii, matcher.widths, strides, anchors)
    ours, expected = (
        {tuple(row[:4]): row[4] for part in parts for row in zip(*part, strict=True)}
        for parts in (matcher.places(cases, radii), slow)
    )
    assert len(expected) > 20
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    # Only a window that stands in for an anchor full of gaps is not among the slices.
    assert all(np.isnan(X[case]).any() for case, *_ in ours.keys() - expected.keys())


@cache
def two_events():
    """A class has a rise on channel 1 and a dip on channel 3, anywhere. Its rival has neither."""
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    X, mask = 0.2 * rng.normal(size=(160, 5, 80)), np.zeros((160, 5, 80), bool)
    for case, channel in product(np.flatnonzero(y), (1, 3)):
        if rng.random() < 0.7 or (channel == 3 and not mask[case].any()):
            inside = slice(start := rng.integers(72), start + 8)
            X[case, channel, inside] += (2 - channel) * 3 * np.hanning(10)[1:-1]
            mask[case, channel, inside] = True
    return SCNProClassifier(**QUICK).fit(X[:120], y[:120]), X[120:], y[120:], mask[120:]


def test_each_event_is_cited_on_its_own_channel_and_attributed_to_its_steps():
    clf, X, y, mask = two_events()
    assert clf.score(X, y) >= 0.95
    on_event, channels = [], []
    for explanation, truth in zip(clf.explain(X[y == 1]), mask[y == 1], strict=True):
        evidence = explanation._attribution_by_channel(explanation.contrast).clip(min=0)
        on_event.append(evidence[truth].sum() / evidence.sum())
        channels.append(clf.prototypes_[explanation.cited[0].prototype].channels)
    assert np.mean(on_event) > 0.6 > 10 * mask[y == 1].mean()
    assert set(channels) == {(1,), (3,)}


def test_a_prototype_reads_only_its_channels():
    clf, X, *_ = two_events()
    before = clf.transform(X)
    for channel in range(5):
        changed = X.copy()
        changed[:, channel] = np.where(np.arange(80) % 3, 5.0, np.nan)
        is_deaf = [p.channels is not None and channel not in p.channels for p in clf.prototypes_]
        assert any(is_deaf)
        assert_allclose(clf.transform(changed)[:, is_deaf], before[:, is_deaf], atol=1e-6)


def test_plots_shade_each_channel_by_its_own_evidence():
    clf, X, _, mask = two_events()
    case = np.flatnonzero(mask[:, [1, 3]].any(axis=2).all(axis=1))[0]
    panel = clf.explain(X)[case].plot().child_axes[0]
    lanes = {label.get_text(): label.get_position()[1] for label in panel.get_yticklabels()}
    boxes = [
        (tint[3], *(path.vertices.min(axis=0) + path.vertices.max(axis=0)) / 2)
        for shades in panel.collections
        for tint, path in zip(shades.get_facecolors(), shades.get_paths(), strict=True)
    ]
    for channel in (1, 3):
        _, step, _ = max(box for box in boxes if box[2] == lanes[f"ch. {channel}"])
        assert mask[case, channel, round(step)]


def test_one_event_is_cited_once_because_the_fit_avoids_repeats():
    X, y, _ = make_planted_series(100, length=60, motif_length=12, noise=0.6, random_state=0)

    def repeats(**numbers):
        with patch.object(SeriesEncoder, "tuning", replace(SeriesEncoder.tuning, **numbers)):
            clf = SCNProClassifier(**QUICK).fit(X[:50], y[:50])
        tops = [e.cited[:3] for e in clf.explain(X[50:])]
        pairs = [
            (set(range(m.start, m.stop)) for m in pair)
            for top in tops
            for pair in combinations(top, 2)
        ]
        return sum(2 * len(a & b) > min(len(a), len(b)) for a, b in pairs) / 50

    assert repeats() < 0.6 * repeats(repeat_aversion=0, repeat_penalty=0)


def with_bumps(places, shape, noise=0.3, width=12):
    """Noise, with a bump of some height anywhere on each ``(case, channel, height)``."""
    rng = np.random.default_rng(0)
    X, starts = noise * rng.normal(size=shape), {}
    for case, channel, height in places:
        starts[case] = start = rng.integers(shape[2] - width)
        X[case, channel, start : start + width] += height * np.hanning(width + 2)[1:-1]
    return X, starts


def test_a_bump_is_cited_at_its_peak_and_noise_gets_no_anchor():
    y = np.arange(140) % 2
    X, starts = with_bumps([(case, 0, 3) for case in np.flatnonzero(y)], (140, 1, 120), width=16)
    clf = SCNProClassifier(**QUICK).fit(X[:80], y[:80])
    assert not any(prototype.anchor for prototype in clf.prototypes_)
    holds_peak = []
    for case, explanation in zip(range(81, 140, 2), clf.explain(X[81::2]), strict=True):
        cited = [m for m in explanation.cited if clf.prototypes_[m.prototype].label == 1]
        assert cited[0].start < starts[case] + 16 and starts[case] < cited[0].stop
        holds_peak.append(cited[0].start <= starts[case] + 8 <= cited[0].stop)
    assert np.mean(holds_peak) >= 0.9


def test_labels_that_nothing_explains_do_not_fill_a_model_with_lucky_windows():
    X = np.random.default_rng(0).normal(size=(160, 4, 60))
    clf = SCNProClassifier(**QUICK).fit(X, np.arange(160) % 4)
    assert len(clf.prototypes_) < 36


def test_a_narrow_filter_beside_a_far_wider_one_keeps_its_latent_dimensions():
    X = np.random.default_rng(0).normal(size=(8, 600))
    clf = SCNProClassifier(filter_sizes=(10, 600), n_prototypes=1, max_epochs=1, random_state=0)
    narrow = min(clf.fit(X, np.arange(8) % 2).prototypes_, key=lambda own: own.stop - own.start)
    assert len(narrow.vector) == (10 + 1) + 16  # its outline and spread, and then its center


def test_a_pattern_in_a_few_cases_of_a_class_is_found_on_its_own_channel():
    y, is_rare = np.arange(400) % 2, np.arange(400) % 14 == 1
    places = [(case, 2, -3) if is_rare[case] else (case, 0, 3) for case in np.flatnonzero(y)]
    X, _ = with_bumps(places, (400, 3, 50))
    clf = SCNProClassifier(**QUICK).fit(X[:160], y[:160])
    assert clf.predict(X[160:][is_rare[160:]]).mean() > 0.7


def test_a_faint_label_is_learned_beside_a_loud_one():
    Y = np.random.default_rng(1).integers(2, size=(320, 2))
    X, _ = with_bumps([(case, c, (5, 0.9)[c]) for case, c in np.argwhere(Y)], (320, 2, 50))
    assert (
        SCNProClassifier(**QUICK).fit(X[:160], Y[:160]).predict(X[160:]) == Y[160:]
    ).mean() > 0.93


def test_every_class_may_have_a_channel_of_its_own():
    y = np.arange(140) % 14
    X, _ = with_bumps([(case, label, 4) for case, label in enumerate(y)], (140, 14, 24), width=8)
    clf = SCNProClassifier(**QUICK).fit(X, y)
    assert {p.label for p in clf.prototypes_ if p.channels == (p.label,)} == set(y)


def test_the_screening_follows_the_weights():
    y, is_light = np.arange(300) % 2, np.arange(300) >= 40
    places = [(case, 1 if is_light[case] else 6, 3) for case in np.flatnonzero(y)]
    X, _ = with_bumps(places, (300, 8, 40))
    clf = SCNProClassifier(**QUICK).fit(X, y, sample_weight=np.where(is_light, 1e-4, 1))
    assert {prototype.channels for prototype in clf.prototypes_} & {(1,), (6,)} == {(6,)}
    assert clf.score(X[:40], y[:40]) == 1


def test_an_added_segment_reads_the_channel_on_which_it_stands_out():
    clf, X, y, _ = two_events()
    X = X.copy()
    X[np.flatnonzero(y)[:4], 4, 30:40] += 3 * np.hanning(10)
    edited = clf.edit_prototypes(X, y, add=[(np.flatnonzero(y)[0], 28, 42)])
    assert edited.prototypes_[-1].channels == (4,)
    is_match = edited.transform(X)[:, -1] > edited.prototypes_[-1].floor
    assert is_match[np.flatnonzero(y)[:4]].all()
    assert_matches_are_local(edited, X[:4])


def test_a_class_of_far_shorter_series():
    X, y, _ = make_planted_series(30, length=200, random_state=0)
    short = 2 * np.sin(np.arange(8)) + 0.3 * np.random.default_rng(0).normal(size=(16, 8))
    X, y = [*X, *short[:8]], np.append(y, [2] * 8)
    clf = SCNProClassifier(**QUICK).fit(X, y)
    assert (clf.predict(list(short[8:])) == 2).all()
    assert_prototypes_are_real(clf, X, y)


@pytest.mark.parametrize("sizes", [(100,), (10, 100), (10, 10), (1, 2)])
def test_any_filter_sizes_get_their_number_of_prototypes(sizes):
    rng, y = np.random.default_rng(0), np.arange(20) % 2
    X = 0.3 * rng.normal(size=(20, 2, 30))
    X[y == 1, 1, 10:15] += 3
    clf = SCNProClassifier(filter_sizes=sizes, n_prototypes=2, **QUICK).fit(X, y)
    found = Counter((p.label, p.stop - p.start) for p in clf.prototypes_)
    assert found == Counter((c, min(size, 30)) for c in (0, 1) for size in 2 * sizes)
    assert (clf.filter_sizes_, clf.score(X, y)) == (sizes, 1)
    assert_prototypes_are_real(clf, X, y)
    assert_matches_are_local(clf, X)


def test_several_labels_on_long_series_of_any_length():
    rng = np.random.default_rng(0)
    Y, X = rng.integers(2, size=(90, 2)), []
    for labels in Y:
        X.append(0.3 * rng.normal(size=rng.integers(300, 600)))
        for label in np.flatnonzero(labels):
            start = 150 * label + rng.integers(130)
            X[-1][start : start + 12] += (3, -3)[label] * np.hanning(12)
    assert SCNProClassifier(**QUICK).fit(X[:60], Y[:60]).score(X[60:], Y[60:]) >= 0.9


def test_the_model_depends_neither_on_threads_nor_on_room_to_hold_the_windows(monkeypatch):
    X, y = data("channels")
    expected = fitted("scnpro", "channels").predict_proba(X)
    monkeypatch.setattr(feeds, "_NUMBERS_TO_HOLD", 0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert_allclose(make("scnpro", "channels").fit(X, y).predict_proba(X), expected, atol=0.02)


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


def test_one_telling_channel_holds_the_evidence():
    signal, y, _ = make_planted_series(130, length=80, random_state=0)
    X = np.random.default_rng(0).normal(size=(130, 12, 80))
    X[:, 7] = signal
    clf = SCNProClassifier(**QUICK).fit(X[:90], y[:90])
    assert clf.score(X[90:], y[90:]) >= 0.9
    assert {clf.prototypes_[e.cited[0].prototype].channels for e in clf.explain(X[90:])} == {(7,)}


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
    clf = SCNProClassifier(**QUICK).fit(X, y)
    assert any(1 in (p.channels or [1]) for p in clf.prototypes_ if p.label == 5)
    assert clf.score(X, y) == 1


def test_no_prototype_stands_on_a_gap_in_what_it_reads():
    rng, y = np.random.default_rng(0), np.arange(48) % 2
    wide, long = rng.normal(size=(48, 4, 40)), rng.normal(size=(48, 1, 420))
    wide[:, 0] += 5 * y[:, None]
    wide[:, 0, 10:30] = long[y == 1, :, 100:160] = np.nan
    for X in (long, wide):
        clf = SCNProClassifier(n_prototypes=3, max_epochs=1, random_state=0).fit(X, y)
        for p in clf.prototypes_:
            assert not np.isnan(p.values[list(p.channels or range(len(p.values)))]).all()
        assert_prototypes_are_real(clf, X, y)
    wide[0, :, 10:30] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        clf.edit_prototypes(wide, y, add=[(0, 12, 20)])


def test_prototypes_of_constant_series_are_real():
    X, y = np.ones((8, 20)) * (np.arange(8) % 2)[:, None], np.arange(8) % 2
    assert_prototypes_are_real(SCNProClassifier(**QUICK).fit(X, y), X, y)


def test_sparsity_trades_the_number_of_prototypes_and_keeps_the_guarantees():
    X, y = data("ragged")
    default, dense = (SCNProClassifier(sparsity=s, **QUICK).fit(X, y) for s in (1, 0))
    assert len(dense.prototypes_) > 1.5 * len(default.prototypes_)
    pruned = copy.deepcopy(dense).prune(X, y, n_keep=3)
    for clf in (dense, pruned):
        assert_prototypes_are_real(clf, X, y)
        assert_contributions_are_exact(clf, X, y)
        assert_matches_are_local(clf, X)


def test_one_case_for_each_class():
    X = np.array([[0.0, 1, 0, 2], [3, 0, 1, 1]])
    assert list(SCNProClassifier(sparsity=0, **QUICK).fit(X, [0, 1]).predict(X)) == [0, 1]
