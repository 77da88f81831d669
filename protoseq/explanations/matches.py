"""SCNPro's explanation: where each prototype matched, and what that was worth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from protoseq.display.parts.wording import Contrast, margin
from protoseq.explanations.cases import Case
from protoseq.explanations.match_sum import Details, Match, Matches, MatchSum, SideColumns
from protoseq.explanations.prototypes import Prototypes
from protoseq.explanations.records import plain, read_only

# Older pickles look for ``Match`` and ``SideColumns`` here.
__all__ = ["Match", "MatchExplanation", "MatchTable", "SideColumns"]


@dataclass(frozen=True, eq=False, repr=False)
class MatchExplanation(MatchSum):
    """Why SCNPro gave one case its label. The contributions plus ``intercept`` are the logits.

    Attributes
    ----------
    prediction
        The label, or a 0/1 row for multi-label.
    proba, logits, intercept : ndarray of shape (n_classes,)
    case : Case
        The input.
    prototypes : Prototypes
    """

    prediction: Any
    proba: np.ndarray
    logits: np.ndarray
    intercept: np.ndarray
    case: Case
    prototypes: Prototypes
    _similarities: np.ndarray
    _starts: np.ndarray
    _stops: np.ndarray
    _is_reverse: np.ndarray | None = None
    _side: SideColumns | None = None
    _details: Details | None = None

    @property
    def classes(self) -> np.ndarray:
        """The class of each entry in ``proba``, ``logits`` and a contribution."""
        return self.prototypes.classes

    @cached_property
    def contrast(self) -> tuple[int, int | None]:
        """The columns of the predicted class and of the runner-up, which multi-label lacks."""
        if isinstance(self.prediction, np.ndarray) or len(self.logits) == 1:
            return int(self.logits.argmax()), None
        first = int(self._predicted_column(self.proba))
        others = np.where(np.arange(len(self.logits)) == first, -np.inf, self.logits)
        return first, int(others.argmax())

    @cached_property
    def baseline(self) -> np.ndarray:
        """The logits of a case that matches nothing."""
        return read_only(self.prototypes._floors @ self.prototypes.weights + self.intercept)

    def _margin(self, by_class: np.ndarray, contrast: Contrast) -> Any:
        return margin(by_class, contrast)

    def _contribution_columns(self, contributions: np.ndarray) -> dict[str, np.ndarray]:
        names = (f"contribution_{name}" for name in self.classes)
        return dict(zip(names, contributions.T, strict=True))


@dataclass(frozen=True)
class MatchTable(Matches):
    """A classifier's matches, with its answers."""

    intercept: np.ndarray
    predictions: np.ndarray
    proba: np.ndarray
    logits: np.ndarray

    def __call__(self, row: int) -> MatchExplanation:
        outcome = (plain(self.predictions[row]), self.proba[row], self.logits[row], self.intercept)
        return MatchExplanation(*outcome, **self._fields(row))
