"""Find the best table from some starts, by the labels or by one class's strings as well.

A label is one bit for a whole string. If one class is a language, such as the runs of a program,
then each of its symbols also says which state it was read in, and a symbol that never comes
says where the language ends. The table that predicts those symbols is called *tight*.
"""

import numpy as np
from scipy.special import chdtrc

from protoseq.automata.reduction import equivalence_classes, keep_states, reachable, restrict
from protoseq.vqrnn.induction.growth import grow
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.induction.search import Search
from protoseq.vqrnn.induction.starts import last_symbol_table, one_state_table
from protoseq.vqrnn.induction.word_tables import decision_list

# In steps walked, for growing one table.
_EFFORT = 4e7
# A share of wrong labels that is as good as none.
_FEW_ERRORS = 0.01
# Up to this share may be noise, unless a chi-squared test finds it uneven over the states.
_MILD_NOISE, _SIGNIFICANCE = 0.1, 0.01
# The tight table wins with this share of the other's errors.
_CLEARLY_FEWER = 0.75
# Where the labels need no more, the tight table may have this many times the states.
_MAX_GROWTH = 4
_TINY = 1e-9


class Inducer:
    """Keeps the best table of each kind. ``table`` is the better of the two."""

    def __init__(self, sample: Sample, max_states: int, rng: np.random.Generator) -> None:
        self.sample, self.max_states, self.rng = sample, max_states, rng
        self.table = self._plain = one_state_table(sample.n_symbols)
        self._tight: np.ndarray | None = None
        self._label, self._is_new = 0, True

    @property
    def is_finished(self) -> bool:
        """Whether the errors are few, or as evenly spread over the states as noise would be."""
        counts = self.sample.walk(self.table).label_counts
        totals = counts.sum(axis=1)
        errors, totals = (totals - counts.max(axis=1))[totals > 0], totals[totals > 0]
        rate = errors.sum() / totals.sum()
        if rate <= _FEW_ERRORS or rate > _MILD_NOISE:
            return bool(rate <= _FEW_ERRORS)
        spread = (np.square(errors - rate * totals) / (totals * rate * (1 - rate))).sum()
        return bool(chdtrc(len(totals) - 1, spread) > _SIGNIFICANCE)

    def add(self, starts: list[np.ndarray]) -> None:
        """Search on from some tables, for the kind that leads and at first for both."""
        if self._is_new:
            starts = [*starts, *self._simple_tables()]
        if self.table is self._plain:
            self._plain = self._search(self.sample, starts, self._plain, self.max_states)
            if self._is_new and self.sample.has_two_classes_of_strings:
                self._label = self._most_predictable_label()
                recent = self._closed(last_symbol_table(self.sample.n_symbols))
                self._search_tight([self._plain, recent])
        else:
            self._search_tight(starts)
        self.table, self._is_new = self._plain, False
        if self._tight is not None and self._is_better(tight := self._finished(self._tight)):
            self.table = tight

    def _simple_tables(self) -> list[np.ndarray]:
        """Those that beat one state as they are, so that the result is never worse than they."""
        sample = self.sample
        tables = (
            last_symbol_table(sample.n_symbols),
            decision_list(sample, self.max_states).expanded(),
        )
        limit = sample.description_length(self._plain)
        return [
            t for t in tables if len(t) <= self.max_states and sample.description_length(t) < limit
        ]

    def _search_tight(self, starts: list[np.ndarray]) -> None:
        max_states = self.max_states
        if self.sample.errors(self._plain) <= _FEW_ERRORS * self.sample.total_weight / 2:
            max_states = min(max_states, _MAX_GROWTH * len(self._plain))
        best = self._plain if self._tight is None else self._tight
        starts = [start for start in starts if len(start) <= max_states + 1] or [best]
        self._tight = self._search(self.sample.predicting(self._label), starts, best, max_states)

    def _search(
        self, sample: Sample, starts: list[np.ndarray], best: np.ndarray, max_states: int
    ) -> np.ndarray:
        search = Search(sample, max_states)
        found = min(map(search.improve, starts), key=sample.description_length)
        return min(best, grow(found, search, _EFFORT, self.rng), key=sample.description_length)

    def _most_predictable_label(self) -> int:
        n_symbols, gains = self.sample.n_symbols, []
        for sample in map(self.sample.predicting, (0, 1)):
            tables = one_state_table(n_symbols), self._plain, last_symbol_table(n_symbols)
            alone, *others = (sample.outcome_cost(t) - self.sample.outcome_cost(t) for t in tables)
            gains.append(alone - min(others))
        return int(np.argmax(gains))

    def _closed(self, table: np.ndarray) -> np.ndarray:
        """Lead each edge that the language never takes to a state from which there is no return."""
        walk, steps = self.sample.walk(table), self.sample.steps_of_label(self._label)
        closed = np.full((len(table) + 1, table.shape[1]), len(table), dtype=np.int32)
        closed[walk.before[steps], walk.symbols[steps]] = walk.after[steps]
        return restrict(closed, reachable(closed, 0))

    def _finished(self, table: np.ndarray) -> np.ndarray:
        """The smallest closed table, without the states that served only to predict symbols."""
        closed = self._closed(table)
        counts = self.sample.walk(closed).label_counts
        blocks = equivalence_classes(closed, counts[:, self._label] > counts[:, 1 - self._label])
        smallest = blocks[closed[np.unique(blocks, return_index=True)[1]]]
        return keep_states(smallest, np.union1d(0, self.sample.walk(smallest).after))

    def _is_better(self, tight: np.ndarray) -> bool:
        if len(tight) > self.max_states + 1:
            return False
        few = _FEW_ERRORS * self.sample.total_weight
        errors, plain_errors = self.sample.errors(tight), self.sample.errors(self._plain)
        # It wins outright with clearly fewer errors, or with twice the gain over one state.
        most_errors = self.sample.errors(one_state_table(self.sample.n_symbols))
        if errors < max(_CLEARLY_FEWER * plain_errors, 2 * plain_errors - most_errors) - few / 2:
            return True
        is_as_good = errors <= min(plain_errors + few / 2, 3 * few)
        is_small = len(tight) <= _MAX_GROWTH * len(self._plain)
        if not (is_as_good and is_small):
            return False
        return self._language_cost(tight) < self._language_cost(self._plain)

    def _language_cost(self, table: np.ndarray) -> float:
        """The description length, if each string of the language is a draw from those as long.

        So the fewer strings a table accepts, the less it takes to say which ones were seen.
        """
        sample = self.sample
        counts, symbols = sample.walk(table).label_counts, sample.strings.symbols
        accepts = counts[:, self._label] > counts[:, 1 - self._label]
        shares = np.bincount(symbols, minlength=sample.n_symbols) / max(len(symbols), 1)
        lengths = sample.strings.lengths[sample.strings.lengths > 0]
        members = np.bincount(lengths[sample.labels.values[sample.ends] == self._label])
        cost, reach = sample.description_length(table), np.eye(len(table))[0]
        for n_members in members[1:]:
            reach = np.bincount(table.ravel(), np.outer(reach, shares).ravel(), len(table))
            cost += n_members * np.log(reach[accepts].sum() + _TINY)
        return cost
