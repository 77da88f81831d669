"""Draw prototypes: one, or a gallery of tiles."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.display.parts.canvas import axes_for, blank_axes, draw_series, plain_text
from protoseq.display.parts.layout import channels_to_show, gallery_rows, group_title, time_label
from protoseq.display.parts.palette import colour
from protoseq.display.parts.residues import has_logo
from protoseq.display.parts.wording import (
    label_of,
    origin,
    prototype_text,
    reach,
    shorten,
    standing,
    visible,
    worth,
)
from protoseq.display.prototypes.logo import draw_logo

_MAX_CLASSES = 12
# In inches.
_TITLE_LINE, _CAPTION = 0.14, 0.3


@dataclass(frozen=True)
class Tile:
    title: list[str]
    segment: Any  # with the fields ``values``, ``text`` and ``start``
    prototype: Any  # the segment itself, or the prototype that it matches


def plot_segment(prototype: Any, ax: Any, channel_names: Any, sampling_rate: float | None) -> Any:
    ax = axes_for(ax, 5, 2.5)
    facts = ", ".join([*standing(prototype), *reach(prototype, channel_names)])
    tile = Tile([f"{label_of(prototype)}: {origin(prototype)}", facts], prototype, prototype)
    _draw_tile(ax, tile, colour(0), channel_names, sampling_rate, 60)
    ax.set_xlabel("position" if has_logo(prototype) else time_label(sampling_rate))
    return ax


def plot_gallery(
    prototypes: Any, ax: Any, top: int, labels: Any, channel_names: Any, sampling_rate: Any
) -> Any:
    rows = gallery_rows(prototypes, top, labels)
    shown = rows[:_MAX_CLASSES] if labels is None else rows
    names = prototypes.channel_names if channel_names is None else channel_names

    def tile(number: int, weight: float) -> Tile:
        own = prototypes[number]
        first = f"#{number}, {worth(prototypes, weight)}, case {own.sample_index}"
        return Tile([first, ", ".join(standing(own)), ", ".join(reach(own, names))], own, own)

    grid = {
        group_title(prototypes, label): [tile(n, weights[n]) for n in numbers]
        for label, numbers, weights in shown
    }
    ax = plot_tiles(grid, ax, names, sampling_rate)
    if len(shown) < len(rows):
        ax.text(1, 1, f"{len(shown)} of {len(rows)} classes", ha="right", va="top", fontsize=8)
    return ax


def plot_tiles(grid: dict[str, list[Tile]], ax: Any, channel_names: Any, sampling_rate: Any) -> Any:
    """One captioned row of tiles for each entry of ``grid``."""
    if not grid:
        raise ValueError("There is no prototype to draw for these labels.")
    tiles = [tile for row in grid.values() for tile in row]
    above = _CAPTION + _TITLE_LINE * max(sum(map(bool, tile.title)) for tile in tiles)
    left, body, below = _tile_shape(tiles)
    row_height, n_columns = above + body + below, max(map(len, grid.values()))
    ax = blank_axes(ax, max(2.9 * n_columns, 5), row_height * len(grid))
    inch, width = 1 / (row_height * len(grid)), 1 / n_columns
    for row, (caption, own) in enumerate(grid.items()):
        top = 1 - row * row_height * inch
        caption = visible(shorten(caption, 90))
        ax.text(0, top, caption, va="top", weight="bold", color=colour(row), **plain_text(size=10))
        for column, tile in enumerate(own):
            box = [(column + left) * width, top - (above + body) * inch]
            panel = ax.inset_axes([*box, (0.98 - left) * width, body * inch])
            _draw_tile(panel, tile, colour(row), channel_names, sampling_rate, 34)
    return ax


def _tile_shape(tiles: list[Tile]) -> tuple[float, float, float]:
    """The share of a tile's width kept for its axis, then its height and its foot in inches."""
    if isinstance(tiles[0].segment.values, np.ndarray):
        lanes = max(len(channels_to_show(t.prototype.values, [t.prototype])) for t in tiles)
        return 0.2, 0.85 + 0.15 * min(lanes, 8), 0.35
    if any(has_logo(tile.prototype) for tile in tiles):
        return 0.13, 0.7, 0.35
    longest = max(len(prototype_text(tile.segment)) for tile in tiles)
    return 0.02, 0.1 + 0.16 * min(4, 1 + longest // 28), 0.12


def _draw_tile(
    ax: Any, tile: Tile, tint: str, channel_names: Any, sampling_rate: Any, n_characters: int
) -> None:
    segment = tile.segment
    title = "\n".join(visible(shorten(line, n_characters + 8)) for line in tile.title if line)
    ax.set_title(title, loc="left", pad=3, color="#555555", **plain_text(size=8))
    if isinstance(segment.values, np.ndarray):
        curves = [(segment.values, {"color": tint, "linewidth": 1.5})]
        draw_series(
            ax, curves, segment.start, sampling_rate, channel_names, tile.prototype.channels
        )
    elif has_logo(tile.prototype):
        draw_logo(ax, tile.prototype)
    else:
        text = " ".join(prototype_text(segment).split())
        text = visible(text) if len(segment.values) else "(empty)"
        wrapped = "\n".join(textwrap.wrap(shorten(text, 4 * n_characters), n_characters))
        ax.text(0, 0.9, wrapped, va="top", transform=ax.transAxes, **plain_text(True, 9))
        ax.set_axis_off()
