"""Prototypes as HTML fragments with inline styles, alone or within their source cases."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from protoseq.display.parts.html import folded, fragment, letter_row, safe
from protoseq.display.parts.layout import Ruler, finite_range, gallery_rows, group_title, pieces
from protoseq.display.parts.palette import FAINT, INK, colour
from protoseq.display.parts.residues import has_logo, is_baseline, is_composition
from protoseq.display.parts.svg import Chart, Curve, Mark, logo_svg
from protoseq.display.parts.wording import (
    accepted,
    decimals,
    label_of,
    origin,
    predicts_number,
    prototype_text,
    reach,
    shorten,
    standing,
    worth,
)

_TILE = (300, 64)
_CONTEXT_TOKENS = 8
# With more classes than this, each is folded away under its name.
_OPEN_CLASSES = 8


def prototype_html(prototype: Any) -> str:
    facts = ", ".join([origin(prototype), *standing(prototype), *reach(prototype, None)])
    caption = f"<b>{safe(label_of(prototype))}</b>, {safe(facts)}<br>"
    return fragment(caption, _content(prototype, colour(0), Chart(*_TILE, Ruler()), None))


def gallery_html(
    prototypes: Any,
    top: int = 4,
    max_classes: int = 20,
    ruler: Ruler | None = None,
    sources: Mapping[int, Any] | None = None,
    frame: Any = None,
) -> str:
    """Each class's weightiest prototypes.

    Each is shown within its case if ``sources`` holds that under its number. Given ``frame``, the
    values of a typical case, all series are drawn to one scale and at their own place in time.
    """
    rows, sources = gallery_rows(prototypes, top, None), sources or {}
    ruler = (ruler or Ruler()).named(prototypes.channel_names)
    chart = Chart(*_TILE, ruler)
    if isinstance(frame, np.ndarray):
        numbers = [n for _, own, _ in rows[:max_classes] for n in own]
        drawn = [(sources.get(n) or prototypes[n]).values for n in numbers]
        limits = np.array([finite_range(own) for own in np.hstack([frame, *drawn])])
        chart = replace(chart, steps=(0, frame.shape[1]), limits=limits)
    parts = []
    for row, (label, numbers, weights) in enumerate(rows[:max_classes]):
        tiles = []
        for n in numbers:
            own = prototypes[n]
            first = [f"#{n}", worth(prototypes, weights[n]), *standing(own)]
            source = [] if is_baseline(own) else [origin(own)]
            source += [label_of(own)] * predicts_number(prototypes)
            if own.sample_id is not None and str(own.sample_id) != str(own.sample_index):
                source.append(f"id {shorten(own.sample_id, 40)}")
            lines = (", ".join(first), ", ".join([*source, *reach(own, ruler.channel_names)]))
            caption = f'<small style="color:#555">{"<br>".join(map(safe, lines))}</small><br>'
            content = _content(own, colour(row), chart, sources.get(n))
            tiles.append(f'<div class="prototype" id="prototype-{n}">{caption}{content}</div>')
        grid = "display:grid;gap:10px 16px;grid-template-columns:repeat(auto-fill,300px)"
        title = f'<b style="color:{colour(row)}">{safe(group_title(prototypes, label))}</b>'
        body = f'<div style="{grid}">{"".join(tiles)}</div>'
        is_open = len(rows) <= _OPEN_CLASSES
        parts.append(f"<p>{title}</p>{body}" if is_open else folded(title, body))
    classes = f" for {max_classes} of {len(rows)} classes" if len(rows) > max_classes else ""
    is_whole = sum(len(numbers) for _, numbers, _ in rows[:max_classes]) == len(prototypes)
    words = f"{'All' if is_whole else 'The weightiest of'} {len(prototypes)} prototypes{classes}."
    if any(own.support is not None for own in prototypes):
        words += " Support and precision were counted on the training data."
    return fragment(f"<p>{words}</p>", *parts)


def word_list_html(prototypes: Any) -> str:
    """Every prototype of words with all that it accepts, folded away. Empty for other models."""
    rows, places = [], decimals(prototypes)
    for _, numbers, weights in gallery_rows(prototypes, len(prototypes), None):
        for n in (n for n in numbers if prototypes[n].accepts is not None):
            own = prototypes[n]
            cells = [n, label_of(own), prototype_text(own), f"{weights[n]:.{places}f}"]
            cells += [", ".join(standing(own)), "; ".join(accepted(own))]
            rows.append("<tr>" + "".join(f"<td>{safe(cell)}" for cell in cells))
    header = "<tr><th>#<th>Label<th>Words<th>Worth<th>In the training data<th>Other words"
    table = f'<table cellpadding="3" style="text-align:left">{header}{"".join(rows)}</table>'
    title = f"All {len(rows)} prototypes of words, with every word that they accept"
    return folded(title, table) if rows else ""


def _content(prototype: Any, tint: str, chart: Chart, source: Any) -> str:
    if isinstance(prototype.values, np.ndarray):
        return _series(prototype, tint, chart, source)
    if has_logo(prototype):
        letters = letter_row(prototype.values, [INK] * len(prototype.values))
        logo = f'<div style="width:max-content">{logo_svg(prototype.profile)}{letters}</div>'
        return f'<div style="overflow-x:auto">{logo}</div>'
    text = safe(prototype_text(prototype)) or "<i>empty</i>"
    if source is not None and not is_composition(prototype):
        before, after = _context(source, prototype.start, prototype.stop)
        text = f'<mark style="background:{tint}40">{text}</mark>'
        text = f'<span style="color:#666">{safe(before)}{text}{safe(after)}</span>'
    others = "".join(f"<br><small>{safe(line)}</small>" for line in accepted(prototype))
    return f'<span style="overflow-wrap:anywhere">{text}{others}</span>'


def _series(prototype: Any, tint: str, chart: Chart, source: Any) -> str:
    curves = [] if source is None else [Curve(source.values, f'stroke="{FAINT}"')]
    curves.append(Curve(prototype.values, f'stroke="{tint}" stroke-width="2"', prototype.start))
    chart, marks = replace(chart, channels=prototype.channels), []
    if chart.steps is not None:
        stop = max(chart.steps[1], *(curve.start + curve.values.shape[1] for curve in curves))
        chart = replace(chart, steps=(0, stop))
        if prototype.anchor is not None:
            first, last = prototype.anchor
            ends = (first, min(last + prototype.stop - prototype.start, stop))
            marks.append(Mark(prototype.start, prototype.stop, tint, reach=ends))
    return chart.draw(curves, marks)


def _context(case: Any, start: int, stop: int) -> tuple[str, str]:
    """What is written just before and just after some tokens."""
    tokens, first = pieces(case), max(0, start - _CONTEXT_TOKENS)
    before = "".join(map("".join, tokens[first:start]))
    before += tokens[start][0] if start < len(tokens) else ""
    after = "".join(map("".join, tokens[stop : stop + _CONTEXT_TOKENS]))
    return "\u2026" * (first > 0) + before, after + " \u2026" * (
        stop + _CONTEXT_TOKENS < len(tokens)
    )
