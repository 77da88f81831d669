"""A transducer, and what it did with one input, as text and as DOT."""

from typing import Any

from protoseq.display.automata.text import Edge, dot_source, grouped_edges, listed, short_names
from protoseq.display.parts.wording import cautions, shorten, visible

_MAX_STEPS_TO_LIST = 40


def spelled(output: Any) -> str:
    return " ".join(map(visible, output)) or "\u03b5"


def edge_captions(transducer: Any, edges: list[Edge], max_symbols: int) -> list[str]:
    names = short_names(transducer.alphabet)
    captions = []
    for edge in edges:
        columns = edge.columns[:max_symbols]
        outputs = (transducer.outputs[number] for number in transducer.writes[edge.source, columns])
        pairs = [f"{names[c]}:{spelled(o)}" for c, o in zip(columns, outputs, strict=True)]
        captions.append(listed(pairs, len(edge.columns)))
    return captions


def state_caption(transducer: Any, state: int) -> str:
    return f"end:{spelled(transducer.flush(state))}"


def transducer_text(transducer: Any, max_symbols: int, max_edges: int | None) -> str:
    edges = grouped_edges(transducer)
    shown = sorted(edges[:max_edges], key=lambda edge: edge.source)
    lines, state = [repr(transducer)], None
    for edge, caption in zip(shown, edge_captions(transducer, shown, max_symbols), strict=True):
        if edge.source != state:
            state, start = edge.source, " (start)" * (edge.source == 0)
            lines.append(f"state {state}{start}: {state_caption(transducer, state)}")
        lines.append(f"    {caption} -> {edge.target}")
    if len(shown) < len(edges):
        lines.append(f"{len(edges) - len(shown)} rarely used edges are not shown")
    return "\n".join(lines)


def transducer_dot(transducer: Any, max_symbols: int, max_edges: int | None) -> str:
    edges = grouped_edges(transducer)[:max_edges]
    captions = edge_captions(transducer, edges, max_symbols)
    states = {
        s: state_caption(transducer, s) for s in sorted({0, *(s for e in edges for s in e[:2])})
    }
    return dot_source(states, 0, [(*e[:2], c) for e, c in zip(edges, captions, strict=True)], [])


def step_rows(transduction: Any) -> list[tuple[str, str, str]]:
    """What each step read, the states that it went between, and what it wrote. Then the end."""
    states, tokens = transduction.states, transduction.case.values
    rows = [
        (visible(token), f"{states[step]} \u2192 {states[step + 1]}", spelled(output))
        for step, (token, output) in enumerate(zip(tokens, transduction.written, strict=True))
    ]
    return [*rows, ("(end)", str(states[-1]), spelled(transduction.flushed))]


def transduction_headline(transduction: Any) -> str:
    return f"Wrote {shorten(spelled(transduction.prediction), 80)}"


def describe_transduction(transduction: Any) -> str:
    rows = step_rows(transduction)
    lines = [f"  read {read}, state {states}, wrote {wrote}" for read, states, wrote in rows]
    if len(lines) > _MAX_STEPS_TO_LIST:
        lines[_MAX_STEPS_TO_LIST - 1 : -1] = ["  \u2026"]
    return "\n".join([transduction_headline(transduction), *cautions(transduction), *lines])
