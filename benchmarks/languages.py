"""The VQ-RNN's own suites: regular languages, prose, logs, tagging and transduction."""

import json
import time
from functools import cache
from itertools import product

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.accuracy import scores
from benchmarks.data import G2P, LOGS, STAMINA, UCR32, Split, load, mlregtest_names, read_table
from benchmarks.models import make_model
from protoseq import Automaton, VQRNNClassifier, VQRNNTagger, VQRNNTransducer
from protoseq.datasets import make_tomita, tomita_automaton
from tests.support.languages import binary_addition, moody_sentences, running_parity, same_language

# The languages that ablations run on: one or two of each family that a simple table gets wrong.
MLREGTEST_PANEL = ["04.03.TSL.4.1.3", "04.04.PT.2.1.3", "04.04.Reg.0.0.3", "04.04.SP.4.1.3"]
MLREGTEST_PANEL += ["16.04.TPLT.4.2.3", "16.16.SL.4.1.3"]
NOISE = ["words-200", "words-3000", "symbols-200", "symbols-1000", "series-40", "series-200"]
SETTINGS = {
    "vqrnn": {},
    "vqrnn-12": {"n_prototypes": 12},
}


def automaton_suites(folder):
    """Each suite's measure, its jobs, and whether its summary is over all data sets."""

    def grid(datasets, models, n_seeds=1):
        return list(product(datasets, models, range(n_seeds)))

    def tomita(noise, n_seeds, others):
        names = [f"tomita{language}-{noise}%" for language in range(1, 8)]
        return measure_tomita, grid(names, ["vqrnn"], n_seeds) + grid(names, others), True

    names, peers = mlregtest_names(folder), ["slides", "rpni", "gru"]
    tables = ["sst2", "trec", "adfa_ld", "hdfs"]
    words = grid([*tables, "moody"], ["vqrnn", "linear"]) + grid(["sst2"], ["vqrnn-12"])
    panel = [*MLREGTEST_PANEL, "stamina-11", "stamina-71", *tables, "moody", *UCR32[1::4]]
    return {
        "tomita-clean": tomita(0, 1, peers),
        "tomita-noisy": tomita(5, 1, peers),
        "mlregtest": (measure_mlregtest, grid(names, ["vqrnn", "gru", "rpni"]), True),
        "stamina": (measure_table, grid(STAMINA, ["vqrnn", "linear"]), False),
        "words": (measure_table, words, False),
        "series-training": (measure_table, grid(UCR32, ["vqrnn"]), True),
        "random-labels": (measure_random_labels, grid(NOISE, ["vqrnn"]), False),
        "tagging": (measure_tagging, grid(["parity", "addition"], ["tagger"], 3), False),
        "transduction": (measure_transduction, grid(G2P, ["vqrnn"]), False),
        "automata-dev": (measure_on_dev, grid(panel, ["vqrnn"]), True),
    }


@cache
def warm_up():
    """Load the compiled kernels, which a process does once."""
    VQRNNClassifier(max_epochs=1, n_restarts=1).fit(*make_tomita(1, 50, random_state=0))


def fit_timed(dataset, split, model, seed):
    """The fitted model, with its time in CPU seconds and its size."""
    if model in SETTINGS:
        weights = "balanced" if dataset in LOGS else None
        estimator = VQRNNClassifier(random_state=seed, class_weight=weights, **SETTINGS[model])
    else:
        estimator = make_model(model, split, seed, dataset)
    warm_up()
    start = time.process_time()
    estimator.fit(split.X_train, split.y_train)
    return estimator, {"fit_s": time.process_time() - start}


def calibration_error(proba, is_right, weights=None, n_bins=10):
    """The gap between confidence and accuracy, averaged over bins of equally many cases."""
    confidence = proba.max(axis=1)
    weights = np.ones(len(proba)) if weights is None else weights
    bins = np.array_split(np.argsort(confidence, kind="stable"), n_bins)
    return sum(abs(weights[own] @ (confidence - is_right)[own]) for own in bins) / weights.sum()


def describe(estimator, split):
    """The scores, and for an automaton its size, its calibration and whether its net agrees."""
    start, predicted = time.process_time(), estimator.predict(split.X_test)
    result = {"predict_s": time.process_time() - start} | scores(split.y_test, predicted)
    if not hasattr(estimator, "automaton_"):
        return result
    weights = compute_sample_weight(estimator.class_weight, split.y_test)
    proba, own = estimator.predict_proba(split.X_test), estimator.net_.predict(split.X_test)
    return result | {
        "states": estimator.n_states_,
        "groups": len(estimator.automaton_.symbol_groups()),
        "agreement": np.mean(estimator.classes_[own] == predicted),
        "calibration": calibration_error(proba, predicted == split.y_test, weights),
        "overconfidence": np.average(
            proba.max(axis=1) - (predicted == split.y_test), weights=weights
        ),
    }


def measure_language(split, target, model, seed):
    estimator, result = fit_timed("", split, model, seed)
    if hasattr(estimator, "automaton_"):
        result["exact"] = int(same_language(estimator.automaton_, target))
    return describe(estimator, split) | result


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


def measure_table(dataset, model, seed, folder, part="test"):
    if dataset == "moody":
        rng = np.random.default_rng(seed + 100)
        split = Split(*moody_sentences(3_000, rng), *moody_sentences(1_000, rng))
    else:
        split = load(dataset, folder, part)
    estimator, result = fit_timed("sst2" if dataset == "moody" else dataset, split, model, seed)
    return describe(estimator, split) | result


def measure_on_dev(dataset, model, seed, folder):
    """For choosing tuned numbers. MLRegTest's dev split is too easy, so its short pairs serve."""
    if dataset in MLREGTEST_PANEL:
        return measure_mlregtest(dataset, model, seed, folder, "test_sa")
    return measure_table(dataset, model, seed, folder, "dev")


def measure_random_labels(dataset, model, seed, folder):
    """``dataset`` is such as ``"words-200"``: the kind of noise, and the training cases."""
    (kind, size), rng = dataset.split("-"), np.random.default_rng(seed)
    X = rng.integers({"words": 300, "symbols": 4, "series": 9}[kind], size=(int(size) + 500, 20))
    X = (X - 4.0).cumsum(axis=1) if kind == "series" else [[f"t{n}" for n in row] for row in X]
    split = Split(X[500:], rng.integers(2, size=int(size)), X[:500], None)
    estimator, result = fit_timed(dataset, split, model, seed)
    confidence = estimator.predict_proba(split.X_test).max(axis=1).mean()
    return {"confidence": confidence, "states": estimator.n_states_} | result


def measure_transduction(dataset, model, seed, folder):
    split, start = load(dataset, folder), time.process_time()
    estimator = VQRNNTransducer(random_state=seed).fit(split.X_train, split.y_train)
    result = {"fit_s": time.process_time() - start, "states": estimator.n_states_}
    written = [estimator.classes_[estimator.net_.predict([word])].sum() for word in split.X_test]
    agrees = [list(a) == b for a, b in zip(written, estimator.predict(split.X_test), strict=True)]
    accuracy = estimator.score(split.X_test, split.y_test)
    return {"accuracy": accuracy, "agreement": np.mean(agrees)} | result
