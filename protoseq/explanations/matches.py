"""SCNPro's explanation: where each prototype matched, and what that was worth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.wording import describe_matches
from protoseq.explanations.cases import Case, case_at, written
from protoseq.explanations.prototypes import Prototypes
from protoseq.explanations.records import Record, plain, read_only
from protoseq.sequences.reader import Cases


@dataclass(frozen=True, eq=False, repr=False)
class Match(Record):
    """The segment of a case that is most like one prototype.

    Attributes
    ----------
    prototype : int
        An index into ``prototypes_``.
    start, stop : int
        The segment's place, in steps or tokens.
    similarity : float
        From 0 to 1. It depends on the segment alone.
    contribution : ndarray of shape (n_classes,)
        The similarity times the prototype's weights: what this match adds to each logit.
    text : str or None
        For strings, the segment as written.
    char_start, char_stop : int or None
        Where ``text`` stands in its string.
    """

    prototype: int
    start: int
    stop: int
    similarity: float
    contribution: np.ndarray
    text: str | None = None
    char_start: int | None = None
    char_stop: int | None = None

    def __repr__(self) -> str:
        text = "" if self.text is None else f", text={self.text!r}"
        return (
            f"Match(prototype={self.prototype}, start={self.start}, stop={self.stop}, "
            f"similarity={self.similarity:.3f}{text})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class MatchExplanation(Record):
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

    @property
    def classes(self) -> np.ndarray:
        """The class of each entry in ``proba``, ``logits`` and a contribution."""
        return self.prototypes.classes

    @cached_property
    def contrast(self) -> tuple[int, int | None]:
        """The columns of the likeliest class and of the runner-up, which multi-label lacks."""
        if isinstance(self.prediction, np.ndarray) or len(self.logits) == 1:
            return int(self.logits.argmax()), None
        first = int(self.proba.argmax())
        others = np.where(np.arange(len(self.logits)) == first, -np.inf, self.logits)
        return first, int(others.argmax())

    @cached_property
    def evidence(self) -> np.ndarray:
        """For each of ``matches``, its contribution to the prediction less the runner-up's."""
        return read_only(self._evidence_by_prototype()[self._order])

    @cached_property
    def matches(self) -> tuple[Match, ...]:
        """One :class:`Match` per prototype, the strongest evidence first."""
        contributions = self._contributions()
        starts, stops = self._starts.tolist(), self._stops.tolist()
        return tuple(
            Match(
                j,
                starts[j],
                stops[j],
                float(self._similarities[j]),
                contributions[j],
                **written(self.case, starts[j], stops[j]),
            )
            for j in self._order.tolist()
        )

    def to_frame(self) -> pd.DataFrame:
        """One row per match, with a ``contribution_<class>`` column for each class."""
        order = self._order
        columns: dict[str, Any] = {
            "prototype": order,
            "label": [self.prototypes[j].label for j in order],
            "start": self._starts[order],
            "stop": self._stops[order],
            "similarity": self._similarities[order],
            "evidence": self.evidence,
        }
        if self.case.text is not None:
            columns["text"] = [match.text for match in self.matches]
            columns["prototype_text"] = [self.prototypes[j].text for j in order]
        for name, column in zip(self.classes, self._contributions()[order].T, strict=True):
            columns[f"contribution_{name}"] = column
        return pd.DataFrame(columns)

    def plot(
        self,
        ax: Any = None,
        *,
        top: int = 3,
        channel_names: Any = None,
        sampling_rate: float | None = None,
    ) -> Any:
        """Draw the input with its top matches, each beside its prototype, and the sum.

        Parameters
        ----------
        ax : matplotlib axes, default=None
            Where to draw. By default, on a new figure.
        top : int, default=3
            Matches to show for the prediction. The strongest one against it is added.
        channel_names : list of str, default=None
            By default, the columns of the input's frames.
        sampling_rate : float, default=None
            Steps per second, to show time in seconds.

        Returns
        -------
        matplotlib axes
        """
        from protoseq.display.match_plot import plot_matches

        return plot_matches(self, ax, top, channel_names, sampling_rate)

    def to_html(self, *, top: int = 3) -> str:
        """The same view as ``plot``, as an HTML fragment that needs no other file."""
        from protoseq.display.html_records import matches_html

        return matches_html(self, top)

    def __repr__(self) -> str:
        return describe_matches(self)

    def _repr_html_(self) -> str:
        return self.to_html()

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(-self._evidence_by_prototype(), kind="stable")

    def _contributions(self) -> np.ndarray:
        return self._similarities[:, None] * self.prototypes.weights

    def _evidence_by_prototype(self) -> np.ndarray:
        (first, second), contributions = self.contrast, self._contributions()
        return contributions[:, first] - (0 if second is None else contributions[:, second])


@dataclass(frozen=True)
class MatchTable:
    """The matches of many cases, from which one case's record is read."""

    cases: Cases
    prototypes: Prototypes
    intercept: np.ndarray
    predictions: np.ndarray
    proba: np.ndarray
    logits: np.ndarray
    similarities: np.ndarray
    starts: np.ndarray
    widths: np.ndarray

    def __call__(self, row: int) -> MatchExplanation:
        starts = self.starts[row].astype(np.int64)
        return MatchExplanation(
            plain(self.predictions[row]),
            self.proba[row],
            self.logits[row],
            self.intercept,
            case_at(self.cases, row),
            self.prototypes,
            self.similarities[row],
            starts,
            np.minimum(starts + self.widths, self.cases.lengths[row]),
        )
