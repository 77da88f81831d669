"""Labelled training strings, and how well a transition table explains them."""

import numpy as np
from scipy.special import entr, gammaln

from protoseq.automata.reduction import number_rows, reachable, restrict
from protoseq.automata.walking import Strings, last_states

# The Dirichlet prior on where one symbol's edges lead. Small values favour few targets.
PRIOR = 0.3
# Labels tend to be clean or plainly noisy, so the first few errors cost this much more.
_FIRST_ERRORS_COST = 20.0


class Sample:
    """Strings with one label and weight each, or with one for each step."""

    def __init__(
        self, strings: Strings, labels: np.ndarray, weights: np.ndarray, per_step: bool
    ) -> None:
        if labels.ndim == 2:
            labels = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        self.strings, self.labels, self.weights, self.per_step = strings, labels, weights, per_step
        self.strictness = 1.0
        self.n_labels = int(labels.max(initial=0)) + 1
        self.rounds = [
            (rows, places, strings.symbols[places].astype(np.intp))
            for rows, places in strings.rounds()
        ]

    def visited(self, table: np.ndarray) -> np.ndarray:
        """The state after each step, from state 0."""
        width = table.shape[1]
        row_starts = table.ravel().astype(np.intp) * width
        visited = np.empty(len(self.strings.symbols), dtype=np.intp)
        states = np.zeros(len(self.strings.lengths), dtype=np.intp)
        for _, places, symbols in self.rounds:
            visited[places] = states = row_starts.take(states[: len(symbols)] + symbols)
        return visited // width

    def label_counts(self, visited: np.ndarray, n_states: int) -> np.ndarray:
        """The weight of each label in each state, ``(n_states, n_labels)``."""
        states = visited if self.per_step else last_states(visited, 0, self.strings)
        cells = states * self.n_labels + self.labels
        return np.bincount(cells, self.weights, n_states * self.n_labels).reshape(n_states, -1)

    def errors(self, table: np.ndarray) -> float:
        """The weight that is wrong when each state takes its commonest label."""
        counts = self.label_counts(self.visited(table), len(table))
        return float(counts.sum() - counts.max(axis=1).sum())

    def error_cost(self, errors: np.ndarray | float) -> np.ndarray:
        """Nats to say which labels are wrong, and what they should be."""
        total = max(self.weights.sum(), 1e-9)
        rate = np.clip(errors / total, 0, 1 - 1 / max(self.n_labels, 2))
        nats = total * (entr(rate) + entr(1 - rate) + rate * np.log(max(self.n_labels - 1, 1)))
        return self.strictness * nats + _FIRST_ERRORS_COST * np.log1p(rate * total)

    def description_length(self, table: np.ndarray) -> float:
        """Nats for the table and its labels, plus nats for its mistakes."""
        table = restrict(table, reachable(table, 0))
        label_cost = len(table) * np.log(max(self.n_labels, 2))
        return float(table_cost(table) + label_cost + self.error_cost(self.errors(table)))

    def errors_after_jump(self, table: np.ndarray, state_labels: np.ndarray) -> np.ndarray:
        """``(steps, states)``: a string's errors from each step on, had it led to each state."""
        is_wrong = (state_labels != np.arange(self.n_labels)[:, None]).astype(np.float32)
        wrong = is_wrong[self.labels] * self.weights[:, None].astype(np.float32)
        result = np.empty((len(self.strings.symbols), len(table)), dtype=np.float32)
        later = result[:0]
        for rows, places, symbols in reversed(self.rounds):
            here = wrong[places] if self.per_step else wrong[rows]
            here[: len(later)] = later + here[: len(later)] if self.per_step else later
            result[places] = here
            later = np.take_along_axis(here, table.T[symbols], axis=1)
        return result


def symbol_classes(table: np.ndarray) -> np.ndarray:
    """Number the symbols so that those with the same edges share a number."""
    return number_rows(table.T)


def target_codes(columns: np.ndarray) -> np.ndarray:
    """Each edge's target, with "stays where it is" as one more target."""
    return np.where(columns == np.arange(len(columns))[:, None], len(columns), columns)


def target_counts(columns: np.ndarray) -> np.ndarray:
    """``(columns, states + 1)``: how many of a column's edges have each target code."""
    n_states, n_columns = columns.shape
    cells = target_codes(columns) + (n_states + 1) * np.arange(n_columns)
    return np.bincount(cells.ravel(), minlength=n_columns * (n_states + 1)).reshape(n_columns, -1)


def table_cost(table: np.ndarray) -> float:
    """Nats to name each symbol's class, and then each class's edges with an adaptive code."""
    classes = symbol_classes(table)
    _, firsts, sizes = np.unique(classes, return_index=True, return_counts=True)
    counts = target_counts(table[:, firsts])
    mass = PRIOR * counts.shape[1]
    edges = len(firsts) * (gammaln(len(table) + mass) - gammaln(mass))
    edges -= (gammaln(counts + PRIOR) - gammaln(PRIOR)).sum()
    return float(edges + len(classes) * entr(sizes / len(classes)).sum())
