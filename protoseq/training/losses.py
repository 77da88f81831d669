"""The loss on true labels."""

import torch
from torch.nn import functional


def label_loss(
    logits: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor | None
) -> torch.Tensor:
    """Weighted cross-entropy: softmax for one label per case, sigmoid for 0/1 rows.

    Weights average 1 over the training data, so a batch of light cases counts for less.
    """
    if targets.ndim == logits.ndim:
        losses = functional.binary_cross_entropy_with_logits(
            logits, targets.to(logits.dtype), reduction="none"
        ).sum(dim=-1)
    else:
        losses = functional.cross_entropy(logits, targets, reduction="none")
    return (losses if weights is None else losses * weights).mean()
