"""Clauses compared by their cosine under a sentence model, with exact words beside them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from protoseq.explanations.match_sum import Details
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Places
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.scnpro.encoders.phrases.sparse import SparseMatcher
from protoseq.scnpro.encoders.sentences.clauses import Clauses, clauses_of
from protoseq.scnpro.encoders.sentences.sentence_model import sentence_model
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import Shapes, State, require, require_whole
from protoseq.training.batches import in_chunks

_CLAUSES_PER_PRODUCT = 1_024
# Cosines that differ by less are equal but for rounding.
_TIE = 1e-6
# From this cosine, two clauses are the same.
COPY = 0.9999


@dataclass(frozen=True, eq=False, repr=False)
class SentenceMatcher(SparseMatcher):
    """A clause's distance is one less its cosine. It counts only for its ``nearest`` prototypes.

    The other prototypes are words and phrases, which ``words`` matches as it would on its own.
    """

    kind, needs_torch, stiffness = "sentences", True, 5.0
    model: str  # the sentence model's name or folder
    fingerprint: np.ndarray  # its vectors for some fixed texts
    longest: int  # the most tokens in a clause
    whole_up_to: int  # the most clauses in a text that is also read whole
    nearest: int
    is_clause: np.ndarray  # for each prototype
    vectors: np.ndarray  # of those that are clauses
    words: State  # the stored form of the others
    unfamiliar_share: float  # of training cases, from which ``calibrated`` sets the next
    familiar_distance: float = 2.0
    device: str = field(default="cpu", metadata={"is_stored": False})

    def __len__(self) -> int:
        return len(self.is_clause)

    def check(self) -> None:
        shapes = Shapes()
        shapes.flags("is_clause", self.is_clause, None)
        shapes.floats("vectors", self.vectors, int(self.is_clause.sum()), "dim")
        shapes.floats("fingerprint", self.fingerprint, None, "dim")
        for name in ("longest", "whole_up_to", "nearest"):
            require_whole(name, getattr(self, name), 1)
        require(isinstance(self.model, str), "its sentence model has no name")
        require(0 <= self.unfamiliar_share <= 1, "its share of unfamiliar cases is no share")
        require(len(self.phrases) == (~self.is_clause).sum(), "it has another number of words")

    def check_reader(self, reader: Reader) -> None:
        self.phrases.check_reader(reader)

    def on(self, device: str) -> Self:
        return self.changed(device=device)

    def encoded(self, cases: Cases, rows: np.ndarray) -> tuple[Clauses, np.ndarray]:
        assert isinstance(cases, TokenCases)
        clauses = clauses_of(cases, rows, self.longest, self.whole_up_to)
        model = sentence_model(self.model, self.device, self.fingerprint)
        return clauses, model.encode(clauses.texts)

    def windows(self, cases: Cases, rows: np.ndarray, sources: np.ndarray | None = None) -> Places:
        """Given the row that each clause prototype comes from, no case sees its own."""
        (clauses, vectors), words = self.encoded(cases, rows), self.phrases.windows(cases, rows)
        parts = [words._replace(prototypes=np.flatnonzero(~self.is_clause)[words.prototypes])]
        for chunk in in_chunks(len(vectors), _CLAUSES_PER_PRODUCT) if len(self.vectors) else ():
            cosines = vectors[chunk] @ self.vectors.T
            if sources is not None:
                cosines[rows[clauses.owners[chunk], None] == sources] = -np.inf
            rank = min(self.nearest, len(self.vectors))
            least = np.maximum(np.partition(cosines, -rank)[:, [-rank]], -1)
            found, nearest = np.nonzero(cosines >= least - _TIE)
            found, prototypes = chunk[found], np.flatnonzero(self.is_clause)[nearest]
            # This is one less the cosine, but keeps its precision near zero.
            gaps = np.square(vectors[found] - self.vectors[nearest], dtype=float).sum(axis=1) / 2
            owners, starts, stops = (column[found] for column in clauses[:3])
            parts.append(Places(owners, prototypes, starts, stops, gaps, np.zeros(len(gaps), bool)))
        return Places.together(parts)

    def idle_widths(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        """A clause prototype that does not match is given the case's first clause."""
        assert isinstance(cases, TokenCases)
        clauses = clauses_of(cases, rows, self.longest, whole_up_to=1)
        widths, is_first = np.zeros((len(rows), len(self)), np.int32), clauses.starts == 0
        widths[clauses.owners[is_first]] = clauses.stops[is_first, None]
        widths[:, ~self.is_clause] = self.phrases.widths
        return widths

    def doubts(self, cases: Cases) -> np.ndarray:
        distances = self._nearest_distances(cases, np.arange(len(cases)), is_training=False)
        doubts = np.full(len(cases), None)
        doubts[distances > self.familiar_distance] = "none of its clauses is close to a prototype"
        doubts[cases.lengths == 0] = "it is empty"
        return doubts

    def calibrated(self, cases: Cases, rows: np.ndarray) -> Self:
        distances = self._nearest_distances(cases, rows[cases.lengths[rows] > 0], is_training=True)
        limit = np.quantile(distances, 1 - self.unfamiliar_share, method="higher")
        return self.changed(familiar_distance=float(limit))

    def branches(self) -> np.ndarray:
        branches = np.zeros(len(self), np.int64)
        branches[~self.is_clause] = self.phrases.branches() + self.is_clause.any()
        return branches

    def describe(self, reader: Reader) -> list[State]:
        clauses = ({"vector": vector} for vector in self.vectors.astype(np.float64))
        words = iter(self.phrases.describe(reader))
        return [next(clauses if is_clause else words) for is_clause in self.is_clause]

    def details(
        self, cases: Cases, row: int, prototypes: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> Details:
        own = ~self.is_clause[prototypes]
        return self.phrases.details(cases, row, prototypes[own], starts[own], stops[own])

    def keeping(self, is_kept: np.ndarray) -> Self:
        return self.changed(
            is_clause=self.is_clause[is_kept],
            vectors=self.vectors[is_kept[self.is_clause]],
            words=self.phrases.keeping(is_kept[~self.is_clause]).to_state(),
        )

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """A whole clause is matched by its meaning, and any other segment word by word."""
        clauses, vectors = self.encoded(data.cases, np.array([segment.case]))
        vector = vectors[(clauses.starts == segment.start) & (clauses.stops == segment.stop)]
        words = self.phrases if len(vector) else self.phrases.adding(data, segment, rng)
        return self.changed(
            is_clause=np.append(self.is_clause, len(vector) > 0),
            vectors=np.vstack([self.vectors, vector]),
            words=words.to_state(),
        )

    def vetoing(self, vetoes: list[tuple[int | None, Any]], reader: Reader) -> Self:
        for number, _ in vetoes:
            if number is not None and self.is_clause[number]:
                raise ValueError(f"veto names prototype {number}, which is a clause. Use drop.")
        words = self.phrases.vetoing(vetoes, reader, np.flatnonzero(~self.is_clause))
        return self.changed(words=words.to_state())

    @cached_property
    def phrases(self) -> PhraseMatcher:
        return PhraseMatcher.from_state(self.words)

    def _nearest_distances(self, cases: Cases, rows: np.ndarray, is_training: bool) -> np.ndarray:
        """From each case to a clause prototype. A training case skips those that it holds."""
        clauses, vectors = self.encoded(cases, rows)
        highest, bounds = np.empty(len(rows)), clauses.owners.searchsorted(range(len(rows) + 1))
        for chunk in self.chunks(len(rows)):
            first = bounds[chunk[0]]
            cosines = vectors[first : bounds[chunk[-1] + 1]] @ self.vectors.T
            for case in chunk:
                best = cosines[bounds[case] - first : bounds[case + 1] - first].max(0, initial=-1)
                highest[case] = best[best < COPY if is_training else ...].max(initial=-1)
        return 1 - highest
