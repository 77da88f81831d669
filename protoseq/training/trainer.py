"""One fit's data, settings and history, shared by its stages."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from skorch.callbacks import Callback
from tqdm import tqdm

from protoseq.training.batches import Batches, Loader
from protoseq.training.net import SequenceNet, one_cycle


@dataclass
class Trainer:
    """Builds skorch nets and runs their stages on one split of the training cases."""

    rows: np.ndarray
    validation_rows: np.ndarray
    lengths: np.ndarray
    n_classes: int
    rng: np.random.Generator
    device: str
    verbose: int
    callbacks: Any
    history: list[dict[str, Any]] = field(default_factory=list)

    def build(self, learning_rate: float, batch_size: int, **recipe: Any) -> SequenceNet:
        """An initialised net. ``recipe`` names its module, its criterion and their arguments."""
        return build_net(
            self.n_classes,
            lr=learning_rate,
            batch_size=batch_size,
            device=self.device,
            callbacks=list(self.callbacks or ()),
            **recipe,
        )

    def run(
        self,
        net: SequenceNet,
        stage: str,
        load: Loader,
        epochs: int,
        schedule: Callable[[float], float] = one_cycle,
    ) -> None:
        """Train ``net`` on the training rows, and add to the history."""
        if epochs < 1:
            return
        train = Batches(self.rows, self.lengths, load, net.batch_size, self.rng)
        valid = Batches(self.validation_rows, self.lengths, load, net.batch_size)
        total = epochs * len(train)
        bar = tqdm(total=total, desc=stage, unit="case") if self.verbose else None
        net.callbacks_.insert(-1, ("stage_log", _StageLog(self.history, stage, bar)))
        try:
            net.fit_stage(train, valid if len(valid) else None, epochs, schedule)
        finally:
            del net.callbacks_[-2]
            if bar is not None:
                bar.close()


def build_net(n_classes: int, **settings: Any) -> SequenceNet:
    return SequenceNet(
        classes=np.arange(n_classes), train_split=None, verbose=0, **settings
    ).initialize()


class _StageLog(Callback):
    """Moves the progress bar, and keeps one plain row of history per epoch."""

    def __init__(self, history: list[dict[str, Any]], stage: str, bar: Any) -> None:
        self.history, self.stage, self.bar = history, stage, bar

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
        epoch["batches"] = []
        if self.bar is not None:
            self.bar.set_postfix(loss=f"{scores['train_loss']:.3f}")
