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

# Every sixth set gets three seeds, and serves for ablation.
_SIXTH = [*UCR32, *UCR16][1::6]


def _archive(names):
    jobs = grid(names, ["scnpro", "minirocket", *PUBLISHED])
    return accuracy(
        jobs + [(name, "scnpro", n) for name in names if name in _SIXTH for n in (1, 2)], True
    )


SUITES = {
    "ucr32": _archive(UCR32),
    "ucr16": _archive(UCR16),
    "masks": accuracy(grid(MASKED, ["scnpro"])),
    "uea": accuracy(grid(UEA, ["scnpro"]), pooled=True),
    "irregular": accuracy(
        grid(IRREGULAR, ["scnpro", "hc2-published"]) + grid(MULTIVARIATE, ["minirocket"])
    ),
    "ecg": accuracy(grid(["mitbih", "mitbih-patients"], ["scnpro", "minirocket"])),
    "patients": Suite(patients.measure_patients, grid(["mitbih-de-chazal"], patients.MODELS)),
    "smoothness": Suite(measure_smoothness, grid(POINTS, ["scnpro"])),
    "hard-series": Suite(measure_hard_series, grid(TRIALS, ["scnpro"])),
    "motifs": Suite(measure_motifs, grid(GENERATORS, ["scnpro", "occlusion"])),
    "sparsity-series": accuracy(grid(_SIXTH, SPARSITY), pooled=True),
    "steady": Suite(measure_steadiness, grid(_SIXTH, ["scnpro"]), True),
}
