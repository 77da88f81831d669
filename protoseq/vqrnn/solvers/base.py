"""What the loop asks of a kind of net."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.state import State
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.config import Config, Parameters
from protoseq.vqrnn.judging import Candidate, judge_states
from protoseq.vqrnn.network import FeedMaker, RecurrentNetwork, StringFeed, net_recipe
from protoseq.vqrnn.starts.scores import Scores
from protoseq.vqrnn.task import Task


class Solver(ABC):
    """One kind of net, with its defaults, its starts and its training."""

    name: ClassVar[str]
    network: ClassVar[type[RecurrentNetwork]]
    tuning: ClassVar[Any]

    def __init__(self, parameters: Parameters, task: Task, trainer: Trainer) -> None:
        self.parameters, self.task, self.rng = parameters, task, trainer.rng
        # Nets never train on the first fold, which judges them.
        self.trainer = replace(trainer, rows=task.rows[task.folds[task.rows] != 1])
        self.config = self.configure()

    @abstractmethod
    def configure(self) -> Config:
        """Resolve each ``"auto"``, and check the result against the limits."""

    @abstractmethod
    def starts(self) -> list[Candidate]:
        """Automata that need no training."""

    @abstractmethod
    def train(self, start: Candidate | None) -> tuple[SequenceNet, Candidate]:
        """Train a net, from ``start`` if that is of use, and compile it."""

    @cached_property
    def scores(self) -> Scores:
        return Scores.fitted(self.task, self.tuning)

    def build(self, state: State, strings: Strings) -> tuple[SequenceNet, StringFeed]:
        """A net that starts from ``state``, and its training input."""
        task, trainer = self.task, self.trainer
        make_feed = FeedMaker(trainer.reader, task.patcher, task.readout)
        recipe = net_recipe(self.network, state | self.flags, make_feed, self.rng)
        net = trainer.build(self.config.learning_rate, self.config.batch_size, **recipe)
        return net, StringFeed(net.module_, strings, task.readout)

    @property
    def flags(self) -> State:
        task = self.task
        return {
            "is_multilabel": task.targets.is_multilabel,
            "is_tagger": task.readout.labels_each_step,
        }

    def judge(self, source: str, visited: np.ndarray, believed: np.ndarray) -> Candidate:
        """A net by the fold that it never saw, and the running score by every fold."""
        task, tuning = self.task, self.tuning
        states, folds = task.readout.deciding_states(task.strings, visited), task.target_folds
        judges = np.flatnonzero(folds == 1 if source == "net" else folds > 0)
        found = judge_states(source, states, believed, tuning.trust, judges, task, tuning)
        # The score pays for its calibration, as under BIC. So on a few cases it beats one state.
        return found.charged(tuning.margin if source == "net" else np.log(len(states)) / 2)
