"""The suites of time series."""

from benchmarks.accuracy import measure_steadiness
from benchmarks.data import MASKED, UCR16, UCR32, UEA
from benchmarks.hard_series import TRIALS, measure_hard_series
from benchmarks.peers import PUBLISHED
from benchmarks.smoothness import POINTS, measure_smoothness
from benchmarks.suites.base import Suite, accuracy, grid

# Quick sets, for measures that need several fits of each.
QUICK = ["ArrowHead", "ECG200", "Lightning7", "MedicalImages", "MoteStrain", "ToeSegmentation1"]
_MODELS = ["scnpro", "minirocket", *PUBLISHED]

SUITES = {
    "ucr32": accuracy(grid(UCR32, _MODELS), pooled=True),
    "ucr16": accuracy(grid(UCR16, _MODELS), pooled=True),
    "masks": accuracy(grid(MASKED, ["scnpro"])),
    "uea": accuracy(grid(UEA, ["scnpro"]), pooled=True),
    "ecg": accuracy(
        grid(["mitbih/10000", "mitbih-patients/10000"], ["scnpro"])
        + grid(["mitbih", "mitbih-patients"], ["minirocket"])
    ),
    "smoothness": Suite(measure_smoothness, grid(POINTS, ["scnpro"])),
    "hard-series": Suite(measure_hard_series, grid(TRIALS, ["scnpro"])),
    "steady": Suite(measure_steadiness, grid(QUICK, ["scnpro"]), True),
}
