"""The sequence that ``explain`` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.parts.wording import counted

_CASES_TO_SHOW = 3


@dataclass(frozen=True, eq=False, repr=False)
class Explanations(Sequence[Any]):
    """One explanation per case. A slice, a mask or a list of positions selects several.

    Every number is computed by ``explain``. A case's record is put together when it is read.
    """

    _record_at: Callable[[int], Any]
    _rows: Sequence[int]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Explanations(self._record_at, self._rows[index])
        if hasattr(index, "__len__") and np.ndim(index):
            return Explanations(self._record_at, np.array(self._rows)[index].tolist())
        return self._record_at(self._rows[index])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Explanations) and list(self) == list(other)

    def __repr__(self) -> str:
        shown = [f"[{row}] {self._record_at(row)!r}" for row in self._rows[:_CASES_TO_SHOW]]
        return "\n".join([self._heading(), *shown])

    def to_frame(self) -> pd.DataFrame:
        """The cases' frames, one under the other, with a ``case`` column first."""
        frames = {row: self._record_at(row).to_frame() for row in self._rows}
        if not frames:
            return pd.DataFrame({"case": []})
        return pd.concat(frames, names=["case"]).reset_index("case").reset_index(drop=True)

    def _heading(self) -> str:
        shown = f", the first {_CASES_TO_SHOW} shown" if len(self) > _CASES_TO_SHOW else ""
        return counted(len(self), "explanation") + shown

    def _repr_html_(self) -> str:
        shown = "".join(record.to_html() for record in self[:_CASES_TO_SHOW])
        return f"<p>{self._heading()}</p>{shown}"


@dataclass(frozen=True)
class Doubted:
    """Reads a case's record together with the doubt about that case."""

    record_at: Callable[[int], Any]
    doubts: np.ndarray  # of words, or None for a familiar case

    def __call__(self, row: int) -> Any:
        record, doubt = self.record_at(row), self.doubts[row]
        return record if doubt is None else replace(record, _doubt=doubt)
