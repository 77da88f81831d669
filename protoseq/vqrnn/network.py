"""What the nets have in common, and strings as they read them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from protoseq.automata.walking import Strings
from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.reader import reader_from_state
from protoseq.state import State
from protoseq.training.feeds import Batch, Feed
from protoseq.training.losses import label_loss
from protoseq.training.modules import PlainModule
from protoseq.vqrnn.alphabets import with_end_markers
from protoseq.vqrnn.model import read_strings
from protoseq.vqrnn.patches import patcher_from_state
from protoseq.vqrnn.readouts import Readout

# A logit that keeps a tie between labels from going another way in float32.
_TIE_BREAK = 2e-5


class Steps(NamedTuple):
    """A padded batch: ``(cases, steps)`` symbols or ``(cases, steps, dims)`` patch vectors."""

    values: torch.Tensor
    is_step: torch.Tensor


# The logits, per case or per step, and the network's own penalty.
Output = tuple[torch.Tensor, torch.Tensor]


class RecurrentNetwork(PlainModule):
    """``rng`` serves dropout and the like in training."""

    is_multilabel: bool
    is_tagger: bool
    head: torch.Tensor

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)
        self.rng = rng
        self.eval()

    def parameter_groups(self) -> list[tuple[list[torch.Tensor], float]]:
        return [(list(self.parameters()), 1.0)]

    def after_step(self, progress: float) -> None:
        """Called after each step of training, with the share of it that is done."""


class RecurrentLoss(nn.Module):
    """Cross-entropy plus the network's own penalty, such as the two-term VQ loss."""

    def forward(self, output: Output, targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        logits, penalty = output
        return label_loss(logits, targets, batch.weights) + penalty


class StringFeed(Feed):
    def __init__(self, network: RecurrentNetwork, strings: Strings, readout: Readout) -> None:
        self.network, self.strings, self.readout = network, strings, readout
        self.lengths = strings.lengths

    def inputs(self, rows: np.ndarray) -> Steps:
        strings, like = self.strings, self.network.head
        is_step = np.arange(max(1, strings.lengths[rows].max())) < strings.lengths[rows, None]
        values = np.zeros(is_step.shape + strings.symbols.shape[1:], dtype=strings.symbols.dtype)
        values[is_step] = strings.symbols[strings.places(rows)]
        dtype = like.dtype if values.dtype.kind == "f" else torch.int64
        inputs = torch.from_numpy(values).to(like.device, dtype)
        return Steps(inputs, torch.from_numpy(is_step).to(like.device))

    def target_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.readout.target_rows(self.strings, rows)


@dataclass(frozen=True)
class FeedMaker:
    """Reads a user's input for ``net_``."""

    reader: State
    patcher: State | None
    readout: Readout
    marks_ends: bool = False

    def __call__(self, network: RecurrentNetwork, X: Any) -> StringFeed:
        cases = reader_from_state(self.reader).read(unwrap(X))
        strings = read_strings(cases, patcher_from_state(self.patcher) if self.patcher else None)
        strings = with_end_markers(cases) if self.marks_ends else strings
        return StringFeed(network, strings, self.readout)


def net_recipe(
    network: type[RecurrentNetwork],
    state: State,
    make_feed: Callable[[Any, Any], Feed],
    rng: np.random.Generator | None = None,
) -> State:
    """The arguments from which skorch builds the module and its criterion."""
    module = {"module": network, "module__state": state, "module__rng": rng}
    return module | {"criterion": RecurrentLoss, "make_feed": make_feed}


def logits_of(proba: np.ndarray, is_multilabel: bool) -> np.ndarray:
    """Logits that give these probabilities, and surely the same labels."""
    proba = proba.clip(1e-12, 1 - 1e-12)
    if is_multilabel:
        return np.log(proba / (1 - proba)) + np.where(proba > 0.5, _TIE_BREAK, -_TIE_BREAK)
    return np.log(proba) + _TIE_BREAK * np.eye(proba.shape[1])[proba.argmax(axis=1)]
