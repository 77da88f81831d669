"""The paper's head, which every model of stored format 1 has, and its convex solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import optimize, special

from protoseq.objectives import Objective
from protoseq.scnpro.heads.base import Head, Terms
from protoseq.scnpro.selection import SoftTargets
from protoseq.state import Shapes, require

_SERIES_PENALTY = 0.05
# Shared among the classes. Few classes have many near-identical prototypes, whose small
# differences would not survive the final votes.
_TOKEN_PENALTY = 10.0
# On treating some rival classes differently from others. A token window's vector says little about
# any class but its own, and with many classes those weights would be fitted to noise.
_TOKEN_UNEVENNESS_PENALTY = 10.0
_MAX_ITERATIONS = 150


@dataclass(frozen=True, eq=False, repr=False)
class DenseHead(Head):
    """Similarity is ``exp(-distance)``, so everything matches. Each class weighs every match."""

    kind = "dense"

    def check(self) -> None:
        super().check()
        Shapes().floats("weights", self.weights, len(self.intercept), len(self.labels))
        require(self.weights.min() >= 0, "a weight is negative")

    @classmethod
    def starting(cls, labels: np.ndarray, shares: np.ndarray, objective: Objective) -> Self:
        """The class identity. An intercept starts at each label's share of the cases."""
        weights = (np.arange(len(shares))[:, None] == labels).astype(float)
        intercept = objective.link(shares) - 0.2 * weights.sum(axis=1)
        has_intercept = objective.has_intercept
        return cls(labels, weights, np.where(has_intercept, intercept, 0), objective.to_state())

    @property
    def radii(self) -> np.ndarray:
        return np.full(len(self.labels), np.inf)

    def strengths(self, distances: np.ndarray, prototypes: Any = ...) -> np.ndarray:
        return np.exp(-distances)

    def terms(self) -> Terms:
        coef, intercept = (part.astype(np.float64) for part in (self.weights, self.intercept))
        return Terms(coef, intercept, np.zeros(len(self.labels)))

    def solved(self, distances: np.ndarray, targets: SoftTargets, matcher: Any) -> Self:
        penalties = _penalties(matcher.widths(), matcher.table is not None, len(self.weights))
        problem = (targets.wanted, targets.weights, self.labels, penalties)
        is_multilabel = self.objective.has_intercept
        weights, intercept = solve_head(self.strengths(distances), *problem, is_multilabel)
        return self.changed(weights=weights, intercept=intercept)

    def keeping(self, is_kept: np.ndarray) -> Self:
        return self.changed(weights=self.weights[:, is_kept], labels=self.labels[is_kept])

    def adding(self, label: int, distances: np.ndarray, targets: SoftTargets) -> Self:
        weights = np.pad(self.weights, ((0, 0), (0, 1)))
        return self.changed(weights=weights, labels=np.append(self.labels, label))


class Penalties(NamedTuple):
    """L2 penalties on each prototype's weights, and on their spread over the rival classes."""

    size: np.ndarray
    unevenness: float = 0.0


def _penalties(widths: np.ndarray, is_tokens: bool, n_classes: int) -> Penalties:
    """Wide prototypes pay more, so that evidence goes to the tightest match that carries it."""
    relative = widths / np.exp(np.log(widths).mean())
    if is_tokens:
        return Penalties(_TOKEN_PENALTY / n_classes * relative, _TOKEN_UNEVENNESS_PENALTY)
    return Penalties(_SERIES_PENALTY * relative)


def solve_head(
    similarities: np.ndarray,
    truth: np.ndarray,
    case_weights: np.ndarray,
    labels: np.ndarray,
    penalties: Penalties,
    is_multilabel: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Non-negative ``(classes, prototypes)`` weights, and the intercept, with an L2 penalty."""
    solve = _solve_sigmoid if is_multilabel else _solve_softmax
    return solve(similarities, truth, case_weights.astype(np.float32)[:, None], labels, penalties)


def _solve_softmax(
    similarities: np.ndarray,
    truth: np.ndarray,
    case_weights: np.ndarray,
    labels: np.ndarray,
    penalties: Penalties,
) -> tuple[np.ndarray, np.ndarray]:
    """Softmax ignores a shift of a prototype's weights, so non-negativity alone says nothing.

    The unknowns are how far each class falls short of the prototype's own class. Keeping those
    non-negative makes every prototype evidence for its own class.
    """
    n_classes = truth.shape[1]
    is_other = labels[:, None] != np.arange(n_classes)

    def objective(shortfalls: np.ndarray) -> tuple[float, np.ndarray]:
        centred = shortfalls.mean(axis=1, keepdims=True) - shortfalls
        log_proba = special.log_softmax(centred.T.astype(np.float32) @ similarities.T, axis=0).T
        loss = -(log_proba * case_weights)[truth].sum(dtype=np.float64)
        errors = (np.exp(np.maximum(log_proba, -40)) - truth) * case_weights
        typical = (centred * is_other).sum(axis=1, keepdims=True) / max(n_classes - 1, 1)
        pull = penalties.size[:, None] * centred
        pull += penalties.unevenness * (centred - typical) * is_other
        return loss + (pull * centred).sum() / 2, -(similarities.T @ errors + pull) * is_other

    shortfalls = _minimise(objective, is_other * 0.5, np.zeros(is_other.shape))
    return (shortfalls.max(axis=1, keepdims=True) - shortfalls).T, np.zeros(n_classes)


def _solve_sigmoid(
    similarities: np.ndarray,
    truth: np.ndarray,
    case_weights: np.ndarray,
    labels: np.ndarray,
    penalties: Penalties,
) -> tuple[np.ndarray, np.ndarray]:
    # Centring, which the intercept absorbs, makes the problem far better conditioned.
    means = similarities.mean(axis=0)
    features = np.column_stack([similarities - means, np.full(len(truth), 0.1, np.float32)])
    is_own = labels[:, None] == np.arange(truth.shape[1])
    strengths = penalties.size[:, None] + penalties.unevenness * ~is_own
    strengths = np.pad(strengths, ((0, 1), (0, 0)), constant_values=1e-5)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights.astype(np.float32)
        losses = (np.logaddexp(0, logits) - truth * logits) * case_weights
        errors = (special.expit(logits) - truth) * case_weights
        loss = losses.sum(dtype=np.float64) + (strengths * weights**2).sum() / 2
        return loss, features.T @ errors + strengths * weights

    start = np.zeros((features.shape[1], truth.shape[1]))
    lower = start.copy()
    start[-1], lower[-1] = 10 * special.logit(truth.mean(axis=0).clip(1e-4, 1 - 1e-4)), -np.inf
    weights = _minimise(objective, start, lower)
    return weights[:-1].T, 0.1 * weights[-1] - means @ weights[:-1]


def _minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    lower: np.ndarray,
) -> np.ndarray:
    def flat_objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = objective(values.reshape(start.shape))
        return loss, gradient.ravel()

    result = optimize.minimize(
        flat_objective,
        start.ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(lower.ravel(), np.inf),
        options={"maxiter": _MAX_ITERATIONS, "ftol": 1e-6},
    )
    return result.x.reshape(start.shape)
