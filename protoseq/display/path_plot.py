"""Draw a VQ-RNN explanation: the confidence along the input."""

from typing import Any

import numpy as np

from protoseq.display.automaton_text import short_names
from protoseq.display.canvas import (
    axes_for,
    blank_axes,
    draw_series,
    legend,
    plain_text,
    tidy,
    time_label,
    time_of,
)
from protoseq.display.layout import leading_classes
from protoseq.display.palette import AGAINST, FAINT, colour
from protoseq.display.wording import headline, shorten, step_name, visible

_MAX_NAMED_STEPS = 60
_LINE_STYLES = ("-", "--", "-.", ":")


def plot_confidence(
    explanation: Any, ax: Any, top: int, channel_names: Any, sampling_rate: float | None
) -> Any:
    case, spans = explanation.case, explanation.spans
    is_series = isinstance(case.values, np.ndarray)
    rate = sampling_rate if is_series else None
    edges = time_of(np.append(0, spans[:, 1]) - 0.5, rate)
    if is_series:
        ax = blank_axes(ax, 10, 5 + 0.2 * min(len(case.values), 8))
        panel = ax.inset_axes([0.07, 0.1, 0.8, 0.34])
        above = ax.inset_axes([0.07, 0.52, 0.8, 0.4], sharex=panel)
        names = case.channel_names if channel_names is None else channel_names
        draw_series(above, [(case.values, {})], 0, rate, names)
        for edge in edges if len(spans) <= _MAX_NAMED_STEPS else ():
            above.axvline(edge, color=FAINT, linewidth=0.5)
    else:
        ax = panel = above = axes_for(ax, 10, 3.8)
    title = visible(shorten(headline(explanation), 90))
    above.set_title(
        title, loc="left", weight="bold", pad=4 if is_series else 18, **plain_text(size=12)
    )

    columns, is_short = leading_classes(explanation), len(spans) <= _MAX_NAMED_STEPS
    handles = [
        panel.plot(
            edges,
            explanation.confidence[:, c],
            color=colour(n),
            ls=_LINE_STYLES[n],
            marker="." * is_short,
        )[0]
        for n, c in enumerate(columns)
    ]
    labels = short_names(explanation.classes[columns], 14)
    legend(panel, handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
    panel.set(ylim=(-0.04, 1.04), ylabel="probability", xlabel=time_label(rate))
    tidy(panel)
    if is_short:
        for edge, state in zip(edges, explanation.states, strict=True):
            panel.text(edge, 1.05, state, ha="center", color="#555555", fontsize=6.5)
        panel.text(1.01, 1.01, "state", color="#555555", fontsize=6.5, transform=panel.transAxes)
    if is_short and not is_series:
        tokens = short_names(case.values, 14)
        turn = 90 if any(len(token) > 2 for token in tokens) else 0
        panel.set_xticks(np.arange(len(tokens)), tokens, rotation=turn, **plain_text())
        panel.set_xlabel("")
    for rank, step in enumerate(explanation.top_steps(top)):
        shift = explanation.shifts[step]
        tint = AGAINST if shift < 0 else colour(0)
        for target in dict.fromkeys([panel, above]):
            target.axvspan(*edges[step : step + 2], color=tint, alpha=0.13, linewidth=0)
        name = "" if is_short else visible(step_name(explanation, step)) + " "
        place = (edges[step : step + 2].mean(), 0.03 + 0.09 * (rank % 4))
        panel.text(*place, f"{name}{shift:+.0%}", ha="center", color=tint, **plain_text(size=8))
    return ax
