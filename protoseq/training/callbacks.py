"""skorch callbacks for the epoch's losses and for early stopping."""

from copy import deepcopy
from typing import Any

import numpy as np
from skorch.callbacks import Callback

_PATIENCE = 5


class StopTraining(Exception):
    """Ends a stage early. skorch uses ``KeyboardInterrupt`` for that, which would hide Ctrl-C."""


class EpochLosses(Callback):
    """Record the epoch's mean training and validation loss.

    Unlike skorch's ``PassthroughScoring``, it reads the best loss so far from the history.
    """

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        for part in ("train", "valid"):
            key = f"{part}_loss"
            batches = [batch for batch in net.history[-1]["batches"] if key in batch]
            if batches:
                sizes = [batch[f"{part}_batch_size"] for batch in batches]
                loss = float(np.average([batch[key] for batch in batches], weights=sizes))
                records = (epoch[key] for epoch in net.history if epoch.get(f"{key}_best"))
                net.history.record(f"{key}_best", loss < min(records, default=np.inf))
                net.history.record(key, loss)


class KeepBest(Callback):
    """Stop a stage when the validation loss stalls, and go back to its best weights."""

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.best_loss_, self.misses_ = np.inf, 0
        self.best_weights_ = None

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        loss = net.history[-1].get("valid_loss")
        if loss is None:
            return
        self.misses_ += 1
        if loss < self.best_loss_:
            self.best_loss_, self.misses_ = loss, 0
            self.best_weights_ = deepcopy(net.module_.state_dict())
        if self.misses_ >= _PATIENCE and net.stage_ is not None:
            raise StopTraining

    def on_train_end(self, net: Any, **kwargs: Any) -> None:
        if self.best_weights_ is not None:
            net.module_.load_state_dict(self.best_weights_)
        self.best_weights_ = None
