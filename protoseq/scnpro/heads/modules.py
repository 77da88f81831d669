"""The heads in training. Each gives the logits, and what each match adds to them."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from protoseq.objectives import objective_from_state
from protoseq.scnpro.tuning import StudentTuning
from protoseq.state import State
from protoseq.training.modules import PlainModule, keep_mask


class HeadModule(PlainModule, ABC):
    weights: torch.Tensor
    intercept: torch.Tensor
    labels: torch.Tensor

    def __init__(self, state: State, rng: np.random.Generator | None, tuning: StudentTuning):
        super().__init__(state)
        self.rng, self.tuning = rng, tuning
        self.objective = objective_from_state(state["optimises"])

    @abstractmethod
    def forward(self, distances: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]: ...

    def parameter_groups(self) -> list[tuple[list[Any], float]]:
        return [([self.weights, self.intercept], self.tuning.weight_rate)]

    def after_step(self, progress: float) -> None:
        self.weights.clamp_(min=0)

    def _with_dropout(self, values: torch.Tensor) -> torch.Tensor:
        if not self.training or self.rng is None or not self.tuning.dropout:
            return values
        return values * keep_mask(values.shape, self.tuning.dropout, values, self.rng)


class RadiusHeadModule(HeadModule):
    trained = ("weights", "shares", "log_radii", "intercept")
    shares: torch.Tensor
    may_share: torch.Tensor
    log_radii: torch.Tensor
    max_log_radii: torch.Tensor
    is_baseline: torch.Tensor

    def forward(self, distances: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        strengths = self.strengths(distances)
        contributions = self._with_dropout(strengths * (self.weights * ~self.is_baseline))
        reach = self.shares + functional.one_hot(self.labels, len(self.intercept))
        return torch.addmm(self.intercept, contributions, reach), contributions * reach.sum(dim=1)

    def strengths(self, distances: torch.Tensor) -> torch.Tensor:
        return (1 - distances.clamp(max=1e30) * self.log_radii.neg().exp()).relu()

    def parameter_groups(self) -> list[tuple[list[Any], float]]:
        return [
            *super().parameter_groups(),
            ([self.log_radii], self.tuning.radius_rate),
            ([self.shares], self.tuning.share_rate),
        ]

    def after_step(self, progress: float) -> None:
        super().after_step(progress)
        self.log_radii.clamp_(max=self.max_log_radii)
        self.shares.clamp_(0, 1).mul_(self.may_share[:, None]).scatter_(1, self.labels[:, None], 0)
        if not self.objective.has_intercept:
            # A class without prototypes has no floors to carry its intercept.
            is_bare = torch.bincount(self.labels, minlength=len(self.intercept)) == 0
            self.intercept[is_bare] = self.intercept.min()


class DenseHeadModule(HeadModule):
    trained = ("weights", "intercept")

    def forward(self, distances: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        similarities = self._with_dropout(distances.neg().exp())
        logits, own = similarities @ self.weights.T, self.weights.gather(0, self.labels[None])
        logits = logits + self.intercept if self.objective.has_intercept else logits
        return logits, similarities * own
