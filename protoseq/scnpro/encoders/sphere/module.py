"""The torch module that maps windows onto a sphere, where prototypes are points."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.scnpro.encoders.module import MatcherModule
from protoseq.scnpro.encoders.sphere.branch import Embedded, Inputs, Steps, read_segments
from protoseq.scnpro.encoders.sphere.convolution import Convolution
from protoseq.scnpro.encoders.sphere.matching import nearest_windows
from protoseq.scnpro.encoders.sphere.ngrams import NgramTable
from protoseq.scnpro.encoders.sphere.scanning import Scanner
from protoseq.scnpro.encoders.sphere.series_summary import SeriesSummary
from protoseq.scnpro.encoders.sphere.token_summary import TokenSummary
from protoseq.scnpro.encoders.sphere.tuning import ConvolutionTuning
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.state import State, as_stored
from protoseq.training.modules import keep_mask, to_numpy

_BRANCHES = {
    "convolution": Convolution,
    "series_summary": SeriesSummary,
    "token_summary": TokenSummary,
}


class SphereModule(MatcherModule):
    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__()
        self.radius = state["radius"]
        self.table = None if state["table"] is None else NgramTable(state["table"])
        self.encoders: Any = nn.ModuleList(_BRANCHES[e["kind"]](e) for e in state["encoders"])
        self.vectors = nn.ParameterList(torch.from_numpy(as_stored(v)) for v in state["vectors"])
        self.rng, self.tuning = rng, state.get("tuning", ConvolutionTuning())
        # While these are set, each prototype is the encoding of its segment.
        self.tied: list[Inputs] | None = None
        self.eval()

    def to_state(self) -> State:
        return {
            "kind": "sphere",
            "radius": self.radius,
            "table": None if self.table is None else self.table.to_state(),
            "encoders": [encoder.to_state() for encoder in self.encoders],
            "vectors": [as_stored(to_numpy(vectors)) for vectors in self.vectors],
        }

    @property
    def like(self) -> torch.Tensor:
        """A tensor with the matcher's type and device."""
        return self.vectors[0]

    def for_prediction(self) -> None:
        self.vectors.double()
        if self.table is not None:
            self.table.double()
        for encoder in self.encoders:
            encoder.for_prediction()

    def feed(self, cases: Cases) -> Scanner:
        return Scanner(self, cases)

    @torch.no_grad()
    def encode_segments(self, cases: Cases, branch: int, segments: list[Segment]) -> torch.Tensor:
        step, parts = max(1, 2**14 // self.encoders[branch].width), []
        for first in range(0, len(segments), step):
            steps = read_segments(cases, segments[first : first + step], self.like)
            parts.append(next(self.encode(self.prepare(steps, [branch])))[:, 0])
        return torch.cat(parts)

    @torch.no_grad()
    def place_on(self, cases: Cases, segments: list[list[Segment]]) -> None:
        for branch, own in enumerate(segments):
            self.vectors[branch].copy_(self.encode_segments(cases, branch, own))

    def prepare(self, steps: Steps, branches: Iterable[int] | None = None) -> Inputs:
        chosen = range(len(self.encoders)) if branches is None else branches
        windows = {branch: self.encoders[branch].prepare(steps) for branch in chosen}
        return Inputs(windows, None if self.table is None else self.table.look_up(steps.values))

    def encode(
        self, inputs: Inputs, rng: np.random.Generator | None = None
    ) -> Iterator[torch.Tensor]:
        """For each branch in ``inputs``, ``(cases, windows, dims)`` points on a sphere.

        ``rng`` draws the dropout of tokens.
        """
        embedded = None
        if self.table is not None and inputs.ngrams is not None:
            vectors, places = self.table(inputs.ngrams), inputs.ngrams.places
            if rng is not None:
                rate = self.tuning.token_dropout
                is_kept = keep_mask(places.shape, rate, self.like, rng) > 0
                vectors, places = vectors / (1 - rate), places * is_kept
            embedded = Embedded(vectors, places)
        for branch, windows in inputs.windows.items():
            latent = self.encoders[branch](windows, embedded)
            yield onto_sphere(latent.to(self.like.dtype), self.radius)

    def prototypes(self) -> list[torch.Tensor]:
        if self.tied is None:
            return list(self.vectors)
        return [next(self.encode(segments))[:, 0] for segments in self.tied]

    def forward(self, inputs: Inputs) -> tuple[Any, ...]:
        prototypes, rng = self.prototypes(), self.rng if self.training else None
        distances = [
            nearest_windows(latent, windows.valid, vectors)[0]
            for latent, windows, vectors in zip(
                self.encode(inputs, rng), inputs.windows.values(), prototypes, strict=True
            )
        ]
        return torch.cat(distances, dim=1), distances, prototypes

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        groups = [
            (self.encoders, 1.0),
            (self.vectors, 1.0),
            (self.table, self.tuning.table_rate),
        ]
        return [(list(part.parameters()), rate) for part, rate in groups if part is not None]

    def after_step(self, progress: float) -> None:
        if self.tied is None:
            for vectors in self.vectors:
                vectors.copy_(onto_sphere(vectors, self.radius))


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
