"""The paper's objective (its Eq. 12)."""

from typing import Any

import torch
from torch import nn

from protoseq.training.feeds import Batch
from protoseq.training.losses import label_loss


class PrototypeLoss(nn.Module):
    """Cross-entropy plus the clustering, evidence and diversity terms of each filter size."""

    def __init__(
        self,
        labels: torch.Tensor,  # of one filter size's prototypes
        clustering_weight: float,
        evidence_weight: float,
        diversity_weight: float,
        min_distance: float,
    ) -> None:
        super().__init__()
        self.labels = labels
        self.clustering_weight = clustering_weight
        self.evidence_weight = evidence_weight
        self.diversity_weight = diversity_weight
        self.min_distance = min_distance

    def forward(self, output: tuple[Any, ...], targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        (logits, _, _, by_branch, vectors), weights = output, batch.weights
        assert weights is not None
        loss = label_loss(logits, targets, weights)
        labels = self.labels.to(targets.device)
        is_own = targets[:, labels] > 0 if targets.ndim == 2 else targets[:, None] == labels
        for distances, prototypes in zip(by_branch, vectors, strict=True):
            own = distances.masked_fill(~is_own, torch.inf)
            # A batch may lack a prototype's class, and a case may have no label or no token.
            if self.clustering_weight:
                nearest = own.min(dim=1).values.nan_to_num(posinf=0)
                loss = loss + self.clustering_weight * (nearest * weights).mean()
            if self.evidence_weight:
                nearest = own.min(dim=0).values
                n_present = nearest.isfinite().sum().clamp(min=1)
                loss = loss + self.evidence_weight * nearest.nan_to_num(posinf=0).sum() / n_present
            if self.diversity_weight:
                loss = loss + self.diversity_weight * self._crowding(prototypes)
        return loss

    def _crowding(self, prototypes: torch.Tensor) -> torch.Tensor:
        norms = prototypes.square().sum(dim=1)
        between = torch.addmm(norms[:, None] + norms, prototypes, prototypes.T, alpha=-2)
        hinge = (self.min_distance - between).relu()
        return (hinge.sum() - hinge.diagonal().sum()) / hinge.numel()
