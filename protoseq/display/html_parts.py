"""Small pieces of HTML and SVG. Every piece of the user's text goes through ``safe``."""

from collections.abc import Iterable
from html import escape
from itertools import groupby
from typing import Any

import numpy as np

from protoseq.display.layout import finite_range, pieces

_MAX_POINTS = 600
_MAX_CHANNELS = 8
_LANE = 100


def safe(value: Any) -> str:
    # Notebooks typeset text between dollar signs unless each sits in an element of its own.
    return escape(str(value)).replace("$", "<span>$</span>")


def table(rows: Iterable[Iterable[str]], header: Iterable[str] = ()) -> str:
    """A table of cells that are HTML already."""
    style = 'style="text-align:left;padding:3px 10px 3px 0;vertical-align:middle"'
    lines = ["".join(f"<th {style}>{cell}</th>" for cell in header)]
    lines += ["".join(f"<td {style}>{cell}</td>" for cell in row) for row in rows]
    body = "".join(f"<tr>{line}</tr>" for line in lines if line)
    return f'<table style="border-collapse:collapse">{body}</table>'


def fragment(*parts: str) -> str:
    style = "font-family:sans-serif;font-size:14px;margin:8px 0;max-width:60em"
    return f'<div class="protoseq tex2jax_ignore" style="{style}">{"".join(parts)}</div>'


def marked_text(case: Any, styles: list[str]) -> str:
    """A case as written, with the CSS ``styles[step]`` on each token."""
    parts = []
    for style, group in groupby(zip(pieces(case), styles, strict=True), key=lambda pair: pair[1]):
        (gap, first), *rest = (piece for piece, _ in group)
        words = safe(first + "".join(map("".join, rest)))
        parts.append(safe(gap) + (f'<span style="{style}">{words}</span>' if style else words))
    style = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2.1"
    return f'<p style="{style}">{"".join(parts) or "<i>empty</i>"}</p>'


def series_svg(
    curves: list[tuple[np.ndarray, str]],
    size: tuple[int, int],
    marks: Iterable[tuple[int, int, str]] = (),
    limits: tuple[float, float] | None = None,
    names: Any = None,
) -> str:
    """``(values, stroke)`` pairs, a lane per channel, above ``(start, stop, colour)`` bars."""
    n_steps = max(1, *(values.shape[1] for values, _ in curves))
    n_lanes, shapes = min(len(curves[0][0]), _MAX_CHANNELS), []
    for lane in range(n_lanes):
        low, high = limits or finite_range(np.concatenate([values[lane] for values, _ in curves]))
        for values, stroke in curves:
            heights = _LANE * (lane + 0.95 - 0.9 * (values[lane] - low) / (high - low))
            line = 'fill="none" stroke-linecap="round" vector-effect="non-scaling-stroke"'
            shapes.append(f'<path d="{_path(heights)}" {line} {stroke}/>')
    bottom = _LANE * n_lanes
    for start, stop, tint in marks:
        span = f'x="{start - 0.5}" width="{stop - start}" fill="{tint}"'
        shapes.append(f'<rect {span} y="{bottom}" height="{4 * n_lanes**0.5:.1f}"/>')
        bottom += round(6 * n_lanes**0.5)
    height = round(size[1] * n_lanes**0.6)
    frame = f'width="{size[0]}" height="{height}" viewBox="-0.5 0 {n_steps} {bottom}"'
    drawing = f'<svg role="img" {frame} preserveAspectRatio="none" style="max-width:100%">'
    lanes = "" if names is None else ", ".join(map(safe, names[:n_lanes]))
    return f"{drawing}{''.join(shapes)}</svg>" + (f"<br><small>{lanes}</small>" if lanes else "")


def _path(heights: np.ndarray) -> str:
    """SVG path data that breaks at gaps. A long series keeps each stretch's extremes."""
    steps = np.arange(len(heights))
    if len(heights) > _MAX_POINTS:
        stretches = np.array_split(steps, _MAX_POINTS // 2)
        extremes = [(s[heights[s].argmin()], s[heights[s].argmax()]) for s in stretches]
        steps = np.unique(extremes)
    commands, is_drawing = [], False
    for step in steps:
        if np.isfinite(heights[step]):
            point = f"{step} {heights[step]:.1f}"
            commands.append(f"L{point}" if is_drawing else f"M{point}h0")
        is_drawing = bool(np.isfinite(heights[step]))
    return "".join(commands)
