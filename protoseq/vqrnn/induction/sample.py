"""Labelled strings, and the length of describing them with a transition table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.vqrnn.induction.kernels import (
    Outcomes,
    Walk,
    count_outcomes,
    counts_cost,
    table_cost,
    walk_table,
)

# Small, because a state tends to have one label, and to be left by few symbols.
_LABEL_PRIOR = 0.1
_SYMBOL_PRIOR = 0.1


@dataclass(frozen=True)
class Sample:
    """Each step may have a label to predict, and a next symbol."""

    strings: Strings
    n_symbols: int
    labels: Outcomes
    following: Outcomes

    @classmethod
    def labelled(
        cls,
        strings: Strings,
        n_symbols: int,
        places: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """``places`` has the step after which each label is read, or -1 for the start."""
        if labels.ndim == 2:
            labels = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        strings = strings._replace(symbols=strings.symbols.astype(np.int32))
        size, n_labels = len(strings.symbols), max(int(labels.max(initial=0)) + 1, 2)
        nothing = _outcomes(size, 1, places[:0], labels[:0], weights[:0], _SYMBOL_PRIOR)
        known = _outcomes(size, n_labels, places, labels, weights, _LABEL_PRIOR)
        return cls(strings, n_symbols, known, nothing)

    @cached_property
    def ends(self) -> np.ndarray:
        """The last step of each string that has one."""
        return (self.strings.offsets + self.strings.lengths - 1)[self.strings.lengths > 0]

    @cached_property
    def places_of_symbols(self) -> list[np.ndarray]:
        symbols = self.strings.symbols
        bounds = np.cumsum(np.bincount(symbols, minlength=self.n_symbols))
        return np.split(np.argsort(symbols, kind="stable"), bounds[:-1])

    def steps_of_label(self, label: int) -> np.ndarray:
        """Whether each step is in a string that ends with ``label``."""
        lengths = self.strings.lengths
        return np.repeat(self.labels.values[self.ends] == label, lengths[lengths > 0])

    def predicting(self, label: int) -> Self:
        """This sample, with each symbol of one label's strings to be predicted as well."""
        steps, before = np.flatnonzero(self.steps_of_label(label)), self._steps_before
        symbols, size = self.strings.symbols, len(self.strings.symbols)
        weights = np.ones(len(steps))
        following = _outcomes(
            size, self.n_symbols, before[steps], symbols[steps], weights, _SYMBOL_PRIOR
        )
        return replace(self, following=following)

    def walk(self, table: np.ndarray) -> Walk:
        symbols, is_last = self.strings.symbols, self._is_last
        before, after = walk_table(_as_table(table), symbols, is_last)
        counts = (count_outcomes(after, own, len(table)) for own in (self.labels, self.following))
        return Walk(symbols, is_last, before, after, *counts)

    def outcome_cost(self, table: np.ndarray) -> float:
        walk = self.walk(table)
        labels = counts_cost(walk.label_counts, self.labels.prior)
        return labels + counts_cost(walk.next_counts, self.following.prior)

    def description_length(self, table: np.ndarray) -> float:
        """Nats for the table, plus nats for the outcomes given the table."""
        return table_cost(_as_table(table)) + self.outcome_cost(table)

    @cached_property
    def _is_last(self) -> np.ndarray:
        return np.bincount(self.ends, minlength=len(self.strings.symbols)) > 0

    @cached_property
    def _steps_before(self) -> np.ndarray:
        return np.where(np.roll(self._is_last, 1), -1, np.arange(len(self._is_last)) - 1)


def _outcomes(
    n_steps: int,
    size: int,
    places: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    prior: float,
) -> Outcomes:
    step_values, step_weights = np.full(n_steps, -1, np.int32), np.zeros(n_steps)
    is_step = places >= 0
    step_values[places[is_step]], step_weights[places[is_step]] = values[is_step], weights[is_step]
    at_start = np.bincount(values[~is_step], weights[~is_step], size).astype(np.float64)
    return Outcomes(step_values, step_weights, at_start, prior)


def _as_table(table: np.ndarray) -> np.ndarray:
    """One type and layout, so that each kernel is compiled once."""
    return np.ascontiguousarray(table, dtype=np.int32)
