"""Radii, floors and selection, against plain versions of the same mathematics."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from protoseq.objectives import OneLabel, objective_for
from protoseq.scnpro.heads.modules import RadiusHeadModule
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.selection import Prior, Quota, SoftTargets, select, solve_weights
from protoseq.scnpro.tuning import StudentTuning
from tests.support.examples import KINDS, data, fitted, make


def random_head(is_multilabel):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(4), 3)
    objective = objective_for(is_multilabel)
    targets = SoftTargets(np.eye(4)[rng.integers(4, size=50)], np.ones(50), objective)
    radii = rng.uniform(0.3, 1, 12)
    head = RadiusHead.starting(rng.random((50, 12)), labels, radii, radii, targets, sharing=0.8)
    shares = rng.random((12, 4)) * head.may_share[:, None] * (1 - np.eye(4)[labels])
    weights, intercept = rng.uniform(0.5, 3, 12), rng.normal(size=4) * 3
    return head.changed(weights=weights, intercept=intercept, shares=shares)


def net_logits(head, distances):
    module = RadiusHeadModule(head.to_state(), None, StudentTuning())
    return module(torch.from_numpy(distances).float())[0].detach().numpy()


@pytest.mark.parametrize("is_multilabel", [False, True])
@pytest.mark.parametrize(("step", "n_baselines"), [(1, 0), (3, 0), (3, 3)])
def test_floors_give_the_probabilities_of_the_intercept(is_multilabel, step, n_baselines):
    head = random_head(is_multilabel).keeping(np.arange(12) % step == 0)
    head = head.changed(is_baseline=np.arange(len(head.labels)) < n_baselines)
    state = head.to_state()
    distances = np.random.default_rng(1).uniform(0, 1.5, (20, len(state["labels"])))
    strengths = np.maximum(1 - distances / np.exp(state["log_radii"]), 0) * ~head.is_baseline
    reach = state["shares"] + np.eye(4)[state["labels"]]
    logits = (strengths * state["weights"]) @ reach + state["intercept"]
    assert_allclose(net_logits(head, distances), logits, atol=1e-5)

    coef, intercept, floors = head.terms()
    stored = (floors + (1 - floors) * head.strengths(distances)) @ coef.T + intercept
    squash = expit if is_multilabel else lambda values: softmax(values, axis=1)
    assert_allclose(squash(stored), squash(logits), atol=1e-4)
    assert intercept.any() == is_multilabel == (not (floors @ coef.T).any())
    assert_array_equal(floors == 1, head.is_baseline)


def test_the_weights_reach_scikit_learns_optimum_where_no_bound_binds():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    strengths = 0.6 * rng.random((400, 2)) + 0.25 * np.eye(2)[y]
    targets = SoftTargets(np.eye(2)[y], np.ones(400), OneLabel(), ridge=0.5)
    weights, intercept = solve_weights(strengths, np.arange(2), targets)
    expected = LogisticRegression(C=2, tol=1e-8).fit(strengths, y).predict_proba(strengths)
    assert_allclose(softmax(strengths * weights + intercept, axis=1), expected, atol=3e-3)


def test_a_stiff_prior_holds_the_weights_where_they_were():
    strengths, start = np.eye(2)[np.arange(40) % 2], np.array([0.3, 0.0])
    targets = SoftTargets(strengths, np.ones(40), OneLabel())
    loose, stiff = (
        solve_weights(strengths, np.arange(2), targets, prior=Prior(start, own))[0]
        for own in (0, 1e4)
    )
    assert loose.min() > 2
    assert_allclose(stiff, start, atol=0.01)


def test_selection_takes_what_adds_something_and_not_a_second_copy():
    rng = np.random.default_rng(0)
    first, second, noise = rng.random((3, 600)) < [[0.4], [0.15], [0.3]]
    y = (first | second).astype(int)
    strengths = np.column_stack([1 - y, first, first, noise, second]).astype(np.float32)
    strengths[:, 0] *= rng.random(600) < 0.1
    labels, targets = np.array([0, 1, 1, 1, 1]), SoftTargets(np.eye(2)[y], np.ones(600), OneLabel())
    quota = Quota(2, np.zeros(5, dtype=int))
    assert select(strengths, labels, np.arange(5), targets, quota).tolist() == [0, 1, 4]
    assert len(select(strengths, labels, np.arange(5), targets, replace(quota, count=4))) == 5


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["scnpro", "convolution"])
def test_support_and_precision_count_the_training_cases_that_match(model, kind):
    clf, (X, y) = fitted(model, kind), data(kind)
    for column, prototype in zip(clf.transform(X).T, clf.prototypes_, strict=True):
        is_own = y[:, prototype.label] > 0 if y.ndim == 2 else y == prototype.label
        is_match = column > prototype.floor
        assert prototype.support == pytest.approx(is_match[is_own].mean())
        assert prototype.precision == pytest.approx(is_own[is_match].mean())
    assert (clf.transform(X) == [p.floor for p in clf.prototypes_]).any()


@pytest.mark.parametrize("kind", ["series", "text", "protein"])
def test_more_sparsity_cites_fewer_matches(kind):
    X, y = data(kind, 90)
    counts = []
    for sparsity in (0, 30):
        clf = make("scnpro", kind, n_prototypes="auto", sparsity=sparsity).fit(X, y)
        counts.append(np.mean([len(explanation.cited) for explanation in clf.explain(X)]))
    assert counts[1] < counts[0]


def test_dropping_the_prototypes_that_carry_a_floor_leaves_a_working_model():
    clf, (X, y) = fitted("scnpro", "text"), data("text")
    carriers = [n for n, p in enumerate(clf.prototypes_) if np.count_nonzero(p.weights) == 1]
    kept = {clf.prototypes_[n].label: n for n in range(len(clf.prototypes_))[::-1]}
    edited = clf.edit_prototypes(X, y, drop=sorted(set(carriers) - set(kept.values())))
    assert_allclose(edited.net_.predict_proba(X), edited.predict_proba(X), atol=1e-4)
    assert_array_equal(edited.intercept_, 0)
