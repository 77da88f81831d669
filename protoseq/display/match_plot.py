"""Draw an SCNPro explanation: the input, then one row for each term of the sum."""

import textwrap
import unicodedata
from typing import Any

import numpy as np

from protoseq.display.canvas import (
    FONT_SIZE,
    blank_axes,
    draw_series,
    plain_text,
    size_in_points,
    time_label,
    time_of,
)
from protoseq.display.layout import align, is_spelled_out, pieces
from protoseq.display.palette import AGAINST, FAINT, INK, line_colour
from protoseq.display.wording import (
    Line,
    evidence_lines,
    headline,
    margin_caption,
    origin,
    prototype_text,
    segment_text,
    shorten,
    visible,
)

# Heights in inches on a new figure. On the user's axes they are shares of its height.
_WIDTH, _TITLE, _SUM_ROW, _TEXT_LINE = 10.0, 0.4, 0.28, 0.36
_CHARACTERS_PER_LINE, _MAX_LINES = 120, 8
_MONO_ASPECT = 0.602


def plot_matches(
    explanation: Any, ax: Any, top: int, channel_names: Any, sampling_rate: float | None
) -> Any:
    case, lines = explanation.case, evidence_lines(explanation, top)
    shown = [line for line in lines if line.match is not None]
    is_series = isinstance(case.values, np.ndarray)
    if is_series:
        lanes = min(len(case.values), 8) - 1
        input_height, row_height = 2.2 + 0.25 * lanes, 1.05 + 0.15 * lanes
    else:
        cells = _place_tokens(case, shown[0].match.start)
        n_lines = 1 + max((line for line, _, _ in cells.values()), default=0)
        input_height, row_height = _TEXT_LINE * n_lines + 0.15, 0.75
    heights = [_TITLE, input_height] + [row_height] * len(shown)
    heights += [_SUM_ROW] * (len(lines) - len(shown) + 1)
    ax = blank_axes(ax, _WIDTH, sum(heights))
    edges = 1 - np.cumsum([0, *heights]) / sum(heights)
    size = min(FONT_SIZE, FONT_SIZE * size_in_points(ax)[0] / (0.96 * 72 * _WIDTH))
    title = visible(shorten(headline(explanation), 90))
    ax.text(0, edges[:2].mean(), title, va="center", weight="bold", **plain_text(size=size + 3))

    names = case.channel_names if channel_names is None else channel_names
    if is_series:
        panel = _panel(ax, 0.07, 1, edges[1], edges[2], 0.55 / input_height)
        _draw_marked_series(panel, case.values, shown, sampling_rate, names)
    else:
        _draw_marked_text(_panel(ax, 0, 1, edges[1], edges[2], 0.05), cells, n_lines, shown, size)

    total = Line(f"= {margin_caption(explanation)}", sum(line.evidence for line in lines))
    scale = 0.085 / max(*(abs(line.evidence) for line in [*lines, total]), 1e-9)
    for number, line in enumerate([*lines, total]):
        high, low = edges[number + 2 : number + 4]
        tint, caption = INK if line is total else FAINT, visible(shorten(line.caption, 44))
        if line.match is not None:
            tint = line_colour(number, line.evidence)
            caption = "\n".join([caption, origin(line.prototype), line.product])
            ax.text(0, (high + low) / 2, number + 1, va="center", color=tint, weight="bold")
            if is_series:
                panel = _panel(ax, 0.09, 0.5, high, low, 0.28 / row_height)
                _draw_pair(panel, case, line, tint, sampling_rate, names, is_first=number == 0)
            else:
                words = _paired_text(case, line)
                ax.text(0.025, (high + low) / 2, words, va="center", **plain_text(True, size - 1))
        middle = (high + low) / 2
        ax.text(0.53, middle, caption, va="center", **plain_text(size=size))
        bar = {"height": 0.16 / sum(heights), "left": 0.85, "color": tint}
        ax.barh(middle, line.evidence * scale, hatch="///" * (tint == AGAINST), **bar)
        ax.text(1, middle, f"{line.evidence:+.2f}", va="center", ha="right", fontsize=size)
    ax.plot([0.85, 0.85], [edges[2], 0], color=FAINT, linewidth=0.6)
    ax.plot([0.53, 1], [edges[-2]] * 2, color=INK, linewidth=0.6)
    return ax


def _panel(ax: Any, left: float, right: float, high: float, low: float, margin: float) -> Any:
    """An inset with ``margin``, a share of its height, left free below it for ticks."""
    return ax.inset_axes(
        [left, low + margin * (high - low), right - left, (1 - margin) * (high - low)]
    )


def _draw_marked_series(
    ax: Any, values: np.ndarray, shown: list[Line], sampling_rate: float | None, names: Any
) -> None:
    draw_series(ax, [(values, {})], 0, sampling_rate, names)
    ax.set_xlabel(time_label(sampling_rate), fontsize=FONT_SIZE - 1, labelpad=1)
    low, high = ax.get_ylim()
    gap = 0.09 * (high - low)
    for number, line in enumerate(shown):
        tint, level = line_colour(number, line.evidence), low - gap * (number + 0.5)
        span = time_of([line.match.start - 0.5, line.match.stop - 0.5], sampling_rate)
        if number == 0:
            ax.axvspan(*span, color=tint, alpha=0.12, linewidth=0)
        ax.plot(span, [level, level], color=tint, linewidth=4, solid_capstyle="butt")
        ax.text(span[0], level, f"{number + 1} ", ha="right", va="center", color=tint, fontsize=8)
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low - gap * (len(shown) + 0.2), high)


def _draw_pair(
    ax: Any, case: Any, line: Line, tint: str, sampling_rate: Any, names: Any, is_first: bool
) -> None:
    segment = case.values[:, line.match.start : line.match.stop]
    curves: list[Any] = [
        (segment, {"color": tint, "linewidth": 1.8}),
        (line.prototype.values, {"ls": "--"}),
    ]
    draw_series(ax, curves, line.match.start, sampling_rate, names)
    if is_first:
        ax.set_title("solid: this input, dashed: the prototype", loc="left", fontsize=8, pad=3)


def _paired_text(case: Any, line: Line) -> str:
    if is_spelled_out(case):
        rows = align(case.values[line.match.start : line.match.stop], line.prototype.values)
        labels = ("input     ", " " * 10, "prototype ")
        return "\n".join(label + shorten(row, 58) for label, row in zip(labels, rows, strict=True))
    texts = {
        "input     ": segment_text(case, line.match),
        "prototype ": prototype_text(line.prototype),
    }
    return "\n".join(
        textwrap.fill(
            visible(" ".join(text.split())) if text else "(empty)",
            68,
            initial_indent=label,
            subsequent_indent=" " * 10,
            max_lines=2,
            placeholder=" \u2026",
        )
        for label, text in texts.items()
    )


def _place_tokens(case: Any, focus: int) -> dict[int, tuple[int, int, str]]:
    """Each shown token's line, column and text. A long case is cut down around ``focus``."""
    cells, line, column = [], 0, 0
    for gap, token in pieces(case):
        token = shorten(visible(token) if token.strip() else " ", 40)
        column += bool(gap) and bool(gap.strip("\r\n") or len(token) > 1)
        if column + _columns(token) > _CHARACTERS_PER_LINE:
            line, column = line + 1, 0
        cells.append((line, column, token))
        column += _columns(token)
    first = max(0, min(cells[focus][0] - 2, line + 1 - _MAX_LINES)) if cells else 0
    return {
        step: (line - first, column, token)
        for step, (line, column, token) in enumerate(cells)
        if first <= line < first + _MAX_LINES
    }


def _draw_marked_text(
    ax: Any, cells: dict[int, tuple[int, int, str]], n_lines: int, shown: list[Line], size: float
) -> None:
    ax.set(xlim=(0, size_in_points(ax)[0] / (_MONO_ASPECT * size)), ylim=(n_lines, 0))
    ax.set_axis_off()
    for line, column, token in cells.values():
        ax.text(column, line + 0.38, token, **plain_text(True, size))
    for number, term in enumerate(shown):
        inside = [cells[s] for s in range(term.match.start, term.match.stop) if s in cells]
        tint = line_colour(number, term.evidence)
        for line in {line for line, _, _ in inside}:
            run = [(column, token) for own, column, token in inside if own == line]
            span = (run[0][0], run[-1][0] + _columns(run[-1][1]))
            level = line + 0.54 + 0.48 * number / len(shown)
            ax.plot(span, [level, level], color=tint, linewidth=2, solid_capstyle="butt")
            ax.text(span[0], level, number + 1, ha="right", va="center", color=tint, fontsize=5.5)


def _columns(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )
