"""What a suite is made of."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from benchmarks.accuracy import measure_accuracy


class Suite(NamedTuple):
    measure: Callable
    jobs: list  # of (dataset, model, seed)
    pooled: bool = False  # whether the summary is over all data sets


def grid(datasets, models, n_seeds=1):
    return list(product(datasets, models, range(n_seeds)))


def accuracy(jobs, pooled=False):
    return Suite(measure_accuracy, jobs, pooled)
