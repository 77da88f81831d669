"""Series with their axes, and sequence logos, as inline SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from protoseq.display.parts.layout import MAX_CHANNELS, Ruler, finite_range, time_label, time_of
from protoseq.display.parts.palette import FAINT
from protoseq.display.parts.residues import logo_letters, most_bits
from protoseq.display.parts.wording import shorten, visible

LETTER_WIDTH = 13
_MAX_POINTS = 600
# In pixels.
_LEFT, _RIGHT, _LANE_TITLE, _MARK, _AXIS = 46, 14, 13, 9, 28
_LOGO_HEIGHT = 44
# The height of a capital, as a share of the font's size.
_CAPITAL = 0.72


class Curve(NamedTuple):
    values: np.ndarray  # (n_channels, n_steps)
    stroke: str  # SVG attributes
    start: int = 0


class Mark(NamedTuple):
    """A bar under some steps. A thin line runs along ``reach``, if it has one."""

    start: int
    stop: int
    tint: str
    label: str = ""
    reach: tuple[int, int] | None = None


@dataclass(frozen=True)
class Chart:
    """A frame for series: a lane with an axis for each channel, over one axis of time."""

    width: int
    lane_height: int
    ruler: Ruler
    channels: Sequence[int] | None = None
    steps: tuple[int, int] | None = None  # by default, those of the curves
    limits: np.ndarray | None = None  # each channel's lowest and highest value

    def draw(
        self,
        curves: list[Curve],
        marks: Sequence[Mark] = (),
        shades: Sequence[Iterable[tuple[int, int, str]]] = (),
    ) -> str:
        """``shades`` has each channel's runs of steps, with their colours."""
        n_channels = len(curves[0].values)
        channels = list(range(n_channels) if self.channels is None else self.channels)
        first, stop = self.steps or (
            min(curve.start for curve in curves),
            max(curve.start + curve.values.shape[1] for curve in curves),
        )
        pixels = (self.width - _LEFT - _RIGHT) / max(stop - first, 1)

        def x(step: Any) -> Any:
            return _LEFT + (step - first + 0.5) * pixels

        shapes, bottom = [], 4.0
        height = self.lane_height / min(len(channels), MAX_CHANNELS) ** 0.5
        for channel in channels[:MAX_CHANNELS]:
            if title := self.ruler.title(channel, n_channels):
                bottom += _LANE_TITLE
                shapes.append(_text(_LEFT + 3, bottom - 3, title))
            for a, b, tint in shades[channel] if shades else ():
                shapes.append(_box(x(a - 0.5), x(b - 0.5), bottom, height, tint))
            shapes += self._lane(curves, channel, x, bottom, height)
            bottom += height + 2
        for mark in marks:
            left, right = (x(step - 0.5) for step in mark.reach or (mark.start, mark.stop))
            shapes.append(_box(left, right, bottom + 4, 1, mark.tint))
            shapes.append(_box(x(mark.start - 0.5), x(mark.stop - 0.5), bottom + 2, 5, mark.tint))
            shapes.append(_text(left - 2, bottom + 8, mark.label, "end", mark.tint))
            bottom += _MARK
        shapes += self._time_axis(first, stop, x, bottom + 2)
        if len(channels) > MAX_CHANNELS:
            shapes.append(_text(0, bottom + _AXIS, f"+{len(channels) - MAX_CHANNELS} channels"))
        return _svg(self.width, bottom + _AXIS + 2, "series", shapes)

    def _lane(self, curves: list[Curve], channel: int, x: Any, top: float, height: float) -> Any:
        seen = np.concatenate([curve.values[channel] for curve in curves])
        low, high = finite_range(seen if self.limits is None else self.limits[channel])

        def y(value: Any) -> Any:
            return top + height * (0.95 - 0.9 * (value - low) / (high - low))

        shapes = [_box(_LEFT - 1, _LEFT, top, height, FAINT)]
        for tick in _ticks(low, high, max(2, int(height // 22))):
            shapes.append(_box(_LEFT - 4, _LEFT, y(tick), 1, FAINT))
            shapes.append(_text(_LEFT - 6, y(tick) + 4, f"{tick + 0.0:.5g}", "end"))
        for values, stroke, start in curves:
            path = _path(x(start + np.arange(values.shape[1])), y(values[channel]))
            shapes.append(f'<path d="{path}" fill="none" stroke-linecap="round" {stroke}/>')
        return shapes

    def _time_axis(self, first: int, stop: int, x: Any, top: float) -> list[str]:
        rate = self.ruler.sampling_rate
        shapes = [_box(_LEFT - 1, self.width - _RIGHT, top, 1, FAINT)]
        low, high = time_of([first, stop - 1], rate)
        for tick in _ticks(low, high, self.width // 65, not rate):
            place = x(tick * (rate or 1))
            shapes.append(_box(place - 0.5, place + 0.5, top, 4, FAINT))
            shapes.append(_text(place, top + 14, f"{tick:.7g}", "middle"))
        return [*shapes, _text((self.width + _LEFT) / 2, top + 25, time_label(rate), "middle")]


def logo_svg(profile: Any) -> str:
    """A sequence logo in which each position is ``LETTER_WIDTH`` pixels wide."""
    pixels, shapes = _LOGO_HEIGHT / most_bits(profile), []
    for position, letter, low, high, tint in logo_letters(profile):
        place = f"{(position + 0.5) * LETTER_WIDTH} {_LOGO_HEIGHT - low * pixels:.1f}"
        stretch = (high - low) * pixels / (_CAPITAL * 16)
        moved = f'transform="matrix(1 0 0 {stretch:.2f} {place})"'
        shapes.append(f'<text fill="{tint}" {moved}>{escape(letter)}</text>')
    letters = ['<g font-size="16" font-weight="bold" text-anchor="middle">', *shapes, "</g>"]
    return _svg(LETTER_WIDTH * len(profile), _LOGO_HEIGHT + 2, "sequence logo", letters)


def _svg(width: float, height: float, name: str, shapes: list[str]) -> str:
    frame = f'width="{width}" height="{height:.0f}" viewBox="0 0 {width} {height:.0f}"'
    style = 'font-size="10" font-family="sans-serif"'
    style += ' style="max-width:100%;height:auto;display:block"'
    return f'<svg role="img" aria-label="{name}" {frame} {style}>{"".join(shapes)}</svg>'


def _text(x: float, y: float, text: str, anchor: str = "start", tint: str = "#555") -> str:
    if not text:
        return ""
    words = escape(visible(shorten(text, 40))).replace("$", "<tspan>$</tspan>")
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{tint}">{words}</text>'


def _box(left: float, right: float, top: float, height: float, tint: str) -> str:
    size = f'width="{max(right - left, 0.5):.1f}" height="{height:.1f}"'
    return f'<rect x="{left:.1f}" y="{top:.1f}" {size} fill="{tint}" shape-rendering="crispEdges"/>'


def _ticks(low: float, high: float, count: int, is_whole: bool = False) -> np.ndarray:
    locator = MaxNLocator(count, steps=[1, 2, 5, 10], integer=is_whole)
    ticks = np.asarray(locator.tick_values(low, high))
    return ticks[(low <= ticks) & (ticks <= high)]


def _path(xs: np.ndarray, ys: np.ndarray) -> str:
    """SVG path data that breaks at gaps. A long series keeps each stretch's extremes."""
    steps = np.arange(len(ys))
    if len(ys) > _MAX_POINTS:
        stretches = np.array_split(steps, _MAX_POINTS // 2)
        lows, highs = np.nan_to_num(ys, nan=np.inf), np.nan_to_num(ys, nan=-np.inf)
        steps = np.unique([(s[lows[s].argmin()], s[highs[s].argmax()]) for s in stretches])
    commands, is_drawing = [], False
    for step in steps:
        if np.isfinite(ys[step]):
            point = f"{xs[step]:.1f} {ys[step]:.1f}"
            commands.append(f"L{point}" if is_drawing else f"M{point}h0")
        is_drawing = bool(np.isfinite(ys[step]))
    return "".join(commands)
