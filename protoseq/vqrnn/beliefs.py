"""A distribution over states, carried through a soft transition matrix at each step."""

from typing import Any

import numpy as np
import torch

from protoseq.compiled import kernel
from protoseq.features.sums import dot
from protoseq.training.modules import to_numpy

# A state with less belief than this is skipped, which makes a nearly hard net fast.
_NEGLIGIBLE = 1e-8
FINAL_TEMPERATURE = 0.1


def temperature_at(progress: float) -> float:
    """1 for half of the training, and then falling.

    Cooling magnifies the logits, so this is also the schedule of the learning rate.
    """
    return float(FINAL_TEMPERATURE ** max(0.0, 2 * progress - 1))


def soften(logits: torch.Tensor, temperature: float) -> torch.Tensor:
    logits = logits / temperature
    # The clamp keeps products of probabilities away from denormal numbers, which are slow.
    return (logits - logits.detach().amax(dim=-1, keepdim=True)).clamp(min=-25).softmax(dim=-1)


def carry_beliefs(
    moves: torch.Tensor, symbols: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    """Row 0 is the start. Then comes the distribution after each step of strings end to end.

    ``moves`` is ``(symbols, states, states)``, with rows that add up to 1.
    """
    sizes = to_numpy(lengths)
    sources = np.arange(len(symbols))
    sources[(np.cumsum(sizes) - sizes)[sizes > 0]] = 0
    return _Beliefs.apply(moves, to_numpy(symbols), sources)


class _Beliefs(torch.autograd.Function):
    """The steps are too small and too many for torch, so they run compiled, on the CPU."""

    @staticmethod
    def forward(ctx: Any, moves: torch.Tensor, symbols: np.ndarray, sources: np.ndarray) -> Any:
        matrices = to_numpy(moves.contiguous())
        beliefs = _forward(matrices, symbols, sources)
        ctx.arrays = matrices, symbols, sources, beliefs
        return torch.from_numpy(beliefs).to(moves.device)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[torch.Tensor, None, None]:
        totals = to_numpy(gradients[0]).copy(order="C")
        arrays = *ctx.arrays, totals
        return torch.from_numpy(_backward(*arrays)).to(gradients[0].device), None, None


@kernel
def _forward(moves: np.ndarray, symbols: np.ndarray, sources: np.ndarray) -> np.ndarray:
    n_states = moves.shape[1]
    beliefs = np.zeros((len(symbols) + 1, n_states), moves.dtype)
    beliefs[0, 0] = 1
    for step in range(len(symbols)):
        matrix, before, after = moves[symbols[step]], beliefs[sources[step]], beliefs[step + 1]
        for state in range(n_states):
            belief = before[state]
            if belief > _NEGLIGIBLE:
                for target in range(n_states):
                    after[target] += belief * matrix[state, target]
    return beliefs


@kernel
def _backward(
    moves: np.ndarray,
    symbols: np.ndarray,
    sources: np.ndarray,
    beliefs: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    """As in an HMM. ``totals`` starts as each belief's own gradient, and gathers later ones."""
    n_states = moves.shape[1]
    gradient = np.zeros_like(moves)
    for step in range(len(symbols) - 1, -1, -1):
        matrix, own, after = moves[symbols[step]], gradient[symbols[step]], totals[step + 1]
        for state in range(n_states):
            belief = beliefs[sources[step], state]
            if belief > _NEGLIGIBLE:
                for target in range(n_states):
                    own[state, target] += belief * after[target]
                totals[sources[step], state] += dot(matrix[state], after)
    return gradient
