"""Times are CPU seconds, which other jobs on the machine hardly change."""

import time
import warnings

import numpy as np
from sklearn.base import clone

_SHORT_TRAINING = {"max_epochs": 1, "n_steps": 20}
_warmed = set()


def timed(work, *arguments):
    """The result of a call, and its CPU seconds."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def warm_up(estimator, split):
    """Import and compile with a small fit, once in a process for each model and form of input."""
    X, y = split[:2]
    settings = estimator.get_params()
    short = {name: value for name, value in _SHORT_TRAINING.items() if name in settings}
    form = " " in X[0] if isinstance(X[0], str) else np.atleast_2d(X[0]).shape[0] > 1
    key = (repr(estimator), type(X), type(X[0]), form, y.ndim)
    if key in _warmed:
        return
    if y.ndim == 1:
        labels, counts = np.unique(y, return_counts=True)
        rows = np.concatenate(
            [np.flatnonzero(y == own)[:30] for own in labels[np.argsort(-counts)[:2]]]
        )
    else:
        rows = np.arange(len(y))[:300]
    few = X[rows] if isinstance(X, np.ndarray) else [X[row] for row in rows]
    with warnings.catch_warnings(action="ignore"):
        clone(estimator).set_params(**short).fit(few, y[rows]).predict(few)
    _warmed.add(key)
