"""Torch modules that are built from plain state and give it back."""

from typing import ClassVar

import numpy as np
import torch
from torch import nn

from protoseq.state import State, as_stored


class PlainModule(nn.Module):
    """A module defined by a dict of settings and numpy arrays.

    Arrays named in ``trained`` become parameters and the others buffers. Starting values are
    drawn by the caller, so building a module never touches torch's global generator.
    """

    trained: ClassVar[tuple[str, ...]] = ()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state_names = tuple(state)
        for name, value in state.items():
            if not isinstance(value, np.ndarray):
                setattr(self, name, value)
                continue
            tensor = torch.from_numpy(as_stored(value))
            if name in self.trained:
                self.register_parameter(name, nn.Parameter(tensor))
            else:
                self.register_buffer(name, tensor)

    def to_state(self) -> State:
        values = {name: getattr(self, name) for name in self._state_names}
        return {
            name: as_stored(to_numpy(value)) if isinstance(value, torch.Tensor) else value
            for name, value in values.items()
        }


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def keep_mask(
    shape: tuple[int, ...], rate: float, like: torch.Tensor, rng: np.random.Generator
) -> torch.Tensor:
    """A dropout mask from a private generator, scaled to have mean 1."""
    kept = rng.random(shape, dtype=np.float32) >= rate
    return torch.from_numpy(kept * np.float32(1 / (1 - rate))).to(like)
