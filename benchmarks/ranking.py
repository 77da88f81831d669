"""Both estimators against sktime's own classifiers, in sktime's ``ClassificationBenchmark``."""

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.model_selection import PredefinedSplit

from benchmarks.data import load
from benchmarks.models import make_model

SKTIME_MODELS = ("1nn-euclidean", "time-series-forest", "summary-forest")


def sktime_model(name, seed):
    from sktime.classification.distance_based import KNeighborsTimeSeriesClassifier
    from sktime.classification.feature_based import SummaryClassifier
    from sktime.classification.interval_based import TimeSeriesForestClassifier
    from sktime.dists_kernels import FlatDist, ScipyDist

    return {
        "1nn-euclidean": KNeighborsTimeSeriesClassifier(distance=FlatDist(ScipyDist())),
        "time-series-forest": TimeSeriesForestClassifier(n_estimators=100, random_state=seed),
        "summary-forest": SummaryClassifier(random_state=seed),
    }[name]


def measure_in_sktime(dataset, model, seed, folder):
    from sktime.benchmarking.classification import ClassificationBenchmark

    split = load(dataset, folder)
    X, y = np.concatenate(split[::2]), np.concatenate(split[1::2])
    official = PredefinedSplit(np.repeat([-1, 0], [len(split.y_train), len(split.y_test)]))
    benchmark = ClassificationBenchmark()
    is_sktimes = model in SKTIME_MODELS
    benchmark.add_estimator(
        sktime_model(model, seed) if is_sktimes else make_model(model, split, seed)
    )
    benchmark.add_task(lambda: (X, y), official, [accuracy_score], error_score="raise")
    return {"accuracy": benchmark.run()["accuracy_score_mean"].item()}


def draw_critical_difference(table, path):
    from sktime.benchmarking.critical_difference import plot_critical_difference

    accuracy = table.pivot(index="dataset", columns="model", values="accuracy").dropna()
    # sktime attaches the names in the order given, so unsorted ones would cross.
    accuracy = accuracy[accuracy.rank(axis=1).mean().sort_values(ascending=False).index]
    figure, _ = plot_critical_difference(
        accuracy.to_numpy(), list(accuracy), is_errors=False, return_fig=True
    )
    figure.savefig(path, bbox_inches="tight")
