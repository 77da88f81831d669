"""The torch module of every SCNPro model, and its loss."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.objectives import Objective
from protoseq.scnpro.encoders.module import MatcherModule
from protoseq.scnpro.encoders.registry import module_type
from protoseq.scnpro.heads.modules import DenseHeadModule, HeadModule, RadiusHeadModule
from protoseq.scnpro.model import Model
from protoseq.scnpro.tuning import StudentTuning
from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.reader import reader_from_state
from protoseq.state import State
from protoseq.training.feeds import Batch, Feed

_HEADS: dict[str, type[HeadModule]] = {"dense": DenseHeadModule, "radius": RadiusHeadModule}
_PLAIN = StudentTuning()
# Below about this much, the penalty on a contribution is linear and not a root.
SMALL_CONTRIBUTION = 0.02


class PrototypeNetwork(nn.Module):
    """A matcher and a head, built from plain state. ``rng`` draws the dropout masks."""

    def __init__(
        self, state: State, rng: np.random.Generator | None = None, tuning: StudentTuning = _PLAIN
    ) -> None:
        super().__init__()
        own = {name: value for name, value in state.items() if name != "head"}
        self.matcher: MatcherModule = module_type(state["kind"])(own, rng)
        self.head = _HEADS[state["head"]["kind"]](state["head"], rng, tuning)
        self.eval()

    def to_state(self) -> State:
        return self.matcher.to_state() | {"head": self.head.to_state()}

    def to_model(self) -> Model:
        """The plain model as it stands, without its prototypes' records."""
        return Model.from_state(self.to_state(), [{}] * len(self.head.labels))

    def forward(self, inputs: Any) -> tuple[Any, ...]:
        """The logits, the contributions, the weights, and whatever else the loss needs."""
        distances, *rest = self.matcher(inputs)
        return *self.head(distances), self.head.weights, *rest

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [*self.matcher.parameter_groups(), *self.head.parameter_groups()]

    def after_step(self, progress: float) -> None:
        self.head.after_step(progress)
        self.matcher.after_step(progress)


class BriefLoss(nn.Module):
    """The objective on the teacher's answers or else the labels, plus the contributions' roots.

    One large contribution then costs less than several small ones with the same sum.
    """

    def __init__(self, objective: Objective, penalty: float = 0.0, ridge: float = 0.0) -> None:
        super().__init__()
        self.objective, self.penalty, self.ridge = objective, penalty, ridge

    def forward(self, output: tuple[Any, ...], targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        logits, contributions, weights = output[:3]
        wanted = batch.teacher_proba
        if wanted is None:
            wanted = self.objective.wanted(targets, torch.arange(logits.shape[1]).to(targets))
        loss = (self.objective.tensor_loss(logits, wanted) * batch.weights).mean()
        price = self.penalty * softened_roots(contributions).sum() / len(logits)
        return loss + price + self.shrinkage(weights)

    def shrinkage(self, weights: torch.Tensor) -> torch.Tensor | float:
        return self.ridge / 2 * weights.square().sum()


def softened_roots(contributions: torch.Tensor) -> torch.Tensor:
    return (contributions + SMALL_CONTRIBUTION).sqrt() - SMALL_CONTRIBUTION**0.5


def net_recipe(state: State, reader: State, rng: np.random.Generator | None = None) -> State:
    """The arguments from which skorch builds the module, and with which it reads input."""
    return {
        "module": PrototypeNetwork,
        "module__state": state,
        "module__rng": rng,
        "make_feed": partial(_read_input, reader),
    }


def _read_input(reader: State, network: PrototypeNetwork, X: Any) -> Feed:
    return network.matcher.feed(reader_from_state(reader).read(unwrap(X)))
