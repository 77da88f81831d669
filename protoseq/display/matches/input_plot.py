"""Draw a whole case, shaded by its evidence, with a numbered line under each match."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Rectangle

from protoseq.display.matches.terms import Sum
from protoseq.display.parts.canvas import FONT_SIZE, draw_series, plain_text, size_in_points
from protoseq.display.parts.layout import (
    MAX_CHANNELS,
    is_spelled_out,
    pieces,
    searched,
    shades,
    shades_by_channel,
    time_label,
    time_of,
)
from protoseq.display.parts.palette import FAINT, line_colour
from protoseq.display.parts.wording import shorten, visible

_CHARACTERS_PER_LINE, _LETTERS_PER_LINE, _MAX_LINES = 130, 120, 8
_MONO_ASPECT = 0.602


class Cell(NamedTuple):
    """Where a token is written, in lines and in characters of a monospaced font."""

    line: int
    column: int
    text: str

    @property
    def end(self) -> int:
        return self.column + _columns(self.text)


def draw_marked_series(
    ax: Any, values: np.ndarray, own: Sum, channels: Any, sampling_rate: float | None, names: Any
) -> None:
    draw_series(ax, [(values, {})], 0, sampling_rate, names, channels)
    shown, runs = channels[:MAX_CHANNELS], shades_by_channel(own.by_channel)
    part = f"; {len(shown)} of {len(values)} channels are drawn" * (len(shown) < len(values))
    ax.set_xlabel(time_label(sampling_rate) + part, fontsize=FONT_SIZE - 1, labelpad=1)
    (low, high), limits = ax.get_ylim(), ax.get_xlim()
    gap = 0.09 * (high - low)
    for lane, channel in enumerate(shown):
        band = (low, high - low) if len(shown) == 1 else (-lane - 0.5, 1)
        _shade(ax, runs[channel], band, sampling_rate)
    for number, term in enumerate(own.shown):
        tint, level = line_colour(number, term.evidence), low - gap * (number + 0.6)
        match = term.match
        span = reach = time_of([match.start - 0.5, match.stop - 0.5], sampling_rate)
        if ends := searched(match, term.prototype, values.shape[1]):
            reach = time_of(np.array(ends) - 0.5, sampling_rate)
            ax.plot(reach, [level, level], color=tint, linewidth=0.8, marker="|", markersize=6)
        ax.plot(span, [level, level], color=tint, linewidth=4, solid_capstyle="butt")
        ax.text(reach[0], level, f"{number + 1} ", ha="right", va="center", color=tint, fontsize=8)
        # A frame in each lane that the match reads, unless it reads them all.
        lanes = [shown.index(c) for c in term.prototype.channels or () if c in shown]
        for lane in lanes if len(shown) > 1 else ():
            box = (span[0], -lane - 0.47), span[1] - span[0], 0.94
            ax.add_patch(Rectangle(*box, fill=False, edgecolor=tint, linewidth=1))
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set(xlim=limits, ylim=(low - gap * (len(own.shown) + 0.3), high))


def _shade(
    ax: Any, runs: list[tuple[int, int, str]], band: tuple[float, float], rate: float | None
) -> None:
    if runs:
        edges = time_of(np.array([(start, stop) for start, stop, _ in runs]) - 0.5, rate)
        boxes = [(start, stop - start) for start, stop in edges]
        tints = to_rgba_array([tint for *_, tint in runs])
        ax.broken_barh(boxes, band, facecolors=tints, linewidth=0, antialiased=False)


def place_tokens(case: Any, focus: int) -> dict[int, Cell]:
    """The place of each shown step. A long case is cut down around the step ``focus``."""
    cells, line, column = [], 0, 0
    limit = _LETTERS_PER_LINE if is_spelled_out(case) else _CHARACTERS_PER_LINE
    for gap, token in pieces(case):
        token = shorten(visible(token) if token.strip() else " ", 40)
        column += bool(gap) and bool(gap.strip("\r\n") or len(token) > 1)
        if column + _columns(token) > limit:
            line, column = line + 1, 0
        cells.append(Cell(line, column, token))
        column += _columns(token)
    first = max(0, min(cells[focus].line - 2, line + 1 - _MAX_LINES)) if cells else 0
    return {
        step: cell._replace(line=cell.line - first)
        for step, cell in enumerate(cells)
        if first <= cell.line < first + _MAX_LINES
    }


def draw_marked_text(ax: Any, case: Any, cells: dict[int, Cell], own: Sum, size: float) -> None:
    is_numbered = is_spelled_out(case)
    left = -6 if is_numbered else -1
    n_lines = 1 + max((cell.line for cell in cells.values()), default=0)
    ax.set(xlim=(left, left + size_in_points(ax)[0] / (_MONO_ASPECT * size)), ylim=(n_lines, 0))
    ax.set_axis_off()
    for step, cell in cells.items():
        ax.text(cell.column, cell.line + 0.38, cell.text, **plain_text(True, size))
        if is_numbered and not cell.column:
            ax.text(-1.5, cell.line + 0.38, step, ha="right", color=FAINT, fontsize=size - 2)
    for start, stop, tint in shades(own.attribution):
        for line, first, end in _stretches(cells, start, stop):
            ax.add_patch(
                Rectangle((first, line + 0.03), end - first, 0.45, color=tint, linewidth=0)
            )
    for number, term in enumerate(own.shown):
        tint = line_colour(number, term.evidence)
        for line, first, end in _stretches(cells, term.match.start, term.match.stop):
            level = line + 0.58 + 0.44 * number / len(own.shown)
            ax.plot([first, end], [level, level], color=tint, linewidth=2, solid_capstyle="butt")
            ax.text(first, level, number + 1, ha="right", va="center", color=tint, fontsize=6)
    if len(cells) < len(case.values):
        shown = f"tokens {min(cells)} to {max(cells)} of {len(case.values)}"
        ax.text(1, 1, shown, ha="right", va="bottom", fontsize=size - 2, transform=ax.transAxes)


def _stretches(cells: dict[int, Cell], start: int, stop: int) -> list[tuple[int, int, int]]:
    """For each line that some steps are on: the line, their first column and their end."""
    by_line: dict[int, list[Cell]] = {}
    for step in range(start, stop):
        if step in cells:
            by_line.setdefault(cells[step].line, []).append(cells[step])
    return [(line, run[0].column, run[-1].end) for line, run in by_line.items()]


def _columns(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )
