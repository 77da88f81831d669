"""The suites of time series."""

from benchmarks.accuracy import measure_steadiness
from benchmarks.data import IRREGULAR, MASKED, MULTIVARIATE, UCR16, UCR32, UEA
from benchmarks.hard_series import FOR_BOTH_MODELS, TRIALS, measure_hard_series
from benchmarks.models import SPARSITY
from benchmarks.peers import PUBLISHED
from benchmarks.smoothness import POINTS, measure_smoothness
from benchmarks.suites.base import Suite, accuracy, grid

_ARCHIVE = [*UCR32, *UCR16]
_MODELS = ["scnpro", "minirocket", "rdst-fit", *PUBLISHED]

SUITES = {
    "ucr32": accuracy(grid(UCR32, [*_MODELS, "vqrnn", "gru"]), pooled=True),
    "ucr16": accuracy(grid(UCR16, _MODELS), pooled=True),
    "masks": accuracy(grid(MASKED, ["scnpro"])),
    "uea": accuracy(grid(UEA, ["scnpro"]), pooled=True),
    "smoothness": Suite(measure_smoothness, grid(POINTS, ["scnpro"])),
    "multivariate": accuracy(
        grid(MULTIVARIATE, ["scnpro", "minirocket", "rdst", "rdst-fit", "hc2-published"]),
        pooled=True,
    ),
    "sparsity-series": accuracy(
        grid(_ARCHIVE[1::6], ["scnpro", *SPARSITY, "scnpro-untrained"]), pooled=True
    ),
    "irregular": accuracy(grid(IRREGULAR, ["scnpro", "vqrnn"])),
    "ecg": accuracy(
        grid(["mitbih", "mitbih-patients"], ["scnpro", "minirocket"])
        + grid(["mitbih"], ["cnn", "vqrnn-64", "vqrnn-64-unquantised", "gru"])
    ),
    "steady": Suite(measure_steadiness, grid(_ARCHIVE[::6], ["scnpro"]), True),
    "hard-series": Suite(
        measure_hard_series, grid(TRIALS, ["scnpro"]) + grid(FOR_BOTH_MODELS, ["vqrnn"])
    ),
}
