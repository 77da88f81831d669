"""A fitted SCNPro model, between its stored form and its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from protoseq.estimator.classifier import warn_if_no_better_than_majority
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Found, Matcher
from protoseq.scnpro.encoders.registry import MATCHERS
from protoseq.scnpro.network import PrototypeNetwork
from protoseq.sequences.reader import Cases
from protoseq.training.batches import balanced_sample
from protoseq.training.losses import probabilities
from protoseq.training.modules import State

_CASES_TO_CHECK = 1_500


@dataclass(frozen=True)
class Model:
    network: State
    prototypes: list[State]  # what each holds, and where it comes from
    device: str = "cpu"

    def to_state(self) -> State:
        return {"network": self.network, "prototypes": self.prototypes}

    @property
    def kind(self) -> type[Matcher]:
        return MATCHERS[self.network.get("kind", "sphere")]

    @property
    def labels(self) -> np.ndarray:
        return self.network["head"]["labels"]

    @cached_property
    def coef(self) -> np.ndarray:
        return self.network["head"]["weights"].astype(np.float64)

    @cached_property
    def intercept(self) -> np.ndarray:
        return self.network["head"]["intercept"].astype(np.float64)

    @cached_property
    def matcher(self) -> Matcher:
        """The matcher that predicts."""
        matcher = self.build().matcher.requires_grad_(False)
        matcher.for_prediction()
        return matcher

    def build(self) -> PrototypeNetwork:
        return PrototypeNetwork(self.kind, self.network).to(self.device)

    def scan(
        self, cases: Cases, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Found]]:
        """For each chunk: its positions in ``rows``, its similarities and its matches."""
        for chunk, found in self.matcher.scan(cases, rows):
            yield chunk, found.closeness, found

    def similarities(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        table = np.empty((len(rows), len(self.prototypes)))
        for chunk, similarities, _ in self.scan(cases, rows):
            table[chunk] = similarities
        return table

    def logits(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        logits = np.empty((len(rows), len(self.coef)))
        for chunk, similarities, _ in self.scan(cases, rows):
            logits[chunk] = similarities @ self.coef.T + self.intercept
        return logits

    def warn_if_useless(self, data: TrainingData, rng: np.random.Generator) -> None:
        targets = data.targets
        rows, stands_for = balanced_sample(data.rows, targets.strata(), _CASES_TO_CHECK, rng)
        proba = probabilities(self.logits(data.cases, rows), targets.is_multilabel)
        warn_if_no_better_than_majority(proba, targets, rows, targets.weights[rows] * stands_for)
