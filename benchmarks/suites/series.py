"""The suites of time series."""

from benchmarks.accuracy import measure_steadiness
from benchmarks.data import MASKED, UCR16, UCR32, UEA
from benchmarks.hard_series import TRIALS, measure_hard_series
from benchmarks.peers import PUBLISHED
from benchmarks.smoothness import POINTS, measure_smoothness
from benchmarks.suites.base import Suite, accuracy, grid

# Quick sets, for measures that need several fits of each.
QUICK = ["ArrowHead", "ECG200", "Lightning7", "MedicalImages", "MoteStrain", "ToeSegmentation1"]
_PEERS = ["minirocket", *PUBLISHED]

SUITES = {
    "ucr32": accuracy(grid(UCR32, ["scnpro"], 3) + grid(UCR32, _PEERS), pooled=True),
    "ucr16": accuracy(grid(UCR16, ["scnpro"], 3) + grid(UCR16, _PEERS), pooled=True),
    "masks": accuracy(grid(MASKED, ["scnpro"], 3)),
    "uea": accuracy(grid(UEA, ["scnpro"], 3), pooled=True),
    "ecg": accuracy(
        grid(["mitbih", "mitbih-patients"], ["scnpro", "minirocket"])
        + grid(["mitbih/10000"], ["scnpro"])
    ),
    "smoothness": Suite(measure_smoothness, grid(POINTS, ["scnpro"])),
    "hard-series": Suite(measure_hard_series, grid(TRIALS, ["scnpro"])),
    "steady": Suite(measure_steadiness, grid(QUICK, ["scnpro"]), True),
}
