"""What an encoder offers: a way to fit, and the matcher that a fit leaves."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.feeds import Feed
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer

# The anchor of a prototype that has none.
ANYWHERE = (0, 2**31 - 1)


class Found(NamedTuple):
    """Each prototype's best window in some cases. Arrays are ``(cases, prototypes)``."""

    distances: np.ndarray  # 0 for a window just like the prototype, and infinite if there is none
    starts: np.ndarray
    is_reverse: np.ndarray | None = None


class Matcher(nn.Module, ABC):
    """Holds the prototypes, and compares them with windows. It reads nothing outside a window.

    It is built from its stored form and, in training, a generator for dropout.
    """

    kind: ClassVar[str]  # in the stored form
    has_strands: ClassVar[bool] = False  # whether ``both_strands`` can be true
    both_strands = False

    @abstractmethod
    def to_state(self) -> State: ...

    @abstractmethod
    def feed(self, cases: Cases) -> Feed:
        """The inputs of ``forward``."""

    @abstractmethod
    def forward(self, inputs: Any) -> tuple[torch.Tensor, ...]:
        """The distances of the best windows, and then whatever else the encoder's loss needs."""

    @abstractmethod
    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        """Positions in ``rows`` with their best windows, in chunks of bounded size."""

    @abstractmethod
    def widths(self) -> np.ndarray:
        """The width of each prototype's windows."""

    @abstractmethod
    def branches(self) -> np.ndarray:
        """Numbers that prototypes share if their vectors can be compared."""

    @abstractmethod
    def describe(self) -> list[State]:
        """Each prototype's ``vector``, and any other field of its record that is known here."""

    @abstractmethod
    def keeping(self, is_kept: np.ndarray) -> State:
        """The stored form with only some prototypes."""

    @abstractmethod
    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> State:
        """The stored form with one more prototype, which comes last."""

    @abstractmethod
    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        """Parameters, with their multiple of the learning rate."""

    def after_step(self, progress: float) -> None:
        """Put the parameters back within their bounds."""

    def for_prediction(self) -> None:
        """Switch to float64, so that rounding hardly depends on the other cases in a batch."""
        self.double()

    def distances(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        """``(len(rows), n_prototypes)`` in float32, for fitting."""
        table = np.empty((len(rows), len(self.widths())), dtype=np.float32)
        for chunk, found in self.scan(cases, rows):
            table[chunk] = found.distances
        return table


class Fitted(NamedTuple):
    net: SequenceNet
    segments: list[Segment]  # one for each prototype
    new_tokens: tuple[Any, ...] = ()  # that the matcher knows beyond the vocabulary


class Encoder(ABC):
    """One way to fit SCNPro. It owns its defaults, starting state and candidates, for one fit."""

    name: ClassVar[str]
    matcher: ClassVar[type[Matcher]]
    reads: ClassVar[tuple[type, ...]]  # the kinds of cases

    @classmethod
    def suits(cls, cases: Cases) -> bool:
        """Whether it is a good choice for these cases, if the user made none."""
        return isinstance(cases, cls.reads)

    @abstractmethod
    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        """Fill in each setting that is still automatic."""

    @abstractmethod
    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted: ...
