"""The skorch net that every estimator trains through."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.metrics import r2_score
from skorch import NeuralNetClassifier
from skorch.callbacks import (
    BatchScoring,
    EarlyStopping,
    EpochScoring,
    EpochTimer,
    GradientNormClipping,
    LRScheduler,
)

from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.targets.numbers import read_numbers
from protoseq.training.callbacks import EpochLosses, KeepBest, StopTraining
from protoseq.training.feeds import Batch, Batches, Examples, Feed
from protoseq.training.optimizer import TableAwareAdam
from protoseq.training.schedules import Schedule

_DIVERGED_LOSS = 1e6


class SequenceNet(NeuralNetClassifier):
    """A skorch net that reads an estimator's input. Its labels are positions in ``classes_``.

    ``make_feed(module, X)`` reads that input. The module gives ``parameter_groups()``, as pairs
    of parameters and a multiple of the learning rate, and ``after_step(progress)``. Its output
    starts with the logits. The criterion takes that output, the targets and the ``Batch``.
    """

    stage_: "_Stage | None"

    def __init__(
        self,
        module: Any,
        *,
        make_feed: Callable[[Any, Any], Feed],
        is_multilabel: bool = False,
        rng: np.random.Generator | None = None,
        optimizer: Any = TableAwareAdam,
        train_split: Any = None,
        verbose: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__(
            module, optimizer=optimizer, train_split=train_split, verbose=verbose, **settings
        )
        self.make_feed, self.is_multilabel, self.rng = make_feed, is_multilabel, rng

    def fit_stage(
        self, train: Examples, valid: Examples | None, epochs: int, schedule: Schedule
    ) -> None:
        """Train for some epochs. Unlike ``partial_fit``, this lets Ctrl-C through."""
        callbacks = [callback for _, callback in self.callbacks_]
        monitored = [str(getattr(callback, "monitor", "")) for callback in callbacks]
        if valid is None and any(name.startswith("valid_") for name in monitored):
            raise ValueError(
                "A callback watches the validation loss, but no cases are held out. Set "
                "early_stopping=True, which needs at least ten cases."
            )
        is_scheduled = any(isinstance(callback, LRScheduler) for callback in callbacks)
        self.stage_ = _Stage(None if is_scheduled else schedule, epochs * len(train))
        try:
            self.notify("on_train_begin", X=train, y=None)
            with suppress(StopTraining), torch.enable_grad():
                self.fit_loop(_Split(train, valid), epochs=epochs)
            self.notify("on_train_end", X=train, y=None)
        finally:
            self.stage_ = None
        self.module_.eval()
        self.optimizer_.zero_grad()
        if not all(weights.isfinite().all() for weights in self.module_.parameters()):
            raise ValueError("Training diverged: the weights are not finite. Lower learning_rate.")

    def restart_from(self, state: dict[str, Any]) -> None:
        """Go on with a module built from another state, keeping the history and the callbacks."""
        groups, self.module__state = self.optimizer_.param_groups, state
        frozen = {name for name, own in self.module_.named_parameters() if not own.requires_grad}
        self.initialize_module()
        for name, own in self.module_.to(self.device).named_parameters():
            own.requires_grad_(name not in frozen)
        self.initialize_optimizer()
        for old, new in zip(groups, self.optimizer_.param_groups, strict=False):
            if "initial_lr" in old:
                new.update(lr=old["lr"], initial_lr=old["initial_lr"])
        # A checkpoint of the earlier module would not load into this one, so its records lapse.
        for epoch in self.history:
            epoch.update({name: False for name in epoch if name.endswith("_best")})
        for _, callback in self.callbacks_:
            if isinstance(callback, EpochScoring | BatchScoring):
                callback.initialize()

    def predict_proba(self, X: Any) -> np.ndarray:
        logits = self._logits(X)
        return (logits.sigmoid() if self.is_multilabel else logits.softmax(dim=1)).numpy()

    def predict(self, X: Any) -> np.ndarray:
        proba = self.predict_proba(X)
        return (proba > 0.5).astype(np.int64) if self.is_multilabel else proba.argmax(axis=1)

    def get_default_callbacks(self) -> list[tuple[str, Any]]:
        return [("epoch_timer", EpochTimer()), ("epoch_losses", EpochLosses())]

    def initialize_callbacks(self) -> "SequenceNet":
        super().initialize_callbacks()
        # Last, so that the user's callbacks see the epoch that ends a stage.
        self.callbacks_.append(("keep_best", KeepBest().initialize()))
        return self

    def initialize_optimizer(self, triggered_directly: Any = None) -> "SequenceNet":
        settings = {"lr": self.lr} | self.get_params_for("optimizer")
        groups = [
            {"params": parameters, "lr": settings["lr"] * multiple}
            for parameters, multiple in self.module_.parameter_groups()
        ]
        self.optimizer_ = self.optimizer(groups, **settings)
        self.stage_ = None
        return self

    def notify(self, method_name: str, **kwargs: Any) -> None:
        getattr(self, method_name)(self, **kwargs)
        for _, callback in self.callbacks_:
            try:
                if isinstance(callback, GradientNormClipping) and method_name == "on_grad_computed":
                    self._clip(callback, **kwargs)
                else:
                    getattr(callback, method_name)(self, **kwargs)
            except KeyboardInterrupt:
                is_early = isinstance(callback, EarlyStopping) and self.stage_ is not None
                if is_early and callback.misses_ >= callback.patience:
                    raise StopTraining from None
                raise

    def check_data(self, X: Any, y: Any) -> None:
        """``make_feed`` checks the data."""

    def get_dataset(self, X: Any, y: Any = None) -> Examples:
        if isinstance(X, Examples):
            return X
        feed = self.make_feed(self.module_, X)
        return Examples(feed, np.arange(len(feed.lengths)), None if y is None else self._targets(y))

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> "_Split":
        return X if isinstance(X, _Split) else _Split(self.get_dataset(X, y), None)

    def get_iterator(self, dataset: Examples, training: bool = False) -> Batches:
        size = len(dataset) if self.batch_size == -1 else self.batch_size
        return Batches(dataset, size, self.device, self.rng if training else None)

    def infer(self, x: Batch, **fit_params: Any) -> Any:
        return self.module_(x.inputs)

    def get_loss(self, y_pred: Any, y_true: Any, X: Any = None, training: bool = False) -> Any:
        loss = self.criterion_(y_pred, y_true, X)
        value = loss.item()
        if not math.isfinite(value) or value > _DIVERGED_LOSS:
            raise ValueError(f"Training diverged: the loss is {value:.3g}. Lower learning_rate.")
        return loss

    def train_step(self, batch: Any, **fit_params: Any) -> Any:
        stage, groups = self.stage_, self.optimizer_.param_groups
        rates = [group["lr"] for group in groups]
        if stage is not None and stage.schedule is not None:
            for group in groups:
                group["lr"] *= stage.schedule(stage.progress)
        step = super().train_step(batch, **fit_params)
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate
        if stage is not None:
            stage.cases_seen += len(batch[0])
        with torch.no_grad():
            self.module_.after_step(1.0 if stage is None else stage.progress)
        return step

    def _logits(self, X: Any) -> torch.Tensor:
        return torch.cat([output[0].detach().cpu() for output in self.forward_iter(X)]).double()

    def _targets(self, y: Any) -> Targets:
        codes = np.asarray(y).astype(np.int64, casting="safe")
        return Targets(self.classes_, codes, np.ones(len(codes)))

    def _clip(self, callback: GradientNormClipping, **kwargs: Any) -> None:
        """torch cannot take the norm of an embedding table's sparse gradient."""
        tables = [p for p in self.module_.parameters() if p.grad is not None and p.grad.is_sparse]
        for table in tables:
            table.grad = table.grad.to_dense()
        callback.on_grad_computed(self, **kwargs)
        for table in tables:
            table.grad = table.grad.to_sparse(1)


class NumberNet(SequenceNet):
    """The same net for a numeric target, which it takes and gives in the target's units."""

    def predict(self, X: Any) -> np.ndarray:
        return self.module_.head.objective.number(self._logits(X).numpy())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return r2_score(y, self.predict(X), sample_weight=sample_weight)

    def _targets(self, y: Any) -> Targets:
        return read_numbers(y, len(y), None, scaling=self.module_.head.objective)


class _Split(NamedTuple):
    train: Examples
    valid: Examples | None


class _Stage:
    """How far a stage has come. It has no schedule if the user's ``LRScheduler`` sets the rate."""

    def __init__(self, schedule: Schedule | None, cases_planned: int) -> None:
        self.schedule, self.cases_planned, self.cases_seen = schedule, cases_planned, 0

    @property
    def progress(self) -> float:
        return self.cases_seen / self.cases_planned
