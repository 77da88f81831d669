"""Train a matcher and its radius head on soft targets, towards short explanations."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.network import BriefLoss, PrototypeNetwork, net_recipe
from protoseq.scnpro.selection import SoftTargets
from protoseq.scnpro.tuning import StudentTuning
from protoseq.state import State
from protoseq.training.feeds import Feed
from protoseq.training.modules import to_numpy
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.training.trainer import Trainer


@dataclass(frozen=True)
class TransferSet:
    """Real and varied cases to train on. Those held out for validation come last.

    ``sources`` has the training case behind each, and ``targets`` leaves out the held-out ones.
    """

    sources: np.ndarray
    targets: SoftTargets

    def trainer(self, trainer: Trainer) -> Trainer:
        """``trainer``, for rows that count these cases."""
        labels, size = trainer.targets.take(self.sources), len(self.targets.wanted)
        rows = np.arange(len(self.sources))
        return replace(trainer, rows=rows[:size], validation_rows=rows[size:], targets=labels)


class Student:
    """A network in training, which may shed prototypes between its two stages.

    ``recipe`` overrides skorch's arguments, as for a criterion that extends ``BriefLoss``.
    """

    def __init__(
        self,
        state: State,
        tuning: StudentTuning,
        config: Config,
        transfer_set: TransferSet,
        trainer: Trainer,
        **recipe: Any,
    ) -> None:
        self.tuning, self.config, self.targets = tuning, config, transfer_set.targets
        self.trainer = transfer_set.trainer(trainer)
        usual = net_recipe(state, trainer.reader, trainer.rng) | {
            "module__tuning": tuning,
            "criterion": BriefLoss,
            "criterion__objective": self.targets.objective,
            "criterion__penalty": tuning.penalty * config.sparsity,
            "criterion__ridge": self.targets.ridge / self.targets.weights.sum(),
        }
        rate, batch_size = config.learning_rate, config.batch_size
        self.net: SequenceNet = trainer.build(rate, batch_size, **usual | recipe)
        self._first_epochs = round(tuning.first_stage * config.max_epochs)

    @property
    def network(self) -> PrototypeNetwork:
        return self.net.module_

    def train(self, feed: Feed) -> None:
        self._run("train", feed, self._first_epochs, OneCycle(0, self.tuning.first_stage))

    def tune(self, feed: Feed) -> None:
        epochs = self.config.max_epochs - self._first_epochs
        self._run("tune", feed, epochs, OneCycle(self.tuning.first_stage, 1))

    def living(self) -> np.ndarray:
        """Which prototypes to keep: those with weight, and every class's weightiest."""
        weights, labels = to_numpy(self.network.head.weights), to_numpy(self.network.head.labels)
        is_kept = (weights > self.tuning.least_weight) | self.config.has_fixed_count
        for label in np.unique(labels):
            is_kept[np.where(labels == label, weights, -1).argmax()] = True
        return is_kept

    def keeping(self, is_kept: np.ndarray) -> State:
        """The network's state with only some prototypes."""
        return self.network.to_model().keeping(is_kept).network

    def _run(self, stage: str, feed: Feed, epochs: int, schedule: OneCycle) -> None:
        self.trainer.run(self.net, stage, feed, epochs, schedule, self.targets.wanted)
