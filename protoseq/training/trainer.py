"""One fit's split, randomness and history, shared by its stages."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from skorch.callbacks import Callback
from tqdm import tqdm

from protoseq.objectives import Number
from protoseq.sequences.targets.labels import Targets
from protoseq.state import State
from protoseq.training.feeds import Examples, Feed
from protoseq.training.net import NumberNet, SequenceNet
from protoseq.training.schedules import ONE_CYCLE, Schedule


@dataclass(frozen=True)
class Trainer:
    """Builds skorch nets and runs their stages on one split of the training cases."""

    rows: np.ndarray
    validation_rows: np.ndarray
    targets: Targets
    reader: State  # how the estimator reads its input, for the nets to do the same
    rng: np.random.Generator
    device: str
    verbose: int
    callbacks: Any
    history: list[dict[str, Any]] = field(default_factory=list)

    def build(self, learning_rate: float, batch_size: int, **recipe: Any) -> SequenceNet:
        """An initialised net. ``recipe`` names its module, criterion and ``make_feed``."""
        return build_net(
            len(self.targets.classes),
            self.targets.is_multilabel,
            isinstance(self.targets.objective, Number),
            lr=learning_rate,
            batch_size=batch_size,
            rng=self.rng,
            device=self.device,
            callbacks=list(self.callbacks or ()),
            **recipe,
        )

    def run(
        self,
        net: SequenceNet,
        stage: str,
        feed: Feed,
        epochs: int,
        schedule: Schedule = ONE_CYCLE,
        teacher_proba: np.ndarray | None = None,
    ) -> None:
        """Train ``net`` on the training rows of ``feed``, and add to the history."""
        if epochs < 1:
            return
        train = Examples(feed, self.rows, self.targets, teacher_proba)
        held = self.validation_rows[np.argsort(feed.lengths[self.validation_rows], kind="stable")]
        valid = Examples(feed, held, self.targets) if len(held) else None
        bar = tqdm(total=epochs * len(train), desc=stage, unit="case") if self.verbose else None
        net.callbacks_.insert(-1, ("stage_log", _StageLog(self.history, stage, bar)))
        try:
            net.fit_stage(train, valid, epochs, schedule)
        finally:
            del net.callbacks_[-2]
            if bar is not None:
                bar.close()


def build_net(n_classes: int, is_multilabel: bool, is_number: bool, **settings: Any) -> SequenceNet:
    # scikit-learn's scorers tell multi-label from two classes by the shape of ``classes_``.
    classes = np.tile([0, 1], (n_classes, 1)) if is_multilabel else np.arange(n_classes)
    kind = NumberNet if is_number else SequenceNet
    return kind(classes=classes, is_multilabel=is_multilabel, **settings).initialize()


class _StageLog(Callback):
    """Moves the progress bar, and keeps one plain row of history per epoch."""

    def __init__(self, history: list[dict[str, Any]], stage: str, bar: Any) -> None:
        self.history, self.stage, self.bar = history, stage, bar

    def __getstate__(self) -> dict[str, Any]:
        """A checkpoint may pickle the net in mid-stage, and a progress bar holds a file."""
        return vars(self) | {"bar": None}

    def on_batch_end(self, net: Any, batch: Any = None, training: Any = None, **_: Any) -> None:
        if training and self.bar is not None:
            self.bar.update(len(batch[0]))

    def on_epoch_end(self, net: Any, **_: Any) -> None:
        epoch = net.history[-1]
        scores = {
            name: float(value)
            for name, value in epoch.items()
            if isinstance(value, float) and name != "dur"
        }
        self.history.append({"epoch": len(self.history) + 1, "stage": self.stage, **scores})
        # A checkpoint reads the last batch. The others would only bloat the net's pickle.
        del epoch["batches"][:-1]
        if self.bar is not None:
            self.bar.set_postfix(loss=f"{scores['train_loss']:.3f}")
