"""From distances to logits."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from protoseq.scnpro.selection import Lesson, best_radii, radius_options, solve_weights
from protoseq.state import State
from protoseq.training.modules import PlainModule, keep_mask, to_numpy

# A distance below this share of the radius is rounding error, and counts as a perfect match.
_PERFECT = 1e-5
_LEAST_WEIGHT = 1e-4
_LEAKING_SHARE = 0.9
# The part of each class's prototypes, the least precise ones, that may count for other classes.
_SHARING = 0.8
_PER_PROTOTYPE = ("labels", "weights", "shares", "may_share", "log_radii", "max_log_radii")


class Terms(NamedTuple):
    """The logits are ``similarities @ coef.T + intercept``."""

    coef: np.ndarray
    intercept: np.ndarray
    floors: np.ndarray


@dataclass(frozen=True)
class Training:
    """How an encoder has its network trained. Rates are multiples of the learning rate."""

    penalty: float = 0.0  # on the roots of the contributions, at a sparsity of 1
    leak: float = 0.0  # the gradient that a near miss gets at first
    dropout: float = 0.0  # of matches, which keeps a class from leaning on one prototype
    weight_rate: float = 5.0
    radius_rate: float = 1.0
    share_rate: float = 1.0


class Head(PlainModule, ABC):
    """A prototype's *strength* in a case runs from 0, where it does not match, to 1."""

    weights: torch.Tensor
    intercept: torch.Tensor
    labels: torch.Tensor  # each prototype's class
    is_multilabel: bool

    def __init__(self, state: State, rng: np.random.Generator | None, settings: Training) -> None:
        super().__init__(state)
        self.rng, self.settings = rng, settings

    @abstractmethod
    def forward(self, distances: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and what each match adds to them."""

    @abstractmethod
    def strengths(self, distances: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def terms(self) -> Terms: ...

    @abstractmethod
    def solve(self, distances: np.ndarray, lesson: Lesson, matcher: Any) -> None:
        """Find the best weights for prototypes that no longer change."""

    @abstractmethod
    def keeping(self, is_kept: np.ndarray) -> State: ...

    @abstractmethod
    def adding(self, label: int, distances: np.ndarray, lesson: Lesson) -> State:
        """The stored form with one more prototype, which has these ``distances`` to the cases."""

    @abstractmethod
    def parameter_groups(self) -> list[tuple[list[Any], float]]: ...

    def after_step(self, progress: float) -> None:
        self.weights.clamp_(min=0)


class RadiusHead(Head):
    """Strength is ``max(0, 1 - distance / radius)``. Floors stand in for the intercept.

    Among three classes or more, a prototype may count for others too, by a share of its weight.
    Some prototypes of each class never do, and their floors carry that class's intercept.
    """

    trained = ("weights", "shares", "log_radii", "intercept")
    shares: torch.Tensor  # (prototypes, classes), with 0 for its own class
    may_share: torch.Tensor
    log_radii: torch.Tensor
    max_log_radii: torch.Tensor  # beyond which a match would no longer be alike
    widest: float  # the largest radius for a prototype that is added later

    leak = 0.0

    @staticmethod
    def starting_state(
        strengths: Any, labels: np.ndarray, radii: np.ndarray, max_radii: np.ndarray, lesson: Lesson
    ) -> State:
        """With the best own-class weights for ``strengths``, which may be a first estimate."""
        n_classes = lesson.proba.shape[1]
        weights, intercept = solve_weights(strengths, labels, lesson)
        by_class = strengths.T @ (lesson.proba * lesson.weights[:, None]).astype(np.float32)
        precision = by_class[np.arange(len(labels)), labels] / (by_class.sum(axis=1) + 1e-9)
        may_share = np.zeros(len(labels), dtype=bool)
        for label in np.unique(labels) if n_classes > 2 else ():
            own = np.flatnonzero(labels == label)
            may_share[own[np.argsort(precision[own])[: int(_SHARING * len(own))]]] = True
        return {
            "kind": "radius",
            "labels": labels,
            "weights": weights,
            "shares": np.zeros((len(labels), n_classes)),
            "may_share": may_share,
            "log_radii": np.log(radii),
            "max_log_radii": np.log(max_radii),
            "widest": float(max_radii.max()),
            "intercept": intercept,
            "is_multilabel": lesson.is_multilabel,
        }

    @staticmethod
    def mean(states: list[State]) -> State:
        """The stored form of a head with all their prototypes, and the mean of their logits."""
        joined = {name: np.concatenate([own[name] for own in states]) for name in _PER_PROTOTYPE}
        joined["weights"] = joined["weights"] / len(states)
        return states[0] | joined | {"intercept": np.mean([s["intercept"] for s in states], axis=0)}

    def forward(self, distances: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        room = (1 - distances.clamp(max=1e30) * self.log_radii.neg().exp()).clamp(min=-1)
        contributions = _Hinge.apply(room, self.leak if self.training else 0.0) * self.weights
        if self.training and self.rng is not None and self.settings.dropout:
            contributions = contributions * keep_mask(
                room.shape, self.settings.dropout, room, self.rng
            )
        reach = self.shares + functional.one_hot(self.labels, len(self.intercept))
        return torch.addmm(self.intercept, contributions, reach), contributions * reach.sum(dim=1)

    def strengths(self, distances: np.ndarray) -> np.ndarray:
        radii = np.exp(to_numpy(self.log_radii).astype(distances.dtype))
        strengths = np.maximum(1 - distances / radii, 0)
        strengths[strengths > 1 - _PERFECT] = 1
        return strengths

    def terms(self) -> Terms:
        labels, intercept = to_numpy(self.labels), to_numpy(self.intercept).astype(np.float64)
        weights = np.maximum(to_numpy(self.weights).astype(np.float64), _LEAST_WEIGHT)
        coef = ((np.arange(len(intercept))[:, None] == labels) + to_numpy(self.shares).T) * weights
        if self.is_multilabel:
            return Terms(coef, intercept, np.zeros(len(labels)))
        carries = ~to_numpy(self.shares).any(axis=1)
        lift, totals = (intercept - intercept.min())[labels], (coef @ carries)[labels]
        floors = carries * lift / (lift + totals)
        return Terms(coef / (1 - floors), np.zeros(len(intercept)), floors)

    @torch.no_grad()
    def solve(self, distances: np.ndarray, lesson: Lesson, matcher: Any) -> None:
        """Radii and shares stay as they are."""
        problem = (self.strengths(distances), to_numpy(self.labels), lesson)
        weights, intercept = solve_weights(*problem, shares=to_numpy(self.shares))
        self.weights.copy_(torch.from_numpy(weights))
        self.intercept.copy_(torch.from_numpy(intercept))
        self.after_step(1.0)

    def keeping(self, is_kept: np.ndarray) -> State:
        state = self.to_state()
        state |= {name: state[name][is_kept] for name in _PER_PROTOTYPE}
        labels, may_share, shares = state["labels"], state["may_share"], state["shares"]
        for label in np.setdiff1d(labels, labels[~may_share]):
            carrier = np.where(labels == label, shares.sum(axis=1), np.inf).argmin()
            may_share[carrier], shares[carrier] = False, 0
        return state

    def adding(self, label: int, distances: np.ndarray, lesson: Lesson) -> State:
        state = self.to_state()
        problem = (distances[:, None], np.array([label]), lesson)
        radius = best_radii(*problem, radius_options(*problem, self.widest))[0]
        added = (label, 0.0, 0 * state["intercept"], False, np.log(radius), np.log(self.widest))
        pairs = zip(_PER_PROTOTYPE, added, strict=True)
        return state | {name: np.concatenate([state[name], [value]]) for name, value in pairs}

    def parameter_groups(self) -> list[tuple[list[Any], float]]:
        return [
            ([self.weights, self.intercept], self.settings.weight_rate),
            ([self.log_radii], self.settings.radius_rate),
            ([self.shares], self.settings.share_rate),
        ]

    def after_step(self, progress: float) -> None:
        super().after_step(progress)
        self.log_radii.clamp_(max=self.max_log_radii)
        self.shares.clamp_(0, 1).mul_(self.may_share[:, None]).scatter_(1, self.labels[:, None], 0)
        self.leak = self.settings.leak * max(0.0, 1 - progress / _LEAKING_SHARE)
        if not self.is_multilabel:
            # A class without prototypes has no floors to carry its intercept.
            is_bare = torch.bincount(self.labels, minlength=len(self.intercept)) == 0
            self.intercept[is_bare] = self.intercept.min()


class _Hinge(torch.autograd.Function):
    """``relu``, with a small gradient below zero, so that a near miss can become a match."""

    @staticmethod
    def forward(ctx: Any, room: torch.Tensor, leak: float) -> torch.Tensor:
        ctx.save_for_backward(room)
        ctx.leak = leak
        return room.relu()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[torch.Tensor, None]:
        (room,) = ctx.saved_tensors
        return gradients[0] * room.sign().clamp_(min=ctx.leak), None
