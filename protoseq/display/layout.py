"""Arrangement that the HTML and matplotlib views share."""

from typing import Any

import numpy as np

from protoseq.display.wording import visible


def finite_range(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, kept apart even for a constant or all-NaN channel."""
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 0.0)
    return (low, high) if high > low else (low - 1 - abs(low), high + 1 + abs(high))


def is_spelled_out(case: Any) -> bool:
    """Whether a case is a run of single letters, such as a protein."""
    if isinstance(case.values, np.ndarray) or len(case.values) < 2:
        return False
    return all(isinstance(token, str) and len(token) == 1 for token in case.values) and (
        case.text is None or " " not in case.text.strip()
    )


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


def class_columns(prototypes: Any) -> np.ndarray:
    """The class that each SCNPro prototype stands for, or each state's likeliest."""
    if not prototypes.branches:
        return np.asarray(prototypes.weights.argmax(axis=1))
    classes = list(prototypes.classes)
    return np.array([classes.index(prototype.label) for prototype in prototypes])


def gallery_rows(prototypes: Any, top: int, labels: Any) -> list[tuple[Any, list[int], np.ndarray]]:
    """For each class: its label, its weightiest prototypes, and every prototype's weight for it.

    An SCNPro prototype's weight is what it adds to its class less the mean of what it adds to
    the others. A VQ-RNN state's is its probability.
    """
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    classes, weights = list(prototypes.classes), prototypes.weights
    labels = [labels] if np.isscalar(labels) else labels
    if unknown := [label for label in (() if labels is None else labels) if label not in classes]:
        raise ValueError(f"labels holds {unknown[0]!r}, which is not a class.")
    owners = class_columns(prototypes)
    if prototypes.branches:
        others = (weights.sum(axis=1, keepdims=True) - weights) / max(len(classes) - 1, 1)
        weights = weights - others
    rows = []
    for column in range(len(classes)) if labels is None else map(classes.index, labels):
        own = np.flatnonzero(owners == column)
        ranked = own[np.argsort(-weights[own, column], kind="stable")]
        if len(ranked):
            rows.append((classes[column], ranked[:top].tolist(), weights[:, column]))
    return rows


def leading_classes(explanation: Any, count: int = 4) -> list[int]:
    """The columns of a path's confidence worth drawing: the prediction, then its rivals."""
    peaks = explanation.confidence.max(axis=0)
    if explanation.proba.ndim == 1:
        peaks[explanation.proba.argmax()] = np.inf
    return np.argsort(-peaks, kind="stable")[: 1 if len(peaks) == 2 else count].tolist()
