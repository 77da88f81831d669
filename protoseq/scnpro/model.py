"""A fitted SCNPro model: a plain value that predicts."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from protoseq.estimator.classifier import warn_if_no_better_than_majority
from protoseq.objectives import Number
from protoseq.scnpro.data import Sample, TrainingData
from protoseq.scnpro.encoders.base import Found, Matcher
from protoseq.scnpro.encoders.registry import matcher_from_state
from protoseq.scnpro.heads.base import Head, Terms
from protoseq.scnpro.heads.dense import DenseHead
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.sequences.reader import Cases, Reader, SeriesReader
from protoseq.sequences.targets.labels import Targets
from protoseq.state import Shapes, State, require, require_whole
from protoseq.training.batches import balanced_sample

_HEADS: dict[str, type[Head]] = {"dense": DenseHead, "radius": RadiusHead}
_CASES_TO_SURVEY = 100_000
_NUMBERS_FOR_HEAD = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    matcher: Matcher
    head: Head
    prototypes: list[State]  # what each holds, where it comes from, its support and precision
    # What a warm start must not bring back: prototypes' values with their labels, and words.
    dropped: tuple[State, ...] = ()
    vetoed: tuple[Any, ...] = ()
    n_fits: int = 1

    def __post_init__(self) -> None:
        is_aligned = len(self.matcher) == len(self.head.labels) == len(self.prototypes)
        require(is_aligned, "its parts have different numbers of prototypes")

    @classmethod
    def from_state(cls, network: State, prototypes: list[State], **history: Any) -> Self:
        head = _HEADS[network["head"]["kind"]].from_state(network["head"])
        return cls(matcher_from_state(network), head, prototypes, **history)

    def to_state(self) -> State:
        history = {"dropped": self.dropped, "vetoed": self.vetoed, "n_fits": self.n_fits}
        return {"network": self.network, "prototypes": self.prototypes, **history}

    @property
    def network(self) -> State:
        """The state from which a net that predicts the same is built."""
        return self.matcher.to_state() | {"head": self.head.to_state()}

    def check_reader(self, reader: Reader) -> None:
        self.matcher.check_reader(reader)
        for fields in self.prototypes:
            for name in ("sample_index", "start", "stop"):
                require_whole(f"a prototype's {name}", fields[name], 0, below=np.inf)
            width = fields["stop"] - fields["start"]
            if isinstance(reader, SeriesReader):
                Shapes().array("a prototype", fields["values"], "f", len(reader.center), width)
            else:
                require(len(fields["values"]) == width, "a prototype does not fill its place")

    def on(self, device: str) -> "Model":
        return replace(self, matcher=self.matcher.on(device))

    @property
    def labels(self) -> np.ndarray:
        return self.head.labels

    @cached_property
    def terms(self) -> Terms:
        return self.head.terms()

    def scan(
        self, cases: Cases, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Found]]:
        """For each chunk: its positions in ``rows``, its similarities and its matches."""
        for chunk, found in self.matcher.scan(cases, rows):
            yield chunk, self.similarities_at(found.distances), found

    def similarities_at(self, distances: np.ndarray, prototypes: Any = ...) -> np.ndarray:
        """``prototypes`` numbers the last axis of ``distances``, if that is not one for each."""
        floors = self.terms.floors[prototypes]
        strengths = self.head.strengths(np.asarray(distances, float), prototypes)
        return np.minimum(floors + (1 - floors) * strengths, 1)

    def similarities(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        table = np.empty((len(rows), len(self.prototypes)))
        for chunk, similarities, _ in self.scan(cases, rows):
            table[chunk] = similarities
        return table

    def logits(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        logits = np.empty((len(rows), len(self.terms.intercept)))
        for chunk, excess in self._excesses(cases, rows):
            logits[chunk] = self._logits_of_excess(excess)
        return logits

    def logits_of(self, similarities: np.ndarray) -> np.ndarray:
        return self._logits_of_excess(sparse.csr_array(similarities - self.terms.floors))

    def _logits_of_excess(self, excess: sparse.csr_array) -> np.ndarray:
        """All logits are added up here, so that ``predict`` and ``explain`` break a tie alike."""
        coef, intercept, floors = self.terms
        return excess @ coef.T + (coef @ floors + intercept)

    def _excesses(
        self, cases: Cases, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
        """For each chunk: its positions in ``rows``, and its similarities less their floors."""
        floors = self.terms.floors
        if (matches := self.matcher.matches(cases, rows)) is None:
            for chunk, similarities, _ in self.scan(cases, rows):
                yield chunk, sparse.csr_array(similarities - floors)
            return
        for chunk, found in matches:
            above = self.similarities_at(found.distances, found.prototypes)
            cells = above - floors[found.prototypes], (found.cases, found.prototypes)
            yield chunk, sparse.csr_array(cells, shape=(len(chunk), len(floors)))

    def keeping(self, is_kept: np.ndarray) -> "Model":
        prototypes = [self.prototypes[j] for j in np.flatnonzero(is_kept)]
        matcher, head = self.matcher.keeping(is_kept), self.head.keeping(is_kept)
        return replace(self, matcher=matcher, head=head, prototypes=prototypes)

    def sample(self, data: TrainingData, rng: np.random.Generator) -> Sample:
        """The rows and targets on which to solve the head: all, or some if they are many."""
        size = int(np.clip(_NUMBERS_FOR_HEAD // len(self.labels), 1_000, 60_000))
        return data.sample(size, rng)

    def with_solved_head(self, data: TrainingData, rng: np.random.Generator) -> "Model":
        rows, targets = self.sample(data, rng)
        distances = self.matcher.distances(data.cases, rows)
        return replace(self, head=self.head.solved(distances, targets, self.matcher))

    def surveyed(self, cases: Cases, targets: Targets, rng: np.random.Generator) -> "Model":
        """With each prototype's support and precision. It warns if the model learned nothing."""
        weighted = np.flatnonzero(targets.weights)
        rows, stands_for = balanced_sample(weighted, targets.strata(), _CASES_TO_SURVEY, rng)
        logits = np.empty((len(rows), len(targets.classes)))
        matched, own = np.zeros((2, len(self.prototypes)))
        for chunk, excess in self._excesses(cases, rows):
            logits[chunk], is_match = self._logits_of_excess(excess), excess > 0
            members = targets.indicator(rows[chunk]).T * stands_for[chunk]
            matched += stands_for[chunk] @ is_match
            own += (members @ is_match)[self.labels, np.arange(len(own))]
        if not isinstance(self.head.objective, Number):
            proba = self.head.objective.response(logits)
            weights = targets.weights[rows] * stands_for
            warn_if_no_better_than_majority(proba, targets, rows, weights)
        if len(np.unique(targets.strata()[rows])) > 1 and np.ptp(logits, axis=0).max() < 1e-6:
            warnings.warn(
                "The prototypes have collapsed: they match every training case alike. Check that "
                "the cases differ, or lower learning_rate.",
                ConvergenceWarning,
                stacklevel=2,
            )
        sizes = (stands_for @ targets.indicator(rows))[self.labels]
        counts = np.column_stack([own, np.maximum(sizes, 1), np.maximum(matched, 1)]).tolist()
        prototypes = [
            fields | {"support": hits / size, "precision": hits / total, "n_sites": round(hits)}
            for fields, (hits, size, total) in zip(self.prototypes, counts, strict=True)
        ]
        return replace(self, matcher=self.matcher.calibrated(cases, rows), prototypes=prototypes)
