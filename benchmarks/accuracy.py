"""Fit one model on one data set, and take every measure of that fit on the test split."""

import pickle

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, matthews_corrcoef, recall_score

from benchmarks.data import CHIP, kind_of, load, load_jaspar, load_masks, load_spans
from benchmarks.linear import LinearPeer
from benchmarks.models import make_model
from benchmarks.negation import NEGATION_SETS, negation_scores
from benchmarks.peers import AEON_MODELS, PUBLISHED, ask_aeon, published_accuracy
from benchmarks.profiles import jaspar_scores
from benchmarks.readability import agreement, readability, sample_rows
from benchmarks.timing import timed, warm_up
from protoseq import SCNProClassifier

_CONFIDENCE_BINS = 10


def measure_accuracy(dataset, model, seed, folder):
    if model in PUBLISHED:
        return {"accuracy": published_accuracy(dataset, model, folder)}
    split = load(dataset, folder)
    if model in AEON_MODELS:
        reply = ask_aeon(model, split, seed)
        return scores(split.y_test, np.asarray(reply.pop("predictions"))) | reply
    estimator = make_model(model, split, seed, dataset)
    warm_up(estimator, split)
    _, fit_s = timed(estimator.fit, split.X_train, split.y_train)
    predictions, predict_s = timed(estimator.predict, split.X_test)
    result = scores(split.y_test, predictions) | {"fit_s": fit_s, "predict_s": predict_s}
    result["size_mb"] = len(pickle.dumps(estimator)) / 1e6
    if hasattr(estimator, "predict_proba"):
        proba = estimator.predict_proba(split.X_test)
        result["calibration"] = calibration_error(proba, predictions == split.y_test)
    if hasattr(estimator, "prototypes_"):
        result["prototypes"] = len(estimator.prototypes_)
    if dataset in NEGATION_SETS:
        result |= negation_scores(estimator, positive=NEGATION_SETS[dataset])
    return result | _explanation_scores(estimator, dataset, split.X_test, folder)


def measure_steadiness(dataset, model, seed, folder):
    """Whether the next seed's fit finds its evidence in the same places."""
    split = load(dataset, folder)
    first, second = (make_model(model, split, n, dataset).fit(*split[:2]) for n in (seed, seed + 1))
    return {"steady": readability(first, split.X_test, kind_of(dataset), other=second)["steady"]}


def scores(y_true, y_predicted):
    present = np.unique(y_true) if y_true.ndim == 1 else None
    macro = {"labels": present, "average": "macro", "zero_division": 0}
    is_binary = present is not None and len(present) == 2
    return ({"mcc": matthews_corrcoef(y_true, y_predicted)} if is_binary else {}) | {
        "accuracy": accuracy_score(y_true, y_predicted),
        "balanced": recall_score(y_true, y_predicted, **macro),
        "macro_f1": f1_score(y_true, y_predicted, **macro),
    }


def calibration_error(proba, is_right, weights=None):
    """The expected gap between confidence and accuracy, over ten bins of equal width.

    With multi-label ``y``, each label of each case counts as one decision.
    """
    confidence = proba.max(axis=1) if is_right.ndim == 1 else np.maximum(proba, 1 - proba).ravel()
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    weights = np.ones(len(bins)) if weights is None else weights
    gaps = np.bincount(bins, weights * (confidence - is_right.ravel()))
    return np.abs(gaps).sum() / weights.sum()


def _explanation_scores(estimator, dataset, X, folder):
    spans, result = load_spans(dataset, folder), {}
    if isinstance(estimator, LinearPeer) and spans:
        rows = sample_rows(len(X))
        found = estimator.top_spans([X[row] for row in rows])
        result["agrees"] = agreement(found, [spans[row] for row in rows])
    if isinstance(estimator, SCNProClassifier):
        result = readability(
            estimator, X, kind_of(dataset), spans, masks=load_masks(dataset, folder)
        )
        if dataset in CHIP:
            result |= jaspar_scores(estimator, X, load_jaspar(dataset, folder))
    return result
