"""Search from some tables, by the labels and by one class's strings as well.

A label is one bit for a whole string. If one class is a language, such as the runs of a program,
then each of its symbols also says which state it was read in, and a symbol that never comes
says where the language ends.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from protoseq.automata.reduction import minimal
from protoseq.automata.walking import states_before, step_states
from protoseq.vqrnn.induction.growth import grow
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.induction.search import Search
from protoseq.vqrnn.judging import Candidate, judge_table
from protoseq.vqrnn.task import Task
from protoseq.vqrnn.tuning import Tuning


class Inducer:
    """Keeps the shortest description of the labels, and that of the language, between searches."""

    def __init__(self, task: Task, max_states: int, tuning: Tuning, rng: np.random.Generator):
        self.task, self.max_states, self.tuning, self.rng = task, max_states, tuning, rng
        self._one_state = np.zeros((1, task.n_inputs), dtype=np.int32)
        self._of_labels = self._of_language = self._one_state
        self._is_first, self._errors = True, 1.0

    def search(self, start: np.ndarray) -> Iterator[Candidate]:
        """Each description that has become shorter."""
        task, tuning, sample = self.task, self.tuning, self._sample
        is_first, self._is_first = self._is_first, False
        search = Search(sample, self.max_states, tuning.effort, tuning)
        starts = [start, self._one_state] if is_first else [start]
        found = [grow(search.improve(table), search) for table in starts]
        if (table := self._shortest(sample, self._of_labels, found)) is not self._of_labels:
            judged = judge_table(table, task.deciding_states(table), task, tuning)
            self._of_labels, self._errors = table, judged.errors
            yield judged

        is_open = self._errors > tuning.few_errors and "predicting" not in tuning.without
        if self._may_be_language and is_open:
            starts = [self._closed(self._last_symbol)[0], self._of_labels] if is_first else [start]
            search = Search(self._language, self.max_states, tuning.language_effort, tuning)
            table = self._shortest(self._language, self._of_language, map(search.improve, starts))
            if table is not self._of_language:
                self._of_language = table
                yield self._judge_language(table)

    def narrowed(self, best: Candidate) -> Candidate:
        """Of two automata that fit the labels, prefer that which accepts far fewer strings.

        The other class may break several rules at once, and so never show that each is needed.
        """
        tuning = self.tuning
        is_fit = best.errors <= tuning.few_errors
        if not (self._may_be_language and is_fit) or "narrowing" in tuning.without:
            return best
        table = best.transitions()
        max_states = min(int(tuning.narrowing * len(table)), self.max_states)
        found = Search(self._language, max_states, tuning.effort, tuning).improve(table)
        narrow = self._judge_language(found)
        is_as_good = narrow.errors <= best.errors + tuning.few_errors / 2
        is_narrower = self._language_cost(narrow.transitions()) < self._language_cost(table)
        return narrow if is_as_good and is_narrower else best

    @property
    def _may_be_language(self) -> bool:
        task = self.task
        has_one_label = not (task.targets.is_multilabel or task.readout.labels_each_step)
        has_room = task.n_inputs < self.tuning.max_states
        return has_one_label and task.n_classes == 2 and has_room

    @cached_property
    def _sample(self) -> Sample:
        task, whole = self.task, self.task.cases
        rows = task.rows[task.some_rows(self.tuning.sample_steps, self.rng)]
        strings, chosen = whole.take(rows), task.readout.target_rows(whole, rows)
        labels = task.targets.codes[chosen], task.targets.weights[chosen]
        return Sample(strings, task.n_inputs, task.readout.places(strings), *labels)

    @cached_property
    def _last_symbol(self) -> np.ndarray:
        """A start, and a state for each symbol that says it was read last."""
        states = np.arange(1, self.task.n_inputs + 1, dtype=np.int32)
        return np.tile(states, (len(states) + 1, 1))

    @cached_property
    def _member(self) -> int:
        """The label of the language: that whose symbols a simple table predicts better."""
        tables, gains = (self._one_state, self._of_labels, self._last_symbol), []
        for sample in map(self._sample.predicting, (0, 1)):
            alone, *others = (sample.outcome_cost(t) - self._sample.outcome_cost(t) for t in tables)
            gains.append(alone - min(others))
        return int(np.argmax(gains))

    @cached_property
    def _language(self) -> Sample:
        return self._sample.predicting(self._member)

    def _shortest(
        self, sample: Sample, best: np.ndarray, tables: Iterable[np.ndarray]
    ) -> np.ndarray:
        small = [table for table in tables if len(table) <= self.max_states]
        return min([best, *small], key=sample.description_length)

    def _closed(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Lead each edge that no member takes to a last state, from which there is no return.

        Also say which members take an edge alone, and so would be rejected if they were new.
        """
        members = np.flatnonzero(self.task.truth[:, self._member])
        strings = self.task.strings.take(members)
        before = states_before(step_states(table, 0, strings), 0, strings)
        pairs = (before * table.shape[1] + strings.symbols) * len(members) + strings.owners()
        cells, takers = np.divmod(np.unique(pairs), len(members))
        uses = np.bincount(cells, minlength=table.size)
        closed = np.where(uses.reshape(table.shape) > 0, table, len(table))
        closed = np.pad(closed, ((0, 1), (0, 0)), constant_values=len(table))
        return closed, members[takers[uses[cells] == 1]]

    def _judge_language(self, table: np.ndarray) -> Candidate:
        """The smallest closed table, without the states that served only to predict symbols."""
        task, (closed, loners) = self.task, self._closed(table)
        table, _ = minimal(closed, self._accepts(closed))
        states = task.deciding_states(table)
        is_sink = (table == np.arange(len(table))[:, None]).all(axis=1) & ~self._accepts(table)
        states[loners] = is_sink.argmax() if is_sink.any() else states[loners]
        return judge_table(table, states, task, self.tuning)

    def _accepts(self, table: np.ndarray) -> np.ndarray:
        task = self.task
        leads = np.where(task.truth[:, self._member], task.weights, -task.weights)
        return np.bincount(task.deciding_states(table), leads, len(table)) > 0

    def _language_cost(self, table: np.ndarray) -> float:
        """The description length, if each member is a draw from the accepted strings as long.

        So the fewer strings a table accepts, the less it takes to say which ones were seen.
        """
        strings, accepts = self.task.strings, self._accepts(table)
        shares = self.task.uses / max(len(strings.symbols), 1)
        cost, reach = self._sample.description_length(table), np.eye(len(table))[0]
        for n_members in np.bincount(strings.lengths[self.task.truth[:, self._member]])[1:]:
            reach = np.bincount(table.ravel(), np.outer(reach, shares).ravel(), len(table))
            cost += n_members * np.log(reach[accepts].sum() + 1e-300)
        return cost
