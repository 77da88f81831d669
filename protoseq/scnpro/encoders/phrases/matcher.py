"""Phrases compared word by word, by the cosine of word vectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from protoseq.automata.walking import Strings
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.alignment import Aligned, StringFeed, align, strings_of
from protoseq.scnpro.encoders.base import Found, Matcher
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.training.modules import PlainModule, State, to_numpy

_NUMBERS_PER_CHUNK = 2**20
# A window this far from a prototype is too unlike it to be drawn closer.
_FAR = 0.9
_TIE = 1e-5
# A prototype's own words may turn this share of the limit.
_PROTOTYPE_TURN = 0.3


class PhraseMatcher(PlainModule, Matcher):
    """A window's distance is the sum over its places of one less the cosine of the two words.

    Beyond two words the sum is scaled down, so that a long phrase can survive a wrong word. A
    window matches only the nearest prototypes of its width, so one word is not cited many times.
    """

    kind = "phrases"
    trained = ("vectors",)
    vectors: torch.Tensor  # row 0 is zero, and stands for every word that is like no prototype's
    word_rows: torch.Tensor  # by token number
    phrases: torch.Tensor  # (prototypes, widest) rows of ``vectors``, then zeros
    max_turn: float  # in radians, that training may turn a word's vector from where it starts
    rate: float  # the vectors' multiple of the learning rate

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)
        widths = self.widths()
        self._origins, self._moved = state["vectors"], np.zeros(0, dtype=np.int64)
        self._groups = {int(w): np.flatnonzero(widths == w) for w in np.unique(widths)}
        self._order = np.argsort(np.concatenate(list(self._groups.values())))

    def feed(self, cases: Cases) -> "StringFeed":
        return StringFeed(strings_of(cases))

    def forward(self, strings: Strings) -> tuple[torch.Tensor, ...]:
        """Only the near windows are looked at again, to carry a gradient."""
        words, slots, units = self._look_up(strings)
        distances, starts = self._align(words, slots, units.detach())
        cases, near = np.nonzero(distances < _FAR)
        pairs, steps = np.nonzero(slots[near])
        positions = starts[cases, near][pairs] + steps
        is_inside = positions < words.lengths[cases[pairs]]
        found = np.append(words.symbols, 0)[
            np.where(is_inside, words.offsets[cases[pairs]] + positions, -1)
        ]
        cosines = (_rows_of(units, found) * _rows_of(units, slots[near[pairs], steps])).sum(dim=1)
        # Adding ``cosines`` less themselves changes no distance, and gives each its slope.
        slopes = torch.from_numpy(-_scale(self.widths())[near[pairs]]).to(units)
        cells = torch.from_numpy((cases * len(slots) + near)[pairs]).to(units.device)
        flat = torch.from_numpy(distances).to(units).flatten()
        return (
            flat.index_add(0, cells, (cosines - cosines.detach()) * slopes).view(distances.shape),
        )

    @torch.no_grad()
    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        step, everything = max(1, _NUMBERS_PER_CHUNK // len(self.phrases)), strings_of(cases)
        for first in range(0, len(rows), step):
            chunk = np.arange(first, min(first + step, len(rows)))
            yield chunk, Found(*self._align(*self._look_up(everything.take(rows[chunk]))))

    def widths(self) -> np.ndarray:
        return to_numpy((self.phrases > 0).sum(dim=1))

    def branches(self) -> np.ndarray:
        return np.unique(self.widths(), return_inverse=True)[1]

    def describe(self) -> list[State]:
        units = to_numpy(functional.normalize(self.vectors))
        return [{"vector": units[rows[rows > 0]].ravel()} for rows in to_numpy(self.phrases)]

    def keeping(self, is_kept: np.ndarray) -> State:
        return self.to_state() | {"phrases": to_numpy(self.phrases)[is_kept]}

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> State:
        """A word without a vector gets a random one, and so is like itself alone."""
        state, strings = self.to_state(), strings_of(data.cases)
        numbers = strings.symbols[strings.offsets[segment.case] :][segment.start : segment.stop]
        rows = np.pad(state["word_rows"], (0, max(numbers.max() + 1 - len(self.word_rows), 0)))
        new = np.unique(numbers[rows[numbers] == 0])
        rows[new] = len(self.vectors) + np.arange(len(new))
        vectors = np.vstack([state["vectors"], rng.normal(size=(len(new), self.vectors.shape[1]))])
        phrases = np.pad(
            state["phrases"], ((0, 1), (0, max(len(numbers) - self.phrases.shape[1], 0)))
        )
        phrases[-1, : len(numbers)] = rows[numbers]
        return state | {"vectors": vectors, "word_rows": rows, "phrases": phrases}

    @torch.no_grad()
    def can_match(self, vectors: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Which word ``vectors`` can stand in a window that is within a prototype's radius."""
        phrases, units = to_numpy(self.phrases), to_numpy(functional.normalize(self.vectors))
        least_cosine = np.full(len(units), np.inf)
        # A word that is like none of a long phrase's needs no vector: it costs as an unknown one.
        reach = np.maximum(1 - radii / _scale(self.widths()), 1 - radii.max())
        np.minimum.at(least_cosine, phrases, reach[:, None])
        used = np.setdiff1d(phrases, 0)
        cosines = (
            to_numpy(functional.normalize(torch.from_numpy(part))) @ units[used].T
            for part in np.array_split(vectors, len(vectors) // 4_096 + 1)
        )
        return np.concatenate([(part > least_cosine[used]).any(axis=1) for part in cosines])

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.parameters()), self.rate)]

    def after_step(self, progress: float) -> None:
        """Turn back the words that went too far."""
        rows = torch.from_numpy(self._moved[1:]).to(self.vectors.device)
        origins = functional.normalize(
            torch.from_numpy(self._origins[self._moved[1:]]).to(self.vectors)
        )
        turns = (
            torch.where(torch.isin(rows, self.phrases), _PROTOTYPE_TURN, 1.0)[:, None]
            * self.max_turn
        )
        units = functional.normalize(self.vectors[rows])
        cosines = (units * origins).sum(dim=1, keepdim=True)
        limits = turns.cos() * origins + turns.sin() * functional.normalize(
            units - cosines * origins
        )
        self.vectors[rows] = torch.where(cosines < turns.cos(), limits, units).to(self.vectors)

    def _look_up(self, strings: Strings) -> tuple[Strings, np.ndarray, torch.Tensor]:
        """The strings and the phrases as rows of a table of their unit vectors, and that table."""
        phrases = to_numpy(self.phrases)
        rows = np.append(to_numpy(self.word_rows), 0).take(strings.symbols, mode="clip")
        is_used = np.zeros(len(self.vectors), dtype=bool)
        is_used[0] = is_used[rows] = is_used[phrases] = True
        used, places = torch.from_numpy(np.flatnonzero(is_used)), np.cumsum(is_used) - 1
        if self.training:
            self._moved = to_numpy(used)
        vectors = functional.embedding(used.to(self.vectors.device), self.vectors, 0, sparse=True)
        return (
            strings._replace(symbols=places[rows]),
            places[phrases],
            functional.normalize(vectors),
        )

    def _align(self, words: Strings, slots: np.ndarray, units: torch.Tensor) -> Aligned:
        parts = []
        for width, members in self._groups.items():
            own, scale = _rows_of(units, slots[members, :width].T.ravel()), float(_scale(width))
            costs = to_numpy(
                torch.addmm(units.new_ones(()), units, own.T, beta=scale, alpha=-scale)
            )
            parts.append(align(words, costs.reshape(len(units), width, -1), lead=_TIE))
        return Aligned(*(np.hstack(part)[:, self._order] for part in zip(*parts, strict=True)))


def _rows_of(table: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
    # Unlike indexing, this adds up its gradients in one order on any number of threads.
    return functional.embedding(torch.from_numpy(rows).to(table.device), table)


def _scale(width: Any) -> Any:
    return np.minimum(1, 2 / width)
