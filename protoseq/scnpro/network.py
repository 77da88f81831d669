"""The torch module of every SCNPro model: a matcher and a head."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.dense_head import DenseHead
from protoseq.scnpro.encoders.base import Matcher
from protoseq.scnpro.head import Head, RadiusHead, Training
from protoseq.scnpro.selection import Lesson
from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.reader import reader_from_state
from protoseq.state import State
from protoseq.training.batches import balanced_sample
from protoseq.training.feeds import Batch, Feed
from protoseq.training.losses import label_loss

_HEADS: dict[str, type[Head]] = {"dense": DenseHead, "radius": RadiusHead}
_PLAIN = Training()
# Below about this much, the penalty on a contribution is linear and not a root.
_SMALL_CONTRIBUTION = 0.02
_NUMBERS_FOR_HEAD = 20_000_000


class PrototypeNetwork(nn.Module):
    """Built from plain state. ``rng`` draws the dropout masks in training."""

    def __init__(
        self,
        kind: Any,
        state: State,
        rng: np.random.Generator | None = None,
        settings: Training = _PLAIN,
    ) -> None:
        super().__init__()
        self.matcher: Matcher = kind({k: v for k, v in state.items() if k != "head"}, rng)
        self.head = _HEADS[state["head"]["kind"]](state["head"], rng, settings)
        self.eval()

    def to_state(self) -> State:
        return self.matcher.to_state() | {"head": self.head.to_state()}

    def forward(self, inputs: Any) -> tuple[Any, ...]:
        """The logits, the contributions, the weights, and whatever else the loss needs."""
        distances, *rest = self.matcher(inputs)
        return *self.head(distances), self.head.weights, *rest

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [*self.matcher.parameter_groups(), *self.head.parameter_groups()]

    def after_step(self, progress: float) -> None:
        self.head.after_step(progress)
        self.matcher.after_step(progress)

    def keeping(self, is_kept: np.ndarray) -> State:
        return self.matcher.keeping(is_kept) | {"head": self.head.keeping(is_kept)}

    def measure(self, data: TrainingData, rng: np.random.Generator) -> tuple[np.ndarray, Lesson]:
        """The distances and labels of the training cases, or of a sample if they are many."""
        size = int(np.clip(_NUMBERS_FOR_HEAD // len(self.head.labels), 1_000, 60_000))
        rows, stands_for = balanced_sample(data.rows, data.targets.strata(), size, rng)
        return self.matcher.distances(data.cases, rows), Lesson.of_labels(
            data.targets, rows, stands_for
        )

    def solve_head(self, data: TrainingData, rng: np.random.Generator) -> None:
        self.head.solve(*self.measure(data, rng), self.matcher)


class BriefLoss(nn.Module):
    """Cross-entropy with the teacher or else the labels, plus the roots of the contributions.

    One large contribution then costs less than several small ones with the same sum.
    """

    def __init__(self, penalty: float = 0.0, ridge: float = 0.0) -> None:
        super().__init__()
        self.penalty, self.ridge = penalty, ridge

    def forward(self, output: tuple[Any, ...], targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        logits, contributions, weights = output[:3]
        teacher = batch.teacher_proba
        if teacher is None or targets.ndim == 2:
            loss = label_loss(logits, targets if teacher is None else teacher, batch.weights)
        else:
            loss = -((logits.log_softmax(dim=1) * teacher).sum(dim=1) * batch.weights).mean()
        roots = (contributions + _SMALL_CONTRIBUTION).sqrt() - _SMALL_CONTRIBUTION**0.5
        return (
            loss + self.penalty * roots.sum() / len(roots) + self.ridge / 2 * weights.square().sum()
        )


def net_recipe(
    kind: type[Matcher], state: State, reader: State, rng: np.random.Generator | None = None
) -> State:
    """The arguments from which skorch builds the module, and with which it reads input."""
    return {
        "module": PrototypeNetwork,
        "module__kind": kind,
        "module__state": state,
        "module__rng": rng,
        "criterion": BriefLoss,
        "make_feed": partial(_read_input, reader),
    }


def _read_input(reader: State, network: PrototypeNetwork, X: Any) -> Feed:
    return network.matcher.feed(reader_from_state(reader).read(unwrap(X)))
