"""Adam, with a cheap update for embedding tables."""

from collections.abc import Callable
from typing import Any

import torch

_EPSILON = 1e-12
_FLOOR = 0.01


class TableAwareAdam(torch.optim.Adam):
    """Adam for dense gradients, and row-wise Adagrad for sparse ones.

    A batch touches a few rows of an embedding table. Adam would rewrite all of them.
    """

    def __init__(self, params: Any, lr: float, **settings: Any) -> None:
        super().__init__(params, lr=lr, fused=True, **settings)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure is not None else None
        with torch.no_grad():
            for group in self.param_groups:
                for table in group["params"]:
                    if table.grad is not None and table.grad.is_sparse:
                        self._update_rows(table, group["lr"])
        super().step()
        return loss

    def _update_rows(self, table: torch.Tensor, learning_rate: float) -> None:
        assert table.grad is not None
        gradient, table.grad = table.grad.coalesce(), None
        rows, values = gradient.indices()[0], gradient.values()
        state = self.state[table]
        if "squares" not in state:
            # Adam reads a step count from every parameter's state when it is unpickled.
            state.update(step=table.new_zeros(()), squares=table.new_zeros(len(table)))
        squares = values.square().mean(dim=1)
        state["squares"].index_add_(0, rows, squares)
        # The floor keeps a row seen once from moving as far as a row seen often.
        state.setdefault("floor", squares.max() * _FLOOR + _EPSILON)
        step = values * (state["squares"][rows] + state["floor"]).rsqrt()[:, None]
        table.index_add_(0, rows, step.mul_(-learning_rate))
