"""Arrangement that the HTML and matplotlib views share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.display.parts.palette import AGAINST, colour
from protoseq.display.parts.wording import predicts_number, visible
from protoseq.sequences.tokens.spelling import are_letters

MAX_CHANNELS = 8
_SHADES = 12
_MAX_CURVES = 4
_DIRECTIONS = ["Raises the prediction", "Lowers the prediction"]


@dataclass(frozen=True)
class Ruler:
    """How the axes of a series are labelled. ``units`` is one for all channels, or one for each."""

    channel_names: Any = None
    sampling_rate: float | None = None
    units: Any = None

    def named(self, channel_names: Any) -> "Ruler":
        """This ruler, with the data's own names unless it was given others."""
        return replace(self, channel_names=channel_names) if self.channel_names is None else self

    def title(self, channel: int, n_channels: int) -> str:
        name = f"ch. {channel}" if n_channels > 1 else ""
        if self.channel_names is not None:
            name = one_per_channel("channel_names", self.channel_names, n_channels)[channel]
        if self.units is None:
            return name
        units = [self.units] * n_channels if isinstance(self.units, str) else self.units
        unit = one_per_channel("units", units, n_channels)[channel]
        return f"{name} ({unit})" if name else unit


def one_per_channel(parameter: str, names: Any, n_channels: int) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    if len(names) != n_channels:
        raise ValueError(f"{parameter} has {len(names)} names for {n_channels} channels.")
    return [str(name) for name in names]


def time_of(steps: Any, sampling_rate: float | None) -> Any:
    if sampling_rate is not None and not sampling_rate > 0:
        raise ValueError(f"sampling_rate must be a number > 0, not {sampling_rate!r}.")
    return steps if sampling_rate is None else np.asarray(steps) / sampling_rate


def time_label(sampling_rate: float | None) -> str:
    return "step" if sampling_rate is None else "time (s)"


def channels_to_show(
    values: np.ndarray, prototypes: list[Any], attribution: np.ndarray | None = None
) -> list[int]:
    """The channels that these prototypes read. Where they are too many to draw, those that hold
    most of the ``attribution`` come first, or else those of the first prototype.
    """
    every = range(len(values))
    read = [c for own in prototypes for c in (every if own.channels is None else own.channels)]
    chosen = list(dict.fromkeys(read or every))
    if attribution is not None:
        chosen.sort(key=lambda channel: -np.abs(attribution[channel]).sum())
    return sorted(chosen[:MAX_CHANNELS]) + chosen[MAX_CHANNELS:]


def steps_between(values: Any, start: int, stop: int) -> Any:
    """A slice of a series' ``(channels, steps)``, or of tokens."""
    return values[:, start:stop] if isinstance(values, np.ndarray) else values[start:stop]


def searched(match: Any, prototype: Any, n_steps: int) -> tuple[int, int] | None:
    """The steps within which an anchored prototype was looked for."""
    if prototype.anchor is None:
        return None
    first, last = prototype.anchor
    return min(first, match.start), min(last + match.stop - match.start, n_steps)


def shades_by_channel(attribution: np.ndarray) -> list[list[tuple[int, int, str]]]:
    """Each channel's ``shades``, on one scale."""
    return [shades(own, np.abs(attribution).max()) for own in attribution]


def shades(attribution: np.ndarray, deepest: float | None = None) -> list[tuple[int, int, str]]:
    """Runs of steps as ``(start, stop, colour)``: blue for and red against, deeper for more."""
    if not attribution.any():
        return []
    levels = np.round(_SHADES * attribution / (deepest or np.abs(attribution).max())).astype(int)
    starts = np.flatnonzero(np.diff(levels, prepend=_SHADES + 1)).tolist()
    return [
        (start, stop, f"{AGAINST if level < 0 else colour(0)}{96 * abs(level) // _SHADES:02x}")
        for start, stop in zip(starts, [*starts[1:], len(levels)], strict=True)
        if (level := int(levels[start]))
    ]


def finite_range(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, kept apart even for a constant or all-NaN channel."""
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 0.0)
    return (low, high) if high > low else (low - 1 - abs(low), high + 1 + abs(high))


def is_spelled_out(case: Any) -> bool:
    """Whether a case is a run of single letters, such as a protein."""
    if isinstance(case.values, np.ndarray) or len(case.values) < 2:
        return False
    return are_letters(case.values) and (case.text is None or " " not in case.text.strip())


def pieces(case: Any) -> list[tuple[str, str]]:
    """Each token as written, with the text that stands before it."""
    spans = case.char_spans
    if spans is None or None in spans:
        gap = "" if is_spelled_out(case) else " "
        return [(gap if n else "", visible(token)) for n, token in enumerate(case.values)]
    ends = [0, *(stop for _, stop in spans)]
    return [
        (case.text[end:start], case.text[start:stop])
        for end, (start, stop) in zip(ends, spans, strict=False)
    ]


def align(first: Any, second: Any) -> tuple[str, str, str]:
    """Two runs of letters at the shift where most agree, and between them a bar for each match."""
    upper, lower = "".join(map(str, first)), "".join(map(str, second))

    def shifted(shift: int) -> tuple[str, str, str]:
        top, bottom = " " * -shift + upper, " " * shift + lower
        marks = (
            " " if " " in (a, b) else "|" if a.casefold() == b.casefold() else "\u00b7"
            for a, b in zip(top, bottom, strict=False)
        )
        return top, "".join(marks), bottom

    reach = min(len(upper), len(lower), 100) // 2
    shifts = sorted(range(-reach, reach + 1), key=abs)
    return max(map(shifted, shifts), key=lambda rows: rows[1].count("|"))


def group_names(prototypes: Any) -> list[Any]:
    """What prototypes are sorted by: their classes, or for a regressor their directions."""
    return _DIRECTIONS if predicts_number(prototypes) else list(prototypes.classes)


def group_title(prototypes: Any, name: Any) -> str:
    return name if predicts_number(prototypes) else f"Class {name}"


def group_numbers(prototypes: Any) -> np.ndarray:
    """The group of each SCNPro prototype, or each state's likeliest class."""
    if predicts_number(prototypes):
        return np.asarray(prototypes.weights < 0, int)
    if not prototypes.branches:
        return np.asarray(prototypes.weights.argmax(axis=1))
    classes = list(prototypes.classes)
    return np.array([classes.index(prototype.label) for prototype in prototypes])


def gallery_rows(prototypes: Any, top: int, labels: Any) -> list[tuple[Any, list[int], np.ndarray]]:
    """For each class: its label, its weightiest prototypes, and every prototype's weight for it.

    An SCNPro prototype's weight is what a perfect match adds to its class, counted from the floor,
    less the mean of what it adds to the others. A rare match adds little on the whole, so they
    rank by weight times support. A VQ-RNN state's weight is its probability.
    """
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    classes, weights = group_names(prototypes), prototypes.weights
    labels = [labels] if np.isscalar(labels) else labels
    if unknown := [label for label in (() if labels is None else labels) if label not in classes]:
        raise ValueError(f"labels holds {unknown[0]!r}, which is not a class.")
    owners = group_numbers(prototypes)
    if predicts_number(prototypes):
        weights = np.column_stack([weights, weights])
    elif prototypes.branches:
        others = (weights.sum(axis=1, keepdims=True) - weights) / max(len(classes) - 1, 1)
        weights = (weights - others) * (1 - prototypes._floors[:, None])
    support = np.array([1 if own.support is None else own.support for own in prototypes])
    rows = []
    for column in range(len(classes)) if labels is None else map(classes.index, labels):
        own = np.flatnonzero(owners == column)
        worth = weights[own, column] * support[own]
        ranked = own[
            np.argsort(-np.abs(worth) if predicts_number(prototypes) else -worth, kind="stable")
        ]
        if len(ranked):
            rows.append((classes[column], ranked[:top].tolist(), weights[:, column]))
    return rows


def leading_classes(explanation: Any) -> list[int]:
    """The columns of a path's confidence worth drawing: the prediction, then its rivals."""
    peaks = explanation.confidence.max(axis=0)
    if explanation.proba.ndim == 1:
        peaks[explanation.proba.argmax()] = np.inf
    return np.argsort(-peaks, kind="stable")[: 1 if len(peaks) == 2 else _MAX_CURVES].tolist()
