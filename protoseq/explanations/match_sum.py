"""A prediction as a sum of matches, whether it is a class or a number."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.matches.text import describe_matches
from protoseq.display.parts.layout import Ruler
from protoseq.display.parts.residues import facing, log_odds
from protoseq.display.parts.wording import Contrast
from protoseq.explanations.base import Explanation
from protoseq.explanations.cases import Case, case_at, written
from protoseq.explanations.prototypes import Prototypes
from protoseq.explanations.records import Record, read_only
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
        From the prototype's floor, where it does not match, to 1. It depends on the segment alone.
    contribution : ndarray of shape (n_classes,)
        The similarity times the prototype's weights: what this match adds to each logit. For a
        regressor, one number.
    text : str or None
        For strings, the segment as written.
    char_start, char_stop : int or None
        Where ``text`` stands in its string.
    strand : {"+", "-"} or None
        None unless the model reads both strands. ``start``, ``stop`` and ``text`` are always on the
        input as written. On "-" it is the segment's reverse complement that is like the prototype.
    read_as : tuple or None
        If a misspelt or unseen word was read as a known one: the word that each token was read as.
    """

    prototype: int
    start: int
    stop: int
    similarity: float
    contribution: np.ndarray
    text: str | None = None
    char_start: int | None = None
    char_stop: int | None = None
    strand: str | None = None
    read_as: tuple[Any, ...] | None = None

    def __repr__(self) -> str:
        text = "" if self.text is None else f", text={self.text!r}"
        strand = "" if self.strand is None else f", strand={self.strand!r}"
        return (
            f"Match(prototype={self.prototype}, start={self.start}, stop={self.stop}, "
            f"similarity={self.similarity:.3f}{text}{strand})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Details(Record):
    """What an encoder can add about one case's cited matches, by the prototype's number."""

    # How a match's evidence is divided: (steps,) or (channels, steps), adding up to 1.
    shares: dict[int, np.ndarray]
    read_as: dict[int, tuple[Any, ...]]

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) if isinstance(other, Details) else NotImplemented


@dataclass(frozen=True, eq=False, repr=False)
class SideColumns(Record):
    """One case's ordinary columns, which a linear model weighs beside its similarities."""

    names: tuple[str, ...]
    values: np.ndarray
    contributions: np.ndarray  # (n_columns, n_classes), or (n_columns,) for a number


class _DetailsOnDemand:
    """Asks the matcher when a view first needs them. A pickle holds its answer, and so no model."""

    def __init__(self, ask: Callable[[], Details]) -> None:
        self.ask = cache(ask)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.ask(), name)

    def __eq__(self, other: object) -> bool:
        return self.ask() == (other.ask() if isinstance(other, _DetailsOnDemand) else other)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Details, (self.shares, self.read_as)


class MatchSum(Explanation, ABC):
    """The matches of one case. A subclass has these fields, and says what they add up to."""

    case: Case
    prototypes: Prototypes
    contrast: Any
    _similarities: np.ndarray
    _starts: np.ndarray
    _stops: np.ndarray
    _is_reverse: np.ndarray | None
    _side: SideColumns | None
    _details: Details | None

    @cached_property
    def evidence(self) -> np.ndarray:
        """For each of ``matches``, its contribution. For a class, that is less the runner-up's."""
        return read_only(self._evidence_by_prototype()[self._order])

    @cached_property
    def matches(self) -> tuple[Match, ...]:
        """One :class:`Match` per prototype, the strongest evidence first."""
        return tuple(map(self._match, self._order.tolist()))

    @cached_property
    def cited(self) -> tuple[Match, ...]:
        """The matches above their floors, by evidence counted from the floor, the strongest first.

        They are the only ones that say anything about this case.
        """
        return tuple(match for match, _ in self._citations(self.contrast))

    @cached_property
    def attribution(self) -> np.ndarray:
        """The evidence at each step or token. With the baseline, it adds up to the prediction.

        For a classifier, that is the margin over the runner-up.

        A cited match's evidence is shared among its steps by what they add to its similarity.
        Where the encoder cannot say that, it is spread evenly.
        """
        return read_only(self._attribution_by_channel(self.contrast).sum(axis=0))

    @property
    def columns(self) -> pd.DataFrame | None:
        """The ordinary columns that a linear model weighs beside the matches, or None.

        Each row has a column's ``value``, its ``evidence``, and its contributions, named as in
        ``to_frame``. They are part of the ``baseline``, and of a classifier's ``intercept``.
        """
        if (side := self._side) is None:
            return None
        cells = {"value": side.values, "evidence": self._margin(side.contributions, self.contrast)}
        cells |= self._contribution_columns(side.contributions)
        return pd.DataFrame(cells, pd.Index(side.names, name="column"))

    def to_frame(self) -> pd.DataFrame:
        """One row per match, with its ``contribution``, or each class's ``contribution_<class>``.

        ``cited_evidence`` is counted from the floor, so it is 0 where a prototype does not match.
        """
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
        columns |= self._contribution_columns(self._contributions()[order])
        columns["floor"] = self.prototypes._floors[order]
        columns["cited_evidence"] = self._evidence_from_floors(self.contrast)[order]
        if self._is_reverse is not None:
            columns["strand"] = np.where(self._is_reverse[order], "-", "+")
        return pd.DataFrame(columns)

    def plot(
        self,
        ax: Any = None,
        *,
        top: int = 3,
        channel_names: Any = None,
        sampling_rate: float | None = None,
    ) -> Any:
        """Draw the input shaded by ``attribution``, its top cited matches, and the sum.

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
        from protoseq.display.matches.plot import plot_matches

        return plot_matches(self, ax, top, channel_names, sampling_rate)

    def to_html(
        self, *, top: int = 3, channel_names: Any = None, sampling_rate: float | None = None
    ) -> str:
        """The same view as ``plot``, as an HTML fragment that needs no other file."""
        from protoseq.display.matches.html import matches_html

        return matches_html(self, top, Ruler(channel_names, sampling_rate))

    def __repr__(self) -> str:
        return describe_matches(self)

    def _repr_html_(self) -> str:
        return self.to_html()

    @cached_property
    def _order(self) -> np.ndarray:
        return self._strongest_first(self._evidence_by_prototype())

    def _strongest_first(self, evidence: np.ndarray) -> np.ndarray:
        return np.argsort(-evidence, kind="stable")

    def _match(self, number: int) -> Match:
        start, stop = int(self._starts[number]), int(self._stops[number])
        similarity = float(self._similarities[number])
        strand = None if self._is_reverse is None else "-" if self._is_reverse[number] else "+"
        contribution = similarity * self.prototypes.weights[number]
        place = written(self.case, start, stop)
        details = None if isinstance(self.case.values, np.ndarray) else self._details
        read_as = None if details is None else details.read_as.get(number)
        return Match(
            number, start, stop, similarity, contribution, **place, strand=strand, read_as=read_as
        )

    def _citations(self, contrast: Contrast) -> list[tuple[Match, float]]:
        """The matches above their floors, each with its evidence in ``contrast``."""
        evidence = self._evidence_from_floors(contrast)
        numbers = np.flatnonzero(self._similarities > self.prototypes._floors)
        numbers = numbers[self._strongest_first(evidence[numbers])]
        return [(self._match(number), float(evidence[number])) for number in numbers.tolist()]

    def _attribution_by_channel(self, contrast: Contrast) -> np.ndarray:
        """``(channels, steps)``, with one row for tokens."""
        values = self.case.values
        total = np.zeros(values.shape if isinstance(values, np.ndarray) else (1, len(values)))
        for match, evidence in self._citations(contrast):
            if evidence:
                shares, read = self._shares(match), self.prototypes[match.prototype].channels
                rows = list(range(len(total)) if read is None or shares.ndim == 2 else read)
                shares = shares if shares.ndim == 2 else shares / len(rows)
                total[rows, match.start : match.stop] += evidence * shares
        return total

    def _shares(self, match: Match) -> np.ndarray:
        """How a match's evidence is divided among its steps, or its channels and steps."""
        if self._details is not None and match.prototype in self._details.shares:
            return self._details.shares[match.prototype]
        prototype, shares = self.prototypes[match.prototype], np.ones(match.stop - match.start)
        if (profile := prototype.profile) is not None:
            letters = facing(self.case.values[match.start : match.stop], match.strand, prototype)
            favour = log_odds(letters, profile).clip(min=0)[:: -1 if match.strand == "-" else 1]
            shares = favour if favour.any() else shares
        return shares / shares.sum()

    def _evidence_from_floors(self, contrast: Contrast) -> np.ndarray:
        above = self._similarities - self.prototypes._floors
        return above * self._margin(self.prototypes.weights, contrast)

    def _contributions(self) -> np.ndarray:
        return (self._similarities * self.prototypes.weights.T).T

    def _evidence_by_prototype(self) -> np.ndarray:
        return self._margin(self._contributions(), self.contrast)

    @abstractmethod
    def _margin(self, by_class: np.ndarray, contrast: Contrast) -> Any:
        """Weights or contributions as evidence."""

    @abstractmethod
    def _contribution_columns(self, contributions: np.ndarray) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True, kw_only=True)
class Matches:
    """The matches of many cases, from which one case's record is read."""

    cases: Cases
    prototypes: Prototypes
    similarities: np.ndarray
    starts: np.ndarray
    widths: np.ndarray  # of each match, or in older pickles of each prototype
    is_reverse: np.ndarray | None = None
    # The matcher's method of that name. A pickle holds its results instead, and so no model.
    details: Callable[..., Details] | list[Details | None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"details": list(map(self._details, range(len(self.cases))))}

    def _fields(self, row: int) -> dict[str, Any]:
        starts, stops = self._spans(row)
        return {
            "case": case_at(self.cases, row),
            "prototypes": self.prototypes,
            "_similarities": self.similarities[row],
            "_starts": starts,
            "_stops": stops,
            "_is_reverse": None if self.is_reverse is None else self.is_reverse[row],
            "_details": self._details(row),
        }

    def _spans(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        starts = self.starts[row].astype(np.int64)
        widths = np.broadcast_to(self.widths, self.starts.shape)[row]
        return starts, np.minimum(starts + widths, self.cases.lengths[row])

    def _details(self, row: int) -> Any:
        if not callable(self.details):
            return None if self.details is None else self.details[row]
        cited = np.flatnonzero(self.similarities[row] > self.prototypes._floors)
        spans = (own[cited] for own in self._spans(row))
        return _DetailsOnDemand(partial(self.details, self.cases, row, cited, *spans))
