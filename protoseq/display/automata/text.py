"""An automaton's edges, gathered to stay readable, as text and as DOT."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from protoseq.display.parts.wording import visible

_SYMBOL_WIDTH = 28
# A larger alphabet is named by its groups, if there are at most this many.
_MAX_GROUPS = 64
_MIN_SYMBOLS_PER_GROUP = 3


class Edge(NamedTuple):
    """All transitions from one state to another."""

    source: int
    target: int
    columns: np.ndarray  # of the alphabet, the most frequent first
    uses: int


class Captions:
    """The words on an automaton's states and edges, with a key to its groups of symbols.

    A group goes by its most frequent symbol, in brackets. An edge names all of its groups, so
    that a reader can follow any input.
    """

    def __init__(self, automaton: Any, max_symbols: int) -> None:
        self._automaton, self._max_symbols = automaton, max_symbols
        self.symbols = short_names(automaton.alphabet)
        self.groups = _groups_worth_naming(automaton)
        self.group_of = np.zeros(len(self.symbols), dtype=int)
        for number, columns in enumerate(self.groups):
            self.group_of[columns] = number

    def state(self, state: int, width: int = 24) -> str:
        automaton, classes = self._automaton, short_names(self._automaton.classes, width)
        if automaton.is_multilabel:
            chosen = np.flatnonzero(automaton.labels[state])
            return "{" + ", ".join(classes[column] for column in chosen) + "}"
        proba = automaton.proba[state]
        return f"{classes[proba.argmax()]} {proba.max():.0%}"

    def edge(self, edge: Edge, few: int = 0) -> str:
        if not self.groups:
            return self._listed(
                edge.columns, few if len(edge.columns) <= few else self._max_symbols
            )
        return ", ".join(map(self.group, dict.fromkeys(self.group_of[edge.columns].tolist())))

    def group(self, number: int) -> str:
        columns = self.groups[number]
        return self.symbols[columns[0]] if len(columns) == 1 else f"[{self.symbols[columns[0]]}]"

    def members(self, number: int) -> str:
        return self._listed(self.groups[number], 2 * self._max_symbols)

    def key(self) -> list[str]:
        several = (number for number, columns in enumerate(self.groups) if len(columns) > 1)
        return [f"{self.group(number)} = {self.members(number)}" for number in several]

    def _listed(self, columns: np.ndarray, count: int) -> str:
        return listed([self.symbols[column] for column in columns[:count]], len(columns))


def listed(names: list[str], total: int) -> str:
    """The first few of ``total`` names, and how many more there are."""
    return ", ".join(names) + (f" +{total - len(names)}" if total > len(names) else "")


def short_names(values: Iterable[Any], width: int = _SYMBOL_WIDTH) -> list[str]:
    """Long names lose their end, or else their middle, unless two would then look the same."""
    whole = [visible(value) for value in values]
    names = {name: name for name in whole}
    for head in (width - 1) // 2, width - 1:
        cut = {
            name: f"{name[:head]}\u2026{name[len(name) + head + 1 - width :]}"
            for name in names
            if len(name) > width
        }
        uses = Counter(cut.values())
        names |= {name: short for name, short in cut.items() if uses[short] == 1}
    return [names[name] for name in whole]


def grouped_edges(automaton: Any) -> list[Edge]:
    """Every edge, the most used first. An unknown symbol that changes nothing is left out."""
    table, counts = automaton.transitions, automaton.edge_counts
    columns = _shown_columns(automaton)
    frequency, edges = counts.sum(axis=0)[columns], []
    for source, (targets, uses) in enumerate(
        zip(table[:, columns], counts[:, columns], strict=True)
    ):
        order = np.lexsort((-frequency, -uses, targets))
        for group in np.split(order, np.flatnonzero(np.diff(targets[order])) + 1):
            edges.append(
                Edge(source, int(targets[group[0]]), columns[group], int(uses[group].sum()))
            )
    return sorted(edges, key=lambda edge: -edge.uses)


def automaton_text(automaton: Any, max_symbols: int, max_edges: int | None, few: int = 0) -> str:
    """An edge with up to ``few`` symbols names them all, since the rare ones may matter most."""
    edges, captions = grouped_edges(automaton), Captions(automaton, max_symbols)
    lines: list[list[str]] = [[] for _ in range(automaton.n_states)]
    for edge in edges[:max_edges]:
        lines[edge.source].append(f"    {captions.edge(edge, few)} -> {edge.target}")
    shares = automaton.state_counts / max(automaton.state_counts.sum(), 1)
    text = [repr(automaton), *captions.key()]
    for state, share in enumerate(shares):
        start = " (start)" if state == automaton.start else ""
        text.append(f"state {state}{start}: {captions.state(state)}, {share:.1%} of visits")
        text += lines[state]
    if n_hidden := len(edges) - len(edges[:max_edges]):
        text.append(f"{n_hidden} rarely used edges are not shown")
    return "\n".join(text)


def automaton_dot(automaton: Any, max_symbols: int, max_edges: int | None) -> str:
    captions = Captions(automaton, max_symbols)
    states = {state: captions.state(state) for state in range(automaton.n_states)}
    edges = [(*edge[:2], captions.edge(edge)) for edge in grouped_edges(automaton)[:max_edges]]
    return dot_source(states, automaton.start, edges, captions.key())


def dot_source(
    states: dict[int, str], start: int, edges: list[tuple[int, int, str]], key: list[str]
) -> str:
    lines = ["digraph automaton {", "  rankdir=LR;", "  start [shape=point];"]
    if key:
        lines.append('  label="' + "".join(f"{_escape(line)}\\l" for line in key) + '";')
    lines += [f'  {n} [label="{n}\\n{_escape(caption)}"];' for n, caption in states.items()]
    lines.append(f"  start -> {start};")
    lines += [f'  {a} -> {b} [label="{_escape(caption)}"];' for a, b, caption in edges]
    return "\n".join([*lines, "}", ""])


def _shown_columns(automaton: Any) -> np.ndarray:
    table, columns = automaton.transitions, np.arange(len(automaton.alphabet))
    if automaton.unknown is not None:
        unknown = automaton.alphabet.index(automaton.unknown)
        if (table[:, unknown] == np.arange(len(table))).all() and len(columns) > 1:
            return np.delete(columns, unknown)
    return columns


def _groups_worth_naming(automaton: Any) -> list[np.ndarray]:
    """Each group's columns, or nothing if naming the symbols themselves is as clear."""
    if len(automaton.alphabet) <= _MAX_GROUPS:
        return []
    shown = _shown_columns(automaton)
    groups = automaton._grouped_columns
    if not 1 < len(groups) <= min(_MAX_GROUPS, len(shown) // _MIN_SYMBOLS_PER_GROUP):
        return []
    return [kept for columns in groups if len(kept := columns[np.isin(columns, shown)])]


def _escape(text: str) -> str:
    # Graphviz reads HTML entities in ordinary labels too.
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
