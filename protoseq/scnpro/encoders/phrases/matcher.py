"""Phrases compared word by word, through a table of the words that may stand in each place."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Found, Matcher
from protoseq.scnpro.encoders.strings import StringFeed, strings_of
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.modules import PlainModule, to_numpy

_NUMBERS_PER_CHUNK = 2**16
_TIE = 1e-6
# At this a substitute still gets a gradient.
_LEAST_LIKENESS = 0.01
# A multiple of the learning rate.
_RATE = 0.5
_PER_SUBSTITUTE = ("substitutes", "likeness", "max_likeness")


class _Index(NamedTuple):
    """The prototypes' own words and their substitutes, sorted by token number and place."""

    bounds: np.ndarray  # of the entries for each ``token * widest + place``
    owners: np.ndarray
    sources: np.ndarray  # rows of ``substitutes``, or one past the last for an own word
    widths: np.ndarray
    scales: np.ndarray  # of each prototype's distance
    widest: int


class PhraseMatcher(PlainModule, Matcher):
    """A window's distance is the sum over its places of one less each word's likeness.

    That is 1 for the prototype's own word, a trained number for a substitute, and 0 for any other.
    Beyond two words the sum is scaled down, so that a long phrase can survive a wrong word. A
    window matches only the nearest prototypes of its width, so one word is not cited many times.
    """

    kind = "phrases"
    trained = ("likeness",)
    phrases: torch.Tensor  # (prototypes, widest) token numbers, then zeros
    substitutes: torch.Tensor  # rows of a token number, a prototype and a place in it
    likeness: torch.Tensor
    max_likeness: torch.Tensor  # what is known of the two words without labels
    vectors: torch.Tensor  # of the distinct numbers in ``phrases``, for drawing them

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)
        phrases, count = state["phrases"], len(state["substitutes"])
        own = np.column_stack([phrases[phrases > 0], *np.nonzero(phrases)])
        tokens, owners, places = np.vstack([state["substitutes"], own]).astype(np.int64).T
        cells = tokens * phrases.shape[1] + places
        order = np.argsort(cells, kind="stable")
        bounds = np.bincount(cells + 1).cumsum(dtype=np.int32)
        sources, widths = np.minimum(order, count), self.widths()
        scales = np.minimum(1, 2 / widths)
        self._index = _Index(bounds, owners[order], sources, widths, scales, phrases.shape[1])

    def feed(self, cases: Cases) -> StringFeed:
        return StringFeed(strings_of(cases))

    def forward(self, strings: Strings) -> tuple[torch.Tensor, ...]:
        distances, starts, _ = self._align(strings)
        cells, used = _substitutes_used(*_arrays(strings), self._index, distances, starts)
        scales = self._index.scales[cells % distances.shape[1]]
        return (_Distances.apply(self.likeness, distances, cells, used, scales),)

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        step, everything = max(1, _NUMBERS_PER_CHUNK // len(self.phrases)), strings_of(cases)
        for first in range(0, len(rows), step):
            chunk = np.arange(first, min(first + step, len(rows)))
            own = everything._replace(
                offsets=everything.offsets[rows[chunk]], lengths=everything.lengths[rows[chunk]]
            )
            yield chunk, self._align(own)

    def widths(self) -> np.ndarray:
        return to_numpy((self.phrases > 0).sum(dim=1))

    def branches(self) -> np.ndarray:
        return np.unique(self.widths(), return_inverse=True)[1]

    def describe(self) -> list[State]:
        phrases, vectors = to_numpy(self.phrases), to_numpy(self.vectors)
        words = np.unique(phrases[phrases > 0])
        return [{"vector": vectors[words.searchsorted(own[own > 0])].ravel()} for own in phrases]

    def keeping(self, is_kept: np.ndarray) -> State:
        state = self.to_state()
        state = keeping_substitutes(state, is_kept[state["substitutes"][:, 1]])
        state["substitutes"][:, 1] = (np.cumsum(is_kept) - 1)[state["substitutes"][:, 1]]
        before = state["phrases"]
        after = before[is_kept, : self.widths()[is_kept].max()]
        vectors = state["vectors"][np.isin(np.unique(before[before > 0]), after)]
        return state | {"phrases": after, "vectors": vectors}

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> State:
        """The new prototype has no substitutes. A new word gets a random vector."""
        state, strings = self.to_state(), strings_of(data.cases)
        numbers = strings.symbols[strings.offsets[segment.case] :][segment.start : segment.stop]
        before, dim = state["phrases"], self.vectors.shape[1]
        phrases = np.pad(before, ((0, 1), (0, max(len(numbers) - before.shape[1], 0))))
        phrases[-1, : len(numbers)] = numbers
        words = np.unique(phrases[phrases > 0])
        vectors = rng.normal(scale=dim**-0.5, size=(len(words), dim))
        vectors[np.isin(words, before)] = state["vectors"]
        return state | {"phrases": phrases, "vectors": vectors}

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [([*self.parameters()], _RATE)]

    def after_step(self, progress: float) -> None:
        self.likeness.clamp_(min=_LEAST_LIKENESS).clamp_(max=self.max_likeness)

    def _align(self, strings: Strings) -> Found:
        likeness = np.append(to_numpy(self.likeness), 1).astype(np.float64)
        shape = (len(strings.lengths), len(self.phrases))
        distances, starts = np.full(shape, np.inf), np.zeros(shape, np.int32)
        _align(*_arrays(strings), self._index, likeness, distances, starts)
        return Found(distances, starts)


def keeping_substitutes(state: State, is_kept: np.ndarray) -> State:
    return state | {name: state[name][is_kept] for name in _PER_SUBSTITUTE}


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


def _arrays(strings: Strings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In one type each, so that the loops are compiled once."""
    symbols = np.ascontiguousarray(strings.symbols, np.int32).view()
    symbols.flags.writeable = False
    return symbols, strings.offsets.astype(np.int64), strings.lengths.astype(np.int64)


@kernel
def _align(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    index: _Index,
    likeness: np.ndarray,
    distances: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Only prototypes that accept some word of a window are compared with it."""
    bounds, owners, sources, widths, scales, widest = index
    sums, touched = np.zeros(len(widths)), np.empty(len(widths), np.int64)
    highest = np.zeros(widest + 1)
    for case in range(len(lengths)):
        for start in range(lengths[case]):
            count, room = 0, lengths[case] - start
            for place in range(min(widest, room)):
                cell = symbols[offsets[case] + start + place] * widest + place
                if cell + 1 >= len(bounds):
                    continue
                for entry in range(bounds[cell], bounds[cell + 1]):
                    owner = owners[entry]
                    if widths[owner] <= room or start == 0:
                        if sums[owner] == 0:
                            touched[count] = owner
                            count += 1
                        sums[owner] += likeness[sources[entry]]
                        highest[widths[owner]] = max(highest[widths[owner]], sums[owner])
            for owner in touched[:count]:
                width = widths[owner]
                distance = (width - sums[owner]) * scales[owner]
                if (
                    distance < min(distances[case, owner], 1)
                    and sums[owner] > highest[width] - _TIE
                ):
                    distances[case, owner], starts[case, owner] = distance, start
                sums[owner] = 0
            highest[:] = 0


@kernel
def _substitutes_used(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    index: _Index,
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
