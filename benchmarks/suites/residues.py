"""The suites of DNA and proteins."""

import numpy as np
from sklearn.metrics import log_loss

from benchmarks.data import CHIP, GUE, kind_of, load
from benchmarks.models import make_model
from benchmarks.readability import readability
from benchmarks.streme import measure_beside_streme
from benchmarks.suites.base import Suite, accuracy, grid

_DEV = ["gue_mouse_2", "gue_prom_core_tata", "splice", "antimicrobial", "pfam/830"]
_MOST_DEV_CLASSES, _MOST_DEV_CASES = 16, 1_500


def measure_on_dev(dataset, model, seed, folder):
    """For choosing settings, and for ablations. It is quick, and never reads the test split."""
    split = load(dataset, folder, "dev")
    classes = np.unique(split.y_train)[:_MOST_DEV_CLASSES]

    def cases(X, y, most=None):
        rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(y, classes)))[:most]
        return [X[row] for row in rows], y[rows]

    estimator = make_model(model, split, seed, dataset).fit(*cases(*split[:2]))
    X, y = cases(*split[2:], _MOST_DEV_CASES)
    proba = estimator.predict_proba(X)
    return {
        "accuracy": (estimator.classes_[proba.argmax(axis=1)] == y).mean(),
        "log_loss": log_loss(y, proba, labels=estimator.classes_),
        "distinct": readability(estimator, X, kind_of(dataset))["distinct"],
        "prototypes": len(estimator.prototypes_),
    }


SUITES = {
    "dna": accuracy(grid(CHIP, ["scnpro"], 3) + grid(CHIP, ["linear"]), pooled=True),
    "gue": accuracy(grid(GUE, ["scnpro"], 3) + grid(GUE, ["linear"])),
    "protein": accuracy(
        grid(["antimicrobial", "splice"], ["scnpro"], 3)
        + grid(["pfam"], ["scnpro"])
        + grid(["pfam", "antimicrobial", "splice"], ["linear"])
        + grid(["splice"], ["linear-aligned"])
    ),
    "streme": Suite(measure_beside_streme, grid(["chip_ELK1/2000"], ["scnpro"])),
    "residues-dev": Suite(measure_on_dev, grid(_DEV, ["scnpro"]), pooled=True),
}
