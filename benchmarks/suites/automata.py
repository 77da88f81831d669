"""The VQ-RNN's own suites: regular languages, prose, logs, series, tagging and transduction."""

import json
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.accuracy import calibration_error, scores
from benchmarks.data import (
    G2P,
    LOGS,
    STAMINA,
    UCR32,
    Split,
    load,
    mlregtest_names,
    read_table,
)
from benchmarks.models import make_model
from benchmarks.suites.base import Suite, grid
from protoseq import Automaton, VQRNNClassifier, VQRNNTagger, VQRNNTransducer
from protoseq.automata.walking import final_states
from protoseq.datasets import make_tomita
from protoseq.vqrnn.induction.inducer import Inducer
from protoseq.vqrnn.solvers import AnnealedSolver, StraightThroughSolver
from tests.support.languages import binary_addition, moody_sentences, running_parity, same_language

NOISE = ["words-200", "words-3000", "symbols-200", "symbols-1000", "series-40", "series-200"]


def suites(folder):
    names = mlregtest_names(folder)
    languages = grid(names, ["vqrnn"], 3) + grid(names, ["gru", "rpni"])
    tables = ["sst2", "trec", "adfa_ld", "hdfs", "moody"]
    words = grid(tables, ["vqrnn", "linear"]) + grid(["sst2"], ["vqrnn"], 3)[1:]
    return {
        "mlregtest": Suite(measure_mlregtest, languages, True),
        "stamina": Suite(measure_table, grid(STAMINA, ["vqrnn", "linear"])),
        "words": Suite(measure_table, words),
        "automata-series": Suite(measure_table, grid(UCR32, ["vqrnn"]), True),
        "random-labels": Suite(measure_random_labels, grid(NOISE, ["vqrnn"])),
        "tagging": Suite(measure_tagging, grid(["parity", "addition"], ["tagger"])),
        "transduction": Suite(measure_transduction, grid(G2P, ["vqrnn"])),
    }


@cache
def warm_up():
    """Load the compiled kernels, which a process does once."""
    VQRNNClassifier(max_epochs=1, n_restarts=1).fit(*make_tomita(1, 50, random_state=0))


@contextmanager
def recording_stages():
    """Gather each start, the best automaton before any net, and the best before narrowing."""
    stages = {}

    def recording(owner, name, note):
        method = getattr(owner, name)

        def recorded(self, *arguments):
            result = method(self, *arguments)
            for stage, candidate in note(result, *arguments):
                stages.setdefault(stage, candidate)
            return result

        return patch.object(owner, name, recorded)

    with ExitStack() as stack:
        for solver in (AnnealedSolver, StraightThroughSolver):
            stack.enter_context(
                recording(solver, "starts", lambda own: [(s.source, s) for s in own])
            )
            stack.enter_context(recording(solver, "train", lambda _, best: [("untrained", best)]))
        stack.enter_context(recording(Inducer, "narrowed", lambda _, best: [("unnarrowed", best)]))
        yield stages
    stages.pop("search", None)  # the start with one state


def fit_timed(dataset, split, model, seed):
    """The fitted model, with its time in CPU seconds and the test score of each stage."""
    if model == "vqrnn":
        weights = "balanced" if dataset in LOGS else None
        estimator = VQRNNClassifier(random_state=seed, class_weight=weights)
    else:
        estimator = make_model(model, split, seed, dataset)
    warm_up()
    with recording_stages() as stages:
        start = time.process_time()
        estimator.fit(split.X_train, split.y_train)
        result = {"fit_s": time.process_time() - start}
    if model == "vqrnn" and split.y_test is not None:
        strings = estimator._strings(estimator._read(split.X_test))
        measure = "balanced" if dataset in LOGS + STAMINA else "accuracy"
        for stage, found in stages.items():
            labels = found.proba.argmax(axis=1)[final_states(found.transitions(), 0, strings)]
            result[stage] = scores(split.y_test, estimator.classes_[labels])[measure]
    return estimator, result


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
    }


def measure_language(split, target, model, seed):
    estimator, result = fit_timed("", split, model, seed)
    if hasattr(estimator, "automaton_"):
        result["exact"] = int(same_language(estimator.automaton_, target))
    return describe(estimator, split) | result


def measure_mlregtest(dataset, model, seed, folder):
    folder = folder / "automata/mlregtest"
    table = read_table(folder / f"small/{dataset}.tsv.gz")
    train, test = table[table["split"] == "train"], table[table["split"] == "test_la"]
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
    return describe(estimator, split) | result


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
