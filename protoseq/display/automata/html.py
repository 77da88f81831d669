"""A path and an automaton as HTML fragments with inline styles."""

import base64
import io
from typing import Any

import numpy as np

from protoseq.display.parts.html import fragment, heading, marked_text, safe, table
from protoseq.display.parts.layout import Ruler, leading_classes
from protoseq.display.parts.palette import AGAINST, INK, colour
from protoseq.display.parts.svg import Chart, Curve, Mark
from protoseq.display.parts.wording import cautions, headline, shorten, step_name


def path_html(explanation: Any, top: int, ruler: Ruler | None = None) -> str:
    case, steps, shifts = explanation.case, explanation._steps_to_show(top), explanation.shifts
    tints = [AGAINST if shift < 0 else colour(0) for shift in shifts]
    if isinstance(case.values, np.ndarray):
        spans = explanation.spans
        marks = [Mark(spans[n, 0], spans[n, 1], tints[n], str(n)) for n in steps]
        chart = Chart(760, 120, (ruler or Ruler()).named(case.channel_names))
        marked = chart.draw([Curve(case.values, f'stroke="{INK}"')], marks)
    else:
        styles = [
            f"background:{tint}{min(round(abs(shift) * 400), 140):02x}" if shift else ""
            for tint, shift in zip(tints, shifts, strict=True)
        ]
        marked = marked_text(case, styles)
    columns = list(enumerate(leading_classes(explanation)))
    # The start stands at -1, so that each step's result stands at its own number.
    curves = [
        Curve(
            explanation.confidence[None, :, c],
            f'stroke="{colour(n)}" stroke-dasharray="{4 * n}"',
            -1,
        )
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
        heading(headline(explanation), cautions(explanation)),
        marked,
        f"<p>Probability of {', '.join(names)} after each step:</p>",
        Chart(760, 70, Ruler(), limits=np.array([[0.0, 1.0]])).draw(curves),
        f"<p>States: {shorten(' '.join(map(str, explanation.states)), 400)}</p>",
        table(rows, ["Step", "Input", "States", "Change in confidence"]) if rows else "",
    )


def automaton_html(automaton: Any) -> str:
    from matplotlib.figure import Figure

    size = (5.5, 5.5) if automaton.n_states <= 8 and len(automaton.alphabet) <= 20 else (11.5, 8)
    figure, image = Figure(figsize=size, layout="constrained"), io.BytesIO()
    automaton.plot(figure.add_subplot())
    figure.savefig(image, format="png", dpi=110, bbox_inches="tight", metadata={"Software": None})
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    return fragment(
        f'<img alt="{automaton!r}" style="max-width:100%" src="{source}">',
        f"<details{' open' * (automaton.n_states <= 8)}><summary>{automaton!r} as text</summary>"
        f"<pre>{safe(automaton)}</pre></details>",
    )
