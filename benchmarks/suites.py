"""Every suite: what it measures, on which data, with which models and seeds."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from benchmarks.accuracy import measure_accuracy
from benchmarks.data import MULTIVARIATE, UCR32


class Suite(NamedTuple):
    measure: Callable
    jobs: list  # of (dataset, model, seed)
    pooled: bool = False  # whether the summary averages over the data sets


def grid(datasets, models, n_seeds=1):
    return list(product(datasets, models, range(n_seeds)))


TEXT = ["amazon-binary", "yelp-binary", "sst2", "trec", "goemotions", "amazon-stars", "yelp-stars"]
SUITES = {
    "ucr32": Suite(measure_accuracy, grid(UCR32, ["minirocket", "rdst"]), pooled=True),
    "multivariate": Suite(measure_accuracy, grid(MULTIVARIATE, ["minirocket", "rdst"]), True),
    "ecg": Suite(measure_accuracy, grid(["mitbih", "mitbih-patients"], ["minirocket"])),
    "text": Suite(measure_accuracy, grid(TEXT, ["linear"])),
    "protein": Suite(measure_accuracy, grid(["pfam", "splice"], ["linear"])),
}
