"""The settings of a series fit that follow from the number of training cases."""

from typing import NamedTuple

import numpy as np

from protoseq.scnpro.head import Training

# From this many cases, the labels alone can train a deeper map, and no teacher is needed.
_MANY = 2_000
# From the first count to the second, a fit learns less noise and so needs less restraint.
_FEW_TO_PLENTY = (100, 250)
_CASES_PER_EPOCH, _EPOCHS_FOR_FEW = 15, (10, 16)
_STEPS_FOR_MANY, _EPOCHS_FOR_MANY = 5_000, (2, 10)
_MAX_PER_CLASS = 25


class Plan(NamedTuple):
    n_cases: int
    # Of the median length. Wide windows are accurate, but say little about where the evidence is.
    shares: tuple[float, ...]
    n_prototypes: int
    batch_size: int
    n_kernels: int
    max_taps: int
    strides_per_width: int
    hidden_dim: int
    shape_share: float
    noise: float
    temperature: float  # of the teacher, whose softer answers say more about the rival classes
    training: Training

    @property
    def is_taught(self) -> bool:
        return self.n_cases < _MANY

    def epochs(self, batch_size: int) -> int:
        if self.is_taught:
            return int(np.clip(self.n_cases // _CASES_PER_EPOCH, *_EPOCHS_FOR_FEW))
        return int(np.clip(_STEPS_FOR_MANY * batch_size // self.n_cases, *_EPOCHS_FOR_MANY))


def plan_for(n_cases: int, sparsity: float) -> Plan:
    if n_cases >= _MANY:
        return Plan(
            n_cases,
            shares=(0.15, 0.3, 0.7),
            n_prototypes=_MAX_PER_CLASS,
            batch_size=128,
            n_kernels=128,
            max_taps=48,
            strides_per_width=3,
            hidden_dim=128,
            shape_share=0.1,
            noise=0.0,
            temperature=1.0,
            training=Training(
                penalty=0.0005, leak=0.05, dropout=0.05, weight_rate=2.0, radius_rate=0.3
            ),
        )

    def between(few: float, plenty: float) -> float:
        return float(np.interp(n_cases, _FEW_TO_PLENTY, (few, plenty)))

    # With few cases, a window of half the series mostly memorises them.
    has_wide = sparsity == 0 and n_cases >= _FEW_TO_PLENTY[1]
    return Plan(
        n_cases,
        shares=(0.08, 0.16, 0.29) + (0.55,) * has_wide,
        n_prototypes=int(np.clip(round(between(25, 34) / (1 + 1.8 * sparsity)), 2, _MAX_PER_CLASS)),
        batch_size=64,
        n_kernels=768,
        max_taps=16,
        strides_per_width=6,
        hidden_dim=0,
        shape_share=0.35,
        noise=between(0.55, 0.4),
        temperature=between(1, 1.5),
        training=Training(
            penalty=0.003, dropout=between(0.2, 0.1), weight_rate=2.0, radius_rate=0.3
        ),
    )
