"""Fit one model on one data set, and score it on the test split."""

import pickle
import time

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, recall_score

from benchmarks.data import load
from benchmarks.models import make_model
from benchmarks.peers import AEON_MODELS, ask_aeon


def measure_accuracy(dataset, model, seed, folder):
    split = load(dataset, folder)
    result = fit_and_predict(model, split, seed)
    return scores(split.y_test, np.asarray(result.pop("predictions"))) | result


def fit_and_predict(model, split, seed):
    if model in AEON_MODELS:
        return ask_aeon(model, split, seed)
    estimator = make_model(model, split, seed)
    start = time.perf_counter()
    estimator.fit(split.X_train, split.y_train)
    fitted = time.perf_counter()
    result = {"predictions": estimator.predict(split.X_test), "fit_s": fitted - start}
    result["predict_s"] = time.perf_counter() - fitted
    result["size_mb"] = len(pickle.dumps(estimator)) / 1e6
    if hasattr(estimator, "prototypes_"):
        result["prototypes"] = len(estimator.prototypes_)
    return result


def scores(y_true, y_predicted):
    present = np.unique(y_true) if y_true.ndim == 1 else None
    macro = {"labels": present, "average": "macro", "zero_division": 0}
    return {
        "accuracy": accuracy_score(y_true, y_predicted),
        "balanced": recall_score(y_true, y_predicted, **macro),
        "macro_f1": f1_score(y_true, y_predicted, **macro),
    }
