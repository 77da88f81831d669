"""The map of the latent space, and training curves."""

from itertools import groupby
from typing import Any

import numpy as np

from protoseq.display.parts.canvas import axes_for, blank_axes, legend, plain_text, tidy
from protoseq.display.parts.layout import group_names, group_numbers
from protoseq.display.parts.palette import AGAINST, FAINT, colour
from protoseq.display.parts.wording import shorten, visible

_MARKERS = "os^Dv"
_MAX_LEGEND = 15
_MAX_NUMBERED = 40


def plot_latent(prototypes: Any, ax: Any) -> Any:
    """One panel for each latent space, since distances mean nothing across them."""
    spaces = np.array(prototypes.branches or [0] * len(prototypes))
    n_spaces, names, owners = spaces.max() + 1, group_names(prototypes), group_numbers(prototypes)
    n_columns = min(n_spaces, 3)
    n_rows = -(-n_spaces // n_columns)
    ax = blank_axes(ax, 3.2 * n_columns + 1.6, 3.2 * n_rows)
    width, handles = 1 / (n_columns + 0.5), {}
    for space in range(n_spaces):
        row, column = divmod(space, n_columns)
        panel = ax.inset_axes(
            [column * width, 1 - (row + 0.97) / n_rows, 0.94 * width, 0.87 / n_rows]
        )
        members = np.flatnonzero(spaces == space)
        points = _principal_plane(np.array([prototypes[n].vector for n in members]))
        for owner in np.unique(owners[members]):
            style = {"color": colour(owner), "marker": _MARKERS[owner % len(_MARKERS)]}
            handles[owner] = panel.scatter(*points[owners[members] == owner].T, s=22, **style)
        for number, point in zip(members, points, strict=True):
            if len(members) <= _MAX_NUMBERED:
                panel.annotate(number, point, (3, 3), textcoords="offset points", fontsize=6)
        widest = max(prototypes[n].stop - prototypes[n].start for n in members)
        panel.set_title(f"width {widest}" if prototypes.branches else "latent space", fontsize=9)
        panel.set(xticks=[], yticks=[])
    named = sorted(handles)[:_MAX_LEGEND]
    labels = [visible(shorten(names[owner], 21)) for owner in named]
    legend(ax, [handles[owner] for owner in named], labels, loc="center right")
    return ax


def plot_history(history: list[dict[str, Any]], ax: Any) -> Any:
    ax = axes_for(ax, 7, 3.2)
    handles = {}
    for stage, group in groupby(history, key=lambda row: row["stage"]):
        rows = list(group)
        epochs = [row["epoch"] for row in rows]
        for name, style in (
            ("train", {"color": colour(0)}),
            ("valid", {"color": AGAINST, "ls": "--"}),
        ):
            if f"{name}_loss" in rows[0]:
                losses = [row[f"{name}_loss"] for row in rows]
                (handles[name],) = ax.plot(epochs, losses, marker=".", **style)
        ax.axvline(epochs[0] - 0.5, color=FAINT, linewidth=0.6)
        ax.text(
            epochs[0] - 0.5,
            1,
            stage,
            va="bottom",
            transform=ax.get_xaxis_transform(),
            **plain_text(),
        )
    legend(ax, list(handles.values()), list(handles))
    ax.set(xlabel="epoch", ylabel="loss")
    ax.xaxis.get_major_locator().set_params(integer=True)
    tidy(ax)
    return ax


def _principal_plane(vectors: np.ndarray) -> np.ndarray:
    left, spreads, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    return np.pad(left * spreads, ((0, 0), (0, 2)))[:, :2]
