"""What the nets share that carry a distribution over states, and harden as they cool."""

import numpy as np
import torch
from torch.nn import functional

from protoseq.vqrnn.beliefs import carry_beliefs
from protoseq.vqrnn.network import Output, RecurrentNetwork, Steps

_FINAL_TEMPERATURE = 0.1
_TINY = 1e-12


def temperature_at(progress: float) -> float:
    """1 for half of the training, and then falling.

    Cooling magnifies the logits, so this is also the schedule of the learning rate.
    """
    return float(_FINAL_TEMPERATURE ** max(0.0, 2 * progress - 1))


class SoftNetwork(RecurrentNetwork):
    """Its codes are one-hot, and code 0 is the start."""

    head: torch.Tensor  # (codes, classes)
    temperature = _FINAL_TEMPERATURE

    def moves(self, values: torch.Tensor) -> torch.Tensor:
        """A soft transition matrix for each input."""
        raise NotImplementedError

    def move_logits(self, codes: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        """The logits of the next code, for pairs of a code and an input."""
        raise NotImplementedError

    def soften(self, logits: torch.Tensor) -> torch.Tensor:
        logits = logits / self.temperature
        # The clamp keeps products of probabilities away from denormal numbers, which are slow.
        return (logits - logits.detach().amax(dim=-1, keepdim=True)).clamp(min=-25).softmax(dim=-1)

    def beliefs(self, steps: Steps) -> torch.Tensor:
        """The distribution at the start, and then after each step of the cases end to end."""
        values = steps.values[steps.is_step]
        if values.is_floating_point():
            numbers = torch.arange(len(values), device=values.device)
        else:
            values, numbers = values.unique(return_inverse=True)
        return carry_beliefs(self.moves(values), numbers, steps.is_step.sum(dim=1))

    def forward(self, steps: Steps) -> Output:
        beliefs, lengths = self.beliefs(steps), steps.is_step.sum(dim=1)
        ends = lengths.cumsum(dim=0) * (lengths > 0)
        beliefs = beliefs[1:] if self.is_tagger else functional.embedding(ends, beliefs)
        penalty = beliefs.new_zeros(())
        if self.is_multilabel:
            present, absent = beliefs @ self.head.sigmoid(), beliefs @ (-self.head).sigmoid()
            return (present + _TINY).log() - (absent + _TINY).log(), penalty
        return (beliefs @ self.head.softmax(dim=1) + _TINY).log(), penalty

    def start_codes(self) -> np.ndarray:
        return np.zeros(1, dtype=np.int64)

    def hard_step(
        self, codes: torch.Tensor, values: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        logits = self.move_logits(codes[:, 0], values)
        return logits.argmax(dim=1, keepdim=True), logits

    def state_vectors(self, codes: torch.Tensor) -> torch.Tensor:
        return functional.one_hot(codes[:, 0], len(self.head)).to(self.head.dtype)

    def state_logits(self, codes: torch.Tensor) -> torch.Tensor:
        return self.head[codes[:, 0]]

    def after_step(self, progress: float) -> None:
        self.temperature = temperature_at(progress)
