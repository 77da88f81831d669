"""A VQ-RNN's explanation: the states that a case visited, and the confidence in each."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.parts.wording import describe_path
from protoseq.explanations.cases import Case, case_at, written
from protoseq.explanations.records import plain, read_only
from protoseq.explanations.surprises import Surprises
from protoseq.sequences.reader import Cases
from protoseq.sequences.targets.labels import decide


@dataclass(frozen=True, eq=False, repr=False)
class PathExplanation(Surprises):
    """The path that one case walked. The last state's probabilities are the prediction's.

    Attributes
    ----------
    prediction
        The label, a 0/1 row for multi-label, or a tagger's label for each step.
    proba : ndarray of shape (n_classes,), or (n_steps, n_classes) for a tagger
    symbols : tuple
        The automaton's symbol for each step. None for an unquantised patch.
    states : ndarray of shape (n_steps + 1,)
        The start state, then the state after each step.
    confidence : ndarray of shape (n_steps + 1, n_classes)
        The class probabilities of those states.
    spans : ndarray of shape (n_steps, 2)
        Each step's ``start, stop`` in the case.
    classes : ndarray of shape (n_classes,)
    case : Case
        The input.
    automaton : Automaton or None
    """

    prediction: Any
    proba: np.ndarray
    symbols: tuple[Hashable, ...]
    states: np.ndarray
    confidence: np.ndarray
    spans: np.ndarray
    classes: np.ndarray
    case: Case
    automaton: Any

    @cached_property
    def shifts(self) -> np.ndarray:
        """How far each step moved the probability of the likeliest class: for a tagger, its own."""
        changes = np.diff(self.confidence, axis=0)
        return read_only(changes[np.arange(len(changes)), self._predicted_column(self.proba)])

    def top_steps(self, count: int = 3) -> np.ndarray:
        """The steps that moved the confidence most, either way, the largest move first."""
        steps = np.argsort(-np.abs(self.shifts), kind="stable")[:count]
        return steps[self.shifts[steps] != 0]

    def _steps_to_show(self, count: int) -> np.ndarray:
        """The top steps, but of those between the same two states only the last.

        Otherwise a loop that is walked often would crowd out the step that decides.
        """
        steps = self.top_steps(len(self.shifts)).tolist()
        lasts = {(self.states[step], self.states[step + 1]): step for step in sorted(steps)}
        shown = set(lasts.values())
        return np.array([step for step in steps if step in shown][:count], dtype=int)

    def to_frame(self) -> pd.DataFrame:
        """One row per step, with the state after it and a ``proba_<class>`` column per class."""
        columns: dict[str, Any] = {
            "step": np.arange(len(self.symbols)),
            "symbol": list(self.symbols),
            "start": self.spans[:, 0],
            "stop": self.spans[:, 1],
            "state": self.states[1:],
            "shift": self.shifts,
        }
        if self.case.text is not None:
            columns["text"] = [written(self.case, *span)["text"] for span in self.spans]
        for name, column in zip(self.classes, self.confidence[1:].T, strict=True):
            columns[f"proba_{name}"] = column
        flags = {"is_unknown": self.is_unknown, "is_new_edge": self.is_new_edge}
        return pd.DataFrame(columns | flags)

    def plot(
        self,
        ax: Any = None,
        *,
        top: int = 3,
        channel_names: Any = None,
        sampling_rate: float | None = None,
    ) -> Any:
        """Draw the confidence along the input.

        Parameters
        ----------
        ax : matplotlib axes, default=None
            Where to draw. By default, on a new figure.
        top : int, default=3
            How many of the steps that moved the confidence most to mark.
        channel_names : list of str, default=None
            By default, the columns of the input's frames.
        sampling_rate : float, default=None
            Steps per second, to show time in seconds.

        Returns
        -------
        matplotlib axes
        """
        from protoseq.display.automata.path_plot import plot_confidence

        return plot_confidence(self, ax, top, channel_names, sampling_rate)

    def plot_path(self, ax: Any = None) -> Any:
        """Draw the automaton with this case's path marked, and return the axes."""
        if self.automaton is None:
            raise ValueError("There is no automaton to draw, since the patches are unquantised.")
        from protoseq.display.automata.plot import plot_automaton

        return plot_automaton(self.automaton, ax, self.states, symbols=self.symbols)

    def to_html(self, *, top: int = 3) -> str:
        """The same view as ``plot``, as an HTML fragment that needs no other file."""
        from protoseq.display.automata.html import path_html

        return path_html(self, top)

    def __repr__(self) -> str:
        return describe_path(self)

    def _repr_html_(self) -> str:
        return self.to_html()


@dataclass(frozen=True)
class PathTable:
    """The paths of many cases end to end, from which one case's record is read."""

    cases: Cases
    offsets: np.ndarray
    lengths: np.ndarray
    columns: np.ndarray  # of the automaton's alphabet, if there is an automaton
    visited: np.ndarray
    patch_size: int
    state_proba: np.ndarray
    classes: np.ndarray
    automaton: Any
    is_multilabel: bool
    is_tagger: bool

    def __call__(self, row: int) -> PathExplanation:
        length = self.lengths[row]
        steps = slice(self.offsets[row], self.offsets[row] + length)
        symbols = (None,) * length
        if self.automaton is not None:
            symbols = tuple(map(self.automaton.alphabet.__getitem__, self.columns[steps].tolist()))
        states = np.concatenate([[0], self.visited[steps]])
        confidence = self.state_proba[states]
        proba = confidence[1:] if self.is_tagger else confidence[-1]
        starts = np.arange(length) * self.patch_size
        stops = np.minimum(starts + self.patch_size, self.cases.lengths[row])
        return PathExplanation(
            plain(decide(proba, self.classes, self.is_multilabel)),
            proba,
            symbols,
            states,
            confidence,
            np.column_stack([starts, stops]),
            self.classes,
            case_at(self.cases, row),
            self.automaton,
        )
