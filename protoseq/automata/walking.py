"""Walk a transition table over many sequences at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

# Few enough that their tokens stay in the processor's cache while they are walked.
_SEQUENCES_PER_BLOCK = 4_096


class Strings(NamedTuple):
    """Sequences end to end. Sequence ``i`` is ``symbols[offsets[i] :][: lengths[i]]``."""

    symbols: np.ndarray
    offsets: np.ndarray
    lengths: np.ndarray

    @classmethod
    def joined(cls, symbols: np.ndarray, lengths: np.ndarray) -> "Strings":
        return cls(symbols, np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def of(cls, cases: Any) -> "Strings":
        """The token numbers of ``TokenCases``."""
        return cls(cases.numbers, cases.offsets, cases.lengths)

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where the steps of ``rows`` stand in ``symbols``, in order."""
        lengths = self.lengths[rows]
        shifts = self.offsets[rows] - (np.cumsum(lengths) - lengths)
        return np.repeat(shifts, lengths) + np.arange(lengths.sum())

    def owners(self) -> np.ndarray:
        """The sequence of each step, if they lie end to end."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def take(self, rows: np.ndarray) -> "Strings":
        return Strings.joined(self.symbols[self.places(rows)], self.lengths[rows])

    def rounds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each step in turn: the sequences that last that long, and that step's places."""
        order = np.argsort(-self.lengths, kind="stable")
        offsets = self.offsets[order]
        for step, count in enumerate(_still_running(self.lengths[order])):
            yield order[:count], offsets[:count] + step


def final_states(transitions: np.ndarray, start: int, strings: Strings) -> np.ndarray:
    """The state in which each sequence ends."""
    cells, width = transitions.ravel(), transitions.shape[1]
    final = np.empty(len(strings.lengths), dtype=np.intp)
    for first in range(0, len(final), _SEQUENCES_PER_BLOCK):
        lengths = strings.lengths[first : first + _SEQUENCES_PER_BLOCK]
        order = np.argsort(-lengths, kind="stable")
        offsets, states = strings.offsets[first + order], np.full(len(order), start, np.intp)
        for step, count in enumerate(_still_running(lengths[order])):
            running = states[:count]
            running *= width
            # Every index is in range, and "clip" skips the check.
            running += strings.symbols[step:].take(offsets[:count], mode="clip")
            running[:] = cells.take(running, mode="clip")
        final[first + order] = states
    return final


def step_states(transitions: np.ndarray, start: int, strings: Strings) -> np.ndarray:
    """The state after each step, aligned with ``strings.symbols``."""
    visited = np.empty(len(strings.symbols), dtype=np.intp)
    states = np.full(len(strings.lengths), start)
    for rows, places in strings.rounds():
        visited[places] = states = transitions[states[: len(rows)], strings.symbols[places]]
    return visited


def states_before(visited: np.ndarray, start: int, strings: Strings) -> np.ndarray:
    """The state before each step, given the state after it."""
    before = np.roll(visited, 1)
    before[strings.offsets[strings.lengths > 0]] = start
    return before


def count_edges(transitions: np.ndarray, visited: np.ndarray, strings: Strings) -> np.ndarray:
    """How often walks from state 0 took each edge, in the smallest type that holds the counts."""
    cells = states_before(visited, 0, strings) * transitions.shape[1] + strings.symbols
    counts = np.bincount(cells, minlength=transitions.size).reshape(transitions.shape)
    return counts.astype(np.min_scalar_type(counts.max()))


def _still_running(descending_lengths: np.ndarray) -> list[int]:
    steps = np.arange(descending_lengths[0] if len(descending_lengths) else 0)
    return np.searchsorted(-descending_lengths, -steps).tolist()
