"""Draw an SCNPro explanation: the input, then one row for each term of the sum."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from protoseq.display.matches.input_plot import draw_marked_series, draw_marked_text, place_tokens
from protoseq.display.matches.terms import Sum, Term, notes, sums
from protoseq.display.parts.canvas import (
    FONT_SIZE,
    blank_axes,
    draw_series,
    plain_text,
    size_in_points,
)
from protoseq.display.parts.layout import align, channels_to_show, is_spelled_out
from protoseq.display.parts.palette import AGAINST, FAINT, INK, line_colour
from protoseq.display.parts.residues import facing, has_logo, is_composition
from protoseq.display.parts.wording import (
    headline,
    place,
    prototype_text,
    segment_text,
    shorten,
    visible,
)
from protoseq.display.prototypes.logo import Row, draw_alignment

# Heights in inches on a new figure. On the user's axes they are shares of its height.
_WIDTH, _TITLE, _NOTE, _SUM_ROW, _TEXT_LINE, _GAP = 11.0, 0.4, 0.22, 0.28, 0.36, 0.25
_CAPTIONS, _BARS = 0.48, 0.88

# A height in inches, and what draws between a top and a bottom in the axes' coordinates.
Band = tuple[float, Callable[[float, float], None]]


def plot_matches(
    explanation: Any, ax: Any, top: int, channel_names: Any, sampling_rate: float | None
) -> Any:
    case = explanation.case
    page = _Page(
        case, case.channel_names if channel_names is None else channel_names, sampling_rate
    )
    bands: list[Band] = [(_TITLE, partial(page.draw_title, headline(explanation)))]
    bands += [(_NOTE, partial(page.draw_note, note)) for note in notes(explanation)]
    for number, own in enumerate(sums(explanation, top)):
        bands += [(_GAP, lambda high, low: None)] * bool(number) + page.bands_of(own)
    heights = [height for height, _ in bands]
    page.open(ax, sum(heights))
    edges = 1 - np.cumsum([0, *heights]) / sum(heights)
    for (_, draw), high, low in zip(bands, edges, edges[1:], strict=False):
        draw(high, low)
    return page.ax


@dataclass
class _Page:
    """Draws the bands of one explanation, once ``open`` has been told how tall they are in all."""

    case: Any
    channel_names: Any
    sampling_rate: float | None
    ax: Any = None
    inch: float = 0.0
    size: float = FONT_SIZE

    def open(self, ax: Any, height: float) -> None:
        self.ax, self.inch = blank_axes(ax, _WIDTH, height), 1 / height
        self.size = FONT_SIZE * min(1, size_in_points(self.ax)[0] / (0.96 * 72 * _WIDTH))

    def bands_of(self, own: Sum) -> list[Band]:
        terms = [*own.shown, *own.rest, own.total]
        # A number's baseline depends on where its units start, and could dwarf every match.
        n_bars = len(terms) - 2 * (not own.has_zero)
        scale = 0.07 / (max((abs(term.evidence) for term in terms[:n_bars]), default=0) or 1)
        scales = [scale] * n_bars + [0] * (len(terms) - n_bars)
        bands = [self._input_band(own)]
        for number, term in enumerate(own.shown):
            bands.append((self._height_of(term), partial(self._draw_match, own, number, scale)))
        rest = zip(own.rest, scales[len(own.shown) : -1], strict=True)
        bands += [(_SUM_ROW, partial(self._draw_rest, *pair)) for pair in rest]
        return [*bands, (_SUM_ROW, partial(self._draw_total, own.total, scales[-1]))]

    def draw_title(self, title: str, high: float, low: float) -> None:
        self._write(0, high, low, visible(shorten(title, 100)), self.size + 3, weight="bold")

    def draw_note(self, note: str, high: float, low: float) -> None:
        self._write(0, high + 0.1 * self.inch, low, visible(shorten(note, 150)), color=AGAINST)

    def _input_band(self, own: Sum) -> Band:
        if isinstance(self.case.values, np.ndarray):
            prototypes = [term.prototype for term in own.shown]
            channels = channels_to_show(self.case.values, prototypes, own.by_channel)
            scales = (channels, self.sampling_rate, self.channel_names)

            def draw_series_band(high: float, low: float) -> None:
                panel = self._panel(0.07, 1, high, low + 0.55 * self.inch)
                draw_marked_series(panel, self.case.values, own, *scales)

            return 1.95 + 0.25 * min(len(channels), 8), draw_series_band
        cells = place_tokens(self.case, own.shown[0].match.start if own.shown else 0)
        n_lines = 1 + max((cell.line for cell in cells.values()), default=0)

        def draw_text_band(high: float, low: float) -> None:
            panel = self._panel(0, 1, high, low + 0.1 * self.inch)
            draw_marked_text(panel, self.case, cells, own, self.size)

        return _TEXT_LINE * n_lines + 0.15, draw_text_band

    def _height_of(self, term: Term) -> float:
        if isinstance(self.case.values, np.ndarray):
            return 0.9 + 0.15 * min(len(channels_to_show(self.case.values, [term.prototype])), 8)
        return 1.15 if has_logo(term.prototype) else 0.8

    def _draw_match(self, own: Sum, number: int, scale: float, high: float, low: float) -> None:
        term = own.shown[number]
        prototype, tint = term.prototype, line_colour(number, term.evidence)
        self._write(0, high, low, str(number + 1), color=tint, weight="bold")
        if isinstance(self.case.values, np.ndarray):
            panel = self._panel(0.09, _CAPTIONS - 0.03, high, low + 0.28 * self.inch)
            self._draw_series_pair(panel, own, term, tint, is_first=number == 0)
        elif has_logo(prototype):
            match = term.match
            letters = facing(self.case.values[match.start : match.stop], match.strand, prototype)
            panel = self._panel(0.14, _CAPTIONS - 0.02, high, low + 0.12 * self.inch)
            draw_alignment(panel, prototype, [Row(place(match), letters)], min_columns=20)
        else:
            self._write(0.025, high, low, _paired_text(self.case, term), self.size - 1, mono=True)
        lines = [term.caption, *term.small_print(self.channel_names)]
        caption = "\n".join(visible(shorten(line, 64)) for line in lines)
        self._write(_CAPTIONS, high, low, caption, self.size - 0.5)
        self._draw_bar(term, tint, scale, high, low)

    def _draw_rest(self, term: Term, scale: float, high: float, low: float) -> None:
        self._write(_CAPTIONS, high, low, visible(shorten(term.caption, 52)))
        self._draw_bar(term, FAINT, scale, high, low)

    def _draw_total(self, total: Term, scale: float, high: float, low: float) -> None:
        self._write(_CAPTIONS, high, low, visible(shorten(f"= {total.caption}", 52)))
        self._draw_bar(total, INK, scale, high, low)
        self.ax.plot([_CAPTIONS, 1], [high, high], color=INK, linewidth=0.6)

    def _draw_bar(self, term: Term, tint: str, scale: float, high: float, low: float) -> None:
        bar = {"height": 0.16 * self.inch, "left": _BARS, "color": tint}
        self.ax.barh(
            (high + low) / 2, term.evidence * scale, hatch="///" * (tint == AGAINST), **bar
        )
        self.ax.plot([_BARS, _BARS], [high, low], color=FAINT, linewidth=0.6)
        self._write(1, high, low, term.amount, ha="right")

    def _draw_series_pair(self, ax: Any, own: Sum, term: Term, tint: str, is_first: bool) -> None:
        inside = slice(term.match.start, term.match.stop)
        segment = self.case.values[:, inside]
        channels = channels_to_show(segment, [term.prototype], own.by_channel[:, inside])
        curves: list[Any] = [
            (segment, {"color": tint, "linewidth": 1.8}),
            (term.prototype.values, {"ls": "--"}),
        ]
        scales = (self.sampling_rate, self.channel_names, channels)
        draw_series(ax, curves, term.match.start, *scales)
        if is_first:
            ax.set_title("solid: this input, dashed: the prototype", loc="left", fontsize=8, pad=3)

    def _panel(self, left: float, right: float, high: float, low: float) -> Any:
        return self.ax.inset_axes([left, low, right - left, high - low])

    def _write(
        self,
        x: float,
        high: float,
        low: float,
        text: str,
        size: float | None = None,
        mono: bool = False,
        **style: Any,
    ) -> None:
        font = plain_text(mono, size or self.size)
        self.ax.text(x, (high + low) / 2, text, va="center", **font | style)


def _paired_text(case: Any, term: Term) -> str:
    if is_spelled_out(case) and not is_composition(term.prototype):
        rows = align(case.values[term.match.start : term.match.stop], term.prototype.values)
        labels = ("input     ", " " * 10, "prototype ")
        return "\n".join(label + shorten(row, 58) for label, row in zip(labels, rows, strict=True))
    texts = {
        "input     ": segment_text(case, term.match, term.prototype),
        "prototype ": prototype_text(term.prototype),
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
