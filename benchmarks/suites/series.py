"""The suites of time series."""

from benchmarks import patients
from benchmarks.accuracy import measure_steadiness
from benchmarks.data import IRREGULAR, MASKED, MULTIVARIATE, UCR16, UCR32, UEA
from benchmarks.hard_series import TRIALS, measure_hard_series
from benchmarks.models import SPARSITY
from benchmarks.motifs import GENERATORS, measure_motifs
from benchmarks.peers import PUBLISHED
from benchmarks.smoothness import POINTS, measure_smoothness
from benchmarks.suites.base import Suite, accuracy, grid

# Quick sets, for measures that need several fits of each.
QUICK = ["ArrowHead", "ECG200", "Lightning7", "MedicalImages", "MoteStrain", "ToeSegmentation1"]
_MODELS = ["scnpro", "minirocket", *PUBLISHED]

SUITES = {
    "ucr32": accuracy(grid(UCR32, _MODELS), pooled=True),
    "ucr16": accuracy(grid(UCR16, _MODELS), pooled=True),
    "series-seeds": accuracy(grid(QUICK, ["scnpro"], 3), pooled=True),
    "masks": accuracy(grid(MASKED, ["scnpro"])),
    "uea": accuracy(grid(UEA, ["scnpro"]), pooled=True),
    "irregular": accuracy(
        grid(IRREGULAR, ["scnpro", "hc2-published"]) + grid(MULTIVARIATE, ["minirocket"])
    ),
    "ecg": accuracy(
        grid(["mitbih/10000", "mitbih-patients/10000"], ["scnpro"])
        + grid(["mitbih", "mitbih-patients"], ["minirocket"])
    ),
    "patients": Suite(patients.measure_patients, grid(["mitbih-de-chazal"], patients.MODELS)),
    "smoothness": Suite(measure_smoothness, grid(POINTS, ["scnpro"])),
    "hard-series": Suite(measure_hard_series, grid(TRIALS, ["scnpro"])),
    "motifs": Suite(measure_motifs, grid(GENERATORS, ["scnpro", "occlusion"])),
    "sparsity-series": accuracy(grid(QUICK, SPARSITY), pooled=True),
    "steady": Suite(measure_steadiness, grid(QUICK, ["scnpro"]), True),
}
