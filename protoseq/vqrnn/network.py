"""What the two solvers' networks have in common."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import nn

from protoseq.automata.walking import Strings
from protoseq.state import State
from protoseq.training.feeds import Batch
from protoseq.training.losses import label_loss
from protoseq.training.modules import PlainModule


class Steps(NamedTuple):
    """A padded batch: ``(cases, steps)`` symbols or ``(cases, steps, dims)`` patch vectors."""

    values: torch.Tensor
    is_step: torch.Tensor


# The logits, per case or per step, and the network's own penalty.
Output = tuple[torch.Tensor, torch.Tensor]


class RecurrentNetwork(PlainModule):
    """A state is one code per layer. ``rng`` serves dropout and revival in training."""

    is_multilabel: bool
    is_tagger: bool
    # A row per symbol, or a linear map of patch vectors.
    embedding: torch.Tensor
    # Its multiple of the learning rate.
    embedding_rate: ClassVar[float]

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)
        self.rng = rng
        self.eval()

    def embed(self, values: torch.Tensor) -> torch.Tensor:
        if values.is_floating_point():
            return values @ self.embedding[1:] + self.embedding[0]
        return nn.functional.embedding(values, self.embedding)

    def parameter_groups(self) -> list[tuple[list[torch.Tensor], float]]:
        others: list[torch.Tensor] = [p for p in self.parameters() if p is not self.embedding]
        return [([self.embedding], self.embedding_rate), (others, 1.0)]

    def start_codes(self) -> np.ndarray:
        """The start state, ``(layers,)``."""
        raise NotImplementedError

    def hard_step(
        self, codes: torch.Tensor, values: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The next ``(n, layers)`` codes, and the vectors that were snapped to them."""
        raise NotImplementedError

    def state_vectors(self, codes: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def state_logits(self, codes: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class RecurrentLoss(nn.Module):
    """Cross-entropy plus the network's own penalty, such as the two-term VQ loss."""

    def forward(self, output: Output, targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        logits, penalty = output
        return label_loss(logits, targets, batch.weights) + penalty


def read_steps(strings: Strings, rows: np.ndarray, like: torch.Tensor) -> Steps:
    is_step = np.arange(max(1, strings.lengths[rows].max())) < strings.lengths[rows, None]
    values = np.zeros(is_step.shape + strings.symbols.shape[1:], dtype=strings.symbols.dtype)
    values[is_step] = strings.symbols[strings.places(rows)]
    return Steps(as_input(values, like), torch.from_numpy(is_step).to(like.device))


def as_input(values: np.ndarray, like: torch.Tensor) -> torch.Tensor:
    dtype = like.dtype if values.dtype.kind == "f" else torch.int64
    return torch.tensor(values, dtype=dtype, device=like.device)
