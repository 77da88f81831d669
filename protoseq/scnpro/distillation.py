"""Train a matcher and its radius head on a lesson, towards short explanations."""

from dataclasses import dataclass, replace

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.encoders.base import Matcher
from protoseq.scnpro.head import Training
from protoseq.scnpro.network import PrototypeNetwork, net_recipe
from protoseq.scnpro.selection import Lesson
from protoseq.sequences.targets.labels import Targets
from protoseq.state import State
from protoseq.training.feeds import Feed
from protoseq.training.modules import to_numpy
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.training.trainer import Trainer

_DEAD_WEIGHT = 0.05
_FIRST_STAGE = 0.7


@dataclass(frozen=True)
class Course:
    """Real and varied cases to train on. Those held out for validation come last.

    ``sources`` has the training case behind each, and ``lesson`` leaves out the held-out ones.
    """

    sources: np.ndarray
    lesson: Lesson

    def trainer(self, trainer: Trainer) -> Trainer:
        """``trainer``, for rows that count these cases."""
        known, size = trainer.targets, len(self.lesson.proba)
        targets = Targets(known.classes, known.codes[self.sources], known.weights[self.sources])
        rows = np.arange(len(self.sources))
        return replace(trainer, rows=rows[:size], validation_rows=rows[size:], targets=targets)


class Student:
    """A network in training, which may shed prototypes between its two stages."""

    def __init__(
        self,
        kind: type[Matcher],
        state: State,
        training: Training,
        config: Config,
        course: Course,
        trainer: Trainer,
    ) -> None:
        self.config, self.lesson, self.trainer = config, course.lesson, course.trainer(trainer)
        recipe = net_recipe(kind, state, trainer.reader, trainer.rng) | {
            "module__settings": training,
            "criterion__penalty": training.penalty * config.sparsity,
            "criterion__ridge": self.lesson.ridge / self.lesson.weights.sum(),
        }
        self.net: SequenceNet = trainer.build(config.learning_rate, config.batch_size, **recipe)
        self._first_epochs = round(_FIRST_STAGE * config.max_epochs)

    @property
    def network(self) -> PrototypeNetwork:
        return self.net.module_

    def train(self, feed: Feed) -> None:
        self._run("train", feed, self._first_epochs, OneCycle(0, _FIRST_STAGE))

    def tune(self, feed: Feed) -> None:
        self.network.head.settings = replace(self.network.head.settings, leak=0.0)
        epochs = self.config.max_epochs - self._first_epochs
        self._run("tune", feed, epochs, OneCycle(_FIRST_STAGE, 1))

    def living(self) -> np.ndarray:
        """Which prototypes to keep: those with weight, and every class's weightiest."""
        weights, labels = to_numpy(self.network.head.weights), to_numpy(self.network.head.labels)
        is_kept = (weights > _DEAD_WEIGHT) | self.config.has_fixed_count
        for label in np.unique(labels):
            is_kept[np.where(labels == label, weights, -1).argmax()] = True
        return is_kept

    def _run(self, stage: str, feed: Feed, epochs: int, schedule: OneCycle) -> None:
        self.trainer.run(self.net, stage, feed, epochs, schedule, self.lesson.proba)
