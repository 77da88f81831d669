"""A deterministic machine that writes as it reads."""

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from protoseq.automata.reading import as_sequences, warn_if_misread
from protoseq.display.automata.transducer_text import transducer_dot, transducer_text

_JSON_FORMAT = 1
_ARRAYS = ("transitions", "writes", "edge_counts")

Output = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Transducer:
    """A subsequential transducer: each edge writes some tokens, and so does the end of the input.

    It is immutable and needs no model. State 0 is the start.

    Attributes
    ----------
    alphabet : tuple of str or int
    unknown : str or int
        The symbol of the alphabet that stands for all others.
    transitions : ndarray of shape (n_states, len(alphabet))
    writes : ndarray of shape (n_states, len(alphabet) + 1)
        What each edge writes, as a position in ``outputs``. The last column is for the end.
    outputs : tuple of tuples
    edge_counts : ndarray of shape (n_states, len(alphabet))
        How often the training data took each edge.
    """

    alphabet: tuple[Hashable, ...]
    unknown: Hashable
    transitions: np.ndarray
    writes: np.ndarray
    outputs: tuple[Output, ...]
    edge_counts: np.ndarray

    def __post_init__(self) -> None:
        vars(self).update(alphabet=tuple(self.alphabet), outputs=tuple(map(tuple, self.outputs)))
        for name in _ARRAYS:
            vars(self)[name] = array = np.asarray(vars(self)[name]).astype(np.int64, casting="safe")
            array.flags.writeable = False
        shape = (self.n_states, len(self.alphabet))
        shapes = self.transitions.shape, self.edge_counts.shape, self.writes.shape
        if shapes != (shape, shape, (shape[0], shape[1] + 1)) or self.unknown not in self._columns:
            raise ValueError("The tables and the unknown symbol must fit the alphabet.")
        for table, size in (self.transitions, self.n_states), (self.writes, len(self.outputs)):
            if table.min() < 0 or table.max() >= size:
                raise ValueError("The tables must hold numbers of states and of outputs.")

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.transitions)

    def step(self, state: int, symbol: Hashable) -> tuple[int, Output]:
        """The state after reading one symbol in ``state``, and the tokens that this writes."""
        column = self._columns.get(symbol, self._columns[self.unknown])
        output = self.outputs[self.writes[self._checked(state), column]]
        return int(self.transitions[state, column]), output

    def flush(self, state: int) -> Output:
        """The tokens to write if the input ends in ``state``."""
        return self.outputs[self.writes[self._checked(state), -1]]

    def predict(self, sequences: Iterable[Sequence[Hashable]]) -> list[list[Hashable]]:
        """The tokens that each sequence writes. A string is read by character."""
        rows, results = as_sequences(sequences), []
        warn_if_misread(chain.from_iterable(rows), self._columns)
        for symbols in rows:
            state, tokens = 0, list[Hashable]()
            for symbol in symbols:
                state, output = self.step(state, symbol)
                tokens += output
            results.append([*tokens, *self.flush(state)])
        return results

    def to_text(self, *, max_symbols: int = 4, max_edges: int | None = None) -> str:
        """Each state with its edges, as ``read:written``. The arguments are ``Automaton``'s."""
        return transducer_text(self, max_symbols, max_edges)

    def to_dot(self, *, max_symbols: int = 4, max_edges: int | None = None) -> str:
        """Graphviz source. The arguments are ``Automaton``'s."""
        return transducer_dot(self, max_symbols, max_edges)

    def plot(
        self, ax: Any = None, *, path: Any = None, max_symbols: int = 3, max_edges: int = 40
    ) -> Any:
        """Draw the most used states, or those of ``path``, and return the matplotlib axes."""
        from protoseq.display.automata.plot import plot_transducer

        return plot_transducer(self, ax, path, max_symbols, max_edges)

    def to_json(self) -> str:
        """Everything that ``from_json`` needs, as text."""
        return json.dumps({"format": _JSON_FORMAT, **self.__getstate__()})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Transducer":
        """Read the output of ``to_json``. Anything else raises ``ValueError``."""
        try:
            values = json.loads(text)
            if values.pop("format") != _JSON_FORMAT:
                raise ValueError("it has another format; if that is newer, upgrade protoseq")
            return cls(**values)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ValueError(f"This is not a valid transducer: {error}") from error

    def __repr__(self) -> str:
        return f"Transducer({self.n_states} states, {len(self.alphabet)} symbols)"

    def __str__(self) -> str:
        return self.to_text(max_edges=100)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transducer) and self.__getstate__() == other.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {name: values[name].tolist() for name in _ARRAYS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Transducer.__init__(self, **state)

    @cached_property
    def _columns(self) -> dict[Hashable, int]:
        return {symbol: column for column, symbol in enumerate(self.alphabet)}

    def _checked(self, state: int) -> int:
        if not 0 <= state < self.n_states:
            raise ValueError(f"state must be a state number, from 0 to {self.n_states - 1}.")
        return state
