"""Serve aeon's classifiers to the benchmarks over stdin and stdout.

aeon pins older versions of pandas and numba than sktime does, so this file runs in an
environment of its own and imports nothing from the project.
"""

import json
import pickle
import sys
import time

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.classification.shapelet_based import RDSTClassifier
from sklearn.linear_model import RidgeClassifier
from threadpoolctl import threadpool_limits

MODELS = {"minirocket": MiniRocketClassifier, "rdst": RDSTClassifier}


def warm_up(name, X):
    """Compile numba's kernels outside the timed part, on cases laid out as the real ones are."""
    few = X[:6, :, :100].copy()
    MODELS[name](random_state=0).fit(few, np.arange(len(few)) % 2).predict(few)


def best_shapelet_spans(model, X):
    """Where the shapelet whose distance counts most for the predicted class matches each case."""
    values, _, lengths, dilations, _, normalised = model.transformer_.shapelets_[:6]
    ridge = model.estimator_[-1]
    weights = np.atleast_2d(ridge.coef_)[:, 0::3]
    weights = np.vstack([-weights, weights]) if len(weights) == 1 else weights
    spans = []
    for case, label in zip(X, model.predict(X), strict=True):
        best = weights[list(ridge.classes_).index(label)].argmin()
        length, dilation = lengths[best], dilations[best]
        reach = (length - 1) * dilation + 1
        windows = np.lib.stride_tricks.sliding_window_view(case[0], reach)[:, ::dilation]
        if normalised[best]:
            windows = windows - windows.mean(axis=1, keepdims=True)
            windows = windows / (windows.std(axis=1, keepdims=True) + 1e-8)
        start = int(np.abs(windows - values[best, 0, :length]).sum(axis=1).argmin())
        spans.append([start, start + int(reach)])
    return spans


def answer(request):
    with np.load(request["arrays"]) as arrays:
        # numba compiles again for each memory order, so the warm-up must have the same.
        X_train, X_test = (np.ascontiguousarray(arrays[name]) for name in ("X_train", "X_test"))
        y_train = arrays["y_train"]
    warm_up(request["model"], X_train)
    # Choosing the ridge penalty by leave-one-out is several times slower on large data.
    ridge = RidgeClassifier(alpha=100) if len(y_train) > 10_000 else None
    model = MODELS[request["model"]](random_state=request["seed"], n_jobs=1, estimator=ridge)
    start = time.process_time()
    model.fit(X_train, y_train)
    fitted = time.process_time()
    if not request["predict"]:
        return {"fit_s": fitted - start}
    predictions = model.predict(X_test)
    reply = {"fit_s": fitted - start, "predict_s": time.process_time() - fitted}
    if request["spans"]:
        start = time.process_time()
        reply["spans"] = best_shapelet_spans(model, X_test)
        reply["explain_s"] = time.process_time() - start
    size = len(pickle.dumps(model)) / 1e6
    return reply | {"predictions": predictions.tolist(), "size_mb": size}


if __name__ == "__main__":
    threadpool_limits(1)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
