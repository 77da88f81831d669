"""The VQ-RNN's own suites: regular languages, prose, logs, tagging and transduction."""

import json
import time
from functools import cache
from itertools import product
from unittest import mock

import numpy as np

from benchmarks.accuracy import scores
from benchmarks.data import G2P, STAMINA, UCR32, Split, load, mlregtest_names, read_table
from benchmarks.models import make_model
from protoseq import Automaton, VQRNNClassifier, VQRNNTagger, VQRNNTransducer
from protoseq.datasets import make_tomita, tomita_automaton
from protoseq.vqrnn.solvers import annealed
from tests.support.languages import binary_addition, moody_sentences, running_parity, same_language

SETTINGS = {
    "vqrnn": {},
    "vqrnn-untrained": {"learning_rate": 1e-12},
    "vqrnn-unmerged": {"merge_states": False},
    "vqrnn-no-counter": {},
    "vqrnn-12": {"n_prototypes": 12},
    "vqrnn-pretrained": {"embeddings": "sentence-transformers/all-MiniLM-L6-v2"},
}


def automaton_suites(folder):
    """Each suite's measure, its jobs, and whether its summary is over all data sets."""

    def grid(datasets, models, n_seeds=1):
        return list(product(datasets, models, range(n_seeds)))

    def tomita(noise, n_seeds, others):
        names = [f"tomita{language}-{noise}%" for language in range(1, 8)]
        return measure_tomita, grid(names, ["vqrnn"], n_seeds) + grid(names, others), True

    names, peers = mlregtest_names(folder), ["slides", "rpni", "gru"]
    untrained, prose = ["vqrnn-untrained"], ["sst2", "trec", "moody"]
    mlregtest = grid(names, ["vqrnn", "gru", "rpni"]) + grid(names[2::5], untrained)
    mlregtest += grid(names, ["vqrnn-no-counter"])
    words = grid([*prose, "adfa_ld"], ["vqrnn", *untrained, "linear"]) + grid(
        [*prose, "adfa_ld"], ["vqrnn"], 3
    )
    words += grid(["sst2"], ["vqrnn-12"]) + grid(prose[:2], ["vqrnn-pretrained"])
    words += grid(["hdfs"], ["vqrnn", "linear"])
    return {
        "tomita-clean": tomita(0, 2, peers),
        "tomita-noisy": tomita(5, 2, peers),
        "tomita-very-noisy": tomita(20, 1, []),
        "mlregtest": (measure_mlregtest, mlregtest, True),
        "stamina": (
            measure_table,
            grid(STAMINA, ["vqrnn", "linear"]),
            False,
        ),
        "words": (measure_table, list(dict.fromkeys(words)), False),
        "tagging": (measure_tagging, grid(["parity", "addition"], ["tagger"], 3), False),
        "transduction": (
            measure_transduction,
            grid(G2P, ["vqrnn"]) + grid(G2P[1:], untrained),
            False,
        ),
        "series-training": (measure_table, grid(UCR32, ["vqrnn", *untrained]), True),
    }


@cache
def warm_up():
    """Load the compiled kernels, which a process does once."""
    VQRNNClassifier(max_epochs=1, n_restarts=1).fit(*make_tomita(1, 50, random_state=0))


def fit_timed(dataset, split, model, seed):
    """The fitted model, with its time in CPU seconds and its size."""
    if model in SETTINGS:
        weights = "balanced" if dataset == "adfa_ld" else None
        estimator = VQRNNClassifier(random_state=seed, class_weight=weights, **SETTINGS[model])
    else:
        estimator = make_model(model, split, seed, dataset)
    warm_up()
    counting_table, counters = annealed.counting_table, []

    def counting_start(*arguments):
        counters.append(None if model == "vqrnn-no-counter" else counting_table(*arguments))
        return counters[-1]

    start = time.process_time()
    with mock.patch.object(annealed, "counting_table", counting_start):
        estimator.fit(split.X_train, split.y_train)
    result = {"fit_s": time.process_time() - start}
    if hasattr(estimator, "automaton_"):
        result["states"] = estimator.n_states_
        result["groups"] = len(estimator.automaton_.symbol_groups())
        result["counter_start"] = int(any(table is not None for table in counters))
    return estimator, result


def measure_language(split, target, model, seed):
    estimator, result = fit_timed("", split, model, seed)
    result["accuracy"] = np.mean(estimator.predict(split.X_test) == split.y_test)
    if hasattr(estimator, "automaton_"):
        result["exact"] = int(same_language(estimator.automaton_, target))
    return result


def measure_tomita(dataset, model, seed, folder):
    """``dataset`` is such as ``"tomita3-5%"``: the language and the share of wrong labels."""
    language, noise = map(int, dataset.removeprefix("tomita").removesuffix("%").split("-"))
    train = make_tomita(language, label_noise=noise / 100, random_state=seed)
    test = make_tomita(language, 500, max_length=60, random_state=seed + 1_000)
    return measure_language(Split(*train, *test), tomita_automaton(language), model, seed)


def measure_mlregtest(dataset, model, seed, folder, part="test_la"):
    folder = folder / "automata/mlregtest"
    table = read_table(folder / f"small/{dataset}.tsv.gz")
    train, test = table[table["split"] == "train"], table[table["split"] == part]
    parts = [(list(t["sequence"]), t["label"].to_numpy(dtype=int)) for t in (train, test)]
    given = json.loads((folder / f"targets/{dataset}.json").read_text())
    accepts = np.isin(np.arange(len(given["transitions"])), given["accepting"])
    proba = np.column_stack([~accepts, accepts])
    target = Automaton(given["alphabet"], given["transitions"], proba, start=given["start"])
    return measure_language(Split(*parts[0], *parts[1]), target, model, seed)


def measure_tagging(dataset, model, seed, folder):
    task, rng = (
        {"parity": running_parity, "addition": binary_addition}[dataset],
        np.random.default_rng(seed),
    )
    train = zip(*(task(rng.integers(1, 21), rng) for _ in range(500)), strict=True)
    test = zip(*(task(200, rng) for _ in range(200)), strict=True)
    tagger = VQRNNTagger(random_state=seed).fit(*map(list, train))
    return {"accuracy": tagger.score(*map(list, test)), "states": tagger.n_states_}


def measure_table(dataset, model, seed, folder):
    if dataset == "moody":
        rng = np.random.default_rng(seed + 100)
        split = Split(*moody_sentences(3_000, rng), *moody_sentences(1_000, rng))
    else:
        split = load(dataset, folder)
    estimator, result = fit_timed("sst2" if dataset == "moody" else dataset, split, model, seed)
    return scores(split.y_test, estimator.predict(split.X_test)) | result


def measure_transduction(dataset, model, seed, folder):
    split, start = load(dataset, folder), time.process_time()
    epochs = 1 if model == "vqrnn-untrained" else "auto"
    estimator = VQRNNTransducer(random_state=seed, max_epochs=epochs, **SETTINGS[model])
    estimator.fit(split.X_train, split.y_train)
    result = {"fit_s": time.process_time() - start, "states": estimator.n_states_}
    return {"accuracy": estimator.score(split.X_test, split.y_test)} | result
