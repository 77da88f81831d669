"""The head of the default models, under which most prototypes do not match a case."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from protoseq.scnpro.encoders.base import Matcher
from protoseq.scnpro.heads.base import Head, Terms
from protoseq.scnpro.selection import Prior, SoftTargets, best_radii, radius_options, solve_weights
from protoseq.state import Shapes, require

# A distance below this share of the radius is rounding error, and counts as a perfect match.
_PERFECT = 1e-5
# Keeps a floor below 1.
_LEAST_WEIGHT = 1e-4
_PER_PROTOTYPE = (
    "labels",
    "weights",
    "shares",
    "may_share",
    "log_radii",
    "max_log_radii",
    "is_baseline",
)


@dataclass(frozen=True, eq=False, repr=False)
class RadiusHead(Head):
    """Strength is ``max(0, 1 - distance / radius)``. Floors stand in for the intercept.

    Among three classes or more, a prototype may count for others too, by a share of its weight.
    Some prototypes of each class never do, and their floors carry that class's intercept.
    """

    kind = "radius"
    shares: np.ndarray  # (prototypes, classes), with 0 for its own class
    may_share: np.ndarray
    log_radii: np.ndarray
    max_log_radii: np.ndarray  # beyond which a match would no longer be alike
    widest: float  # the largest radius for a prototype that is added later
    # Such a prototype never matches. Its floor is 1, and carries all of its class's intercept.
    is_baseline: np.ndarray

    def check(self) -> None:
        super().check()
        shapes = Shapes(prototypes=len(self.labels), classes=len(self.intercept))
        for name in ("weights", "log_radii", "max_log_radii"):
            shapes.floats(name, getattr(self, name), "prototypes")
        for name in ("may_share", "is_baseline"):
            shapes.flags(name, getattr(self, name), "prototypes")
        shapes.floats("shares", self.shares, "prototypes", "classes")
        require(self.shares.min() >= 0 <= self.weights.min(), "a weight is negative")
        require(self.widest > 0, "the widest radius is not positive")

    @classmethod
    def starting(
        cls,
        strengths: np.ndarray,
        labels: np.ndarray,
        radii: np.ndarray,
        max_radii: np.ndarray,
        targets: SoftTargets,
        sharing: float,
        is_baseline: np.ndarray | None = None,
    ) -> Self:
        """With the best own-class weights for ``strengths``, which may be a first estimate.

        A baseline prototype's strengths must be 0.
        """
        n_classes = targets.wanted.shape[1]
        is_baseline = np.zeros(len(labels), bool) if is_baseline is None else is_baseline
        weights, intercept = solve_weights(strengths, labels, targets)
        by_class = strengths.T @ (targets.wanted * targets.weights[:, None]).astype(np.float32)
        precision = by_class[np.arange(len(labels)), labels] / (by_class.sum(axis=1) + 1e-9)
        may_share = np.zeros(len(labels), dtype=bool)
        for label in np.unique(labels) if n_classes > 2 else ():
            own = np.flatnonzero(labels == label)
            may_share[own[np.argsort(precision[own])[: int(sharing * len(own))]]] = True
        return cls(
            labels=labels,
            weights=weights,
            intercept=intercept,
            optimises=targets.objective.to_state(),
            shares=np.zeros((len(labels), n_classes)),
            may_share=may_share & ~is_baseline,
            log_radii=np.log(radii),
            max_log_radii=np.log(max_radii),
            widest=float(max_radii.max()),
            is_baseline=is_baseline,
        )

    @cached_property
    def radii(self) -> np.ndarray:
        return np.exp(self.log_radii.astype(np.float64))

    def strengths(self, distances: np.ndarray, prototypes: Any = ...) -> np.ndarray:
        radii = np.exp(self.log_radii[prototypes].astype(distances.dtype))
        strengths = np.maximum(1 - distances / radii, 0)
        strengths[strengths > 1 - _PERFECT] = 1
        strengths[..., self.is_baseline[prototypes]] = 0
        return strengths

    def terms(self) -> Terms:
        labels, intercept = self.labels, self.intercept.astype(np.float64)
        is_own = np.arange(len(intercept))[:, None] == labels
        coef = (is_own + self.shares.T) * np.maximum(self.weights.astype(np.float64), _LEAST_WEIGHT)
        if self.objective.has_intercept:
            return Terms(coef * ~self.is_baseline, intercept, self.is_baseline.astype(float))
        lift, n_baselines = (intercept - intercept.min())[labels], is_own @ (1 * self.is_baseline)
        carries = ~self.shares.any(axis=1)
        floors = carries * (n_baselines[labels] == 0) * lift / (lift + (coef @ carries)[labels])
        whole_lift = is_own * lift / np.maximum(n_baselines[labels], 1)
        coef = np.where(self.is_baseline, whole_lift, coef / (1 - floors))
        return Terms(coef, np.zeros(len(intercept)), np.where(self.is_baseline, 1, floors))

    def solved(self, distances: np.ndarray, targets: SoftTargets, matcher: Matcher) -> Self:
        """Radii and shares stay as they are."""
        strengths = self.strengths(distances)
        prior = Prior(self.weights, matcher.stiffness)
        weights, intercept = solve_weights(
            strengths, self.labels, targets, shares=self.shares, prior=prior
        )
        if not self.objective.has_intercept:
            # A class without prototypes has no floors to carry its intercept.
            intercept[np.bincount(self.labels, minlength=len(intercept)) == 0] = intercept.min()
        return self.changed(weights=weights, intercept=intercept)

    def keeping(self, is_kept: np.ndarray) -> Self:
        kept = {name: getattr(self, name)[is_kept] for name in _PER_PROTOTYPE}
        labels, may_share, shares = kept["labels"], kept["may_share"], kept["shares"]
        needs_carrier = () if self.objective.has_intercept else labels
        for label in np.setdiff1d(needs_carrier, labels[~may_share]):
            carrier = np.where(labels == label, shares.sum(axis=1), np.inf).argmin()
            may_share[carrier], shares[carrier] = False, 0
        return self.changed(**kept)

    def joined(self, other: Self) -> Self:
        """With the prototypes of ``other`` after its own. The weights need solving again."""
        parts = {name: [getattr(own, name) for own in (self, other)] for name in _PER_PROTOTYPE}
        both = {name: np.concatenate(own) for name, own in parts.items()}
        return self.changed(**both, widest=other.widest).keeping(np.ones(len(both["labels"]), bool))

    def adding(self, label: int, distances: np.ndarray, targets: SoftTargets) -> Self:
        problem = (distances[:, None], np.array([label]), targets)
        radius = best_radii(*problem, radius_options(*problem, self.widest))[0]
        added = (label, 0.0, 0 * self.intercept, False, np.log(radius), np.log(self.widest), False)
        pairs = zip(_PER_PROTOTYPE, added, strict=True)
        return self.changed(**{k: np.concatenate([getattr(self, k), [v]]) for k, v in pairs})
