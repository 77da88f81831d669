"""The settings of a series fit that follow from the number of training cases."""

from typing import NamedTuple

import numpy as np

from protoseq.scnpro.tuning import StudentTuning

# From this many cases, the labels alone can train a deeper map, and no teacher is needed.
_MANY = 2_000
# More cases can bear longer training before the map learns their noise.
_CASES_PER_EPOCH, _EPOCHS_FOR_FEW = 15, (10, 16)
_STEPS_FOR_MANY, _EPOCHS_FOR_MANY = 5_000, (2, 10)
_MAX_PER_CLASS = 25


class Plan(NamedTuple):
    is_taught: bool
    # Of the median length. Wide windows are accurate, but say little about where the evidence is.
    shares: tuple[float, ...]
    batch_size: int
    n_kernels: int
    max_taps: int
    strides_per_width: int
    hidden_dim: int
    shape_share: float
    noise: float
    training: StudentTuning

    def n_prototypes(self, sparsity: float) -> int:
        if self.is_taught:
            return max(round(_MAX_PER_CLASS / (1 + 1.8 * sparsity)), 2)
        return _MAX_PER_CLASS

    def epochs(self, n_cases: int, batch_size: int) -> int:
        if self.is_taught:
            return int(np.clip(n_cases // _CASES_PER_EPOCH, *_EPOCHS_FOR_FEW))
        return int(np.clip(_STEPS_FOR_MANY * batch_size // n_cases, *_EPOCHS_FOR_MANY))


_FEW_CASES = Plan(
    is_taught=True,
    shares=(0.08, 0.16, 0.29),
    batch_size=64,
    n_kernels=768,
    max_taps=16,
    strides_per_width=6,
    hidden_dim=0,
    shape_share=0.35,
    noise=0.55,
    training=StudentTuning(penalty=0.003, dropout=0.2, weight_rate=2.0, radius_rate=0.3),
)
_MANY_CASES = Plan(
    is_taught=False,
    shares=(0.15, 0.3, 0.7),
    batch_size=128,
    n_kernels=128,
    max_taps=48,
    strides_per_width=3,
    hidden_dim=128,
    shape_share=0.1,
    noise=0.0,
    training=StudentTuning(
        penalty=0.0005, leak=0.05, dropout=0.05, weight_rate=2.0, radius_rate=0.3
    ),
)


def plan_for(n_cases: int) -> Plan:
    return _MANY_CASES if n_cases >= _MANY else _FEW_CASES
