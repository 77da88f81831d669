"""SCNPro's fast paths against plain versions of the same mathematics."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from protoseq import SCNProClassifier
from protoseq.scnpro.encoders.sphere.branch import Embedded, Steps
from protoseq.scnpro.encoders.sphere.loss import PrototypeLoss
from protoseq.scnpro.encoders.sphere.matching import nearest_windows
from protoseq.scnpro.encoders.sphere.token_summary import TokenSummary
from protoseq.scnpro.heads.dense import Penalties, solve_head
from protoseq.training.feeds import Batch
from protoseq.training.losses import label_loss
from tests.support import literal
from tests.support.examples import data


def draw(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def assert_same_gradients(first, second, parameters):
    fast, plain = (torch.autograd.grad(loss, parameters) for loss in (first, second))
    assert any(gradient.abs().sum() > 0 for gradient in plain)
    for one, other in zip(fast, plain, strict=True):
        assert_allclose(one, other, atol=1e-8)


@pytest.mark.parametrize("n_channels", [1, 2])
@pytest.mark.parametrize(("n_layers", "dilation"), [(1, 1), (1, 3), (2, 1), (3, 2)])
def test_logits_loss_and_gradients_follow_the_paper(n_layers, dilation, n_channels):
    X, y = data("channels", 12)
    X = X[:, :n_channels]
    shape = {"filter_sizes": (3, 5), "n_layers": n_layers, "dilation": dilation, "n_prototypes": 3}
    clf = SCNProClassifier.from_paper("ecg", max_epochs=1, random_state=0, **shape).fit(X, y)
    assert {p.stop - p.start for p in clf.prototypes_} == {
        n_layers * dilation * w + 1 for w in (2, 4)
    }
    network = clf.net_.module_.double()
    x, y, settings = draw(12, n_channels, 40), torch.from_numpy(y), (0.1, 0.2, 0.3, 3.0)

    output = network(network.matcher.prepare(Steps(x, torch.full((12,), 40))))
    loss = PrototypeLoss(network.head.labels.chunk(2)[0], *settings)(
        output, y, Batch(None, 12, torch.ones(12))
    )
    logits, expected = literal.objective(network, x, y, *settings)
    assert_allclose(output[0].detach(), logits.detach(), atol=1e-10)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-10)
    used = [p for p in network.parameters() if p.numel() and p is not network.head.intercept]
    assert_same_gradients(loss, expected, used)


@pytest.mark.parametrize("shape", [(5, 1, 3), (7, 9, 4), (40, 300, 60)])
def test_matching_skips_masked_windows(shape):
    n_cases, n_windows, n_prototypes = shape
    latent, prototypes = (
        draw(n_cases, n_windows, 6).requires_grad_(),
        draw(n_prototypes, 6, seed=1).requires_grad_(),
    )
    valid = draw(n_cases, n_windows, seed=2) > 0
    valid[0], valid[1] = False, True
    distances, winners = nearest_windows(latent, valid, prototypes)
    every = ((latent[:, :, None] - prototypes) ** 2).sum(dim=3)
    expected = every.masked_fill(~valid[:, :, None], torch.inf).min(dim=1)
    assert_allclose(distances.detach(), expected.values.detach(), atol=1e-10)
    assert torch.equal(winners, expected.indices)
    scores = [
        (-d).exp().mul(draw(n_cases, n_prototypes)).sum() for d in (distances, expected.values)
    ]
    assert_same_gradients(*scores, [latent, prototypes])


@pytest.mark.parametrize(("width", "stride"), [(1, 1), (2, 1), (5, 2), (20, 6)])
def test_a_token_window_sums_the_ngrams_that_lie_inside_it(width, stride):
    rng, lengths = np.random.default_rng(0), np.array([11, 3, 8])
    places = rng.integers(1, 9, size=(3, 11, 3)) * (np.arange(11) < lengths[:, None])[:, :, None]
    vectors = torch.nn.functional.pad(draw(8, 4), (0, 0, 1, 0))
    layout = {"kind": "token_summary", "width": width, "stride": stride}
    encoder = TokenSummary(
        layout | {"linear": rng.normal(size=(4, 4)), "bias": np.full(4, 0.1)}
    ).double()
    windows = encoder.prepare(Steps(torch.zeros(3, 11), torch.from_numpy(lengths)))
    latent = encoder(windows, Embedded(vectors, torch.from_numpy(places)))[windows.valid]

    sums = []
    for case, length in enumerate(lengths):
        last = max(length - width, 0)
        for start in sorted({*range(0, last, stride), last}):
            ends = range(start, min(start + width, length))
            inside = [places[case, end, n] for end in ends for n in range(3) if end - n >= start]
            sums.append(vectors[inside].sum(dim=0))
    expected = (torch.stack(sums) / width**0.5 @ encoder.linear + encoder.bias).relu() ** 2
    assert_allclose(latent.detach(), expected.detach(), atol=1e-5)


def test_a_weight_of_two_counts_a_case_twice():
    logits, y = draw(3, 4), torch.tensor([0, 3, 1])
    for targets in (y, torch.nn.functional.one_hot(y)):
        weighted = label_loss(logits, targets, torch.tensor([2.0, 1.0, 0.0]))
        repeated = label_loss(logits[[0, 0, 1]], targets[[0, 0, 1]], torch.ones(3))
        assert weighted.item() == pytest.approx(repeated.item())


def test_the_head_reaches_scikit_learns_optimum_where_no_bound_binds():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    similarities = (0.6 * rng.random((400, 2)) + 0.25 * np.eye(2)[y]).astype(np.float32)
    truth, penalties = np.eye(2, dtype=bool)[y], Penalties(np.full(2, 0.5))
    coef, _ = solve_head(similarities, truth, np.ones(400), np.arange(2), penalties, False)
    # Two centred columns of weights cost half as much as one column of their differences.
    reference = LogisticRegression(C=4, fit_intercept=False, tol=1e-8).fit(similarities, y)
    proba = softmax(similarities @ coef.T, axis=1)
    assert_allclose(proba, reference.predict_proba(similarities), atol=2e-3)
