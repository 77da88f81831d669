"""Every suite: what it measures, on which data, with which models and seeds."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from benchmarks import doubt, patients
from benchmarks.accuracy import measure_accuracy, measure_steadiness
from benchmarks.data import CHIP, IRREGULAR, LOGS, MULTIVARIATE, UCR16, UCR32
from benchmarks.hard_series import FOR_BOTH_MODELS, TRIALS, measure_hard_series
from benchmarks.languages import automaton_suites
from benchmarks.models import SPARSITY
from benchmarks.motifs import GENERATORS, measure_motifs
from benchmarks.peers import PUBLISHED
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


def all_suites(folder):
    texts = ["sst2", "trec", "amazon-binary", "semeval", "yelp_hat", "banking77"]
    more_texts = ["goemotions", "amazon-stars", "yelp-stars", "yelp-binary", "waimai_zh"]
    archive, curve = [*UCR32, *UCR16], ["scnpro", *SPARSITY]
    on_series = ["scnpro", "minirocket", "rdst-fit", *PUBLISHED]
    departures = ["paper", "1-start-on-segments", "2-tie", "3-solve-head", "scnpro"]
    ablation = ["no-clustering", "no-evidence", "no-diversity"]
    accuracy = {
        "ucr32": grid(UCR32, [*on_series, "scnpro-sparsity-0", "vqrnn", "gru"]),
        "ucr16": grid(UCR16, [*on_series, "scnpro-sparsity-0"]),
        "multivariate": grid(
            MULTIVARIATE, ["scnpro", "minirocket", "rdst", "rdst-fit", "hc2-published"]
        ),
        "sparsity-series": grid(archive[1::6], [*curve, "scnpro-untrained"]),
        "sparsity-text": grid(["sst2", "trec", "semeval"], curve),
        "irregular": grid(IRREGULAR, ["scnpro", "vqrnn"]),
        "ecg": grid(["mitbih", "mitbih-patients"], ["scnpro", "minirocket"])
        + grid(["mitbih"], ["cnn", "vqrnn-64", "vqrnn-64-unquantised", "gru"]),
        "dna": grid(CHIP, ["scnpro", "scnpro-untrained", "linear"]),
        "protein": grid(["pfam", "splice"], ["scnpro", "linear"])
        + grid(["splice"], ["cnn", "scnpro-aligned", "linear-aligned"]),
        "logs": grid(LOGS, ["scnpro", "scnpro-phrases", "scnpro-residues", "linear"]),
        "text": grid(texts, ["scnpro", "scnpro-untrained", "scnpro-pretrained", "linear"]),
        "text-more": grid(more_texts, ["scnpro", "linear"]),
        "text-cnn": grid(["amazon-binary", "yelp-binary", "sst2", "trec"], ["cnn"]),
        "paper": grid(["mitbih/10000"], [*departures, *ablation])
        + grid(["pfam/5000"], ["paper", "3-solve-head", "scnpro", *ablation])
        + grid(["amazon-binary/5000", "yelp-binary/5000"], ["paper", "scnpro"]),
        "departures": grid(UCR32[1::4], [*departures, "cnn"]),
    }
    pooled = {"ucr32", "ucr16", "multivariate", "departures", "text", "dna"}
    pooled |= {"sparsity-series", "sparsity-text"}
    suites = {
        name: Suite(measure_accuracy, jobs, name in pooled) for name, jobs in accuracy.items()
    }
    ranked = ["scnpro", "vqrnn", *SKTIME_MODELS]
    suites |= {name: Suite(*parts) for name, parts in automaton_suites(folder).items()}
    return suites | {
        "patients": Suite(patients.measure_patients, grid(["mitbih-de-chazal"], patients.MODELS)),
        "doubt-series": Suite(doubt.measure_doubt, grid(doubt.SERIES, ["scnpro"]), True),
        "doubt-tokens": Suite(doubt.measure_doubt, grid(doubt.TOKENS, ["scnpro"])),
        "steady": Suite(measure_steadiness, grid(archive[::6], ["scnpro"]), True),
        "hard-series": Suite(
            measure_hard_series, grid(TRIALS, ["scnpro"]) + grid(FOR_BOTH_MODELS, ["vqrnn"])
        ),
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
