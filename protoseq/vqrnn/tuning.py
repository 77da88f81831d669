"""The tuned numbers. ``python -m benchmarks.ablate`` measures what changing one costs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PatchTuning:
    """How series become symbols."""

    examples: int = 10_000  # patches to learn from; more cost time
    taps: int = 24  # points of a channel's outline; more see finer shape, and more noise
    outline_size: int = 256  # such points over all channels; bounds the time for many channels
    kernels: int = 128  # more describe texture better, and slow prediction
    shares: tuple[float, ...] = (0.35, 0.1, 1.0)  # of the variance: outline, level and texture
    dims: int = 48  # of a patch's vector; more keep faint differences, and more noise
