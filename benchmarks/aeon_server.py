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
    size = len(pickle.dumps(model)) / 1e6
    return reply | {"predictions": predictions.tolist(), "size_mb": size}


if __name__ == "__main__":
    threadpool_limits(1)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
