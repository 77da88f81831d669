"""The interface of a solver, and the steps that solvers share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from protoseq.training.modules import State
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.config import Config, Parameters, Profile, check_mergeable
from protoseq.vqrnn.feed import FeedMaker, StringFeed, net_recipe
from protoseq.vqrnn.induction.compiling import HardNetwork
from protoseq.vqrnn.induction.merging import merge_states
from protoseq.vqrnn.network import RecurrentNetwork
from protoseq.vqrnn.task import Task

# Restarts end once this many agree on the best cost, to within so many nats.
_AGREEING_RESTARTS = 3
_SAME_COST = 0.5


@dataclass(frozen=True)
class Candidate:
    """A trained net, and the table that came from it. The lowest ``cost`` wins."""

    net: SequenceNet
    hard: HardNetwork
    table: np.ndarray | None
    origins: np.ndarray  # each state's number in ``hard``
    cost: float


class Solver(ABC):
    """One way to train the net. It owns its defaults, its starts and its stored network."""

    name: ClassVar[str]
    network: ClassVar[type[RecurrentNetwork]]

    def __init__(self, config: Config, task: Task, trainer: Trainer) -> None:
        self.config, self.task, self.trainer = config, task, trainer
        self.sample = task.sample(trainer.rng) if task.has_symbols else None

    @classmethod
    @abstractmethod
    def suits(cls, parameters: Parameters, profile: Profile) -> bool:
        """Whether ``solver="auto"`` may take it."""

    @classmethod
    @abstractmethod
    def configure(cls, parameters: Parameters, profile: Profile) -> Config:
        """Resolve each ``"auto"``, and check the result against the limits."""

    @abstractmethod
    def candidates(self) -> Iterator[Candidate]:
        """Train one net after another, up to ``n_restarts``."""

    def solve(self) -> Candidate:
        found: list[Candidate] = []
        for candidate in self.candidates():
            found.append(candidate)
            best = min(found, key=lambda other: other.cost)
            if sum(other.cost < best.cost + _SAME_COST for other in found) >= _AGREEING_RESTARTS:
                break
        return best

    def build(self, state: State) -> tuple[SequenceNet, StringFeed]:
        """A net that starts from ``state``, and its training input."""
        task, trainer = self.task, self.trainer
        state = state | {
            "is_multilabel": task.targets.is_multilabel,
            "is_tagger": task.readout.labels_each_step,
        }
        make_feed = FeedMaker(trainer.reader, task.patcher, task.readout)
        recipe = net_recipe(self.network, state, make_feed, trainer.rng)
        net = trainer.build(self.config.learning_rate, self.config.batch_size, **recipe)
        return net, StringFeed(net.module_, task.versions, task.readout)

    def compile(self, net: SequenceNet) -> Candidate:
        hard, strings = HardNetwork(self.network(net.module_.to_state())), self.task.strings
        if self.sample is None:
            hard.walk(strings, discover=True)
            cost = net.history[-1, "train_loss"] * len(strings.lengths)
            return Candidate(net, hard, None, np.arange(len(hard.codes)), cost)
        table = hard.compile(strings, self.task.n_inputs)
        if not self.config.merge_states:
            cost = float(self.sample.error_cost(self.sample.errors(table)))
            return Candidate(net, hard, table, np.arange(len(table)), cost)
        check_mergeable(*table.shape)
        table, origins = merge_states(table, self.sample)
        return Candidate(net, hard, table, origins, self.sample.description_length(table))
