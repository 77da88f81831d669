"""The report's scores: a summary, each class's scores, and the confusions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, r2_score

from protoseq.display.parts.html import folded, safe, table
from protoseq.display.parts.palette import AGAINST, colour
from protoseq.display.parts.wording import join, shorten

# A table with more rows than this is folded away.
_OPEN_ROWS = 10
_WEAKEST = 3


class Scores(NamedTuple):
    """Both are HTML."""

    summary: list[str]  # sentences
    tables: str


def scores_html(truth: np.ndarray, predicted: np.ndarray, unit: str) -> Scores:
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
    summary = [
        f"Accuracy {n_right / len(truth):.3f}: {n_right} of {len(truth)} {unit}. The majority "
        f"baseline, always answering {safe(shorten(name))}, scores {baseline:.3f}.{warning}",
        *_weakest(labels, columns[2], columns[3]),
    ]
    by_class = table(rows, ["Class", "Precision", "Recall", "F1", unit.capitalize()])
    tables = _part("Scores of each class", by_class, len(labels))
    if truth.ndim == 2:
        return Scores(summary, tables + _label_confusions(truth > 0, predicted > 0))
    return Scores(summary, tables + _confusions(confusion_matrix(truth, predicted), labels, unit))


def errors_html(truth: np.ndarray, predicted: np.ndarray, decimals: int) -> Scores:
    """For numbers. The table shows whether low and high predictions can be taken at their word."""
    errors = predicted - truth
    frame = pd.DataFrame({"predicted": predicted, "true": truth, "error": np.abs(errors)})
    rmse, spread = np.sqrt(np.mean(errors**2)), truth.std()
    warning = " <b>The model does no better than that.</b>" if rmse >= spread else ""
    fit = f", R\u00b2 {r2_score(truth, predicted):.3f}" if spread else ""
    summary = (
        f"Root mean squared error {rmse:.{decimals}f}{fit}. Always answering the mean of these "
        f"cases gives {spread:.{decimals}f}.{warning}"
    )
    fifths = frame.groupby(np.ceil(5 * frame["predicted"].rank(method="min", pct=True)))
    rows = [[*(f"{mean:.{decimals}f}" for mean in own.mean()), str(len(own))] for _, own in fifths]
    body = table(rows, ["Mean prediction", "Mean true value", "Mean absolute error", "Cases"])
    return Scores([summary], _part("From the lowest predictions to the highest", body, len(rows)))


def label_set(row: np.ndarray) -> str:
    return join(np.flatnonzero(row)) or "none"


def _weakest(labels: np.ndarray, f1: np.ndarray, support: np.ndarray) -> list[str]:
    weak = [n for n in np.argsort(f1, kind="stable") if support[n] and f1[n] < 1][:_WEAKEST]
    named = ", ".join(f"{safe(shorten(labels[n], 40))} ({f1[n]:.3f})" for n in weak)
    return [f"Mean F1 {f1.mean():.3f}. Lowest: {named}."] if weak and len(labels) > 2 else []


def _part(title: str, body: str, n_rows: int) -> str:
    return f"<h3>{title}</h3>{body}" if n_rows <= _OPEN_ROWS else folded(title, body)


def _confusions(matrix: np.ndarray, labels: np.ndarray, unit: str) -> str:
    names = [safe(shorten(label, 40)) for label in labels]
    whole = _part("Confusion matrix", _matrix(matrix, names), len(labels))
    if len(labels) <= _OPEN_ROWS:
        return whole
    mistakes = matrix - np.diag(np.diag(matrix))
    pairs = sorted(np.argwhere(mistakes).tolist(), key=lambda pair: -mistakes[*pair])
    rows = [[names[a], names[b], str(matrix[a, b])] for a, b in pairs[:_OPEN_ROWS]]
    commonest = table(rows, ["True", "Predicted", unit.capitalize()])
    return whole + (f"<h3>Commonest confusions</h3>{commonest}" if rows else "")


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
    return _part("Confusions by label", table(counts.astype(str).tolist(), header), len(counts))
