"""What the explanations of every model share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.explanations.records import Record


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Record):
    """The fields that are added once a model has explained a case."""

    _doubt: str | None = None  # how the case is unlike the training data
    _remark: str | None = None  # what a wrapper changed
    _decided_column: int | None = None  # of the class that a wrapper predicted

    @property
    def is_unfamiliar(self) -> bool:
        """Whether the case is unlike the training data, so that the prediction deserves doubt."""
        return self._doubt is not None

    def _notes(self) -> list[str]:
        """What the model itself has to add to the cautions."""
        return []

    def _predicted_column(self, proba: np.ndarray) -> Any:
        """The likeliest column of ``proba``, unless a wrapper's threshold chose another."""
        return proba.argmax(axis=-1) if self._decided_column is None else self._decided_column
