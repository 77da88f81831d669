"""The usual small data, with a number for each case."""

import numpy as np

from protoseq import SCNProRegressor
from tests.support.examples import data


def days(kind, n_cases=60):
    """Each class of the usual data stands for a number of days, give or take one."""
    X, y = data(kind, n_cases)
    noise = np.random.default_rng(0).normal(size=n_cases)
    return X, np.array([100, 130, 150])[np.unique(y, return_inverse=True)[1]] + noise


def regressor(kind, **more):
    settings = {"input_type": "tokens" if kind == "events" else "auto", "random_state": 0}
    return SCNProRegressor(**settings | more)
