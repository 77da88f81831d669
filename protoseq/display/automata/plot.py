"""Draw an automaton or a transducer with matplotlib alone, its states on a circle."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path

from protoseq.display.automata.grid import plot_grid, suits_a_grid
from protoseq.display.automata.text import Captions, Edge, grouped_edges
from protoseq.display.automata.transducer_text import edge_captions, state_caption
from protoseq.display.parts.canvas import axes_for, plain_text
from protoseq.display.parts.palette import AGAINST, FAINT, INK, colour
from protoseq.display.parts.wording import shorten

_MAX_STATES, _MAX_PATH_STATES = 12, 24
# Up to this many states keep their own order, and more are ordered by confidence.
_FEW_STATES = 8
# With more symbols, edges are explained in a key beside the picture.
_FEW_SYMBOLS = 20
_BEND = 0.18


class _Node(NamedTuple):
    caption: str
    fill: str


def plot_automaton(
    automaton: Any,
    ax: Any,
    path: Any,
    max_symbols: int = 3,
    max_edges: int = 40,
    symbols: Any = None,
) -> Any:
    path, captions = _checked(path, automaton.n_states), Captions(automaton, max_symbols)
    if suits_a_grid(automaton, captions):
        return plot_grid(automaton, captions, ax, path, symbols)
    proba, start = automaton.proba, automaton.start
    states = _states_to_show(automaton.state_counts, start, path)
    if len(states) > _FEW_STATES:
        states.sort(
            key=lambda s: (proba[s].argmax(), proba[s].max() * (-1) ** (proba[s].argmax() + 1))
        )
    labels = {s: "\n".join(captions.state(s, width=9).rsplit(" ", 1)) for s in states}
    nodes = {
        s: _Node(f"{_name(s, start)}\n{labels[s]}", colour(int(proba[s].argmax()))) for s in states
    }
    return _plot_graph(automaton, nodes, captions.edge, ax, path, max_edges)


def plot_transducer(transducer: Any, ax: Any, path: Any, max_symbols: int, max_edges: int) -> Any:
    path = _checked(path, transducer.n_states)
    nodes = {
        state: _Node(
            f"{_name(state, 0)}\n{shorten(state_caption(transducer, state), 11)}", colour(0)
        )
        for state in _states_to_show(transducer.edge_counts.sum(axis=1), 0, path)
    }
    return _plot_graph(
        transducer,
        nodes,
        lambda e: edge_captions(transducer, [e], max_symbols)[0],
        ax,
        path,
        max_edges,
    )


def _checked(path: Any, n_states: int) -> list[int]:
    states = [] if path is None else [int(state) for state in path]
    if any(not 0 <= state < n_states for state in states):
        raise ValueError(f"path must hold state numbers from 0 to {n_states - 1}.")
    return states


def _name(state: int, start: int) -> str:
    return f"{'start' if state == start else 'state'} {state}"


def _plot_graph(
    automaton: Any,
    nodes: dict[int, _Node],
    caption_of: Callable[[Edge], str],
    ax: Any,
    path: list[int],
    max_edges: int,
) -> Any:
    states = list(nodes)
    is_crowded = len(states) > _FEW_STATES or len(automaton.alphabet) > _FEW_SYMBOLS
    has_key = is_crowded and not path
    ax = axes_for(ax, *((11.5 if has_key else 8, 8) if is_crowded else (5.5, 5.5)))
    angles = np.pi - 2 * np.pi * np.arange(len(states)) / len(states)
    places = dict(zip(states, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    radius = min(0.16 if is_crowded else 0.23, 2 / len(states))

    steps = defaultdict(list)
    for step, pair in enumerate(pairwise(path)):
        steps[pair].append(step)
    edges = grouped_edges(automaton)
    inside = [edge for edge in edges if edge.source in places and edge.target in places]
    walked = [edge for edge in inside if edge[:2] in steps]
    # In a crowded picture, the other edges would bury a path.
    n_others = 0 if path and is_crowded else max(max_edges - len(walked), 0)
    others = [edge for edge in inside if edge[:2] not in steps][:n_others]
    others.sort(key=lambda edge: edge[:2])
    for edge in others:
        caption = "" if has_key else caption_of(edge)
        _draw_edge(ax, edge, places, radius, caption, FAINT, 0.9)
    for edge in walked:
        caption = "step " + shorten(",".join(map(str, steps[edge[:2]])), 12)
        if not is_crowded:
            caption = f"{caption_of(edge)}\n{caption}"
        _draw_edge(ax, edge, places, radius, caption, AGAINST, 2.2)
    for state, place in places.items():
        _draw_state(ax, nodes[state], place, radius, is_last=path[-1:] == [state])

    reach = 1.15 + 3 * radius
    if has_key:
        key = (f"{e.source} \u2192 {e.target}: {caption_of(e)}" for e in others)
        ax.text(reach, 0, "\n".join(key), va="center", linespacing=1.5, **plain_text(size=8))
    if (n_edges := len(walked) + len(others)) < len(edges):
        note = f"{len(states)} of {automaton.n_states} states and {n_edges} of {len(edges)} edges"
        ax.text(0, -reach, f"Showing {note}", ha="center", va="bottom", fontsize=8)
    ax.set(xlim=(-reach, reach + 1.4 * has_key), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    return ax


def _draw_state(ax: Any, node: _Node, place: np.ndarray, radius: float, is_last: bool) -> None:
    rim: dict[str, Any] = {"edgecolor": AGAINST, "linewidth": 3} if is_last else {"edgecolor": INK}
    ax.add_patch(Circle(tuple(place), radius, facecolor=(node.fill, 0.25), **rim))
    ax.text(*place, node.caption, ha="center", va="center", **plain_text(size=7.5))


def _states_to_show(uses: np.ndarray, start: int, path: list[int]) -> list[int]:
    """The start, and then in order the path's states and the most used ones."""
    by_use = np.argsort(-uses, kind="stable").tolist()
    needed = list(dict.fromkeys([start, *path[-1:], *path]))[:_MAX_PATH_STATES]
    fills_up = not path or len(uses) <= _MAX_STATES
    chosen = list(dict.fromkeys(needed + by_use))[:_MAX_STATES] if fills_up else needed
    return [start, *sorted(chosen[1:])]


def _draw_edge(
    ax: Any,
    edge: Edge,
    places: dict[int, Any],
    radius: float,
    caption: str,
    tint: str,
    width: float,
) -> None:
    source, target = places[edge.source], places[edge.target]
    if edge.source == edge.target:
        across = np.array([-source[1], source[0]])
        turns = ((0.9, 0.44), (2.7, 1.3), (2.7, -1.3), (0.9, -0.44))
        points = [source + radius * (out * source + side * across) for out, side in turns]
        curve, anchor = Path(points, [Path.MOVETO] + [Path.CURVE4] * 3), source * (1 + 2.9 * radius)
    else:
        chord = target - source
        control = (source + target) / 2 + _BEND * np.array([chord[1], -chord[0]])
        if len(places) > _FEW_STATES:
            # Towards the centre, clear of the states in between.
            control = 0.3 * (source + target) + 0.5 * _BEND * np.array([chord[1], -chord[0]])
        ends = [p + radius * (control - p) / np.linalg.norm(control - p) for p in (source, target)]
        curve = Path([ends[0], control, ends[1]], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        # Off the middle, where the labels of edges that cross would meet.
        anchor = 0.36 * ends[0] + 0.48 * control + 0.16 * ends[1]
    style: dict[str, Any] = {"color": tint, "linewidth": width, "mutation_scale": 12}
    ax.add_patch(FancyArrowPatch(path=curve, arrowstyle="-|>", **style))
    if not caption:
        return
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 0.8}
    size = 8 if len(places) <= _FEW_STATES else 6.5
    words = caption.replace(", ", "\n") if len(caption) > 20 else caption
    ax.text(*anchor, words, ha="center", va="center", bbox=box, **plain_text(size=size))
