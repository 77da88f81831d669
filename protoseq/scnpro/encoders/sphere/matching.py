"""Each prototype's nearest window in each case.

Distances are pooled before anything else is done with them, and gradients flow through the
winning windows only. So no ``(cases, windows, prototypes)`` tensor outlives one chunk.
"""

from typing import Any

import torch
from torch.nn import functional

# Scores of about this many numbers stay in the processor's cache.
_SCORES_PER_CHUNK = 2**18


def nearest_windows(
    latent: torch.Tensor, valid: torch.Tensor, prototypes: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Squared distances to the nearest valid windows, and which windows those are.

    ``latent`` is ``(cases, windows, dims)`` and ``valid`` is ``(cases, windows)``. Both results
    are ``(cases, prototypes)``. A case with no valid window is infinitely far away.
    """
    return _NearestWindows.apply(latent, valid, prototypes)


class _NearestWindows(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, latent: torch.Tensor, valid: torch.Tensor, prototypes: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        latent = latent.contiguous()
        norms = torch.linalg.vector_norm(latent, dim=2).square_().masked_fill_(~valid, torch.inf)
        step = max(1, _SCORES_PER_CHUNK // (latent.shape[1] * len(prototypes)))
        chunks = [
            _best_scores(part, part_norms, prototypes)
            for part, part_norms in zip(latent.split(step), norms.split(step), strict=True)
        ]
        scores, winners = (torch.cat(parts) for parts in zip(*chunks, strict=True))
        ctx.save_for_backward(latent, prototypes, winners)
        ctx.mark_non_differentiable(winners)
        return (prototypes.square().sum(dim=1) - scores).clamp_(min=0), winners

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[torch.Tensor, None, torch.Tensor]:
        latent, prototypes, winners = (saved.detach() for saved in ctx.saved_tensors)
        n_cases, n_windows, n_dims = latent.shape
        windows, pulls = latent.view(-1, n_dims), 2 * gradients[0]
        first_rows = torch.arange(n_cases, device=latent.device)[:, None] * n_windows

        rows = (winners + first_rows).T.contiguous()
        pulled_by = _weighted_sums(rows, windows, pulls.T.contiguous())
        to_prototypes = pulls.sum(dim=0)[:, None] * prototypes - pulled_by

        # Grouping each case's prototypes by window turns a scatter into the same fast sum.
        winners, order = winners.sort(dim=1, stable=True)
        rows, pulls = (winners + first_rows).flatten(), pulls.gather(1, order).flatten()
        counts = torch.bincount(rows, minlength=len(windows))
        offsets = counts.cumsum(0) - counts
        to_windows = _weighted_sums(order.flatten(), prototypes.contiguous(), -pulls, offsets)
        totals = pulls.new_zeros(len(windows)).index_add_(0, rows, pulls)
        return to_windows.addcmul_(totals[:, None], windows).view_as(latent), None, to_prototypes


def _best_scores(
    latent: torch.Tensor, norms: torch.Tensor, prototypes: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The highest ``2 z.p - z.z`` over each case's windows, and the first window that has it."""
    n_cases, n_windows, _ = latent.shape
    scores = torch.addmm(norms.view(-1, 1), latent.flatten(0, 1), prototypes.T, beta=-1, alpha=2)
    # Channels-last pooling is vectorised over prototypes, and far faster than argmax.
    as_image = scores.view(n_cases, 1, n_windows, -1).permute(0, 3, 1, 2)
    best, winners = functional.max_pool2d(as_image, (1, n_windows), return_indices=True)
    return best.flatten(1), winners.flatten(1)


def _weighted_sums(
    rows: torch.Tensor, table: torch.Tensor, weights: torch.Tensor, offsets: Any = None
) -> torch.Tensor:
    return functional.embedding_bag(rows, table, offsets, mode="sum", per_sample_weights=weights)
