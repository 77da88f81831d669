"""Draw an automaton with matplotlib alone, its states on a circle."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path

from protoseq.display.automaton_text import Edge, grouped_edges, state_label
from protoseq.display.canvas import axes_for, plain_text
from protoseq.display.palette import AGAINST, FAINT, INK, colour
from protoseq.display.wording import shorten

_MAX_STATES, _MAX_PATH_STATES = 12, 24
# Up to this many states keep their own order, and more are ordered by confidence.
_FEW_STATES = 8
_BEND = 0.18


def plot_automaton(automaton: Any, ax: Any, path: Any, max_symbols: int, max_edges: int) -> Any:
    path = [] if path is None else [int(state) for state in path]
    if any(not 0 <= state < automaton.n_states for state in path):
        raise ValueError(f"path must hold state numbers from 0 to {automaton.n_states - 1}.")
    states = _states_to_show(automaton, path)
    side = 5.5 if len(states) <= _FEW_STATES else 10
    ax = axes_for(ax, side, side)
    angles = np.pi - 2 * np.pi * np.arange(len(states)) / len(states)
    places = dict(zip(states, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    radius = min(0.21, 1.7 / len(states))

    steps = defaultdict(list)
    for step, pair in enumerate(pairwise(path), start=1):
        steps[pair].append(step)
    edges = grouped_edges(automaton)
    inside = [edge for edge in edges if edge.source in places and edge.target in places]
    walked = [edge for edge in inside if edge[:2] in steps]
    others = [edge for edge in inside if edge[:2] not in steps]
    # With many states, the other edges would bury the path.
    n_others = 0 if path and len(states) > _FEW_STATES else max(max_edges - len(walked), 0)
    for edge in others[:n_others]:
        _draw_edge(ax, edge, places, radius, edge.caption(automaton, max_symbols), FAINT, 0.9)
    for edge in walked:
        numbers = shorten(",".join(map(str, steps[edge[:2]])), 12)
        caption = f"{edge.caption(automaton, max_symbols)}\nstep {numbers}"
        _draw_edge(ax, edge, places, radius, caption, AGAINST, 2.2)

    for state, place in places.items():
        fill = colour(int(automaton.proba[state].argmax()))
        rim = {"edgecolor": AGAINST, "linewidth": 3} if path[-1:] == [state] else {"edgecolor": INK}
        ax.add_patch(Circle(tuple(place), radius, facecolor=(fill, 0.25), **rim))
        name = f"{state} (start)" if state == automaton.start else state
        label = "\n".join(shorten(part, 9) for part in state_label(automaton, state).rsplit(" ", 1))
        ax.text(*place, f"{name}\n{label}", ha="center", va="center", **plain_text(size=7.5))
    n_edges = len(walked) + len(others[:n_others])
    if n_edges < len(edges):
        note = f"{len(states)} of {automaton.n_states} states and {n_edges} of {len(edges)} edges"
        ax.text(0.5, 0, f"Showing {note}", ha="center", transform=ax.transAxes, fontsize=8)
    reach = 1.15 + 3.2 * radius
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    return ax


def _states_to_show(automaton: Any, path: list[int]) -> list[int]:
    """The start, the path's states and then the most used ones."""
    by_use = np.argsort(-automaton.state_counts.astype(np.int64), kind="stable").tolist()
    needed = list(dict.fromkeys([automaton.start, *path[-1:], *path]))[:_MAX_PATH_STATES]
    fills_up = not path or automaton.n_states <= _MAX_STATES
    chosen = list(dict.fromkeys(needed + by_use))[:_MAX_STATES] if fills_up else needed
    if len(chosen) <= _FEW_STATES:
        return [automaton.start, *sorted(chosen[1:])]
    proba = automaton.proba
    return sorted(
        chosen, key=lambda s: (proba[s].argmax(), proba[s].max() * (-1) ** (proba[s].argmax() + 1))
    )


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
        ends = [p + radius * (control - p) / np.linalg.norm(control - p) for p in (source, target)]
        curve = Path([ends[0], control, ends[1]], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        # Off the middle, where the labels of edges that cross would meet.
        anchor = 0.36 * ends[0] + 0.48 * control + 0.16 * ends[1]
    style: dict[str, Any] = {"color": tint, "linewidth": width, "mutation_scale": 12}
    ax.add_patch(FancyArrowPatch(path=curve, arrowstyle="-|>", **style))
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 0.8}
    size = 8 if len(places) <= _FEW_STATES else 6.5
    words = caption if len(caption) < 14 else caption.replace(", ", "\n")
    ax.text(*anchor, words, ha="center", va="center", bbox=box, **plain_text(size=size))
