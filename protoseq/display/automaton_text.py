"""An automaton's edges, grouped to stay readable, as text and as DOT."""

from typing import Any, NamedTuple

import numpy as np

from protoseq.display.wording import shorten, visible


class Edge(NamedTuple):
    """All transitions from one state to another."""

    source: int
    target: int
    columns: np.ndarray  # of the alphabet, the most frequent first
    uses: int

    def caption(self, automaton: Any, max_symbols: int) -> str:
        names = [shorten(visible(automaton.alphabet[c]), 16) for c in self.columns[:max_symbols]]
        rest = len(self.columns) - len(names)
        return ", ".join(names) + (f" +{rest}" if rest else "")


def grouped_edges(automaton: Any) -> list[Edge]:
    """Every edge, the most used first. An unknown symbol that changes nothing is left out."""
    table, counts = automaton.transitions, automaton.edge_counts
    columns = np.arange(table.shape[1])
    if automaton.unknown is not None:
        unknown = automaton.alphabet.index(automaton.unknown)
        if (table[:, unknown] == np.arange(len(table))).all() and len(columns) > 1:
            columns = np.delete(columns, unknown)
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


def state_label(automaton: Any, state: int) -> str:
    if automaton.is_multilabel:
        return "{" + ", ".join(map(str, automaton.classes[automaton.labels[state] > 0])) + "}"
    return f"{shorten(visible(automaton.labels[state]), 24)} {automaton.proba[state].max():.0%}"


def automaton_text(automaton: Any, max_symbols: int, max_edges: int | None) -> str:
    edges = grouped_edges(automaton)
    lines: list[list[str]] = [[] for _ in range(automaton.n_states)]
    for edge in edges[:max_edges]:
        lines[edge.source].append(f"    {edge.caption(automaton, max_symbols)} -> {edge.target}")
    shares = automaton.state_counts / max(automaton.state_counts.sum(), 1)
    text = [repr(automaton)]
    for state, share in enumerate(shares):
        start = " (start)" if state == automaton.start else ""
        text.append(f"state {state}{start}: {state_label(automaton, state)}, {share:.1%} of visits")
        text += lines[state]
    if n_hidden := len(edges) - len(edges[:max_edges]):
        text.append(f"{n_hidden} rarely used edges are not shown")
    return "\n".join(text)


def automaton_dot(automaton: Any, max_symbols: int, max_edges: int | None) -> str:
    lines = ["digraph automaton {", "  rankdir=LR;", "  start [shape=point];"]
    for state in range(automaton.n_states):
        lines.append(f'  {state} [label="{state}\\n{_escape(state_label(automaton, state))}"];')
    lines.append(f"  start -> {automaton.start};")
    for edge in grouped_edges(automaton)[:max_edges]:
        caption = _escape(edge.caption(automaton, max_symbols))
        lines.append(f'  {edge.source} -> {edge.target} [label="{caption}"];')
    return "\n".join([*lines, "}", ""])


def _escape(text: str) -> str:
    # Graphviz reads HTML entities in ordinary labels too.
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
