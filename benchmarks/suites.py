"""Every suite: what it measures, on which data, with which models and seeds."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from benchmarks.accuracy import measure_accuracy
from benchmarks.data import IRREGULAR, MULTIVARIATE, UCR32, mlregtest_names
from benchmarks.languages import measure_mlregtest, measure_tagging, measure_tomita
from benchmarks.motifs import GENERATORS, measure_motifs
from benchmarks.ranking import SKTIME_MODELS, draw_critical_difference, measure_in_sktime
from benchmarks.scale import DATA, measure_scale
from benchmarks.sizes import measure_prototype_count, measure_pruning
from benchmarks.speed import WORK, measure_speed


class Suite(NamedTuple):
    measure: Callable
    jobs: list  # of (dataset, model, seed)
    pooled: bool = False  # whether the summary is over all data sets
    draw: Callable | None = None


def grid(datasets, models, n_seeds=1):
    return list(product(datasets, models, range(n_seeds)))


def tomita(noise, n_seeds):
    languages = [f"tomita{language}-{noise}%" for language in range(1, 8)]
    others = ["vqrnn-unmerged", "slides", "rpni", "gru"] if noise < 20 else []
    return Suite(
        measure_tomita, grid(languages, ["vqrnn"], n_seeds) + grid(languages, others), True
    )


def all_suites(folder):
    reviews = ["amazon-binary", "yelp-binary", "amazon-stars", "yelp-stars"]
    departures = ["paper", "1-start-on-segments", "2-tie", "3-solve-head", "scnpro"]
    ablation = ["no-clustering", "no-evidence", "no-diversity"]
    accuracy = {
        "ucr32": grid(UCR32, ["scnpro"], 3) + grid(UCR32, ["vqrnn", "minirocket", "rdst", "gru"]),
        "multivariate": grid(MULTIVARIATE, ["scnpro"], 3)
        + grid(MULTIVARIATE, ["minirocket", "rdst"]),
        "irregular": grid(IRREGULAR, ["scnpro", "vqrnn"]),
        "ecg": grid(["mitbih", "mitbih-patients"], ["scnpro", "minirocket"])
        + grid(["mitbih"], ["cnn", "vqrnn-64", "vqrnn-64-unquantised", "gru"]),
        "protein": grid(["pfam", "splice"], ["scnpro", "linear"])
        + grid(["splice"], ["cnn", "scnpro-aligned"]),
        "text": grid([*reviews, "sst2", "trec", "goemotions"], ["scnpro", "linear"])
        + grid([*reviews[:2], "sst2", "trec"], ["cnn"]),
        "automata": grid(["sst2", "trec"], ["vqrnn", "vqrnn-gru", "slides", "gru"])
        + grid(["hdfs"], ["vqrnn-32", "gru", "linear"]),
        "paper": grid(["mitbih/10000"], [*departures, *ablation])
        + grid(["pfam/5000"], ["paper", "3-solve-head", "scnpro", *ablation])
        + grid(["amazon-binary/5000", "yelp-binary/5000"], ["paper", "scnpro"]),
        "departures": grid(UCR32[1::4], [*departures, "cnn"]),
    }
    pooled = {"ucr32", "multivariate", "departures"}
    suites = {
        name: Suite(measure_accuracy, jobs, name in pooled) for name, jobs in accuracy.items()
    }
    languages, ranked = mlregtest_names(folder), ["scnpro", "vqrnn", *SKTIME_MODELS]
    return suites | {
        "tomita-clean": tomita(0, 10),
        "tomita-noisy": tomita(5, 10),
        "tomita-very-noisy": tomita(20, 3),
        "mlregtest": Suite(measure_mlregtest, grid(languages, ["vqrnn", "gru", "rpni"]), True),
        "tagging": Suite(measure_tagging, grid(["parity", "addition"], ["tagger"], 3)),
        "motifs": Suite(
            measure_motifs,
            grid(GENERATORS, ["scnpro"], 3)
            + grid(GENERATORS, ["occlusion"])
            + grid(list(GENERATORS)[:2], ["rdst"]),
        ),
        "pruning": Suite(measure_pruning, grid(UCR32, ["scnpro"]), True),
        "prototype-count": Suite(measure_prototype_count, grid(["mitbih/10000"], ["paper"])),
        "ranking": Suite(measure_in_sktime, grid(UCR32, ranked), True, draw_critical_difference),
        "speed": Suite(measure_speed, grid(WORK, ["defaults"])),
        "scale": Suite(measure_scale, grid(DATA, ["scnpro"]) + grid(list(DATA)[:-1], ["vqrnn"])),
    }
