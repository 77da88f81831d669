"""The interface of a solver, and the steps that solvers share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from protoseq.automata.reduction import keep_states
from protoseq.automata.walking import Strings, step_states
from protoseq.state import State
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.config import Config, Parameters, Profile, check_mergeable
from protoseq.vqrnn.feed import FeedMaker, StringFeed, net_recipe
from protoseq.vqrnn.induction.compiling import HardNetwork
from protoseq.vqrnn.induction.search import Search
from protoseq.vqrnn.network import RecurrentNetwork
from protoseq.vqrnn.task import Task


@dataclass(frozen=True)
class Candidate:
    """A trained net, and the table that came from it. The lowest ``cost`` wins."""

    net: SequenceNet
    hard: HardNetwork
    table: np.ndarray | None
    origins: np.ndarray  # each state's number in ``hard``
    proba: np.ndarray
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
    def solve(self) -> Candidate:
        """Train up to ``n_restarts`` nets, and return the best."""

    def build(
        self, state: State, versions: list[Strings] | None = None
    ) -> tuple[SequenceNet, StringFeed]:
        """A net that starts from ``state``, and its training input."""
        task, trainer = self.task, self.trainer
        state = state | {
            "is_multilabel": task.targets.is_multilabel,
            "is_tagger": task.readout.labels_each_step,
        }
        make_feed = FeedMaker(trainer.reader, task.patcher, task.readout)
        recipe = net_recipe(self.network, state, make_feed, trainer.rng)
        net = trainer.build(self.config.learning_rate, self.config.batch_size, **recipe)
        return net, StringFeed(net.module_, versions or task.versions, task.readout)

    def compile(self, net: SequenceNet) -> Candidate:
        hard, strings = HardNetwork(self.network(net.module_.to_state())), self.task.strings
        if self.sample is None:
            hard.walk(strings, discover=True)
            cost = net.history[-1, "train_loss"] * len(strings.lengths)
            return Candidate(net, hard, None, np.arange(len(hard.codes)), hard.proba(), cost)
        table = hard.compile(strings, self.task.n_inputs)
        cost = self.sample.outcome_cost(table)
        return Candidate(net, hard, table, np.arange(len(table)), hard.proba(), cost)

    def merged(self, candidate: Candidate) -> Candidate:
        """The candidate with its table simplified, if the config asks for that."""
        if not self.config.merge_states or self.sample is None or candidate.table is None:
            return candidate
        check_mergeable(*candidate.table.shape)
        search = Search(self.sample, max_states=len(candidate.table))
        return self.with_table(candidate, search.improve(candidate.table))

    def with_table(
        self, candidate: Candidate, table: np.ndarray, proba: np.ndarray | None = None
    ) -> Candidate:
        """Take an edited table. Each state keeps the net's code that it most often goes with."""
        assert self.sample is not None and candidate.table is not None
        strings = self.task.strings
        kept = np.union1d(0, step_states(table, 0, strings))
        table = keep_states(table, kept).astype(np.int32)
        proba = self.task.label_shares(table) if proba is None else proba[kept]
        together = np.zeros((len(table), len(candidate.table)))
        np.add.at(together, tuple(step_states(t, 0, strings) for t in (table, candidate.table)), 1)
        origins = candidate.origins[np.append(0, together[1:].argmax(axis=1))]
        cost = self.sample.description_length(table)
        return replace(candidate, table=table, origins=origins, proba=proba, cost=cost)
