"""Draw a scan: the recording, each class's probability along it, and one window's explanation."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap

from protoseq.display.parts.canvas import FONT_SIZE, blank_axes, draw_series, plain_text, tidy
from protoseq.display.parts.layout import MAX_CHANNELS, time_label, time_of
from protoseq.display.parts.palette import AGAINST, INK, colour
from protoseq.display.parts.wording import shorten, visible

_MAX_CELLS = 700
_MAX_CLASSES = 10
# Heights in inches on a new figure.
_SERIES, _LANE, _BETWEEN, _EXPLANATION = 1.4, 0.22, 0.85, 7.5
_LEFT = 0.09


def plot_timeline(
    windows: pd.DataFrame,
    values: np.ndarray | None,
    n_steps: int,
    chosen: Any,
    explain_window: Callable[[Any], Any],
    ax: Any,
    channel_names: Any,
    sampling_rate: float | None,
) -> Any:
    """``explain_window`` takes a label of the frame's index, such as ``chosen``."""
    lanes = _lanes(windows)
    heights = [
        0.1,
        _SERIES * (values is not None),
        _LANE * len(lanes.columns),
        _BETWEEN,
        _EXPLANATION,
    ]
    ax = blank_axes(ax, 11, sum(heights))
    _, top, middle, foot, below, _ = 1 - np.cumsum([0, *heights]) / sum(heights)
    strip = ax.inset_axes([_LEFT, foot, 1 - _LEFT, middle - foot])
    panels = [strip]
    if values is not None:
        panels.append(ax.inset_axes([_LEFT, middle + 0.005, 1 - _LEFT, top - middle], sharex=strip))
        _draw_recording(panels[1], values, channel_names, sampling_rate)
    _draw_lanes(strip, windows, lanes, n_steps, sampling_rate)
    strip.set_xlabel("token" if values is None else time_label(sampling_rate), size=FONT_SIZE - 1)
    drawn: list[Any] = []

    def show(label: Any) -> None:
        while drawn:
            drawn.pop().remove()
        start, stop = windows["start"][label], windows["stop"][label]
        span = time_of(np.array([start, stop]) - 0.5, sampling_rate)
        drawn.extend(p.axvspan(*span, fill=False, color=INK, linewidth=1.2) for p in panels)
        marker = {"marker": "v", "color": INK, "clip_on": False}
        drawn.extend(
            panels[-1].plot(np.mean(span), 1, transform=panels[-1].get_xaxis_transform(), **marker)
        )
        caption = f"Window {label}, [{start}:{stop}]. Places below count from its start."
        drawn.append(ax.text(0, below, visible(caption), va="bottom", **plain_text()))
        drawn.append(ax.inset_axes([0, 0, 1, below]))
        explanation = explain_window(label)
        explanation.plot(drawn[-1], channel_names=channel_names, sampling_rate=sampling_rate)

    def on_click(event: Any) -> None:
        if any(panel.bbox.contains(event.x, event.y) for panel in panels):
            time, _ = strip.transData.inverted().transform((event.x, event.y))
            step = time * (sampling_rate or 1)
            known = windows[lanes.iloc[:, 0].notna()]
            show(((known["start"] + known["stop"]) / 2 - step).abs().idxmin())
            ax.figure.canvas.draw_idle()

    show(chosen)
    ax.figure.canvas.mpl_connect("button_press_event", on_click)
    return ax


def most_telling(windows: pd.DataFrame) -> Any:
    """The label of the surest window of the class that wins least often, familiar if possible."""
    proba = windows.filter(regex="^proba_").dropna()
    if proba.empty:
        raise ValueError("No window has a prediction, so there is none to explain.")
    is_familiar = ~windows.loc[proba.index, "is_unfamiliar"]
    proba = proba[is_familiar] if is_familiar.any() else proba
    return proba[proba.idxmax(axis=1).value_counts().idxmin()].idxmax()


def _lanes(windows: pd.DataFrame) -> pd.DataFrame:
    """The probabilities of the classes that reach highest, then the unfamiliar windows."""
    proba = windows.filter(regex="^proba_")
    lanes = proba.loc[:, proba.columns.isin(proba.max().nlargest(_MAX_CLASSES).index)]
    lanes = lanes.rename(columns=lambda name: name.removeprefix("proba_"))
    return pd.concat([lanes, windows["is_unfamiliar"].astype(float).rename("unfamiliar")], axis=1)


def _draw_lanes(
    ax: Any, windows: pd.DataFrame, lanes: pd.DataFrame, n_steps: int, sampling_rate: Any
) -> None:
    """A cell shows the highest value of the windows over it, so that no short event is lost."""
    n_cells = min(n_steps, _MAX_CELLS)
    starts, stops = windows["start"].to_numpy(), windows["stop"].to_numpy()
    # Where windows overlap, each stands for the middle of its span.
    stride = np.diff(np.sort(starts)).max() if len(starts) > 1 else n_steps
    trim = np.maximum(stops - starts - stride, 0) // 2
    firsts = (starts + trim) * n_cells // n_steps
    lasts = np.maximum(firsts, (stops - trim) * n_cells // n_steps - 1)
    cells, values = np.zeros((n_cells, lanes.shape[1])), lanes.fillna(0).to_numpy()
    for offset in range((lasts - firsts).max() + 1):
        np.maximum.at(cells, np.minimum(firsts + offset, lasts), values)
    edges = time_of(np.linspace(0, n_steps, n_cells + 1) - 0.5, sampling_rate)
    for lane, row in enumerate(cells.T):
        tint = AGAINST if lane == len(cells.T) - 1 else colour(lane)
        shading = LinearSegmentedColormap.from_list("", ["white", tint])
        ax.pcolormesh(edges, [lane - 0.42, lane + 0.42], row[None], cmap=shading, vmin=0, vmax=1)
    names = [visible(shorten(name, 12)) for name in lanes.columns]
    ax.set_yticks(range(len(names)), names, **plain_text(size=FONT_SIZE - 1))
    ax.set(xlim=edges[[0, -1]], ylim=(len(names) - 0.5, -0.5))
    tidy(ax)


def _draw_recording(ax: Any, values: np.ndarray, names: Any, sampling_rate: Any) -> None:
    """A long recording is drawn by the extremes of its stretches, which are read one at a time."""
    n_steps, stride = values.shape[1], 1.0
    if n_steps > 8 * _MAX_CELLS:
        edges = np.linspace(0, n_steps, 4 * _MAX_CELLS + 1).astype(int)
        stretches = (values[:MAX_CHANNELS, a:b] for a, b in pairwise(edges))
        outline = [way.reduce(own, axis=1) for own in stretches for way in (np.fmin, np.fmax)]
        # Channels past those that are drawn only need to be counted.
        n_hidden = max(0, len(values) - MAX_CHANNELS)
        values = np.pad(np.array(outline, float).T, ((0, n_hidden), (0, 0)))
        stride = n_steps / values.shape[1]
    curves = [(np.asarray(values, float), {"linewidth": 0.5})]
    draw_series(ax, curves, 0, (sampling_rate or 1) / stride, names)
    ax.tick_params(labelbottom=False)
