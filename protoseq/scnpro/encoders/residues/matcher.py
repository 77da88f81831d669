"""Real segments, each with a scoring profile of its own, aligned without gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from protoseq.automata.walking import Strings
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE, Found, Matcher, Places
from protoseq.scnpro.encoders.residues.alphabet import NEUTRAL
from protoseq.scnpro.encoders.residues.profiles import (
    best_windows,
    rounded,
    seed_scores,
    with_neutral,
)
from protoseq.scnpro.encoders.slices import places_by_slices
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader, TokenReader
from protoseq.state import Shapes, State, require, require_whole
from protoseq.training.batches import in_chunks

_NUMBERS_PER_CHUNK = 2**20
_PER_PROTOTYPE = ("scores", "residues", "profile_widths", "anchors", "is_composition")


@dataclass(frozen=True, eq=False, repr=False)
class ResidueMatcher(Matcher):
    """A window's distance is how far its score falls short of the prototype's own, in nats."""

    kind = "residues"
    letters: tuple[Any, ...]
    codes: np.ndarray  # by token number
    background: np.ndarray
    substitutions: np.ndarray
    both_strands: bool
    scores: np.ndarray  # (prototypes, widest, letters): log odds against the background
    residues: np.ndarray  # (prototypes, widest): the codes of each one's segment
    profile_widths: np.ndarray
    anchors: np.ndarray
    is_composition: np.ndarray  # such a profile has the same scores at every position
    units_per_nat: int  # scores are rounded to whole units

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Format 2 had patterns only, and finer units."""
        patterns = np.zeros(np.shape(state["profile_widths"]), bool)
        return super().from_state({"is_composition": patterns, "units_per_nat": 4_096} | state)

    def __len__(self) -> int:
        return len(self.scores)

    def check(self) -> None:
        shapes, n_codes = Shapes(letters=len(self.letters)), len(self.letters) + 1
        shapes.indices("codes", self.codes, None, below=n_codes)
        shapes.floats("background", self.background, "letters")
        shapes.floats("substitutions", self.substitutions, "letters", "letters")
        shapes.floats("scores", self.scores, "prototypes", "widest", "letters")
        shapes.indices("residues", self.residues, "prototypes", "widest", below=n_codes)
        shapes.indices(
            "widths", self.profile_widths, "prototypes", low=1, below=shapes["widest"] + 1
        )
        shapes.indices("anchors", self.anchors, "prototypes", 2, below=2**31)
        shapes.flags("is_composition", self.is_composition, "prototypes")
        require_whole("the units of its scores", self.units_per_nat, 1, below=2**16)
        require((self.background > 0).all(), "a letter has no share of the background")
        require(not self.both_strands or len(self.letters) == 4, "only bases have two strands")

    def check_reader(self, reader: Reader) -> None:
        is_known = isinstance(reader, TokenReader) and len(self.codes) <= len(reader.vocabulary)
        require(is_known, "its letters are not in the vocabulary")

    def read(self, strings: Strings) -> Strings:
        return as_codes(strings, self.codes)

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        table = rounded(self.table(), self.units_per_nat)
        own, strings = self.own_scores(table), Strings.of(cases)
        layout = table, self.profile_widths, self.anchors, self.both_strands, self.units_per_nat
        for chunk in in_chunks(len(rows), _NUMBERS_PER_CHUNK // len(self)):
            best = best_windows(self.read(strings.take(rows[chunk])), *layout)
            distances = np.maximum(own - best.scores, 0)
            is_reverse = best.is_reverse if self.both_strands else None
            yield chunk, Found(distances, best.starts, self.profile_widths, is_reverse)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        return places_by_slices(self, cases, radii, self.profile_widths, anchors=self.anchors)

    def table(self) -> np.ndarray:
        """``(prototypes, widest, codes)``, with zeros beyond each one's width."""
        is_inside = np.arange(self.scores.shape[1]) < self.profile_widths[:, None]
        return with_neutral(self.scores.astype(np.float64), self.background) * is_inside[:, :, None]

    def own_scores(self, table: np.ndarray) -> np.ndarray:
        """The score of each prototype's own segment."""
        return np.take_along_axis(table, self.residues[:, :, None], 2).sum(axis=(1, 2))

    def branches(self) -> np.ndarray:
        return np.unique(self.profile_widths, return_inverse=True)[1]

    def describe_all(self) -> State:
        background = dict(zip(self.letters, self.background.tolist(), strict=True))
        return {"both_strands": self.both_strands, "background": background}

    def describe(self, reader: Reader) -> list[State]:
        scores = self.scores.astype(np.float64)
        profiles = special.softmax(scores + np.log(self.background.astype(np.float64)), axis=2)
        anchors = map(tuple, self.anchors.tolist())
        return [
            {
                "kind": "composition" if self.is_composition[j] else "pattern",
                "vector": scores[j, :width].ravel(),
                "profile": pd.DataFrame(profiles[j, :width], columns=list(self.letters)),
                "anchor": None if anchor == ANYWHERE else anchor,
            }
            for j, (width, anchor) in enumerate(zip(self.profile_widths, anchors, strict=True))
        ]

    def keeping(self, is_kept: np.ndarray) -> Self:
        return self.changed(**{name: getattr(self, name)[is_kept] for name in _PER_PROTOTYPE})

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """Its profile expects the segment's own letters, and their usual substitutions."""
        case = self.read(Strings.of(data.cases).take(np.array([segment.case])))
        codes = case.symbols[segment.start : segment.stop]
        extra = max(len(codes) - self.scores.shape[1], 0)
        scores = np.pad(self.scores, ((0, 1), (0, extra), (0, 0)))
        residues = np.pad(self.residues, ((0, 1), (0, extra)))
        expected = seed_scores(codes, self.substitutions, self.background)
        scores[-1, : len(codes)] = rounded(expected, self.units_per_nat)
        residues[-1, : len(codes)] = codes
        return self.changed(
            scores=scores,
            residues=residues,
            profile_widths=np.append(self.profile_widths, len(codes)),
            anchors=np.vstack([self.anchors, ANYWHERE]),
            is_composition=np.append(self.is_composition, False),
        )


def as_codes(strings: Strings, codes: np.ndarray) -> Strings:
    """Token numbers as codes. Tokens that were added to the vocabulary later are neutral."""
    known = np.append(codes, np.int32(NEUTRAL))
    return strings._replace(symbols=known.take(strings.symbols, mode="clip"))
