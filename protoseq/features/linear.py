"""A linear model of symbol counts."""

import numpy as np
import torch
from scipy import sparse

from protoseq.training.losses import label_loss

_PENALTY = 1.0
_ITERATIONS = 40
_SHORT_CASE = 25
_VECTOR_SCALE = 2.0
# Symbols times classes. L-BFGS keeps about twenty arrays of this size.
_MAX_LOGITS = 10_000_000


def symbol_logits(
    counts: sparse.csr_array,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    vectors: np.ndarray | None,
    bayes_share: float,
) -> tuple[np.ndarray, np.ndarray]:
    """``(symbols, classes)`` logits that each occurrence of a symbol adds, and the intercept.

    They are a logistic regression's plus a share of naive Bayes's, a mix that beats either on
    short texts (Wang and Manning, 2012). ``counts`` is ``(cases, symbols)``. With ``vectors``,
    a pretrained vector for each symbol, symbols that mean the same get similar logits.
    """
    truth = targets if targets.ndim == 2 else targets[:, None] == np.arange(n_classes)
    bayes = naive_bayes(counts.T @ (truth * weights[:, None]).astype(np.float32))
    if bayes.size > _MAX_LOGITS:
        return bayes / 2, np.zeros(n_classes)
    # Common symbols move less, as under TF-IDF.
    uses_per_case = np.maximum(counts.sum(axis=0), 1) / counts.shape[0]
    rarity = (np.log1p(0.3 / uses_per_case) / 5).astype(np.float32)
    scaled = counts.copy()
    scaled.data *= rarity[scaled.indices]
    # Long cases say more, and more of it is counted twice by naive Bayes.
    brevity = min(1, _SHORT_CASE / uses_per_case.sum())
    if vectors is not None:
        scale = np.float32(_VECTOR_SCALE / vectors.shape[1] ** 0.5)
        vectors = vectors * rarity[:, None] * scale
        scaled = sparse.hstack([scaled, sparse.csr_array(counts @ vectors)], format="csr")
    coef, intercept = _logistic(scaled, targets, weights, n_classes, _PENALTY * brevity)
    logits = coef[: len(rarity)] * rarity[:, None] + bayes_share * brevity * bayes
    return logits if vectors is None else logits + vectors @ coef[len(rarity) :], intercept


def naive_bayes(by_class: np.ndarray) -> np.ndarray:
    shares = (by_class.sum(axis=0) + 1) / (by_class.sum() + by_class.shape[1])
    logits = np.log(by_class / shares + len(shares))
    return logits - logits.mean(axis=1, keepdims=True)


def _logistic(
    features: sparse.csr_array,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    penalty: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Some steps of L-BFGS. The last row of the unknowns is the intercept."""
    unknowns = torch.zeros(features.shape[1] + 1, n_classes, dtype=torch.float32)
    labels = torch.from_numpy(targets), torch.from_numpy(weights).float()
    optimizer = torch.optim.LBFGS(
        [unknowns], max_iter=_ITERATIONS, history_size=6, line_search_fn="strong_wolfe"
    )

    def loss_and_gradient() -> torch.Tensor:
        coef = unknowns[:-1]
        logits = (torch.from_numpy(features @ coef.numpy()) + unknowns[-1]).requires_grad_()
        loss = label_loss(logits, *labels) * len(logits)
        (errors,) = torch.autograd.grad(loss, logits)
        gradient = torch.from_numpy(features.T @ errors.numpy()).add_(coef, alpha=penalty)
        unknowns.grad = torch.cat([gradient, errors.sum(dim=0, keepdim=True)])
        return loss.detach() + penalty / 2 * coef.square().sum()

    optimizer.step(loss_and_gradient)
    return unknowns[:-1].numpy(), unknowns[-1].numpy()
