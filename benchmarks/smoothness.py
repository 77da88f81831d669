"""Accuracy against the number of cases, of steps and of noise channels, on planted tasks."""

import numpy as np
from matplotlib import pyplot

from benchmarks.data import Split
from benchmarks.hard_series import fit_and_score
from protoseq.datasets import make_planted_series

_N_TEST = 400
_USUAL = {"cases": 200, "steps": 100, "noise channels": 0}
# Close points lie on both sides of 2,000 cases, 400 steps and 4 channels, where 0.2 switched.
SIZES = {
    "cases": (30, 200, 1_000, 1_900, 2_100, 3_000),
    "steps": (50, 100, 380, 420, 1_000),
    "noise channels": (0, 2, 3, 10, 30),
}


def motif(n_cases, n_steps, rng):
    """Each of three classes has its own 20-step shape, in noise nearly as large."""
    return make_planted_series(n_cases, n_classes=3, length=n_steps, noise=0.9, random_state=rng)[
        :2
    ]


def burst(n_cases, n_steps, rng):
    """Twenty steps of a slow or a fast oscillation, in any phase, or none."""
    X, y = rng.normal(size=(n_cases, n_steps)), np.arange(n_cases) % 3
    for case in np.flatnonzero(y):
        start, phase = rng.integers(n_steps - 20), rng.uniform(0, 2 * np.pi)
        X[case, start : start + 20] += 1.8 * np.sin(phase + np.arange(20) * 0.8 * y[case])
    return X, y


TASKS = {"motif": motif, "burst": burst}
POINTS = [
    f"{task}/{axis}/{size}" for task in TASKS for axis, sizes in SIZES.items() for size in sizes
]


def measure_smoothness(dataset, model, seed, folder):
    task, axis, size = dataset.split("/")
    n_cases, n_steps, n_noise = (_USUAL | {axis: int(size)}).values()
    rng = np.random.default_rng(seed)
    # One draw serves every number of cases, so that the points differ in nothing else.
    signal, y = TASKS[task](_N_TEST + max(SIZES["cases"]), n_steps, rng)
    signal, y = signal[: _N_TEST + n_cases], y[: _N_TEST + n_cases]
    X = np.stack([signal, *rng.normal(scale=signal.std(), size=(n_noise, *signal.shape))], axis=1)
    return fit_and_score(model, Split(X[_N_TEST:], y[_N_TEST:], X[:_N_TEST], y[:_N_TEST]), seed)[1]


def draw_curves(table, path):
    accuracies = table.groupby("dataset")["accuracy"].mean()
    figure, axes = pyplot.subplots(1, 3, figsize=(10, 3), sharey=True, layout="constrained")
    for ax, (axis, sizes) in zip(axes, SIZES.items(), strict=True):
        for task in TASKS:
            points = [accuracies.get(f"{task}/{axis}/{size}", np.nan) for size in sizes]
            ax.plot(sizes, points, marker="o", label=task)
        ax.set_xscale("symlog" if min(sizes) == 0 else "log")
        ax.set(xlabel=axis, ylim=(0.3, 1), xlim=(0.8 * min(sizes) - 0.2, 1.2 * max(sizes)))
    axes[0].set_ylabel("test accuracy")
    axes[0].legend(frameon=False)
    figure.savefig(path, dpi=80)
    pyplot.close(figure)


if __name__ == "__main__":
    import sys

    import pandas as pd

    draw_curves(pd.read_csv(sys.argv[1]), sys.argv[2])
