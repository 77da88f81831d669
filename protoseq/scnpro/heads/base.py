"""What every head offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from protoseq.objectives import Objective, objective_from_state
from protoseq.scnpro.encoders.base import Matcher
from protoseq.scnpro.selection import SoftTargets
from protoseq.state import Shapes, State, Weights, require


class Terms(NamedTuple):
    """The logits are ``similarities @ coef.T + intercept``."""

    coef: np.ndarray
    intercept: np.ndarray
    floors: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Head(Weights, ABC):
    """A prototype's *strength* in a case runs from 0, where it does not match, to 1."""

    kind: ClassVar[str]
    labels: np.ndarray  # each prototype's class
    weights: np.ndarray
    intercept: np.ndarray
    optimises: State  # the objective's stored form

    def check(self) -> None:
        shapes = Shapes()
        shapes.floats("intercept", self.intercept, "classes")
        shapes.indices("labels", self.labels, "prototypes", below=shapes["classes"])
        require(shapes["prototypes"], "it has no prototype")

    @cached_property
    def objective(self) -> Objective:
        return objective_from_state(self.optimises)

    @property
    @abstractmethod
    def radii(self) -> np.ndarray:
        """The distance at which each prototype stops matching."""

    @abstractmethod
    def strengths(self, distances: np.ndarray, prototypes: Any = ...) -> np.ndarray:
        """The last axis of ``distances`` runs over ``prototypes``, by default all."""

    @abstractmethod
    def terms(self) -> Terms: ...

    @abstractmethod
    def solved(self, distances: np.ndarray, targets: SoftTargets, matcher: Matcher) -> Self:
        """With the best weights for prototypes that no longer change."""

    @abstractmethod
    def keeping(self, is_kept: np.ndarray) -> Self: ...

    @abstractmethod
    def adding(self, label: int, distances: np.ndarray, targets: SoftTargets) -> Self:
        """With one more prototype, which has these ``distances`` to the cases."""
