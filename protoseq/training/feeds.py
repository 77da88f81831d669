"""Cases in the form that a network reads, as a skorch dataset."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from skorch.dataset import Dataset

from protoseq.sequences.targets.labels import Targets
from protoseq.training.batches import in_order, shuffled_batches


class Feed(ABC):
    """Prepares a network's input for any rows of some cases."""

    lengths: np.ndarray

    @abstractmethod
    def inputs(self, rows: np.ndarray) -> Any:
        """What the module's ``forward`` takes, on its device."""

    def target_rows(self, rows: np.ndarray) -> np.ndarray:
        """The rows of the targets that belong to these cases."""
        return rows


@dataclass(frozen=True)
class Batch:
    """A network's input, each target's weight, and a teacher's probabilities if there is one."""

    inputs: Any
    n_cases: int
    weights: torch.Tensor | None = None
    teacher_proba: torch.Tensor | None = None

    def __len__(self) -> int:
        return self.n_cases


class Examples(Dataset):
    """Some rows of a feed, with their targets if they are known."""

    def __init__(
        self,
        feed: Feed,
        rows: np.ndarray,
        targets: Targets | None = None,
        teacher_proba: np.ndarray | None = None,
    ) -> None:
        self.feed, self.rows, self.targets, self.teacher_proba = feed, rows, targets, teacher_proba

    def __len__(self) -> int:
        return len(self.rows)

    # skorch's scoring reads these two when it does not cache.
    @property
    def X(self) -> "Examples":
        return Examples(self.feed, self.rows)

    @property
    def y(self) -> np.ndarray | None:
        if self.targets is None:
            return None
        return self.targets.answers[self.feed.target_rows(self.rows)]

    def batch(self, rows: np.ndarray, device: str) -> tuple[Batch, torch.Tensor | None]:
        inputs = self.feed.inputs(rows)
        if self.targets is None:
            return Batch(inputs, len(rows)), None
        chosen = self.feed.target_rows(rows)

        def floats(values: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(values[chosen]).to(device, torch.float32)

        teacher_proba = None if self.teacher_proba is None else floats(self.teacher_proba)
        batch = Batch(inputs, len(rows), floats(self.targets.weights), teacher_proba)
        return batch, torch.from_numpy(self.targets.answers[chosen]).to(device)


@dataclass(frozen=True)
class Batches:
    """The net's iterator. With ``rng`` each pass has a new order, and else that of the rows."""

    examples: Examples
    batch_size: int
    device: str
    rng: np.random.Generator | None = None

    def __iter__(self) -> Iterator[tuple[Batch, torch.Tensor | None]]:
        rows, lengths = self.examples.rows, self.examples.feed.lengths
        if self.rng is None:
            groups = list(in_order(rows, lengths, self.batch_size))
        else:
            groups = shuffled_batches(rows, lengths, self.batch_size, self.rng)
        return (self.examples.batch(group, self.device) for group in groups)
