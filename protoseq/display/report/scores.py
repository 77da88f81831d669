"""The report's scores: accuracy beside the majority baseline, each class's, and the confusions."""

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from protoseq.display.parts.html import safe, table
from protoseq.display.parts.palette import AGAINST, colour
from protoseq.display.parts.wording import join, shorten

_MAX_CLASSES_IN_MATRIX = 25
_MAX_CONFUSIONS = 20


def scores_html(truth: np.ndarray, predicted: np.ndarray, unit: str) -> str:
    """For labels, or for 0/1 rows. ``unit`` is what each stands for, such as "cases"."""
    n_right = (truth == predicted).reshape(len(truth), -1).all(axis=1).sum()
    answers, counts = np.unique(truth, axis=0 if truth.ndim == 2 else None, return_counts=True)
    commonest, baseline = answers[counts.argmax()], counts.max() / len(truth)
    name = label_set(commonest) if truth.ndim == 2 else commonest
    warning = " <b>The model does no better than that.</b>" if n_right <= counts.max() else ""
    labels = np.arange(truth.shape[1]) if truth.ndim == 2 else np.union1d(truth, predicted)
    columns = precision_recall_fscore_support(truth, predicted, zero_division=0)
    rows = [
        [safe(label), *(f"{score:.3f}" for score in scores), f"{support:.0f}"]
        for label, *scores, support in zip(labels, *columns, strict=True)
    ]
    rows.append(["<i>mean</i>", *(f"{column.mean():.3f}" for column in columns[:3]), ""])
    parts = [
        f"<p>Accuracy {n_right / len(truth):.3f}: {n_right} of {len(truth)} {unit}. The majority "
        f"baseline, always answering {safe(shorten(name))}, scores {baseline:.3f}.{warning}</p>",
        table(rows, ["Class", "Precision", "Recall", "F1", unit.capitalize()]),
    ]
    if truth.ndim == 2:
        parts.append(_label_confusions(truth > 0, predicted > 0))
    else:
        parts.append(_confusions(confusion_matrix(truth, predicted), labels, unit))
    return "".join(parts)


def label_set(row: np.ndarray) -> str:
    return join(np.flatnonzero(row)) or "none"


def _confusions(matrix: np.ndarray, labels: np.ndarray, unit: str) -> str:
    names = [safe(shorten(label, 40)) for label in labels]
    if len(labels) <= _MAX_CLASSES_IN_MATRIX:
        return "<h3>Confusion matrix</h3>" + _matrix(matrix, names)
    mistakes = matrix - np.diag(np.diag(matrix))
    pairs = sorted(np.argwhere(mistakes).tolist(), key=lambda pair: -mistakes[*pair])
    rows = [[names[a], names[b], str(matrix[a, b])] for a, b in pairs[:_MAX_CONFUSIONS]]
    commonest = table(rows, ["True", "Predicted", unit.capitalize()])
    whole = f"<details><summary>Confusion matrix</summary>{_matrix(matrix, names)}</details>"
    return f"<h3>Commonest confusions</h3>{commonest}{whole}"


def _matrix(matrix: np.ndarray, names: list[str]) -> str:
    """Each cell is shaded by its share of its row."""
    rows = []
    for row, (name, counts) in enumerate(zip(names, matrix, strict=True)):
        cells = [f'<th style="text-align:left">{name}</th>']
        for column, count in enumerate(counts):
            tint = colour(0) if row == column else AGAINST
            depth = round(150 * (count / max(counts.sum(), 1)) ** 0.5)
            cells.append(f'<td style="background:{tint}{depth:02x}">{count}' if count else "<td>0")
        rows.append(f"<tr>{''.join(cells)}</tr>")
    corner = "<th><small>true \u2193 predicted \u2192</small></th>"
    header = "".join([corner, *(f"<th>{name}</th>" for name in names)])
    opening = '<table class="confusion" cellpadding="6" style="text-align:right">'
    return f'<div style="overflow-x:auto">{opening}<tr>{header}</tr>{"".join(rows)}</table></div>'


def _label_confusions(truth: np.ndarray, predicted: np.ndarray) -> str:
    kinds = (truth & predicted, truth & ~predicted, ~truth & predicted, ~truth & ~predicted)
    counts = np.column_stack([np.arange(truth.shape[1]), *(kind.sum(axis=0) for kind in kinds)])
    header = ["Label", "Found", "Missed", "Wrongly given", "Rightly left out"]
    return "<h3>Confusions by label</h3>" + table(counts.astype(str).tolist(), header)
