"""Draw a VQ-RNN explanation along its input: the confidence, or what was written."""

from typing import Any

import numpy as np

from protoseq.display.automata.text import short_names
from protoseq.display.automata.transducer_text import step_rows, transduction_headline
from protoseq.display.parts.canvas import (
    axes_for,
    blank_axes,
    draw_series,
    legend,
    plain_text,
    tidy,
)
from protoseq.display.parts.layout import leading_classes, time_label, time_of
from protoseq.display.parts.palette import AGAINST, FAINT, colour
from protoseq.display.parts.wording import cautions, headline, shorten, step_name, visible

_MAX_NAMED_STEPS, _MAX_WRITING_STEPS = 60, 24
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
        above = ax.inset_axes(
            [0.07, 0.52, 0.8, 0.4 - 0.035 * len(cautions(explanation))], sharex=panel
        )
        names = case.channel_names if channel_names is None else channel_names
        draw_series(above, [(case.values, {})], 0, rate, names)
        for edge in edges if len(spans) <= _MAX_NAMED_STEPS else ():
            above.axvline(edge, color=FAINT, linewidth=0.5)
    else:
        ax = panel = above = axes_for(ax, 10, 3.8)
    title = visible(shorten(headline(explanation), 90))
    _draw_heading(above, explanation, title, pad=4 if is_series else 18)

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
    for flags, marker in (explanation.is_unknown, "X"), (explanation.is_new_edge, "^"):
        steps = np.flatnonzero(flags)
        if len(steps):
            panel.scatter(
                edges[steps + 1],
                explanation.confidence[steps + 1, columns[0]],
                color=AGAINST,
                marker=marker,
                zorder=3,
            )
    for rank, step in enumerate(explanation._steps_to_show(top)):
        shift = explanation.shifts[step]
        tint = AGAINST if shift < 0 else colour(0)
        for target in dict.fromkeys([panel, above]):
            target.axvspan(*edges[step : step + 2], color=tint, alpha=0.13, linewidth=0)
        name = "" if is_short else visible(step_name(explanation, step)) + " "
        place = (edges[step : step + 2].mean(), 0.03 + 0.09 * (rank % 4))
        panel.text(*place, f"{name}{shift:+.0%}", ha="center", color=tint, **plain_text(size=8))
    return ax


def plot_transduction(transduction: Any, ax: Any) -> Any:
    rows = step_rows(transduction)
    if len(rows) > _MAX_WRITING_STEPS:
        rows[_MAX_WRITING_STEPS - 1 : -1] = [("\u2026",) * 3]
    ax = axes_for(ax, 3 + 0.75 * len(rows), 2.4)
    _draw_heading(ax, transduction, transduction_headline(transduction), pad=4)
    for step, cells in enumerate(rows):
        ax.axvline(step - 0.5, color=FAINT, linewidth=0.5)
        for line, (cell, size) in enumerate(zip(cells, (11, 7, 11), strict=True)):
            ax.text(step, line, cell, ha="center", va="center", **plain_text(size=size))
    ax.set(xlim=(-0.5, len(rows) - 0.5), ylim=(2.5, -0.5), xticks=[], frame_on=False)
    ax.set_yticks(range(3), ["read", "states", "wrote"])
    return ax


def _draw_heading(ax: Any, explanation: Any, title: str, pad: float) -> None:
    """The title, and under it any cautions. ``pad`` is the points to leave above the axes."""
    sentences = [visible(shorten(sentence, 130)) for sentence in cautions(explanation)]
    ax.set_title(
        title, loc="left", weight="bold", pad=pad + 12 * len(sentences), **plain_text(size=12)
    )
    if sentences:
        place = {"xy": (0, 1), "xycoords": "axes fraction", "textcoords": "offset points"}
        ax.annotate(
            "\n".join(sentences),
            xytext=(0, pad - 2),
            va="bottom",
            color=AGAINST,
            **place,
            **plain_text(),
        )
