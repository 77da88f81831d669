"""An SCNPro explanation as an HTML fragment with inline styles."""

from typing import Any

import numpy as np

from protoseq.display.matches.terms import Sum, Term, notes, sums
from protoseq.display.parts.html import fragment, heading, letter_row, marked_text, safe, table
from protoseq.display.parts.layout import (
    Ruler,
    align,
    channels_to_show,
    is_spelled_out,
    searched,
    shades,
    shades_by_channel,
)
from protoseq.display.parts.palette import INK, MARK_COLOURS, line_colour
from protoseq.display.parts.residues import facing, has_logo, is_composition, marks
from protoseq.display.parts.svg import Chart, Curve, Mark, logo_svg
from protoseq.display.parts.wording import (
    headline,
    place,
    prototype_text,
    segment_text,
)

_RESIDUES_PER_LINE = 50


def matches_html(explanation: Any, top: int, ruler: Ruler) -> str:
    case, parts = explanation.case, [heading(headline(explanation), notes(explanation))]
    ruler = ruler.named(case.channel_names)
    for own in sums(explanation, top):
        tints = [line_colour(number, term.evidence) for number, term in enumerate(own.shown)]
        parts += [_marked_input(case, own, tints, ruler), _sum_table(case, own, tints, ruler)]
    return fragment(*parts)


def _marked_input(case: Any, own: Sum, tints: list[str], ruler: Ruler) -> str:
    n_steps = len(own.attribution)
    bars = [
        Mark(t.match.start, t.match.stop, tint, str(n), searched(t.match, t.prototype, n_steps))
        for n, (t, tint) in enumerate(zip(own.shown, tints, strict=True), start=1)
    ]
    if isinstance(case.values, np.ndarray):
        channels = channels_to_show(
            case.values, [term.prototype for term in own.shown], own.by_channel
        )
        curves = [Curve(case.values, f'stroke="{INK}"')]
        return Chart(760, 120, ruler, channels).draw(
            curves, bars, shades_by_channel(own.by_channel)
        )
    fills = [""] * n_steps
    for start, stop, tint in shades(own.attribution):
        fills[start:stop] = [tint] * (stop - start)
    return marked_text(case, [_token_style(step, fill, bars) for step, fill in enumerate(fills)])


def _sum_table(case: Any, own: Sum, tints: list[str], ruler: Ruler) -> str:
    rows = []
    for number, (term, tint) in enumerate(zip(own.shown, tints, strict=True), start=1):
        small = "<br>".join(map(safe, term.small_print(ruler.channel_names)))
        rows.append(
            [
                f'<b style="color:{tint}">{number}</b>',
                _pair(case, own, term, tint, ruler),
                f"{safe(term.caption)}<br><small>{small}</small>",
                term.amount,
            ]
        )
    rows += [["", "", safe(term.caption), term.amount] for term in own.rest]
    rows.append(["", "", f"<b>{safe(own.caption)}</b>", f"<b>{own.total.amount}</b>"])
    where = "dashed" if isinstance(case.values, np.ndarray) else "below"
    pairs = f"This input, and the prototype ({where})" if own.shown else ""
    return f'<div class="sum">{table(rows, ["", pairs, "Term", "Evidence"])}</div>'


def _pair(case: Any, own: Sum, term: Term, tint: str, ruler: Ruler) -> str:
    match, prototype = term.match, term.prototype
    inside = slice(match.start, match.stop)
    if isinstance(case.values, np.ndarray):
        curves = [
            Curve(case.values[:, inside], f'stroke="{tint}" stroke-width="2"', match.start),
            Curve(prototype.values, f'stroke="{INK}" stroke-dasharray="4"', match.start),
        ]
        channels = channels_to_show(case.values, [prototype], own.by_channel[:, inside])
        return Chart(280, 60, ruler, channels).draw(curves)
    if has_logo(prototype):
        letters = facing(case.values[inside], match.strand, prototype)
        return (
            f"<small>{place(match)}</small>"
            + letter_row(letters, [MARK_COLOURS[mark] for mark in marks(letters, prototype)])
            + letter_row(prototype.values, [INK] * len(prototype.values))
            + logo_svg(prototype.profile)
        )
    if is_spelled_out(case) and not is_composition(prototype):
        rows = align(case.values[inside], prototype.values)
        starts = range(0, max(map(len, rows)), _RESIDUES_PER_LINE)
        blocks = ("\n".join(row[s : s + _RESIDUES_PER_LINE] for row in rows) for s in starts)
        return "".join(f'<pre style="margin:4px 0">{safe(block)}</pre>' for block in blocks)
    own_text = f'<span style="color:{tint}">{safe(segment_text(case, match, prototype))}</span>'
    return f"{own_text}<br>{safe(prototype_text(prototype))}"


def _token_style(step: int, fill: str, bars: list[Mark]) -> str:
    """CSS for a token's shade, and for an underline per match, each at a depth of its own."""
    layers = [
        f"linear-gradient({bar.tint},{bar.tint}) left 0 bottom {3 * (len(bars) - 1 - n)}px"
        "/100% 2px no-repeat"
        for n, bar in enumerate(bars)
        if bar.start <= step < bar.stop
    ]
    layers += [f"linear-gradient({fill},{fill}) content-box"] if fill else []
    return f"padding-bottom:{3 * len(bars)}px;background:{','.join(layers)}" if layers else ""
