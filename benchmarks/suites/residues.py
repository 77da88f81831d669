"""The suites of DNA and proteins."""

from sklearn.metrics import log_loss

from benchmarks.data import CHIP, GUE, kind_of, load
from benchmarks.models import make_model
from benchmarks.readability import readability
from benchmarks.streme import measure_beside_streme
from benchmarks.suites.base import Suite, accuracy, grid


def measure_on_dev(dataset, model, seed, folder):
    """For choosing settings, and for ablations. It never reads the test split."""
    X, y, X_dev, y_dev = split = load(dataset, folder, "dev")
    X_dev, y_dev = X_dev[:5_000], y_dev[:5_000]
    estimator = make_model(model, split, seed, dataset).fit(X, y)
    proba = estimator.predict_proba(X_dev)
    return {
        "accuracy": (estimator.classes_[proba.argmax(axis=1)] == y_dev).mean(),
        "log_loss": log_loss(y_dev, proba, labels=estimator.classes_),
        "distinct": readability(estimator, X_dev, kind_of(dataset))["distinct"],
        "prototypes": len(estimator.prototypes_),
    }


SUITES = {
    "dna": accuracy(grid(CHIP, ["scnpro", "linear"]), pooled=True),
    "gue": accuracy(grid(GUE, ["scnpro", "linear"])),
    "protein": accuracy(
        grid(["pfam", "pfam/1660", "antimicrobial", "splice"], ["scnpro", "linear"])
        + grid(["splice"], ["linear-aligned"])
    ),
    "streme": Suite(measure_beside_streme, grid(CHIP, ["scnpro"])),
    "residues-dev": Suite(
        measure_on_dev,
        grid(["chip_ELK1", "gue_mouse_2", "splice", "antimicrobial", "pfam/415"], ["scnpro"]),
        pooled=True,
    ),
}
