"""Phrases compared word by word, through a table of the words that may stand in each place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Found, Matcher, Places
from protoseq.scnpro.encoders.slices import places_by_slices
from protoseq.scnpro.encoders.strings import strings_of
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader, TokenReader
from protoseq.state import Shapes, State, require

_NUMBERS_PER_CHUNK = 2**16
_TIE = 1e-6
_PER_SUBSTITUTE = ("substitutes", "likeness", "max_likeness")


class Index(NamedTuple):
    """The prototypes' own words and their substitutes, sorted by token number and place."""

    bounds: np.ndarray  # of the entries for each ``token * widest + place``
    owners: np.ndarray
    sources: np.ndarray  # rows of ``substitutes``, or one past the last for an own word
    widths: np.ndarray
    scales: np.ndarray  # of each prototype's distance
    widest: int


@dataclass(frozen=True, eq=False, repr=False)
class PhraseMatcher(Matcher):
    """A window's distance is the sum over its places of one less each word's likeness.

    That is 1 for the prototype's own word, a trained number for a substitute, and 0 for any other.
    Beyond two words the sum is scaled down, so that a long phrase can survive a wrong word. A
    window matches only the nearest prototypes of its width, so one word is not cited many times.
    """

    kind = "phrases"
    phrases: np.ndarray  # (prototypes, widest) token numbers, then zeros
    substitutes: np.ndarray  # rows of a token number, a prototype and a place in it
    likeness: np.ndarray
    max_likeness: np.ndarray  # what is known of the two words without labels
    vectors: np.ndarray  # of the distinct numbers in ``phrases``, for drawing them

    def __len__(self) -> int:
        return len(self.phrases)

    def check(self) -> None:
        shapes = Shapes()
        shapes.indices("phrases", self.phrases, "prototypes", "widest", below=2**31)
        shapes.indices("substitutes", self.substitutes, "substitutes", 3, below=2**31)
        for name in ("likeness", "max_likeness"):
            shapes.floats(name, getattr(self, name), "substitutes")
        shapes.floats("vectors", self.vectors, len(np.setdiff1d(self.phrases, 0)), None)
        widths, (_, owners, places) = self.widths(), self.substitutes.T
        is_packed = (self.phrases > 0) == (np.arange(shapes["widest"]) < widths[:, None])
        require(widths.all() and is_packed.all(), "a phrase has a hole")
        require((owners < len(widths)).all(), "a substitute has no prototype")
        require((places < widths[owners]).all(), "a substitute has no place")
        require((self.likeness > 0).all(), "a substitute has no likeness")

    def check_reader(self, reader: Reader) -> None:
        highest = max(self.phrases.max(), self.substitutes[:, 0].max(initial=0))
        is_known = isinstance(reader, TokenReader) and highest < len(reader.vocabulary)
        require(is_known, "its words are not in the vocabulary")

    @cached_property
    def index(self) -> Index:
        phrases, count = self.phrases, len(self.substitutes)
        own = np.column_stack([phrases[phrases > 0], *np.nonzero(phrases)])
        tokens, owners, places = np.vstack([self.substitutes, own]).astype(np.int64).T
        cells = tokens * phrases.shape[1] + places
        order = np.argsort(cells, kind="stable")
        bounds = np.bincount(cells + 1).cumsum(dtype=np.int32)
        sources, widths = np.minimum(order, count), self.widths()
        scales = np.minimum(1, 2 / widths)
        return Index(bounds, owners[order], sources, widths, scales, phrases.shape[1])

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        step, everything = max(1, _NUMBERS_PER_CHUNK // len(self.phrases)), strings_of(cases)
        for first in range(0, len(rows), step):
            chunk = np.arange(first, min(first + step, len(rows)))
            own = everything._replace(
                offsets=everything.offsets[rows[chunk]], lengths=everything.lengths[rows[chunk]]
            )
            yield chunk, align(own, self.index, self.likeness)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        return places_by_slices(self, cases, radii, self.widths())

    def widths(self) -> np.ndarray:
        return (self.phrases > 0).sum(axis=1)

    def branches(self) -> np.ndarray:
        return np.unique(self.widths(), return_inverse=True)[1]

    def describe(self, reader: Reader) -> list[State]:
        words, vectors = np.unique(self.phrases[self.phrases > 0]), self.vectors.astype(np.float64)
        return [
            {"vector": vectors[words.searchsorted(own[own > 0])].ravel()} for own in self.phrases
        ]

    def keeping(self, is_kept: np.ndarray) -> Self:
        state = keeping_substitutes(self.to_state(), is_kept[self.substitutes[:, 1]])
        state["substitutes"][:, 1] = (np.cumsum(is_kept) - 1)[state["substitutes"][:, 1]]
        before = self.phrases
        after = before[is_kept, : self.widths()[is_kept].max()]
        vectors = self.vectors[np.isin(np.unique(before[before > 0]), after)]
        return self.from_state(state | {"phrases": after, "vectors": vectors})

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """The new prototype has no substitutes. A new word gets a random vector."""
        strings = strings_of(data.cases)
        numbers = strings.symbols[strings.offsets[segment.case] :][segment.start : segment.stop]
        before, dim = self.phrases, self.vectors.shape[1]
        phrases = np.pad(before, ((0, 1), (0, max(len(numbers) - before.shape[1], 0))))
        phrases[-1, : len(numbers)] = numbers
        words = np.unique(phrases[phrases > 0])
        vectors = rng.normal(scale=dim**-0.5, size=(len(words), dim))
        vectors[np.isin(words, before)] = self.vectors
        return self.changed(phrases=phrases, vectors=vectors)


def align(strings: Strings, index: Index, likeness: np.ndarray) -> Found:
    likeness = np.append(likeness, 1).astype(np.float64)
    shape = (len(strings.lengths), len(index.widths))
    distances, starts = np.full(shape, np.inf), np.zeros(shape, np.int32)
    _align(*as_arrays(strings), index, likeness, distances, starts)
    return Found(distances, starts, index.widths)


def keeping_substitutes(state: State, is_kept: np.ndarray) -> State:
    return state | {name: state[name][is_kept] for name in _PER_SUBSTITUTE}


def as_arrays(strings: Strings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In one type each, so that the loops are compiled once."""
    symbols = np.ascontiguousarray(strings.symbols, np.int32).view()
    symbols.flags.writeable = False
    return symbols, strings.offsets.astype(np.int64), strings.lengths.astype(np.int64)


@kernel
def _align(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    index: Index,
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
