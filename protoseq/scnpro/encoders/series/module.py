"""The series matcher in training."""

from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.encoders.module import MatcherModule
from protoseq.scnpro.encoders.series.branch import Branch
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.matcher import SeriesMatcher
from protoseq.scnpro.encoders.series.searching import (
    distance_parts,
    nearest_windows,
    starts_of,
    weighted_latents,
)
from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.modules import to_numpy


class SeriesModule(MatcherModule):
    """Only the shifts of the prototypes' centers are trained. A fit sets the three numbers."""

    rate, decay, noise = 1.0, 0.0, 0.0

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.start, self.rng = SeriesMatcher.from_state(state), rng
        self.shifts = nn.ParameterList(torch.tensor(branch.shifts) for branch in self.start.parts)

    def to_state(self) -> State:
        pairs = zip(self.start.parts, self.shifts, strict=True)
        parts = tuple(branch.changed(shifts=to_numpy(shifts)) for branch, shifts in pairs)
        return self.start.changed(parts=parts).to_state()

    def feed(self, cases: Cases) -> SeriesFeed:
        assert isinstance(cases, SeriesCases)
        filters = [branch.filter for branch in self.start.parts]
        return SeriesFeed(filters, cases, np.arange(len(cases)))

    def forward(self, inputs: list[Windows]) -> tuple[torch.Tensor, ...]:
        """The distances of the best windows, and their starts."""
        found = [
            _Distances.apply(shifts, branch, windows, self._noise(branch, len(windows.rows)))
            for shifts, branch, windows in zip(self.shifts, self.start.parts, inputs, strict=True)
        ]
        return tuple(torch.cat(parts, dim=1) for parts in zip(*found, strict=True))

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.shifts), self.rate)]

    def after_step(self, progress: float) -> None:
        for shifts in self.shifts:
            shifts.mul_(1 - self.decay * (1 - progress))

    def _noise(self, branch: Branch, n_cases: int) -> np.ndarray:
        """In training each case's latent vectors move together, as a new case's would differ."""
        size = (n_cases, len(branch.spreads))
        if not self.training or self.rng is None:
            return np.zeros(size, np.float32)
        return self.rng.standard_normal(size, np.float32) * (self.noise * branch.spreads)


class _Distances(torch.autograd.Function):
    """All windows are searched without a graph, and only the winners have a gradient."""

    @staticmethod
    def forward(
        ctx: Any, shifts: torch.Tensor, branch: Branch, windows: Windows, noise: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        plain = to_numpy(shifts).astype(np.float32)
        patterns = branch.patterns_at(plain)
        winners = nearest_windows(windows, patterns, branch.limits)[1][:, 0]
        by_shape, beyond = distance_parts(windows, patterns, winners)
        beyond -= 2 * noise @ patterns.centers.T
        ctx.found = branch, windows, noise, winners, beyond > 0, branch.latents + plain
        starts = torch.from_numpy(starts_of(windows, winners))
        ctx.mark_non_differentiable(starts)
        return torch.from_numpy(by_shape + np.maximum(beyond, 0)).to(shifts), starts

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        branch, windows, noise, winners, is_beyond, unscaled = ctx.found
        slopes = np.multiply(to_numpy(gradients[0]), is_beyond, dtype=np.float32, order="C")
        pulls = weighted_latents(windows, winners, slopes) + slopes.T @ noise
        by_center = 2 * (slopes.sum(axis=0)[:, None] * branch.latents - pulls)
        # A center has a fixed length, so only the part across it moves it.
        lengths = np.linalg.norm(unscaled, axis=1, keepdims=True) + 1e-3
        along = unscaled / lengths
        across = by_center - along * (along * by_center).sum(axis=1, keepdims=True)
        by_shift = across * (1 - branch.filter.shape_share) ** 0.5 / lengths
        return torch.from_numpy(by_shift).to(gradients[0]), None, None, None
