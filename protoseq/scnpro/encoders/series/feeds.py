"""Series as the network reads them."""

from dataclasses import dataclass, field, replace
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
    """Some rows of ``cases``. A filter's windows are read for each batch, unless they are held."""

    filters: list[Filter]
    cases: SeriesCases
    rows: np.ndarray
    held: dict[Filter, Windows] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.lengths = self.cases.lengths[self.rows]

    def inputs(self, rows: np.ndarray) -> list[Windows]:
        read = self._read([f for f in self.filters if f not in self.held], rows)
        read |= {f: own._replace(rows=rows.astype(np.int64)) for f, own in self.held.items()}
        return [read[f] for f in self.filters]

    def numbers_per_case(self) -> int:
        values = self.cases.n_channels * int(self.lengths.max())
        return sum(map(self._numbers_per_case, self.filters)) + values

    def keeping(self, numbers: np.ndarray) -> Self:
        """For only these filters. It holds the windows of as many as there is room for."""
        filters = [self.filters[n] for n in numbers]
        by_size = sorted(filters, key=self._numbers_per_case)
        sizes = np.cumsum([self._numbers_per_case(f) for f in by_size])
        sizes += self.cases.n_channels * int(self.lengths.max())
        fitting = by_size[: (sizes * len(self.rows) <= _NUMBERS_TO_HOLD).sum()]
        held = {f: self.held[f] for f in fitting if f in self.held}
        self.held.clear()  # to make the room
        held |= self._read([f for f in fitting if f not in held], np.arange(len(self.rows)))
        return replace(self, filters=filters, held=held)

    def _read(self, filters: list[Filter], rows: np.ndarray) -> dict[Filter, Windows]:
        if not filters:
            return {}
        values, lengths = self.cases.padded(self.rows[rows]).astype(np.float32), self.lengths[rows]
        found = in_threads(lambda f: f.windows(values[:, f.channels], lengths), filters)
        return dict(zip(filters, found, strict=True))

    def _numbers_per_case(self, filter: Filter) -> int:
        count = count_windows(int(self.lengths.max()), filter.width, filter.stride)
        return int(count) * (filter.n_shape + filter.n_latent)
