"""The share of the learning rate to use as a stage goes from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass

Schedule = Callable[[float], float]


@dataclass(frozen=True)
class OneCycle:
    """A short rise, then a fall to nearly zero. A stage may cover just a part of the cycle."""

    first: float = 0.0
    last: float = 1.0
    scale: float = 1.0

    def __call__(self, progress: float) -> float:
        progress = self.first + progress * (self.last - self.first)
        return self.scale * min(0.2 + 8 * progress, 1.0) * (1.02 - progress)


ONE_CYCLE = OneCycle()
