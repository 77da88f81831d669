"""One HTML page about a fitted model and some cases."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from protoseq.display.html_page import case_html, page_html
from protoseq.display.html_parts import safe, table
from protoseq.display.html_records import automaton_html, gallery_html
from protoseq.display.wording import headline, join, shorten
from protoseq.estimator.parameters import check_parameters, whole
from protoseq.inspection.wrappers import see_through
from protoseq.sequences.labels import flatten_step_labels, read_targets
from protoseq.sequences.pairing import pair_steps
from protoseq.storage import write_atomically
from protoseq.vqrnn.tagger import VQRNNTagger

_OPEN_CASES = 3
_MAX_CLASSES = 200


def report(
    model: Any,
    X: Any,
    y: Any = None,
    path: str | os.PathLike[str] = "report.html",
    *,
    max_cases: int = 100,
) -> Path:
    """Write one self-contained page: scores, prototypes or automaton, and cases to browse.

    Parameters
    ----------
    model : estimator
        A fitted protoseq estimator, or a pipeline or search that ends in one.
    X : container of series or tokens
    y : array-like, default=None
        The true labels. With them, the page has scores and lists the mistakes first.
    path : str or path, default="report.html"
    max_cases : int, default=100
        How many cases to list. The scores cover all of them.

    Returns
    -------
    Path
        The file that was written.
    """
    check_parameters({"max_cases": max_cases}, {"max_cases": whole(0)})
    estimator, X = see_through(model, X)
    explanations, sections = estimator.explain(X), {}
    truths, is_mistake = None, np.zeros(len(explanations), dtype=bool)
    if y is not None:
        truths, is_mistake, sections["Scores"] = _compare(estimator, X, y)
    if hasattr(estimator, "automaton_"):
        sections["Automaton"] = automaton_html(estimator.automaton_)
    sections["Prototypes"] = gallery_html(estimator.prototypes_, max_classes=_MAX_CLASSES)

    listed = np.argsort(~is_mistake, kind="stable")[:max_cases]
    cases = [f"<p>{len(listed)} of {len(explanations)} cases. Click one to open it.</p>"]
    for rank, row in enumerate(listed):
        explanation = explanations[row]
        summary = f"Case {row}. {headline(explanation)}"
        summary += "" if truths is None else f", true: {shorten(truths[row])}"
        cases.append(case_html(summary, explanation.to_html(), is_mistake[row], rank < _OPEN_CASES))
    page = page_html(f"{type(estimator).__name__} report", sections | {"Cases": "\n".join(cases)})
    write_atomically(path, page.encode(errors="replace"))
    return Path(path)


def _compare(estimator: Any, X: Any, y: Any) -> tuple[list[str], np.ndarray, str]:
    """Each case's truth in words, whether the model got it wrong, and the scores as HTML."""
    predicted, unwrapped = estimator.predict(X), estimator._unwrap(X)
    if isinstance(estimator, VQRNNTagger):
        lengths = np.array([len(labels) for labels in predicted])
        truth = flatten_step_labels(pair_steps(y, unwrapped), lengths)
        rows = np.split(truth, np.cumsum(lengths)[:-1])
        is_mistake = np.array([(a != b).any() for a, b in zip(rows, predicted, strict=True)])
        return list(map(join, rows)), is_mistake, _scores(truth, np.concatenate(predicted), "steps")
    targets = read_targets(y, len(predicted), None, None, unwrapped.ids)
    truth = targets.codes if targets.is_multilabel else targets.classes[targets.codes]
    if truth.shape != predicted.shape:
        raise ValueError(f"y has shape {truth.shape}, but the model predicts {predicted.shape}.")
    words = [join(np.flatnonzero(row)) or "none" if truth.ndim == 2 else str(row) for row in truth]
    is_mistake = (truth != predicted).reshape(len(truth), -1).any(axis=1)
    return words, is_mistake, _scores(truth, predicted, "cases")


def _scores(truth: np.ndarray, predicted: np.ndarray, unit: str) -> str:
    n_right = (truth == predicted).reshape(len(truth), -1).all(axis=1).sum()
    labels = np.arange(truth.shape[1]) if truth.ndim == 2 else np.union1d(truth, predicted)
    columns = precision_recall_fscore_support(truth, predicted, zero_division=0)
    rows = [
        [safe(label), *(f"{score:.3f}" for score in scores), f"{support:.0f}"]
        for label, *scores, support in zip(labels, *columns, strict=True)
    ]
    accuracy = f"<p>Accuracy {n_right / len(truth):.3f}: {n_right} of {len(truth)} {unit}.</p>"
    return accuracy + table(rows, ["Class", "Precision", "Recall", "F1", unit.capitalize()])
