"""Draw prototypes: one, a gallery by class, or one beside its nearest segments."""

import textwrap
from typing import Any

import numpy as np

from protoseq.display.canvas import axes_for, blank_axes, draw_series, plain_text, time_label
from protoseq.display.layout import gallery_rows
from protoseq.display.palette import colour
from protoseq.display.wording import origin, prototype_text, shorten, visible

_MAX_CLASSES = 12

# A title, and a record with the fields ``values``, ``text`` and ``start``.
Tile = tuple[str, Any]


def plot_segment(prototype: Any, ax: Any, channel_names: Any, sampling_rate: float | None) -> Any:
    ax = axes_for(ax, 5, 2.5)
    title = f"{visible(prototype.label)}: {origin(prototype)}"
    _draw_tile(ax, (title, prototype), colour(0), channel_names, sampling_rate, 60)
    ax.set_xlabel(time_label(sampling_rate))
    return ax


def plot_gallery(
    prototypes: Any, ax: Any, top: int, labels: Any, channel_names: Any, sampling_rate: Any
) -> Any:
    rows = gallery_rows(prototypes, top, labels)
    shown = rows[:_MAX_CLASSES] if labels is None else rows
    grid = {
        f"Class {label}": [
            (f"#{n}, weight {weights[n]:.2f}, case {prototypes[n].sample_index}", prototypes[n])
            for n in numbers
        ]
        for label, numbers, weights in shown
    }
    names = prototypes.channel_names if channel_names is None else channel_names
    ax = plot_tiles(grid, ax, names, sampling_rate)
    if len(shown) < len(rows):
        ax.text(1, 1, f"{len(shown)} of {len(rows)} classes", ha="right", va="top", fontsize=8)
    return ax


def plot_tiles(grid: dict[str, list[Tile]], ax: Any, channel_names: Any, sampling_rate: Any) -> Any:
    """One captioned row of tiles for each entry of ``grid``."""
    if not grid:
        raise ValueError("There is no prototype to draw for these labels.")
    values = next(iter(grid.values()))[0][1].values
    is_series = isinstance(values, np.ndarray)
    row_height = 1.6 + 0.15 * min(len(values), 8) if is_series else 1.25
    n_columns = max(map(len, grid.values()))
    ax = blank_axes(ax, max(2.7 * n_columns, 5), row_height * len(grid))
    height, width = 1 / len(grid), 1 / n_columns
    left, below = (0.2, 0.3 / row_height) if is_series else (0.02, 0.03)
    for row, (caption, tiles) in enumerate(grid.items()):
        top = 1 - row * height
        caption = visible(shorten(caption))
        ax.text(0, top, caption, va="top", weight="bold", color=colour(row), **plain_text(size=10))
        for column, tile in enumerate(tiles):
            box = [(column + left) * width, top - (1 - below) * height]
            box += [(0.98 - left) * width, (1 - below - 0.42 / row_height) * height]
            _draw_tile(ax.inset_axes(box), tile, colour(row), channel_names, sampling_rate, 32)
    return ax


def _draw_tile(
    ax: Any, tile: Tile, tint: str, channel_names: Any, sampling_rate: Any, n_characters: int
) -> None:
    title, record = tile
    ax.set_title(title, loc="left", pad=3, color="#555555", **plain_text(size=8))
    if isinstance(record.values, np.ndarray):
        curves = [(record.values, {"color": tint, "linewidth": 1.5})]
        draw_series(ax, curves, record.start, sampling_rate, channel_names)
        return
    text = visible(" ".join(prototype_text(record).split())) if len(record.values) else "(empty)"
    wrapped = textwrap.wrap(shorten(text, 4 * n_characters), n_characters)
    ax.text(0, 0.95, "\n".join(wrapped), va="top", transform=ax.transAxes, **plain_text(True, 8))
    ax.set_axis_off()
