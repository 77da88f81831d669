"""A transducer's explanation: what each step read and wrote."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.automata.transducer_text import (
    describe_transduction,
    step_rows,
    transduction_headline,
)
from protoseq.display.parts.wording import cautions
from protoseq.explanations.cases import Case, case_at
from protoseq.explanations.surprises import Surprises
from protoseq.sequences.tokens.cases import TokenCases


@dataclass(frozen=True, eq=False, repr=False)
class Transduction(Surprises):
    """One case's way through a transducer. ``written`` and then ``flushed`` make the prediction.

    Attributes
    ----------
    symbols : tuple
        The transducer's symbol for each step.
    states : ndarray of shape (n_steps + 1,)
        The start state, then the state after each step.
    written : tuple of tuples
        The tokens that each step wrote. They may be for an earlier symbol, which had to wait.
    flushed : tuple
        The tokens written at the end of the input.
    case : Case
        The input.
    automaton : Transducer
    """

    symbols: tuple[Hashable, ...]
    states: np.ndarray
    written: tuple[tuple[Hashable, ...], ...]
    flushed: tuple[Hashable, ...]
    case: Case
    automaton: Any

    @property
    def prediction(self) -> list[Hashable]:
        """The whole output."""
        return [token for output in (*self.written, self.flushed) for token in output]

    def to_frame(self) -> pd.DataFrame:
        """One row per step, with the state after it, and a last row for the end of the input."""
        return pd.DataFrame(
            {
                "step": np.arange(len(self.states)),
                "read": pd.Series([*self.case.values, None], dtype=object),
                "state": np.append(self.states[1:], self.states[-1]),
                "written": [*self.written, self.flushed],
                "is_unknown": np.append(self.is_unknown, False),
                "is_new_edge": np.append(self.is_new_edge, False),
            }
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw what each step read above what it wrote, and return the matplotlib axes."""
        from protoseq.display.automata.path_plot import plot_transduction

        return plot_transduction(self, ax)

    def plot_path(self, ax: Any = None) -> Any:
        """Draw the transducer with this case's path marked, and return the axes."""
        return self.automaton.plot(ax, path=self.states)

    def to_html(self) -> str:
        """The steps as an HTML fragment that needs no other file."""
        from protoseq.display.parts.html import fragment, heading, safe, table

        rows = [list(map(safe, row)) for row in step_rows(self)]
        top = heading(transduction_headline(self), cautions(self))
        return fragment(top, table(rows, ["Read", "States", "Wrote"]))

    def __repr__(self) -> str:
        return describe_transduction(self)

    def _repr_html_(self) -> str:
        return self.to_html()


@dataclass(frozen=True)
class TransductionTable:
    """Many cases, from which one case's record is read."""

    cases: TokenCases
    transducer: Any

    def __call__(self, row: int) -> Transduction:
        symbols = tuple(self.transducer.alphabet[number] for number in self.cases.numbers_of(row))
        states, written = [0], []
        for symbol in symbols:
            state, output = self.transducer.step(states[-1], symbol)
            states.append(state)
            written.append(output)
        flushed, case = self.transducer.flush(states[-1]), case_at(self.cases, row)
        return Transduction(
            symbols, np.array(states), tuple(written), flushed, case, self.transducer
        )
