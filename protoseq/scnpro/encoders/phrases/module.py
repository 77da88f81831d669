"""The phrase matcher in training, which moves each substitute's likeness."""

from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel
from protoseq.scnpro.encoders.module import MatcherModule, StringFeed
from protoseq.scnpro.encoders.phrases.matcher import Index, PhraseMatcher, align, as_arrays
from protoseq.scnpro.encoders.strings import strings_of
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.modules import PlainModule, to_numpy

# At this a substitute still gets a gradient.
_LEAST_LIKENESS = 0.01
# A multiple of the learning rate.
_RATE = 0.5


class PhraseModule(PlainModule, MatcherModule):
    trained = ("likeness",)
    likeness: torch.Tensor
    max_likeness: torch.Tensor

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)
        self._index = PhraseMatcher.from_state(state).index

    def feed(self, cases: Cases) -> StringFeed:
        return StringFeed(strings_of(cases))

    def forward(self, strings: Strings) -> tuple[torch.Tensor, ...]:
        distances, starts, *_ = align(strings, self._index, to_numpy(self.likeness))
        cells, used = _substitutes_used(*as_arrays(strings), self._index, distances, starts)
        scales = self._index.scales[cells % distances.shape[1]]
        return (_Distances.apply(self.likeness, distances, cells, used, scales),)

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [([*self.parameters()], _RATE)]

    def after_step(self, progress: float) -> None:
        self.likeness.clamp_(min=_LEAST_LIKENESS).clamp_(max=self.max_likeness)


class _Distances(torch.autograd.Function):
    """Distances that were found without a graph, with their slope for each likeness."""

    @staticmethod
    def forward(
        ctx: Any, likeness: torch.Tensor, distances: np.ndarray, *uses: Any
    ) -> torch.Tensor:
        ctx.count, ctx.uses = len(likeness), uses
        return torch.from_numpy(distances).to(likeness)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        cells, used, scales = ctx.uses
        slopes = np.bincount(used, -to_numpy(gradients[0]).ravel()[cells] * scales, ctx.count)
        return torch.from_numpy(slopes[: ctx.count]).to(gradients[0]), None, None, None, None


@kernel
def _substitutes_used(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    index: Index,
    distances: np.ndarray,
    starts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each accepted word of each match: the match's flat position, and the word's source."""
    bounds, owners, sources, widths, _, widest = index
    size = 0
    for case in range(len(lengths)):
        for owner in range(len(widths)):
            size += widths[owner] * (distances[case, owner] < 1)
    cells, used, count = np.empty(size, np.int64), np.empty(size, np.int64), 0
    for case in range(len(lengths)):
        for owner in range(len(widths)):
            if 0 < distances[case, owner] < 1:
                start = starts[case, owner]
                for place in range(min(widths[owner], lengths[case] - start)):
                    cell = symbols[offsets[case] + start + place] * widest + place
                    if cell + 1 >= len(bounds):
                        continue
                    for entry in range(bounds[cell], bounds[cell + 1]):
                        if owners[entry] == owner:
                            cells[count], used[count] = case * len(widths) + owner, sources[entry]
                            count += 1
    return cells[:count], used[:count]
