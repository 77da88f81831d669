"""Records as HTML fragments with inline styles, for notebooks and the report."""

import base64
import io
from typing import Any

import numpy as np

from protoseq.display.html_parts import fragment, marked_text, safe, series_svg, table
from protoseq.display.layout import align, gallery_rows, is_spelled_out, leading_classes
from protoseq.display.palette import AGAINST, INK, colour, line_colour
from protoseq.display.wording import (
    Line,
    evidence_lines,
    headline,
    margin_caption,
    origin,
    prototype_text,
    segment_text,
    shorten,
    step_name,
)

_WIDE, _SMALL = (760, 130), (220, 55)
_RESIDUES_PER_LINE = 50


def matches_html(explanation: Any, top: int) -> str:
    case, lines = explanation.case, evidence_lines(explanation, top)
    shown = [line for line in lines if line.match is not None]
    tints = [line_colour(number, line.evidence) for number, line in enumerate(shown)]
    marks = [(ln.match.start, ln.match.stop, t) for ln, t in zip(shown, tints, strict=True)]
    if isinstance(case.values, np.ndarray):
        curves = [(case.values, f'stroke="{INK}"')]
        marked = series_svg(curves, _WIDE, marks, names=case.channel_names)
    else:
        marked = marked_text(case, [_underlines(step, marks) for step in range(len(case.values))])
    rows = [
        [
            f'<b style="color:{tint}">{number}</b>',
            _pair(case, line, tint),
            f'{safe(line.caption)}<br><small style="white-space:nowrap">'
            f"{origin(line.prototype)}<br>{line.product}</small>",
            f"{line.evidence:+.2f}",
        ]
        for number, (line, tint) in enumerate(zip(shown, tints, strict=True), start=1)
    ]
    rows += [["", "", safe(line.caption), f"{line.evidence:+.2f}"] for line in lines[len(shown) :]]
    total = sum(line.evidence for line in lines)
    rows.append(["", "", f"<b>{safe(margin_caption(explanation))}</b>", f"<b>{total:+.2f}</b>"])
    below = "dashed" if isinstance(case.values, np.ndarray) else "below"
    header = ["", f"This input, and the prototype ({below})", "Match", "Evidence"]
    return fragment(f"<p><b>{safe(headline(explanation))}</b></p>", marked, table(rows, header))


def path_html(explanation: Any, top: int) -> str:
    case, steps, shifts = explanation.case, explanation.top_steps(top), explanation.shifts
    tints = [AGAINST if shift < 0 else colour(0) for shift in shifts]
    if isinstance(case.values, np.ndarray):
        marks = [(*explanation.spans[step], tints[step]) for step in steps]
        curves = [(case.values, f'stroke="{INK}"')]
        marked = series_svg(curves, _WIDE, marks, names=case.channel_names)
    else:
        styles = [
            f"background:{tint}{min(round(abs(shift) * 400), 140):02x}" if shift else ""
            for tint, shift in zip(tints, shifts, strict=True)
        ]
        marked = marked_text(case, styles)
    columns = list(enumerate(leading_classes(explanation)))
    curves = [
        (explanation.confidence[None, :, c], f'stroke="{colour(n)}" stroke-dasharray="{4 * n}"')
        for n, c in columns
    ]
    names = (f'<b style="color:{colour(n)}">{safe(explanation.classes[c])}</b>' for n, c in columns)
    rows = [
        [
            str(step),
            safe(step_name(explanation, step)),
            "{} \u2192 {}".format(*explanation.states[step : step + 2]),
            f"{shifts[step]:+.1%}",
        ]
        for step in steps
    ]
    return fragment(
        f"<p><b>{safe(headline(explanation))}</b></p>",
        marked,
        f"<p>Probability of {', '.join(names)} after each step, from 0 to 1:</p>",
        series_svg(curves, (_WIDE[0], 70), limits=(0, 1)),
        f"<p>States: {shorten(' '.join(map(str, explanation.states)), 400)}</p>",
        table(rows, ["Step", "Input", "States", "Change in confidence"]) if rows else "",
    )


def prototype_html(prototype: Any) -> str:
    caption = f"<b>{safe(prototype.label)}</b>, {origin(prototype)}<br>"
    return fragment(caption, _content(prototype, colour(0)))


def gallery_html(prototypes: Any, top: int = 4, max_classes: int = 20) -> str:
    rows = gallery_rows(prototypes, top, None)
    cells = [
        [f"<b>{safe(label)}</b>"]
        + [
            f"<small>#{n}, weight {weights[n]:.2f}, {origin(prototypes[n])}</small><br>"
            + _content(prototypes[n], colour(row))
            for n in numbers
        ]
        for row, (label, numbers, weights) in enumerate(rows[:max_classes])
    ]
    classes = f" for {max_classes} of {len(rows)} classes" if len(rows) > max_classes else ""
    caption = f"<p>The weightiest of {len(prototypes)} prototypes{classes}.</p>"
    return fragment(caption, table(cells))


def automaton_html(automaton: Any) -> str:
    from matplotlib.figure import Figure

    size = (5.5, 5.5) if automaton.n_states <= 8 and len(automaton.alphabet) <= 20 else (11.5, 8)
    figure, image = Figure(figsize=size, layout="constrained"), io.BytesIO()
    automaton.plot(figure.add_subplot())
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    return fragment(
        f'<img alt="{automaton!r}" style="max-width:100%" src="{source}">',
        f"<details><summary>{automaton!r} as text</summary><pre>{safe(automaton)}</pre></details>",
    )


def _content(prototype: Any, tint: str) -> str:
    if isinstance(prototype.values, np.ndarray):
        return series_svg([(prototype.values, f'stroke="{tint}" stroke-width="1.5"')], _SMALL)
    text = safe(prototype_text(prototype)) or "<i>empty</i>"
    return f'<span style="overflow-wrap:anywhere">{text}</span>'


def _pair(case: Any, line: Line, tint: str) -> str:
    inside = slice(line.match.start, line.match.stop)
    if isinstance(case.values, np.ndarray):
        own = (case.values[:, inside], f'stroke="{tint}" stroke-width="2"')
        return series_svg(
            [own, (line.prototype.values, f'stroke="{INK}" stroke-dasharray="4"')], _SMALL
        )
    if is_spelled_out(case):
        rows = align(case.values[inside], line.prototype.values)
        starts = range(0, max(map(len, rows)), _RESIDUES_PER_LINE)
        blocks = ("\n".join(row[s : s + _RESIDUES_PER_LINE] for row in rows) for s in starts)
        return "".join(f'<pre style="margin:4px 0">{safe(block)}</pre>' for block in blocks)
    own_text = f'<span style="color:{tint}">{safe(segment_text(case, line.match))}</span>'
    return f"{own_text}<br>{safe(prototype_text(line.prototype))}"


def _underlines(step: int, marks: list[tuple[int, int, str]]) -> str:
    """CSS for one underline per match that covers ``step``, each at a depth of its own."""
    layers = [
        f"linear-gradient({tint},{tint}) left 0 bottom {3 * (len(marks) - 1 - n)}px"
        "/100% 2px no-repeat"
        for n, (start, stop, tint) in enumerate(marks)
        if start <= step < stop
    ]
    return f"padding-bottom:{3 * len(marks)}px;background:{','.join(layers)}" if layers else ""
