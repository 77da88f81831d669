"""A linear model of symbol counts, which gives embeddings a useful start."""

from itertools import cycle
from typing import Any

import numpy as np
import torch
from scipy import sparse

from protoseq.training.losses import label_loss

_BAYES_SHARE = 0.15
_PENALTY = 2.0
_LEARNING_RATE, _BATCH_SIZE, _EPOCHS, _MIN_STEPS = 0.035, 1_024, 4, 100
_SHORT_CASE = 25
_MEANING_SCALE = 2.0
_MAX_WEIGHTS = 25_000_000


def class_votes(
    counts: sparse.csr_array,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    rng: np.random.Generator,
    meanings: np.ndarray | None = None,
) -> np.ndarray:
    """``(symbols, classes)`` logits that each occurrence of a symbol adds.

    They are a logistic regression's plus a share of naive Bayes's, a mix that beats either on
    short texts (Wang and Manning, 2012). ``counts`` is ``(cases, symbols)``. With ``meanings``,
    a pretrained vector for each symbol, symbols that mean the same get similar votes.
    """
    truth = targets if targets.ndim == 2 else targets[:, None] == np.arange(n_classes)
    bayes = _naive_bayes(counts.T @ (truth * weights[:, None]).astype(np.float32))
    if bayes.size > _MAX_WEIGHTS:
        return bayes / 2
    # Common symbols move less, as under TF-IDF.
    uses_per_case = np.maximum(counts.sum(axis=0), 1) / counts.shape[0]
    rarity = (np.log1p(1 / uses_per_case) / 6).astype(np.float32)
    scaled = counts.copy()
    scaled.data *= rarity[scaled.indices]
    # Long cases hold more evidence, and more of it is counted twice by naive Bayes.
    brevity = min(1, _SHORT_CASE / uses_per_case.sum())
    if meanings is not None:
        meanings = (
            meanings * rarity[:, None] * np.float32(_MEANING_SCALE / meanings.shape[1] ** 0.5)
        )
        scaled = sparse.hstack([scaled, sparse.csr_array(counts @ meanings)], format="csr")
    coef = _logistic(scaled, targets, weights, n_classes, _PENALTY * brevity, rng)
    votes = coef[: len(rarity)] * rarity[:, None] + _BAYES_SHARE * brevity * bayes
    return votes if meanings is None else votes + meanings @ coef[len(rarity) :]


def _naive_bayes(by_class: np.ndarray) -> np.ndarray:
    shares = (by_class.sum(axis=0) + 1) / (by_class.sum() + by_class.shape[1])
    votes = np.log(by_class / shares + len(shares))
    return votes - votes.mean(axis=1, keepdims=True)


def _logistic(
    features: sparse.csr_array,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    penalty: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """A few passes of Adam, which on large data get much further than L-BFGS in the same time."""
    n_cases = len(targets)
    batches = [
        (features[rows], torch.from_numpy(targets[rows]), torch.from_numpy(weights[rows]).float())
        for rows in np.array_split(rng.permutation(n_cases), -(-n_cases // _BATCH_SIZE))
    ]
    coef, intercept = torch.zeros(features.shape[1], n_classes), torch.zeros(n_classes)
    groups: list[dict[str, Any]] = [
        {"params": [coef], "weight_decay": penalty / n_cases},
        {"params": [intercept]},
    ]
    optimizer = torch.optim.Adam(groups, betas=(0.8, 0.99), fused=True)
    n_steps = max(_MIN_STEPS, _EPOCHS * len(batches))
    for step, (batch, *labels) in zip(range(n_steps), cycle(batches)):
        with torch.enable_grad():
            logits = (torch.from_numpy(batch @ coef.numpy()) + intercept).requires_grad_()
            (errors,) = torch.autograd.grad(label_loss(logits, *labels), logits)
        coef.grad, intercept.grad = torch.from_numpy(batch.T @ errors.numpy()), errors.sum(dim=0)
        # The intercept has to travel as far as the rarest class's log odds.
        for group, multiple in zip(optimizer.param_groups, (1, 4), strict=True):
            group["lr"] = multiple * _LEARNING_RATE * (1 - step / n_steps)
        optimizer.step()
    return coef.numpy()
