"""Shorten a table's description by greedy edits, using training data only.

An edit replaces one state by another, or redirects an edge, which may lead to a new copy of its
old target. What it does to the outcomes is computed exactly. What it does to the table's own cost
is first guessed, and then checked for the best few choices.
"""

import numpy as np

from protoseq.automata.reduction import number_rows, reachable, restrict
from protoseq.vqrnn.induction.kernels import edit_costs, recoding_costs, table_cost
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.tuning import Tuning

# In nats. A guess may be this much too gloomy and still be checked.
_SLACK = 3.0
_MIN_GAIN = 1e-6
# The table ends in two unreachable rows, in which copies of a state are tried.
_SPARE = 2
_MIN_USES_TO_SPLIT = 4
# Trying an edit takes about as long as this many steps of a string.
_EFFORT_PER_EDIT = 8_000


class Search:
    """Edits one table after another. ``effort`` is the work that is left, in steps walked.

    Once that is spent, it only merges states. Unlike seconds, steps give one model.
    """

    _n_edits = 0

    def __init__(self, sample: Sample, max_states: int, effort: float, tuning: Tuning) -> None:
        self.sample, self.max_states, self.effort, self.tuning = sample, max_states, effort, tuning

    def improve(self, table: np.ndarray) -> np.ndarray:
        """Edit until no move pays. The last is slow, and waits until the others are stuck."""
        moves = {
            "merging": self._merge_states,
            "redirecting": lambda: self._redirect_edges(self._groups()),
            "regrouping": lambda: self._redirect_edges(self._grouped_symbols()),
        }
        self._restart_from(table)
        for weight in self.tuning.table_weights:
            self._table_weight, n_edits = weight, -1
            while n_edits < self._n_edits:
                n_edits = self._n_edits
                for number, (name, move) in enumerate(moves.items()):
                    if name not in self.tuning.without and (number < 2 or self._n_edits == n_edits):
                        move()
                        self._restart_from(self._table)
        return self._table[:-_SPARE].copy()

    @property
    def is_spent(self) -> bool:
        return self.effort < 0

    @property
    def _n_states(self) -> int:
        return len(self._table) - _SPARE

    def _merge_states(self) -> None:
        saving = 1.5 * self._table_cost / self._n_states
        uses = np.bincount(self._walk.after, minlength=self._n_states)
        alive = reachable(self._table, 0)
        for state in np.argsort(uses, kind="stable"):
            cells, others = np.flatnonzero(self._table == state), alive[alive != state]
            if state not in alive or not len(others) or not len(cells):
                continue
            # States with the same edges are the safest to merge, so they go first among equals.
            guesses = (self._table[others] != self._table[state]).mean(axis=1) - saving
            places = np.flatnonzero(self._walk.after == state)
            if self._try(places, cells, others, guesses, n_checks=2) is not None:
                alive = reachable(self._table, 0)

    def _redirect_edges(self, groups: list[np.ndarray]) -> None:
        for symbols in groups:
            places = self._places(symbols)
            for state in range(0 if self.is_spent else self._n_states):
                self._redirect(state, symbols, places[self._walk.before[places] == state])

    def _redirect(self, state: int, symbols: np.ndarray, places: np.ndarray) -> None:
        table, n_states = self._table, self._n_states
        old = table[state, symbols[0]]
        guesses = recoding_costs(table[:n_states, symbols[0]].copy(), state)
        if not len(places) and guesses.min() >= 0:
            return
        if n_states < self.max_states and len(places) >= _MIN_USES_TO_SPLIT:
            # One copy leaves by the old loops, and the other keeps them as its own.
            table[-2], table[-1] = table[old], np.where(table[old] == old, n_states + 1, table[old])
            if old == state:
                table[-2, symbols] = n_states
            guesses = np.concatenate([guesses, [self._table_cost / n_states] * _SPARE])
        cells = state * table.shape[1] + symbols
        target = self._try(places, cells, np.arange(len(guesses)), guesses)
        if target is not None and target >= n_states:
            table = self._table
            table[n_states] = table[target]
            self._take(np.vstack([np.where(table == target, n_states, table), table[:1]]))

    def _try(
        self,
        places: np.ndarray,
        cells: np.ndarray,
        targets: np.ndarray,
        guesses: np.ndarray,
        n_checks: int = 1,
    ) -> int | None:
        """Write the best of ``targets`` into ``cells`` if that pays, and return its number."""
        targets = targets.astype(np.int32)
        costs, n_steps = edit_costs(self._table, self._walk, places, cells, targets)
        self.effort -= n_steps + _EFFORT_PER_EDIT
        hopes = costs + self._table_weight * guesses
        for choice in np.argsort(hopes, kind="stable")[:n_checks]:
            if hopes[choice] > _SLACK:
                break
            edited = self._table.copy()
            edited.flat[cells] = targets[choice]
            added = self._table_weight * (table_cost(edited) - self._table_cost)
            if costs[choice] + added < -_MIN_GAIN:
                self._take(edited)
                self._n_edits += 1
                return int(choice)
        return None

    def _restart_from(self, table: np.ndarray) -> None:
        table = restrict(table, reachable(table, 0))
        self._take(np.vstack([table, *[table[:1]] * _SPARE]))

    def _take(self, table: np.ndarray) -> None:
        self._table = np.ascontiguousarray(table, dtype=np.int32)
        self._walk, self._table_cost = self.sample.walk(table), table_cost(self._table)
        self.effort -= len(self._walk.after)

    def _groups(self) -> list[np.ndarray]:
        numbers = number_rows(self._table[:-_SPARE].T)
        return [np.flatnonzero(numbers == number) for number in range(numbers.max() + 1)]

    def _grouped_symbols(self) -> list[np.ndarray]:
        """On its own, each symbol that acts like some other."""
        return [one for group in self._groups() if len(group) > 1 for one in group[:, None]]

    def _places(self, symbols: np.ndarray) -> np.ndarray:
        return np.sort(np.concatenate([self.sample.places_of_symbols[s] for s in symbols]))
