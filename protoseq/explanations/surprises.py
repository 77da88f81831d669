"""The steps of a path at which an automaton met what training never showed it."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from protoseq.display.parts.wording import shorten
from protoseq.explanations.base import Explanation
from protoseq.explanations.cases import Case
from protoseq.explanations.records import read_only

# Over a larger alphabet most single transitions are new, so all that join two states count as one.
_SMALL_ALPHABET = 100
_STEPS_TO_NAME = 3


class Surprises(Explanation):
    """What the explanations that walk an automaton share."""

    automaton: Any
    symbols: tuple[Hashable, ...]
    states: np.ndarray
    case: Case

    @property
    def is_unknown(self) -> np.ndarray:
        """For each step, whether its token is outside the model's vocabulary."""
        unknown = getattr(self.automaton, "unknown", None)
        flags = [unknown is not None and symbol == unknown for symbol in self.symbols]
        return read_only(np.array(flags, dtype=bool))

    @property
    def is_new_edge(self) -> np.ndarray:
        """For each step, whether it takes, on a known symbol, an edge that training never took."""
        automaton, sources = self.automaton, self.states[:-1]
        if automaton is None:
            return self.is_unknown
        if len(automaton.alphabet) <= _SMALL_ALPHABET:
            uses = automaton.edge_counts[sources, [automaton._columns[s] for s in self.symbols]]
        else:
            pairs, inverse = np.unique([sources, self.states[1:]], axis=1, return_inverse=True)
            totals = [
                automaton.edge_counts[a] @ (automaton.transitions[a] == b) for a, b in pairs.T
            ]
            uses = np.array(totals)[inverse.ravel()]
        return read_only((uses == 0) & ~self.is_unknown)

    def _notes(self) -> list[str]:
        kinds = {
            "Unknown to the model": self.is_unknown,
            "On an edge that training never took": self.is_new_edge,
        }
        return [
            f"{kind}: {self._named(np.flatnonzero(flags))}."
            for kind, flags in kinds.items()
            if flags.any()
        ]

    def _named(self, steps: np.ndarray) -> str:
        is_series = isinstance(self.case.values, np.ndarray)
        names = [
            f"step {step}"
            if is_series
            else f"{shorten(self.case.values[step], 40)!r} at step {step}"
            for step in steps[:_STEPS_TO_NAME]
        ]
        rest = len(steps) - len(names)
        return ", ".join(names) + (f" and {rest} more" if rest else "")
