"""Draw an automaton over groups of words as a grid, since its edges would bury a graph.

A column is a state, a row is a group, and a cell is the state that the group leads to.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from protoseq.display.automata.text import Captions
from protoseq.display.parts.canvas import axes_for, plain_text
from protoseq.display.parts.palette import FAINT, INK, colour
from protoseq.display.parts.wording import shorten

_MAX_STATES = 64
_GUIDE = (
    "Start in state {start}. For each word, find its row, and read the next state in the column of "
    "the present one.\nA dot stays, and so does an unknown word unless it has a row."
)


def suits_a_grid(automaton: Any, captions: Captions) -> bool:
    return bool(captions.groups) and automaton.n_states <= _MAX_STATES


def plot_grid(automaton: Any, captions: Captions, ax: Any, path: list[int], symbols: Any) -> Any:
    """``symbols`` are those that made ``path``, or None if they are not known."""
    order = _by_confidence(automaton.proba)
    table = automaton.transitions[order][:, [columns[0] for columns in captions.groups]].T
    # Groups come in the order of where they lead.
    column_of = np.argsort(order)
    rows = np.argsort(column_of[table].mean(axis=1), kind="stable")
    table = table[rows]
    ax = axes_for(ax, 5 + 0.3 * len(order), 2.2 + 0.3 * len(rows))
    size = 8 if len(order) <= 32 else 6

    fills = _fills(automaton.proba)
    stays = table == order
    image = np.vstack([fills[order][None], np.where(stays[:, :, None], 0, fills[table])])
    ax.imshow(image, aspect="auto", extent=(-0.5, len(order) - 0.5, len(rows) - 0.5, -1.5))
    centred = {"ha": "center", "va": "center", **plain_text(size=size)}
    for column, state in enumerate(order):
        ax.text(column, -1, state, weight="bold", **centred)
    for (row, column), target in np.ndenumerate(table):
        ax.text(column, row, "\u00b7" if stays[row, column] else target, **centred)
    ax.axhline(-0.5, color=INK, linewidth=1.2)
    ax.hlines(np.arange(len(rows)) + 0.5, -0.5, len(order) - 0.5, color=FAINT, linewidth=0.4)

    names = [shorten(captions.members(group).replace(", ", "  "), 70) for group in rows]
    ax.set_yticks(np.arange(-1, len(rows)), ["in state", *names], **plain_text(size=8))
    labels = [captions.state(state, width=12) for state in order]
    ax.set_xticks(np.arange(len(order)), labels, rotation=90, **plain_text(size=size))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.set_frame_on(False)
    guide = _GUIDE.format(start=automaton.start)
    if path:
        if symbols is None:
            moves = [np.flatnonzero(table[:, column_of[a]] == b) for a, b in pairwise(path)]
            route = " \u2192 ".join(map(str, path))
        else:
            columns = [automaton._columns[symbol] for symbol in symbols]
            moves = list(np.argsort(rows)[captions.group_of[columns], None])
            steps = (
                f"{captions.symbols[c]} ({state})"
                for c, state in zip(columns, path[1:], strict=True)
            )
            route = "  ".join(steps)
        _mark_path(ax, moves, column_of[path])
        guide += f"\nThe path, in boxes: {shorten(route, 150)}"
    ax.set_xlabel(guide, loc="right", **plain_text(size=8))
    return ax


def _by_confidence(proba: np.ndarray) -> np.ndarray:
    """States by class, with the surest of two classes at the two ends."""
    best = proba.argmax(axis=1)
    return np.lexsort((proba.max(axis=1) * np.where(best == 0, -1, 1), best))


def _fills(proba: np.ndarray) -> np.ndarray:
    """Each state in its class's colour, the stronger the surer."""
    chance = 1 / max(proba.shape[1], 2)
    strengths = 0.05 + 0.55 * np.clip((proba.max(axis=1) - chance) / (1 - chance), 0, 1)
    return np.array(
        [to_rgba(colour(int(c)), s) for c, s in zip(proba.argmax(axis=1), strengths, strict=True)]
    )


def _mark_path(ax: Any, moves: list[np.ndarray], columns: np.ndarray) -> None:
    """Box the rows that can make each move, in its state's column, and the last state."""
    cells = {(-1, columns[-1])}
    for rows, (source, target) in zip(moves, pairwise(columns), strict=True):
        cells |= {(row, source) for row in rows.tolist() if source != target}
    for row, column in cells:
        ax.add_patch(
            Rectangle(
                (column - 0.5, row - 0.5), 1, 1, fill=False, edgecolor=INK, linewidth=1.8, zorder=3
            )
        )
