"""The skorch net that every estimator trains through."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from skorch import NeuralNetClassifier
from skorch.callbacks import EarlyStopping, EpochTimer, GradientNormClipping

from protoseq.training.batches import Batch, Batches
from protoseq.training.callbacks import EpochLosses, KeepBest, StopTraining
from protoseq.training.optimizer import TableAwareAdam

_DIVERGED_LOSS = 1e6


def one_cycle(progress: float) -> float:
    """The share of the learning rate to use: a short rise, then a fall to nearly zero."""
    return min(0.2 + 8 * progress, 1.0) * (1.02 - progress)


def part_of_cycle(first: float, last: float) -> Callable[[float], float]:
    """The schedule of a stage that covers one part of a longer run."""
    return lambda progress: one_cycle(first + progress * (last - first))


class SequenceNet(NeuralNetClassifier):
    """A skorch net that trains in stages on ready-made batches.

    The module gives ``parameter_groups()``, as pairs of parameters and a multiple of the
    learning rate, and ``after_step(progress)``. Its output starts with the logits. The criterion
    takes that output, the targets and their weights.
    """

    def get_default_callbacks(self) -> list[tuple[str, Any]]:
        return [("epoch_timer", EpochTimer()), ("epoch_losses", EpochLosses())]

    def initialize_callbacks(self) -> "SequenceNet":
        super().initialize_callbacks()
        # Last, so that the user's callbacks see the epoch that ends a stage.
        self.callbacks_.append(("keep_best", KeepBest()))
        return self

    def initialize_optimizer(self, triggered_directly: Any = None) -> "SequenceNet":
        groups = [
            {"params": parameters, "multiple": multiple, "lr": self.lr * multiple}
            for parameters, multiple in self.module_.parameter_groups()
        ]
        self.optimizer_ = TableAwareAdam(groups, lr=self.lr)
        return self

    def fit_stage(
        self,
        train: Batches,
        valid: Batches | None,
        epochs: int,
        schedule: Callable[[float], float] = one_cycle,
    ) -> None:
        """Train for some epochs. Unlike ``partial_fit``, this lets Ctrl-C through."""
        monitored = [getattr(callback, "monitor", None) for _, callback in self.callbacks_]
        if valid is None and any(str(name).startswith("valid_") for name in monitored):
            raise ValueError(
                "A callback watches the validation loss, but no cases are held out. Set "
                "early_stopping=True, which needs at least ten cases."
            )
        self.schedule_ = schedule
        self.cases_seen_, self.cases_planned_ = 0, epochs * len(train)
        self.share_ = 1.0
        for group in self.optimizer_.param_groups:
            group["lr"] = self.lr * group["multiple"]
        self.notify("on_train_begin", X=train, y=None)
        with suppress(StopTraining), torch.enable_grad():
            self.fit_loop((train, valid), epochs=epochs)
        self.notify("on_train_end", X=train, y=None)
        self.module_.eval()
        self.optimizer_.zero_grad()
        if not all(weights.isfinite().all() for weights in self.module_.parameters()):
            raise ValueError("Training diverged: the weights are not finite. Lower learning_rate.")

    def notify(self, method_name: str, **kwargs: Any) -> None:
        getattr(self, method_name)(self, **kwargs)
        for _, callback in self.callbacks_:
            try:
                if isinstance(callback, GradientNormClipping) and method_name == "on_grad_computed":
                    self._clip(callback, **kwargs)
                else:
                    getattr(callback, method_name)(self, **kwargs)
            except KeyboardInterrupt:
                if isinstance(callback, EarlyStopping) and callback.misses_ >= callback.patience:
                    raise StopTraining from None
                raise

    def _clip(self, callback: GradientNormClipping, **kwargs: Any) -> None:
        """torch cannot take the norm of an embedding table's sparse gradient."""
        tables = [p for p in self.module_.parameters() if p.grad is not None and p.grad.is_sparse]
        for table in tables:
            table.grad = table.grad.to_dense()
        callback.on_grad_computed(self, **kwargs)
        for table in tables:
            table.grad = table.grad.to_sparse(1)

    def check_data(self, X: Any, y: Any) -> None:
        """The estimator has checked the data already."""

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        return X

    def get_iterator(self, dataset: Batches | None, training: bool = False) -> Batches | None:
        if not isinstance(dataset, Batches | None):
            raise TypeError("net_ reads only its estimator's batches. Call the estimator instead.")
        return dataset

    def infer(self, x: Batch, **fit_params: Any) -> Any:
        return self.module_(x.inputs)

    def get_loss(self, y_pred: Any, y_true: Any, X: Any = None, training: bool = False) -> Any:
        loss = self.criterion_(y_pred, y_true, X.weights)
        value = loss.item()
        if not math.isfinite(value) or value > _DIVERGED_LOSS:
            raise ValueError(f"Training diverged: the loss is {value:.3g}. Lower learning_rate.")
        return loss

    def train_step(self, batch: Any, **fit_params: Any) -> Any:
        share = self.schedule_(self.cases_seen_ / self.cases_planned_)
        # Scaling, not setting, leaves room for a user's LRScheduler callback.
        for group in self.optimizer_.param_groups:
            group["lr"] *= share / self.share_
        self.share_ = share
        step = super().train_step(batch, **fit_params)
        self.cases_seen_ += len(batch[0])
        with torch.no_grad():
            self.module_.after_step(self.cases_seen_ / self.cases_planned_)
        return step
