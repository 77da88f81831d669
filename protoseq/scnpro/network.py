"""The network: an encoder and prototypes per filter size, and one non-negative head."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.convolution import Convolution
from protoseq.scnpro.matching import nearest_windows
from protoseq.scnpro.ngrams import Ngrams, NgramTable
from protoseq.scnpro.series_summary import SeriesSummary
from protoseq.scnpro.token_summary import TokenSummary
from protoseq.scnpro.windows import Embedded, Steps, Windows
from protoseq.training.modules import PlainModule, State, as_stored, keep_mask, to_numpy

ENCODERS = {
    "convolution": Convolution,
    "series_summary": SeriesSummary,
    "token_summary": TokenSummary,
}
# Multiples of the learning rate.
_HEAD_RATE = 6.0
_TABLE_RATE = 10.0
_WARM_TABLE_RATE = 0.5
_NGRAM_DROPOUT = 0.2
_SIMILARITY_DROPOUT = 0.1


class Inputs(NamedTuple):
    """A batch as the network reads it: windows by branch number, and n-gram rows for tokens."""

    windows: dict[int, Windows]
    ngrams: Ngrams | None


# The logits, and each branch's squared distances and prototypes. skorch's scoring callbacks
# rebuild an output from its parts, which works only for a plain tuple.
Output = tuple[torch.Tensor, list[torch.Tensor], list[torch.Tensor]]


class Head(PlainModule):
    trained = ("weights", "intercept")
    weights: torch.Tensor  # (classes, prototypes)
    intercept: torch.Tensor
    labels: torch.Tensor  # each prototype's class
    is_multilabel: bool

    def forward(self, similarities: torch.Tensor) -> torch.Tensor:
        logits = similarities @ self.weights.T
        return logits + self.intercept if self.is_multilabel else logits


class PrototypeNetwork(nn.Module):
    """Built from plain state. ``rng`` draws the dropout masks in training."""

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.radius = state["radius"]
        self.table = None if state["table"] is None else NgramTable(state["table"])
        self.encoders: Any = nn.ModuleList(ENCODERS[e["kind"]](e) for e in state["encoders"])
        self.vectors = nn.ParameterList(torch.from_numpy(as_stored(v)) for v in state["vectors"])
        self.head = Head(state["head"])
        self.rng = rng
        # While these are set, each prototype is the encoding of its segment.
        self.tied: list[Inputs] | None = None
        self.eval()

    def to_state(self) -> State:
        return {
            "radius": self.radius,
            "table": None if self.table is None else self.table.to_state(),
            "encoders": [encoder.to_state() for encoder in self.encoders],
            "vectors": [as_stored(to_numpy(vectors)) for vectors in self.vectors],
            "head": self.head.to_state(),
        }

    @property
    def like(self) -> torch.Tensor:
        """A tensor with the network's type and device."""
        return self.head.weights

    def for_prediction(self) -> "PrototypeNetwork":
        """Switch to float64, so that rounding hardly depends on the other cases in a batch.

        Summaries with texture are most of the work, and stay in float32. Their rounding errors
        average out over their many features.
        """
        self.double().requires_grad_(False)
        summaries = [encoder for encoder in self.encoders if isinstance(encoder, SeriesSummary)]
        if any(encoder.dilations for encoder in summaries):
            for encoder in summaries:
                encoder.float()
        return self

    def branch_labels(self) -> list[torch.Tensor]:
        return list(self.head.labels.split([len(vectors) for vectors in self.vectors]))

    def widths(self) -> np.ndarray:
        """The width of each prototype's windows."""
        return np.repeat([e.width for e in self.encoders], [len(v) for v in self.vectors])

    def prepare(self, steps: Steps, branches: Iterable[int] | None = None) -> Inputs:
        chosen = range(len(self.encoders)) if branches is None else branches
        windows = {branch: self.encoders[branch].prepare(steps) for branch in chosen}
        return Inputs(windows, None if self.table is None else self.table.look_up(steps.values))

    def encode(self, inputs: Inputs, dropout: bool = False) -> Iterator[torch.Tensor]:
        """For each branch in ``inputs``, ``(cases, windows, dims)`` points on a sphere."""
        embedded = None
        if self.table is not None and inputs.ngrams is not None:
            vectors, places = self.table(inputs.ngrams), inputs.ngrams.places
            if dropout:
                is_kept = self._mask(places.shape, _NGRAM_DROPOUT) > 0
                vectors, places = vectors / (1 - _NGRAM_DROPOUT), places * is_kept
            embedded = Embedded(vectors, places)
        for branch, windows in inputs.windows.items():
            latent = self.encoders[branch](windows, embedded)
            yield onto_sphere(latent.to(self.like.dtype), self.radius)

    def prototypes(self) -> list[torch.Tensor]:
        if self.tied is None:
            return list(self.vectors)
        return [next(self.encode(segments))[:, 0] for segments in self.tied]

    def forward(self, inputs: Inputs) -> Output:
        dropout = self.training and self.rng is not None
        prototypes = self.prototypes()
        distances = [
            nearest_windows(latent, windows.valid, vectors)[0]
            for latent, windows, vectors in zip(
                self.encode(inputs, dropout), inputs.windows.values(), prototypes, strict=True
            )
        ]
        similarities = torch.cat(distances, dim=1).neg().exp()
        if dropout:
            similarities = similarities * self._mask(similarities.shape, _SIMILARITY_DROPOUT)
        return self.head(similarities), distances, prototypes

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        # Vectors that start from a linear model need only a nudge, and overfit with more.
        table_rate = _WARM_TABLE_RATE if isinstance(self.encoders[0], TokenSummary) else _TABLE_RATE
        groups = [
            (self.encoders, 1.0),
            (self.vectors, 1.0),
            (self.head, _HEAD_RATE),
            (self.table, table_rate),
        ]
        return [(list(part.parameters()), rate) for part, rate in groups if part is not None]

    def after_step(self, progress: float) -> None:
        self.head.weights.clamp_(min=0)
        if self.tied is None:
            for vectors in self.vectors:
                vectors.copy_(onto_sphere(vectors, self.radius))

    def _mask(self, shape: tuple[int, ...], rate: float) -> torch.Tensor:
        assert self.rng is not None
        return keep_mask(shape, rate, self.like, self.rng)


def onto_sphere(vectors: torch.Tensor, radius: float) -> torch.Tensor:
    return _OntoSphere.apply(vectors, radius)


class _OntoSphere(torch.autograd.Function):
    """Scaling to one length, with a backward pass that makes half of autograd's copies."""

    @staticmethod
    def forward(ctx: Any, vectors: torch.Tensor, radius: float) -> torch.Tensor:
        scale = radius / torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp_(min=1e-6)
        points = vectors * scale
        ctx.save_for_backward(points, scale)
        ctx.radius = radius
        return points

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[torch.Tensor, None]:
        points, scale = ctx.saved_tensors
        result = gradients[0] * points
        radial = result.sum(dim=-1, keepdim=True).div_(ctx.radius**2)
        return torch.addcmul(gradients[0], radial, points, value=-1, out=result).mul_(scale), None
