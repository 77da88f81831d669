"""Choose prototypes from candidates, and solve for their weights.

``strengths`` is always ``(cases, candidates)``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from protoseq.compiled import kernel
from protoseq.objectives import Objective
from protoseq.sequences.targets.labels import Targets

_RADIUS_QUANTILES = (0.3, 0.6, 0.9)
_LEAST_CURVATURE = 0.01
_GROWTH = 1.5
# Where few errors are left, a candidate is worth taking if it gains this share of them.
_LEAST_SHARE = 0.005


@dataclass(frozen=True)
class SoftTargets:
    """What a model should say of some cases. Weights add up to the number of real cases."""

    wanted: np.ndarray
    weights: np.ndarray
    objective: Objective
    # Penalties: on squared weights, and on each unit of evidence that a case is given.
    ridge: float = 0.05
    evidence_cost: float = 0.0

    @classmethod
    def of(cls, targets: Targets, rows: np.ndarray, stands_for: Any = 1.0) -> "SoftTargets":
        """The true answers for ``rows``."""
        return cls(targets.wanted(rows), targets.weights[rows] * stands_for, targets.objective)

    def mean(self) -> np.ndarray:
        """What to say of a case of which nothing is known."""
        return np.average(self.wanted, axis=0, weights=self.weights)

    def take(self, rows: np.ndarray) -> "SoftTargets":
        weights = self.weights[rows] * self.weights.sum() / self.weights[rows].sum()
        return replace(self, wanted=self.wanted[rows], weights=weights)


@dataclass(frozen=True)
class Quota:
    """How many candidates a class takes from each group."""

    count: int
    groups: np.ndarray
    # In nats. Without it the count is exact, and with it a class stops when nothing gains this.
    least_gain: float | None = None


class Prior(NamedTuple):
    """Weights to stay near, and the penalty on the squared distance from them."""

    weights: Any = 0.0
    stiffness: Any = 0.0


_NO_PRIOR = Prior()
# From one class's candidates and the positions of those taken, a factor for each one's gain.
Novelty = Callable[[np.ndarray, list[int]], Any]


def select(
    strengths: np.ndarray,
    labels: np.ndarray,
    origins: np.ndarray,
    targets: SoftTargets,
    quota: Quota,
    credit: np.ndarray | None = None,
    novelty: Novelty = lambda numbers, taken: 1.0,
) -> np.ndarray:
    """Forward selection. Of the candidates that share an origin, a class takes at most one.

    In each round every class adds those that best explain its errors, given those it has. The
    weights are then solved again, so that later picks attend to the cases still wrong. A
    candidate's gain is multiplied by its ``credit`` and its ``novelty``.
    """
    credit = np.ones(len(labels)) if credit is None else credit
    pools = {
        int(label): _Pool(
            strengths, np.flatnonzero(labels == label), origins, quota, credit, novelty
        )
        for label in np.unique(labels)
    }
    proba = np.tile(targets.mean(), (len(targets.wanted), 1))
    size, most = 1, max(pool.room.sum() for pool in pools.values())
    while True:
        for label, pool in pools.items():
            own = proba[:, label]
            errors = (targets.wanted[:, label] - own - targets.evidence_cost) * targets.weights
            curvature = (targets.objective.curvature(own) + _LEAST_CURVATURE) * targets.weights
            pool.grow(size, errors.astype(np.float32), curvature.astype(np.float32), targets.ridge)
        chosen = np.sort(np.concatenate([pool.numbers[pool.taken] for pool in pools.values()]))
        if size >= most:
            return chosen
        columns = strengths[:, chosen]
        weights, intercept = solve_weights(columns, labels[chosen], targets, max_iterations=20)
        logits = _logits(columns, labels[chosen], weights, intercept)
        proba, size = targets.objective.response(logits), int(np.ceil(size * _GROWTH))


class _Pool:
    """One class's candidates."""

    def __init__(
        self,
        strengths: np.ndarray,
        numbers: np.ndarray,
        origins: np.ndarray,
        quota: Quota,
        credit: np.ndarray,
        novelty: Novelty,
    ) -> None:
        self.credit, self.novelty = credit[numbers], novelty
        self.numbers, self.least_gain, self.origins = numbers, quota.least_gain, origins[numbers]
        self.rows = np.ascontiguousarray(strengths[:, numbers].T)
        self.groups = np.unique(quota.groups[numbers], return_inverse=True)[1]
        self.room = np.full(self.groups.max() + 1, quota.count)
        self.taken: list[int] = []

    def grow(self, size: int, errors: np.ndarray, curvature: np.ndarray, ridge: float) -> None:
        """Take candidates until there are ``size``, by orthogonal least squares."""
        rows, taken = self.rows, self.taken
        # Each row of ``factors`` is the candidates' overlap with one direction already spanned.
        overlaps = (rows @ (rows[taken] * curvature).T).T.astype(np.float64)
        level = (rows @ curvature) / np.sqrt(curvature.sum())
        overlaps -= np.outer(level[taken], level)
        damping = ridge + 1e-4 * curvature.sum() / len(curvature)
        values, axes = np.linalg.eigh(overlaps[:, taken] + damping * np.eye(len(taken)))
        factors = np.vstack([level, (axes / np.sqrt(np.maximum(values, ridge))).T @ overlaps])
        left = (rows * rows) @ curvature - np.square(factors).sum(axis=0)
        pull = (rows @ errors).astype(np.float64)
        while len(taken) < size and self.room.any():
            gains = self.credit * pull * np.abs(pull) / (2 * (np.maximum(left, 0) + ridge))
            gains *= np.where(gains > 0, self.novelty(self.numbers, taken), 1)
            is_barred = np.isin(self.origins, self.origins[taken]) | (self.room[self.groups] == 0)
            gains[is_barred] = -np.inf
            best = int(gains.argmax())
            is_poor = (
                self.least_gain is not None
                and taken
                and gains[best] < min(self.least_gain, _LEAST_SHARE * np.abs(errors).sum())
            )
            if is_poor or gains[best] == -np.inf:
                return
            scale = np.sqrt(max(left[best], 0) + ridge)
            overlap = rows @ (rows[best] * curvature)
            factor = (overlap - factors[:, best] @ factors) / scale
            pull, left = pull - factor * pull[best] / scale, left - factor**2
            factors = np.vstack([factors, factor])
            taken.append(best)
            self.room[self.groups[best]] -= 1


def solve_weights(
    strengths: np.ndarray,
    labels: np.ndarray,
    targets: SoftTargets,
    max_iterations: int = 150,
    shares: np.ndarray | None = None,
    prior: Prior = _NO_PRIOR,
) -> tuple[np.ndarray, np.ndarray]:
    """Each prototype's non-negative weight for its class, and an intercept. It is convex.

    ``shares`` is ``(prototypes, classes)``: the fixed part of its weight that each gives to others.
    """
    n_prototypes, case_weights = len(labels), targets.weights.astype(np.float32)
    table = sparse.csr_array(strengths, dtype=np.float32)
    costs = targets.evidence_cost * (table.T @ case_weights)
    mean = targets.mean().clip(1e-4, 1 - 1e-4)
    # Scaling by the curvature lets rare and common prototypes converge together.
    curvature = np.append((table * table).T @ case_weights, mean * case_weights.sum())
    stiffness = np.append(np.zeros(n_prototypes) + prior.stiffness, 0 * mean)
    scale = 1 / np.sqrt(0.1 * curvature + targets.ridge + stiffness)

    wanted = np.ascontiguousarray(targets.wanted, dtype=np.float32)
    errors, gradient = np.empty(wanted.shape), np.empty(len(scale))
    if shares is None or not shares.any():
        shares = np.zeros((n_prototypes, 0), dtype=np.float32)
    cells = (table.indptr.astype(np.int64), table.indices.astype(np.int32), table.data)
    design = (*cells, labels.astype(np.int64), shares)

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        unknowns = scaled * scale
        _fill_logits(*design, unknowns, errors)
        loss = targets.objective.loss(errors, wanted, case_weights)
        _fill_gradient(*design, errors, gradient)
        weights = unknowns[:n_prototypes]
        pull = prior.stiffness * (weights - prior.weights)
        loss += pull @ (weights - prior.weights) / 2
        gradient[:n_prototypes] += costs + targets.ridge * weights + pull
        return loss + weights @ (costs + targets.ridge / 2 * weights), gradient * scale

    start = targets.objective.link(mean)
    result = optimize.minimize(
        objective,
        np.append(np.where(stiffness[:n_prototypes], prior.weights, 0), start) / scale,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(np.append(np.zeros(n_prototypes), start - np.inf), np.inf),
        options={"maxiter": max_iterations, "ftol": 1e-6},
    )
    weights, intercept = np.split(result.x * scale, [n_prototypes])
    return weights, intercept


@kernel
def _fill_logits(
    bounds: np.ndarray,
    columns: np.ndarray,
    strengths: np.ndarray,
    labels: np.ndarray,
    shares: np.ndarray,
    unknowns: np.ndarray,
    logits: np.ndarray,
) -> None:
    """``unknowns`` are the weights and then the intercept."""
    for case in range(len(logits)):
        for c in range(logits.shape[1]):
            logits[case, c] = unknowns[len(labels) + c]
        for cell in range(bounds[case], bounds[case + 1]):
            j = columns[cell]
            logits[case, labels[j]] += strengths[cell] * unknowns[j]
            for c in range(shares.shape[1]):
                logits[case, c] += strengths[cell] * unknowns[j] * shares[j, c]


@kernel
def _fill_gradient(
    bounds: np.ndarray,
    columns: np.ndarray,
    strengths: np.ndarray,
    labels: np.ndarray,
    shares: np.ndarray,
    errors: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """By the weights and then the intercept, from ``errors``, the gradient by the logits."""
    gradient[:] = 0
    for case in range(len(errors)):
        for c in range(errors.shape[1]):
            gradient[len(labels) + c] += errors[case, c]
        for cell in range(bounds[case], bounds[case + 1]):
            j = columns[cell]
            gradient[j] += strengths[cell] * errors[case, labels[j]]
            for c in range(shares.shape[1]):
                gradient[j] += strengths[cell] * errors[case, c] * shares[j, c]


def radius_options(
    distances: np.ndarray, labels: np.ndarray, targets: SoftTargets, widest: float
) -> np.ndarray:
    """``(options, candidates)``: radii that take in a small, middling or large part of a class."""
    radii = np.empty((len(_RADIUS_QUANTILES), len(labels)), dtype=np.float32)
    for label in np.unique(labels):
        share = targets.wanted[:, label].astype(np.float32)
        own = distances[share >= min(0.5, share.max())][:, labels == label]
        radii[:, labels == label] = np.quantile(own, _RADIUS_QUANTILES, axis=0, method="higher")
    return np.where(radii > 0.005 * widest, np.minimum(1.25 * radii, widest), widest / 2)


def best_radii(
    distances: np.ndarray, labels: np.ndarray, targets: SoftTargets, options: np.ndarray
) -> np.ndarray:
    """For each prototype on its own, the option under which it best follows its class."""
    weights = (targets.weights / targets.weights.sum()).astype(np.float32)
    scores = np.empty(options.shape)
    for label in np.unique(labels):
        own, truth = distances[:, labels == label], targets.wanted[:, label].astype(np.float32)
        for radii, row in zip(options, scores, strict=True):
            strengths = hinge(own, radii[labels == label])
            strengths -= weights @ strengths
            row[labels == label] = (
                (weights * truth) @ strengths / (np.sqrt(weights @ strengths**2) + 1e-9)
            )
    return options[scores.argmax(axis=0), np.arange(len(labels))]


def hinge(distances: np.ndarray, radii: np.ndarray) -> np.ndarray:
    return np.maximum(1 - distances / radii, 0, dtype=np.float32)


def _logits(
    strengths: np.ndarray, labels: np.ndarray, weights: np.ndarray, intercept: np.ndarray
) -> np.ndarray:
    coef = np.zeros((len(labels), len(intercept)), dtype=np.float32)
    coef[np.arange(len(labels)), labels] = weights
    return strengths @ coef + intercept.astype(np.float32)
