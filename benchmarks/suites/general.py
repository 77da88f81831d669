"""The suites that serve no one kind of data: the paper repeated, workflows, speed and scale."""

from benchmarks import doubt, regression, updates
from benchmarks.data import UCR32
from benchmarks.pruning import measure_pruning
from benchmarks.scale import DATA, measure_scale
from benchmarks.speed import WORK, measure_speed
from benchmarks.startup import MODELS, measure_startup
from benchmarks.suites.base import Suite, accuracy, grid

_DEPARTURES = ["paper", "1-start-on-segments", "2-tie", "3-solve-head", "scnpro"]
_LOSS_TERMS = ["no-clustering", "no-evidence", "no-diversity"]

SUITES = {
    "paper": accuracy(grid(["mitbih/3000"], ["paper", *_LOSS_TERMS])),
    "departures": accuracy(grid(UCR32[1::4], [*_DEPARTURES, "cnn"]), pooled=True),
    "doubt-series": Suite(doubt.measure_doubt, grid(doubt.SERIES, ["scnpro"]), True),
    "doubt-tokens": Suite(doubt.measure_doubt, grid(doubt.TOKENS, ["scnpro"])),
    "pruning": Suite(measure_pruning, grid(UCR32[1::4], ["scnpro"]), True),
    "regression": Suite(
        regression.measure_regression,
        grid(regression.SERIES, ["scnpro"]) + grid(regression.TOKENS, ["scnpro", "ridge"]),
    ),
    "warm-start": Suite(updates.measure_update, grid(updates.DATASETS, ["scnpro"])),
    "speed": Suite(measure_speed, grid(WORK, ["defaults"])),
    "startup": Suite(measure_startup, MODELS),
    "scale": Suite(measure_scale, grid(DATA, ["scnpro"])),
}
