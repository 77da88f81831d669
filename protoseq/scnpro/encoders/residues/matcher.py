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
    seed_scores,
)
from protoseq.scnpro.encoders.slices import places_by_slices
from protoseq.scnpro.encoders.strings import strings_of
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader, TokenReader
from protoseq.state import Shapes, State, require

_NUMBERS_PER_CHUNK = 2**20
_UNITS_PER_NAT = 4_096
_PER_PROTOTYPE = ("scores", "residues", "profile_widths", "anchors")


@dataclass(frozen=True, eq=False, repr=False)
class ResidueMatcher(Matcher):
    """A window's distance is how far its score falls short of the prototype's own, in nats."""

    kind = "residues"
    letters: tuple[Any, ...]
    codes: np.ndarray  # by token number
    background: np.ndarray
    substitutions: np.ndarray
    both_strands: bool
    rate: float  # the profiles' multiple of the learning rate
    scores: np.ndarray  # (prototypes, widest, letters): log odds against the background
    residues: np.ndarray  # (prototypes, widest): the codes of each one's segment
    profile_widths: np.ndarray
    anchors: np.ndarray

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
        require(not self.both_strands or len(self.letters) == 4, "only bases have two strands")

    def check_reader(self, reader: Reader) -> None:
        is_known = isinstance(reader, TokenReader) and len(self.codes) <= len(reader.vocabulary)
        require(is_known, "its letters are not in the vocabulary")

    def read(self, strings: Strings) -> Strings:
        return as_codes(strings, self.codes)

    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        # Whole multiples of a small unit add up exactly, in any order and so on either strand.
        table = (self.table() * _UNITS_PER_NAT).round()
        own, everything = (
            np.take_along_axis(table, self.residues[:, :, None], 2).sum(axis=(1, 2)),
            strings_of(cases),
        )
        layout = (
            table.astype(np.float32),
            self.widths(),
            self.anchors,
            self.both_strands,
        )
        step = max(1, _NUMBERS_PER_CHUNK // len(own))
        for first in range(0, len(rows), step):
            chunk = np.arange(first, min(first + step, len(rows)))
            best = best_windows(self.read(everything.take(rows[chunk])), *layout)
            distances = np.maximum(own - best.scores, 0) / _UNITS_PER_NAT
            is_reverse = best.is_reverse if self.both_strands else None
            yield chunk, Found(distances, best.starts, self.widths(), is_reverse)

    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        return places_by_slices(self, cases, radii, self.widths(), anchors=self.anchors)

    def table(self, dtype: type = np.float64) -> np.ndarray:
        """``(prototypes, widest, codes)``. The neutral code scores as an average letter."""
        scores: np.ndarray = self.scores.astype(dtype)
        is_inside = np.arange(scores.shape[1]) < self.profile_widths[:, None]
        return np.dstack([scores @ self.background, scores]) * is_inside[:, :, None]

    def widths(self) -> np.ndarray:
        return self.profile_widths

    def describe_all(self) -> State:
        background = dict(zip(self.letters, self.background.tolist(), strict=True))
        return {"both_strands": self.both_strands, "background": background}

    def branches(self) -> np.ndarray:
        return np.unique(self.widths(), return_inverse=True)[1]

    def describe(self, reader: Reader) -> list[State]:
        scores = self.scores.astype(np.float64)
        profiles = special.softmax(scores + np.log(self.background.astype(np.float64)), axis=2)
        return [
            {
                "vector": own[:width].ravel(),
                "profile": pd.DataFrame(profile[:width], columns=list(self.letters)),
                "anchor": None if anchor == ANYWHERE else anchor,
            }
            for own, profile, width, anchor in zip(
                scores, profiles, self.widths(), map(tuple, self.anchors.tolist()), strict=True
            )
        ]

    def keeping(self, is_kept: np.ndarray) -> Self:
        return self.changed(**{name: getattr(self, name)[is_kept] for name in _PER_PROTOTYPE})

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """Its profile expects the segment's own letters, and their usual substitutions."""
        state = self.to_state()
        codes = self.read(strings_of(data.cases).take(np.array([segment.case]))).symbols[
            segment.start : segment.stop
        ]
        extra = max(len(codes) - self.scores.shape[1], 0)
        scores = np.pad(state["scores"], ((0, 1), (0, extra), (0, 0)))
        residues = np.pad(state["residues"], ((0, 1), (0, extra)))
        scores[-1, : len(codes)] = seed_scores(codes, state["substitutions"], state["background"])
        residues[-1, : len(codes)] = codes
        return self.from_state(
            state
            | {
                "scores": scores,
                "residues": residues,
                "profile_widths": np.append(state["profile_widths"], len(codes)),
                "anchors": np.vstack([state["anchors"], ANYWHERE]),
            }
        )


def as_codes(strings: Strings, codes: np.ndarray) -> Strings:
    """Token numbers as codes. Tokens that were added to the vocabulary later are neutral."""
    known = np.append(codes, np.int32(NEUTRAL))
    return strings._replace(symbols=known.take(strings.symbols, mode="clip"))
