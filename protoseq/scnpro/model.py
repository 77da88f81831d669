"""A fitted SCNPro model, between its stored form and its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from protoseq.estimator.classifier import warn_if_no_better_than_majority
from protoseq.objectives import objective_for
from protoseq.scnpro.encoders.base import Found, Matcher
from protoseq.scnpro.encoders.registry import MATCHERS
from protoseq.scnpro.head import Terms
from protoseq.scnpro.network import PrototypeNetwork
from protoseq.sequences.reader import Cases
from protoseq.sequences.targets.labels import Targets
from protoseq.state import State
from protoseq.training.batches import balanced_sample

_CASES_TO_SURVEY = 100_000


@dataclass(frozen=True)
class Model:
    network: State
    prototypes: list[State]  # what each holds, where it comes from, its support and precision
    device: str = "cpu"

    def to_state(self) -> State:
        return {"network": self.network, "prototypes": self.prototypes}

    @property
    def kind(self) -> type[Matcher]:
        return MATCHERS[self.network["kind"]]

    @property
    def labels(self) -> np.ndarray:
        return self.network["head"]["labels"]

    @cached_property
    def terms(self) -> Terms:
        return self._predictor.head.terms()

    @property
    def matcher(self) -> Matcher:
        return self._predictor.matcher

    def build(self) -> PrototypeNetwork:
        return PrototypeNetwork(self.kind, self.network).to(self.device)

    def scan(
        self, cases: Cases, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Found]]:
        """For each chunk: its positions in ``rows``, its similarities and its matches."""
        floors = self.terms.floors
        for chunk, found in self.matcher.scan(cases, rows):
            strengths = self._predictor.head.strengths(found.distances.astype(np.float64))
            yield chunk, np.minimum(floors + (1 - floors) * strengths, 1), found

    def similarities(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        table = np.empty((len(rows), len(self.prototypes)))
        for chunk, similarities, _ in self.scan(cases, rows):
            table[chunk] = similarities
        return table

    def logits(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        logits = np.empty((len(rows), len(self.terms.intercept)))
        for chunk, similarities, _ in self.scan(cases, rows):
            logits[chunk] = self.logits_of(similarities)
        return logits

    def logits_of(self, similarities: np.ndarray) -> np.ndarray:
        return similarities @ self.terms.coef.T + self.terms.intercept

    def surveyed(self, cases: Cases, targets: Targets, rng: np.random.Generator) -> "Model":
        """With each prototype's support and precision. It warns if the model learned nothing."""
        weighted = np.flatnonzero(targets.weights)
        rows, stands_for = balanced_sample(weighted, targets.strata(), _CASES_TO_SURVEY, rng)
        logits = np.empty((len(rows), len(targets.classes)))
        matched, own = np.zeros((2, len(self.prototypes)))
        for chunk, similarities, _ in self.scan(cases, rows):
            logits[chunk], is_match = self.logits_of(similarities), similarities > self.terms.floors
            matched += stands_for[chunk] @ is_match
            own += stands_for[chunk] @ (is_match & targets.indicator(rows[chunk])[:, self.labels])
        proba = objective_for(targets.is_multilabel).response(logits)
        warn_if_no_better_than_majority(proba, targets, rows, targets.weights[rows] * stands_for)
        sizes = (stands_for @ targets.indicator(rows))[self.labels]
        shares = zip(
            (own / np.maximum(sizes, 1)).tolist(),
            (own / np.maximum(matched, 1)).tolist(),
            strict=True,
        )
        prototypes = [
            fields | {"support": support, "precision": precision}
            for fields, (support, precision) in zip(self.prototypes, shares, strict=True)
        ]
        return replace(self, prototypes=prototypes)

    @cached_property
    def _predictor(self) -> PrototypeNetwork:
        network = self.build().requires_grad_(False)
        network.matcher.for_prediction()
        return network
