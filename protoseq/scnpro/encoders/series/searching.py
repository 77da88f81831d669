"""A branch in training: all windows are searched without a graph, and only winners get one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from protoseq.compiled import kernel
from protoseq.scnpro.encoders.series.branch_module import BranchModule
from protoseq.scnpro.encoders.series.scanning import Scanner, search_summaries
from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.training.modules import to_numpy


def best_distances(
    branch: BranchModule, windows: Windows, rng: np.random.Generator | None
) -> torch.Tensor:
    """``(cases, prototypes)``, with a gradient.

    With ``rng`` each case's components get one random shift, as a new case would differ.
    """
    shifts = np.zeros((len(windows.rows), len(branch.noise)), np.float32)
    if rng is not None:
        shifts = rng.standard_normal(shifts.shape, np.float32) * to_numpy(branch.noise)
    return _BestDistances.apply(branch, windows, shifts, branch.vectors, *branch.parameters())


class _BestDistances(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        branch: BranchModule,
        windows: Windows,
        shifts: Any,
        vectors: torch.Tensor,
        *_: Any,
    ) -> torch.Tensor:
        least, winners = search_summaries(Scanner.of_summaries(branch, vectors), windows, shifts)
        ctx.found = branch, windows, shifts, vectors, winners
        return torch.from_numpy(least).to(vectors)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        branch, windows, shifts, vectors, winners = ctx.found
        slopes = np.ascontiguousarray(to_numpy(gradients[0]), np.float32)
        summaries, pulls = (
            torch.from_numpy(part).to(vectors)
            for part in _pulling_windows(windows, shifts, winners, slopes)
        )
        with torch.enable_grad():
            found = branch(summaries)
        # Training changes no vector's length, so only the product of the two has a slope.
        free = [weights for weights in branch.parameters() if weights.requires_grad]
        own: Iterator[Any] = iter(())
        if found.requires_grad:
            own = iter(torch.autograd.grad(found, free, pulls @ (-2 * vectors), allow_unused=True))
        by_weights = [next(own, None) if needed else None for needed in ctx.needs_input_grad[4:]]
        return None, None, None, -2 * (pulls.T @ found.detach()), *by_weights


@kernel
def _pulling_windows(
    windows: Windows, shifts: np.ndarray, winners: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The summary of each window that won a match with a slope, and its row of slopes."""
    n_cases, n_prototypes = slopes.shape
    places, count = np.full((n_cases, windows.starts.shape[1]), -1), 0
    for case in range(n_cases):
        for j in range(n_prototypes):
            if slopes[case, j] != 0 and places[case, winners[case, j]] < 0:
                places[case, winners[case, j]] = count
                count += 1
    summaries = np.empty((count, shifts.shape[1]), np.float32)
    pulls = np.zeros((count, n_prototypes), np.float32)
    for case in range(n_cases):
        held = windows.summaries[windows.rows[case]]
        for window in range(places.shape[1]):
            place = places[case, window]
            for k in range(shifts.shape[1] if place >= 0 else 0):
                summaries[place, k] = held[window, k] + shifts[case, k]
        for j in range(n_prototypes):
            if slopes[case, j] != 0:
                pulls[places[case, winners[case, j]], j] = slopes[case, j]
    return summaries, pulls
