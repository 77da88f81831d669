"""Phrases compared word by word, through a table of the words that each place accepts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.compiled import kernel
from protoseq.explanations.match_sum import Details
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Places
from protoseq.scnpro.encoders.phrases.reading import WordReader
from protoseq.scnpro.encoders.phrases.sparse import SparseMatcher
from protoseq.scnpro.segments import Segment
from protoseq.sequences.alerts import warn
from protoseq.sequences.reader import Cases, Reader, TokenReader
from protoseq.sequences.tokens.cases import UNKNOWN, TokenCases, Vocabulary
from protoseq.state import Shapes, State, require

_TIE = 1e-6


class _Index(NamedTuple):
    """The prototypes' own words and their substitutes, sorted by token number and place."""

    bounds: np.ndarray  # of the entries for each ``token * widest + place``
    owners: np.ndarray
    likeness: np.ndarray
    widths: np.ndarray
    scales: np.ndarray  # of each prototype's distance
    widest: int


@dataclass(frozen=True, eq=False, repr=False)
class PhraseMatcher(SparseMatcher):
    """A window's distance is the sum over its places of one less each word's likeness.

    That is 1 for the prototype's own word, less for a substitute, and 0 for any other. A window
    counts only for the nearest prototypes of its width, and only under a distance of 1.
    """

    kind = "phrases"
    stiffness = 5.0
    phrases: np.ndarray  # (prototypes, widest) token numbers, then zeros
    substitutes: np.ndarray  # rows of a token number, a prototype and a place in it
    likeness: np.ndarray
    vectors: np.ndarray  # of the distinct numbers in ``phrases``, for drawing them
    # The defaults of the rest are those of format 2.
    # Whether distances beyond two words are scaled by 2 / width, to survive a wrong word.
    is_lenient: bool = True
    reads_unknown: bool = False  # whether an unknown word may be read as a known one
    vetoed: tuple[Any, ...] = ()  # keys of words that are read as written, and offered to none

    @classmethod
    def empty(cls, dim: int, is_lenient: bool = False) -> Self:
        phrases, substitutes = np.zeros((0, 1), np.int64), np.zeros((0, 3), np.int32)
        return cls(phrases, substitutes, np.zeros(0), np.zeros((0, dim)), is_lenient, True)

    def __len__(self) -> int:
        return len(self.phrases)

    def check(self) -> None:
        shapes = Shapes()
        shapes.indices("phrases", self.phrases, "prototypes", "widest", below=2**31)
        shapes.indices("substitutes", self.substitutes, "substitutes", 3, below=2**31)
        shapes.floats("likeness", self.likeness, "substitutes")
        shapes.floats("vectors", self.vectors, len(self._words), None)
        widths, (_, owners, places) = self.widths, self.substitutes.T
        is_packed = (self.phrases > 0) == (np.arange(shapes["widest"]) < widths[:, None])
        require(widths.all() and is_packed.all(), "a phrase has a hole")
        require((owners < len(widths)).all(), "a substitute has no prototype")
        require((places < widths[owners]).all(), "a substitute has no place")
        require((self.likeness > 0).all(), "a substitute has no likeness")
        require(isinstance(self.vetoed, tuple), "the vetoed words are no tuple")

    def check_reader(self, reader: Reader) -> None:
        highest = max(self.phrases.max(initial=0), self.substitutes[:, 0].max(initial=0))
        is_known = isinstance(reader, TokenReader) and highest < len(reader.vocabulary)
        require(is_known, "its words are not in the vocabulary")

    @cached_property
    def widths(self) -> np.ndarray:
        return np.count_nonzero(self.phrases, axis=1)

    def windows(self, cases: Cases, rows: np.ndarray) -> Places:
        assert isinstance(cases, TokenCases)
        strings = Strings.of(cases).take(rows)
        if self.reads_unknown:
            self._word_reader(cases.vocabulary).fill_in(strings, cases, rows)
        symbols, lengths = strings.symbols.astype(np.int64), strings.lengths.astype(np.int64)
        owners, prototypes, starts, distances = _near_windows(symbols, lengths, self._index)
        stops = np.minimum(starts + self.widths[prototypes], lengths[owners])
        return Places(owners, prototypes, starts, stops, distances, np.zeros(len(stops), bool))

    def idle_widths(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        return np.tile(self.widths.astype(np.int32), (len(rows), 1))

    def branches(self) -> np.ndarray:
        return np.unique(self.widths, return_inverse=True)[1]

    def describe(self, reader: Reader) -> list[State]:
        assert isinstance(reader, TokenReader)
        tokens, vectors = reader.vocabulary.tokens, self.vectors.astype(np.float64)
        accepts = [[{tokens[n - 1]: 1.0} for n in own if n] for own in self.phrases.tolist()]
        order = np.argsort(-self.likeness, kind="stable")
        rows = zip(self.substitutes[order].tolist(), self.likeness[order].tolist(), strict=True)
        for (word, prototype, place), likeness in rows:
            accepts[prototype][place][tokens[word - 1]] = likeness
        places = self._words.searchsorted(self.phrases)
        return [
            {"vector": vectors[own[: len(words)]].ravel(), "accepts": tuple(words)}
            for own, words in zip(places, accepts, strict=True)
        ]

    def details(
        self, cases: Cases, row: int, prototypes: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> Details:
        assert isinstance(cases, TokenCases)
        if not self.reads_unknown:
            return Details({}, {})
        written, read = cases.values(row), self._word_reader(cases.vocabulary).as_read(cases, row)
        spans = zip(prototypes.tolist(), map(slice, starts, stops), strict=True)
        return Details({}, {n: read[span] for n, span in spans if read[span] != written[span]})

    def keeping(self, is_kept: np.ndarray) -> Self:
        phrases = self.phrases[is_kept, : self.widths[is_kept].max(initial=1)]
        is_left = is_kept[self.substitutes[:, 1]]
        substitutes = self.substitutes[is_left]
        substitutes[:, 1] = (np.cumsum(is_kept) - 1)[substitutes[:, 1]]
        return self.changed(
            phrases=phrases,
            substitutes=substitutes,
            likeness=self.likeness[is_left],
            vectors=self.vectors[np.isin(self._words, phrases)],
        )

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """The new prototype has no substitutes. A new word gets a random vector."""
        assert isinstance(data.cases, TokenCases)
        numbers = data.cases.numbers_of(segment.case)[segment.start : segment.stop]
        before, dim = self.phrases, self.vectors.shape[1]
        phrases = np.pad(before, ((0, 1), (0, max(len(numbers) - before.shape[1], 0))))
        phrases[-1, : len(numbers)] = numbers
        words = np.setdiff1d(phrases, 0)
        vectors = rng.normal(scale=dim**-0.5, size=(len(words), dim))
        vectors[np.isin(words, before)] = self.vectors
        # A word is nearest to itself, so it can no longer stand in for another single word.
        stand_ins, owners, _ = self.substitutes.T
        is_ousted = (stand_ins == numbers[0]) & (self.widths[owners] == 1) & (len(numbers) == 1)
        return self._without(is_ousted).changed(phrases=phrases, vectors=vectors)

    def vetoing(
        self, vetoes: list[tuple[int | None, Any]], reader: Reader, names: np.ndarray | None = None
    ) -> Self:
        """``names`` has the number by which ``vetoes`` knows each prototype, if not its own."""
        assert isinstance(reader, TokenReader)
        names = np.arange(len(self)) if names is None else names
        vocabulary, (stand_ins, owners, _) = reader.vocabulary, self.substitutes.T
        is_removed, vetoed = np.zeros(len(owners), bool), dict.fromkeys(self.vetoed)
        for prototype, word in vetoes:
            number = vocabulary.number(word)
            is_named = np.ones(len(self), bool) if prototype is None else names == prototype
            is_hit = (stand_ins == number) & is_named[owners]
            is_misread = number == UNKNOWN and self._reaches(word, is_named, vocabulary)
            if not is_hit.any() and not is_misread and vocabulary.key(word) not in vetoed:
                _warn_of_idle_veto(prototype, word, number in self._words)
            if prototype is None or is_misread or is_hit.any():
                vetoed[vocabulary.key(word)] = None
            is_removed |= is_hit
        return self._without(is_removed).changed(vetoed=tuple(vetoed))

    def _reaches(self, word: Any, is_named: np.ndarray, vocabulary: Vocabulary) -> bool:
        """Whether an unknown word is read as one that some of these prototypes accept."""
        number = self._word_reader(vocabulary).number(word) if self.reads_unknown else UNKNOWN
        stand_ins = self.substitutes[is_named[self.substitutes[:, 1]], 0]
        return number != UNKNOWN and (number in self.phrases[is_named] or number in stand_ins)

    def _without(self, is_removed: np.ndarray) -> Self:
        is_left = ~is_removed
        return self.changed(substitutes=self.substitutes[is_left], likeness=self.likeness[is_left])

    def _word_reader(self, vocabulary: Vocabulary) -> WordReader:
        """Its tables take a while to build, so the last one is kept."""
        reader = vars(self).get("_last_reader")
        if reader is None or reader.vocabulary is not vocabulary:
            reader = vars(self)["_last_reader"] = WordReader(vocabulary, self.vetoed)
        return reader

    @cached_property
    def _words(self) -> np.ndarray:
        return np.setdiff1d(self.phrases, 0)

    @cached_property
    def _index(self) -> _Index:
        phrases = self.phrases
        own = np.column_stack([phrases[phrases > 0], *np.nonzero(phrases)])
        tokens, owners, places = np.vstack([self.substitutes, own]).astype(np.int64).T
        cells, likeness = tokens * phrases.shape[1] + places, [*self.likeness, *[1] * len(own)]
        order, widths = np.argsort(cells, kind="stable"), self.widths.astype(np.int64)
        scales = np.minimum(1, 2 / widths) if self.is_lenient else np.ones(len(widths))
        entries = owners[order], np.array(likeness, np.float64)[order]
        return _Index(np.bincount(cells + 1).cumsum(), *entries, widths, scales, phrases.shape[1])


def _warn_of_idle_veto(prototype: int | None, word: Any, is_own_word: bool) -> None:
    """It is no error, as a list of words to ban may hold some that the model never used."""
    where = "" if prototype is None else f" in prototype {prototype}"
    remedy = " It is a prototype's own word: use drop to remove that." * is_own_word
    warn(f"veto names {word!r}, which stands in for no other word{where}.{remedy}")


@kernel
def _near_windows(
    symbols: np.ndarray, lengths: np.ndarray, index: _Index
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The case, prototype, start and distance of each. ``symbols`` has the cases end to end.

    Only prototypes that accept some word of a window are compared with it.
    """
    bounds, owners, likeness, widths, scales, widest = index
    sums, touched = np.zeros(len(widths)), np.empty(len(widths), np.int64)
    highest, offset = np.zeros(widest + 1), 0
    cases, prototypes, starts, distances = [0][:0], [0][:0], [0][:0], [0.0][:0]
    for case in range(len(lengths)):
        for start in range(lengths[case]):
            count, room = 0, lengths[case] - start
            for place in range(min(widest, room)):
                cell = symbols[offset + start + place] * widest + place
                if cell + 1 >= len(bounds):
                    continue
                for entry in range(bounds[cell], bounds[cell + 1]):
                    owner = owners[entry]
                    if widths[owner] <= room or start == 0:
                        if sums[owner] == 0:
                            touched[count] = owner
                            count += 1
                        sums[owner] += likeness[entry]
                        highest[widths[owner]] = max(highest[widths[owner]], sums[owner])
            for n in range(count):
                owner = touched[n]
                distance = (widths[owner] - sums[owner]) * scales[owner]
                if distance < 1 and sums[owner] > highest[widths[owner]] - _TIE:
                    cases.append(case)
                    prototypes.append(owner)
                    starts.append(start)
                    distances.append(distance)
                sums[owner] = 0
            for width in range(widest + 1):
                highest[width] = 0
        offset += lengths[case]
    return (
        np.array(cases, np.int64),
        np.array(prototypes, np.int64),
        np.array(starts, np.int64),
        np.array(distances, np.float64),
    )
