"""The torch module of every SCNPro model: a matcher and a head."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Matcher
from protoseq.scnpro.head import Head, solve_head
from protoseq.sequences.containers import unwrap
from protoseq.sequences.reader import reader_from_state
from protoseq.training.batches import balanced_sample
from protoseq.training.feeds import Batch, Feed
from protoseq.training.losses import label_loss
from protoseq.training.modules import State, to_numpy

_HEAD_RATE = 6.0
_NUMBERS_FOR_HEAD = 20_000_000


class PrototypeNetwork(nn.Module):
    """Built from plain state. ``rng`` draws the dropout masks in training."""

    def __init__(self, kind: Any, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.matcher: Matcher = kind({k: v for k, v in state.items() if k != "head"}, rng)
        self.head = Head(state["head"])
        self.eval()

    def to_state(self) -> State:
        return self.matcher.to_state() | {"head": self.head.to_state()}

    def forward(self, inputs: Any) -> tuple[Any, ...]:
        """The logits, and then what the loss needs. skorch's scoring needs a plain tuple."""
        closeness, *rest = self.matcher(inputs)
        return self.head(closeness), closeness, *rest

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [*self.matcher.parameter_groups(), (list(self.head.parameters()), _HEAD_RATE)]

    def after_step(self, progress: float) -> None:
        self.head.weights.clamp_(min=0)
        self.matcher.after_step(progress)

    @torch.no_grad()
    def solve_head(self, data: TrainingData, rng: np.random.Generator) -> None:
        """Solve for the head's weights, on a sample if the data is large."""
        targets, head = data.targets, self.head
        size = int(np.clip(_NUMBERS_FOR_HEAD // len(head.labels), 1_000, 60_000))
        rows, stands_for = balanced_sample(data.rows, targets.strata(), size, rng)
        coef, intercept = solve_head(
            self.matcher.closeness(data.cases, rows),
            targets.indicator(rows),
            targets.weights[rows] * stands_for,
            to_numpy(head.labels),
            self.matcher.head_penalties(data.n_classes),
            targets.is_multilabel,
        )
        head.weights.copy_(torch.from_numpy(coef))
        head.intercept.copy_(torch.from_numpy(intercept))


class LabelLoss(nn.Module):
    def forward(self, output: tuple[Any, ...], targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        return label_loss(output[0], targets, batch.weights)


def net_recipe(
    kind: type[Matcher], state: State, reader: State, rng: np.random.Generator | None = None
) -> State:
    """The arguments from which skorch builds the module, and with which it reads input."""
    return {
        "module": PrototypeNetwork,
        "module__kind": kind,
        "module__state": state,
        "module__rng": rng,
        "criterion": LabelLoss,
        "make_feed": partial(_read_input, reader),
    }


def _read_input(reader: State, network: PrototypeNetwork, X: Any) -> Feed:
    return network.matcher.feed(reader_from_state(reader).read(unwrap(X)))
