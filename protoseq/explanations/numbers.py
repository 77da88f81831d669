"""A regressor's explanation: a baseline plus matches, in the target's units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.explanations.cases import Case
from protoseq.explanations.match_sum import Details, Matches, MatchSum, SideColumns
from protoseq.explanations.prototypes import Prototypes


@dataclass(frozen=True, eq=False, repr=False)
class NumberExplanation(MatchSum):
    """Why SCNPro predicted one number. The contributions plus ``baseline`` are the prediction.

    Attributes
    ----------
    prediction : float
    baseline : float
        The prediction for a case that matches nothing, which is the regressor's ``intercept_``.
    case : Case
        The input.
    prototypes : Prototypes
    """

    prediction: float
    baseline: float
    case: Case
    prototypes: Prototypes
    _similarities: np.ndarray
    _starts: np.ndarray
    _stops: np.ndarray
    _is_reverse: np.ndarray | None = None
    _side: SideColumns | None = None
    _details: Details | None = None

    # A number has no rival.
    contrast = None

    def _margin(self, by_class: np.ndarray, contrast: Any) -> Any:
        return by_class

    def _strongest_first(self, evidence: np.ndarray) -> np.ndarray:
        return np.argsort(-np.abs(evidence), kind="stable")

    def _contribution_columns(self, contributions: np.ndarray) -> dict[str, np.ndarray]:
        return {"contribution": contributions}


@dataclass(frozen=True)
class NumberTable(Matches):
    """A regressor's matches, with its predictions."""

    intercept: float
    predictions: np.ndarray

    def __call__(self, row: int) -> NumberExplanation:
        return NumberExplanation(self.predictions[row], self.intercept, **self._fields(row))
