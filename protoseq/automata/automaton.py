"""A complete, deterministic automaton with class probabilities in its states."""

import json
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from protoseq.automata.reading import as_sequences, warn_if_misread
from protoseq.automata.reduction import equivalence_classes, number_rows, reachable, restrict
from protoseq.automata.walking import Strings, final_states
from protoseq.display.automata.text import automaton_dot, automaton_text
from protoseq.limits import MAX_TABLE_CELLS, check_limit

_JSON_FORMAT = 1
_ROWS_TO_CHECK = 100
_ARRAYS = ("transitions", "proba", "classes", "state_counts", "edge_counts")
_FIELDS = (*_ARRAYS, "alphabet", "start", "is_multilabel", "unknown")


class Automaton:
    """A Moore machine that classifies a sequence by the state in which it ends.

    It is immutable and needs no model. A symbol outside the alphabet is read as ``unknown``, or
    leaves the state unchanged if there is none. The empty sequence ends in ``start``.

    Parameters
    ----------
    alphabet : sequence of str or int
    transitions : array-like of shape (n_states, len(alphabet))
        The next state, for each state and symbol.
    proba : array-like of shape (n_states, n_classes)
    classes : array-like of shape (n_classes,), default=None
        By default, the column numbers.
    start : int, default=0
    is_multilabel : bool, default=False
        Whether a state's label is a 0/1 row, cut at probability 0.5.
    unknown : str or int, default=None
        The symbol of the alphabet that stands for all others.
    state_counts : array-like of shape (n_states,), default=None
        How often the training data was in each state.
    edge_counts : array-like of shape (n_states, len(alphabet)), default=None
        How often it took each transition. Pictures use this to choose what to show.

    Examples
    --------
    >>> from protoseq import Automaton
    >>> parity = Automaton("01", [[0, 1], [1, 0]], [[0.9, 0.1], [0.1, 0.9]], ["even", "odd"])
    >>> parity.run("101").tolist()
    [0, 1, 1, 0]
    >>> parity.predict(["1", "11", ""]).tolist()
    ['odd', 'even', 'even']
    """

    # Pickles name the class by its public path, which outlives any move of this file.
    __module__ = "protoseq"

    alphabet: tuple[Hashable, ...]
    start: int
    transitions: np.ndarray
    proba: np.ndarray
    classes: np.ndarray
    is_multilabel: bool
    unknown: Hashable
    state_counts: np.ndarray
    edge_counts: np.ndarray

    def __init__(
        self,
        alphabet: Iterable[Hashable],
        transitions: Any,
        proba: Any,
        classes: Any = None,
        *,
        start: int = 0,
        is_multilabel: bool = False,
        unknown: Hashable = None,
        state_counts: Any = None,
        edge_counts: Any = None,
    ) -> None:
        transitions, proba = np.array(transitions), np.array(proba, dtype=np.float64)
        arrays = {
            "transitions": transitions,
            "proba": proba,
            "classes": np.arange(proba.size and proba.shape[-1]) if classes is None else classes,
            "state_counts": np.ones(proba.shape[:1], int) if state_counts is None else state_counts,
            "edge_counts": np.ones(transitions.shape, int) if edge_counts is None else edge_counts,
        }
        for name, value in arrays.items():
            vars(self)[name] = np.array(value)
        symbols = tuple(s.item() if isinstance(s, np.generic) else s for s in alphabet)
        vars(self).update(alphabet=symbols, start=start, unknown=unknown)
        vars(self).update(is_multilabel=is_multilabel)
        self._check()
        vars(self)["start"] = int(start)
        for name in ("state_counts", "edge_counts"):
            # A narrow or unsigned type would wrap when it is added up or negated.
            vars(self)[name] = vars(self)[name].astype(np.int64, copy=False)
        for name in _ARRAYS:
            vars(self)[name].flags.writeable = False

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.transitions)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each state's label: its likeliest class, or a 0/1 row for multi-label."""
        labels = self._decisions if self.is_multilabel else self.classes[self._decisions]
        labels.flags.writeable = False
        return labels

    def step(self, state: int, symbol: Hashable) -> int:
        """The state after reading one symbol in ``state``, as for a live stream."""
        self._check_state("state", state)
        if symbol not in self._columns:
            warn_if_misread([symbol], self._columns)
        return int(self._table[state, self._columns.get(symbol, self._other)])

    def run(self, symbols: Iterable[Hashable], start: int | None = None) -> np.ndarray:
        """The states that one sequence visits: the start, then one per symbol.

        Parameters
        ----------
        symbols : iterable of str or int
        start : int, default=None
            The state to go on from, such as the last of an earlier run. By default, the start.
        """
        states, symbols = [self.start if start is None else start], list(symbols)
        self._check_state("start", states[0])
        warn_if_misread(symbols, self._columns)
        for symbol in symbols:
            states.append(self._table[states[-1], self._columns.get(symbol, self._other)])
        return np.array(states, dtype=np.int64)

    def predict(self, sequences: Iterable[Sequence[Hashable]]) -> np.ndarray:
        """The label of the state in which each sequence ends.

        A string is read by character, and a frame holds one sequence in each row.
        """
        rows = as_sequences(sequences)
        if isinstance(rows, np.ndarray) and (width := self._width_to_index_by(rows)):
            # Reordering the table's columns is cheaper than renumbering every token.
            columns = map(self._columns.get, range(width), repeat(self._other))
            table = self._table.take(np.fromiter(columns, np.intp), axis=1)
            strings = Strings.joined(rows.ravel(), np.full(len(rows), rows.shape[1]))
        else:
            table, strings = self._table, self._number(rows)
        # A mistake of form shows in any rows, and reading them all would double the time.
        checked = np.random.default_rng(0).permutation(len(rows))[:_ROWS_TO_CHECK]
        warn_if_misread(
            chain.from_iterable(islice(rows[row], 100) for row in checked), self._columns
        )
        return self.labels[final_states(table, self.start, strings)]

    def symbol_groups(self) -> list[tuple[Hashable, ...]]:
        """The sets of symbols that act alike in every state.

        Returns
        -------
        list of tuples
            Every symbol is in one. Groups, and the symbols in each, come most used first.
        """
        return [tuple(self.alphabet[c] for c in columns) for columns in self._grouped_columns]

    def minimize(self) -> "Automaton":
        """The smallest automaton that gives every sequence the same label.

        A merged state's probabilities are the mean of its parts', weighted by their use.
        """
        kept = reachable(self.transitions, self.start)
        table = restrict(self.transitions, kept)
        blocks = equivalence_classes(table, self._decisions[kept])
        _, firsts = np.unique(blocks, return_index=True)

        def by_block(values: np.ndarray) -> np.ndarray:
            totals = np.zeros((len(firsts), *values.shape[1:]), dtype=values.dtype)
            np.add.at(totals, blocks, values[kept])
            return totals

        weights = self.state_counts[:, None] + 1.0
        proba = by_block(self.proba * weights) / by_block(weights)
        merged: dict[str, Any] = self._fields() | {
            "start": 0,
            "transitions": blocks[table[firsts]],
            "proba": proba,
            "state_counts": by_block(self.state_counts),
            "edge_counts": by_block(self.edge_counts),
        }
        # Rounding in a mean of near ties must not change a label.
        is_changed = Automaton(**merged)._decisions != self._decisions[kept][firsts]
        is_changed = is_changed.reshape(len(firsts), -1).any(axis=1)
        proba[is_changed] = self.proba[kept][firsts][is_changed]
        return Automaton(**merged)

    def to_dot(self, *, max_symbols: int = 4, max_edges: int | None = None) -> str:
        """Graphviz source, with all symbols between two states on one edge.

        Parameters
        ----------
        max_symbols : int, default=4
            An edge names this many of its most frequent symbols, and counts the rest. Where a
            large alphabet falls into few ``symbol_groups``, edges name groups instead, and a key
            gives twice as many symbols of each.
        max_edges : int, default=None
            Keep only this many of the most used edges.
        """
        return automaton_dot(self, max_symbols, max_edges)

    def to_text(self, *, max_symbols: int = 4, max_edges: int | None = None) -> str:
        """Each state with its label, its use and its edges. The arguments are as in ``to_dot``."""
        return automaton_text(self, max_symbols, max_edges)

    def to_json(self) -> str:
        """Everything that ``from_json`` needs, as text. Classes that are dates become strings."""
        fields = {k: v.tolist() if k in _ARRAYS else v for k, v in self._fields().items()}
        if self.classes.dtype.kind in "mM":
            fields["classes"] = self.classes.astype(str).tolist()
        return json.dumps({"format": _JSON_FORMAT, **fields})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Automaton":
        """Read the output of ``to_json``. Anything else raises ``ValueError``."""
        try:
            fields = json.loads(text)
            stored = fields.pop("format")
            if stored != _JSON_FORMAT:
                raise ValueError(
                    f"it has format {stored!r:.20}; if that is newer, upgrade protoseq"
                )
            if set(fields) != set(_FIELDS) or not isinstance(fields["alphabet"], list):
                raise ValueError(f"its fields are not {sorted(_FIELDS)}")
            return cls(**fields)
        except (
            ValueError,
            TypeError,
            KeyError,
            AttributeError,
            RecursionError,
            OverflowError,
        ) as e:
            raise ValueError(f"This is not a valid automaton: {e}") from e

    def plot(
        self, ax: Any = None, *, path: Any = None, max_symbols: int = 3, max_edges: int = 40
    ) -> Any:
        """Draw the automaton with matplotlib alone.

        If its edges are named by groups of symbols, the picture is a grid of all of them.

        Parameters
        ----------
        ax : matplotlib axes, default=None
            Where to draw. By default, on a new figure.
        path : sequence of int, default=None
            States to mark in turn, such as the result of ``run``.
        max_symbols : int, default=3
        max_edges : int, default=40
            As in ``to_dot``. The picture says what it leaves out.

        Returns
        -------
        matplotlib axes
        """
        from protoseq.display.automata.plot import plot_automaton

        return plot_automaton(self, ax, path, max_symbols, max_edges)

    def __repr__(self) -> str:
        return f"Automaton({self.n_states} states, {len(self.alphabet)} symbols)"

    def __str__(self) -> str:
        return automaton_text(self, max_symbols=4, max_edges=100, few=10)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Automaton) and all(
            np.array_equal(value, getattr(other, name))
            if name in _ARRAYS
            else value == getattr(other, name)
            for name, value in self._fields().items()
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("An Automaton is immutable.")

    def __getstate__(self) -> dict[str, Any]:
        return self._fields()

    def __setstate__(self, state: dict[str, Any]) -> None:
        Automaton.__init__(self, **state)

    def _repr_html_(self) -> str:
        from protoseq.display.automata.html import automaton_html

        return automaton_html(self)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIELDS}

    @cached_property
    def _decisions(self) -> np.ndarray:
        return (self.proba > 0.5).astype(np.int64) if self.is_multilabel else self.proba.argmax(1)

    @cached_property
    def _columns(self) -> dict[Hashable, int]:
        return {symbol: column for column, symbol in enumerate(self.alphabet)}

    @cached_property
    def _other(self) -> int:
        """The column of ``_table`` for symbols outside the alphabet."""
        return self._columns.get(self.unknown, len(self.alphabet))

    @cached_property
    def _grouped_columns(self) -> list[np.ndarray]:
        uses, groups = self.edge_counts.sum(axis=0), number_rows(self.transitions.T)
        order = np.lexsort((-uses, groups))
        members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        return sorted(members, key=lambda columns: -uses[columns].sum())

    @cached_property
    def _has_words(self) -> bool:
        known = [s for s in self.alphabet if isinstance(s, str) and s != self.unknown]
        return 2 * sum(len(symbol) > 1 for symbol in known) > len(known)

    @cached_property
    def _table(self) -> np.ndarray:
        # The smaller the table, the more of it stays in the processor's cache.
        table = np.column_stack([self.transitions, np.arange(self.n_states)])
        return table.astype(np.min_scalar_type(self.n_states))

    def _width_to_index_by(self, matrix: np.ndarray) -> int:
        """How wide a table must be for ``matrix`` to index it, or 0 if that would not pay."""
        if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind != "i":
            return 0
        # Read as unsigned, a negative number is huge, so one pass checks both bounds.
        highest = int(matrix.view(matrix.dtype.str.replace("i", "u")).max())
        is_small = highest <= min(matrix.size // self.n_states, np.iinfo(matrix.dtype).max)
        return highest + 1 if is_small else 0

    def _number(self, sequences: Sequence[Sequence[Hashable]]) -> Strings:
        if self._has_words and any(isinstance(sequence, str) for sequence in sequences):
            raise ValueError(
                "The symbols are words, but a sequence is one string. Pass lists of symbols, "
                "such as the estimator's encode(X)."
            )
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        numbers = map(self._columns.get, chain.from_iterable(sequences), repeat(self._other))
        return Strings.joined(np.fromiter(numbers, np.int32, lengths.sum()), lengths)

    def _check_state(self, name: str, state: Any) -> None:
        if type(state) is bool or not isinstance(state, int | np.integer):
            raise ValueError(f"{name} must be an integer, not {state!r:.40}.")
        if not 0 <= state < self.n_states:
            raise ValueError(f"{name} must be a state number, from 0 to {self.n_states - 1}.")

    def _check(self) -> None:
        table, proba = self.transitions, self.proba
        if not all(isinstance(symbol, str | int) for symbol in self.alphabet):
            raise ValueError("The symbols of the alphabet must be strings or integers.")
        if len(self._columns) < len(self.alphabet):
            raise ValueError("The alphabet repeats a symbol.")
        if self.unknown is not None and self.unknown not in self.alphabet:
            raise ValueError("unknown must be a symbol of the alphabet, or None.")
        if table.dtype.kind not in "iu" or table.shape[1:] != (len(self.alphabet),):
            raise ValueError("transitions must be integers of shape (n_states, len(alphabet)).")
        check_limit("States times symbols", table.size, MAX_TABLE_CELLS, "Use fewer of either.")
        if not table.size or table.min() < 0 or table.max() >= len(table):
            raise ValueError("transitions must hold state numbers from 0 to n_states - 1.")
        self._check_state("start", self.start)
        if self.classes.ndim != 1 or proba.shape != (len(table), len(self.classes)):
            raise ValueError("proba must have shape (n_states, n_classes).")
        if not all(np.isscalar(label) for label in self.classes):
            raise ValueError("classes must be strings or numbers.")
        if not proba.size or not ((proba >= 0) & (proba <= 1)).all():
            raise ValueError("proba must hold probabilities from 0 to 1.")
        if not isinstance(self.is_multilabel, bool):
            raise ValueError("is_multilabel must be True or False.")
        if not self.is_multilabel and not np.allclose(proba.sum(axis=1), 1, atol=1e-4):
            raise ValueError("Each row of proba must add up to 1.")
        for counts, shape in (self.state_counts, table.shape[:1]), (self.edge_counts, table.shape):
            if counts.shape != shape or counts.dtype.kind not in "iu" or counts.min() < 0:
                raise ValueError("Counts must be integers >= 0, one for each state or transition.")
