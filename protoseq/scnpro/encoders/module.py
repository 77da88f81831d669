"""A matcher in training: the torch twin of the plain value."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import nn

from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.feeds import Feed


class MatcherModule(nn.Module, ABC):
    """It is built from a matcher's stored form and, in training, a generator for dropout."""

    @abstractmethod
    def to_state(self) -> State: ...

    @abstractmethod
    def feed(self, cases: Cases) -> Feed:
        """The inputs of ``forward``."""

    @abstractmethod
    def forward(self, inputs: Any) -> tuple[torch.Tensor, ...]:
        """The distances of the best windows, and then whatever else the encoder's loss needs."""

    @abstractmethod
    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        """Parameters, with their multiple of the learning rate."""

    def after_step(self, progress: float) -> None:
        """Put the parameters back within their bounds."""
