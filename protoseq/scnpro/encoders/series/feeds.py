"""Series as the network reads them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from protoseq.scnpro.encoders.series.filters import Filter
from protoseq.scnpro.encoders.series.threads import in_threads
from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.scnpro.segments import count_windows
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.feeds import Feed

_NUMBERS_TO_HOLD = 100_000_000


@dataclass
class SeriesFeed(Feed):
    """Some rows of ``cases``. Their windows are read for each batch, unless they are ``held``."""

    filters: list[Filter]
    cases: SeriesCases
    rows: np.ndarray
    held: list[Windows] | None = None

    def __post_init__(self) -> None:
        self.lengths = self.cases.lengths[self.rows]

    def inputs(self, rows: np.ndarray, training: bool = False) -> list[Windows]:
        if self.held is not None:
            return [windows._replace(rows=rows.astype(np.int64)) for windows in self.held]
        values = self.cases.padded(self.rows[rows]).astype(np.float32)
        return in_threads(
            lambda f: f.windows(values[:, f.channels], self.lengths[rows]), self.filters
        )

    def numbers_per_case(self) -> int:
        longest = int(self.lengths.max())
        counts = (
            count_windows(longest, f.width, f.stride) * (f.n_shape + f.n_latent)
            for f in self.filters
        )
        return int(sum(counts)) + self.cases.n_channels * longest

    def holding(self) -> Self:
        """The same feed, but faster, if there is room for all its windows."""
        if self.numbers_per_case() * len(self.rows) > _NUMBERS_TO_HOLD:
            return self
        return replace(self, held=self.inputs(np.arange(len(self.rows))))

    def keeping(self, numbers: np.ndarray) -> Self:
        """For only these filters."""
        held = self.held and [self.held[n] for n in numbers]
        return replace(self, filters=[self.filters[n] for n in numbers], held=held)
