"""Axes, text and series for the matplotlib views. No global style is changed."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, pyplot

from protoseq.display.parts.layout import MAX_CHANNELS, Ruler, finite_range, time_of
from protoseq.display.parts.palette import FAINT, INK
from protoseq.display.parts.wording import shorten

FONT_SIZE = 9
_WIDE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "Symbola")


def axes_for(ax: Any, width: float, height: float) -> Any:
    """``ax``, or the axes of a new figure of that size in inches."""
    return (
        ax if ax is not None else pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    )


def blank_axes(ax: Any, width: float, height: float) -> Any:
    """Axes that only hold panels and text, in coordinates from 0 to 1."""
    if ax is None:
        ax = pyplot.figure(figsize=(width, height)).add_axes((0.02, 0.01, 0.96, 0.98))
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()
    return ax


def size_in_points(ax: Any) -> tuple[float, float]:
    box = ax.get_window_extent()
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def plain_text(mono: bool = False, size: float = FONT_SIZE) -> dict[str, Any]:
    """Text settings under which ``$`` and backslashes stay as the user wrote them."""
    family = ["DejaVu Sans Mono"] * mono + ["DejaVu Sans", *_installed_wide_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": family, "fontsize": size}


def legend(ax: Any, handles: list[Any], labels: list[str], **options: Any) -> None:
    # matplotlib would drop a label that starts with an underscore, so the text is set afterwards.
    box = ax.legend(handles, [" "] * len(labels), frameon=False, **options)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, **plain_text())


def tidy(ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT)
    ax.tick_params(labelsize=FONT_SIZE - 1, color=FAINT)


def draw_series(
    ax: Any,
    curves: list[tuple[np.ndarray, dict[str, Any]]],
    start: int,
    sampling_rate: float | None,
    channel_names: Any = None,
    channels: Any = None,
) -> None:
    """Draw ``(values, line style)`` pairs on shared scales. Several channels get a lane each."""
    n_channels = len(curves[0][0])
    channels = list(range(n_channels) if channels is None else channels)
    shown = channels[:MAX_CHANNELS]
    labels = [shorten(Ruler(channel_names).title(channel, n_channels), 20) for channel in shown]
    for lane, channel in enumerate(shown):
        low, high = finite_range(np.concatenate([values[channel] for values, _ in curves]))
        for values, style in curves:
            heights = values[channel]
            if len(shown) > 1:
                heights = 0.85 * ((heights - low) / (high - low) - 0.5) - lane
            times = time_of(start + np.arange(len(heights)), sampling_rate)
            dots = {"marker": ".", "markersize": 3} if len(heights) < 3 else {}
            ax.plot(times, heights, **{"color": INK, "linewidth": 1.1} | dots | style)
    tidy(ax)
    ax.xaxis.get_major_locator().set_params(integer=sampling_rate is None)
    if len(shown) > 1:
        labels[-1] += f"\n(+{len(channels) - len(shown)} more)" if channels != shown else ""
        ax.set_yticks(-np.arange(len(shown)), labels, **plain_text(size=FONT_SIZE - 1))
    else:
        ax.set_ylabel(labels[0], **plain_text(size=FONT_SIZE - 1))


@cache
def _installed_wide_fonts() -> tuple[str, ...]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return tuple(name for name in _WIDE_FONTS if name in installed)
