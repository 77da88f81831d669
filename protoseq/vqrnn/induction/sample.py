"""Labelled strings, and the length of describing them with a transition table."""

from copy import deepcopy
from functools import cached_property
from typing import Self

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.vqrnn.induction.kernels import Walk, added_cost, table_cost, walk_table


class Sample:
    """The state after each step may have two outcomes to predict: a label, and the next symbol.

    Outcomes are numbered with the labels first. -1 is none.
    """

    def __init__(
        self,
        strings: Strings,
        n_symbols: int,
        places: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        """``places`` has the step after which each label is read, or -1 for the start."""
        if labels.ndim == 2:
            labels = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        self.strings = strings._replace(symbols=strings.symbols.astype(np.int32))
        size = len(strings.symbols)
        self.n_symbols, self.n_labels = n_symbols, max(int(labels.max(initial=0)) + 1, 2)
        self.ends = (strings.offsets + strings.lengths - 1)[strings.lengths > 0]
        self.is_last = np.bincount(self.ends, minlength=size) > 0
        self.outcomes, self.weights = np.full((size, 2), -1, np.int32), np.zeros((size, 2))
        self._at_start = self._add(0, places, labels, weights, self.n_labels)

    @cached_property
    def places_of_symbols(self) -> list[np.ndarray]:
        symbols = self.strings.symbols
        bounds = np.cumsum(np.bincount(symbols, minlength=self.n_symbols))
        return np.split(np.argsort(symbols, kind="stable"), bounds[:-1])

    def predicting(self, label: int) -> Self:
        """This sample, with each symbol of one label's strings to be predicted as well."""
        other, (symbols, _, lengths), first = deepcopy(self), self.strings, self.n_labels
        is_chosen = np.repeat(self.outcomes[self.ends, 0] == label, lengths[lengths > 0])
        steps, size = np.flatnonzero(is_chosen), first + self.n_symbols
        places = np.where(self.is_last[steps - 1], -1, steps - 1)
        other._at_start = other._add(1, places, first + symbols[steps], np.ones(len(steps)), size)
        other._at_start[: self.n_labels] = self._at_start
        return other

    def walk(self, table: np.ndarray) -> Walk:
        steps = self.strings.symbols, self.is_last, self.outcomes, self.weights
        before, after, counts = walk_table(_as_table(table), *steps, self._at_start)
        return Walk(*steps, before, after, counts, self.n_labels)

    def outcome_cost(self, table: np.ndarray) -> float:
        counts = self.walk(table).counts
        return added_cost(np.zeros_like(counts), counts, self.n_labels)

    def description_length(self, table: np.ndarray) -> float:
        """Nats for the table, plus nats for the outcomes given the table."""
        return table_cost(_as_table(table)) + self.outcome_cost(table)

    def _add(
        self, kind: int, places: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, size: int
    ) -> np.ndarray:
        """Set outcomes of one kind. Return the weight of those that come before any step."""
        is_step = places >= 0
        self.outcomes[places[is_step], kind] = outcomes[is_step]
        self.weights[places[is_step], kind] = weights[is_step]
        return np.bincount(outcomes[~is_step], weights[~is_step], size).astype(float)


def _as_table(table: np.ndarray) -> np.ndarray:
    """One type and layout, so that each kernel is compiled once."""
    return np.ascontiguousarray(table, dtype=np.int32)
