"""Series as the matcher reads them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.feeds import Feed


@dataclass
class SeriesFeed(Feed):
    """Some rows of ``cases``. Windows are summarised for each batch, unless they are ``held``."""

    matcher: Any  # the module
    cases: SeriesCases
    rows: np.ndarray
    held: dict[int, Windows] | None = None  # by the number of the branch in the first matcher

    def __post_init__(self) -> None:
        self.lengths = self.cases.lengths[self.rows]

    def for_matcher(self, matcher: Any) -> Self:
        """For one that has all or some of this one's branches."""
        return replace(self, matcher=matcher)

    def inputs(self, rows: np.ndarray, training: bool = False) -> list[Windows]:
        if self.held is None:
            values, lengths = self.matcher.values(self.cases, self.rows[rows]), self.lengths[rows]
            return self.matcher.windows(values, lengths, self.matcher.starts(values, lengths))
        return [self.held[branch.number]._replace(rows=rows) for branch in self.matcher.parts]
