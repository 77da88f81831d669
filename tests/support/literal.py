"""The SCNPro paper's equations written plainly: the reference for tests and for speed."""

import torch
from torch.nn import functional


def encode(x, encoder, radius):
    """``(cases, channels, steps)`` to ``(cases, windows, latent)``."""
    for layer, weight in enumerate([encoder.first, *encoder.deeper]):
        x = x.relu() if layer else x
        x = functional.conv1d(x, weight, encoder.biases[layer], dilation=encoder.dilation)
    return radius * functional.normalize(x, dim=1).transpose(1, 2)


def objective(network, x, y, clustering, evidence, diversity, min_distance):
    """The logits and Eq. 12, for cases of one length and a batch that holds every class."""
    similarities, penalty = [], 0
    matcher = network.matcher
    by_branch = network.head.labels.chunk(len(matcher.vectors))
    for encoder, prototypes, labels in zip(
        matcher.encoders, matcher.vectors, by_branch, strict=True
    ):
        squared = torch.cdist(encode(x, encoder, matcher.radius), prototypes[None]) ** 2
        similarities.append(torch.exp(-squared).max(dim=1).values)
        own = torch.where(y[:, None] == labels, squared.min(dim=1).values, torch.inf)
        between = ((prototypes[:, None] - prototypes) ** 2).sum(dim=2)
        hinge = (min_distance - between).clamp(min=0) * (1 - torch.eye(len(prototypes)))
        penalty = penalty + clustering * own.min(dim=1).values.mean()
        penalty = penalty + evidence * own.min(dim=0).values.mean() + diversity * hinge.mean()
    logits = torch.cat(similarities, dim=1) @ network.head.weights.T
    return logits, functional.cross_entropy(logits, y) + penalty
